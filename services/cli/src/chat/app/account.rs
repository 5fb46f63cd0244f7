//! The commands about the user's devices and backups.

use std::mem;

use anyhow::ensure;
use zeroize::Zeroizing;

use super::App;
use crate::{
    backup,
    chat::{
        editor::{Edit, Reach},
        input::Action,
        paths,
        state::{Dialog, Invitation, Passphrase, Question},
    },
    devices,
};

impl App {
    pub(super) fn show_devices(&mut self) -> anyhow::Result<()> {
        let devices = self.home.devices()?;
        self.show_page(
            "Devices",
            devices.iter().map(|it| ("", devices::describe(it))),
        );
        Ok(())
    }

    pub(super) fn link_device(&mut self, name: &str) -> anyhow::Result<()> {
        let link = self.home.link_device(name)?;
        self.show_link(Invitation {
            name: name.into(),
            is_for_device: true,
            code: self.code_of(&link)?,
            link,
        });
        Ok(())
    }

    pub(super) fn ask_to_unlink(&mut self, name: &str) {
        self.state.dialog = Some(Dialog::Question {
            text: devices::removal_question(name),
            about: Question::Unlink(name.into()),
        });
    }

    pub(super) fn ask_for_backup(&mut self, file: &str) -> anyhow::Result<()> {
        self.state.dialog = Some(Dialog::Passphrase(Passphrase {
            file: paths::folder(file),
            is_new: !self.home.has_recovery_key()?,
            typed: Zeroizing::default(),
            first: None,
        }));
        Ok(())
    }

    /// Nothing that is typed or pasted here reaches the draft or the screen.
    pub(super) fn answer_passphrase(
        &mut self,
        mut asked: Passphrase,
        action: Action,
    ) -> anyhow::Result<()> {
        match action {
            Action::Edit(Edit::Insert(text)) => asked.typed.push_str(&text),
            Action::Paste(text) => asked.typed.push_str(text.trim_end_matches('\n')),
            Action::Edit(Edit::Delete(Reach::Left)) => drop(asked.typed.pop()),
            Action::Escape | Action::Interrupt => return Ok(()),
            Action::Submit if asked.is_new && asked.first.is_none() => {
                asked.first = Some(mem::take(&mut asked.typed));
            }
            Action::Submit => {
                let is_same = asked.first.is_none_or(|first| first == asked.typed);
                ensure!(is_same, "the two passphrases differ; no backup was made");
                let reach = self.home.backup(&asked.file, &asked.typed)?;
                self.show_page("Backup", [("", backup::report(&asked.file, &reach))]);
                return Ok(());
            }
            _ => {}
        }
        self.state.dialog = Some(Dialog::Passphrase(asked));
        Ok(())
    }
}
