//! From an epoch's mailboxes to tips in threads.

use std::collections::BTreeMap;

use pingpong_client::Records;
use pingpong_drop_core::{
    DAY, Source, Tip,
    fragments::{Assembly, Fragment},
};

use crate::{
    Contents, Error, Event,
    inbox::{Attachment, Message, Thread},
    records::{DropBox, FILES, Journalist, Load, Partial, Record, save},
};

/// For how many epochs after the last jammed one the pool counts as jammed.
const JAM_EPOCHS: u64 = 6;
const PARTIAL_LIFETIME: u64 = 2 * DAY;
/// A part of a tip goes after so many tables' worth of used mailboxes, which bounds the disk that a flood takes.
const PARTIAL_TABLES: u64 = 4;

pub(crate) fn take_epoch(
    records: &mut Records,
    (key, drop_box): (&str, &mut DropBox),
    contents: &Contents,
    now: u64,
    events: &mut Vec<Event>,
) -> Result<(), Error> {
    let Some(mailboxes) = &contents.mailboxes else {
        events.push(Event::Lost);
        return Ok(());
    };
    let parameters = drop_box.servers.parameters;
    let (pool, length) = (parameters.pool(), u64::from(parameters.epoch_seconds));
    // The servers hear of a jam. So it counts used mailboxes, among which noise hides a tip's, and never
    // good fragments.
    if mailboxes.iter().filter(|it| pool.contains(&it.0)).count() > pool.len() / 3 {
        let was_jammed = contents.epoch * length < drop_box.jammed_until;
        events.extend((!was_jammed).then_some(Event::Jammed));
        drop_box.jammed_until = (contents.epoch + 1 + JAM_EPOCHS) * length;
    }
    if contents.pass.is_some() {
        drop_box.pass = contents.pass.clone();
    }

    let mut by_id = BTreeMap::<_, Vec<_>>::new();
    for fragment in mailboxes
        .iter()
        .filter_map(|it| Fragment::parse(&it.1).ok())
    {
        by_id
            .entry(hex::encode(fragment.id))
            .or_default()
            .push(fragment);
    }
    let keys = Vec::from_iter(drop_box.tip_keys.iter().rev().map(|it| it.0.clone()));
    let mut tips = Vec::new();
    for (id, fragments) in by_id {
        let known = records.load::<Partial>(&id)?;
        let born = known.as_ref().map_or(drop_box.occupied, |it| it.born);
        let Some(mut assembly) = known.map_or(Some(Assembly::default()), |it| it.assembly) else {
            continue;
        };
        let sealed = fragments.into_iter().find_map(|it| assembly.add(it));
        let partial = Partial {
            drop_box: key.into(),
            touched: contents.epoch * length,
            born,
            assembly: sealed.is_none().then_some(assembly),
        };
        save(records, &id, &partial)?;
        // One that does not open is for another desk.
        tips.extend(sealed.and_then(|it| Tip::open(&it, &drop_box.servers.id(), &keys).ok()));
    }
    drop_box.occupied += mailboxes.len() as u64;
    tips.retain(|(_, _, desk, _)| drop_box.cards.iter().any(|card| card.desk == *desk));
    tips.sort_by_key(|it| it.0.stamp);
    let generation = (drop_box.receipts).admit(tips.len(), &parameters, &mut rand::rng());
    for (tip, source, desk, is_private) in tips {
        let new = |name| Thread::new(name, source, key, &desk, is_private);
        let thread = thread_of(records, &source, (key, &desk), new)?;
        events.extend(add_tip(records, thread, (tip, generation), now)?);
    }
    Ok(())
}

/// A source is named by three words, or by more if somebody has those already.
fn thread_of(
    records: &Records,
    source: &Source,
    place: (&str, &str),
    new: impl FnOnce(String) -> Thread,
) -> Result<Thread, Error> {
    let names = (3..=6).map(|words| source.name(words));
    let names = names.chain((2..).map(|number| format!("{}-{number}", source.name(6))));
    let mut free = None;
    for (tried, name) in names.enumerate() {
        match records.load::<Thread>(&name)? {
            Some(it) if it.source == *source && (&*it.drop_box, &*it.desk) == place => {
                return Ok(it);
            }
            Some(_) => {}
            None => free = free.or(Some(name)),
        }
        // A shorter name may have come free since this source got a longer one.
        if tried >= 3 && free.is_some() {
            break;
        }
    }
    Ok(new(free.expect("the names never run out")))
}

fn add_tip(
    records: &mut Records,
    mut thread: Thread,
    (tip, generation): (Tip, Option<u64>),
    now: u64,
) -> Result<Option<Event>, Error> {
    if thread.messages.iter().any(|it| it.stamp == Some(tip.stamp)) {
        return Ok(None);
    }
    let id = Journalist::next_id(records)?;
    if let Some(file) = &tip.file {
        records.put(FILES, &id.to_string(), &file.bytes)?;
    }
    thread.messages.push(Message {
        id,
        time: now,
        text: tip.text,
        file: tip.file.map(|file| Attachment {
            name: pingpong_client::names::file_name(&file.name),
            size: file.bytes.len() as u64,
        }),
        stamp: Some(tip.stamp),
        generation,
    });
    save(records, &thread.name, &thread)?;
    let (source, desk) = (thread.name, thread.desk);
    Ok((!thread.is_muted).then_some(Event::Tip { source, desk }))
}

/// Removes the parts of tips that will not become whole.
///
/// With a limit on the fragments that are kept, somebody could count a source's by which of their own
/// were pushed out. So this too goes by used mailboxes.
pub(crate) fn forget_partials(
    records: &mut Records,
    key: &str,
    drop_box: &DropBox,
) -> Result<(), Error> {
    let most = PARTIAL_TABLES * u64::from(drop_box.servers.parameters.mailboxes);
    for (id, partial) in records.load_all::<Partial>()? {
        let is_over = drop_box.cards.is_empty()
            || partial.touched + PARTIAL_LIFETIME < drop_box.collected_through()
            || partial.born + most < drop_box.occupied;
        if partial.drop_box == key && is_over {
            records.remove(Partial::KIND, &id)?;
        }
    }
    Ok(())
}
