//! What the page can ask for. `page/src/api/protocol.ts` has the same calls.

mod account;
mod contacts;
mod directory;
mod messages;
mod setup;
mod tips;

use pingpong_client::{ContactId, Home};
use qrcode::{Color, EcLevel, QrCode};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    app::App,
    failure::{Failure, Outcome},
    view::{Place, Tab},
};

pub(crate) const BACKUP_FILE: &str = "backup";

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Call {
    /// Which messages this tab shows.
    Watch(Option<Place>),
    Setup(setup::Call),
    Account(account::Call),
    Contacts(contacts::Call),
    Directory(directory::Call),
    Messages(messages::Call),
    Tips(tips::Call),
}

impl Call {
    pub(crate) fn run(self, app: &mut App, tab: &mut Tab) -> Outcome<Value> {
        // Typing must not make every tab list every friend again.
        let is_light = matches!(
            self,
            Self::Watch(_)
                | Self::Messages(messages::Call::Draft { .. })
                | Self::Directory(directory::Call::Lookups { .. })
                | Self::Tips(tips::Call::Draft { .. })
        );
        app.version += u64::from(!is_light);
        match self {
            Self::Watch(place) => {
                tab.watch(place);
                Ok(Value::Null)
            }
            Self::Setup(call) => call.run(app),
            Self::Account(call) => call.run(app),
            Self::Contacts(call) => call.run(app.home()?),
            Self::Directory(call) => call.run(app.home()?),
            Self::Messages(call) => call.run(app.home()?),
            Self::Tips(call) => call.run(app.home()?, tab),
        }
    }
}

/// The page knows conversations by number, so a rename elsewhere cannot send a text to another friend.
pub(crate) fn name_of(home: &Home, contact: ContactId) -> Outcome<String> {
    home.contact_name(contact)?.ok_or(Failure::Gone)
}

/// A link with its QR code, as rows of ones and zeros.
fn with_qr_code(link: &str) -> Outcome<Value> {
    // Capitals make a smaller code, and a link may be in either case.
    let code = QrCode::with_error_correction_level(link.to_uppercase(), EcLevel::L)?;
    let digit = |module: &Color| module.select('1', '0');
    let modules = code.to_colors();
    let rows = modules
        .chunks(code.width())
        .map(|row| String::from_iter(row.iter().map(digit)));
    Ok(json!({ "link": link, "qr": Vec::from_iter(rows) }))
}

/// A field that was left empty is not given.
fn given(text: &str) -> Option<&str> {
    Some(text).filter(|it| !it.trim().is_empty())
}
