//! Which backends there are, where an account lives, and what is on the move.

mod check;

use pingpong_oblivious::{Word, keyed_hash};
use pingpong_protocol::MailboxId;
use serde::{Deserialize, Serialize};

pub use self::check::LayoutError;

const FORMAT: u32 = 1;
/// Public. It only sets this use of the hash apart from others.
const HOME_HASH_KEY: [u8; 32] = *b"pingpong v2 home of an account..";

/// The backends of a cluster, and its directory. Public, and chosen by the host.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layout {
    version: u32,
    epoch: u64,
    shards: Vec<Shard>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    directory: Vec<String>,
}

/// Backends that hold the same mailboxes and rings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Decides which accounts live here, whatever the shard's position in the list.
    pub id: u32,
    /// The `host:port` of each copy.
    pub copies: Vec<String>,
    /// The shard's part in a change of layout.
    #[serde(default)]
    pub stage: Stage,
}

/// A shard passes through these in order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// Entries link to it, and rounds do not need it yet.
    Joining,
    /// A new home, which takes its accounts from the former ones.
    Filling,
    /// A home.
    #[default]
    Serving,
    /// A former home. It answers reads until the new ones have its rings.
    Draining,
}

impl Stage {
    /// Whether accounts live here.
    pub fn is_home(self) -> bool {
        matches!(self, Self::Filling | Self::Serving)
    }

    fn was_home(self) -> bool {
        matches!(self, Self::Serving | Self::Draining)
    }
}

impl Layout {
    /// A checked layout. Of two, the one with the higher epoch holds.
    pub fn new(epoch: u64, shards: Vec<Shard>) -> Result<Self, LayoutError> {
        Self {
            version: FORMAT,
            epoch,
            shards,
            directory: Vec::new(),
        }
        .checked()
    }

    /// The same layout, with a directory whose copies are at these addresses.
    pub fn with_directory(self, directory: Vec<String>) -> Result<Self, LayoutError> {
        Self { directory, ..self }.checked()
    }

    /// Reads and checks a layout.
    pub fn from_json(json: &[u8]) -> Result<Self, LayoutError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match serde_json::from_slice::<Versioned>(json)?.version {
            FORMAT => serde_json::from_slice::<Self>(json)?.checked(),
            other => Err(LayoutError::Version(other)),
        }
    }

    /// Orders layouts in time. Never zero.
    pub fn epoch(&self) -> u64 {
        self.epoch
    }

    /// Every shard. Never empty.
    pub fn shards(&self) -> &[Shard] {
        &self.shards
    }

    /// The address of every backend.
    pub fn addresses(&self) -> impl Iterator<Item = &String> {
        self.shards.iter().flat_map(|shard| &shard.copies)
    }

    /// The address of every copy of the directory.
    pub fn directory(&self) -> &[String] {
        &self.directory
    }

    /// The shard that the backend at `address` is a copy of.
    pub fn shard_at(&self, address: &str) -> Option<&Shard> {
        let lists_it = |shard: &&Shard| shard.copies.iter().any(|copy| copy == address);
        self.shards.iter().find(lists_it)
    }

    /// Whether accounts are changing shards.
    pub fn is_moving(&self) -> bool {
        let moves = |shard: &Shard| shard.stage.is_home() != shard.stage.was_home();
        self.shards.iter().any(moves)
    }

    /// The shards where accounts live.
    pub fn homes(&self) -> HomeShards {
        self.ids_where(Stage::is_home)
    }

    /// The shards where accounts lived before the move, if there is one.
    pub fn former_homes(&self) -> HomeShards {
        self.ids_where(Stage::was_home)
    }

    /// The shards that have accounts for `shard`.
    pub fn sources_of<'a>(&'a self, shard: &'a Shard) -> impl Iterator<Item = &'a Shard> {
        self.shards.iter().filter(|source| match shard.stage {
            Stage::Filling => source.stage.was_home(),
            Stage::Serving => source.stage == Stage::Draining,
            Stage::Joining | Stage::Draining => false,
        })
    }

    /// The backends that the one at `address` may have to take something from.
    pub fn peers_of<'a>(&'a self, address: &'a str) -> impl Iterator<Item = &'a String> {
        (self.shard_at(address).into_iter())
            .flat_map(|shard| self.sources_of(shard).chain([shard]))
            .flat_map(|shard| &shard.copies)
            .filter(move |peer| *peer != address)
    }

    fn ids_where(&self, applies: fn(Stage) -> bool) -> HomeShards {
        let chosen = self.shards.iter().filter(|shard| applies(shard.stage));
        HomeShards(chosen.map(|shard| shard.id).collect())
    }
}

/// The ids of the shards that accounts are spread over.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HomeShards(pub Vec<u32>);

impl HomeShards {
    /// The id of this mailbox's home.
    ///
    /// Rendezvous hashing: adding or removing a shard moves only that shard's own accounts.
    pub fn of(&self, mailbox: MailboxId) -> u32 {
        let score = |&id: &u32| {
            let mut input = [0; 24];
            input[..16].copy_from_slice(&mailbox.to_bytes());
            input[16..20].copy_from_slice(&id.to_le_bytes());
            let hash = blake3::keyed_hash(&HOME_HASH_KEY, &input);
            u64::from_le_bytes(hash.as_bytes().as_chunks().0[0])
        };
        self.0.iter().copied().max_by_key(score).unwrap_or(0)
    }

    /// Where the home of a secret mailbox stands among these, as [`Self::of`] chooses it.
    ///
    /// Leaks: the number of homes.
    pub fn index_of(&self, mailbox: [Word; 2]) -> Word {
        let key =
            std::array::from_fn(|i| Word::new(u64::from_le_bytes(HOME_HASH_KEY.as_chunks().0[i])));
        let (mut best, mut best_score) = (Word::ZERO, Word::ZERO);
        for (&id, index) in self.0.iter().zip(0..) {
            let score = keyed_hash(&key, &[mailbox[0], mailbox[1], Word::new(id.into())])[0];
            best = score.less_than(best_score).select(best, Word::new(index));
            best_score = best_score.max(score);
        }
        best
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn layout(stages: &[Stage]) -> Layout {
        let shard = |(&stage, id): (&Stage, u32)| Shard {
            id,
            copies: vec![format!("{id}-0:1"), format!("{id}-1:1")],
            stage,
        };
        Layout::new(1, stages.iter().zip(0..).map(shard).collect()).unwrap()
    }

    #[test]
    fn a_new_shard_takes_its_share_and_moves_nobody_else() {
        let layout = layout(&[
            Stage::Serving,
            Stage::Serving,
            Stage::Serving,
            Stage::Filling,
        ]);
        let (before, after) = (layout.former_homes(), layout.homes());
        let mut moved = 0;
        for account in 0..4000_u32 {
            let mailbox = MailboxId::of_account(blake3::hash(&account.to_le_bytes()).as_bytes());
            if before.of(mailbox) != after.of(mailbox) {
                assert_eq!(after.of(mailbox), 3);
                moved += 1;
            }
        }
        assert!((900..1100).contains(&moved), "{moved} of 4000 moved");
    }

    #[test]
    fn a_secret_mailbox_has_the_same_home_as_a_public_one() {
        let homes = HomeShards(vec![4, 0, 9, 2]);
        for account in 0..200 {
            let mailbox = MailboxId::of_account(&[account; 32]);
            let index = homes.index_of(mailbox.words().map(Word::new));
            let index = index.reveal(pingpong_oblivious::Reveal::Test) as usize;
            assert_eq!(homes.0[index], homes.of(mailbox));
        }
    }

    #[test]
    fn a_backend_dials_its_other_copies_and_the_shards_that_it_takes_from() {
        let peers = |second: Stage, address| {
            let layout = layout(&[Stage::Serving, second]);
            layout.peers_of(address).cloned().collect::<Vec<_>>()
        };
        assert_eq!(peers(Stage::Joining, "1-0:1"), ["1-1:1"]);
        assert_eq!(peers(Stage::Filling, "1-0:1"), ["0-0:1", "0-1:1", "1-1:1"]);
        assert_eq!(peers(Stage::Filling, "0-0:1"), ["0-1:1"]);
        assert_eq!(peers(Stage::Draining, "0-1:1"), ["1-0:1", "1-1:1", "0-0:1"]);
        assert_eq!(peers(Stage::Draining, "1-0:1"), ["1-1:1"]);
        assert!(peers(Stage::Serving, "stranger:1").is_empty());
    }
}
