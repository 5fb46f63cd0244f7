//! What the page asks of the user's own client.

use pingpong_attest::Policy;
use pingpong_client::{Home, Profile};
use pingpong_web::Rehearsal;
use rand::{SeedableRng, rngs::ChaCha20Rng};
use serde_json::{Value, json};

use super::{client::device, parameters};
use crate::Target;

/// Bounds the time of one input.
const MAX_CALLS: usize = 16;

fn profile() -> Profile {
    let addresses = vec!["http://chat.invalid:1".into()];
    Profile::new(&parameters(), addresses, Policy::simulated())
}

fn scripts() -> [Vec<Value>; 5] {
    let invite = json!({"contacts": {"do": "invite", "name": "bob"}});
    let change =
        |contact, it| json!({"contacts": {"do": "change", "contact": contact, "change": it}});
    let write = |verb, it| json!({"messages": {"do": verb, "contact": 1, "draft": it}});
    let profile = json!({"published": serde_json::to_vec(&profile()).unwrap()});
    let link = device(1).invite("bob").unwrap();
    [
        vec![
            invite.clone(),
            json!({"watch": {"contact": 1, "around": 1}}),
            write("send", json!({"text": "Grüße"})),
            write("send", json!({"text": "again", "reply_to": 1})),
            write("draft", json!({"text": "Hello", "edits": 1})),
            json!({"messages": {"do": "react", "id": 1, "emoji": "👍"}}),
            json!({"messages": {"do": "search", "query": "grü"}}),
            json!({"messages": {"do": "read", "contact": 1, "up_to": 2}}),
            json!({"messages": {"do": "delete", "id": 2, "for_all": true}}),
            json!({"messages": {"do": "time_to_send", "bytes": 1000}}),
        ],
        vec![
            json!({"contacts": {"do": "accept", "name": "alice", "link": link}}),
            json!({"contacts": {"do": "create_group", "name": "desk", "friends": []}}),
            change(1, json!({"name": "Alice"})),
            change(1, json!({"lifetime": 60})),
            change(2, json!({"nickname": "me"})),
            change(2, json!("remove")),
        ],
        vec![
            invite,
            json!({"contacts": {"do": "invitation", "contact": 1, "renew": true}}),
            json!({"account": {"do": "link_device", "name": "phone"}}),
            json!({"account": {"do": "prefer", "preference": "theme", "value": "dark"}}),
            json!({"account": {"do": "token", "token": "0123456789abcdef"}}),
            json!({"account": {"do": "proxy", "url": "socks5h://proxy.invalid:1"}}),
        ],
        vec![
            json!({"setup": {"do": "inspect", "profile": profile}}),
            json!({"account": {"do": "profile", "profile": profile, "keeps_policy": true}}),
            json!({"setup": {"do": "unlock", "passphrase": "x"}}),
        ],
        vec![
            json!({"tips": {"do": "key"}}),
            json!({"tips": {"do": "watch", "source": null}}),
            json!({"tips": {"do": "expiry", "seconds": 86400}}),
        ],
    ]
}

/// An input is a call on each line. None may leave an account that the page cannot show.
pub(super) const CALLS: Target = Target {
    name: "web-calls",
    seeds: || {
        let lines = |calls: Vec<Value>| Vec::from_iter(calls.iter().map(Value::to_string));
        scripts().map(|it| lines(it).join("\n").into()).into()
    },
    parse: |input| {
        let home = Home::in_memory(&profile(), &mut ChaCha20Rng::seed_from_u64(1));
        let (mut tab, mut are_taken) = (Rehearsal::new(home.unwrap()), true);
        for call in input.split(|&byte| byte == b'\n').take(MAX_CALLS) {
            are_taken &= tab.call(call);
            assert_eq!(tab.changes()["fault"], Value::Null);
        }
        are_taken
    },
};
