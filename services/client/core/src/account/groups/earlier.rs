//! Groups from before rosters were signed, and the messages about them that homes still have queued.
//!
//! Such a message rests on the owner's word alone. It counts only until the roster, or its author's
//! key, has come. Both follow it on the same link.

use super::rosters::MAX_GROUPS_PER_FRIEND;
use crate::{
    account::{Transaction, outbox::Rank},
    content::Content,
    payload::{FromOwner, Payload, Roster, ToOwner},
    records::{Author, ContactId, MessageState, Notice, Standing, Tag},
    roster,
    storage::{GroupRow, Groups, MemberRow, StoreError},
    wire::{Change, OWNER},
};

impl Transaction<'_> {
    pub(in crate::account) fn sign_earlier_groups(&mut self) -> Result<(), StoreError> {
        (self.all::<GroupRow>(Groups::All)?.into_iter())
            .try_for_each(|it| self.sign_if_ours(it).map(drop))
    }

    /// Gives a group of ours its first roster, with the members and numbers that it has.
    pub(super) fn sign_if_ours(&mut self, mut group: GroupRow) -> Result<GroupRow, StoreError> {
        if group.owner_key.is_some() || group.number != OWNER || !self.is_member(&group)? {
            return Ok(group);
        }
        let mut changes = vec![Change::Found(
            group.shared_name.take().unwrap_or("group".into()),
        )];
        for member in self.members_of(&group)?.others() {
            let key = member
                .friend
                .map(|it| self.identity_of(it))
                .transpose()?
                .flatten();
            let nickname = match roster::is_nickname(&member.nickname) {
                true => member.nickname.clone(),
                false => format!("member {}", member.number),
            };
            changes.push(Change::Add {
                member: member.number,
                nickname,
                key,
            });
        }
        group.owner_key = Some(self.own_address()?.identity);
        self.put(group.clone());
        self.sign(&group, changes).map(|()| group)
    }

    pub(in crate::account) fn heard_from_owner(
        &mut self,
        owner: ContactId,
        tag: Tag,
        news: FromOwner<'_>,
        written: Option<u32>,
    ) -> Result<(), StoreError> {
        let (known, name) = (
            self.first::<GroupRow>(Groups::Tagged(tag))?,
            self.name_of(owner)?,
        );
        let group = match (known, &news) {
            (Some(group), _) if group.welcomed_by == Some(owner) => group,
            (
                None,
                &FromOwner::Welcome {
                    name: shared,
                    number,
                    ..
                },
            ) if self.count::<GroupRow>(Groups::WelcomedBy(owner))? < MAX_GROUPS_PER_FRIEND => {
                let contact = self.add_numbered(&format!("{shared}@{name}"), Standing::Left)?;
                self.insert_group(contact, tag, Some(owner), number)?
            }
            _ => return Ok(()),
        };
        let (is_signed, is_member) = (group.owner_key.is_some(), self.is_member(&group)?);
        match news {
            FromOwner::Relay { author, text } if is_member => {
                let member = self.get::<MemberRow>((group.contact, author))?;
                if is_signed
                    && member
                        .as_ref()
                        .is_none_or(|it| it.key.is_some() || it.is_gone)
                {
                    return Ok(());
                }
                let nickname = member.map(|member| member.nickname);
                let author = match author {
                    OWNER => Author::Friend(name),
                    _ => Author::Relayed {
                        nickname,
                        owner: name,
                    },
                };
                self.add_unsigned(&group, Content::text(text).written_at(written), author)
            }
            _ if is_signed => Ok(()),
            FromOwner::Welcome { number, roster, .. } => {
                self.put(GroupRow {
                    number,
                    ..group.clone()
                });
                self.set_standing(group.contact, Standing::Member)?;
                self.set_unsigned_roster(&group, roster);
                self.notice(group.contact, Notice::AddedYou { owner: name })
            }
            FromOwner::Roster(roster) if is_member => {
                self.set_unsigned_roster(&group, roster);
                Ok(())
            }
            FromOwner::End if is_member => {
                self.close_group(&group, Notice::RemovedYou { owner: name })
            }
            _ => Ok(()),
        }
    }

    pub(in crate::account) fn heard_from_member(
        &mut self,
        friend: ContactId,
        tag: Tag,
        said: ToOwner<'_>,
        written: Option<u32>,
    ) -> Result<(), StoreError> {
        let Some(group) = self
            .first::<GroupRow>(Groups::Tagged(tag))?
            .filter(|it| it.number == OWNER)
        else {
            return Ok(());
        };
        let members = self.members_of(&group)?;
        match (said, members.of_friend(friend)) {
            _ if !self.is_member(&group)? => Ok(()),
            (ToOwner::Leave, Some(member)) => {
                self.sign(&group, vec![Change::Remove(member.number, Vec::new())])
            }
            (ToOwner::Post(text), Some(member)) if member.key.is_none() => {
                let relay = Payload::FromOwner(FromOwner::Relay {
                    author: member.number,
                    text,
                });
                let relay = relay.encode(tag).written_at(written);
                for other in members
                    .others()
                    .filter_map(|it| it.friend)
                    .filter(|&it| it != friend)
                {
                    self.queue_for(Rank::Spare, other, (None, false), &relay)?;
                }
                let author = Author::Friend(self.name_of(friend)?);
                self.add_unsigned(&group, Content::text(text).written_at(written), author)
            }
            _ => Ok(()),
        }
    }

    fn add_unsigned(
        &mut self,
        group: &GroupRow,
        text: Content,
        author: Author,
    ) -> Result<(), StoreError> {
        let id = self.record(group.contact, MessageState::Received, text, Some(author))?;
        self.announce_arrival(id)
    }

    fn set_unsigned_roster(&mut self, group: &GroupRow, roster: Roster) {
        self.delete_all::<MemberRow>(group.contact);
        for (number, nickname) in roster.into_iter().chain([(OWNER, String::new())]) {
            self.put(MemberRow {
                group: group.contact,
                number,
                rank: number,
                nickname,
                is_admin: number == OWNER,
                friend: group.welcomed_by.filter(|_| number == OWNER),
                ..MemberRow::default()
            });
        }
    }
}
