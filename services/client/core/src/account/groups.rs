//! Groups. Members talk only to the owner, who is a friend of each and passes everything on.

mod member;
mod owner;

use super::{Transaction, View};
use crate::{
    error::{Error, GroupError},
    payload::{FromOwner, Payload, Roster, ToOwner},
    records::{ContactId, Member, Notice, Standing},
    storage::{ContactRow, GroupRow, Groups, MemberRow, StoreError},
};

impl View<'_> {
    /// Whether `name` is a group that we made, and that has not ended.
    pub fn owns_group(&self, name: &str) -> Result<bool, Error> {
        match self.lookup(name)? {
            Some(it) if it.standing == Standing::Member => Ok(self.row::<GroupRow>(it.id)?.is_ours),
            _ => Ok(false),
        }
    }

    /// Who is in a group, the owner first.
    pub fn members(&self, name: &str) -> Result<Vec<Member>, Error> {
        let group = self.find_group(name)?;
        let name_of = |friend: Option<_>| friend.map(|id| self.name_of(id)).transpose();
        let mut members = vec![Member {
            name: name_of(group.owner)?,
            nickname: None,
            is_you: group.is_ours,
            is_owner: true,
        }];
        for member in self.all::<MemberRow>(group.contact)? {
            members.push(Member {
                name: name_of(member.friend)?,
                nickname: Some(member.nickname),
                is_you: !group.is_ours && member.number == group.number,
                is_owner: false,
            });
        }
        Ok(members)
    }

    /// A group that we are in.
    pub(super) fn find_group(&self, name: &str) -> Result<GroupRow, Error> {
        let error = match self.lookup(name)? {
            Some(it) if it.standing == Standing::Member => return Ok(self.row(it.id)?),
            Some(it) if it.standing == Standing::Left => GroupError::Left,
            Some(_) => GroupError::NotAGroup,
            None => GroupError::Unknown,
        };
        Err(error(name.into()).into())
    }

    /// Those of the matching groups that we are in.
    fn current_groups(
        &self,
        filter: Groups,
        wanted: impl Fn(&GroupRow) -> bool,
    ) -> Result<Vec<GroupRow>, StoreError> {
        let mut current = Vec::new();
        for group in self.all(filter)?.into_iter().filter(wanted) {
            if self.row::<ContactRow>(group.contact)?.standing == Standing::Member {
                current.push(group);
            }
        }
        Ok(current)
    }

    fn roster(&self, group: &GroupRow) -> Result<Roster, StoreError> {
        let members = self.all::<MemberRow>(group.contact)?.into_iter();
        Ok(members.map(|it| (it.number, it.nickname)).collect())
    }
}

impl Transaction<'_> {
    /// Leaves a group and keeps its history. If it is ours, that ends it for everybody.
    pub fn leave_group(&mut self, name: &str) -> Result<(), Error> {
        let group = self.find_group(name)?;
        match group.owner {
            Some(owner) => self.tell_friend(owner, group.tag, &Payload::ToOwner(ToOwner::Leave))?,
            None => self.tell_members(&group, &[], FromOwner::End)?,
        }
        Ok(self.close_group(&group, Notice::YouLeft)?)
    }

    /// Takes a removed friend out of our groups, and us out of theirs.
    pub(super) fn drop_from_groups(&mut self, friend: ContactId) -> Result<(), StoreError> {
        for group in self.current_groups(Groups::Ours, |_| true)? {
            self.expel(&group, friend)?;
        }
        for group in self.current_groups(Groups::OwnedBy(friend), |_| true)? {
            self.close_group(&group, Notice::OwnerRemoved)?;
        }
        for group in self.all::<GroupRow>(Groups::OwnedBy(friend))? {
            self.put(GroupRow {
                owner: None,
                ..group
            });
        }
        Ok(())
    }

    fn close_group(&mut self, group: &GroupRow, why: Notice) -> Result<(), StoreError> {
        self.delete_all::<MemberRow>(group.contact);
        self.set_standing(group.contact, Standing::Left)?;
        self.notice(group.contact, why)
    }
}
