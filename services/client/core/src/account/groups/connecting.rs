//! Makes members into friends. Each offers, and only then does an invitation pass through the group.

use pingpong_channel::one_way;

use crate::{
    account::Transaction,
    error::Error,
    keys::SealingSecret,
    records::{ContactId, Notice, Standing},
    roster,
    storage::{ContactRow, GroupRow, MemberRow, StoreError},
    wire::{self, Envelope, Letter},
};

impl Transaction<'_> {
    /// Offers friendship to a member, or to all, and returns how many were not friends yet. Posts
    /// for those who are no longer go by relayers too.
    pub fn connect(&mut self, group: &str, member: Option<&str>) -> Result<usize, Error> {
        let group = self.signed_group(group)?;
        let mut members = match member {
            Some(name) => vec![self.find_member(&group, name)?],
            None => self.members_of(&group)?.others().cloned().collect(),
        };
        for friend in members.extract_if(.., |member| member.friend.is_some()) {
            self.put(MemberRow {
                is_offered: true,
                ..friend
            });
        }
        let to = Vec::from_iter(members.iter().map(|member| member.number));
        let (count, key) = (to.len(), self.offer_secret(&group)?.public());
        self.send_letter(&group, to.clone(), Letter::Offer { to, key })?;
        for member in members {
            self.invite_if_agreed(
                &group,
                MemberRow {
                    is_offered: true,
                    ..member
                },
            )?;
        }
        Ok(count)
    }

    pub(super) fn take_letter(
        &mut self,
        group: &GroupRow,
        mut author: MemberRow,
        letter: &Letter,
    ) -> Result<(), StoreError> {
        match letter {
            _ if author.friend.is_some() => Ok(()),
            Letter::Offer { to, key } if to.contains(&group.number) => {
                if author.offer.replace(*key).is_none() && !author.is_offered {
                    let name = self.member_name(&author)?;
                    self.notice(group.contact, Notice::FriendshipOffered { name })?;
                }
                self.invite_if_agreed(group, author)
            }
            Letter::Invitation { to, key, sealed } if *to == group.number && author.is_offered => {
                let (secret, context) = (
                    self.offer_secret(group)?,
                    wire::encode(&(group.tag, author.number, to)),
                );
                let Some(invitation) = one_way::open(secret.expose(), Some(key), &context, sealed)
                else {
                    return Ok(());
                };
                let friend =
                    self.add_numbered(roster::shown(&author.nickname), Standing::Removed)?;
                if !self.accept_unasked(friend, &invitation)? {
                    self.delete::<ContactRow>(friend);
                    return Ok(());
                }
                self.befriend(group, author, friend)
            }
            _ => Ok(()),
        }
    }

    /// Of the two, the one with the lower number invites.
    fn invite_if_agreed(&mut self, group: &GroupRow, member: MemberRow) -> Result<(), StoreError> {
        self.put(member.clone());
        let (to, secret) = (member.number, self.offer_secret(group)?);
        let Some(theirs) = member
            .offer
            .filter(|_| member.is_offered && group.number < to)
        else {
            return Ok(());
        };
        let Some((keys, invitation)) = self.spare_invitation()? else {
            return Ok(());
        };
        let context = wire::encode(&(group.tag, group.number, to));
        let sealed = one_way::seal(
            Some(secret.expose()),
            &theirs,
            &context,
            &invitation.encode(),
        );
        let (key, sealed) = (secret.public(), sealed.unwrap_or_default());
        self.send_letter(group, vec![to], Letter::Invitation { to, key, sealed })?;
        let friend = self.add_numbered(roster::shown(&member.nickname), Standing::Invited)?;
        self.insert_keys(friend, &keys)?;
        self.befriend(group, member, friend)
    }

    /// From now on posts go straight to them, and wait for the friendship if need be.
    fn befriend(
        &mut self,
        group: &GroupRow,
        member: MemberRow,
        friend: ContactId,
    ) -> Result<(), StoreError> {
        let old = self.members_of(group)?;
        self.put(MemberRow {
            friend: Some(friend),
            ..member
        });
        self.spread(group, &old, Vec::new(), None)
    }

    fn send_letter(
        &mut self,
        group: &GroupRow,
        onward: Vec<u32>,
        letter: Letter,
    ) -> Result<(), StoreError> {
        let time = self.seconds();
        let envelope = self.envelope(group, time, letter)?;
        self.pass_on(group, time, Envelope { onward, ..envelope }, None)
    }

    /// One for each group, so that members cannot tell devices across groups.
    fn offer_secret(&self, group: &GroupRow) -> Result<SealingSecret, StoreError> {
        let material =
            zeroize::Zeroizing::new([&self.device_secret()?.expose()[..], &group.tag].concat());
        Ok(SealingSecret::derive(
            "pingpong v3 offer of friendship",
            &material,
        ))
    }
}
