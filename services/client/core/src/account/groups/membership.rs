//! What follows from a change of the roster: the members' rows, the notices, and what is no longer sent.

use std::collections::BTreeSet;

use super::routes::Members;
use crate::{
    account::Transaction,
    content::Content,
    payload::{Payload, ToOwner},
    records::{ContactId, Notice, Standing},
    roster::{self, Departure, Roster},
    storage::{
        ContactRow, FileRow, GroupRow, Groups, MemberRow, MessageRow, Messages, Outbox, OutboxRow,
        Page, PersonRow, Row, StoreError, UploadRow, Uploads,
    },
    wire::{self, Change, GroupMessage, OWNER},
};

/// So many of a leaver's posts may come after the word that they have left.
const MAX_LAST_POSTS: usize = 128;

impl Transaction<'_> {
    pub(in crate::account) fn leave(&mut self, group: &GroupRow) -> Result<(), StoreError> {
        self.depart(group, Notice::YouLeft)
    }

    /// A friend's identity has become known. They may be in groups of ours, or need their key published.
    pub(in crate::account) fn recognise_in_groups(
        &mut self,
        friend: ContactId,
    ) -> Result<(), StoreError> {
        let Some(key) = self.identity_of(friend)? else {
            return Ok(());
        };
        for group in self.all::<GroupRow>(Groups::All)? {
            if group.owner_key.is_none() || !self.is_member(&group)? {
                continue;
            }
            let members = self.members_of(&group)?;
            match members.of_friend(friend) {
                Some(it) if it.key.is_none() && it.adder == group.number => {
                    self.sign(&group, vec![Change::Key(it.number, key)])?;
                }
                None if members.others().any(|it| it.key == Some(key)) => {
                    let old = self.follow_roster(&group)?;
                    self.spread(&group, &old, Vec::new(), None)?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Takes a removed friend out of the groups that we added them to, and us out of those that we
    /// have no other friend in.
    pub(in crate::account) fn drop_from_groups(
        &mut self,
        friend: ContactId,
    ) -> Result<(), StoreError> {
        for group in self.all::<GroupRow>(Groups::All)? {
            let members = self.members_of(&group)?;
            let Some(member) = members.of_friend(friend) else {
                continue;
            };
            let is_admin = members.get(group.number).is_some_and(|own| own.is_admin);
            let is_last = members
                .others()
                .all(|it| it.friend.is_none_or(|it| it == friend));
            if !self.is_member(&group)? {
                continue;
            } else if group.number != OWNER && is_last {
                self.depart(&group, Notice::OwnerRemoved)?;
            } else if is_admin && member.adder == group.number {
                let group = self.sign_if_ours(group)?;
                let kept = self.amendments_by(&group, member)?;
                self.sign(&group, vec![Change::Remove(member.number, kept)])?;
            }
        }
        self.forget_in_groups(friend)
    }

    /// They stay members, and are reached as strangers are.
    pub(in crate::account) fn forget_in_groups(
        &mut self,
        friend: ContactId,
    ) -> Result<(), StoreError> {
        for mut group in self.all::<GroupRow>(Groups::All)? {
            for member in self.all::<MemberRow>(group.contact)? {
                if member.friend == Some(friend) {
                    self.put(MemberRow {
                        friend: None,
                        is_offered: false,
                        offer: None,
                        ..member
                    });
                }
            }
            if group.welcomed_by.take_if(|it| *it == friend).is_some() {
                self.put(group);
            }
        }
        Ok(())
    }

    /// Brings the rows in step with the amendments. Returns the members as they were.
    pub(super) fn follow_roster(&mut self, group: &GroupRow) -> Result<Members, StoreError> {
        let (old, roster) = (self.members_of(group)?, self.roster(group)?);
        for former in old
            .all()
            .filter(|it| !roster.seats.contains_key(&it.number) && !it.is_gone)
        {
            self.put(MemberRow {
                is_gone: true,
                ..former.clone()
            });
        }
        for (&number, seat) in &roster.seats {
            let before = old.get(number).cloned().unwrap_or_default();
            let by_key = seat.key.filter(|_| before.friend.is_none());
            let friend = by_key
                .map(|key| self.first::<PersonRow>(key))
                .transpose()?
                .flatten();
            let row = MemberRow {
                group: group.contact,
                number,
                rank: seat.rank,
                nickname: seat.nickname.clone(),
                key: seat.key,
                adder: seat.adder,
                is_admin: seat.is_admin,
                is_gone: !roster.has(number),
                last_posts: match &seat.departure {
                    Some(Departure::Left(tags)) => Some(tags.concat()),
                    _ => None,
                },
                friend: before.friend.or(friend.map(|person| person.contact)),
                ..before.clone()
            };
            if row != before {
                self.put(row);
            }
        }
        if self.is_member(group)? {
            self.note_changes(group, &old, &roster)?;
        }
        self.update(group.contact, |row: &mut ContactRow| {
            row.lifetime = roster.lifetime
        })?;
        Ok(old)
    }

    pub(super) fn close_group(&mut self, group: &GroupRow, why: Notice) -> Result<(), StoreError> {
        self.set_standing(group.contact, Standing::Left)?;
        self.notice(group.contact, why)
    }

    fn depart(&mut self, group: &GroupRow, why: Notice) -> Result<(), StoreError> {
        let group = self.sign_if_ours(group.clone())?;
        self.close_group(&group, why)?;
        if group.owner_key.is_none() {
            let leave = Payload::ToOwner(ToOwner::Leave).encode(group.tag);
            let owner = group
                .welcomed_by
                .map(|owner| self.links(owner))
                .transpose()?;
            return self.tell(&owner.unwrap_or_default(), &leave);
        }
        let mut last_posts = Vec::new();
        let latest = Messages::in_order(group.contact);
        for message in self.page::<MessageRow>(latest, Page::Last(MAX_LAST_POSTS))? {
            last_posts.extend(message.tag.filter(|_| !message.is_incoming));
        }
        self.sign(&group, vec![Change::Remove(group.number, last_posts)])
    }

    fn note_changes(
        &mut self,
        group: &GroupRow,
        old: &Members,
        roster: &Roster,
    ) -> Result<(), StoreError> {
        let (new, contact) = (self.members_of(group)?, group.contact);
        if !roster.has(group.number) {
            let owner = self.member_name(&self.row((contact, OWNER))?)?;
            let has_left = new
                .get(group.number)
                .is_some_and(|own| own.last_posts.is_some());
            let why = if has_left {
                Notice::YouLeft
            } else {
                Notice::RemovedYou { owner }
            };
            return self.close_group(group, why);
        }
        let mut members = Vec::from_iter(new.all());
        members.sort_by_key(|member| member.rank);
        let mut cut_off = Vec::new();
        for member in members {
            let (name, is_us) = (self.member_name(member)?, member.number == group.number);
            let before = old.get(member.number).filter(|it| !it.is_gone);
            let notice = match before {
                None if member.is_gone || is_us => None,
                None => Some(Notice::Added { name }),
                Some(before) if member.is_gone => {
                    self.stop_sending_to(group, member)?;
                    let name = self.member_name(before)?;
                    Some(match member.last_posts {
                        Some(_) => Notice::Left { name },
                        None => Notice::Removed { name },
                    })
                }
                Some(before) if before.is_admin != member.is_admin => Some(Notice::Admin {
                    name: (!is_us).then_some(name),
                    is_admin: member.is_admin,
                }),
                Some(before) if before.nickname != member.nickname => Some(Notice::Renamed {
                    from: roster::shown(&before.nickname).into(),
                    to: member.nickname.clone(),
                }),
                Some(_) => {
                    let is_new_neighbour =
                        new.is_adjacent(member.number) && !old.is_adjacent(member.number);
                    cut_off.extend((is_new_neighbour && member.friend.is_none()).then_some(name));
                    None
                }
            };
            notice.map_or(Ok(()), |notice| self.notice(contact, notice))?;
        }
        (cut_off.into_iter()).try_for_each(|name| self.notice(contact, Notice::CutOff { name }))?;
        if self.row::<ContactRow>(contact)?.lifetime != roster.lifetime {
            let by = new
                .get(roster.lifetime_by)
                .filter(|it| it.number != group.number);
            let name = by.map(|member| self.member_name(member)).transpose()?;
            self.notice(
                contact,
                Notice::Timer {
                    name,
                    seconds: roster.lifetime,
                },
            )?;
        }
        Ok(())
    }

    /// A former member gets nothing further. A removed one's posts go too, or a flood would go on taking our writes.
    fn stop_sending_to(&mut self, group: &GroupRow, member: &MemberRow) -> Result<(), StoreError> {
        let links = member
            .friend
            .map(|friend| self.links(friend))
            .transpose()?
            .unwrap_or_default();
        let mut dropped = Vec::new();
        // The two kinds of message that hold a post.
        for start in [0u8, 1].map(|kind| wire::encode(&(group.tag, kind))) {
            dropped.extend(self.all::<OutboxRow>(Outbox::Starting(Content::GROUP, start))?);
        }
        let theirs = GroupMessage::start_of_relayed(group.tag, member.number);
        dropped.retain(|entry| {
            let is_by_them = entry
                .body
                .as_ref()
                .is_some_and(|body| body.starts_with(&theirs));
            (is_by_them && member.last_posts.is_none())
                || links.iter().any(|it| it.contact == entry.recipient)
        });
        let mut messages = BTreeSet::from_iter(dropped.iter().filter_map(|entry| entry.message));
        dropped
            .iter()
            .for_each(|entry| self.delete::<OutboxRow>(entry.key()));
        for link in links {
            for upload in self.all::<UploadRow>(Uploads::To(link.contact))? {
                let file = self.row::<FileRow>(upload.message)?;
                if self.row::<MessageRow>(upload.message)?.contact == group.contact {
                    self.drop_upload(&upload)?;
                    self.tell_link(link.contact, file.tag, &Payload::Withdrawn)?;
                    messages.insert(upload.message);
                }
            }
        }
        messages.into_iter().try_for_each(|id| self.settle(id))
    }
}
