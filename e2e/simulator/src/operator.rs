//! The operator's part in a change of layout, by the same rules as the real one.

use std::collections::BTreeMap;

use pingpong_replication::{Layout, Shard, Stage};
use pingpong_roles::BackendStats;

pub(crate) struct Operator {
    pub(crate) is_running: bool,
    pub(crate) layout: Layout,
    /// Each shard's stage, by id.
    stages: Vec<Stage>,
    copies: usize,
    wanted: (usize, usize),
    /// Backends are numbered as they are first needed, by shard and copy.
    numbers: BTreeMap<(u32, usize), usize>,
}

impl Operator {
    pub(crate) fn new(shards: usize, copies: usize) -> anyhow::Result<Self> {
        let (stages, mut numbers) = (vec![Stage::Serving; shards], BTreeMap::new());
        Ok(Self {
            is_running: true,
            layout: draw(1, &stages, copies, &mut numbers)?,
            stages,
            copies,
            wanted: (shards, copies),
            numbers,
        })
    }

    pub(crate) fn want(&mut self, shards: usize, copies: usize) {
        self.wanted = (shards, copies);
    }

    pub(crate) fn has_what_it_wants(&self) -> bool {
        let is_steady = self.stages.iter().all(|&stage| stage == Stage::Serving);
        is_steady && self.wanted == (self.stages.len(), self.copies)
    }

    /// Takes the next step, if the backends are ready for it. Every entry has the current layout.
    pub(crate) fn advance(
        &mut self,
        is_sound: impl Fn(usize) -> Option<BackendStats>,
    ) -> anyhow::Result<()> {
        let has_arrived = |address: &String| {
            is_sound(number(address)).is_some_and(|stats| {
                stats.epoch == self.layout.epoch() && stats.move_sources_done == stats.move_sources
            })
        };
        let mut staying = self
            .layout
            .shards()
            .iter()
            .filter(|shard| shard.stage != Stage::Draining);
        if self.has_what_it_wants() || !staying.all(|shard| shard.copies.iter().all(has_arrived)) {
            return Ok(());
        }
        let (shards, copies) = self.wanted;
        if self.layout.is_moving() {
            self.stages.retain(|&stage| stage != Stage::Draining);
            self.stages.fill(Stage::Serving);
        } else if let Some(first) = self
            .stages
            .iter()
            .position(|&stage| stage == Stage::Joining)
        {
            self.stages.truncate(shards.max(first));
            self.stages[first..].fill(Stage::Filling);
        } else if copies != self.copies {
            self.copies = copies;
        } else if shards > self.stages.len() {
            self.stages.resize(shards, Stage::Joining);
        } else {
            self.stages[shards..].fill(Stage::Draining);
        }
        let epoch = self.layout.epoch() + 1;
        self.layout = draw(epoch, &self.stages, self.copies, &mut self.numbers)?;
        Ok(())
    }
}

pub(crate) fn address(backend: usize) -> String {
    format!("backend:{backend}")
}

pub(crate) fn number(address: &str) -> usize {
    let port = address
        .strip_prefix("backend:")
        .and_then(|port| port.parse().ok());
    port.expect("every address comes from `address`")
}

fn draw(
    epoch: u64,
    stages: &[Stage],
    copies: usize,
    numbers: &mut BTreeMap<(u32, usize), usize>,
) -> anyhow::Result<Layout> {
    let mut shards = Vec::new();
    for (&stage, id) in stages.iter().zip(0..) {
        let copy = |copy| {
            let next = numbers.len();
            address(*numbers.entry((id, copy)).or_insert(next))
        };
        let copies = (0..copies).map(copy).collect();
        shards.push(Shard { id, copies, stage });
    }
    Ok(Layout::new(epoch, shards)?)
}
