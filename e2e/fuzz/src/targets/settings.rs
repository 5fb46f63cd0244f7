//! What the host or an administrator writes.

#[allow(dead_code, reason = "only its parser is used here")]
#[path = "../../../bench/src/trace.rs"]
mod trace;

use pingpong_protocol::{CATCH_UP_PER_REQUEST, FileLane, MailboxId, Parameters, Routing};
use pingpong_replication::{Layout, SignUpTokens};

use self::trace::Trace;
use super::{frames, refuse};
use crate::Target;

/// A node's limit on a message from a client, less Noise's tag.
const MAX_CLIENT_FRAME_BYTES: usize = (72 << 10) - 16;

pub(super) const PARAMETERS: Target = Target {
    name: "parameters",
    seeds: || {
        let largest = Parameters {
            cell_bytes: 4096,
            friends: 4096,
            writes: 8,
            reads: 8,
            ring_cells: 16_384,
            files: Some(FileLane {
                cell_bytes: 16_384,
                ring_cells: 16_384,
            }),
            routing: Routing::Padded,
            ..Parameters::new("chat.example.org")
        };
        vec![Parameters::new("a").encode(), largest.encode()]
    },
    parse: |input| {
        Parameters::decode(input).map_or_else(refuse, |parameters| {
            assert_eq!(parameters.encode(), input);
            let lanes = parameters.lanes();
            let open = frames::open(&lanes).len();
            assert!(open.max(lanes.request_bytes(CATCH_UP_PER_REQUEST)) <= MAX_CLIENT_FRAME_BYTES);
            assert!(parameters.retention_rounds() > 0);
            true
        })
    },
};

pub(super) const LAYOUT: Target = Target {
    name: "layout",
    seeds: || {
        vec![
            br#"{"version":1,"epoch":7,"partitions":1,"shards":[{"id":0,"copies":["a:1","b:2"]},
                {"id":1,"copies":["[::1]:3"]}]}"#
                .into(),
            br#"{"version":1,"epoch":8,"shards":[{"id":0,"copies":["a:1"]},
                {"id":1,"copies":["a:2"],"stage":"draining"},
                {"id":2,"copies":["a:3"],"stage":"filling"}]}"#
                .into(),
        ]
    },
    parse: |input| {
        Layout::from_json(input).map_or_else(refuse, |layout| {
            let json = serde_json::to_vec(&layout).unwrap();
            assert_eq!(Layout::from_json(&json).unwrap(), layout);
            for homes in [layout.homes(), layout.former_homes()] {
                assert!(homes.0.contains(&homes.of(MailboxId::of_account(&[1; 32]))));
            }
            for address in layout.addresses() {
                assert!(
                    layout
                        .peers_of(address)
                        .all(|peer| layout.shard_at(peer).is_some())
                );
            }
            true
        })
    },
};

pub(super) const SIGN_UP_TOKENS: Target = Target {
    name: "sign-up-tokens",
    seeds: || vec!["0123456789abcdef\r\n fedcba9876543210".into()],
    parse: |input| {
        SignUpTokens::parse(&String::from_utf8_lossy(input)).map_or_else(refuse, |tokens| {
            assert!(!tokens.admit(&[Default::default(); 4]), "it admits anybody");
            true
        })
    },
};

pub(super) const TRACE: Target = Target {
    name: "trace",
    seeds: || vec!["from,to,time\r\n# note\n7 8 1e3\n\"8\";9;-2.5\n".into()],
    parse: |input| match Trace::parse(&String::from_utf8_lossy(input), 100) {
        Err(error) => refuse(format_args!("{error:#}")),
        Ok(Trace { users, messages }) => {
            assert!(messages.is_sorted_by_key(|message| message.time));
            for message in &messages {
                assert!(message.from != message.to && message.from.max(message.to) < users);
            }
            true
        }
    },
};
