//! A guard: it shuffles, and sends the relay the sum of the pads that it shares with the crowd.

use std::collections::BTreeMap;

use rand::{SeedableRng, rngs::ChaCha20Rng};

use crate::{
    Expulsions, Fault, MIN_CROWD, Role, Roster, SecretKey,
    blame::{Chunk, Evidence, Opening},
    charter::{Charter, Seat},
    fault::require,
    frames::{ToGuard, ToRelay, decode, encode},
    group::{Digest, Point, Secret},
    identity::Signed,
    pads::{CHUNK_BYTES, Pads},
    schedule::Transcript,
};

/// An honest relay has at most two shuffles waiting, and two epochs.
const MOST_KEPT: usize = 4;

/// A guard, for the length of one connection from the relay.
pub struct Guard {
    key: SecretKey,
    roster: Roster,
    rng: ChaCha20Rng,
    expulsions: Expulsions,
    shuffles: BTreeMap<u64, Shuffle>,
    epochs: BTreeMap<u64, Epoch>,
    shuffle_count: u64,
    pad_bytes: u64,
}

struct Shuffle {
    exchange: Secret,
    members: Vec<Seat>,
}

struct Epoch {
    charter: Charter,
    digest: Digest,
    exchange: Secret,
    pads: Pads,
}

impl Guard {
    /// `roster` lists `key` as a guard. `rng` must never have been used, here or in another process.
    /// `expulsions` are those at the end of the last connection.
    pub fn new(key: SecretKey, roster: Roster, expulsions: Expulsions, rng: ChaCha20Rng) -> Self {
        Self {
            key,
            roster,
            rng,
            expulsions,
            shuffles: BTreeMap::new(),
            epochs: BTreeMap::new(),
            shuffle_count: 0,
            pad_bytes: 0,
        }
    }

    /// The newest roster that it has been shown.
    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// What it keeps for the relay.
    pub fn expulsions(&self) -> &Expulsions {
        &self.expulsions
    }

    /// The size of the newest crowd that it serves.
    pub fn crowd(&self) -> usize {
        let newest = self.epochs.values().next_back();
        newest.map_or(0, |epoch| epoch.charter.members.len())
    }

    /// How many shuffles and how many bytes of pads it has made.
    pub fn work(&self) -> (u64, u64) {
        (self.shuffle_count, self.pad_bytes)
    }

    /// Takes a frame from the relay, and returns the reply if there is one.
    pub fn receive(&mut self, frame: &[u8]) -> Result<Option<Vec<u8>>, Fault> {
        Ok(self.handle(decode(frame)?)?.as_ref().map(encode))
    }

    fn handle(&mut self, frame: ToGuard) -> Result<Option<ToRelay>, Fault> {
        match frame {
            ToGuard::Welcome { roster } => self.roster.update(&roster, self.key.public())?,
            ToGuard::Shuffle {
                number,
                offers,
                steps,
            } => {
                let transcript = Transcript::replay(&self.roster, number, &offers, &steps)?;
                let (step, exchange) = transcript.step(&self.key, &mut self.rng);
                // So that a later look at this process does not show the order.
                self.rng = ChaCha20Rng::from_rng(&mut self.rng);
                let members = transcript.members;
                keep(&mut self.shuffles, number, Shuffle { exchange, members });
                self.shuffle_count += 1;
                let step = step.into();
                return Ok(Some(ToRelay::Step { number, step }));
            }
            ToGuard::Expelled(note) => self.expulsions.keep(note, &self.roster)?,
            ToGuard::Start { number, charter } => self.start(number, charter)?,
            ToGuard::More { number } => {
                let epoch = self.epochs.get_mut(&number).ok_or(Fault::OutOfTurn)?;
                let mut chunk = Chunk {
                    epoch: epoch.digest,
                    offset: epoch.pads.offset(),
                    bytes: vec![0; CHUNK_BYTES],
                };
                epoch.pads.apply(&mut chunk.bytes);
                self.pad_bytes += CHUNK_BYTES as u64;
                return Ok(Some(ToRelay::Chunk(self.key.sign(chunk))));
            }
            ToGuard::End { number } => {
                self.shuffles.remove(&number);
                self.epochs.remove(&number);
            }
            ToGuard::Open { number, openings } => {
                let epoch = self.epochs.get(&number).ok_or(Fault::OutOfTurn)?;
                let opening = self.key.sign(epoch.open(&openings)?);
                return Ok(Some(ToRelay::Opening(opening)));
            }
            ToGuard::Dispute { number, opening } => {
                let epoch = self.epochs.get(&number).ok_or(Fault::OutOfTurn)?;
                let witness = (self.key.public(), &epoch.exchange, &epoch.pads);
                let evidence =
                    Evidence::against_opening(&epoch.charter, witness, opening, &mut self.rng);
                let evidence = evidence.ok_or(Fault::Unproved("a dispute"))?;
                return Ok(Some(ToRelay::Evidence(evidence.into())));
            }
        }
        Ok(None)
    }

    /// A shuffle is used up by its first epoch, so no secret serves two crowds.
    fn start(&mut self, number: u64, charter: Charter) -> Result<(), Fault> {
        let Shuffle { exchange, members } =
            self.shuffles.remove(&number).ok_or(Fault::OutOfTurn)?;
        let mut offered = members.iter();
        let own = charter.find(self.key.public());
        let is_true = charter.members.len() >= MIN_CROWD
            && (charter.members.iter()).all(|seat| offered.any(|it| it == seat))
            && matches!(own, Some((Role::Guard, _, key)) if key == exchange.times(Point::BASE));
        require(is_true, Fault::Unproved("a crowd"))?;
        let digest = charter.digest();
        let shared = (charter.members.iter()).map(|seat| exchange.share_with(seat.exchange));
        let epoch = Epoch {
            pads: Pads::new(&digest, shared),
            charter,
            digest,
            exchange,
        };
        keep(&mut self.epochs, number, epoch);
        Ok(())
    }
}

impl Epoch {
    /// A guard does not see the rounds, and cannot tell a trap from a sender's bit. So it opens only
    /// what every member has opened, each of whom has checked.
    fn open(&self, openings: &[Signed<Opening>]) -> Result<Opening, Fault> {
        let position = openings.first().ok_or(Fault::Malformed)?.body.position;
        let is_unanimous = (openings.iter().map(|it| it.signer)).eq(self.charter.member_keys())
            && (openings.iter())
                .all(|it| it.body.position == position && it.is_genuine_in(&self.digest));
        require(is_unanimous, Fault::Unproved("an accusation"))?;
        Ok(Opening {
            epoch: self.digest,
            position,
            bits: self.pads.bits(position),
        })
    }
}

/// Adds an entry, and forgets the oldest if there are too many.
pub(crate) fn keep<T>(map: &mut BTreeMap<u64, T>, number: u64, value: T) {
    map.insert(number, value);
    if map.len() > MOST_KEPT {
        map.pop_first();
    }
}

#[cfg(test)]
impl Guard {
    /// What a dishonest guard can tell the relay: a bit of its pad with each member.
    pub(crate) fn pad_bits(&self, position: u64) -> Vec<bool> {
        self.epochs
            .values()
            .next_back()
            .unwrap()
            .pads
            .bits(position)
    }
}
