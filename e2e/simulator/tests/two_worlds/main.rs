//! The same accounts, connected at the same times, must look the same to the host whatever they say.
//!
//! This runs the node's own machines, with their logs and metrics, and real clients. Only the
//! sockets and the clock are replaced, so that two runs can be compared exactly.

mod host;
mod logs;
mod people;
mod plot;
mod read_keys;

use std::collections::BTreeSet;

use pingpong_protocol::{CATCH_UP_PER_REQUEST, Routing};

use self::{
    host::{Kind, Sighting},
    people::Flaw,
    plot::{Plot, Story, Talk},
};

/// Compares the idle world with each in which people talk, and returns its story.
fn assert_indistinguishable(plot: Plot) -> Story {
    let idle = plot.run(Talk::Idle, None);
    assert_eq!((idle.received.texts, idle.received.files), (0, 0));
    // More than one request's worth for each of those who are back after the night.
    assert!(idle.received.catch_up_reads > 7 * CATCH_UP_PER_REQUEST);
    for talk in [Talk::Pairs, Talk::AllToOne, Talk::Everything] {
        let busy = plot.run(talk, None);
        let (got, files) = (busy.received, usize::from(talk == Talk::Everything));
        assert!(got.texts >= 20 && got.files >= files, "{talk:?}: {got:?}");
        assert_eq!(busy.reused_keys, 0, "{talk:?}: a key was read again");
        let mut pairs = idle.seen.iter().zip(&busy.seen);
        if let Some((idle, busy)) = pairs.find(|(idle, busy)| idle != busy) {
            panic!("the host can tell {talk:?} from silence:\n{idle:?}\n{busy:?}");
        }
        assert_eq!(idle.seen.len(), busy.seen.len(), "{talk:?}");
    }
    assert_eq!(idle.reused_keys, 0);
    idle
}

impl Story {
    fn assert_shows(&self, kind: Kind, text: &str) {
        let shows = |seen: &Sighting| seen.kind == kind && seen.what.contains(text);
        assert!(self.seen.iter().any(shows), "no {kind:?} with {text:?}");
    }

    fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Sighting> {
        self.seen.iter().filter(move |seen| seen.kind == kind)
    }
}

#[test]
fn talk_does_not_show_on_a_quiet_network_and_no_key_is_read_twice() {
    let story = assert_indistinguishable(Plot::default());
    assert_eq!(story.of_kind(Kind::RepeatedRead).count(), 0);
    story.assert_shows(Kind::Metric, "pingpong_store_merges_running 1");
    story.assert_shows(Kind::Metric, "pingpong_store_cells");
}

#[test]
fn talk_does_not_show_when_replies_are_dropped_and_clients_restart() {
    let story = assert_indistinguishable(Plot {
        has_faults: true,
        ..Plot::default()
    });
    assert!(story.of_kind(Kind::RepeatedRead).count() > 20);
    story.assert_shows(Kind::Metric, "pingpong_rounds_failed_total 2");
    story.assert_shows(Kind::Log, "closing a link");
}

#[test]
fn talk_does_not_show_while_copies_catch_up_and_shards_move() {
    let story = assert_indistinguishable(Plot {
        has_faults: true,
        has_moves: true,
        ..Plot::default()
    });
    story.assert_shows(Kind::Log, "catching up");
    story.assert_shows(Kind::Metric, "pingpong_catch_ups_total 1");
    story.assert_shows(Kind::Metric, "pingpong_move_sources_done 2");
    story.assert_shows(Kind::Metric, "pingpong_layout_epoch 6");
}

#[test]
fn talk_does_not_show_with_padded_routing() {
    let plot = Plot {
        has_faults: true,
        has_moves: true,
        routing: Routing::Padded,
    };
    let story = assert_indistinguishable(plot);
    story.assert_shows(Kind::Metric, "pingpong_layout_epoch 6");
    // Only a batch that is routed can overflow.
    let aimed = plot.run(Talk::Idle, Some(Flaw::NamesNoOwner));
    aimed.assert_shows(Kind::Metric, "pingpong_routing_overflows_total 50");
}

#[test]
fn a_client_that_gives_itself_away_is_caught() {
    let plot = Plot {
        has_faults: true,
        ..Plot::default()
    };
    let differences = |flaw| {
        let [idle, busy] = [Talk::Idle, Talk::Pairs].map(|talk| plot.run(talk, Some(flaw)));
        let kinds = [Kind::Frame, Kind::RepeatedRead, Kind::Log, Kind::Metric];
        let differs = |kind: &Kind| !idle.of_kind(*kind).eq(busy.of_kind(*kind));
        kinds.into_iter().filter(differs).collect::<BTreeSet<_>>()
    };
    let hanging_up = differences(Flaw::HangsUpOnNews);
    assert!(hanging_up.is_superset(&[Kind::Frame, Kind::Metric].into()));
    assert!(differences(Flaw::LogsNews).contains(&Kind::Log));
    assert!(plot.run(Talk::Idle, Some(Flaw::ReadsTwice)).reused_keys > 0);
}
