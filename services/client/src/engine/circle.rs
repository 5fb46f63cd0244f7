//! All of an account's friends, and taking them in turn.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Included, Unbounded},
};

use super::{Clock, Friend, FriendId, Journal, Rings, Turn};

pub(super) struct Circle {
    pub(super) friends: BTreeMap<FriendId, Friend>,
    pub(super) journal: Journal,
    pub(super) clock: Clock,
    pub(super) rings: Rings,
}

impl Circle {
    /// Lets one friend act, and notes that its record has changed.
    pub(super) fn with(&mut self, id: FriendId, act: impl FnOnce(&mut Friend, &mut Turn<'_>)) {
        self.visit(id, |friend, turn| {
            turn.touch();
            act(friend, turn);
        });
    }

    /// Lets one friend act, who may change nothing.
    pub(super) fn visit(&mut self, id: FriendId, act: impl FnOnce(&mut Friend, &mut Turn<'_>)) {
        let (friends, mut turn) = self.split();
        if let Some(friend) = friends.get_mut(&id) {
            turn.friend = id;
            act(friend, &mut turn);
        }
    }

    /// Lets every friend act, oldest first.
    pub(super) fn each(&mut self, mut act: impl FnMut(&mut Friend, &mut Turn<'_>)) {
        self.next(&mut FriendId::default(), |friend, turn| {
            act(friend, turn);
            None::<()>
        });
    }

    /// What the first friend after `last` has to offer, going round once. So one friend with much
    /// to do gets no more turns than any other with something to do.
    pub(super) fn next<T>(
        &mut self,
        last: &mut FriendId,
        mut offer: impl FnMut(&mut Friend, &mut Turn<'_>) -> Option<T>,
    ) -> Option<T> {
        let (friends, mut turn) = self.split();
        for range in [(Excluded(*last), Unbounded), (Unbounded, Included(*last))] {
            for (&id, friend) in friends.range_mut(range) {
                turn.friend = id;
                if let Some(offered) = offer(friend, &mut turn) {
                    *last = id;
                    return Some(offered);
                }
            }
        }
        None
    }

    fn split(&mut self) -> (&mut BTreeMap<FriendId, Friend>, Turn<'_>) {
        let turn = Turn {
            friend: FriendId::default(),
            clock: self.clock,
            rings: &mut self.rings,
            journal: &mut self.journal,
        };
        (&mut self.friends, turn)
    }
}
