//! The sessions that a test drives by hand, on a network with no faults.

use anyhow::{Context, bail};
use pingpong_roles::ConnectionId;

use super::World;
use crate::{Heard, Intent, Party, RawClient, Served, network::Delivery};

pub(super) struct Session {
    client: RawClient,
    connection: ConnectionId,
    heard: Vec<Heard>,
}

impl World<'_> {
    /// Starts a session of an account, in place of any other. Accounts take turns among the entries.
    pub fn open_session(&mut self, account: u16, wants_files: bool) -> anyhow::Result<()> {
        let (party, index) = (
            Party::Raw(account),
            usize::from(account) % self.cluster.entries.len(),
        );
        self.kill(party);
        let (mut client, far) = RawClient::connect(self.blueprint, account, wants_files)?;
        let connection = self.network.connect(party, Party::Entry(index));
        let entry = self.cluster.entries[index].as_mut();
        entry
            .context("its entry is down")?
            .client_up(connection, far);
        self.network.send(party, connection, client.open(None));
        let session = Session {
            client,
            connection,
            heard: Vec::new(),
        };
        self.sessions.insert(account, session);
        Ok(())
    }

    /// Sends a request for the next round.
    pub fn request(&mut self, account: u16, intent: Intent) {
        let session = self.session(account);
        let (connection, frame) = (session.connection, session.client.request(intent));
        self.network.send(Party::Raw(account), connection, frame);
    }

    /// What a session has heard since the last call.
    pub fn take_heard(&mut self, account: u16) -> Vec<Heard> {
        std::mem::take(&mut self.session(account).heard)
    }

    /// The reply to a session's last request. Fails if it has heard anything else as well.
    pub fn take_reply(&mut self, account: u16) -> anyhow::Result<Served> {
        match &self.take_heard(account)[..] {
            [Heard::Reply(served)] => Ok(served.clone()),
            other => bail!("account {account} heard {other:?}"),
        }
    }

    pub(super) fn deliver_to_session(
        &mut self,
        account: u16,
        delivery: Delivery,
    ) -> anyhow::Result<()> {
        if let Some(frame) = delivery.frame {
            let session = self.session(account);
            session.heard.push(session.client.hear(&frame)?);
        }
        Ok(())
    }

    fn session(&mut self, account: u16) -> &mut Session {
        let session = self.sessions.get_mut(&account);
        session.expect("an account from open_session")
    }
}
