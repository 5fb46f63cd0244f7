//! A directory, a clock, and users whose turns a test gives out.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

use pingpong_client_core::{
    Error, Inputs, Transaction, View,
    directory::{
        DirectoryClient, DirectoryError, DirectoryState, DirectoryStatus, Entry, FriendRequest,
        Issuer, JobId, JobState, NewRequest, News, Outcome, Person, RecordStore,
    },
    frames::DirectoryEvent,
    storage::{MemoryStore, Store, StoreError},
};
use pingpong_directory::{Directory, Import, MemoryVolume, Policy, Sizes};
use pingpong_directory_protocol::Request;
use pingpong_protocol::Parameters;
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

pub(crate) const CLUSTER: &str = "test";
pub(crate) const DAY: u32 = 86_400;
pub(crate) const START: u32 = 20_000 * DAY;
const SIZES: Sizes = Sizes {
    accounts: 16,
    cache_bytes: 1 << 24,
};

pub(crate) type Rows = BTreeMap<(String, String), Vec<u8>>;

#[derive(Default)]
pub(crate) struct Records {
    pub(crate) rows: RefCell<Rows>,
    pub(crate) writes: Cell<u64>,
}

impl RecordStore for Records {
    fn get(&self, kind: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.rows.borrow().get(&(kind.into(), key.into())).cloned())
    }

    fn all(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let rows = self.rows.borrow();
        let rows = rows.iter().filter(|((its, _), _)| its == kind);
        Ok(rows
            .map(|(key, value)| (key.1.clone(), value.clone()))
            .collect())
    }

    fn set(&self, kind: &str, key: &str, value: Option<&[u8]>) -> Result<(), StoreError> {
        let (mut rows, key) = (self.rows.borrow_mut(), (kind.into(), key.into()));
        match value {
            Some(value) => rows.insert(key, value.into()),
            None => rows.remove(&key),
        };
        self.writes.set(self.writes.get() + 1);
        Ok(())
    }
}

pub(crate) fn issuer() -> Issuer {
    Issuer::from_seed([200; 32])
}

pub(crate) fn policy() -> Policy {
    Policy {
        issuer_keys: vec![issuer().stamp_key()],
        ..Policy::new([201; 32])
    }
}

#[derive(Clone)]
pub(crate) struct World {
    pub(crate) directory: Rc<RefCell<Directory<MemoryVolume>>>,
    now: Rc<Cell<u32>>,
    /// Added to the time of founding in every reply.
    shift: Rc<Cell<u8>>,
}

impl World {
    pub(crate) fn brand_new() -> Self {
        Self {
            directory: Rc::new(empty(START).into()),
            now: Rc::new(START.into()),
            shift: Rc::default(),
        }
    }

    /// One that is past its first 30 days.
    pub(crate) fn settled() -> Self {
        let world = Self::brand_new();
        world.wait(31 * DAY);
        world
    }

    pub(crate) fn now(&self) -> u32 {
        self.now.get()
    }

    pub(crate) fn wait(&self, seconds: u32) {
        self.now.set(self.now() + seconds);
    }

    pub(crate) fn lose_everything(&self) {
        self.wait(60);
        self.directory.replace(empty(self.now()));
    }

    pub(crate) fn snapshot(&self) -> Vec<Vec<u8>> {
        let mut directory = self.directory.borrow_mut();
        directory.export().map(Result::unwrap).collect()
    }

    /// Goes on from a copy that had fallen behind, and says so with a new time of founding.
    pub(crate) fn restart_from(&self, snapshot: &[Vec<u8>]) {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut import =
            Import::new(SIZES, &snapshot[0], MemoryVolume::default(), &mut rng).unwrap();
        snapshot[1..].iter().for_each(|it| import.push(it).unwrap());
        self.directory.replace(import.finish().unwrap());
        self.shift.set(self.shift.get() + 1);
    }

    /// New quotas count only from the next day, so that begins.
    pub(crate) fn set_quotas(&self, policy: Policy) {
        self.set_policy(policy);
        self.wait(DAY);
    }

    pub(crate) fn set_policy(&self, policy: Policy) {
        self.directory.borrow_mut().set_policy(policy).unwrap();
    }

    pub(crate) fn serve(&self, account: u8, request: &[u8]) -> Vec<u8> {
        let mut directory = self.directory.borrow_mut();
        directory.admit([account; 16]).unwrap();
        let mut reply = directory.serve([account; 16], self.now(), request).unwrap();
        reply[9] = reply[9].wrapping_add(self.shift.get());
        reply
    }

    /// Somebody who is online, and has had one turn.
    pub(crate) fn user(&self, account: u8) -> User {
        let mut user = User {
            world: self.clone(),
            account,
            store: MemoryStore::default(),
            records: Records::default(),
            client: DirectoryClient::default(),
            rng: ChaCha8Rng::seed_from_u64(account.into()),
            news: Vec::new(),
        };
        user.ok(|_, account| {
            account.create_account();
            Ok(())
        });
        user.restart();
        user.turn();
        user
    }

    pub(crate) fn owner(&self, account: u8, name: &str) -> User {
        let mut user = self.user(account);
        assert_eq!(user.claim(name), JobState::Done);
        user
    }
}

fn empty(now: u32) -> Directory<MemoryVolume> {
    let mut rng = ChaCha8Rng::seed_from_u64(now.into());
    Directory::new(SIZES, policy(), now, MemoryVolume::default(), &mut rng).unwrap()
}

/// What becomes of one turn.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    Answered,
    RequestLost,
    ReplyLost,
    /// It is served, and the client is killed before the reply comes.
    Killed,
}

pub(crate) struct User {
    world: World,
    pub(crate) account: u8,
    store: MemoryStore,
    pub(crate) records: Records,
    client: DirectoryClient,
    rng: ChaCha8Rng,
    pub(crate) news: Vec<News>,
}

impl User {
    pub(crate) fn state(&self) -> DirectoryState<'_> {
        DirectoryState {
            records: &self.records,
            cluster: CLUSTER,
            now: self.world.now(),
        }
    }

    pub(crate) fn view(&self) -> View<'_> {
        View::new(&self.store)
    }

    /// One transaction, which is rolled back if it fails.
    pub(crate) fn run<T>(
        &mut self,
        command: impl FnOnce(DirectoryState<'_>, &mut Transaction<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let inputs = Inputs {
            cluster: Parameters::new(CLUSTER),
            now_ms: 1000 * u64::from(self.world.now()),
            room_for_files: 0,
            seed: self.rng.random(),
        };
        let before = self.records.rows.borrow().clone();
        let mut account = Transaction::new(&self.store, inputs);
        let outcome = command(self.state(), &mut account);
        match outcome {
            Ok(_) => self.store.save(&account.take_changes()).unwrap(),
            Err(_) => drop(self.records.rows.replace(before)),
        }
        outcome
    }

    #[track_caller]
    pub(crate) fn ok<T>(
        &mut self,
        command: impl FnOnce(DirectoryState<'_>, &mut Transaction<'_>) -> Result<T, Error>,
    ) -> T {
        self.run(command).unwrap()
    }

    #[track_caller]
    pub(crate) fn refused<T: std::fmt::Debug>(
        &mut self,
        command: impl FnOnce(DirectoryState<'_>, &mut Transaction<'_>) -> Result<T, Error>,
    ) -> DirectoryError {
        match self.run(command) {
            Err(Error::Directory(error)) => error,
            other => panic!("{other:?}"),
        }
    }

    pub(crate) fn restart(&mut self) {
        self.client = DirectoryClient::default();
        self.hear(DirectoryEvent::Offered(true));
    }

    pub(crate) fn hear(&mut self, event: DirectoryEvent) {
        let mut client = std::mem::take(&mut self.client);
        client.handle(event);
        // The first save fails, as on a full disk.
        self.run(|state, account| {
            client
                .write(state, account)
                .map(|_| Err::<(), _>(Error::TooLong))?
        })
        .unwrap_err();
        let news = self.ok(|state, account| Ok(client.write(state, account)?));
        self.news.extend(news);
        client.saved();
        self.client = client;
    }

    /// The ticket, if the request is real, and the request.
    pub(crate) fn stage(&mut self) -> (Option<u64>, Vec<u8>) {
        let mut client = std::mem::take(&mut self.client);
        let mut rng = ChaCha8Rng::from_seed(self.rng.random());
        let staged = client.poll(self.state(), &self.view(), &mut rng).unwrap();
        self.client = client;
        let dummy = || (None, Request::dummy().as_bytes().to_vec());
        staged.map_or_else(dummy, |it| (Some(it.ticket), it.request))
    }

    pub(crate) fn turn_with(&mut self, fate: Fate) {
        let (ticket, request) = self.stage();
        assert_eq!(request.len(), Request::dummy().as_bytes().len());
        let is_served = !matches!(fate, Fate::RequestLost);
        let reply = is_served.then(|| self.world.serve(self.account, &request));
        match (fate, reply) {
            (Fate::Answered, Some(reply)) => self.hear(DirectoryEvent::Answered { ticket, reply }),
            (Fate::Killed, _) => self.restart(),
            _ => self.hear(DirectoryEvent::Unavailable { ticket }),
        }
    }

    pub(crate) fn turn(&mut self) {
        self.turn_with(Fate::Answered);
    }

    pub(crate) fn turns(&mut self, count: usize) {
        (0..count).for_each(|_| self.turn());
    }

    pub(crate) fn job(&self, id: JobId) -> JobState {
        self.state().job(id).unwrap().unwrap().state
    }

    #[track_caller]
    pub(crate) fn finish(&mut self, id: JobId) -> JobState {
        for _ in 0..100 {
            match self.job(id) {
                JobState::Waiting => self.turn(),
                other => return other,
            }
        }
        panic!("job {id} does not end");
    }

    pub(crate) fn claim(&mut self, name: &str) -> JobState {
        let job = self.ok(|state, account| state.claim(account, name, None));
        self.finish(job)
    }

    pub(crate) fn release(&mut self) {
        let job = self.ok(|state, account| state.release(account));
        assert_eq!(self.finish(job), JobState::Done);
    }

    pub(crate) fn search(&mut self, names: &[impl AsRef<str>]) -> JobId {
        let entries = Vec::from_iter(names.iter().map(|name| Entry::from(name.as_ref())));
        self.ok(|state, account| state.find(account, &entries))
    }

    pub(crate) fn find(&mut self, name: &str) -> Outcome {
        let job = self.search(&[name]);
        assert_eq!(self.finish(job), JobState::Done);
        self.state().lookups(job, 0).unwrap().remove(0).outcome
    }

    #[track_caller]
    pub(crate) fn person(&mut self, name: &str) -> Person {
        match self.find(name) {
            Outcome::Found(person) => person,
            other => panic!("{other:?}"),
        }
    }

    pub(crate) fn ask(&mut self, request: &NewRequest) -> JobState {
        let job = self.ok(|state, account| state.request(account, request));
        self.finish(job)
    }

    /// After enough turns to collect and check a few.
    pub(crate) fn inbox(&mut self) -> Vec<FriendRequest> {
        self.turns(12);
        self.state().requests().unwrap()
    }

    pub(crate) fn notes(&mut self) -> Vec<String> {
        self.inbox().into_iter().map(|it| it.note).collect()
    }

    pub(crate) fn status(&self) -> DirectoryStatus {
        self.state().status().unwrap()
    }
}

pub(crate) fn to(name: &str, note: &str) -> NewRequest {
    NewRequest {
        name: name.into(),
        note: note.into(),
        ..NewRequest::default()
    }
}
