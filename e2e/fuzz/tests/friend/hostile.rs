//! A friend who holds the conversation's keys, and misuses the file lane.

use pingpong_client_core::{
    Error, MAX_FILE_BYTES, Message, MessageKind, MessageState,
    storage::{Changes, Fragments, IncomingChunkRow, IncomingFragmentRow, Page, Table},
};
use pingpong_fuzz::{HostileFriend, chunk, offer};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::mallory;

fn newest(friend: &mut HostileFriend) -> Result<Message, Error> {
    let mut newest = friend.client.device().history_before("mallory", None, 1)?;
    Ok(newest.remove(0))
}

#[test]
fn chunks_that_come_early_twice_or_overlapping_make_the_file_once() -> Result<(), Error> {
    let mut friend = mallory()?;
    let bytes = b"0123456789";
    for range in [6..10, 2..7, 6..10] {
        friend.send_file_cell(&chunk(3, range.start as u32, &bytes[range]))?;
    }
    let mut friend = friend.restart_victim()?;
    friend.send_message(&offer(3, 10))?;
    friend.send_cell(&chunk(3, 0, &bytes[..3]))?;
    friend.send_cell(&chunk(3, 0, b"too late"))?;

    let device = friend.client.device();
    let id = device.files()?[0].1.id;
    assert_eq!(device.file_bytes(id)?, bytes);
    Ok(())
}

#[test]
fn chunks_of_no_file_and_oversized_fragments_fill_only_a_bounded_room() -> Result<(), Error> {
    let mut friend = mallory()?;
    for offset in 0..1200 {
        friend.send_file_cell(&chunk(7, offset, &[0; 4000]))?;
    }
    let oversized = [&[6, 9, 0, 0, 0, 1][..], &4000_u16.to_le_bytes(), &[0; 4000]].concat();
    friend.send_file_cell(&oversized)?;

    let held = |friend: &mut HostileFriend| {
        let chunks: &dyn Table<IncomingChunkRow> = friend.client.device().store();
        let chunks = chunks.select(&1, Page::ALL).unwrap();
        chunks.iter().map(|it| it.sealed.len()).sum::<usize>()
    };
    assert!((4_000_000..=4 << 20).contains(&held(&mut friend)));
    let fragments: &dyn Table<IncomingFragmentRow> = friend.client.device().store();
    assert_eq!(fragments.count(&Fragments(1, i64::MAX))?, 0);
    friend.send_message(&offer(8, 1))?;
    assert_eq!(held(&mut friend), 0, "number 7 can no longer be offered");
    Ok(())
}

#[test]
fn an_offer_that_is_too_large_repeats_a_number_or_is_one_too_many_makes_no_file()
-> Result<(), Error> {
    let mut friend = mallory()?;
    friend.send_message(&offer(1, 10))?;
    for bad in [
        offer(2, MAX_FILE_BYTES as u32 + 1),
        offer(1, 10),
        offer(u32::MAX, 10),
    ] {
        friend.send_message(&bad)?;
        assert_eq!(newest(&mut friend)?.kind, MessageKind::Unreadable);
    }
    (2..4100).try_for_each(|number| friend.send_message(&offer(number, 10)))?;
    assert_eq!(friend.client.device().files()?.len(), 4096);
    Ok(())
}

#[test]
fn a_file_takes_no_byte_beyond_its_size_and_none_under_another_key() -> Result<(), Error> {
    let mut friend = mallory()?;
    friend.send_message(&offer(0, 4))?;
    friend.send_file_cell(&chunk(0, 0, b"12345"))?;
    let mut forged = chunk(0, 0, b"1234");
    forged[12] ^= 1;
    friend.send_file_cell(&forged)?;
    let message = friend.client.device().files()?.remove(0).1;
    assert_eq!(message.state, MessageState::Receiving);
    assert_eq!(message.file.unwrap().transferred, 0);
    Ok(())
}

#[test]
fn cells_of_every_kind_with_extreme_numbers_leave_the_client_working() -> Result<(), Error> {
    for seed in 0..20 {
        let (mut friend, mut rng) = (mallory()?, StdRng::seed_from_u64(seed));
        for _ in 0..200 {
            let mut cell = vec![rng.random_range(1..8) | rng.random::<u8>() & 0x70];
            for _ in 0..20 {
                cell.extend([[0, 0], [0, 0], [1, 0], [0xff, 0xff]][rng.random_range(0..4)]);
            }
            let [number, offset] = [0; 2].map(|_| rng.random_range(0..4));
            match rng.random_range(0..12) {
                0 => friend.send_message(&offer(number, 4))?,
                1 => friend.send_file_cell(&chunk(number, offset, b"ab"))?,
                2 => drop(
                    friend
                        .client
                        .device()
                        .send_bytes("mallory", "f", &[1; 9000])?,
                ),
                3 => friend.client.device().send("mallory", &"x".repeat(2000))?,
                4 => friend.listen()?,
                5 => friend = friend.restart_victim()?,
                6..9 => friend.send_cell(&cell)?,
                _ => friend.send_file_cell(&cell)?,
            }
        }
        let mut friend = friend.restart_victim()?;
        friend.client.device().send("mallory", "still here")?;
        friend.listen()?;
        assert_eq!(newest(&mut friend)?.text, "still here");
    }
    Ok(())
}

#[test]
fn a_file_that_is_cancelled_before_it_leaves_does_not_give_its_name_away() -> Result<(), Error> {
    let mut friend = mallory()?;
    let wrong = friend
        .client
        .device()
        .send_bytes("mallory", "wrong.pdf", b"secret")?;
    friend
        .client
        .device()
        .send_bytes("mallory", "right.pdf", b"public")?;
    // As a running client does at once, also while it is offline.
    friend.client.refresh()?;
    friend.client.device().cancel_file(wrong)?;
    friend.listen()?;

    let heard = String::from_utf8_lossy(&friend.heard.concat()).into_owned();
    let words = ["wrong.pdf", "right.pdf"];
    assert_eq!(words.map(|word| heard.contains(word)), [false, true]);
    Ok(())
}

#[test]
fn a_removal_that_is_cut_short_leaves_no_shifted_file_and_can_be_finished() -> Result<(), Error> {
    let mut friend = mallory()?;
    friend.send_message(&offer(0, 4))?;
    friend.send_file_cell(&chunk(0, 0, b"ab"))?;
    friend.send_file_cell(&chunk(0, 2, b"cd"))?;
    let device = friend.client.device();
    let mut first_part_gone = Changes::default();
    first_part_gone.file_parts.rows.insert((1, 0), None);
    assert_eq!(device.file_bytes(1)?, b"abcd");
    device.store().save(&first_part_gone)?;
    assert_eq!(device.file_bytes(1)?, b"");

    let id = device.send_bytes("mallory", "f", b"ours")?;
    let mut all_but_the_bytes =
        device.write(|account| (account.disconnect("mallory")).map(|()| account.take_changes()))?;
    all_but_the_bytes.file_parts.cleared.clear();
    device.store().save(&all_but_the_bytes)?;
    assert_eq!(device.file_bytes(id)?, b"ours");
    device.disconnect("mallory")?;
    assert_eq!(device.file_bytes(id)?, b"");
    Ok(())
}
