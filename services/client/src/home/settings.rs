//! What can be changed about an account after it is made.

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use pingpong_client_core::text;
use pingpong_client_store::Setting;
use pingpong_client_transport::{
    ConnectionError, Profile,
    proxy::{Proxy, Route},
};

use super::{Home, database};
use crate::error::{Error, file_failed};

impl Home {
    /// Takes new addresses, TLS roots or an attestation policy for the same cluster. A client that
    /// is running goes on with the old ones.
    pub fn update_profile(&mut self, profile: &Profile) -> Result<(), Error> {
        profile.validate()?;
        if let Some(name) = self.profile.difference(profile) {
            return Err(Error::ProfileMismatch(name));
        }
        self.database
            .set(Setting::Profile, serde_json::to_string(profile)?)?;
        self.profile = profile.clone();
        Ok(())
    }

    /// Takes the profile that another handle has saved since this one was opened.
    pub fn reload_profile(&mut self) -> Result<(), Error> {
        let json: String = self.database.setting(Setting::Profile)?.unwrap_or_default();
        self.profile = Profile::from_json(json.as_bytes())?;
        Ok(())
    }

    /// What every session shows to a cluster that is not open to all.
    pub fn sign_up_token(&self) -> Result<Option<String>, Error> {
        self.read(|account| account.sign_up_token())
    }

    /// Sets or clears the sign-up token. A running client shows it from its next attempt on.
    pub fn set_sign_up_token(&mut self, token: Option<&str>) -> Result<(), Error> {
        let token = token.map(check_sign_up_token).transpose()?;
        self.write(|account| account.set_sign_up_token(token))
    }

    /// The proxy that all of the account's connections go through, whatever the environment says.
    pub fn proxy(&self) -> Result<Option<Proxy>, Error> {
        let proxy = Proxy::parse("the account's proxy", self.proxy_url()?.as_bytes());
        Ok(proxy.map_err(ConnectionError::from)?)
    }

    /// Sets or removes the proxy. Refused while a client runs, which would keep its old route.
    pub fn set_proxy(&mut self, proxy: Option<&Proxy>) -> Result<(), Error> {
        let url = proxy.map(Proxy::secret_url);
        if url.unwrap_or_default() != self.proxy_url()? {
            let _lock = self.lock()?;
            self.database.set(Setting::Proxy, url)?;
        }
        Ok(())
    }

    /// In words, the route that a client would take if this process started one.
    pub(super) fn next_route(&self) -> Result<String, Error> {
        let route = Route::to_cluster(self.proxy()?.as_ref(), &self.profile);
        Ok(route.map_or_else(|error| format!("none: {error}"), |route| route.to_string()))
    }

    fn proxy_url(&self) -> Result<String, Error> {
        Ok(self.database.setting(Setting::Proxy)?.unwrap_or_default())
    }

    /// Whether the account uses the file lane where the cluster has one.
    pub fn wants_file_lane(&self) -> Result<bool, Error> {
        self.read(|account| account.wants_file_lane())
    }

    /// Gives up the file lane and its traffic, from the next session on. Files then travel as texts
    /// do. There is no way back: two friends who switched it on for a transfer would be linked.
    pub fn disable_file_lane(&mut self) -> Result<(), Error> {
        self.write(|account| account.disable_file_lane())
    }

    /// Where received files go: `downloads` in the home, unless another folder has been set.
    pub fn download_folder(&self) -> Result<Option<PathBuf>, Error> {
        let default = || Some(self.directory()?.join("downloads"));
        Ok(self.chosen_download_folder()?.or_else(default))
    }

    /// Has received files saved in `folder`, also by an encrypted home.
    pub fn set_download_folder(&mut self, folder: &Path) -> Result<(), Error> {
        let folder = std::path::absolute(folder).map_err(file_failed(folder))?;
        database::private_directory(&folder)?;
        let bytes = folder.as_os_str().as_bytes();
        Ok(self.database.set(Setting::Downloads, bytes)?)
    }

    pub(super) fn chosen_download_folder(&self) -> Result<Option<PathBuf>, Error> {
        let bytes = self.database.setting(Setting::Downloads)?;
        Ok(bytes.map(|bytes| OsString::from_vec(bytes).into()))
    }
}

/// A sign-up token without the space around it, if it could be one.
pub fn check_sign_up_token(token: &str) -> Result<String, Error> {
    // As in `--sign-up-token "$(cat FILE)"`, it may be all that an editor saved.
    let token = text::decode(token.as_bytes()).map_err(|_| Error::BadSignUpToken)?;
    let token = token.trim();
    if !(16..=1024).contains(&token.len()) || token.contains(char::is_whitespace) {
        return Err(Error::BadSignUpToken);
    }
    Ok(token.into())
}
