//! The largest files, and the memory that they take. One test, so that the process is its own.
#![cfg(target_os = "linux")]

use std::fs::{self, File};

use pingpong_attest::Policy;
use pingpong_client::{Error, FileError, Home, MAX_FILE_BYTES, MessageState, Profile};
use pingpong_client_store::Database;
use pingpong_fuzz::{HostileFriend, chunk, offer};
use pingpong_protocol::{FileLane, Parameters};
use pingpong_simulator::Device;

/// The kind of the message that accepts a file.
const ACCEPTED: u8 = 15;
const CHUNK: u32 = 16_000;
/// Less than the limit, since every cell costs a write to the disk.
const RECEIVED: u32 = 4000 * CHUNK;

fn peak_resident_bytes() -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find(|line| line.starts_with("VmHWM:"));
    let kibibytes = line.unwrap().split_whitespace().nth(1).unwrap();
    kibibytes.parse::<usize>().unwrap() << 10
}

#[test]
fn a_large_file_is_never_whole_in_memory_at_either_end() -> Result<(), Error> {
    let scratch = tempfile::tempdir().unwrap();
    let parameters = Parameters {
        files: Some(FileLane {
            cell_bytes: 16_384,
            ring_cells: 64,
        }),
        ..Parameters::new("test")
    };
    let addresses = vec!["http://127.0.0.1:1".into()];
    let profile = Profile::new(&parameters, addresses, Policy::simulated());
    let mut home = Home::init(scratch.path(), &profile)?;
    let connection = rusqlite::Connection::open(scratch.path().join("pingpong.db"))?;
    let store = Box::new(Database::new(connection).unwrap());
    let device = Device::open(store, &parameters, &mut rand::rng());
    let mut bob = HostileFriend::of(device, "bob", parameters)?;
    let before = peak_resident_bytes();

    let path = scratch.path().join("large");
    let file = File::create(&path).unwrap();
    file.set_len(MAX_FILE_BYTES as u64 + 1).unwrap();
    assert!(matches!(
        home.send_file("bob", &path),
        Err(Error::Transfer(FileError::TooLarge))
    ));
    file.set_len(MAX_FILE_BYTES as u64).unwrap();
    let id = home.send_file("bob", &path)?;
    bob.listen()?;
    // After the offer's kind and its author's time.
    let tag = &bob.heard.last().unwrap()[5..13];
    bob.send_message(&[&[ACCEPTED], tag].concat())?;
    bob.listen()?;
    let sending = bob.client.device().message(id)?.unwrap().file.unwrap();
    assert_eq!(sending.size, MAX_FILE_BYTES as u64);
    assert!(sending.transferred > 0);

    let (first, mut second) = (offer(0, RECEIVED), offer(1, RECEIVED));
    second[1..9].copy_from_slice(&first[1..9]);
    bob.send_message(&first)?;
    bob.client.device().accept_file(id + 1)?;
    bob.send_message(&second)?;
    for offset in (0..RECEIVED).step_by(CHUNK as usize) {
        bob.send_file_cell(&chunk(1, offset, &[7; CHUNK as usize]))?;
    }
    let received = home.files()?.remove(1).1;
    assert_eq!(received.state, MessageState::Received);
    let saved = home.save_file(received.id, None)?;
    assert_eq!(fs::metadata(saved).unwrap().len(), u64::from(RECEIVED));
    home.remove("bob")?;

    let growth = peak_resident_bytes() - before;
    println!("the peak grew by {} KiB", growth >> 10);
    assert!(growth < 16 << 20);
    Ok(())
}
