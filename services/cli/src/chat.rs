//! `chat`: the terminal messenger.
//!
//! [`input`] turns a key into an action, the [`app`] applies it to the home and to the [`state`],
//! and [`draw`] shows the state. Messages go in and out through the home, as they do for `send`
//! and `history`. The network belongs to other threads, in [`presence`], which never wait for this one.

mod app;
mod command;
mod completion;
mod conversation;
mod draw;
mod editor;
mod input;
mod layout;
mod presence;
mod repaint;
mod screen;
mod state;
#[cfg(test)]
mod tests;
mod text;

use std::{
    env,
    io::{self, IsTerminal},
    iter,
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{anyhow, ensure};
use jiff::tz::TimeZone;
use pingpong_client::Home;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use self::{
    app::{App, Effect},
    presence::Presence,
    screen::Screen,
};
use crate::terminal::note;

/// How soon a change in the home is shown.
const POLL: Duration = Duration::from_millis(50);
/// How soon it is noticed that `run` has died, which changes nothing in the home.
const STATUS_POLL: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub(crate) struct Chat {
    /// The conversations to open, side by side [default: the latest]
    #[arg(value_name = "NAME", num_args = 0..=state::MAX_PANES)]
    names: Vec<String>,

    /// Ring the terminal's bell when a message arrives out of sight
    #[arg(long)]
    bell: bool,
}

impl Chat {
    pub(crate) fn run(self, home: Home) -> anyhow::Result<()> {
        ensure!(
            io::stdin().is_terminal()
                && io::stdout().is_terminal()
                && env::var_os("TERM").is_none_or(|name| name != "dumb"),
            "chat needs a terminal; in a script, use `run`, `send` and `history`"
        );
        let stop = Arc::new(AtomicBool::new(false));
        for signal in [SIGHUP, SIGINT, SIGQUIT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&stop))?;
        }
        let mut app = App::new(home, &self.names, TimeZone::system())?;
        let mut presence = Presence::default();

        let mut screen = Screen::enter()?;
        let show = AssertUnwindSafe(|| self.show(&mut screen, &mut app, &mut presence, &stop));
        let shown = panic::catch_unwind(show);
        drop(screen);

        // A friend's message may be the cause, and then hanging up would show when it was read.
        if shown.is_err() && presence.is_here() {
            note("You are still online, so that this moment does not show. Ctrl-C stops that.");
            while !stop.load(Ordering::Relaxed) {
                thread::sleep(POLL);
            }
        }
        let left = presence.leave();
        let left = app.finish_copies().and(left);
        match shown.map_err(|_| anyhow!("the messenger failed; no message is lost"))? {
            // A terminal that has been closed cannot be written to.
            Err(error) if !stop.load(Ordering::Relaxed) => Err(error.into()),
            _ => left,
        }
    }

    /// Fails only if the terminal does. All other trouble is shown, and the session goes on.
    fn show(
        &self,
        screen: &mut Screen,
        app: &mut App,
        presence: &mut Presence,
        stop: &AtomicBool,
    ) -> io::Result<()> {
        let colour = env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let (mut is_stale, mut status_due) = (true, Instant::now());
        while !stop.load(Ordering::Relaxed) {
            is_stale |= app.refresh() | app.refresh_copies();
            if Instant::now() >= status_due {
                presence.keep_up(app.home());
                is_stale |= app.refresh_status(presence.trouble(), presence.is_here());
                status_due = Instant::now() + STATUS_POLL;
            }
            if is_stale {
                screen.draw(|frame| {
                    app.fit(frame.area());
                    draw::draw(frame, app.state(), colour);
                })?;
            }
            if app.take_arrival() && self.bell {
                screen.ring()?;
            }

            let first = screen.event(POLL);
            is_stale = first.is_some();
            // All that is waiting, so that a burst of keys costs one drawing.
            let rest = iter::from_fn(|| screen.event(Duration::ZERO));
            for event in Vec::from_iter(first.into_iter().chain(rest)) {
                match app.handle(event?) {
                    Some(Effect::Quit) => return Ok(()),
                    Some(Effect::Repaint) => screen.forget()?,
                    Some(Effect::Copy(text)) => screen.copy(&text)?,
                    Some(Effect::Reconnect) => presence.forgive(),
                    None => {}
                }
            }
        }
        Ok(())
    }
}
