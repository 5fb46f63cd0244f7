//! Who is in a group. Everybody who has the same amendments works out the same roster.
//!
//! Only the owner makes and unmakes admins, and admins add and remove the other members. So no two
//! people can remove each other.

use std::collections::BTreeMap;

use crate::{
    limits::MAX_MEMBERS,
    names,
    records::Tag,
    wire::{self, Amendment, Change, OWNER, PublicKey, SignedAmendment},
};

#[derive(Default)]
pub(crate) struct Roster {
    pub(crate) name: String,
    pub(crate) lifetime: Option<u32>,
    /// Who set that.
    pub(crate) lifetime_by: u32,
    /// Everybody who has ever been added. Somebody who comes back gets a new seat.
    pub(crate) seats: BTreeMap<u32, Seat>,
    /// The highest of all amendments.
    pub(crate) number: u32,
}

pub(crate) struct Seat {
    /// How many were added before.
    pub(crate) rank: u32,
    pub(crate) key: Option<PublicKey>,
    /// Empty for an owner who has chosen none.
    pub(crate) nickname: String,
    has_chosen_name: bool,
    pub(crate) adder: u32,
    pub(crate) is_admin: bool,
    pub(crate) departure: Option<Departure>,
}

pub(crate) enum Departure {
    /// With the posts that were still on their way.
    Left(Vec<Tag>),
    Removed,
}

/// An amendment whose signature has been checked.
pub(crate) struct Step {
    pub(crate) key: PublicKey,
    pub(crate) hash: [u8; 32],
    pub(crate) amendment: Amendment,
}

impl Step {
    pub(crate) fn of(signed: &SignedAmendment) -> Option<Self> {
        Some(Self {
            key: signed.key,
            hash: signed.hash(),
            amendment: wire::decode(&signed.bytes)?,
        })
    }

    pub(crate) fn tag(&self) -> Tag {
        std::array::from_fn(|at| self.hash[at])
    }
}

impl Roster {
    pub(crate) fn of(owner: &PublicKey, steps: &[Step]) -> Self {
        // A member may act before their adder has published their key, so keys are found first.
        Self::replay(
            owner,
            steps,
            Self::replay(owner, steps, BTreeMap::new()).keys(),
        )
    }

    fn keys(self) -> BTreeMap<u32, PublicKey> {
        let seats = self.seats.into_iter();
        seats
            .filter_map(|(member, seat)| Some((member, seat.key?)))
            .collect()
    }

    fn replay(owner: &PublicKey, steps: &[Step], keys: BTreeMap<u32, PublicKey>) -> Self {
        let mut steps = Vec::from_iter(steps);
        steps.sort_by_key(|step| (step.amendment.number, step.hash));
        // The owner's word on an admin names what that admin had done. Anything else of theirs is void,
        // whatever number it claims.
        let mut revocations = Vec::new();
        for step in steps.iter().filter(|step| step.key == *owner) {
            for change in &step.amendment.changes {
                if let Change::Remove(member, kept) | Change::Demote(member, kept) = change {
                    revocations.push((*member, step.amendment.number, kept));
                }
            }
        }

        let mut roster = Self::default();
        roster.seat(OWNER, String::new(), Some(*owner), OWNER);
        for step in steps {
            let number = step.amendment.number;
            roster.number = number;
            let Some(author) = roster.member_with(&step.key) else {
                continue;
            };
            let revocation = (revocations.iter()).find(|it| it.0 == author && it.1 >= number);
            let is_void =
                author != OWNER && revocation.is_some_and(|it| !it.2.contains(&step.tag()));
            let is_admin = roster.seats[&author].is_admin && !is_void;
            for change in &step.amendment.changes {
                roster.apply(author, is_admin, change, &keys);
            }
        }
        roster.mark_lookalikes();
        roster
    }

    /// A group ends when its owner leaves.
    pub(crate) fn has(&self, member: u32) -> bool {
        let is_in = |number| self.seats.get(number).is_some_and(Seat::is_in);
        is_in(&OWNER) && is_in(&member)
    }

    fn apply(
        &mut self,
        author: u32,
        is_admin: bool,
        change: &Change,
        keys: &BTreeMap<u32, PublicKey>,
    ) {
        let is_owner = author == OWNER;
        match *change {
            Change::Found(ref name) if is_owner && names::is_valid(name) => {
                self.name = name.clone()
            }
            Change::Lifetime(lifetime) if is_admin => {
                (self.lifetime, self.lifetime_by) = (lifetime, author);
            }
            Change::Add {
                member,
                ref nickname,
                key,
            } => {
                let key = key.or(keys.get(&member).copied());
                let is_new = !self.seats.contains_key(&member)
                    && key.is_none_or(|key| self.member_with(&key).is_none());
                let has_room = self.seats.values().filter(|it| it.is_in()).count() < MAX_MEMBERS;
                if is_admin && is_new && has_room && is_nickname(nickname) {
                    self.seat(member, nickname.clone(), key, author);
                }
            }
            Change::Key(member, key) => {
                let is_taken = self.member_with(&key).is_some();
                if let Some(seat) = self
                    .current(member)
                    .filter(|it| it.adder == author && it.key.is_none())
                {
                    seat.key = Some(key);
                    seat.departure = is_taken.then_some(Departure::Removed);
                }
            }
            Change::Remove(member, ref kept) => {
                if let Some(seat) = self.current(member) {
                    if member == author {
                        seat.departure = Some(Departure::Left(kept.clone()));
                    } else if is_owner || (is_admin && !seat.is_admin) {
                        seat.departure = Some(Departure::Removed);
                    }
                }
            }
            Change::Name(member, ref name) if is_nickname(name) => {
                let may_name = |seat: &&mut Seat| {
                    member == author || (is_admin && member != OWNER && !seat.has_chosen_name)
                };
                if let Some(seat) = self.current(member).filter(may_name) {
                    (seat.nickname, seat.has_chosen_name) = (name.clone(), member == author);
                }
            }
            Change::Promote(member) | Change::Demote(member, _) if is_owner && member != OWNER => {
                if let Some(seat) = self.current(member) {
                    seat.is_admin = matches!(change, Change::Promote(_));
                }
            }
            _ => {}
        }
    }

    fn seat(&mut self, member: u32, nickname: String, key: Option<PublicKey>, adder: u32) {
        let seat = Seat {
            rank: self.seats.len() as u32,
            key,
            nickname,
            has_chosen_name: false,
            adder,
            is_admin: member == OWNER,
            departure: None,
        };
        self.seats.insert(member, seat);
    }

    fn current(&mut self, member: u32) -> Option<&mut Seat> {
        self.seats.get_mut(&member).filter(|seat| seat.is_in())
    }

    fn member_with(&self, key: &PublicKey) -> Option<u32> {
        let mut seats = self.seats.iter();
        let found = seats.find(|(_, seat)| seat.is_in() && seat.key == Some(*key));
        found.map(|(&member, _)| member)
    }

    /// Neither of two alike names stands plain: an amendment's number does not prove which came first.
    fn mark_lookalikes(&mut self) {
        let mut by_look = BTreeMap::<_, Vec<_>>::new();
        for seat in self.seats.values_mut().filter(|seat| seat.is_in()) {
            by_look
                .entry(names::look(shown(&seat.nickname)))
                .or_default()
                .push(seat);
        }
        for seat in by_look
            .into_values()
            .filter(|alike| alike.len() > 1)
            .flatten()
        {
            seat.nickname = format!("{} #{}", shown(&seat.nickname), seat.rank);
        }
    }
}

impl Seat {
    pub(crate) fn is_in(&self) -> bool {
        self.departure.is_none()
    }
}

/// What a member goes by.
pub(crate) fn shown(nickname: &str) -> &str {
    if nickname.is_empty() {
        "owner"
    } else {
        nickname
    }
}

/// `#` is kept for marking names that look alike, and " via " for naming a relayer.
pub(crate) fn is_nickname(name: &str) -> bool {
    let is_reserved =
        |look: String| look.contains('#') || look.contains(&names::look("x via x")[1..6]);
    names::is_valid(name) && names::key(name).is_some() && !is_reserved(names::look(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Member `n` has the key `[n; 32]`.
    fn step(author: u8, number: u32, change: Change) -> Step {
        let amendment = Amendment {
            number,
            changes: vec![change],
        };
        Step {
            key: [author; 32],
            hash: *blake3::hash(&wire::encode(&(author, &amendment))).as_bytes(),
            amendment,
        }
    }

    fn add(member: u8, nickname: &str) -> Change {
        Change::Add {
            member: member.into(),
            nickname: nickname.into(),
            key: Some([member; 32]),
        }
    }

    /// Ann is an admin, and Bob is not.
    fn start() -> Vec<Step> {
        let changes = [add(1, "Ann"), add(2, "Bob"), Change::Promote(1)];
        (1..).zip(changes).map(|(at, it)| step(0, at, it)).collect()
    }

    fn names(mut steps: Vec<Step>) -> Vec<String> {
        let of = |steps: &[Step]| {
            let seats = Roster::of(&[0; 32], steps).seats.into_values();
            Vec::from_iter(seats.filter(Seat::is_in).skip(1).map(|seat| seat.nickname))
        };
        let forwards = of(&steps);
        steps.reverse();
        assert_eq!(of(&steps), forwards, "the order of arrival matters");
        forwards
    }

    #[test]
    fn changes_by_two_admins_at_once_both_count_and_a_removal_wins_over_a_new_name() {
        let mut steps = start();
        steps.extend([
            step(0, 4, add(3, "Cy")),
            step(1, 4, add(4, "Di")),
            step(1, 5, Change::Remove(2, vec![])),
            step(2, 5, Change::Name(2, "Robert".into())),
        ]);
        assert_eq!(names(steps), ["Ann", "Cy", "Di"]);
    }

    #[test]
    fn what_a_member_did_before_their_key_was_published_counts() {
        let (member, nickname) = (1, "member 1".into());
        let steps = vec![
            step(
                0,
                1,
                Change::Add {
                    member,
                    nickname,
                    key: None,
                },
            ),
            step(1, 2, Change::Name(1, "Ann".into())),
            step(0, 3, Change::Key(1, [1; 32])),
        ];
        assert_eq!(names(steps), ["Ann"]);
    }

    #[test]
    fn nobody_does_what_is_not_theirs_to_do() {
        let mut steps = start();
        steps.extend([
            step(2, 4, add(3, "Cy")),
            step(2, 4, Change::Remove(1, vec![])),
            step(2, 4, Change::Name(1, "Eve".into())),
            step(1, 4, Change::Promote(2)),
            step(2, 5, add(4, "Di")),
            step(1, 4, Change::Remove(OWNER, vec![])),
            step(9, 4, add(9, "stranger")),
            step(1, 4, Change::Key(2, [9; 32])),
        ]);
        let roster = Roster::of(&[0; 32], &steps);
        assert!(roster.has(OWNER) && roster.seats[&2].key == Some([2; 32]));
        assert_eq!(names(steps), ["Ann", "Bob"]);
    }

    #[test]
    fn a_removed_admin_cannot_slip_a_change_in_before_the_removal() {
        let mut steps = start();
        let seen = step(1, 4, add(3, "Cy"));
        steps.push(step(0, 6, Change::Remove(1, vec![seen.tag()])));
        steps.extend([seen, step(1, 5, add(4, "mole")), step(1, 7, add(5, "late"))]);
        assert_eq!(names(steps), ["Bob", "Cy"]);
    }

    #[test]
    fn a_name_that_looks_like_anothers_marks_both_and_a_mark_cannot_be_chosen() {
        for imitation in ["ann", "Аnn", "A\u{200b}nn", "Ａｎｎ"] {
            let mut steps = start();
            steps.push(step(2, 4, Change::Name(2, imitation.into())));
            assert_eq!(names(steps), ["Ann #1", &format!("{imitation} #2")]);
        }
        for reserved in ["Ann #1", "Ann ＃1", "Ann via bob", "\u{200b}"] {
            assert!(!is_nickname(reserved), "{reserved}");
        }
    }
}
