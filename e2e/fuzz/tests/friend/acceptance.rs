//! The limits on a friend's files hold whatever that friend's program does.

use pingpong_client_core::{
    Error, FileError, MAX_UNASKED_FILE_BYTES,
    MessageState::{self, Cancelled, Offered, Received, Receiving},
};
use pingpong_fuzz::{HostileFriend, chunk, offer};

use crate::mallory;

const LARGEST: u32 = MAX_UNASKED_FILE_BYTES as u32;

/// Each file's state, and the bytes of it that are on disk.
fn files(friend: &mut HostileFriend) -> Result<Vec<(MessageState, u64)>, Error> {
    let files = friend.client.device().files()?.into_iter();
    Ok(files
        .map(|(_, it)| (it.state, it.file.unwrap().transferred))
        .collect())
}

/// Offers file 0 under another number.
fn offer_again(number: u32, size: u32) -> Vec<u8> {
    let mut message = offer(number, size);
    message[1..9].fill(0);
    message
}

#[test]
fn a_file_over_16_mib_takes_no_byte_until_it_is_accepted_and_then_only_its_size()
-> Result<(), Error> {
    let mut friend = mallory()?;
    let mut offer_and_send = |number, size, is_accepted| {
        if is_accepted {
            friend.client.device().accept_file(1)?;
        }
        friend.send_message(&offer_again(number, size))?;
        friend.send_file_cell(&chunk(number, 0, b"1234"))?;
        files(&mut friend)
    };
    assert_eq!(offer_and_send(0, LARGEST + 1, false)?, [(Offered, 0)]);
    assert_eq!(offer_and_send(1, LARGEST + 1, false)?, [(Offered, 0)]);
    assert_eq!(offer_and_send(2, LARGEST + 2, true)?, [(Receiving, 0)]);
    assert_eq!(offer_and_send(3, LARGEST + 1, false)?, [(Receiving, 4)]);
    assert!(matches!(
        offer_and_send(4, 1, true),
        Err(Error::File(FileError::WrongState { id: 1, .. }))
    ));
    Ok(())
}

#[test]
fn after_64_mib_in_a_day_no_kind_of_file_is_taken_unasked_even_after_a_restart() -> Result<(), Error>
{
    let mut friend = mallory()?;
    (0..4).try_for_each(|number| friend.send_message(&offer(number, LARGEST)))?;
    let mut friend = friend.restart_victim()?;
    friend.send_file_cell(&chunk(4, 0, b"1"))?;
    friend.send_message(&offer(4, 1))?;
    friend.send_message(&offer(5, 0))?;
    let inline = [&[3][..], &[9; 8], &1_u32.to_le_bytes(), b"a.bin"].concat();
    friend.send_message(&inline)?;
    let found = files(&mut friend)?;
    assert_eq!(found[..4], [(Receiving, 0); 4]);
    assert_eq!(found[4..], [(Offered, 0), (Offered, 0), (Cancelled, 0)]);

    friend.client.device().accept_file(6)?;
    assert_eq!(files(&mut friend)?[5], (Received, 0));
    Ok(())
}
