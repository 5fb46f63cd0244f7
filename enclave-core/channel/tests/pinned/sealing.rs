//! Sealed messages on an open channel.

use pingpong_channel::ChannelError;

use crate::channels;

const FULL: usize = 65_535;

#[test]
fn messages_of_any_length_arrive_with_one_tag_per_noise_message() {
    let (mut client, mut server) = channels();
    for (length, tags) in [
        (0, 1),
        (300, 1),
        (FULL - 17, 1),
        (FULL - 16, 2),
        (2 * (FULL - 16), 3),
        (5 << 20, 81),
    ] {
        let plain: Vec<u8> = (0..length).map(|index| (index % 251) as u8).collect();
        let sealed = client.seal(&plain);
        assert_eq!(sealed.len(), length + 16 * tags);
        assert_eq!(server.open(&sealed).unwrap(), plain);
    }
}

#[test]
fn a_cut_split_joined_changed_or_reordered_message_breaks_the_channel_for_good() {
    type Attack = fn(&[u8], &[u8]) -> Vec<u8>;
    let attacks: [Attack; 8] = [
        |_, _| Vec::new(),
        |first, _| first[..FULL].to_vec(),
        |first, _| first[..2 * FULL].to_vec(),
        |first, _| first[..first.len() - 1].to_vec(),
        |first, _| first[FULL..].to_vec(),
        |first, _| [&first[..FULL], &[0; 16]].concat(),
        |first, second| [first, second].concat(),
        |_, second| second.to_vec(),
    ];
    for attack in attacks {
        let (mut client, mut server) = channels();
        let (first, second) = (client.seal(&vec![1; 2 * (FULL - 16)]), client.seal(b"next"));
        assert_eq!(
            server.open(&attack(&first, &second)),
            Err(ChannelError::Tampered)
        );
        for later in [&first[FULL..], &first, &second] {
            assert_eq!(server.open(later), Err(ChannelError::Tampered));
        }
    }
}

#[test]
fn a_message_is_not_accepted_twice_or_by_its_sender() {
    let (mut client, mut server) = channels();
    let sealed = client.seal(b"once");
    server.open(&sealed).unwrap();
    assert_eq!(server.open(&sealed), Err(ChannelError::Tampered));
    assert_eq!(client.open(&sealed), Err(ChannelError::Tampered));
}
