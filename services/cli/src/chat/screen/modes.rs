//! Takes the terminal, and puts it back as it was however the messenger ends.
//!
//! Nothing is asked of the terminal, so one that answers no query, or knows none of these modes, works.

use std::{
    io, panic,
    sync::{Mutex, PoisonError},
    thread,
};

use ratatui::crossterm::{
    cursor::{MoveTo, Show},
    event::{DisableBracketedPaste, DisableFocusChange, EnableBracketedPaste, EnableFocusChange},
    queue,
    terminal::{
        Clear, ClearType, DisableLineWrap, EnableLineWrap, EnterAlternateScreen,
        LeaveAlternateScreen,
    },
};
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcsetattr};

use super::output::Output;

/// What to put back, while the terminal is taken.
static ORIGINAL: Mutex<Option<Termios>> = Mutex::new(None);

/// Dropping it gives the terminal back, and so does a panic of this thread, before its report.
pub(super) struct Modes {
    raw: Termios,
}

impl Modes {
    pub(super) fn take() -> io::Result<Self> {
        let original = tcgetattr(io::stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        let (report, drawer) = (panic::take_hook(), thread::current().id());
        panic::set_hook(Box::new(move |info| {
            if thread::current().id() == drawer {
                restore().ok();
            }
            report(info);
        }));
        *ORIGINAL.lock().unwrap_or_else(PoisonError::into_inner) = Some(original);
        let modes = Self { raw };
        modes.set().map(|()| modes)
    }

    /// Also needed after the process has been stopped, since a shell then sets its own.
    pub(super) fn set(&self) -> io::Result<()> {
        tcsetattr(io::stdin(), OptionalActions::Now, &self.raw)?;
        let mut output = Output::default();
        // Without wrapping, a character that the terminal draws wider than we think spoils one row.
        queue!(
            output,
            EnterAlternateScreen,
            DisableLineWrap,
            EnableBracketedPaste,
            EnableFocusChange
        )?;
        output.send()
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        restore().ok();
    }
}

fn restore() -> io::Result<()> {
    let original = (ORIGINAL.lock().unwrap_or_else(PoisonError::into_inner)).take();
    let Some(original) = original else {
        return Ok(());
    };
    let mut output = Output::default();
    // Cleared first, or a terminal with no alternate screen would keep the conversation.
    queue!(
        output,
        DisableFocusChange,
        DisableBracketedPaste,
        EnableLineWrap,
        MoveTo(0, 0),
        Clear(ClearType::All),
        LeaveAlternateScreen,
        Show
    )?;
    let sent = output.send();
    tcsetattr(io::stdin(), OptionalActions::Now, &original)?;
    sent
}
