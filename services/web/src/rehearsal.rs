//! A tab's calls with no socket, no disk and no network, for the fuzzer.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use pingpong_client::{Home, Listener};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    app::{App, Desktop},
    calls::Call,
    failure::{Failure, Outcome},
    view::Tab,
};

/// The calls of setup and of the account that neither derive a key nor touch a file.
const HARMLESS: [&str; 11] = [
    "inspect",
    "quit",
    "lock",
    "retry",
    "prefer",
    "token",
    "proxy",
    "profile",
    "give_up_file_lane",
    "link_device",
    "remove_device",
];

/// One tab on an account that never goes online.
pub struct Rehearsal(App, Tab);

impl Rehearsal {
    /// `home` is in memory.
    pub fn new(home: Home) -> Self {
        let app = App::new(Path::new("/nonexistent"), Some(home), Arc::new(NoDesktop));
        Self(app, Tab::default())
    }

    /// Returns whether the call succeeded. One that would derive a key or touch a file is only parsed.
    pub fn call(&mut self, json: &[u8]) -> bool {
        self.run(json).map_err(|it| it.explain()).is_ok()
    }

    /// What the tab would be sent now.
    pub fn changes(&mut self) -> Value {
        self.1.changes(&mut self.0).into()
    }

    fn run(&mut self, json: &[u8]) -> Outcome<Value> {
        let json: Value = serde_json::from_slice(json).map_err(Failure::BadCall)?;
        let is_harmless = |group: &str| HARMLESS.iter().any(|&it| json[group]["do"] == it);
        match Call::deserialize(&json).map_err(Failure::BadCall)? {
            Call::Setup(_) if !is_harmless("setup") => Ok(Value::Null),
            Call::Account(_) if !is_harmless("account") => Ok(Value::Null),
            call => call.run(&mut self.0, &mut self.1),
        }
    }
}

struct NoDesktop;

impl Desktop for NoDesktop {
    fn listen(&self, _: &Home) -> io::Result<Listener> {
        Err(io::ErrorKind::Unsupported.into())
    }

    fn key_changed(&self, _: &Home, _: &Path) -> Result<(), String> {
        Ok(())
    }

    fn data_directory(&self) -> Option<PathBuf> {
        None
    }
}
