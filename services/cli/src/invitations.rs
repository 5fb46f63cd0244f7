//! `invite` and `accept`.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
};

use anyhow::{Context, ensure};
use pingpong_client::{
    Home, InvitationError,
    text::{self, MAX_PASTE_BYTES},
};
use qrcode::{EcLevel, QrCode, render::unicode::Dense1x2};
use serde::Serialize;

use crate::terminal::{json_line, note};

#[derive(clap::Args)]
pub(crate) struct Invite {
    /// What you will call this friend. Nobody else learns it. An unanswered invitation of this
    /// name is printed again
    name: String,

    /// Revoke this name's unanswered link and make another. Queued messages are kept
    #[arg(long)]
    new: bool,

    /// Also draw the link as a QR code
    #[arg(long)]
    qr: bool,

    /// Print the invitation's id, name and link as a JSON object
    #[arg(long, conflicts_with = "qr")]
    json: bool,
}

#[derive(Serialize)]
struct Line {
    id: i64,
    name: String,
    link: String,
}

impl Invite {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let (link, remark) = match home.invitation(&self.name)? {
            None => (home.invite(&self.name)?, None),
            Some(_) if self.new => (
                home.invite_again(&self.name)?,
                Some("The earlier link is revoked."),
            ),
            Some(link) => (
                link,
                Some(
                    "This name was invited before, and this is the same link. It works once: for \
                     somebody else choose another name, and if it has gone astray add --new.",
                ),
            ),
        };
        let mut out = io::stdout();
        if self.qr {
            writeln!(out, "{}", qr_code(&link)?)?;
        }
        if self.json {
            let (id, name) = (home.contact_id(&self.name)?, home.resolve_name(&self.name)?);
            writeln!(out, "{}", json_line(&Line { id, name, link })?)?;
        } else {
            writeln!(out, "{link}")?;
        }
        remark.into_iter().for_each(note);
        note(
            "Pass this on by a channel that you trust, and keep `pingpong run` up to hear the answer.",
        );
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Accept {
    /// What you will call this friend. Nobody else learns it
    name: String,

    /// The link, or a whole message that holds it, or - to read that from standard input
    #[arg(allow_hyphen_values = true)]
    link: OsString,

    /// The rest of it, if it was not quoted
    // Apart from `link`, or clap would take the options that follow for more of the message.
    more: Vec<OsString>,
}

impl Accept {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        home.accept(
            &self.name,
            &pasted(&self.link, &self.more)?,
            &mut rand::rng(),
        )?;
        note(format_args!(
            "Accepted. Messages to {} leave once you have both been online.",
            home.resolve_name(&self.name)?
        ));
        Ok(())
    }
}

/// A mail may be in any character set, and the link is ASCII in all of them.
pub(crate) fn pasted(link: &OsString, more: &[OsString]) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    if link == "-" && more.is_empty() {
        io::stdin()
            .take(MAX_PASTE_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .context("standard input")?;
        ensure!(bytes.len() <= MAX_PASTE_BYTES, InvitationError::TooLong);
    } else {
        for word in [link].into_iter().chain(more) {
            bytes.extend(word.as_encoded_bytes().iter().chain(b" "));
        }
    }
    Ok(text::decode_lossy(&bytes))
}

/// Drawn for a terminal with light text on a dark ground.
pub(crate) fn qr_code(link: &str) -> anyhow::Result<String> {
    // Capitals make a smaller code, and a link may be in either case.
    let code = QrCode::with_error_correction_level(link.to_uppercase(), EcLevel::L)?;
    let mut picture = code.render();
    picture
        .dark_color(Dense1x2::Light)
        .light_color(Dense1x2::Dark);
    Ok(picture.build())
}
