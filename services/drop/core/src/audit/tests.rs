use rand::RngExt;

use super::*;
use crate::{
    Refusal, Target, Write,
    dpf::Corrections,
    tests::{EPOCH, Pair, rng},
    write::Draft,
};

const MESSAGE: [u8; 1024] = [0x5a; 1024];

fn honest(pair: &Pair, target: Target, seed: u64) -> Write {
    Write::new(&pair.servers, (EPOCH, 0), target, &MESSAGE, &mut rng(seed))
}

/// The writes of a client who spoils its key, one for each way to argue that it has not: with the sketch
/// of one point, with the true sketch, and with the true one bent to satisfy the equation.
fn cheats(pair: &Pair, index: u32, seed: u64, spoil: impl Fn(&mut Corrections)) -> [Write; 3] {
    let parameters = &pair.servers.parameters;
    let draft = Draft::new(&pair.servers, EPOCH, &mut rng(seed));
    let roots = draft.shares.each_ref().map(|share| share.root);
    let (mut corrections, difference) =
        (draft.generators()).generate(roots, parameters.depth(), index, &MESSAGE);
    spoil(&mut corrections);
    let count = parameters.mailboxes;
    let leaves = roots.map(|root| {
        draft
            .generators()
            .expand(root, &corrections, count as usize)
    });
    [0, 1, 2].map(|way| {
        let prove = |statement: &Statement| {
            let [first, second] = leaves.each_ref().map(|it| statement.sketch(&it.nodes));
            let [m, a, b, c] = [0, 1, 2, 3].map(|at| first[at] ^ second[at]);
            let sketch = match way {
                0 => statement.sketch_of_point(count, index, difference),
                1 => [m, a, b, c],
                _ => [m, a, m, a],
            };
            statement.prove(sketch, &draft.shares, 0)
        };
        Write::parse(&draft.finish(&corrections, prove, 0), parameters).unwrap()
    })
}

/// The verdict on leaves that differ as given, with the best proof that there is.
fn passes_with(differences: &[(usize, u128)]) -> bool {
    let (pair, mut rng) = (Pair::small(), rng(1));
    let first: Vec<[u8; 16]> = (0..333).map(|_| rng.random()).collect();
    let mut second = first.clone();
    for &(at, difference) in differences {
        second[at] = (u128::from_le_bytes(second[at]) ^ difference).to_le_bytes();
    }
    let (statement, leaves) = (Statement(rng.random()), [first, second]);
    let shares = Side::BOTH.map(|side| Share::new(&Secret::random(&mut rng), side));
    let [a, b] = leaves.each_ref().map(|it| statement.sketch(it));
    let proof = statement.prove([0, 1, 2, 3].map(|at| a[at] ^ b[at]), &shares, 0);
    let [a, b] = Side::BOTH.map(|side| {
        let (at, parameters) = (side as usize, &pair.servers.parameters);
        let secret = pair.sides[at].reserved_secret;
        statement.digest(&proof, (side, &shares[at]), &leaves[at], parameters, secret)
    });
    a == b
}

#[test]
fn a_write_passes_and_changes_its_own_mailbox_alone_at_every_size() {
    for (mailboxes, bytes) in [(320, 1024), (333, 3072), (512, 1024), (1025, 1024)] {
        let (pair, mut rng) = (Pair::new(mailboxes, bytes), rng(2));
        for mailbox in [0, 1, 127, 128, pair.servers.parameters.pool().end - 1] {
            let message: Vec<u8> = (0..bytes).map(|_| rng.random()).collect();
            let target = Target::public(mailbox);
            let write = Write::new(&pair.servers, (EPOCH, 0), target, &message, &mut rng);
            assert_eq!(write.bytes().len(), Write::size(&pair.servers.parameters));
            assert!(pair.passes(&write));
            assert_eq!(pair.mailboxes_after(&[write]), [(mailbox, message)]);
        }
    }
}

#[test]
fn the_cheating_client_of_these_tests_passes_when_it_spoils_nothing() {
    let pair = Pair::small();
    let passed = cheats(&pair, 9, 0, |_| {}).map(|write| pair.passes(&write));
    assert_eq!(passed, [true, true, false]);
}

#[test]
fn a_write_that_touches_two_mailboxes_through_seeds_or_through_control_bits_is_refused() {
    let pair = Pair::small();
    // Mailbox 8 is a left child, so these spoil its sibling and leave it as it was.
    let seeds: fn(&mut Corrections) = |it| it.levels[8] = it.levels[8].map(|word| word ^ 2);
    let control_bit: fn(&mut Corrections) = |it| it.levels[8][1] ^= 1;
    for (spoil, difference) in [(seeds, 2), (control_bit, 1)] {
        for write in cheats(&pair, 8, 3, spoil) {
            let [a, b] = pair
                .audit(&write)
                .map(|it| u128::from_le_bytes(it.leaves.nodes[9]));
            assert_eq!(a ^ b, difference);
            assert!(!pair.passes(&write));
            let touched = pair.mailboxes_after(&[write]).into_iter().map(|it| it.0);
            assert_eq!(Vec::from_iter(touched), [8, 9]);
        }
    }
}

#[test]
fn spoiling_any_level_of_the_tree_is_refused() {
    let pair = Pair::small();
    for (level, seed) in (0..9).flat_map(|level| (0..4).map(move |seed| (level, seed))) {
        for flips in [[0, 1], [1, 0], [1, 1], [1 << 77; 2]] {
            let spoil =
                |it: &mut Corrections| (0..2).for_each(|at| it.levels[level][at] ^= flips[at]);
            for write in cheats(&pair, 100, seed, spoil) {
                assert!(!pair.passes(&write), "{level} {seed} {flips:?}");
            }
        }
    }
}

#[test]
fn differences_that_cancel_in_a_sum_are_found() {
    assert!(passes_with(&[(5, 0xf1)]));
    // Two more control bits leave the parity as it was, and three equal values sum to one of them.
    assert!(!passes_with(&[(5, 0xf1), (6, 1), (200, 1)]));
    assert!(!passes_with(&[(5, 0xf1), (6, 0xf1), (7, 0xf1)]));
    assert!(!passes_with(&[(5, 0xf1), (6, 2), (7, 2)]));
    assert!(!passes_with(&[]));
}

#[test]
fn a_reserved_mailbox_takes_only_the_secret_of_the_pass() {
    let pair = Pair::small();
    let (range, secret) = (pair.servers.parameters.reserved(), pair.pass().secret);
    let passes = |mailbox, secret| pair.passes(&honest(&pair, Target { mailbox, secret }, 4));
    for mailbox in [range.start, range.end - 1] {
        assert!(passes(mailbox, secret));
        assert!(!passes(mailbox, secret ^ 1) && !passes(mailbox, 0));
    }
    assert!(!passes(range.start - 1, secret));
    // Equal control bits would pick out no secret, and unequal seeds would still garble the mailbox.
    assert!(!passes_with(&[(332, 0xf0)]));
}

#[test]
fn a_server_that_changes_any_bit_of_a_write_gets_nothing_from_the_other() {
    let pair = Pair::small();
    let (write, parameters) = (
        honest(&pair, Target::public(7), 5),
        &pair.servers.parameters,
    );
    let (length, honest_digest) = (write.bytes().len(), pair.audit(&write)[1].digest);
    for at in 0..length {
        let mut bytes = write.bytes().to_vec();
        bytes[at] ^= 1 << (at % 8);
        let Ok(changed) = Write::parse(&bytes, parameters) else {
            continue;
        };
        let is_tag_a_or_nonce = (length - 40..length - 24).contains(&at) || at >= length - 8;
        match changed.audit(&pair.sides[1]) {
            // Side b takes it for the write that it is, and so for a replay if it has had that.
            Ok(audited) if is_tag_a_or_nonce => {
                assert_eq!((changed.id(), audited.digest), (write.id(), honest_digest));
            }
            result => assert!(result.is_err() && !is_tag_a_or_nonce, "at {at}"),
        }
    }
}

/// The attack of the paper's section 4.1, where the audit passes only if the guess is right.
#[test]
fn a_server_that_changes_its_leaf_at_a_guessed_mailbox_fails_whether_or_not_the_guess_is_right() {
    let pair = Pair::small();
    let parameters = &pair.servers.parameters;
    for (cheat, index) in [(0, 0), (0, 7), (0, 8), (1, 0), (1, 7), (1, 8)] {
        let draft = Draft::new(&pair.servers, EPOCH, &mut rng(6));
        let roots = draft.shares.each_ref().map(|share| share.root);
        let (corrections, difference) = draft.generators().generate(roots, 9, index, &MESSAGE);
        let statement = Statement([9; 32]);
        let sketch = statement.sketch_of_point(333, index, difference);
        let proof = statement.prove(sketch, &draft.shares, 0);
        let digest = |at: usize, error: u8| {
            let mut leaves = draft
                .generators()
                .expand(roots[at], &corrections, 333)
                .nodes;
            leaves[7][0] ^= error;
            let own = (Side::BOTH[at], &draft.shares[at]);
            statement.digest(
                &proof,
                own,
                &leaves,
                parameters,
                pair.sides[at].reserved_secret,
            )
        };
        // All that the honest server says is what the cheat could have computed alone.
        assert_eq!(digest(1 - cheat, 0), digest(cheat, 0));
        assert!(
            [1, 2, 3]
                .iter()
                .all(|&error| digest(1 - cheat, 0) != digest(cheat, error))
        );
    }
}

#[test]
fn no_bit_of_a_write_or_of_a_servers_leaves_tells_cover_from_a_tip() {
    const WRITES: u64 = 256;
    let pair = Pair::small();
    let ones = |target, message: &[u8], seeds: std::ops::Range<u64>| {
        let mut counts = Vec::new();
        for seed in seeds {
            let write = Write::new(&pair.servers, (EPOCH, 0), target, message, &mut rng(seed));
            let nodes = pair
                .audit(&write)
                .map(|it| [it.leaves.nodes[0], it.leaves.nodes[255]]);
            let view = [write.bytes(), nodes.as_flattened().as_flattened()].concat();
            counts.resize(view.len() * 8, 0u32);
            (0..counts.len())
                .for_each(|bit| counts[bit] += u32::from(view[bit / 8] >> (bit % 8) & 1));
        }
        counts
    };
    let cover = ones(Target::DUMMY, &[0; 1024], 0..WRITES);
    let real = ones(Target::public(255), &[0xff; 1024], WRITES..2 * WRITES);
    // A bit that followed the secret would differ by 256. Chance has a deviation of 11.
    let widest = cover.iter().zip(&real).map(|(a, b)| a.abs_diff(*b)).max();
    assert!(widest < Some(64), "{widest:?}");
}

#[test]
fn a_write_is_admitted_only_here_with_its_work_in_its_epoch_or_the_next() {
    let (pair, other) = (Pair::small(), Pair::new(334, 1024));
    let write = Write::new(
        &pair.servers,
        (EPOCH, 8),
        Target::DUMMY,
        &MESSAGE,
        &mut rng(7),
    );
    let admit = |epoch, bits| write.admit(&pair.sides[0], epoch, bits);
    assert_eq!([admit(EPOCH, 8), admit(EPOCH + 1, 8)], [Ok(()); 2]);
    assert_eq!(
        [admit(EPOCH - 1, 8), admit(EPOCH + 2, 8)],
        [Err(Refusal::Stale); 2]
    );
    assert_eq!(admit(EPOCH, 22), Err(Refusal::Work));
    assert_eq!(
        write.admit(&other.sides[0], EPOCH, 8),
        Err(Refusal::Malformed)
    );
    for length in [0, 1, write.bytes().len() - 1, write.bytes().len() + 1] {
        let mut bytes = write.bytes().to_vec();
        bytes.resize(length, 0);
        assert!(Write::parse(&bytes, &pair.servers.parameters).is_err());
    }
}
