//! What a member does with the owner's news. A friend can speak only for its own groups.

use crate::{
    account::{Transaction, arrivals::Effect, posts::Speaker},
    names,
    payload::{FromOwner, OWNER, Payload, Roster, ToOwner},
    records::{Author, ContactId, Notice, Standing, Tag},
    storage::{GroupRow, Groups, MemberRow, StoreError},
};

/// How many of one friend's groups we keep. We leave any further one at once.
const MAX_GROUPS_PER_OWNER: usize = 64;

impl Transaction<'_> {
    pub(in crate::account) fn heard_from_owner(
        &mut self,
        owner: ContactId,
        tag: Tag,
        news: FromOwner<'_>,
        written: Option<u32>,
    ) -> Result<Option<Effect>, StoreError> {
        if let FromOwner::Welcome { name, number, .. } = news {
            self.join(owner, tag, name, number)?;
        }
        let found = self.current_groups(Groups::OwnedBy(owner), |it| it.tag == tag);
        let Some(group) = found?.pop() else {
            return Ok(None);
        };
        let owner = self.name_of(owner)?;
        match news {
            FromOwner::Welcome { roster, .. } => {
                self.notice(group.contact, Notice::AddedYou { owner })?;
                self.set_roster(&group, roster);
            }
            FromOwner::Roster(roster) => {
                for notice in differences(&self.roster(&group)?, &roster) {
                    self.notice(group.contact, notice)?;
                }
                self.set_roster(&group, roster);
            }
            FromOwner::End => self.close_group(&group, Notice::RemovedYou { owner })?,
            FromOwner::Relay {
                author: number,
                post,
            } => {
                let member = self.get::<MemberRow>((group.contact, number))?;
                let nickname = member.map(|member| member.nickname);
                let author = match number {
                    OWNER => Author::Friend(owner),
                    _ => Author::Relayed { nickname, owner },
                };
                let speaker = Speaker::member(number, author);
                return self.apply_post(group.contact, &speaker, post, written);
            }
        }
        Ok(None)
    }

    fn join(
        &mut self,
        owner: ContactId,
        tag: Tag,
        name: &str,
        number: u32,
    ) -> Result<(), StoreError> {
        let known = self.all::<GroupRow>(Groups::OwnedBy(owner))?;
        let contact = match known.iter().find(|group| group.tag == tag) {
            Some(earlier) => earlier.contact,
            None if known.len() >= MAX_GROUPS_PER_OWNER => {
                return self.tell_friend(owner, tag, &Payload::ToOwner(ToOwner::Leave));
            }
            // Marked with its owner, or what is meant for a friend of that name could go to this group.
            None => self.add_numbered_group(&format!("{name}@{}", self.name_of(owner)?))?,
        };
        self.put(GroupRow {
            contact,
            tag,
            is_ours: false,
            owner: Some(owner),
            number,
            shared_name: None,
        });
        self.set_standing(contact, Standing::Member)
    }

    fn add_numbered_group(&mut self, name: &str) -> Result<ContactId, StoreError> {
        for name in names::numbered(name) {
            if self.namesakes(&name)?.is_empty() {
                // It may be longer than a name that we could choose.
                let name = names::normalize(&name).unwrap_or(name);
                return self.insert_contact(name, Standing::Member);
            }
        }
        unreachable!("there is always another number")
    }

    fn set_roster(&mut self, group: &GroupRow, roster: Roster) {
        self.delete_all::<MemberRow>(group.contact);
        for (number, nickname) in roster {
            self.put(MemberRow {
                group: group.contact,
                number,
                nickname,
                friend: None,
            });
        }
    }
}

fn differences(old: &Roster, new: &Roster) -> Vec<Notice> {
    let nickname = |roster: &Roster, number| {
        let member = roster.iter().find(|(other, _)| *other == number);
        member.map(|(_, nickname)| nickname.clone())
    };
    let gone = (old.iter()).filter(|(number, _)| nickname(new, *number).is_none());
    let change = |(number, name): (u32, String)| match nickname(old, number) {
        None => Some(Notice::Added { name }),
        Some(from) => (from != name).then_some(Notice::Renamed { from, to: name }),
    };
    (gone.cloned().map(|(_, name)| Notice::Left { name }))
        .chain(new.iter().cloned().filter_map(change))
        .collect()
}
