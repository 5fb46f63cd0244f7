//! All of an account's friends, and taking them in turn.

use std::{
    collections::BTreeMap,
    ops::Bound::{Excluded, Included, Unbounded},
};

use super::{Clock, Context, Friend, FriendId, Journal, Rings};

pub(super) struct RoundRobin {
    pub(super) all: BTreeMap<FriendId, Friend>,
    pub(super) journal: Journal,
    pub(super) clock: Clock,
    pub(super) rings: Rings,
}

impl RoundRobin {
    /// Lets one friend act, and notes that its record has changed.
    pub(super) fn with(&mut self, id: FriendId, act: impl FnOnce(&mut Friend, &mut Context<'_>)) {
        self.visit(id, |friend, context| {
            context.touch();
            act(friend, context);
        });
    }

    /// Lets one friend act, who may change nothing.
    pub(super) fn visit(&mut self, id: FriendId, act: impl FnOnce(&mut Friend, &mut Context<'_>)) {
        let (friends, mut context) = self.split();
        if let Some(friend) = friends.get_mut(&id) {
            context.friend = id;
            act(friend, &mut context);
        }
    }

    /// Lets every friend act, oldest first.
    pub(super) fn each(&mut self, mut act: impl FnMut(&mut Friend, &mut Context<'_>)) {
        self.next(&mut FriendId::default(), |friend, context| {
            act(friend, context);
            None::<()>
        });
    }

    /// What the first friend after `last` has to offer, going round once. So one friend with much
    /// to do gets no more turns than any other with something to do.
    pub(super) fn next<T>(
        &mut self,
        last: &mut FriendId,
        mut offer: impl FnMut(&mut Friend, &mut Context<'_>) -> Option<T>,
    ) -> Option<T> {
        let (friends, mut context) = self.split();
        for range in [(Excluded(*last), Unbounded), (Unbounded, Included(*last))] {
            for (&id, friend) in friends.range_mut(range) {
                context.friend = id;
                if let Some(offered) = offer(friend, &mut context) {
                    *last = id;
                    return Some(offered);
                }
            }
        }
        None
    }

    fn split(&mut self) -> (&mut BTreeMap<FriendId, Friend>, Context<'_>) {
        let context = Context {
            friend: FriendId::default(),
            clock: self.clock,
            rings: &mut self.rings,
            journal: &mut self.journal,
        };
        (&mut self.all, context)
    }
}
