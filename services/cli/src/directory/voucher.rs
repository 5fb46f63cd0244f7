//! `voucher`: for an organisation that vouches for names, for their owners, and for those who find them.

use std::{
    fs::File,
    io::{self, Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use anyhow::{Context, ensure};
use pingpong_client::{
    Home,
    directory::{Application, Issuer, issuer_code},
    text,
};
use rand::RngExt;
use zeroize::Zeroizing;

use super::{code_or_standard_input, wording};
use crate::terminal::{harmless, json_line, note};

/// A key file is this, a space, and the seed in hex.
const KEY_FORMAT: &str = "pingpong-issuer-secret-1";
/// A voucher counts from a little earlier, in case the directory's clock or a reader's is behind.
const CLOCK_SLACK: u32 = 600;

#[derive(clap::Subcommand)]
pub(crate) enum Voucher {
    /// Print the code that your organisation needs in order to vouch for a name of yours
    Apply {
        /// The name, such as ann@example.org
        name: String,
    },
    /// Believe an organisation's vouchers
    Trust {
        /// What you will call the organisation
        label: String,
        /// Its public key, or - to read that from standard input
        key: String,
        /// Believe it only for e-mail addresses at this domain [default: for any name]
        #[arg(long)]
        domain: Option<String>,
    },
    /// No longer believe an organisation
    Distrust {
        /// What you call it
        label: String,
    },
    /// List the organisations that you believe
    Trusted {
        /// Print one JSON object a line
        #[arg(long)]
        json: bool,
    },
    /// For an organisation: make a secret key to issue vouchers with, and print its public key
    NewKey(KeyFile),
    /// For an organisation: print the public key, for everybody who is to believe its vouchers
    PublicKey(KeyFile),
    /// For an organisation: print the stamp key, for whoever runs the cluster and nobody else
    StampKey(KeyFile),
    /// For an organisation: print a voucher, once you are sure whose application this is
    Issue {
        #[command(flatten)]
        key: KeyFile,
        /// The name that you vouch for
        name: String,
        /// The code from that person's `voucher apply`, or - to read it from standard input
        application: String,
        /// How long it lasts. It cannot be revoked, only outranked by a later one
        #[arg(long, value_name = "DURATION", default_value = "365d", value_parser = humantime::parse_duration)]
        valid: Duration,
    },
}

#[derive(clap::Args)]
pub(crate) struct KeyFile {
    /// The file with the organisation's secret key
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
}

impl Voucher {
    pub(crate) fn run(self, open: impl FnOnce() -> anyhow::Result<Home>) -> anyhow::Result<()> {
        let home = || open().and_then(|home| Ok(super::check(&home).map(|()| home)?));
        let print = |line: &str| writeln!(io::stdout(), "{line}");
        match self {
            Self::Apply { name } => {
                print(&home()?.voucher_application(&name)?)?;
                note(
                    "Give this to your organisation, so that it knows that it comes from you. Then \
                     claim the name on this device, with `pingpong name claim NAME --voucher VOUCHER`.",
                );
            }
            Self::Trust { label, key, domain } => {
                let mut home = home()?;
                home.trust_issuer(&label, &code_or_standard_input(key)?, domain.as_deref())?;
            }
            Self::Distrust { label } => home()?.distrust_issuer(&label)?,
            Self::Trusted { json } => {
                for issuer in home()?.trusted_issuers()? {
                    match json {
                        true => print(&json_line(&issuer)?)?,
                        false => print(&harmless(&wording::issuer(&issuer)))?,
                    }
                }
            }
            Self::NewKey(KeyFile { key }) => {
                create_key(&key).with_context(|| format!("cannot write {}", key.display()))?;
                print(&issuer_code(&read_key(&key)?))?;
                note(
                    "That is the public key; publish it. Keep the file secret and backed up. The \
                     cluster takes your vouchers once it has the key from `voucher stamp-key`.",
                );
            }
            Self::PublicKey(KeyFile { key }) => print(&issuer_code(&read_key(&key)?))?,
            Self::StampKey(KeyFile { key }) => {
                print(&hex::encode(read_key(&key)?.stamp_key()))?;
                note(
                    "Give this only to whoever runs the cluster: it can take any name from its owner.",
                );
            }
            Self::Issue {
                key: KeyFile { key },
                name,
                application,
                valid,
            } => {
                let application: Application = code_or_standard_input(application)?.parse()?;
                let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs() as u32;
                let expires = u32::try_from(valid.as_secs())
                    .ok()
                    .and_then(|it| now.checked_add(it));
                let expires = expires.context("--valid is too long")?;
                ensure!(expires > now, "--valid is too short");
                print(&application.grant(&read_key(&key)?, &name, now - CLOCK_SLACK..expires)?)?;
                note(format_args!(
                    "It lasts until {}, and is of use only on the device that applied.",
                    wording::day(expires)
                ));
            }
        }
        Ok(())
    }
}

fn create_key(path: &Path) -> io::Result<()> {
    let seed = Zeroizing::new(rand::rng().random::<[u8; 32]>());
    let line = Zeroizing::new(format!("{KEY_FORMAT} {}\n", hex::encode(&seed[..])));
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(path)?;
    file.write_all(line.as_bytes())?;
    file.sync_all()
}

fn read_key(path: &Path) -> anyhow::Result<Issuer> {
    let read = || {
        let mut bytes = Zeroizing::new(Vec::new());
        File::open(path)?.take(1024).read_to_end(&mut bytes)?;
        parse_key(&bytes).context("it is not a whole key from `pingpong voucher new-key`")
    };
    read().with_context(|| path.display().to_string())
}

fn parse_key(bytes: &[u8]) -> Option<Issuer> {
    let text = Zeroizing::new(text::decode(bytes).ok()?);
    let seed = text.trim().strip_prefix(KEY_FORMAT)?.strip_prefix(' ')?;
    Some(Issuer::from_seed(hex::FromHex::from_hex(seed).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_file_of_format_1_opens_however_an_editor_saved_it() {
        let frozen = format!("\u{feff}pingpong-issuer-secret-1 {}\r\n", "c8".repeat(32));
        let key = parse_key(frozen.as_bytes()).map(|issuer| issuer.public_key());
        assert_eq!(key, Some(Issuer::from_seed([200; 32]).public_key()));
        assert!(parse_key(&frozen.as_bytes()[..60]).is_none());
    }
}
