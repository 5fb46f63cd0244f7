//! An input that goes on and on is refused by name, long before its end.

use std::{
    fs,
    io::Write,
    iter,
    process::{Command, Stdio},
};

use anyhow::Result;
use pingpong_attest::{Platform, SimulatedPlatform};

use crate::{assert_says, cluster, pingpong_path};

static PIECE: [u8; 1 << 16] = [b'a'; 1 << 16];
const OFFERED_BYTES: usize = 64 << 20;
/// The largest limit, and what a pipe holds.
const READ_BYTES: usize = 3 << 20;

#[test]
fn an_oversized_profile_quote_text_or_link_is_refused_without_being_read() -> Result<()> {
    let cluster = cluster("")?;
    cluster.user("alice")?.ok(&["invite", "bob"])?;
    let platform = SimulatedPlatform::default();
    let collateral = platform.collateral(1_800_000_000)?.unwrap();
    fs::write(cluster.path("quote"), platform.quote(&[0; 64])?)?;
    fs::write(cluster.path("collateral"), collateral.to_json())?;

    for (arguments, expected) in [
        (
            "--home new init --profile /dev/stdin",
            "larger than 1048576 bytes",
        ),
        ("--home alice send bob -", "the limit is 262144 bytes"),
        ("--home alice accept carol -", "the limit is 1 MiB"),
        (
            "attest verify --quote /dev/stdin --collateral collateral",
            "the quote is over 1 MiB",
        ),
        (
            "attest verify --quote quote --collateral /dev/stdin",
            "over 1 MiB",
        ),
        (
            "attest verify --quote quote --collateral collateral --policy /dev/stdin",
            "over 1 MiB",
        ),
    ] {
        let mut child = Command::new(pingpong_path())
            .args(arguments.split(' '))
            .current_dir(cluster.path(""))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let mut input = child.stdin.take().unwrap();
        let taken = iter::repeat_n(&PIECE, OFFERED_BYTES / PIECE.len())
            .take_while(move |piece| input.write_all(*piece).is_ok())
            .count();
        let output = child.wait_with_output()?;
        assert_eq!(output.status.code(), Some(1), "{arguments}");
        assert!(taken * PIECE.len() <= READ_BYTES, "{arguments}");
        assert_says(
            &String::from_utf8([output.stdout, output.stderr].concat())?,
            expected,
        );
    }
    Ok(())
}
