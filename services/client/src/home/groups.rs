//! Groups: their members, admins and names.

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

    /// Adds a friend to a group that we are an admin of, or changes their nickname. Until they choose
    /// one themselves the others see that, or else `member 1`, `member 2` and so on.
    pub fn add_member(
        &mut self,
        group: &str,
        friend: &str,
        nickname: Option<&str>,
    ) -> Result<(), Error> {
        self.change(|account| account.add_member(group, friend, nickname))
    }

    /// Takes a member out, by our name for them or their nickname. Only the owner can remove an admin.
    pub fn remove_member(&mut self, group: &str, friend: &str) -> Result<(), Error> {
        self.change(|account| account.remove_member(group, friend))
    }

    /// Makes a member of our own group an admin, who can add and remove others, or takes that back.
    pub fn set_admin(&mut self, group: &str, member: &str, is_admin: bool) -> Result<(), Error> {
        self.change(|account| account.set_admin(group, member, is_admin))
    }

    /// Sets what the other members of a group see us as.
    pub fn set_nickname(&mut self, group: &str, nickname: &str) -> Result<(), Error> {
        self.change(|account| account.set_nickname(group, nickname))
    }

    /// Offers friendship to a member, or to all, and returns how many were not friends yet. Each
    /// who offers it too becomes a friend. Relayers can then tell which members are.
    pub fn connect(&mut self, group: &str, member: Option<&str>) -> Result<usize, Error> {
        self.change(|account| account.connect(group, member))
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
