//! A friend who holds the conversation's keys, and misuses the file lane.

mod common;

use pingpong_client::{Error, Home, HostileFriend, MAX_FILE_BYTES, MessageState};
use pingpong_protocol::Parameters;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use crate::common::{chunk, offer, profile};

fn mallory(home: impl FnOnce(&Parameters) -> Result<Home, Error>) -> Result<HostileFriend, Error> {
    let parameters = Parameters {
        friends: 64,
        ..Parameters::new("test")
    };
    HostileFriend::of(home(&parameters)?, "mallory", parameters)
}

fn in_memory(parameters: &Parameters) -> Result<Home, Error> {
    Home::in_memory(&profile(parameters), &mut rand::rng())
}

fn newest_text(friend: &mut HostileFriend) -> Result<String, Error> {
    let mut newest = friend.client.home().history_before("mallory", None, 1)?;
    Ok(newest.remove(0).text)
}

#[test]
fn chunks_that_come_early_twice_or_overlapping_make_the_file_once() -> Result<(), Error> {
    let mut friend = mallory(in_memory)?;
    let bytes = b"0123456789";
    for range in [6..10, 2..7, 6..10] {
        friend.send_file_cell(&chunk(3, range.start as u32, &bytes[range]))?;
    }
    let mut friend = friend.restart_victim()?;
    friend.send_message(&offer(3, 10))?;
    friend.send_cell(&chunk(3, 0, &bytes[..3]))?;
    friend.send_cell(&chunk(3, 0, b"too late"))?;

    let (home, folder) = (friend.client.home(), tempfile::tempdir().unwrap());
    let id = home.files()?[0].1.id;
    let path = home.save_file(id, Some(folder.path()))?;
    assert_eq!(std::fs::read(path).unwrap(), bytes);
    Ok(())
}

#[test]
fn chunks_of_no_file_and_oversized_pieces_fill_only_a_bounded_room() -> Result<(), Error> {
    let directory = tempfile::tempdir().unwrap();
    let mut friend = mallory(|parameters| Home::init(directory.path(), &profile(parameters)))?;
    for offset in 0..1200 {
        friend.send_file_cell(&chunk(7, offset, &[0; 4000]))?;
    }
    let oversized = [&[6, 9, 0, 0, 0, 1][..], &4000_u16.to_le_bytes(), &[0; 4000]].concat();
    friend.send_file_cell(&oversized)?;

    let database = rusqlite::Connection::open(directory.path().join("pingpong.db"))?;
    let number = |query| database.query_row(query, [], |row| row.get::<_, u32>(0));
    let held = || number("SELECT ifnull(sum(length(sealed)), 0) FROM incoming_chunks");
    assert!((4_000_000..=4 << 20).contains(&held()?));
    assert_eq!(number("SELECT count(*) FROM incoming_pieces")?, 0);
    friend.send_message(&offer(8, 1))?;
    assert_eq!(held()?, 0, "number 7 can no longer be offered");
    Ok(())
}

#[test]
fn an_offer_that_is_too_large_repeats_a_number_or_is_one_too_many_makes_no_file()
-> Result<(), Error> {
    let mut friend = mallory(in_memory)?;
    friend.send_message(&offer(1, 10))?;
    for bad in [
        offer(2, MAX_FILE_BYTES as u32 + 1),
        offer(1, 10),
        offer(u32::MAX, 10),
    ] {
        friend.send_message(&bad)?;
        assert_eq!(
            newest_text(&mut friend)?,
            "[a message that could not be read]"
        );
    }
    (2..4100).try_for_each(|number| friend.send_message(&offer(number, 10)))?;
    assert_eq!(friend.client.home().files()?.len(), 4096);
    Ok(())
}

#[test]
fn a_file_takes_no_byte_beyond_its_size_and_none_under_another_key() -> Result<(), Error> {
    let mut friend = mallory(in_memory)?;
    friend.send_message(&offer(0, 4))?;
    friend.send_file_cell(&chunk(0, 0, b"12345"))?;
    let mut forged = chunk(0, 0, b"1234");
    forged[12] ^= 1;
    friend.send_file_cell(&forged)?;
    let message = friend.client.home().files()?.remove(0).1;
    assert_eq!(message.state, MessageState::Receiving);
    assert_eq!(message.file.unwrap().transferred, 0);
    Ok(())
}

#[test]
fn cells_of_every_kind_with_extreme_numbers_leave_the_client_working() -> Result<(), Error> {
    for seed in 0..20 {
        let (mut friend, mut rng) = (mallory(in_memory)?, StdRng::seed_from_u64(seed));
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
                        .home()
                        .send_bytes("mallory", "f", &[1; 9000])?,
                ),
                3 => friend.client.home().send("mallory", &"x".repeat(2000))?,
                4 => friend.listen()?,
                5 => friend = friend.restart_victim()?,
                6..9 => friend.send_cell(&cell)?,
                _ => friend.send_file_cell(&cell)?,
            }
        }
        let mut friend = friend.restart_victim()?;
        friend.client.home().send("mallory", "still here")?;
        friend.listen()?;
        assert_eq!(newest_text(&mut friend)?, "still here");
    }
    Ok(())
}
