//! The cluster's directory. No call waits for it: a job is carried out by the running client.

use pingpong_client_core::{
    Error as CoreError, Transaction, View,
    directory::{
        Availability, DirectoryError, DirectoryState, DirectoryStatus, Entry, FriendRequest, Job,
        JobId, KnownIssuer, Lookup, NewRequest, RequestId, SentRequest,
    },
    storage::StoreError,
};
use pingpong_client_transport::since_epoch;

use super::Home;
use crate::error::Error;

impl Home {
    /// Starts to take a name for this device, in place of any that it has. Others can then find it.
    ///
    /// Whoever runs the cluster can learn which account has a name. Tell the user so.
    pub fn claim_name(&mut self, name: &str, voucher: Option<&str>) -> Result<JobId, Error> {
        self.change_directory(|state, account| state.claim(account, name, voucher))
    }

    /// Starts to give the name up, or to forget one that was lost.
    pub fn release_name(&mut self) -> Result<JobId, Error> {
        self.change_directory(|state, account| state.release(account))
    }

    /// Starts to look for names. [`Self::lookups`] gives the answers as they come.
    pub fn find_names(&mut self, entries: &[Entry]) -> Result<JobId, Error> {
        self.change_directory(|state, account| state.find(account, entries))
    }

    /// Starts to ask the owner of a name to be friends. Once they are found, they are an invitation
    /// among the [contacts](Self::contacts), and [removing](Self::remove) that takes the request back.
    pub fn request_friendship(&mut self, request: &NewRequest) -> Result<JobId, Error> {
        self.change_directory(|state, account| state.request(account, request))
    }

    /// Whether the directory answers, and the account's name. This alone works in PIR mode.
    pub fn directory_status(&self) -> Result<DirectoryStatus, Error> {
        let mut status = self.read(|_| self.directory_state().status())?;
        if self.profile.pir.is_some() {
            status.availability = Availability::NeedsEnclaves;
        }
        Ok(status)
    }

    /// How far a job has come. One that has ended is kept for a week, among the latest 64.
    pub fn job(&self, id: JobId) -> Result<Option<Job>, Error> {
        self.read_directory(|state, _| state.job(id))
    }

    /// Every job, oldest first.
    pub fn jobs(&self) -> Result<Vec<Job>, Error> {
        self.read_directory(|state, _| state.jobs())
    }

    /// A search's answers so far, in order, but for the first `from`.
    pub fn lookups(&self, id: JobId, from: u32) -> Result<Vec<Lookup>, Error> {
        self.read_directory(|state, _| state.lookups(id, from))
    }

    /// Deletes a job, which stops a search, or a request whose recipient has not been found yet. A claim
    /// or a release stays until it has ended.
    pub fn forget_job(&mut self, id: JobId) -> Result<(), Error> {
        self.change_directory(|state, _| Ok(state.forget(id)?))
    }

    /// The requests to be friends that wait for the user, oldest first.
    pub fn friend_requests(&self) -> Result<Vec<FriendRequest>, Error> {
        self.read_directory(|state, _| state.requests())
    }

    /// Accepts a request as one would a [link](Self::accept), and calls its sender `local`.
    pub fn accept_request(&mut self, id: RequestId, local: &str) -> Result<(), Error> {
        self.change_directory(|state, account| state.accept(account, id, local))
    }

    /// Deletes a request. Its sender is not told, and may ask again.
    pub fn ignore_request(&mut self, id: RequestId) -> Result<(), Error> {
        self.change_directory(|state, _| state.ignore(id))
    }

    /// Hides a request, and all later ones from the same device. Its sender is not told.
    pub fn block_request(&mut self, id: RequestId) -> Result<(), Error> {
        self.change_directory(|state, _| state.block(id))
    }

    /// The requests whose senders are blocked.
    pub fn blocked_requests(&self) -> Result<Vec<FriendRequest>, Error> {
        self.read_directory(|state, _| state.blocked())
    }

    /// Takes a block back. The request waits again.
    pub fn unblock_request(&mut self, id: RequestId) -> Result<(), Error> {
        self.change_directory(|state, _| state.unblock(id))
    }

    /// The user's own requests that have had no answer.
    pub fn sent_requests(&self) -> Result<Vec<SentRequest>, Error> {
        self.read_directory(|state, account| state.sent_requests(account))
    }

    /// The code with which an organisation can vouch that `name` is this device's.
    pub fn voucher_application(&mut self, name: &str) -> Result<String, Error> {
        self.change_directory(|state, account| Ok(state.application(account, name)?.to_string()))
    }

    /// Believes the vouchers of the organisation with this public key: for e-mail addresses at
    /// `domain`, or else for any name. To believe it for several domains, call this for each.
    pub fn trust_issuer(
        &mut self,
        label: &str,
        key: &str,
        domain: Option<&str>,
    ) -> Result<(), Error> {
        self.change_directory(|state, _| state.trust(label, key, domain))
    }

    /// No longer believes the organisation with this label.
    pub fn distrust_issuer(&mut self, label: &str) -> Result<(), Error> {
        self.change_directory(|state, _| state.distrust(label))
    }

    /// The organisations that are believed, once for each domain.
    pub fn trusted_issuers(&self) -> Result<Vec<KnownIssuer>, Error> {
        self.read_directory(|state, _| state.issuers())
    }

    /// For use within [`Self::read`] or [`Self::write`], whose transaction its records join.
    pub(crate) fn directory_state(&self) -> DirectoryState<'_> {
        DirectoryState {
            records: &self.database,
            cluster: &self.profile.cluster,
            now: since_epoch().as_secs() as u32,
        }
    }

    fn read_directory<T>(
        &self,
        read: impl FnOnce(DirectoryState<'_>, &View<'_>) -> Result<T, StoreError>,
    ) -> Result<T, Error> {
        self.check_has_enclaves()?;
        self.read(|account| read(self.directory_state(), account))
    }

    fn change_directory<T>(
        &self,
        command: impl FnOnce(DirectoryState<'_>, &mut Transaction<'_>) -> Result<T, CoreError>,
    ) -> Result<T, Error> {
        self.check_has_enclaves()?;
        self.change(|account| command(self.directory_state(), account))
    }

    fn check_has_enclaves(&self) -> Result<(), DirectoryError> {
        (self.profile.pir.as_ref()).map_or(Ok(()), |_| Err(DirectoryError::NeedsEnclaves))
    }
}
