//! Sorts what has come by a link into history, files, people and groups.

use super::{Transaction, holding::Waiting};
use crate::{
    content::Content,
    payload::Payload,
    records::{ContactId, MessageState, Tag},
    storage::{LinkRole, LinkRow, OURSELVES, StoreError},
    wire::{self, PersonMessage, Speaker, Written},
};

impl Transaction<'_> {
    /// Nothing in `content` can cause an error.
    pub(super) fn receive(&mut self, link: ContactId, content: &Content) -> Result<(), StoreError> {
        let Some(link) = self
            .get::<LinkRow>(link)?
            .filter(|it| it.role == LinkRole::Device)
        else {
            return Ok(());
        };
        let (is_own, body) = (link.person == OURSELVES, &content.body[..]);
        if content.kind == Content::SYNC
            && let Some(news) = wire::decode(body).filter(|_| is_own)
        {
            return self.take_sync(link, news);
        }
        // It has taken a link of ours, and is not one of our devices.
        if is_own && link.device.is_none() {
            return Ok(());
        }
        let is_done = match (content.kind, content.written) {
            (Content::POST, Some(time)) if !is_own => {
                let written = Written {
                    time,
                    bytes: body.into(),
                };
                self.take_post(&link, link.person, &Speaker::default(), &written)?;
                Some(true)
            }
            (Content::GROUP, time) => match wire::decode(body) {
                Some((tag, message)) => Some(self.take_group_message(&link, tag, message, time)?),
                None => None,
            },
            (Content::PERSON, _) => match wire::decode(body) {
                Some(PersonMessage::Introduction(it)) => Some(self.take_introduction(&link, &it)?),
                Some(PersonMessage::Card(card)) if !is_own => return self.take_card(link, card),
                _ => None,
            },
            (Content::POST | Content::SYNC, _) => None,
            _ => match Payload::decode(content) {
                Ok(Some((tag, payload))) => {
                    return self.take_payload(&link, tag, payload, content.written);
                }
                Ok(None) => return self.keep(&link, content.clone()),
                Err(_) => None,
            },
        };
        match is_done {
            Some(true) => Ok(()),
            Some(false) => self.hold(link.contact, None, &Waiting::Message(content.clone())),
            None => self.keep(&link, Content::unreadable().written_at(content.written)),
        }
    }

    fn take_payload(
        &mut self,
        link: &LinkRow,
        tag: Tag,
        payload: Payload<'_>,
        written: Option<u32>,
    ) -> Result<(), StoreError> {
        match payload {
            Payload::Offer(offer) => {
                let stream = Some((offer.number, offer.key));
                self.file_offered(
                    link,
                    (tag, offer.size),
                    offer.name,
                    stream,
                    (written, offer.lifetime),
                )
            }
            Payload::InlineOffer { size, name } => {
                self.file_offered(link, (tag, size), name, None, (written, None))
            }
            Payload::Part { position, bytes } => {
                self.file_part_arrived(link.contact, tag, position, bytes)
            }
            Payload::Withdrawn => self.file_withdrawn(link.contact, tag),
            Payload::Declined => self.file_declined(link, tag),
            Payload::Postponed => self.file_postponed(link.contact, tag),
            Payload::Accepted => self.file_accepted(link.contact, tag),
            Payload::FromOwner(_) | Payload::ToOwner(_) if link.person == OURSELVES => Ok(()),
            Payload::FromOwner(news) => self.heard_from_owner(link.person, tag, news, written),
            Payload::ToOwner(said) => self.heard_from_member(link.person, tag, said, written),
        }
    }

    /// Puts it into the friend's history as it is.
    fn keep(&mut self, link: &LinkRow, content: Content) -> Result<(), StoreError> {
        if link.person == OURSELVES {
            return Ok(());
        }
        let id = self.record(link.person, MessageState::Received, content, None)?;
        self.announce_arrival(id)
    }
}
