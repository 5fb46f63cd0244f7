//! The way from this member to each other one.

use std::collections::BTreeMap;

use crate::{records::ContactId, storage::MemberRow, wire::OWNER};

/// Everybody who has ever been in a group, as one member sees them.
#[derive(Clone)]
pub(super) struct Members {
    rows: BTreeMap<u32, MemberRow>,
    own: u32,
}

impl Members {
    pub(super) fn new(rows: Vec<MemberRow>, own: u32) -> Self {
        let rows = rows.into_iter().map(|row| (row.number, row)).collect();
        Self { rows, own }
    }

    pub(super) fn len(&self) -> usize {
        self.rows.len()
    }

    pub(super) fn get(&self, number: u32) -> Option<&MemberRow> {
        self.rows.get(&number)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &MemberRow> {
        self.rows.values()
    }

    pub(super) fn current(&self) -> impl Iterator<Item = &MemberRow> {
        self.all().filter(|row| !row.is_gone)
    }

    pub(super) fn others(&self) -> impl Iterator<Item = &MemberRow> {
        self.current().filter(|row| row.number != self.own)
    }

    pub(super) fn of_friend(&self, friend: ContactId) -> Option<&MemberRow> {
        self.others().find(|row| row.friend == Some(friend))
    }

    /// Whether posts pass between us and this member on their way along the tree.
    pub(super) fn is_adjacent(&self, number: u32) -> bool {
        let is_in = |number| self.get(number).is_some_and(|row| !row.is_gone);
        let relayer = |number| self.ancestors(number).find(|&it| is_in(it));
        is_in(number)
            && is_in(self.own)
            && (relayer(number) == Some(self.own) || relayer(self.own) == Some(number))
    }

    /// The friend whom a post for this member goes to. `None` if a relayer has gone and left a breach.
    pub(super) fn next_hop(&self, target: u32) -> Option<&MemberRow> {
        let row = self.get(target).filter(|_| target != self.own)?;
        (row.friend.map(|_| row)).or_else(|| self.relayer_to(target, |row| !row.is_gone))
    }

    /// For each friend, the members that they are to pass something on to. `through_former` lets it
    /// take former members, which is how the two sides of a breach can offer each other friendship.
    ///
    /// A relayer who was not asked to reach somebody could tell that they are our friend. So a friend
    /// gets a second copy by the tree, until the user has connected with them in this group.
    pub(super) fn routes(
        &self,
        targets: &[u32],
        through_former: bool,
    ) -> BTreeMap<ContactId, Vec<u32>> {
        let mut routes = BTreeMap::<_, Vec<_>>::new();
        for row in self.others().filter(|row| targets.contains(&row.number)) {
            if let Some(friend) = row.friend {
                routes.entry(friend).or_default();
                if row.is_offered || self.is_adjacent(row.number) {
                    continue;
                }
            }
            let detour = || {
                through_former
                    .then(|| self.relayer_to(row.number, |_| true))
                    .flatten()
            };
            let relayer = self
                .relayer_to(row.number, |row| !row.is_gone)
                .or_else(detour);
            if let Some(friend) = relayer.and_then(|relayer| relayer.friend) {
                routes.entry(friend).or_default().push(row.number);
            }
        }
        routes
    }

    /// Our friend on the way through the tree, if that is not the target itself.
    fn relayer_to(
        &self,
        target: u32,
        can_relay: impl Fn(&MemberRow) -> bool,
    ) -> Option<&MemberRow> {
        let usable = |number| self.get(number).filter(|row| can_relay(row));
        let hop = match self.ancestors(target).any(|it| it == self.own) {
            true => self
                .ancestors(target)
                .take_while(|&it| it != self.own)
                .filter_map(usable)
                .last(),
            false => self.ancestors(self.own).find_map(usable),
        };
        hop.filter(|hop| hop.friend.is_some() && hop.number != target)
    }

    /// Who added a member, who added that one, and so on up to the owner.
    fn ancestors(&self, number: u32) -> impl Iterator<Item = u32> {
        let adder = |&number: &u32| {
            self.get(number)
                .filter(|_| number != OWNER)
                .map(|row| row.adder)
        };
        std::iter::successors(Some(number), adder)
            .skip(1)
            .take(self.rows.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The owner added 1 and 2, 1 added 3, and 3 added 4. A friend's contact is their number and 10.
    fn members(own: u32, friends: &[u32], gone: &[u32]) -> Members {
        let row = |(number, adder): (u32, u32)| MemberRow {
            number,
            adder,
            is_gone: gone.contains(&number),
            friend: friends.contains(&number).then_some(i64::from(number) + 10),
            ..MemberRow::default()
        };
        Members::new((0..).zip([0, 0, 0, 1, 3]).map(row).collect(), own)
    }

    const ALL: &[u32] = &[0, 1, 2, 3, 4];

    #[test]
    fn friends_get_a_post_directly_and_the_rest_along_the_tree() {
        let routes = members(1, &[0, 3], &[]).routes(ALL, false);
        assert_eq!(routes, [(10, vec![2]), (13, vec![4])].into());
    }

    #[test]
    fn a_relayer_is_asked_the_same_whether_or_not_two_members_are_friends_until_they_connect() {
        let (strangers, mut friends) = (members(4, &[3], &[]), members(4, &[2, 3], &[]));
        assert_eq!(strangers.routes(ALL, false), [(13, vec![0, 1, 2])].into());
        assert_eq!(
            friends.routes(ALL, false),
            [(12, vec![]), (13, vec![0, 1, 2])].into()
        );
        friends.rows.get_mut(&2).unwrap().is_offered = true;
        assert_eq!(
            friends.routes(ALL, false),
            [(12, vec![]), (13, vec![0, 1])].into()
        );
    }

    #[test]
    fn a_former_relayer_gets_no_post_and_still_carries_offers() {
        let orphan = members(3, &[1, 4], &[1]);
        assert_eq!(orphan.routes(ALL, false), [(14, vec![])].into());
        assert_eq!(orphan.routes(&[0], true), [(11, vec![0])].into());
        assert!(orphan.is_adjacent(0) && !orphan.is_adjacent(1));
        assert_eq!(
            members(1, &[0, 3], &[1]).routes(&[0, 4], true),
            [(10, vec![]), (13, vec![4])].into()
        );
    }
}
