//! Sends, checks and passes on what members say.

use super::routes::Members;
use crate::{
    account::{Transaction, outbox::Rank},
    error::{Error, GroupError},
    limits::MAX_MEMBERS,
    records::{Author, ContactId, MessageId, MessageState, Tag},
    roster,
    storage::{FileRow, GroupRow, Groups, LinkRow, MemberRow, MessageRow, OURSELVES, StoreError},
    wire::{self, Body, Envelope, GroupMessage, Letter, Speaker, Written, tag_of},
};

impl MemberRow {
    /// A member who has left has named the posts that were still on their way.
    fn may_post(&self, written: &Written) -> bool {
        let is_named = |tags: &Vec<u8>| {
            tags.as_chunks()
                .0
                .contains(&tag_of(&written.hash(Some(self.number))))
        };
        !self.is_gone || self.last_posts.as_ref().is_some_and(is_named)
    }
}

impl Transaction<'_> {
    /// A copy that nobody passes on needs no signature, and so a short post fits one cell.
    pub(in crate::account) fn post_to_group(
        &mut self,
        contact: ContactId,
        written: &Written,
        message: Option<MessageId>,
    ) -> Result<(), Error> {
        let group = self.sign_if_ours(self.row(contact)?)?;
        let members = self.members_of(&group)?;
        let everybody = Vec::from_iter(members.others().map(|member| member.number));
        let (routes, mut is_queued) = (members.routes(&everybody, false), everybody.is_empty());
        let mut envelope = None;
        for (friend, onward) in routes {
            let needs_relayer =
                |&number: &u32| members.get(number).is_some_and(|it| it.friend.is_none());
            let (is_signed, is_relayed) = (!onward.is_empty(), onward.iter().any(needs_relayer));
            if is_signed && envelope.is_none() {
                envelope = Some(self.envelope(
                    &group,
                    written.time,
                    Letter::Post(written.bytes.clone()),
                )?);
            }
            let copy = match envelope.clone().filter(|_| is_signed) {
                Some(envelope) => GroupMessage::Relayed(Envelope { onward, ..envelope }),
                None => GroupMessage::Direct(written.bytes.clone()),
            };
            let content = copy.to_content(group.tag).written_at(Some(written.time));
            let links = self.queue_for(Rank::Spare, friend, (message, is_relayed), &content)?;
            is_queued |= !links.is_empty();
            message.map_or(Ok(()), |id| self.expect_requests(id, &links))?;
        }
        match is_queued {
            true => Ok(()),
            false => Err(GroupError::CutOff(self.name_of(contact)?).into()),
        }
    }

    /// False if it has to wait for news of the group or of its sender.
    pub(in crate::account) fn take_group_message(
        &mut self,
        link: &LinkRow,
        tag: Tag,
        message: GroupMessage,
        time: Option<u32>,
    ) -> Result<bool, StoreError> {
        if self.identity_of(link.person)?.is_none() {
            return Ok(false);
        }
        if let GroupMessage::Welcome(number, amendments) = message {
            return self
                .take_welcome(link, (tag, number), amendments)
                .map(|()| true);
        }
        let group = self.first::<GroupRow>(Groups::Tagged(tag))?;
        let Some(group) = group.filter(|group| group.owner_key.is_some()) else {
            return self.has_seen(OURSELVES, tag);
        };
        let (members, is_member) = (self.members_of(&group)?, self.is_member(&group)?);
        let sender = members
            .all()
            .filter(|it| it.friend == Some(link.person))
            .max_by_key(|it| it.rank);
        match (message, sender, time) {
            (GroupMessage::Amendments(_), ..) if !is_member => Ok(true),
            (GroupMessage::Amendments(amendments), ..) => {
                self.take_amendments(link, &group, amendments)
            }
            (_, None, _) => Ok(!is_member),
            (GroupMessage::Direct(bytes), Some(author), Some(time)) if is_member => {
                self.take_group_post(link, author, &Written { time, bytes })?;
                Ok(true)
            }
            (GroupMessage::Relayed(envelope), _, Some(time)) => {
                self.take_envelope(link, (&group, &members), time, envelope)
            }
            _ => Ok(true),
        }
    }

    /// A relayer passes a file's post on only once it has the bytes to go with it.
    pub(in crate::account) fn pass_file_on(&mut self, id: MessageId) -> Result<(), StoreError> {
        let mut file = self.row::<FileRow>(id)?;
        let Some((time, envelope)) = file.relay.take().as_deref().and_then(wire::decode) else {
            return Ok(());
        };
        self.put(file);
        let group = self.row::<GroupRow>(self.row::<MessageRow>(id)?.contact)?;
        match self.is_member(&group)? {
            true => self.pass_on(&group, time, envelope, Some(id)),
            false => Ok(()),
        }
    }

    pub(super) fn envelope(
        &self,
        group: &GroupRow,
        time: u32,
        letter: Letter,
    ) -> Result<Envelope, StoreError> {
        Ok(Envelope::new(
            &self.identity_secret()?,
            group.tag,
            group.number,
            time,
            letter,
        ))
    }

    /// Sends an envelope towards each member that it names.
    pub(super) fn pass_on(
        &mut self,
        group: &GroupRow,
        time: u32,
        envelope: Envelope,
        message: Option<MessageId>,
    ) -> Result<(), StoreError> {
        let Some(hops) = envelope.hops.min(MAX_MEMBERS as u8).checked_sub(1) else {
            return Ok(());
        };
        let through_former = !matches!(envelope.letter, Letter::Post(_));
        for (friend, onward) in self
            .members_of(group)?
            .routes(&envelope.onward, through_former)
        {
            let copy = GroupMessage::Relayed(Envelope {
                onward,
                hops,
                ..envelope.clone()
            });
            let content = copy.to_content(group.tag).written_at(Some(time));
            let links = self.queue_for(Rank::Spare, friend, (message, false), &content)?;
            message.map_or(Ok(()), |id| self.expect_requests(id, &links))?;
        }
        Ok(())
    }

    fn take_envelope(
        &mut self,
        link: &LinkRow,
        (group, members): (&GroupRow, &Members),
        time: u32,
        mut envelope: Envelope,
    ) -> Result<bool, StoreError> {
        let is_member = self.is_member(group)?;
        let Some((author, key)) = members
            .get(envelope.author)
            .and_then(|it| Some((it, it.key?)))
        else {
            return Ok(!is_member);
        };
        if author.number == group.number || !envelope.is_by(&key, group.tag, time) {
            return Ok(true);
        }
        let (mut message, mut is_file) = (None, false);
        if let Letter::Post(bytes) = &envelope.letter {
            let written = Written {
                time,
                bytes: bytes.clone(),
            };
            let Some(post) = written
                .open()
                .filter(|_| is_member && author.may_post(&written))
            else {
                return Ok(true);
            };
            // Its author did not know of these yet.
            let newcomers = members
                .others()
                .filter(|it| it.adder == group.number && it.rank >= post.additions);
            envelope
                .onward
                .extend(newcomers.map(|member| member.number));
            is_file = matches!(post.body, Body::File { .. });
            message = self.take_group_post(link, author, &written)?;
        } else if author.is_gone {
            return Ok(true);
        }
        // Each device of a relayer passes it on, so it may come more than once.
        let errand = wire::encode(&(&envelope.signature, &envelope.onward));
        let errand = std::array::from_fn(|at| blake3::hash(&errand).as_bytes()[at]);
        let is_post = matches!(envelope.letter, Letter::Post(_));
        if (is_post && envelope.onward.is_empty()) || self.has_seen(group.contact, errand)? {
            return Ok(true);
        }
        self.note_seen(group.contact, errand);
        if is_member {
            self.take_letter(group, author.clone(), &envelope.letter)?;
        }
        match (
            is_file,
            message
                .map(|id| self.get::<FileRow>(id))
                .transpose()?
                .flatten(),
        ) {
            (false, _) => self.pass_on(group, time, envelope, message)?,
            (true, Some(file)) => self.relay_file(file, time, envelope)?,
            (true, None) => {}
        }
        Ok(true)
    }

    fn relay_file(
        &mut self,
        file: FileRow,
        time: u32,
        envelope: Envelope,
    ) -> Result<(), StoreError> {
        let (id, size) = (file.message, u64::from(file.size));
        self.put(FileRow {
            relay: Some(wire::encode(&(time, envelope))),
            ..file
        });
        let is_whole = self.row::<MessageRow>(id)?.state == MessageState::Received;
        match is_whole && self.stored_file_bytes(id)? == size {
            true => self.pass_file_on(id),
            false => Ok(()),
        }
    }

    fn take_group_post(
        &mut self,
        link: &LinkRow,
        member: &MemberRow,
        written: &Written,
    ) -> Result<Option<MessageId>, StoreError> {
        if !member.may_post(written) {
            return Ok(None);
        }
        let author = match member.friend {
            Some(friend) => Author::Friend(self.name_of(friend)?),
            None => Author::Relayed {
                nickname: Some(roster::shown(&member.nickname).into()),
                owner: self.name_of(link.person)?,
            },
        };
        let speaker = Speaker {
            is_us: false,
            member: Some(member.number),
            author: Some(author),
        };
        self.take_post(link, member.group, &speaker, written)
    }
}
