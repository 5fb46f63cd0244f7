//! Groups. Members talk only to the owner, who is a friend of each and passes everything on.

use pingpong_client_core::Member;

use super::Home;
use crate::error::Error;

impl Home {
    /// Makes a group that we own, with these friends in it. They, and all who are added later,
    /// learn this name, whatever we rename it to.
    pub fn create_group_with(&mut self, name: &str, friends: &[&str]) -> Result<(), Error> {
        self.change(|account| account.create_group(name, friends))
    }

    /// Makes a group that we own, with nobody else in it yet.
    pub fn create_group(&mut self, name: &str) -> Result<(), Error> {
        self.create_group_with(name, &[])
    }

    /// Adds a friend to a group of ours, or changes their nickname. That is all that the other
    /// members learn of them; without one it is `member 1`, `member 2` and so on.
    pub fn add_member(
        &mut self,
        group: &str,
        friend: &str,
        nickname: Option<&str>,
    ) -> Result<(), Error> {
        self.change(|account| account.add_member(group, friend, nickname))
    }

    /// Takes a friend out of a group of ours, and drops those of their posts that wait to be relayed.
    pub fn remove_member(&mut self, group: &str, friend: &str) -> Result<(), Error> {
        self.change(|account| account.remove_member(group, friend))
    }

    /// Leaves a group and keeps its history. If it is ours, that ends it for everybody.
    pub fn leave_group(&mut self, name: &str) -> Result<(), Error> {
        self.change(|account| account.leave_group(name))
    }

    /// Whether `name` is a group that we made, and that has not ended.
    pub fn owns_group(&self, name: &str) -> Result<bool, Error> {
        self.read(|account| account.owns_group(name))
    }

    /// Who is in a group, the owner first.
    pub fn members(&self, name: &str) -> Result<Vec<Member>, Error> {
        self.read(|account| account.members(name))
    }
}
