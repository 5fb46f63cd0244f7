//! What the owner of a group does: keeps the roster, and relays.

use std::collections::BTreeSet;

use rand::RngExt;

use crate::{
    account::{Transaction, arrivals::Effect, outbox::Rank, posts::Speaker},
    content::Content,
    error::{Error, GroupError},
    limits::MAX_MEMBERS,
    names,
    payload::{FromOwner, OWNER, Payload, RELAYS, ToOwner},
    post::Post,
    records::{Author, ContactId, MessageId, Notice, Standing, Tag},
    storage::{ContactRow, GroupRow, Groups, MemberRow, Outbox, OutboxRow, Row, StoreError},
};

impl Transaction<'_> {
    /// Makes a group that we own, with these friends in it.
    pub fn create_group(&mut self, name: &str, friends: &[&str]) -> Result<(), Error> {
        let contact = self.add_contact(name, Standing::Member)?;
        let group = GroupRow {
            contact,
            tag: self.rng.random(),
            is_ours: true,
            owner: None,
            number: 0,
            shared_name: Some(self.name_of(contact)?),
        };
        self.add_members(group, friends, None)
    }

    /// Adds a friend to a group of ours, or changes their nickname.
    pub fn add_member(
        &mut self,
        group: &str,
        friend: &str,
        nickname: Option<&str>,
    ) -> Result<(), Error> {
        let nickname = nickname.map(names::normalize).transpose()?;
        self.add_members(self.own_group(group)?, &[friend], nickname.as_deref())
    }

    /// Takes a friend out of a group of ours, and drops those of their posts that wait to be relayed.
    pub fn remove_member(&mut self, group: &str, friend: &str) -> Result<(), Error> {
        let ours = self.own_group(group)?;
        if let Some(contact) = self.lookup(friend)?
            && self.expel(&ours, contact.id)?
        {
            return Ok(());
        }
        let (friend, group) = (friend.into(), group.into());
        Err(GroupError::NotAMember { friend, group }.into())
    }

    /// Acts on what a friend says about a group of ours.
    pub(in crate::account) fn heard_from_member(
        &mut self,
        friend: ContactId,
        tag: Tag,
        said: ToOwner<'_>,
        written: Option<u32>,
    ) -> Result<Option<Effect>, StoreError> {
        let Some(group) = self.current_groups(Groups::Ours, |it| it.tag == tag)?.pop() else {
            return Ok(None);
        };
        let Some(member) = self.member(&group, friend)? else {
            return Ok(None);
        };
        let name = self.name_of(friend)?;
        let ToOwner::Post(post) = said else {
            self.dismiss(&group, &member, friend, Notice::Left { name })?;
            return Ok(None);
        };
        let author = member.number;
        let speaker = Speaker::member(author, Author::Friend(name));
        let effect = self.apply_post(group.contact, &speaker, post, written)?;
        // Even if it has no effect here: we may have deleted what the others still have.
        let relay = Payload::FromOwner(FromOwner::Relay { author, post }).encode(tag);
        let message = Effect::carried_by(effect, post);
        self.queue_for_members(&group, &[friend], message, &relay.written_at(written))?;
        Ok(effect)
    }

    /// False if the friend is no member.
    pub(super) fn expel(
        &mut self,
        group: &GroupRow,
        friend: ContactId,
    ) -> Result<bool, StoreError> {
        let Some(member) = self.member(group, friend)? else {
            return Ok(false);
        };
        // Drop their posts that wait to be relayed, or a flood would go on taking our writes.
        let start = [&group.tag[..], &member.number.to_le_bytes()].concat();
        for kind in RELAYS {
            let waiting = self.all::<OutboxRow>(Outbox::Starting(kind, start.clone()))?;
            self.delete_all::<OutboxRow>(Outbox::Starting(kind, start.clone()));
            for message in BTreeSet::from_iter(waiting.iter().filter_map(|entry| entry.message)) {
                self.start_timer(message)?;
            }
        }
        let name = self.name_of(friend)?;
        self.dismiss(group, &member, friend, Notice::Removed { name })?;
        Ok(true)
    }

    pub(super) fn tell_members(
        &mut self,
        group: &GroupRow,
        except: &[ContactId],
        news: FromOwner<'_>,
    ) -> Result<(), StoreError> {
        let content = Payload::FromOwner(news).encode(group.tag);
        self.queue_for_members(group, except, None, &content)
    }

    pub(in crate::account) fn queue_for_members(
        &mut self,
        group: &GroupRow,
        except: &[ContactId],
        message: Option<MessageId>,
        content: &Content,
    ) -> Result<(), StoreError> {
        let members = self.all::<MemberRow>(group.contact)?.into_iter();
        let friends = members.filter_map(|member| member.friend);
        for friend in friends.filter(|friend| !except.contains(friend)) {
            self.queue(Rank::Group, friend, message, content.clone())?;
        }
        Ok(())
    }

    /// Adds friends, or gives those who are members the nickname.
    fn add_members(
        &mut self,
        mut group: GroupRow,
        names: &[&str],
        nickname: Option<&str>,
    ) -> Result<(), Error> {
        let group_name = self.name_of(group.contact)?;
        let mut newcomers = Vec::new();
        for &name in names {
            let friend = self.find_friend(name)?;
            let number = match (self.member(&group, friend)?, nickname) {
                (Some(member), Some(_)) => member.number,
                (Some(_), None) => {
                    let (friend, group) = (name.into(), group_name);
                    return Err(GroupError::AlreadyMember { friend, group }.into());
                }
                (None, _) => {
                    group.number += 1;
                    newcomers.push((friend, group.number));
                    let name = self.name_of(friend)?;
                    self.notice(group.contact, Notice::Added { name })?;
                    group.number
                }
            };
            let nickname = nickname.map_or_else(|| format!("member {number}"), Into::into);
            if (self.roster(&group)?.iter())
                .any(|(other, taken)| *other != number && names::same(taken, &nickname))
            {
                let group = group_name;
                return Err(GroupError::NicknameTaken { nickname, group }.into());
            }
            self.put(MemberRow {
                group: group.contact,
                number,
                nickname,
                friend: Some(friend),
            });
        }
        let roster = self.roster(&group)?;
        if roster.len() >= MAX_MEMBERS {
            return Err(GroupError::Full(group_name).into());
        }

        let timer = self.row::<ContactRow>(group.contact)?.timer();
        for &(friend, number) in &newcomers {
            let welcome = Payload::FromOwner(FromOwner::Welcome {
                name: group.shared_name.as_deref().unwrap_or_default(),
                number,
                roster: roster.clone(),
            });
            self.queue(Rank::Group, friend, None, welcome.encode(group.tag))?;
            if timer.version > 0 {
                let (author, post) = (OWNER, Post::Timer(timer));
                let setting = Payload::FromOwner(FromOwner::Relay { author, post });
                self.queue(Rank::Group, friend, None, setting.encode(group.tag))?;
            }
        }
        let newcomers: Vec<_> = newcomers.into_iter().map(|(friend, _)| friend).collect();
        self.tell_members(&group, &newcomers, FromOwner::Roster(roster))?;
        self.put(group);
        Ok(())
    }

    fn dismiss(
        &mut self,
        group: &GroupRow,
        member: &MemberRow,
        friend: ContactId,
        notice: Notice,
    ) -> Result<(), StoreError> {
        self.delete::<MemberRow>(member.key());
        let end = Payload::FromOwner(FromOwner::End).encode(group.tag);
        self.queue(Rank::Group, friend, None, end)?;
        self.tell_members(group, &[], FromOwner::Roster(self.roster(group)?))?;
        self.notice(group.contact, notice)
    }

    fn own_group(&self, name: &str) -> Result<GroupRow, Error> {
        let group = self.find_group(name)?;
        let Some(owner) = group.owner else {
            return Ok(group);
        };
        let (group, owner) = (name.into(), self.name_of(owner)?);
        Err(GroupError::NotOwner { group, owner }.into())
    }

    fn member(&self, group: &GroupRow, friend: ContactId) -> Result<Option<MemberRow>, StoreError> {
        let mut members = self.all::<MemberRow>(group.contact)?.into_iter();
        Ok(members.find(|member| member.friend == Some(friend)))
    }
}
