//! Strangers' requests to be friends. Whatever is wrong with a letter, it is only passed over.

use pingpong_directory_protocol::{Answer, Reply, SealedLetter};

use super::{
    DAY, DirectoryError, DirectoryState, FriendRequest, MAX_FRIEND_REQUESTS, News, RequestId,
    pins::Found,
    stored::{Blocked, Check, Incoming, Seen, Summary, numbered},
};
use crate::{Transaction, View, error::Error, invitation::Invitation, storage::StoreError};

/// How many letters are remembered, so that one which is collected again does not show again.
const MAX_SEEN: usize = 4096;
/// The lookups that strangers can cost in a day, so that they cannot use the quota up.
const MAX_CHECKS: u32 = 200;

impl Incoming {
    /// A request shows only once it is known whether its sender has the name that it gives.
    pub(super) fn unchecked_name(&self) -> Option<&str> {
        match &self.from {
            Some((name, Check::Due)) => Some(name),
            _ => None,
        }
    }
}

impl DirectoryState<'_> {
    /// The requests that wait for the user, oldest first.
    pub fn requests(&self) -> Result<Vec<FriendRequest>, StoreError> {
        self.show_requests(self.ready_letters()?)
    }

    /// The requests whose senders are blocked, oldest first.
    pub fn blocked(&self) -> Result<Vec<FriendRequest>, StoreError> {
        let mut letters = Vec::from_iter(self.all::<Blocked>()?.into_iter().map(|it| it.0));
        letters.sort_by_key(|letter| letter.id);
        self.show_requests(letters)
    }

    /// Accepts a request's invitation, and calls its sender `local`.
    pub fn accept(
        &self,
        account: &mut Transaction<'_>,
        id: RequestId,
        local: &str,
    ) -> Result<(), Error> {
        let letter = self.ready_letter(id)?;
        let link = Invitation::from_bytes(&letter.invitation)?.to_link();
        account.accept(local, &link)?;
        if let Some(found) = self.sender(&letter)? {
            self.pin(&self.summary()?, &found.record, true)?;
        }
        Ok(self.delete(&letter)?)
    }

    /// Deletes a request. Its sender is not told, and may ask again.
    pub fn ignore(&self, id: RequestId) -> Result<(), Error> {
        Ok(self.delete(&self.ready_letter(id)?)?)
    }

    /// Hides a request, and passes over all later ones with its sender's key. The sender is not told.
    pub fn block(&self, id: RequestId) -> Result<(), Error> {
        let letter = self.ready_letter(id)?;
        self.delete(&letter)?;
        Ok(self.put(&Blocked(letter))?)
    }

    /// Takes a block back. The request waits again.
    pub fn unblock(&self, id: RequestId) -> Result<(), Error> {
        let blocked = self.all::<Blocked>()?.into_iter().find(|it| it.0.id == id);
        let blocked = blocked.ok_or(DirectoryError::NotBlocked(id))?;
        self.delete(&blocked)?;
        Ok(self.put(&blocked.0)?)
    }

    pub(super) fn ready_letters(&self) -> Result<Vec<Incoming>, StoreError> {
        let mut letters = self.all::<Incoming>()?;
        letters.retain(|letter| letter.unchecked_name().is_none());
        Ok(letters)
    }

    pub(super) fn may_check(&self, summary: &Summary) -> bool {
        summary.checks.0 != self.now / DAY || summary.checks.1 < MAX_CHECKS
    }

    /// With a full inbox the cursor stays, so the letter comes again.
    pub(super) fn collect_answered(
        &self,
        (summary, account): (&mut Summary, &View<'_>),
        answer: &Answer,
    ) -> Result<Option<News>, StoreError> {
        let (Answer::Collected { letter, cursor, .. }, Some(own)) = (answer, &summary.own) else {
            return Ok(None);
        };
        if letter.is_some() && self.all::<Incoming>()?.len() >= MAX_FRIEND_REQUESTS {
            return Ok(None);
        }
        let name = own.name.clone();
        summary.cursor = cursor.0;
        (letter.as_ref()).map_or(Ok(None), |it| self.take_in((summary, account), &name, it))
    }

    /// `reply` is the whole of which `answer` is a part.
    pub(super) fn check_answered(
        &self,
        summary: &mut Summary,
        id: RequestId,
        (answer, reply): (&Answer, &[u8]),
    ) -> Result<Option<News>, StoreError> {
        let Some(mut letter) = self.get::<Incoming>(&numbered(id))? else {
            return Ok(None);
        };
        let Some((name, check)) = &mut letter.from else {
            return Ok(None);
        };
        *check = match Found::read(&self.stored_name(name)?, answer) {
            Some(Ok(found)) if found.record.owner().signing_key == letter.sender => {
                Check::Passed(reply.into())
            }
            Some(_) => Check::Failed,
            None => return Ok(None),
        };
        let (today, (day, count)) = (self.now / DAY, summary.checks);
        summary.checks = (today, if day == today { count + 1 } else { 1 });
        self.put(&letter)?;
        Ok(Some(News::Request(id)))
    }

    fn take_in(
        &self,
        (summary, account): (&mut Summary, &View<'_>),
        own: &str,
        sealed: &SealedLetter,
    ) -> Result<Option<News>, StoreError> {
        let Ok((letter, sender)) = sealed.open(&self.identity()?, &self.stored_name(own)?) else {
            return Ok(None);
        };
        if self.get::<Blocked>(&hex::encode(sender))?.is_some()
            || !account.is_invitation(self.cluster, &letter.invitation)?
        {
            return Ok(None);
        }
        let digest = [&sender[..], &letter.invitation].concat();
        let digest = blake3::derive_key("pingpong v1 directory seen letter", &digest);
        let digest = hex::encode(&digest[..16]);
        if let Some(seen) = self.get::<Seen>(&digest)? {
            return self.check_again(seen.id).map(|()| None);
        }

        // One sender has one request. The new one gets a new id, so that none changes under the user's eyes.
        let waiting = self.all::<Incoming>()?;
        let mut earlier = waiting.iter().filter(|it| it.sender == sender);
        earlier.try_for_each(|it| self.delete(it))?;
        summary.last_request += 1;
        let id = summary.last_request;
        self.remember(Seen { digest, id })?;
        let incoming = Incoming {
            id,
            sender,
            from: letter.from.map(|name| (name.to_string(), Check::Due)),
            note: letter.note,
            invitation: letter.invitation,
            received: self.now,
        };
        self.put(&incoming)?;
        Ok(incoming.from.is_none().then_some(News::Request(id)))
    }

    /// A restart may have come between a letter and its check, before its sender's name was back.
    fn check_again(&self, id: RequestId) -> Result<(), StoreError> {
        if let Some(mut letter) = self.get::<Incoming>(&numbered(id))?
            && let Some((_, check @ Check::Failed)) = &mut letter.from
        {
            *check = Check::Due;
            self.put(&letter)?;
        }
        Ok(())
    }

    fn remember(&self, seen: Seen) -> Result<(), StoreError> {
        self.put(&seen)?;
        // In batches, since it takes reading them all.
        if seen.id.is_multiple_of(256) {
            let all = self.all::<Seen>()?;
            let mut old = all.iter().filter(|it| it.id + MAX_SEEN as u64 <= seen.id);
            old.try_for_each(|it| self.delete(it))?;
        }
        Ok(())
    }

    fn ready_letter(&self, id: RequestId) -> Result<Incoming, Error> {
        let letter = self.get::<Incoming>(&numbered(id))?;
        let letter = letter.filter(|letter| letter.unchecked_name().is_none());
        Ok(letter.ok_or(DirectoryError::UnknownRequest(id))?)
    }

    fn sender(&self, letter: &Incoming) -> Result<Option<Found>, StoreError> {
        let Some((name, Check::Passed(reply))) = &letter.from else {
            return Ok(None);
        };
        let reply = Reply::decode(reply).or(Err(StoreError::Undecodable))?;
        Ok(Found::read(&self.stored_name(name)?, &reply.answer).and_then(Result::ok))
    }

    fn show_requests(&self, letters: Vec<Incoming>) -> Result<Vec<FriendRequest>, StoreError> {
        let summary = self.summary()?;
        let show = |letter: Incoming| {
            let found = self.sender(&letter)?;
            let sender = found.map(|it| self.judge(&summary, &it)).transpose()?;
            Ok(FriendRequest {
                id: letter.id,
                unconfirmed_name: letter.from.filter(|_| sender.is_none()).map(|it| it.0),
                sender,
                note: letter.note,
                received: letter.received,
            })
        };
        letters.into_iter().map(show).collect()
    }
}
