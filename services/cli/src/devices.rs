//! `devices`.

use std::io::{self, Write};

use pingpong_client::{Device, DeviceEvent, DeviceState, Home};
use serde::Serialize;

use crate::{
    consent::Consent,
    invitations::qr_code,
    terminal::{harmless, json_line, note, timestamp},
};

pub(crate) const LINK_WARNING: &str = "Whoever takes this link becomes you, so carry it over yourself. \
                                       It works once, and for a day.";

#[derive(clap::Args)]
pub(crate) struct Devices {
    /// Print one JSON object a line
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List your devices (the default)
    List,
    /// Print a one-time link for a new device
    Link {
        /// What you will call it. No friend learns that
        name: String,
        /// Also draw the link as a QR code
        #[arg(long, conflicts_with = "json")]
        qr: bool,
    },
    /// Shut a device out at every friend, or revoke its link
    Remove {
        /// The device
        name: String,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Serialize)]
struct Line<'a> {
    name: &'a str,
    state: DeviceState,
    is_this_one: bool,
    added: Option<String>,
}

impl Devices {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let mut out = io::stdout();
        match self.command.unwrap_or(Command::List) {
            Command::List => {
                for device in home.devices()? {
                    let line = match self.json {
                        true => json_line(&Line::from(&device))?,
                        false => harmless(&describe(&device)),
                    };
                    writeln!(out, "{line}")?;
                }
            }
            Command::Link { name, qr } => {
                let link = home.link_device(&name)?;
                if qr {
                    writeln!(out, "{}", qr_code(&link)?)?;
                }
                match self.json {
                    true => writeln!(
                        out,
                        "{}",
                        json_line(&serde_json::json!({"name": name, "link": link}))?
                    )?,
                    false => writeln!(out, "{link}")?,
                }
                note(format_args!(
                    "{LINK_WARNING} On the new device, run `pingpong init --profile FILE --link \
                     LINK`, and then keep both online."
                ));
            }
            Command::Remove { name, consent } => {
                consent.ask(removal_question(&name))?;
                home.remove_device(&name)?;
                note(
                    "Removed. Each friend shuts it out when this reaches them, so stay online for a while.",
                );
            }
        }
        Ok(())
    }
}

impl<'a> From<&'a Device> for Line<'a> {
    fn from(device: &'a Device) -> Self {
        Self {
            name: &device.name,
            state: device.state,
            is_this_one: device.is_this_one,
            added: device.added.map(timestamp),
        }
    }
}

pub(crate) fn removal_question(name: &str) -> String {
    format!("Remove {name}? It keeps what it has, gets nothing further, and your friends are told.")
}

/// Not escaped.
pub(crate) fn describe(device: &Device) -> String {
    let (name, since) = (
        &device.name,
        device.added.map(|it| format!(", since {}", timestamp(it))),
    );
    match (device.state, device.is_this_one) {
        (DeviceState::Linked, true) => format!("{name}: this device{}", since.unwrap_or_default()),
        (DeviceState::Linked, false) => format!("{name}: linked{}", since.unwrap_or_default()),
        (DeviceState::Linking, false) => format!("{name}: has not taken its link yet"),
        (DeviceState::Linking, true) => "this device is linked once both are online".into(),
        (DeviceState::Removed, _) => explain(&DeviceEvent::ShutOut),
    }
}

pub(crate) fn explain(event: &DeviceEvent) -> String {
    match event {
        DeviceEvent::Joined => "this device is linked; friends, groups and history follow".into(),
        DeviceEvent::Linked(name) => format!("your device {name} is linked"),
        DeviceEvent::Removed(name) => format!("your device {name} was removed"),
        DeviceEvent::ShutOut => "this device was removed, or its link was used or too old".into(),
    }
}
