//! The commands that act on one message, and how that message is chosen.

use anyhow::Context;
use pingpong_client::{Direction, MessageId};

use super::App;
use crate::{
    amend,
    chat::{
        command::{self, Verb},
        conversation::{Entry, Kind},
        state::{Dialog, Question},
    },
};

impl App {
    /// Marks a message as soon as a command needs one, so that a new arrival cannot take its place.
    pub(super) fn mark_target(&mut self) {
        let pane = self.state.pane_mut();
        let wanted = command::verb_of(pane.draft.text()).and_then(usual_target);
        pane.conversation.suggest(wanted);
    }

    pub(super) fn reply(&mut self, text: &str) -> anyhow::Result<()> {
        let (name, id) = (self.name()?, self.target()?);
        self.home.reply(&name, id, text)?;
        self.state.pane_mut().conversation.follow();
        Ok(())
    }

    pub(super) fn react(&mut self, emoji: &str) -> anyhow::Result<()> {
        let id = self.target()?;
        self.home
            .react(id, Some(emoji).filter(|it| !it.is_empty()))?;
        self.state.pane_mut().conversation.deselect();
        Ok(())
    }

    /// With no new text, it puts the old one into the draft.
    pub(super) fn edit(&mut self, text: &str) -> anyhow::Result<()> {
        let id = self.target()?;
        if text.is_empty() {
            let old = self.home.message(id)?.context("that message is gone")?.text;
            self.state.pane_mut().draft.set(&format!("/edit {old}"), "");
            return Ok(());
        }
        self.home.edit(id, text)?;
        self.state.pane_mut().conversation.deselect();
        Ok(())
    }

    pub(super) fn ask_to_delete(&mut self, for_all: bool) -> anyhow::Result<()> {
        let id = self.target()?;
        self.state.dialog = Some(Dialog::Question {
            text: amend::question(&self.home, id, for_all)?,
            about: Question::Delete { id, for_all },
        });
        self.state.pane_mut().conversation.deselect();
        Ok(())
    }

    fn target(&self) -> anyhow::Result<MessageId> {
        let selected = self.state.pane().conversation.selected();
        selected.context("no message is marked; choose one with Shift-↑ or Ctrl-R")
    }
}

/// Which messages a command takes, if the user has chosen none: the lowest such one in view.
fn usual_target(verb: Verb) -> Option<fn(&Entry) -> bool> {
    Some(match verb {
        Verb::Reply | Verb::React => |it| it.direction == Direction::In && it.kind.is_said(),
        Verb::Edit => |it| it.direction == Direction::Out && it.kind == Kind::Text,
        Verb::Unsend => |it| it.direction == Direction::Out && it.kind.is_said(),
        Verb::Delete => |_| true,
        _ => return None,
    })
}
