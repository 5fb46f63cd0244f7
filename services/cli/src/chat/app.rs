//! Applies the user's actions to the state and to the home.

mod account;
mod commands;
mod copying;
mod dialogs;
mod directory;
mod loading;
mod messages;

use std::mem;

use anyhow::{bail, ensure};
use jiff::tz::TimeZone;
use pingpong_client::{Error, Home, MAX_TEXT_BYTES};
use ratatui::{crossterm::event::Event, layout::Rect};

use super::{
    command::{self, Request, Verb},
    completion::complete,
    editor::Edit,
    input::{Action, interpret},
    layout::Layout,
    state::{Dialog, MAX_PANES, Notice, Pane, State},
};
use crate::advice::explain;

pub(super) struct App {
    home: Home,
    state: State,
    zone: TimeZone,
    /// The terminal, when it was last drawn.
    screen: Rect,
    /// Whether the terminal's window is in front, as far as it tells.
    is_watched: bool,
    has_arrival: bool,
    /// The home's count of those, when the panes were last loaded.
    amendments: i64,
    /// The draft whose unreadable characters the user has been told of.
    garbled: String,
    copies: copying::Copies,
    directory: directory::Watch,
}

/// What only the caller can do.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Effect {
    Quit,
    Repaint,
    Copy(String),
    Reconnect,
}

type Outcome = anyhow::Result<Option<Effect>>;

impl App {
    /// Opens the conversations with `names`, or else the latest.
    pub(super) fn new(home: Home, names: &[String], zone: TimeZone) -> anyhow::Result<Self> {
        let mut app = Self {
            home,
            state: State::new(),
            zone,
            screen: Rect::ZERO,
            is_watched: true,
            has_arrival: false,
            amendments: 0,
            garbled: String::new(),
            copies: copying::Copies::default(),
            directory: directory::Watch::default(),
        };
        app.load()?;
        let latest = app
            .state
            .contacts
            .iter()
            .rev()
            .max_by_key(|c| c.last_message);
        match latest.map(|contact| contact.name.clone()) {
            Some(name) if names.is_empty() => app.open(&name)?,
            _ => names.iter().try_for_each(|name| app.split(name))?,
        }
        (app.state.focus, app.has_arrival) = (0, false);
        Ok(app)
    }

    pub(super) fn home(&self) -> &Home {
        &self.home
    }

    pub(super) fn state(&self) -> &State {
        &self.state
    }

    pub(super) fn keep_to_ascii(&mut self, locale: &str) {
        self.state.is_ascii = true;
        self.state.inform(format!(
            "The locale {locale} is not UTF-8, so only ASCII is shown. If this terminal reads UTF-8, \
             start chat with LC_ALL=C.UTF-8."
        ));
    }

    pub(super) fn handle(&mut self, event: Event) -> Option<Effect> {
        let outcome = match interpret(event)? {
            Action::Quit => return Some(Effect::Quit),
            Action::Repaint => return Some(Effect::Repaint),
            Action::Watch(is_watched) => {
                self.is_watched = is_watched;
                return None;
            }
            action => {
                self.state.notice = None;
                match self.state.dialog.take() {
                    Some(Dialog::Passphrase(asked)) => {
                        self.answer_passphrase(asked, action).map(|()| None)
                    }
                    // A paste is no answer, and must not be lost.
                    Some(dialog) if !matches!(action, Action::Paste(_)) => {
                        self.answer(dialog, action)
                    }
                    _ => self.act(action),
                }
            }
        };
        self.mark_target();
        self.or_complain(outcome)?
    }

    fn act(&mut self, action: Action) -> Outcome {
        let pane = self.state.pane_mut();
        match action {
            Action::Edit(edit) => pane.draft.apply(edit),
            Action::Paste(text) => self.paste(text)?,
            Action::Submit => return self.submit(),
            Action::Tab(_) if command::is_command(pane.draft.text()) => self.complete(),
            Action::Tab(step) => {
                let (focus, count) = (self.state.focus as isize, self.state.panes.len() as isize);
                self.state.focus = (focus + step).rem_euclid(count) as usize;
            }
            Action::Row(step) => self.move_or_scroll(step),
            Action::Page(step) => pane.conversation.page(step),
            Action::Select(step) => pane.conversation.select(step),
            Action::Switch(step) => {
                if let Some(other) = self.state.others(step < 0).first() {
                    self.open(&other.name.clone())?;
                }
            }
            Action::NextUnread => self.open_unread()?,
            Action::Split => self.split_any()?,
            Action::ClosePane => self.close_pane(),
            Action::Escape => pane.conversation.follow(),
            Action::Interrupt if pane.draft.text().is_empty() => return Ok(Some(Effect::Quit)),
            Action::Interrupt => {
                pane.draft.cut_all();
                self.state
                    .inform("Ctrl-Y puts the draft back. Another Ctrl-C quits.");
            }
            Action::Help => self.show_help(),
            Action::Quit | Action::Repaint | Action::Watch(_) => {}
        }
        Ok(None)
    }

    /// A draft that cannot be carried out stays, so that it can be corrected.
    fn submit(&mut self) -> Outcome {
        let draft = self.state.pane().draft.text().to_owned();
        if draft.trim().is_empty() {
            return Ok(None);
        }
        if draft.contains(char::REPLACEMENT_CHARACTER) && self.garbled != draft {
            self.garbled = draft;
            bail!(
                "some of this did not come as UTF-8; set the terminal to UTF-8, or press Enter \
                 again to take it as it is"
            );
        }
        let request = command::parse(&draft)?;
        // Emptied first, since a command may put another conversation in this pane.
        let typed = mem::take(&mut self.state.pane_mut().draft);
        let done = match request {
            Request::Say(text) => self.say(text),
            Request::Do(verb, argument) => self.carry_out(verb, argument),
        };
        let effect = done.inspect_err(|_| self.state.pane_mut().draft = typed)?;
        self.load().map(|()| effect)
    }

    fn say(&mut self, text: &str) -> Outcome {
        self.send_text(self.name()?, text)?;
        let conversation = &mut self.state.pane_mut().conversation;
        conversation.mark_unread(0);
        conversation.follow();
        Ok(None)
    }

    fn paste(&mut self, text: String) -> anyhow::Result<()> {
        let draft = &mut self.state.pane_mut().draft;
        ensure!(
            draft.text().len() + text.len() <= MAX_TEXT_BYTES,
            Error::TooLong
        );
        match command::invitation_in(&text) {
            Some(_) if command::is(Verb::Accept, &text) => draft.apply(Edit::Insert(text)),
            // Whoever gets a link can use it, so a stray Enter must not send it on.
            Some(link) if draft.text().is_empty() => {
                draft.set("/accept ", &format!(" {link}"));
                self.state.inform(
                    "That is an invitation. Type what you call its sender, then Enter. To pass one \
                     on, write something before you paste.",
                );
            }
            // Words before the link would pass for a part of the name.
            Some(link) if command::is(Verb::Accept, draft.text()) => {
                draft.apply(Edit::Insert(format!(" {link}")));
            }
            _ => draft.apply(Edit::Insert(text)),
        }
        Ok(())
    }

    fn complete(&mut self) {
        let names = self.state.contacts.iter().map(|contact| &*contact.name);
        let (completed, candidates) = complete(self.state.pane().draft.text(), names);
        self.state.pane_mut().draft.set(&completed, "");
        if !candidates.is_empty() {
            self.state.inform(candidates.join("   "));
        }
    }

    fn move_or_scroll(&mut self, step: isize) {
        let layout = Layout::new(self.screen, &self.state);
        let place = layout
            .panes
            .iter()
            .find(|place| place.index == self.state.focus);
        let pane = self.state.pane_mut();
        if !place.is_some_and(|place| pane.draft.move_rows(step, place.draft_columns())) {
            pane.conversation.scroll(step);
        }
    }

    /// Shows a conversation in the focused pane, or focuses the one that has it.
    fn open(&mut self, name: &str) -> anyhow::Result<()> {
        match self.state.pane_of(name) {
            Some(pane) => self.state.focus = pane,
            None => {
                let conversation = self.load_conversation(name)?;
                self.state
                    .replace(self.state.focus, Some(name), conversation);
            }
        }
        Ok(())
    }

    fn open_unread(&mut self) -> anyhow::Result<()> {
        let mut contacts = self
            .state
            .others(false)
            .into_iter()
            .chain(&self.state.contacts);
        match contacts.find(|contact| contact.unread > 0) {
            Some(contact) => self.open(&contact.name.clone())?,
            None => self.state.inform("Nothing is unread."),
        }
        self.state.pane_mut().conversation.follow();
        Ok(())
    }

    fn split(&mut self, name: &str) -> anyhow::Result<()> {
        if self.state.pane().name.is_none() || self.state.pane_of(name).is_some() {
            return self.open(name);
        }
        ensure!(
            self.state.panes.len() < MAX_PANES,
            "{MAX_PANES} conversations are open; Ctrl-X closes this one"
        );
        let conversation = self.load_conversation(name)?;
        self.state.focus += 1;
        self.state.panes.insert(self.state.focus, Pane::default());
        self.state
            .replace(self.state.focus, Some(name), conversation);
        let fitting = Layout::new(self.screen, &self.state).panes.len();
        if !self.screen.is_empty() && fitting < self.state.panes.len() {
            self.state
                .inform("Not all sides fit in this width. Tab goes through them.");
        }
        Ok(())
    }

    fn split_any(&mut self) -> anyhow::Result<()> {
        let others = self.state.others(false);
        match others.iter().find(|c| c.unread > 0).or(others.first()) {
            Some(contact) => self.split(&contact.name.clone()),
            None => bail!("there is no other conversation; /invite NAME starts one"),
        }
    }

    fn close_pane(&mut self) {
        if self.state.panes.len() > 1 {
            self.state.close(self.state.focus);
        }
    }

    /// The focused conversation.
    fn name(&self) -> anyhow::Result<String> {
        match &self.state.pane().name {
            Some(name) => Ok(name.clone()),
            None if self.state.contacts.is_empty() => {
                bail!("you have no friends here yet; start with /invite NAME")
            }
            None => bail!("no conversation is open; Ctrl-N opens one"),
        }
    }

    fn or_complain<T>(&mut self, result: anyhow::Result<T>) -> Option<T> {
        let complain =
            |error: anyhow::Error| self.state.notice = Some(Notice::Error(explain(&*error)));
        result.map_err(complain).ok()
    }
}
