//! The files that a newsroom keeps and publishes, as the first release wrote them.

use pingpong_drop_core::{Card, Secret, ServerKey, Servers};

#[test]
fn a_key_file_a_list_of_servers_and_a_card_of_version_1_open_and_agree() {
    let secret = Secret::from_hex(include_str!("fixtures/v1-files/a.key")).unwrap();
    let servers = include_str!("fixtures/v1-files/servers.json");
    let servers: Servers = serde_json::from_str(servers).unwrap();
    let card = Card::parse(include_bytes!("fixtures/v1-files/card.json")).unwrap();
    assert_eq!(servers.a.key, ServerKey::of(&secret));
    assert_eq!(
        (&*card.desk, &*card.journalists[0].name),
        ("tips", "Ada Öz")
    );
    assert_eq!(card.servers, servers);
}
