//! A cluster's profile, as the user hands it over.

use std::{fs::File, io::Read, path::Path};

use anyhow::Context;
use pingpong_client::Profile;
use pingpong_client_transport::Dialer;

use crate::terminal::note;

/// A profile that a client could connect with. An error names the file.
pub(crate) fn read(path: &Path) -> anyhow::Result<Profile> {
    let read = || {
        let mut json = Vec::new();
        File::open(path)?
            .take(Profile::MAX_BYTES as u64 + 1)
            .read_to_end(&mut json)?;
        let profile = Profile::from_json(&json)?;
        Dialer::new(&profile)?;
        anyhow::Ok(profile)
    };
    read().with_context(|| path.display().to_string())
}

pub(crate) fn warn_if_simulated(profile: &Profile) {
    if profile.is_simulated() {
        note(
            "warning: this cluster's enclaves are simulated; whoever runs it can see who talks to whom",
        );
    }
}
