//! What a client and an entry say to each other.

use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, FromEntry, LaneRequest, Lanes, MAX_CATCH_UP_READS, MailboxKey, Mark,
    Open, READ_WORDS, Read, Request, apply_digest,
};
use pingpong_replication::FromClient;

use super::{all_lanes, refuse};
use crate::Target;

/// The extra reads of the request that an entry's frame is taken to answer.
const CATCH_UP: u32 = 2;

pub(super) fn open(lanes: &Lanes) -> Vec<u8> {
    let open = Open::new(
        MailboxKey([1; 32]),
        lanes.map(|_, sizes| vec![Mark::default(); sizes.friends as usize]),
    );
    open.encode(None)
}

pub(super) fn request(lanes: &Lanes, catch_up: u32) -> Vec<u8> {
    let (key, owner) = ([2; 16], None);
    let (writes, reads) = ([(None, None), (None, None)], [Read { key, owner }; 64]);
    let request = Request {
        counter: 1,
        lanes: lanes.map(|lane, sizes| LaneRequest {
            bookmark: 0,
            writes: &writes[..sizes.writes as usize],
            reads: &reads[..lanes.reads(lane, catch_up)],
        }),
    };
    request.encode(lanes)
}

pub(super) const FROM_CLIENT: Target = Target {
    name: "client-frame",
    seeds: || {
        let frames = |lanes| [open(&lanes), request(&lanes, 0), request(&lanes, CATCH_UP)];
        all_lanes().map(frames).concat()
    },
    parse: |input| all_lanes().map(|lanes| from_client(&lanes, input)) != [false; 2],
};

fn from_client(lanes: &Lanes, input: &[u8]) -> bool {
    // An entry that refused a frame for what it holds would show the host what that was.
    let catch_up = input.get(1).map_or(0, |&byte| u32::from(byte));
    let shapes = [
        open(lanes),
        open(&lanes.for_account(false)),
        request(lanes, catch_up.min(CATCH_UP_PER_REQUEST)),
    ];
    let is_like = |frame: &Vec<u8>| frame.len() == input.len() && frame[..2] == input[..2];
    let frame = FromClient::decode(lanes, input);
    assert_eq!(frame.is_ok(), shapes.iter().any(is_like));
    if let Ok(FromClient::Request(request)) = &frame {
        for (lane, _) in lanes.iter() {
            let reads = lanes.reads(lane, request.catch_up());
            assert_eq!(request.lane(lanes, lane).reads.len(), reads * READ_WORDS);
        }
    }
    frame.map_or_else(refuse, |_| true)
}

pub(super) const FROM_ENTRY: Target = Target {
    name: "entry-frame",
    seeds: || {
        let frames = |lanes: Lanes| {
            let views: usize = lanes.iter().map(|(_, it)| 4 + 8 * it.view_words()).sum();
            let reply = lanes.reply_bytes(CATCH_UP) - 1;
            [(1, 4 + views), (2, reply), (3, reply), (4, 1)]
                .map(|(kind, length)| [vec![kind], vec![1; length]].concat())
        };
        all_lanes().map(frames).concat()
    },
    parse: |input| all_lanes().map(|lanes| from_entry(&lanes, input)) != [false; 2],
};

fn from_entry(lanes: &Lanes, input: &[u8]) -> bool {
    match FromEntry::decode(lanes, CATCH_UP, input) {
        Err(error) => return refuse(error),
        Ok(FromEntry::Welcome(welcome)) => {
            assert!(welcome.catch_up_reads <= MAX_CATCH_UP_READS);
            for (lane, sizes) in lanes.iter() {
                assert_eq!(welcome.lanes[lane].slots.len(), sizes.friends as usize);
                assert!(welcome.lanes[lane].position < sizes.ring_cells);
            }
        }
        Ok(FromEntry::Reply(reply)) => {
            for (lane, sizes) in lanes.iter() {
                let cell_bytes = lanes.reads(lane, CATCH_UP) * sizes.cell_bytes as usize;
                assert_eq!(reply[lane].cells.len(), cell_bytes);
                let mut slots = vec![u32::MAX - 1; sizes.friends as usize];
                for (place, slot) in apply_digest(sizes, &mut slots, reply[lane].digest) {
                    assert_eq!([slot, slots[usize::from(place)]], [u32::MAX; 2]);
                }
            }
        }
        Ok(_) => {}
    }
    true
}
