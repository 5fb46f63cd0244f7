//! One collection: put a new post on the board, then fetch every epoch that has closed.
//!
//! What is sent, and when, does not depend on what came. The post is made beforehand, and tips are opened
//! only after the last request.

use std::time::Duration;

use pingpong_client::{Home, Records};
use pingpong_drop_core::{
    Card, DAY, Post, Secret, Servers, Side,
    cells::Cells,
    desk::{Denial, MAX_SKEW, Request},
};

use crate::{
    Contents, Error, Event, Remote, inbox, intake, notices,
    receipts::Receipts,
    records::{DropBox, Journalist, Load, Record, save},
};

/// How long sources use a tip key, and how old it is when the next is made.
const TIP_KEY_LIFETIME: u64 = 21 * DAY;
const TIP_KEY_ROTATION: u64 = 7 * DAY;
/// A long tip that was sealed just before its key expired is still on its way.
const TIP_KEY_GRACE: u64 = 2 * DAY;
const CARD_RENEWAL: u64 = 7 * DAY;
/// How long a closed desk is still collected, for tips that were on their way and for last replies.
const WINDING_DOWN: u64 = 14 * DAY;
/// Bounds one collection's memory. After a long absence the rest waits for the next.
const MAX_EPOCHS: usize = 48;

impl DropBox {
    pub(crate) fn new(servers: &Servers, now: Duration) -> Self {
        let earliest = now.saturating_sub(Duration::from_secs(MAX_SKEW));
        Self {
            servers: servers.clone(),
            cards: Vec::new(),
            tip_keys: Vec::new(),
            next_epoch: servers.parameters.epoch_at(earliest).saturating_sub(1),
            collected: None,
            jammed_until: 0,
            pass: None,
            occupied: 0,
            receipts: Receipts::new(servers.parameters.epoch_at(now)),
        }
    }

    /// Every tip that the servers took before this time has been collected.
    pub(crate) fn collected_through(&self) -> u64 {
        self.next_epoch * u64::from(self.servers.parameters.epoch_seconds)
    }

    /// Makes a new tip key and new cards if they are due, and says whether it did.
    fn rotate(&mut self, secret: &Secret, now: u64) -> Result<bool, Error> {
        let is_fresh = |key: &(Secret, u64)| now + TIP_KEY_LIFETIME < key.1 + TIP_KEY_ROTATION;
        let mut has_changed = !self.tip_keys.last().is_some_and(is_fresh);
        if has_changed {
            (self.tip_keys).push((Secret::random(&mut rand::rng()), now + TIP_KEY_LIFETIME));
        }
        for card in &mut self.cards {
            let is_due = card.issued + CARD_RENEWAL <= now && !card.closed;
            if is_due && card.owner == secret.verifying_key() {
                *card = card.clone().sign_again(secret, now)?;
                has_changed = true;
            }
        }
        Ok(has_changed)
    }
}

/// The next post, with the cards of this home's desks, or with `only` one.
pub(crate) fn prepare(
    home: &mut Home,
    key: &str,
    only: Option<&Card>,
    now: Duration,
) -> Result<Request, Error> {
    let (secret, drop_box) = home.update_records(|records| {
        let secret = Journalist::get(records)?.secret;
        let mut drop_box: DropBox = records.load(key)?.ok_or(Error::Damaged)?;
        // The new key is on the disk before any source can see it.
        if drop_box.rotate(&secret, now.as_secs())? {
            save(records, key, &drop_box)?;
        }
        Ok::<_, Error>((secret, drop_box))
    })?;
    let (servers, rng) = (&drop_box.servers, &mut rand::rng());
    let notices = notices::for_post(&drop_box, &inbox::threads(home)?, now.as_secs());
    let cells = Cells::seal(&servers.parameters, &notices, rng);
    let (tip_key, expires) = drop_box.tip_keys.last().ok_or(Error::Damaged)?;
    let tip_key = (tip_key.exchange_key(), *expires);
    Ok(Request::Publish {
        post: Post::sign(
            &secret,
            &servers.id(),
            now.as_millis() as u64,
            tip_key,
            cells,
        )
        .encode(),
        is_jammed: now.as_secs() < drop_box.jammed_until,
        cards: only.map_or(drop_box.cards, |card| vec![card.clone()]),
    })
}

/// What the servers gave.
#[derive(Default)]
pub(crate) struct Fetched {
    pub(crate) cards: Vec<Card>,
    pub(crate) epochs: Vec<Contents>,
    /// Set if nothing more has closed.
    pub(crate) open: Option<u64>,
    /// The first thing that went wrong. What came before it is still good.
    pub(crate) error: Option<Error>,
}

pub(crate) async fn fetch(remote: &mut Remote, post: &Request, mut next_epoch: u64) -> Fetched {
    let mut fetched = Fetched::default();
    for side in Side::BOTH {
        let denied = |denial: Denial| Error::Denied(side, denial);
        let latest = match remote.publish(side, post).await {
            Ok((_, cards)) => cards.into_iter().map(|it| it.map_err(denied)).collect(),
            Err(error) => vec![Err(error)],
        };
        for card in latest {
            match card {
                Ok(card) => fetched.cards.push(card),
                Err(error) => drop(fetched.error.get_or_insert(error)),
            }
        }
    }
    while fetched.epochs.len() < MAX_EPOCHS && fetched.open.is_none() {
        match remote.read(next_epoch).await {
            Ok(Ok(contents)) => {
                next_epoch = contents.epoch + 1;
                fetched.epochs.push(contents);
            }
            Ok(Err(open)) => fetched.open = Some(open),
            Err(error) => {
                fetched.error.get_or_insert(error);
                break;
            }
        }
    }
    fetched
}

/// Takes in what was fetched. Another collector of the same home may have got there first.
pub(crate) fn store(
    records: &mut Records,
    key: &str,
    fetched: &Fetched,
    now: u64,
) -> Result<Vec<Event>, Error> {
    let Some(mut drop_box) = records.load::<DropBox>(key)? else {
        return Ok(Vec::new());
    };
    let (journalist, mut events) = (Journalist::get(records)?, Vec::new());
    for contents in &fetched.epochs {
        if contents.epoch >= drop_box.next_epoch {
            intake::take_epoch(records, (key, &mut drop_box), contents, now, &mut events)?;
            drop_box.next_epoch = contents.epoch + 1;
        }
    }
    if let Some(open) = fetched.open {
        drop_box.next_epoch = drop_box.next_epoch.max(open);
        drop_box.collected = Some(now);
    }
    for card in &mut drop_box.cards {
        let later = fetched
            .cards
            .iter()
            .filter(|it| it.replaces(card) && it.check().is_ok());
        if let Some(latest) = later.max_by_key(|it| it.issued) {
            *card = latest.clone();
            drop_box.servers = latest.servers.clone();
        }
    }
    let (own, through) = (
        journalist.secret.verifying_key(),
        drop_box.collected_through(),
    );
    let left = drop_box.cards.extract_if(.., |card| {
        let is_over = card.issued + WINDING_DOWN <= through || card.expires <= now;
        card.journalist(&own).is_none() || (card.closed && is_over)
    });
    events.extend(left.map(|card| Event::Removed { desk: card.desk }));

    // A key goes once every epoch that can hold a tip for it has been collected.
    let before = drop_box.tip_keys.len();
    drop_box
        .tip_keys
        .retain(|key| through < key.1 + TIP_KEY_GRACE);
    if drop_box.tip_keys.len() < before {
        // Removing it also clears the old keys from the database's log.
        records.remove(DropBox::KIND, key)?;
    }
    keep(records, key, &drop_box)?;
    Ok(events)
}

/// Saves a drop box, or erases it with its keys if it has no desk left.
pub(crate) fn keep(records: &mut Records, key: &str, drop_box: &DropBox) -> Result<(), Error> {
    match drop_box.cards.is_empty() {
        true => drop(records.remove(DropBox::KIND, key)?),
        false => save(records, key, drop_box)?,
    }
    intake::forget_partials(records, key, drop_box)
}
