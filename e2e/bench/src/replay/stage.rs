//! What a replay needs of a simulated deployment, in either mode.

use anyhow::Result;
use pingpong_simulator::{PirWorld, Tally, World};

/// Each method is the simulator's of the same name.
pub(super) trait Stage {
    fn add_client(&mut self) -> Result<usize>;
    fn befriend(&mut self, inviter: usize, invitee: usize) -> Result<()>;
    fn send(&mut self, from: usize, to: usize, bytes: usize) -> Result<()>;
    fn run(&mut self, rounds: u64) -> Result<()>;
    fn round(&self) -> u64;
    fn introductions(&self) -> u64;
    fn latencies(&self) -> &[u64];
    fn audit(&mut self) -> Result<Tally>;
}

macro_rules! stages {
    ($($world:ty),*) => {$(
        impl Stage for $world {
            fn add_client(&mut self) -> Result<usize> {
                self.add_client()
            }
            fn befriend(&mut self, inviter: usize, invitee: usize) -> Result<()> {
                self.befriend(inviter, invitee)
            }
            fn send(&mut self, from: usize, to: usize, bytes: usize) -> Result<()> {
                self.send(from, to, bytes)
            }
            fn run(&mut self, rounds: u64) -> Result<()> {
                self.run(rounds)
            }
            fn round(&self) -> u64 {
                self.round()
            }
            fn introductions(&self) -> u64 {
                self.introductions()
            }
            fn latencies(&self) -> &[u64] {
                self.latencies()
            }
            fn audit(&mut self) -> Result<Tally> {
                self.audit()
            }
        }
    )*};
}

stages!(World<'_>, PirWorld);
