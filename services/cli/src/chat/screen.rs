//! Draws on the real terminal.

mod modes;
mod output;
mod size;

use std::{
    env,
    io::{self, IsTerminal, Write},
    mem,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use anyhow::ensure;
use ratatui::{
    Frame, Terminal, TerminalOptions, Viewport,
    backend::CrosstermBackend,
    buffer::Buffer,
    crossterm::{
        queue,
        terminal::{BeginSynchronizedUpdate, Clear, ClearType, EndSynchronizedUpdate},
    },
    layout::Rect,
};
use signal_hook::consts::{SIGCONT, SIGTSTP, SIGWINCH};

use self::{modes::Modes, output::Output};
use super::repaint::repaint_doubtful_rows;

pub(super) struct Screen {
    terminal: Terminal<CrosstermBackend<Output>>,
    output: Output,
    drawn: Buffer,
    modes: Modes,
    was_stopped: Arc<AtomicBool>,
    was_resized: Arc<AtomicBool>,
}

impl Screen {
    /// Fails with the cause if there is nothing to draw on.
    pub(super) fn check() -> anyhow::Result<()> {
        const REMEDY: &str = "in a script, use `run`, `send` and `history`";
        ensure!(
            io::stdin().is_terminal(),
            "chat needs a terminal, and standard input is not one; {REMEDY}"
        );
        ensure!(
            io::stdout().is_terminal(),
            "chat needs a terminal, and standard output is not one; {REMEDY}"
        );
        ensure!(
            env::var_os("TERM").is_none_or(|name| name != "dumb"),
            "chat needs a terminal that can move its cursor, and TERM is dumb; if this one can, \
             set TERM=xterm, and otherwise use `run`, `send` and `history`"
        );
        Ok(())
    }

    pub(super) fn enter() -> io::Result<Self> {
        let flag = |signal| {
            let flag = Arc::new(AtomicBool::new(false));
            signal_hook::flag::register(signal, Arc::clone(&flag)).map(|_| flag)
        };
        // Caught and never looked at, since suspending would stop the cover traffic.
        flag(SIGTSTP)?;
        let output = Output::default();
        Ok(Self {
            terminal: blank_terminal(&output, size::area()?)?,
            output,
            drawn: Buffer::default(),
            modes: Modes::take()?,
            was_stopped: flag(SIGCONT)?,
            was_resized: flag(SIGWINCH)?,
        })
    }

    /// Follows what has happened to the terminal. Returns whether it must be drawn again.
    pub(super) fn refresh(&mut self) -> io::Result<bool> {
        let was_stopped = self.was_stopped.swap(false, Ordering::Relaxed);
        if was_stopped {
            self.modes.set()?;
        }
        // Only a controlling terminal sends the signal, so the size is compared too.
        let is_spoilt = self.was_resized.swap(false, Ordering::Relaxed)
            || was_stopped
            || size::area()? != self.terminal.get_frame().area();
        if is_spoilt {
            self.forget()?;
        }
        Ok(is_spoilt)
    }

    pub(super) fn draw(&mut self, draw: impl FnOnce(&mut Frame<'_>)) -> io::Result<()> {
        queue!(self.output, BeginSynchronizedUpdate)?;
        let drawn = self.terminal.draw(draw)?.buffer.clone();
        let before = mem::replace(&mut self.drawn, drawn);
        repaint_doubtful_rows(self.terminal.backend_mut(), &before, &self.drawn)?;
        queue!(self.output, EndSynchronizedUpdate)?;
        self.output.send()
    }

    /// Makes the next drawing a whole one.
    pub(super) fn forget(&mut self) -> io::Result<()> {
        self.drawn.reset();
        self.terminal = blank_terminal(&self.output, size::area()?)?;
        Ok(())
    }

    pub(super) fn ring(&mut self) -> io::Result<()> {
        self.write("\x07")
    }

    /// Asks the terminal to put `text` on the clipboard (OSC 52). Not every terminal will.
    pub(super) fn copy(&mut self, text: &str) -> io::Result<()> {
        let encoded = data_encoding::BASE64.encode(text.as_bytes());
        self.write(&format!("\x1b]52;c;{encoded}\x07"))
    }

    fn write(&mut self, sequence: &str) -> io::Result<()> {
        self.output.write_all(sequence.as_bytes())?;
        self.output.send()
    }
}

/// With a fixed area, since ratatui would believe any size that the terminal reports.
fn blank_terminal(output: &Output, area: Rect) -> io::Result<Terminal<CrosstermBackend<Output>>> {
    let mut backend = CrosstermBackend::new(output.clone());
    queue!(backend, Clear(ClearType::All))?;
    let viewport = Viewport::Fixed(area);
    Terminal::with_options(backend, TerminalOptions { viewport })
}
