//! What the directory's letters need of an account: invitations as bytes, by a contact's id.

use rand::rngs::StdRng;

use super::{Transaction, View};
use crate::{error::Error, invitation::Invitation, records::ContactId, storage::StoreError};

impl View<'_> {
    /// The invitation that was made for a contact, if no hello has come for it yet.
    pub(crate) fn open_invitation(
        &self,
        cluster: &str,
        contact: ContactId,
    ) -> Result<Option<Invitation>, StoreError> {
        let issuer = self.token_issuer()?;
        Ok((self.friend(contact)?).and_then(|friend| friend.open_invitation(&issuer, cluster)))
    }

    /// Whether `bytes` are an invitation of somebody else's on this cluster.
    pub(crate) fn is_invitation(&self, cluster: &str, bytes: &[u8]) -> Result<bool, StoreError> {
        let own = self.token_issuer()?.mailbox;
        let fits = |it: Invitation| Invitation::find(&it.to_link(), cluster, own).is_ok();
        Ok(Invitation::from_bytes(bytes).is_ok_and(fits))
    }

    /// Refuses a device that does not speak for its person.
    pub(crate) fn check_may_use_directory(&self) -> Result<(), Error> {
        self.check_is_linked()
    }
}

impl Transaction<'_> {
    pub(crate) fn rng(&mut self) -> &mut StdRng {
        &mut self.rng
    }
}
