//! An account and its client, driven with no disk, socket or clock.

use std::{rc::Rc, time::Duration};

use pingpong_client_core::{
    AccountSecret, Client, Contact, Error, Event, Inputs, Member, Message, MessageId, NewFile,
    Poll, QueueReason, RecoverySecret, Transaction, View,
    frames::{FrameEvent, Start, Transmit},
    storage::{MemoryStore, Store, StoreError},
};
use pingpong_protocol::Parameters;
use rand::{CryptoRng, RngExt, SeedableRng, rngs::ChaCha20Rng};

/// An account's store, with the time and the randomness that its commands get.
pub struct Device {
    store: Rc<dyn Store>,
    /// The same, if it is in memory and so can be copied.
    memory: Option<Rc<MemoryStore>>,
    cluster: Parameters,
    rng: ChaCha20Rng,
    /// Unix time, in milliseconds.
    pub now_ms: u64,
}

/// A device whose client is running.
pub struct Running {
    device: Device,
    client: Client,
    /// Somebody has had the device in hand since the client last looked.
    was_used: bool,
}

/// Commands that return what the core's method of the same name does.
macro_rules! commands {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        #[doc = concat!("See the core's `", stringify!($name), "`.")]
        pub fn $name(&mut self, $($argument: $type),*) -> Result<$output, Error> {
            self.write(|account| account.$name($($argument),*))
        }
    )*};
}

impl Device {
    /// A new account in memory.
    pub fn new(cluster: &Parameters, rng: &mut impl CryptoRng) -> Self {
        let device = Self::in_memory(MemoryStore::default(), cluster, rng);
        device.with_account().expect("memory does not fail")
    }

    /// A new account in an empty store.
    pub fn create(
        store: Box<dyn Store>,
        cluster: &Parameters,
        rng: &mut impl CryptoRng,
    ) -> Result<Self, Error> {
        Self::open(store, cluster, rng).with_account()
    }

    /// The account that a store holds.
    pub fn open(store: Box<dyn Store>, cluster: &Parameters, rng: &mut impl CryptoRng) -> Self {
        Self {
            store: store.into(),
            memory: None,
            cluster: cluster.clone(),
            rng: ChaCha20Rng::from_rng(rng),
            now_ms: 0,
        }
    }

    /// Its rows.
    pub fn store(&self) -> &dyn Store {
        &*self.store
    }

    /// For any query that has no method here.
    pub fn view(&self) -> View<'_> {
        View::new(&*self.store)
    }

    /// Runs a command, and saves what it changes.
    pub fn write<T, E: Into<Error>>(
        &mut self,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, Error> {
        let inputs = self.inputs();
        let mut account = Transaction::new(&*self.store, inputs);
        let outcome = command(&mut account).map_err(E::into)?;
        self.store.save(&account.take_changes())?;
        Ok(outcome)
    }

    commands! {
        send_text(name: &str, text: &str) -> MessageId;
        reply(name: &str, to: MessageId, text: &str) -> MessageId;
        edit(id: MessageId, text: &str) -> ();
        react(id: MessageId, emoji: Option<&str>) -> ();
        delete_message(id: MessageId) -> ();
        delete_for_all(id: MessageId) -> ();
        set_lifetime(name: &str, lifetime: Option<Duration>) -> ();
        set_verified(name: &str, is_verified: bool) -> ();
        expire() -> ();
        contact(name: &str) -> Contact;
        invite(name: &str) -> String;
        accept(name: &str, link: &str) -> ();
        link_device(name: &str) -> String;
        join(link: &str) -> ();
        remove_device(name: &str) -> ();
        set_admin(group: &str, member: &str, is_admin: bool) -> ();
        set_nickname(group: &str, nickname: &str) -> ();
        connect(group: &str, member: Option<&str>) -> usize;
        rename(name: &str, new_name: &str) -> ();
        remove(name: &str) -> ();
        disconnect(name: &str) -> ();
        mark_read(name: &str, up_to: MessageId) -> ();
        accept_file(id: MessageId) -> ();
        cancel_file(id: MessageId) -> ();
        create_group(name: &str, friends: &[&str]) -> ();
        add_member(group: &str, friend: &str, nickname: Option<&str>) -> ();
        remove_member(group: &str, friend: &str) -> ();
        leave_group(name: &str) -> ();
        disable_file_lane() -> ();
        wants_file_lane() -> bool;
        contacts() -> Vec<Contact>;
        members(name: &str) -> Vec<Member>;
        safety_number(name: &str) -> String;
        files() -> Vec<(String, Message)>;
        message(id: MessageId) -> Option<Message>;
        history_before(name: &str, before: Option<MessageId>, limit: usize) -> Vec<Message>;
    }

    /// Queues a text.
    pub fn send(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.send_text(name, text).map(drop)
    }

    /// Queues a file.
    pub fn send_bytes(
        &mut self,
        name: &str,
        file_name: &str,
        bytes: &[u8],
    ) -> Result<MessageId, Error> {
        self.write(|account| {
            let mut file = account.begin_file(name, file_name, bytes.len() as u64)?;
            for part in bytes.chunks(NewFile::PART_BYTES) {
                account.append_to_file(&mut file, part.into())?;
            }
            account.finish_file(file)
        })
    }

    /// All that a thief would have of an account in memory.
    pub fn copy(&mut self) -> Self {
        let store = MemoryStore::clone(self.memory.as_ref().expect("it is in memory"));
        Self {
            now_ms: self.now_ms,
            ..Self::in_memory(store, &self.cluster, &mut self.rng)
        }
    }

    /// Makes a backup of an account in memory.
    pub fn backup(&mut self, secret: &RecoverySecret) -> Result<Self, Error> {
        self.write(|account| account.set_recovery(secret, [0; 16]))?;
        let mut backup = self.copy();
        backup.write(|account| account.strip_for_backup())?;
        Ok(backup)
    }

    /// Makes a new device from this backup at this time, and names the friends whom it cannot call.
    pub fn restore(
        &mut self,
        secret: &RecoverySecret,
        now_ms: u64,
    ) -> Result<(Self, Vec<String>), Error> {
        let mut device = Self {
            now_ms,
            ..self.copy()
        };
        let lost = device.write(|account| account.restore(secret))?;
        Ok((device, lost))
    }

    /// A whole conversation.
    pub fn history(&self, name: &str) -> Result<Vec<Message>, Error> {
        self.view().history_from(name, None, usize::MAX)
    }

    /// What a queued message waits for, by the status that the client saved last.
    pub fn queue_reason(&self, message: &Message) -> Result<Option<QueueReason>, StoreError> {
        let is_online =
            self.view().saved_status()?.connection == pingpong_client_core::Connection::Online;
        self.view().queue_reason(message, is_online)
    }

    /// All that the store has of a file.
    pub fn file_bytes(&self, id: MessageId) -> Result<Vec<u8>, StoreError> {
        let mut bytes = Vec::new();
        while let more @ [_, ..] = &self.view().read_file(id, bytes.len() as u32)?[..] {
            bytes.extend(more);
        }
        Ok(bytes)
    }

    /// The key that it proves in a handshake.
    pub fn account_secret(&self) -> AccountSecret {
        self.view().account_secret().expect("it has an account")
    }

    fn in_memory(store: MemoryStore, cluster: &Parameters, rng: &mut impl CryptoRng) -> Self {
        let store = Rc::new(store);
        Self {
            store: store.clone(),
            memory: Some(store),
            cluster: cluster.clone(),
            rng: ChaCha20Rng::from_rng(rng),
            now_ms: 0,
        }
    }

    fn with_account(mut self) -> Result<Self, Error> {
        self.write(|account| {
            account.create_account();
            Ok::<_, Error>(())
        })?;
        Ok(self)
    }

    fn inputs(&mut self) -> Inputs {
        Inputs {
            cluster: self.cluster.clone(),
            now_ms: self.now_ms,
            room_for_files: u64::MAX,
            seed: self.rng.random(),
        }
    }
}

impl Running {
    /// Starts the device's client. The [`Start`] is for its frame scheduler.
    pub fn start(mut device: Device) -> Result<(Self, Start), Error> {
        let lanes = device.cluster.lanes();
        let (client, start) = device.write(|account| Client::start(account, lanes))?;
        let running = Self {
            device,
            client,
            was_used: false,
        };
        Ok((running, start))
    }

    /// For commands and queries. The next step picks up what they change.
    pub fn device(&mut self) -> &mut Device {
        self.was_used = true;
        &mut self.device
    }

    /// Takes the frame scheduler's events, saves the outcome, and returns its next work.
    pub fn step(
        &mut self,
        events: Vec<FrameEvent>,
        now_ms: u64,
    ) -> Result<(Transmit, Vec<Event>), Error> {
        self.device.now_ms = now_ms;
        if std::mem::take(&mut self.was_used) {
            self.client.refresh(&self.device.view())?;
        }
        self.client.handle(events, now_ms);
        loop {
            match self.client.poll(&self.device.view())? {
                Poll::Ready(transmit, events) => return Ok((transmit, events)),
                Poll::Save => {
                    self.device.write(|account| self.client.write(account))?;
                    self.client.saved();
                }
            }
        }
    }

    /// Has the client pick up what has changed, and do nothing about it yet.
    pub fn refresh(&mut self) -> Result<(), StoreError> {
        self.client.refresh(&self.device.view())
    }

    /// Whether every message is acknowledged, in both directions.
    pub fn is_idle(&self) -> bool {
        self.client.is_idle()
    }

    /// Ends the client. What it has not saved is gone, as after a crash.
    pub fn into_device(self) -> Device {
        self.device
    }
}
