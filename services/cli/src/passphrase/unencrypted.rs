//! An account on a real cluster is in the clear only if its user has said so.

use std::{
    fs,
    io::{self, IsTerminal, Write},
    path::Path,
    time::Duration,
};

use anyhow::Context;
use pingpong_client::{Home, Profile};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::getpgrp,
    termios::tcgetpgrp,
};

use super::{CURRENT, choose, write_private};
use crate::{advice::explain, terminal::note};

/// Files in the home rather than rows, so that the choice does not travel with an export.
const CHOSEN: &str = "unencrypted";
const UNANSWERED: &str = "unencrypted.asked";

/// A program may have a terminal that nobody looks at. It is held up this long, once a day.
const ANSWER_SECONDS: i64 = 30;
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(24 * 3600);

/// The passphrase that a new home must have. `None` on a simulated cluster.
pub(crate) fn required_passphrase(profile: &Profile) -> anyhow::Result<Option<String>> {
    if profile.is_simulated() {
        return Ok(None);
    }
    let why = "an account on a real cluster needs a passphrase, unless you add --unencrypted";
    choose(CURRENT).context(why).map(Some)
}

/// Notes that the user wants this home in the clear.
pub(crate) fn allow(directory: &Path) -> anyhow::Result<()> {
    let path = directory.join(CHOSEN);
    write_private(&path, "").with_context(|| path.display().to_string())?;
    note("The account is not encrypted: whoever reads its files can be you.");
    Ok(())
}

/// Whether the home is in the clear on a real cluster, and nobody has asked for that.
pub(crate) fn is_unwanted(home: &Home, directory: &Path) -> bool {
    let is_simulated = home.profile().is_simulated();
    !home.is_encrypted() && !is_simulated && !directory.join(CHOSEN).exists()
}

pub(crate) fn encrypt(home: Home, directory: &Path, passphrase: &str) -> anyhow::Result<Home> {
    let home = home.set_passphrase(Some(passphrase))?;
    for name in [CHOSEN, UNANSWERED] {
        fs::remove_file(directory.join(name)).ok();
    }
    super::note_encrypted(directory);
    Ok(home)
}

/// Has a person at a terminal encrypt such a home. A script is only warned, even if it sets the
/// passphrase's variable: its next command, or another script, may not.
pub(super) fn review(home: Home, directory: &Path) -> anyhow::Result<Home> {
    if !is_unwanted(&home, directory) {
        return Ok(home);
    }
    let home = match !home.is_running()? && home.retirement()?.is_none() && agrees(directory)? {
        true => match choose(super::NEW).and_then(|new| encrypt(home, directory, &new)) {
            Ok(encrypted) => return Ok(encrypted),
            Err(cause) => {
                note(format_args!("error: {}", explain(&*cause)));
                Home::open(directory)?
            }
        },
        false => home,
    };
    note(
        "warning: this account is not encrypted. `pingpong passphrase` encrypts it, and \
         `pingpong init --update --unencrypted` ends this warning",
    );
    Ok(home)
}

fn agrees(directory: &Path) -> io::Result<bool> {
    let unanswered = directory.join(UNANSWERED);
    let age = fs::metadata(&unanswered).and_then(|metadata| metadata.modified());
    let age = age.ok().and_then(|time| time.elapsed().ok());
    // What was typed ahead is not meant as an answer.
    if !is_in_foreground() || age.is_some_and(|age| age < ASK_AGAIN_AFTER) || has_input(0)? {
        return Ok(false);
    }
    let question = "This account is not encrypted. Give it a passphrase now? Scripts that use it \
                    will need that too. [Y/n] ";
    io::stderr().write_all(question.as_bytes())?;
    if !has_input(ANSWER_SECONDS)? {
        note("");
        write_private(&unanswered, "").ok();
        return Ok(false);
    }
    let mut answer = String::new();
    let has_line = io::stdin().read_line(&mut answer)? > 0;
    Ok(has_line && matches!(&*answer.trim().to_lowercase(), "" | "y" | "yes"))
}

/// A job in the background would be stopped if it read the terminal.
fn is_in_foreground() -> bool {
    let is_shown = io::stdout().is_terminal() && io::stderr().is_terminal();
    is_shown && tcgetpgrp(io::stdin()).is_ok_and(|group| group == getpgrp())
}

fn has_input(seconds: i64) -> io::Result<bool> {
    let (stdin, tv_sec) = (io::stdin(), seconds);
    let timeout = Timespec { tv_sec, tv_nsec: 0 };
    Ok(poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(&timeout))? > 0)
}
