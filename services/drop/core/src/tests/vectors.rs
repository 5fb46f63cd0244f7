//! `vectors.json`, which the widget's tests must reproduce byte for byte.

use std::convert::Infallible;

use rand::{TryCryptoRng, TryRng};
use serde_json::{Value, json};

use super::{
    EPOCH,
    messages::{Desk, NOW, STAMP},
};
use crate::{
    Answer, Board, File, Post, SourceKeys, Stamp, Target, Tip, Words, Write,
    cells::{Cells, Notice},
    crypto::hash,
    fragments,
};

const FILE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../vectors.json");

/// Each draw starts with a new hash of a counter, which is easy to copy in another language.
struct Counting(u32);

impl TryRng for Counting {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.try_next_u64().map(|it| it as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(u64::from_le_bytes(crate::crypto::random(self)))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        for chunk in bytes.chunks_mut(32) {
            self.0 += 1;
            chunk.copy_from_slice(&hash("test", &[&self.0.to_le_bytes()])[..chunk.len()]);
        }
        Ok(())
    }
}

impl TryCryptoRng for Counting {}

fn vectors() -> Value {
    let Desk {
        pair,
        secrets,
        card,
        mut board,
        ..
    } = Desk::new();
    let (servers, words) = (&pair.servers, Words::generate(&mut Counting(0)));
    let pass = pair.pass();

    let reserved = Target {
        mailbox: 332,
        secret: pass.secret,
    };
    let writes = [
        (Target::DUMMY, 0),
        (Target::public(170), 7),
        (reserved, 255),
    ]
    .map(|(target, fill)| {
        let write = Write::new(servers, (EPOCH, 6), target, &[fill; 1024], &mut Counting(0));
        assert!(pair.passes(&write));
        let outcome = Ok(pair.sides.each_ref().map(|it| it.receipt(write.id())));
        json!({
            "mailbox": target.mailbox,
            "secret": hex::encode(target.secret.to_le_bytes()),
            "fill": fill,
            "bytes": hex::encode(write.bytes()),
            "digest": hex::encode(pair.audit(&write)[0].digest),
            "answer": hex::encode(Answer { status: board.status, outcome }.encode()),
        })
    });

    let reply = "Grüße <b>👋</b>, and thank you. This is long enough for more than one cell.";
    let notices = vec![
        Notice::Receipt(STAMP),
        Notice::Reply(NOW + 1, reply.into()),
        Notice::Pass(pass),
    ];
    let source = SourceKeys::new(&words, &card, None).public();
    let cells = Cells::seal(&servers.parameters, &[(source, notices)], &mut Counting(0));
    let key = (board.posts[1].tip_key, board.posts[1].tip_key_expires);
    board.posts[1] = Post::sign(&secrets[1], &servers.id(), NOW, key, cells);
    let encoded = [
        board.status.encode(),
        Board::encode_contents(&board.cards, &board.posts),
    ];

    let file = File {
        name: "é.txt".into(),
        bytes: vec![9; 9000],
    };
    let tips = [(None, None), (Some(1), Some(file))].map(|(to, file)| {
        let tip = Tip { stamp: Stamp::new(&servers.parameters, NOW + 3599, STAMP.serial), text: "Ünïcödé 🕵".into(), file };
        let journalist = to.map(|at: usize| &card.journalists[at]);
        let sealed = tip.seal(&words, (&card, journalist), (&board, NOW + 3599), &mut Counting(0)).unwrap();
        let fragments = fragments::split(&sealed, &servers.parameters);
        json!({
            "to": to,
            "text": tip.text,
            "file": tip.file.map(|it| json!({"name": it.name, "fill": 9, "length": it.bytes.len()})),
            "fragments": Vec::from_iter(fragments.iter().map(|it| hex::encode(hash("test", &[it])))),
        })
    });
    json!({
           "now": NOW + 3599,
    "stamp": STAMP,
           "epoch": EPOCH,
           "workBits": 6,
           "card": card,
           "words": *words.reveal(),
           "writes": writes,
           "board": hex::encode(encoded.concat()),
           "reply": reply,
           "tips": tips,
       })
}

#[test]
fn the_shared_vectors_are_what_this_code_makes() {
    let made = vectors();
    if std::env::var_os("PINGPONG_WRITE_VECTORS").is_some() {
        std::fs::write(FILE, format!("{made:#}\n")).unwrap();
    }
    let stored: Value = serde_json::from_slice(&std::fs::read(FILE).unwrap()).unwrap();
    assert!(stored == made, "the wire format has changed");
}
