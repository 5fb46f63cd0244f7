//! A journalist's desks. The calls that change one block until both servers have its card.

use pingpong_client::Home;
use pingpong_client_transport::since_epoch;
use pingpong_drop_core::{Card, Journalist, Secret, Servers, Side, TipError, VerifyingKey};

use crate::{
    Error, Remote, collection, now,
    records::{self, DropBox, Load, box_key, save},
    runtime,
};

/// A desk at which this home's owner works.
#[derive(Clone, Debug)]
pub struct Desk {
    /// Its latest card.
    pub card: Card,
    /// Whether this home signs its cards.
    pub is_owner: bool,
    /// When tips were last collected, in seconds since 1970.
    pub collected: Option<u64>,
    /// Whether somebody is flooding the drop box, so that new sources' tips may be lost.
    pub is_jammed: bool,
}

/// This journalist's public key, for a desk's owner and for the servers' `--newsroom-keys`.
pub fn key(home: &mut Home) -> Result<VerifyingKey, Error> {
    Ok(secret(home)?.verifying_key())
}

/// Every desk.
pub fn list(home: &Home) -> Result<Vec<Desk>, Error> {
    let own = home
        .load::<records::Journalist>("")?
        .map(|it| it.secret.verifying_key());
    let mut desks = Vec::new();
    for (_, drop_box) in home.load_all::<DropBox>()? {
        desks.extend(drop_box.cards.into_iter().map(|card| Desk {
            is_owner: Some(card.owner) == own,
            collected: drop_box.collected,
            is_jammed: now() < drop_box.jammed_until,
            card,
        }));
    }
    Ok(desks)
}

/// The latest card of one desk.
pub fn card(home: &Home, desk: &str) -> Result<Card, Error> {
    let found = list(home)?.into_iter().find(|it| it.card.is_called(desk));
    found
        .map(|it| it.card)
        .ok_or_else(|| Error::NoSuchDesk(desk.into()))
}

/// Opens a desk, even a closed one, or signs its card anew. Sources see `name` over replies, or else the desk's name.
pub fn open(
    home: &mut Home,
    desk: &str,
    servers: &Servers,
    name: Option<&str>,
) -> Result<Card, Error> {
    let (secret, desk, name) = (secret(home)?, desk.trim(), name.map(str::trim));
    let key = secret.verifying_key();
    servers.check()?;
    let Some(mut old) = known(home, desk, &key, servers)? else {
        let name = name.unwrap_or(desk).into();
        let card = Card::sign(
            &secret,
            servers,
            desk,
            vec![Journalist { name, key }],
            now(),
        )?;
        return publish(home, card);
    };
    old.servers = servers.clone();
    sign_again(home, &old, |card| {
        card.closed = false;
        let own = card.journalists.iter_mut().find(|it| it.key == key);
        own.into_iter()
            .zip(name)
            .for_each(|(own, name)| own.name = name.into());
        Ok(())
    })
}

/// Puts a colleague on the card. They then [`join`].
pub fn add(home: &mut Home, desk: &str, name: &str, key: VerifyingKey) -> Result<Card, Error> {
    let name = name.trim().into();
    sign_again(home, &card(home, desk)?, |card| {
        card.journalists.push(Journalist { name, key });
        Ok(())
    })
}

/// Takes a colleague off the card. No later tip is sealed for them.
pub fn remove(home: &mut Home, desk: &str, name: &str) -> Result<Card, Error> {
    let old = card(home, desk)?;
    sign_again(home, &old, |card| {
        let journalists = &mut card.journalists;
        match journalists.iter().position(|it| it.is_called(name)) {
            None => return Err(Error::NoSuchJournalist(name.into())),
            Some(place) if journalists[place].key == old.owner => return Err(Error::OwnerStays),
            Some(place) => journalists.remove(place),
        };
        Ok(())
    })
}

/// Tells sources that the desk takes no more tips. Its journalists go on collecting and replying for two
/// weeks, so no tip that was on its way is lost.
pub fn close(home: &mut Home, desk: &str) -> Result<(), Error> {
    let closed = sign_again(home, &card(home, desk)?, |card| {
        card.closed = true;
        Ok(())
    });
    closed.map(drop)
}

/// Stops collecting for a desk, and tells no server. Its threads stay, but the tips that have not been
/// collected are lost to this home, so ask first.
pub fn forget(home: &mut Home, desk: &str) -> Result<(), Error> {
    let key = box_key(&card(home, desk)?.servers);
    home.update_records(|records| {
        let mut drop_box: DropBox = records.load(&key)?.ok_or(Error::Damaged)?;
        drop_box.cards.retain(|it| !it.is_called(desk));
        collection::keep(records, &key, &drop_box)
    })
}

/// Starts to work at a desk whose card has this home's [`key`].
pub fn join(home: &mut Home, card: &Card) -> Result<Card, Error> {
    let key = key(home)?;
    known(home, &card.desk, &card.owner, &card.servers)?;
    let latest = publish(home, card.clone())?;
    latest.journalist(&key).ok_or(Error::NotOnCard)?;
    match latest.closed {
        true => Err(TipError::Closed.into()),
        false => Ok(latest),
    }
}

fn secret(home: &mut Home) -> Result<Secret, Error> {
    home.update_records(|records| Ok(records::Journalist::get(records)?.secret))
}

/// The card that this home has for the desk. One name cannot stand for two desks.
fn known(
    home: &Home,
    desk: &str,
    owner: &VerifyingKey,
    servers: &Servers,
) -> Result<Option<Card>, Error> {
    match card(home, desk) {
        Ok(card) if card.owner == *owner && card.servers.id() == servers.id() => Ok(Some(card)),
        Ok(card) => Err(Error::DeskExists(card.desk)),
        Err(Error::NoSuchDesk(_)) => Ok(None),
        Err(error) => Err(error),
    }
}

fn sign_again(
    home: &mut Home,
    old: &Card,
    change: impl FnOnce(&mut Card) -> Result<(), Error>,
) -> Result<Card, Error> {
    let (secret, mut card) = (secret(home)?, old.clone());
    if old.owner != secret.verifying_key() {
        return Err(Error::NotOwner(old.desk.clone()));
    }
    change(&mut card)?;
    let issued = now().max(old.issued + 1);
    publish(home, card.sign_again(&secret, issued)?)
}

/// Takes `card` to both servers, and keeps the desk's latest.
fn publish(home: &mut Home, mut card: Card) -> Result<Card, Error> {
    let (secret, servers, key) = (secret(home)?, card.servers.clone(), box_key(&card.servers));
    let is_own = card.owner == secret.verifying_key();
    let mut remote = Remote::new(&servers, &secret, home.proxy()?.as_ref())?;
    home.update_records(|records| match records.load::<DropBox>(&key)? {
        Some(_) => Ok(()),
        None => save(records, &key, &DropBox::new(&servers, since_epoch())),
    })?;
    let runtime = runtime()?;
    // Side b first: sources see the card only when both sides have it.
    let (mut sides, mut may_sign) = (vec![Side::A, Side::B], is_own);
    while let Some(side) = sides.pop() {
        let request = collection::prepare(home, &key, Some(&card), since_epoch())?;
        let (_, latest) = runtime.block_on(remote.publish(side, &request))?;
        let latest = latest.into_iter().next().ok_or(Error::NotGenuine(side))?;
        let latest = latest.map_err(|denial| Error::Denied(side, denial))?;
        if latest == card {
            continue;
        }
        // The server knows a card that this home does not, such as that of a desk closed just now.
        let is_outranked = latest.owner == card.owner && latest.issued >= card.issued;
        if !is_outranked || latest.check().is_err() || latest.servers.id() != servers.id() {
            return Err(Error::NotGenuine(side));
        }
        if std::mem::take(&mut may_sign) {
            card = card.sign_again(&secret, latest.issued + 1)?;
            sides = vec![Side::A, Side::B];
        } else if !is_own && latest.replaces(&card) {
            card = latest;
        } else {
            return Err(Error::NotGenuine(side));
        }
    }
    home.update_records(|records| {
        let mut drop_box: DropBox = records.load(&key)?.ok_or(Error::Damaged)?;
        drop_box.servers = servers;
        drop_box.cards.retain(|it| !it.is_called(&card.desk));
        (drop_box.cards).extend(
            card.journalist(&secret.verifying_key())
                .map(|_| card.clone()),
        );
        collection::keep(records, &key, &drop_box)
    })?;
    Ok(card)
}
