//! What the directory's copies and the entries say to each other, and the end of a reply to a client.

use std::cmp::Reverse;

use pingpong_protocol::{
    MailboxId,
    directory::{ANSWER_BYTES, Answer, DUMMY_ASK, Fate},
};
use pingpong_replication::directory::{
    Ask, Asks, FromCopy, Mandate, Position, Record, Report, Term, ToCopy,
};

use super::refuse;
use crate::Target;

const TERM: Term = Term {
    born: Reverse(1),
    number: 2,
    nonce: 3,
};
const POSITION: Position = Position {
    term: TERM,
    records: 4,
};

const MANDATE: Mandate = Mandate {
    position: POSITION,
    nonce: 5,
};

fn ask() -> Ask {
    Ask {
        account: MailboxId::from_bytes([2; 16]),
        request: Box::new(DUMMY_ASK),
    }
}

fn fates() -> Vec<Fate> {
    vec![
        Fate::Served(Box::new([1; _])),
        Fate::Unavailable,
        Fate::Full,
    ]
}

pub(super) const TO_COPY: Target = Target {
    name: "to-directory-copy",
    seeds: || {
        let asks = |seen| {
            ToCopy::Asks(Asks {
                seen,
                asks: vec![ask()],
            })
        };
        let messages = [
            asks(None),
            asks(Some(POSITION)),
            ToCopy::Follow(Some(POSITION)),
            ToCopy::More,
            ToCopy::Level,
        ];
        messages.iter().map(ToCopy::encode).collect()
    },
    parse: |input| {
        ToCopy::decode(input).map_or_else(refuse, |message| {
            assert!(ToCopy::decode(&message.encode()) == Ok(message));
            true
        })
    },
};

pub(super) const FROM_COPY: Target = Target {
    name: "from-directory-copy",
    seeds: || {
        let reports = [
            Report::Empty,
            Report::Holds(POSITION),
            Report::Leads(MANDATE),
            Report::Exports(MANDATE),
        ];
        let others = [
            FromCopy::Declined,
            FromCopy::Served(POSITION, fates()),
            FromCopy::Header(vec![POSITION], vec![5; 40]),
            FromCopy::Accounts(vec![vec![6; 20]; 2]),
            FromCopy::Records(vec![Record {
                start: Some((TERM, vec![8; 44])),
                now: 7,
                lost: vec![TERM],
                removed: vec![ask().account],
                asks: vec![ask()],
            }]),
        ];
        let messages = reports.map(FromCopy::Report).into_iter().chain(others);
        messages.map(|message| message.encode()).collect()
    },
    parse: |input| {
        FromCopy::decode(input).map_or_else(refuse, |message| {
            assert!(FromCopy::decode(&message.encode()) == Ok(message));
            true
        })
    },
};

pub(super) const ANSWER: Target = Target {
    name: "directory-answer",
    seeds: || {
        let answers = fates().into_iter().map(|fate| Answer::Settled(1, fate));
        let reply = |answer: Answer| {
            let mut reply = vec![2];
            answer.encode(&mut reply);
            reply
        };
        answers.chain([Answer::Late]).map(reply).collect()
    },
    parse: |input| {
        Answer::split_from(input).map_or_else(refuse, |(rest, _)| {
            assert_eq!(rest.len() + ANSWER_BYTES, input.len());
            true
        })
    },
};
