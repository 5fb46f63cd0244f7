//! A drop box in memory, for the tests.

mod messages;
mod probing;
mod steps;
mod vectors;

use rand::{SeedableRng, rngs::StdRng};

use crate::{
    Audited, Identity, Parameters, Pass, Secret, ServerAddress, ServerKey, Servers, Side, Table,
    Write,
};

pub(crate) const EPOCH: u64 = 500_000;

pub(crate) struct Pair {
    pub(crate) servers: Servers,
    pub(crate) sides: [Identity; 2],
}

pub(crate) fn rng(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

impl Pair {
    pub(crate) fn new(mailboxes: u32, mailbox_bytes: u32) -> Self {
        let parameters = Parameters {
            mailboxes,
            mailbox_bytes,
            board_cells: 128,
            ..Parameters::default()
        };
        let secrets = [Secret([1; 32]), Secret([2; 32])];
        let keys = secrets.each_ref().map(ServerKey::of);
        let [a, b] = Side::BOTH.map(|side| ServerAddress {
            url: format!("https://{side}.example.org"),
            key: keys[side as usize],
        });
        let identity = |side: Side| {
            let own = side as usize;
            Identity::new(side, &secrets[own], keys[1 - own], parameters).unwrap()
        };
        Self {
            servers: Servers::new(a, b, parameters).unwrap(),
            sides: Side::BOTH.map(identity),
        }
    }

    pub(crate) fn small() -> Self {
        Self::new(333, 1024)
    }

    pub(crate) fn pass(&self) -> Pass {
        Pass::join(
            &self.servers,
            self.sides.each_ref().map(Identity::half_pass),
        )
        .unwrap()
    }

    pub(crate) fn audit(&self, write: &Write) -> [Audited; 2] {
        self.sides.each_ref().map(|it| write.audit(it).unwrap())
    }

    pub(crate) fn passes(&self, write: &Write) -> bool {
        let [a, b] = self.audit(write);
        a.digest == b.digest
    }

    /// The mailboxes that are not empty after these writes, audit or no audit.
    pub(crate) fn mailboxes_after(&self, writes: &[Write]) -> Vec<(u32, Vec<u8>)> {
        let [a, b] = [(0, 1), (1, 3)].map(|(side, stripes)| {
            let leaves = |write: &Write| write.audit(&self.sides[side]).unwrap().leaves;
            let leaves = Vec::from_iter(writes.iter().map(leaves));
            let mut table = Table::new(&self.servers.parameters);
            table.stripes(stripes).for_each(|mut it| it.apply(&leaves));
            table
        });
        let sum = Vec::from_iter(a.bytes().iter().zip(b.bytes()).map(|(a, b)| a ^ b));
        let mailboxes = sum.chunks(self.servers.parameters.mailbox_bytes as usize);
        let numbered = (0..).zip(mailboxes.map(<[u8]>::to_vec));
        Vec::from_iter(numbered.filter(|(_, bytes)| bytes.iter().any(|it| *it != 0)))
    }
}
