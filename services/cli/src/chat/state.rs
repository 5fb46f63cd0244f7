//! Everything that is on the screen. No I/O.

use std::{collections::HashMap, path::PathBuf};

use pingpong_client::{Contact, MessageId, directory::NewRequest};
use zeroize::Zeroizing;

use super::{conversation::Conversation, editor::Editor};

pub(super) const MAX_PANES: usize = 3;

pub(super) struct State {
    pub(super) contacts: Vec<Contact>,
    /// How many requests to be friends wait.
    pub(super) requests: u32,
    /// From left to right. There is always one.
    pub(super) panes: Vec<Pane>,
    pub(super) focus: usize,
    pub(super) status: Status,
    /// Stays until the next key.
    pub(super) notice: Option<Notice>,
    pub(super) dialog: Option<Dialog>,
    /// Whether the terminal must be sent nothing else.
    pub(super) is_ascii: bool,
    /// The drafts of conversations that are in no pane.
    drafts: HashMap<String, Editor>,
}

#[derive(Default)]
pub(super) struct Pane {
    /// `None` for the welcome, which takes only commands.
    pub(super) name: Option<String>,
    pub(super) conversation: Conversation,
    pub(super) draft: Editor,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Status {
    pub(super) link: Link,
    /// Whether another process keeps the account online.
    pub(super) is_beside_run: bool,
    pub(super) trust: Trust,
    /// Whether the session is still reading what came during an absence.
    pub(super) is_catching_up: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Link {
    #[default]
    Connecting,
    Online,
    /// With the cause. The client keeps trying.
    Offline(String),
    /// With the cause and the remedy. Only the user can mend it.
    Stopped(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) enum Trust {
    /// No entry is connected, so nothing is attested.
    #[default]
    Pending,
    Simulated,
    /// PIR mode, in which there is nothing to attest.
    Nothing,
    Attested {
        signer: String,
        tcb_status: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Notice {
    Info(String),
    Error(String),
}

/// Covers the conversations, and takes the keys.
pub(super) enum Dialog {
    Page {
        title: String,
        /// A heading, or nothing, beside each paragraph.
        items: Vec<(&'static str, String)>,
        scroll: usize,
    },
    Question {
        text: String,
        about: Question,
    },
    Invitation {
        invitation: Invitation,
        /// Whether the QR code has the screen to itself.
        code_only: bool,
    },
    Passphrase(Passphrase),
}

/// A backup's, as far as it has been typed.
pub(super) struct Passphrase {
    pub(super) file: PathBuf,
    /// A new one is typed twice.
    pub(super) is_new: bool,
    pub(super) first: Option<Zeroizing<String>>,
    pub(super) typed: Zeroizing<String>,
}

/// What is done if the user says yes.
pub(super) enum Question {
    Remove(String),
    Leave(String),
    Unlink(String),
    Delete {
        id: MessageId,
        for_all: bool,
    },
    /// A name, and perhaps a voucher after it.
    Claim(String),
    Release,
    Ask(NewRequest),
}

#[derive(Clone)]
pub(super) struct Invitation {
    pub(super) name: String,
    pub(super) is_for_device: bool,
    pub(super) link: String,
    /// Rows of half blocks, whose ink is the light part.
    pub(super) code: String,
}

impl State {
    pub(super) fn new() -> Self {
        Self {
            contacts: Vec::new(),
            requests: 0,
            panes: vec![Pane::default()],
            focus: 0,
            status: Status::default(),
            notice: None,
            dialog: None,
            is_ascii: false,
            drafts: HashMap::new(),
        }
    }

    pub(super) fn pane(&self) -> &Pane {
        &self.panes[self.focus]
    }

    pub(super) fn pane_mut(&mut self) -> &mut Pane {
        &mut self.panes[self.focus]
    }

    pub(super) fn contact(&self, name: &str) -> Option<&Contact> {
        self.contacts.iter().find(|contact| contact.name == name)
    }

    pub(super) fn pane_of(&self, name: &str) -> Option<usize> {
        (self.panes.iter()).position(|pane| pane.name.as_deref() == Some(name))
    }

    pub(super) fn has_draft(&self, name: &str) -> bool {
        (self.drafts.get(name)).is_some_and(|draft| !draft.text().is_empty())
    }

    /// The contacts in no pane, from the focused one onwards or backwards, and round the end.
    pub(super) fn others(&self, backwards: bool) -> Vec<&Contact> {
        let mut others: Vec<_> = self.contacts.iter().collect();
        if backwards {
            others.reverse();
        }
        let focused = |contact: &&Contact| self.pane().name.as_ref() == Some(&contact.name);
        let at = others.iter().position(focused).unwrap_or(0);
        others.rotate_left(at);
        others.retain(|contact| self.pane_of(&contact.name).is_none());
        others
    }

    /// Puts another conversation in a pane. A draft stays with the one that it was written for.
    pub(super) fn replace(&mut self, pane: usize, name: Option<&str>, conversation: Conversation) {
        let new = Pane {
            draft: (name.and_then(|name| self.drafts.remove(name))).unwrap_or_default(),
            name: name.map(Into::into),
            conversation,
        };
        let old = std::mem::replace(&mut self.panes[pane], new);
        self.drafts.extend(old.name.map(|name| (name, old.draft)));
    }

    /// Closes a pane. The last one becomes the welcome.
    pub(super) fn close(&mut self, pane: usize) {
        self.replace(pane, None, Conversation::default());
        if self.panes.len() > 1 {
            self.panes.remove(pane);
            self.focus -= usize::from(self.focus >= pane.max(1));
        }
    }

    /// Drops the drafts to names that are gone, so that none reaches a later friend of that name.
    pub(super) fn drop_orphaned_drafts(&mut self) {
        let contacts = &self.contacts;
        (self.drafts).retain(|name, _| contacts.iter().any(|contact| contact.name == *name));
    }

    pub(super) fn inform(&mut self, text: impl Into<String>) {
        self.notice = Some(Notice::Info(text.into()));
    }

    /// What stands above the status line, unless that is the hints.
    pub(super) fn banner(&self) -> Option<Notice> {
        match (&self.notice, &self.status.link) {
            (Some(notice), _) => Some(notice.clone()),
            (None, Link::Stopped(cause)) => Some(Notice::Error(cause.clone())),
            (None, Link::Offline(cause)) => Some(Notice::Error(format!(
                "Offline: {cause}. Trying again; what you write is kept."
            ))),
            _ => None,
        }
    }
}

impl Notice {
    pub(super) fn text(&self) -> &str {
        let (Self::Info(text) | Self::Error(text)) = self;
        text
    }
}
