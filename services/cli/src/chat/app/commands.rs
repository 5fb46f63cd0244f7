//! What each command does.

use anyhow::{Context, bail};
use pingpong_client::{Member, MessageId, MessageState, Verification, names};

use super::{App, Effect, Outcome};
use crate::{
    chat::{
        command::{Verb, split_at_link},
        conversation::{Entry, Kind},
        paths,
        state::{Dialog, Invitation, Link, Question},
    },
    disappear::Lifetime,
    files, groups,
    invitations::qr_code,
};

impl App {
    pub(super) fn carry_out(&mut self, verb: Verb, argument: &str) -> Outcome {
        match verb {
            Verb::Invite => self.invite(argument)?,
            Verb::Link => self.show_invitation(&self.name()?)?,
            Verb::Accept => self.accept(argument)?,
            Verb::Open => self.open(argument)?,
            Verb::Split if argument.is_empty() => self.split_any()?,
            Verb::Split => self.split(argument)?,
            Verb::Close => self.close_pane(),
            Verb::File => {
                self.send_files(self.name()?, paths::files(argument)?)?;
                self.state.pane_mut().conversation.follow();
            }
            Verb::Save => self.save_file_in_view(argument)?,
            Verb::Take => {
                let file = self.file_in_view(|entry| entry.state == MessageState::Offered);
                self.home
                    .accept_file(file.context("no file in view waits to be accepted")?)?;
            }
            Verb::Cancel => {
                let file = self.file_in_view(|entry| files::can_cancel(entry.state));
                self.home
                    .cancel_file(file.context("no file in view is under way")?)?;
            }
            Verb::Reply => self.reply(argument)?,
            Verb::React => self.react(argument)?,
            Verb::Edit => self.edit(argument)?,
            Verb::Delete => self.ask_to_delete(false)?,
            Verb::Unsend => self.ask_to_delete(true)?,
            Verb::Search => self.show_search(argument)?,
            Verb::Disappear => {
                let Lifetime(lifetime) = argument.parse().map_err(anyhow::Error::msg)?;
                self.home.set_lifetime(&self.name()?, lifetime)?;
            }
            Verb::Mute => {
                let contact = self.home.contact(&self.name()?)?;
                self.home.set_muted(&contact.name, !contact.is_muted)?;
            }
            Verb::Verify => {
                let contact = self.home.contact(&self.name()?)?;
                let is_verified = contact.verification == Verification::Verified;
                self.home.set_verified(&contact.name, !is_verified)?;
            }
            Verb::Safety => self.show_safety_number()?,
            Verb::Rename => self.rename(argument)?,
            Verb::Remove => self.ask_to_remove()?,
            Verb::Group => {
                self.home.create_group(argument)?;
                self.open_new(argument)?;
                self.state.inform(
                    "/add NAME as NICKNAME brings a friend in. The others see only the nickname.",
                );
            }
            Verb::Add => self.add_member(argument)?,
            Verb::Kick => self.home.remove_member(&self.name()?, argument)?,
            Verb::Admin => {
                let group = self.name()?;
                let is_it = |it: &Member| names::same(groups::member_name(it), argument);
                let is_admin = self
                    .home
                    .members(&group)?
                    .iter()
                    .any(|it| is_it(it) && it.is_admin);
                self.home.set_admin(&group, argument, !is_admin)?;
            }
            Verb::Nick => self.home.set_nickname(&self.name()?, argument)?,
            Verb::Befriend => {
                let member = Some(argument).filter(|it| !it.is_empty());
                self.state
                    .inform(groups::offered(self.home.connect(&self.name()?, member)?));
            }
            Verb::Name
            | Verb::Release
            | Verb::Find
            | Verb::FindAll
            | Verb::Request
            | Verb::Requests
            | Verb::Approve
            | Verb::Ignore
            | Verb::Block
            | Verb::Unblock
            | Verb::Apply
            | Verb::Trust
            | Verb::Distrust => return self.use_directory(verb, argument),
            Verb::Devices => self.show_devices()?,
            Verb::Device => self.link_device(argument)?,
            Verb::Unlink => self.ask_to_unlink(argument),
            Verb::Backup => self.ask_for_backup(argument)?,
            Verb::Members => self.show_members()?,
            Verb::Leave => self.ask_to_leave()?,
            Verb::Status => self.show_status()?,
            Verb::Connect => return self.connect(),
            Verb::Help => self.show_help(),
            Verb::Quit => return Ok(Some(Effect::Quit)),
        }
        Ok(None)
    }

    /// Does what [`Dialog::Question`] asked about.
    pub(super) fn confirm(&mut self, question: &Question) -> anyhow::Result<()> {
        match *question {
            Question::Remove(ref name) => self.home.remove(name)?,
            Question::Unlink(ref name) => self.home.remove_device(name)?,
            Question::Leave(ref name) => self.home.leave_group(name)?,
            Question::Delete { id, for_all: true } => self.home.delete_for_all(id)?,
            Question::Delete { id, .. } => self.home.delete(id)?,
            Question::Claim(ref argument) => self.claim(argument)?,
            Question::Release => self.release()?,
            Question::Ask(ref request) => self.ask(request)?,
        }
        self.load()
    }

    fn ask_to_remove(&mut self) -> anyhow::Result<()> {
        let name = self.name()?;
        let text = match self.home.owns_group(&name)? {
            true => {
                format!("Remove {name}? It ends for everyone, and your history of it is deleted.")
            }
            false => format!("Remove {name}? The conversation is deleted with it, for good."),
        };
        let about = Question::Remove(name);
        self.state.dialog = Some(Dialog::Question { text, about });
        Ok(())
    }

    fn ask_to_leave(&mut self) -> anyhow::Result<()> {
        let name = self.name()?;
        let text = groups::leaving_question(&self.home, &name)?;
        let about = Question::Leave(name);
        self.state.dialog = Some(Dialog::Question { text, about });
        Ok(())
    }

    fn connect(&mut self) -> Outcome {
        match self.state.status.link {
            Link::Stopped(_) => {}
            Link::Online => bail!("you are online already"),
            Link::Connecting | Link::Offline(_) => bail!("it is trying already, and keeps trying"),
        }
        // A new profile is the usual remedy, and /status must not show the old one.
        self.home.reload_profile()?;
        // So that an attempt shows, even one that is refused at once.
        self.state.status.link = Link::Connecting;
        Ok(Some(Effect::Reconnect))
    }

    fn invite(&mut self, name: &str) -> anyhow::Result<()> {
        if self.home.invitation(name)?.is_none() {
            self.home.invite(name)?;
        }
        let name = self.home.resolve_name(name)?;
        self.open_new(&name)?;
        self.show_invitation(&name)
    }

    fn show_invitation(&mut self, name: &str) -> anyhow::Result<()> {
        let link = self.home.invitation(name)?;
        let link = link.context("this conversation has no unanswered invitation")?;
        self.show_link(Invitation {
            name: name.into(),
            is_for_device: false,
            code: self.code_of(&link)?,
            link,
        });
        Ok(())
    }

    pub(super) fn show_link(&mut self, invitation: Invitation) {
        self.state.dialog = Some(Dialog::Invitation {
            invitation,
            code_only: false,
        });
    }

    pub(super) fn code_of(&self, link: &str) -> anyhow::Result<String> {
        match self.state.is_ascii {
            true => Ok("The QR code needs a UTF-8 locale.".into()),
            false => qr_code(link),
        }
    }

    fn accept(&mut self, argument: &str) -> anyhow::Result<()> {
        let (name, link) = split_at_link(argument)
            .filter(|(name, _)| !name.is_empty())
            .context("write it as /accept NAME LINK, with a link that starts with pingpong://")?;
        self.home.accept(name, link, &mut rand::rng())?;
        self.open_new(name)
    }

    fn add_member(&mut self, argument: &str) -> anyhow::Result<()> {
        let (friend, nickname) = match argument.rsplit_once(" as ") {
            Some((friend, nickname)) if self.state.contact(argument).is_none() => {
                (friend.trim(), Some(nickname.trim()))
            }
            _ => (argument, None),
        };
        Ok(self.home.add_member(&self.name()?, friend, nickname)?)
    }

    fn rename(&mut self, new: &str) -> anyhow::Result<()> {
        let old = self.name()?;
        self.home.rename(&old, new)?;
        self.state.pane_mut().name = Some(new.into());
        Ok(())
    }

    fn save_file_in_view(&mut self, folder: &str) -> anyhow::Result<()> {
        let file = self.file_in_view(|entry| entry.state == MessageState::Received);
        let folder = (!folder.is_empty()).then(|| paths::folder(folder));
        let file = file.context("no received file is in view; scroll to one")?;
        self.save_file(file, folder)
    }

    /// The lowest file on the screen that is `wanted`.
    fn file_in_view(&self, wanted: impl Fn(&Entry) -> bool) -> Option<MessageId> {
        let view = self.state.pane().conversation.view().rev();
        let mut entries = view.map(|(bubble, _)| &bubble.entry);
        let file = entries.find(|entry| matches!(entry.kind, Kind::File(_)) && wanted(entry));
        file.map(|entry| entry.id)
    }

    pub(super) fn open_new(&mut self, name: &str) -> anyhow::Result<()> {
        self.load()?;
        self.open(name)
    }
}
