//! Signs, checks and spreads the amendments to a roster.

use std::{collections::BTreeMap, slice};

use super::routes::Members;
use crate::{
    account::{Transaction, View},
    error::{Error, GroupError},
    records::{ContactId, Notice, Standing, Tag},
    roster::{Roster, Step},
    storage::{
        AmendmentRow, ContactRow, GroupRow, Groups, LinkRow, MemberRow, OURSELVES, StoreError,
    },
    wire::{self, Amendment, Change, GroupMessage, PublicKey, SignedAmendment, TICKS_PER_SECOND},
};

/// How many of one friend's groups we keep. We leave any further one at once.
pub(super) const MAX_GROUPS_PER_FRIEND: usize = 64;
/// A roster has to fit into a welcome, so nobody may sign more bytes than this.
const ADMINS_BYTES: usize = 96 << 10;
const MEMBERS_BYTES: usize = 8 << 10;
/// What is left of that when commands are refused, so that one can still leave.
const BYTES_TO_LEAVE: usize = 2 << 10;

impl View<'_> {
    /// The tags of what an admin has done so far.
    pub(super) fn amendments_by(
        &self,
        group: &GroupRow,
        member: &MemberRow,
    ) -> Result<Vec<Tag>, StoreError> {
        let mut steps = steps(&self.signed_amendments(group)?);
        steps.retain(|step| member.is_admin && member.key == Some(step.key));
        Ok(steps.iter().map(Step::tag).collect())
    }

    pub(super) fn roster(&self, group: &GroupRow) -> Result<Roster, StoreError> {
        let steps = steps(&self.signed_amendments(group)?);
        Ok(Roster::of(&group.owner_key.unwrap_or_default(), &steps))
    }

    fn signed_amendments(&self, group: &GroupRow) -> Result<Vec<SignedAmendment>, StoreError> {
        let rows = self.all::<AmendmentRow>(group.contact)?.into_iter();
        rows.map(|row| wire::decode(&row.record).ok_or(StoreError::Undecodable))
            .collect()
    }
}

impl Transaction<'_> {
    /// Signs a change that the user has asked for.
    pub(in crate::account) fn amend(
        &mut self,
        group: &GroupRow,
        changes: Vec<Change>,
    ) -> Result<(), Error> {
        self.sign(group, changes)?;
        let (key, all) = (self.own_address()?.identity, self.signed_amendments(group)?);
        let quota = Quotas::new(&group.owner_key.unwrap_or_default(), &all, &all);
        match quota.left(&key) < BYTES_TO_LEAVE {
            true => Err(GroupError::TooManyChanges(self.name_of(group.contact)?).into()),
            false => Ok(()),
        }
    }

    pub(super) fn sign(
        &mut self,
        group: &GroupRow,
        changes: Vec<Change>,
    ) -> Result<(), StoreError> {
        let is_first = self.count::<AmendmentRow>(group.contact)? == 0;
        let number = if is_first {
            0
        } else {
            self.roster(group)?.number.saturating_add(1)
        };
        let amendment = Amendment { number, changes };
        let signed = SignedAmendment::new(&self.identity_secret()?, group.tag, &amendment);
        self.store_amendment(group, &signed);
        let mut old = self.follow_roster(group)?;
        if is_first {
            old = Members::new(Vec::new(), group.number);
            self.share_group(group.contact, &self.uninformed(None)?)?;
        }
        self.spread(group, &old, vec![signed], None)
    }

    /// False if some of them have to wait for the amendment that adds their author.
    pub(super) fn take_amendments(
        &mut self,
        link: &LinkRow,
        group: &GroupRow,
        amendments: Vec<SignedAmendment>,
    ) -> Result<bool, StoreError> {
        let (stored, owner) = (
            self.signed_amendments(group)?,
            group.owner_key.unwrap_or_default(),
        );
        let (new, is_whole) = admit(group.tag, &owner, &stored, amendments);
        if !new.is_empty() {
            new.iter()
                .for_each(|signed| self.store_amendment(group, signed));
            let old = self.follow_roster(group)?;
            self.spread(group, &old, new, Some(link))?;
        }
        Ok(is_whole)
    }

    /// Joins a group if the roster bears that out. If we are in it already, this only fills gaps.
    pub(super) fn take_welcome(
        &mut self,
        link: &LinkRow,
        (tag, number): (Tag, u32),
        amendments: Vec<SignedAmendment>,
    ) -> Result<(), StoreError> {
        let known = self.first::<GroupRow>(Groups::Tagged(tag))?;
        let friend = Some(link.person).filter(|&person| person != OURSELVES);
        let is_founding =
            |it: &&SignedAmendment| Step::of(it).is_some_and(|it| it.amendment.number == 0);
        let owner = match &known {
            Some(GroupRow {
                owner_key: Some(key),
                ..
            }) => Some(*key),
            // Only its owner can sign a group from an earlier schema.
            Some(earlier) if earlier.welcomed_by == friend => self.identity_of(link.person)?,
            Some(_) => None,
            None => amendments.iter().find(is_founding).map(|it| it.key),
        };
        let Some(owner) = owner else {
            return Ok(());
        };
        if let Some(group) = known.as_ref().filter(|it| it.owner_key.is_some())
            && self.is_member(group)?
        {
            self.take_amendments(link, group, amendments.clone())?;
            if self.is_member(group)? {
                return Ok(());
            }
        }
        let stored = known
            .as_ref()
            .map(|it| self.signed_amendments(it))
            .transpose()?
            .unwrap_or_default();
        let (new, _) = admit(tag, &owner, &stored, amendments);
        let roster = Roster::of(&owner, &steps(&[&stored[..], &new].concat()));
        let (ours, sender) = (self.own_address()?.identity, self.identity_of(link.person)?);
        let is_ours = roster
            .seats
            .get(&number)
            .is_some_and(|seat| match seat.key {
                Some(key) => key == ours,
                None => friend.is_none() || roster.seats[&seat.adder].key == sender,
            });
        if !is_ours || !roster.has(number) || roster.name.is_empty() {
            return Ok(());
        }
        let was_member = known.as_ref().map(|it| self.is_member(it)).transpose()? == Some(true);
        let mut group = match known {
            Some(group) => group,
            None => {
                // Marked with its sender, or what is meant for a friend of that name could go to this group.
                let suffix = friend.map(|it| self.name_of(it)).transpose()?;
                let name = suffix.map_or(roster.name.clone(), |friend| {
                    format!("{}@{friend}", roster.name)
                });
                let contact = self.add_numbered(&name, Standing::Left)?;
                self.update(contact, |row: &mut ContactRow| row.settings_ms = -1)?;
                self.insert_group(contact, tag, friend, number)?
            }
        };
        (group.owner_key, group.number) = (Some(owner), number);
        if friend.is_none() {
            group.since = i64::from(self.seconds()) * TICKS_PER_SECOND;
        }
        self.put(group.clone());
        new.iter()
            .for_each(|signed| self.store_amendment(&group, signed));
        self.follow_roster(&group)?;
        self.set_standing(group.contact, Standing::Member)?;
        if let Some(friend) = friend.filter(|_| !was_member) {
            self.notice(
                group.contact,
                Notice::AddedYou {
                    owner: self.name_of(friend)?,
                },
            )?;
            if self.count::<GroupRow>(Groups::WelcomedBy(friend))? > MAX_GROUPS_PER_FRIEND {
                return self.delete_contact(&self.row(group.contact)?);
            }
        }
        self.share_group(group.contact, &self.uninformed(Some(link))?)
            .map(drop)
    }

    /// Makes our other devices members too. False for a group that has no signed roster yet.
    pub(in crate::account) fn share_group(
        &mut self,
        contact: ContactId,
        own: &[LinkRow],
    ) -> Result<bool, StoreError> {
        let group = self.row::<GroupRow>(contact)?;
        if group.owner_key.is_some() {
            self.welcome(&group, group.number, own)?;
        }
        Ok(group.owner_key.is_some())
    }

    /// A friend's new device may have missed amendments, or whole groups.
    pub(in crate::account) fn repeat_rosters(&mut self, link: &LinkRow) -> Result<(), StoreError> {
        for group in self.all::<GroupRow>(Groups::All)? {
            let members = self.members_of(&group)?;
            match members.of_friend(link.person) {
                _ if group.owner_key.is_none() || !self.is_member(&group)? => {}
                Some(member) if members.is_adjacent(member.number) => {
                    self.welcome(&group, member.number, slice::from_ref(link))?;
                }
                Some(_) => {}
                // It may come from a backup that is older than their removal.
                None => {
                    if let Some(removal) = self.removal_of(&group, &members, link.person)? {
                        let news = GroupMessage::Amendments(removal).to_content(group.tag);
                        self.tell(slice::from_ref(link), &news)?;
                    }
                }
            }
        }
        Ok(())
    }

    pub(super) fn welcome(
        &mut self,
        group: &GroupRow,
        number: u32,
        links: &[LinkRow],
    ) -> Result<(), StoreError> {
        if links.is_empty() {
            return Ok(());
        }
        let welcome = GroupMessage::Welcome(number, self.signed_amendments(group)?);
        self.tell(links, &welcome.to_content(group.tag))
    }

    /// The amendments up to the one that took a friend out, and none that they were not meant to have.
    fn removal_of(
        &self,
        group: &GroupRow,
        members: &Members,
        friend: ContactId,
    ) -> Result<Option<Vec<SignedAmendment>>, StoreError> {
        let Some(seat) = members
            .all()
            .filter(|it| it.friend == Some(friend))
            .max_by_key(|it| it.rank)
        else {
            return Ok(None);
        };
        let mut all = self.signed_amendments(group)?;
        let removes = |it: &Step| {
            (it.amendment.changes.iter())
                .any(|it| matches!(*it, Change::Remove(number, _) if number == seat.number))
        };
        let last = steps(&all)
            .into_iter()
            .filter(removes)
            .map(|it| it.amendment.number)
            .min();
        all.retain(|it| Step::of(it).map(|it| it.amendment.number) <= last);
        Ok(last.map(|_| all))
    }

    /// Amendments flood the tree, so that all get them. Ours also go straight to every friend, so
    /// that no absent relayer holds a removal up.
    pub(super) fn spread(
        &mut self,
        group: &GroupRow,
        old: &Members,
        amendments: Vec<SignedAmendment>,
        source: Option<&LinkRow>,
    ) -> Result<(), StoreError> {
        let (new, has_news) = (self.members_of(group)?, !amendments.is_empty());
        let news = GroupMessage::Amendments(amendments).to_content(group.tag);
        for member in new.all().filter(|it| it.number != group.number) {
            let Some(friend) = member
                .friend
                .filter(|&it| Some(it) != source.map(|link| link.person))
            else {
                continue;
            };
            let before = old
                .get(member.number)
                .filter(|it| !it.is_gone && it.friend.is_some());
            let was_adjacent = before.is_some() && old.is_adjacent(member.number);
            if new.is_adjacent(member.number) && !was_adjacent {
                self.welcome(group, member.number, &self.links(friend)?)?;
            } else if has_news && (was_adjacent || (source.is_none() && before.is_some())) {
                self.tell(&self.links(friend)?, &news)?;
            }
        }
        match has_news && old.len() > 0 {
            true => self.sync(source, None, &news).map(drop),
            false => Ok(()),
        }
    }

    fn store_amendment(&mut self, group: &GroupRow, signed: &SignedAmendment) {
        self.has_news = true;
        self.put(AmendmentRow {
            group: group.contact,
            hash: signed.hash(),
            record: wire::encode(signed),
        });
    }
}

/// How many bytes of amendments each key may still sign.
struct Quotas {
    admins: Vec<PublicKey>,
    used: BTreeMap<PublicKey, usize>,
}

impl Quotas {
    /// Whoever has ever been an admin in `all` counts as one, so that the order of arrival does not matter.
    fn new(owner: &PublicKey, all: &[SignedAmendment], stored: &[SignedAmendment]) -> Self {
        let steps = steps(all);
        let roster = Roster::of(owner, &steps);
        let changes = steps
            .iter()
            .filter(|step| step.key == *owner)
            .flat_map(|it| &it.amendment.changes);
        let promoted = changes.filter_map(|change| match change {
            Change::Promote(member) => roster.seats.get(member)?.key,
            _ => None,
        });
        let mut quotas = Self {
            admins: promoted.chain([*owner]).collect(),
            used: BTreeMap::new(),
        };
        for signed in stored {
            quotas.take(signed);
        }
        quotas
    }

    fn left(&self, key: &PublicKey) -> usize {
        let all = if self.admins.contains(key) {
            ADMINS_BYTES
        } else {
            MEMBERS_BYTES
        };
        all.saturating_sub(self.used.get(key).copied().unwrap_or(0))
    }

    fn take(&mut self, signed: &SignedAmendment) -> bool {
        let bytes = wire::encode(signed).len();
        let fits = bytes <= self.left(&signed.key);
        *self.used.entry(signed.key).or_default() += bytes;
        fits
    }
}

fn steps(signed: &[SignedAmendment]) -> Vec<Step> {
    signed.iter().filter_map(Step::of).collect()
}

/// Those of `offered` that are new, genuine, by somebody who has had a seat, and within their
/// quota. Also whether none of the rest could become so.
fn admit(
    group: Tag,
    owner: &PublicKey,
    stored: &[SignedAmendment],
    offered: Vec<SignedAmendment>,
) -> (Vec<SignedAmendment>, bool) {
    let mut new = BTreeMap::from_iter(offered.into_iter().map(|signed| (signed.hash(), signed)));
    stored
        .iter()
        .for_each(|signed| drop(new.remove(&signed.hash())));
    let genuine = new.into_values().filter(|signed| signed.is_genuine(group));
    let mut new =
        Vec::from_iter(genuine.filter_map(|it| Some((Step::of(&it)?.amendment.number, it))));
    new.sort_by_key(|&(number, _)| number);

    let all = Vec::from_iter(
        stored
            .iter()
            .chain(new.iter().map(|(_, signed)| signed))
            .cloned(),
    );
    let (roster, mut quotas) = (
        Roster::of(owner, &steps(&all)),
        Quotas::new(owner, &all, stored),
    );
    let (mut admitted, mut is_whole) = (Vec::new(), true);
    for (number, signed) in new {
        // No honest number is higher than the count of those before it.
        let is_in_turn = number as usize <= stored.len() + admitted.len();
        if !is_in_turn
            || !roster
                .seats
                .values()
                .any(|seat| seat.key == Some(signed.key))
        {
            is_whole = false;
        } else if quotas.take(&signed) {
            admitted.push(signed);
        }
    }
    (admitted, is_whole)
}
