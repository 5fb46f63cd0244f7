//! The client side of an entry: takes requests from sessions, and hands the results back.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    mem,
    time::Duration,
};

use pingpong_channel::Channel;
use pingpong_oblivious::Word;
use pingpong_protocol::{Lane, Lanes, Parameters, PerLane, Refusal, directory::Fate};
use pingpong_replication::{
    Layout, SecretLaneReply, SecretReply, SignUpTokens, WatchAnswer, Watcher, directory::Ask,
};

use super::{
    directory::TurnStats,
    links::Links,
    round::{Member, Round, ShardMembers, Submission},
    session::{Session, Stage, Uploaded},
    split::Split,
    turns::Brought,
};
use crate::{Action, ConnectionId, LinkError, Timeout};

/// One more than a client sends, so that a backlog from a late round drains.
pub(super) const REQUESTS_PER_ROUND: usize = 2;
/// A client times its frames by when its welcome arrives, so that must be close to a tick. A round
/// with this many members ends long after its tick, so its welcomes wait for the next one.
const LONG_ROUND: usize = 1000;
/// A session ends after this much silence.
const SILENCE: Timeout = Timeout(Duration::from_secs(60), 16);

pub(super) struct Clients {
    parameters: Parameters,
    lanes: Lanes,
    limit: usize,
    pub(super) sign_up: SignUpTokens,
    pub(super) split: Split,
    sessions: BTreeMap<ConnectionId, Session>,
    /// The sessions that have sent nothing yet, and so have shown no sign-up token.
    strangers: BTreeSet<ConnectionId>,
    /// The sessions that are open and have not been told so.
    unwelcomed: Vec<ConnectionId>,
    pub(super) has_directory: bool,
    /// What waits to go to the directory.
    pub(super) asks: VecDeque<(ConnectionId, Ask)>,
    pub(super) turns: TurnStats,
    pub(super) actions: Vec<Action>,
}

impl Clients {
    pub(super) fn new(parameters: Parameters, limit: usize) -> Self {
        Self {
            lanes: parameters.lanes(),
            parameters,
            limit,
            sign_up: SignUpTokens::default(),
            split: Split::unlimited(),
            sessions: BTreeMap::new(),
            strangers: BTreeSet::new(),
            unwelcomed: Vec::new(),
            has_directory: false,
            asks: VecDeque::new(),
            turns: TurnStats::default(),
            actions: Vec::new(),
        }
    }

    pub(super) fn count(&self) -> usize {
        self.sessions.len()
    }

    pub(super) fn admit(&mut self, client: ConnectionId, channel: Channel, tick: u64) {
        self.sessions.insert(
            client,
            Session::new(channel, self.lanes, tick, self.has_directory),
        );
        self.strangers.insert(client);
        // The oldest goes, or silent strangers could keep everybody else out.
        if self.sessions.len() > self.limit
            && let Some(&oldest) = self.strangers.first()
        {
            self.refuse(oldest, Refusal::Full);
        }
    }

    pub(super) fn receive(&mut self, client: ConnectionId, sealed: &[u8], tick: u64) {
        let Some(session) = self.sessions.get_mut(&client) else {
            return;
        };
        session.last_heard = tick;
        self.strangers.remove(&client);
        match session.receive(&self.sign_up, sealed) {
            Ok(Brought::Nothing) => {}
            // Sessions that have ended leave their asks behind, so those alone have no bound.
            Ok(Brought::Ask(_)) if self.asks.len() >= self.limit => {
                self.settle(client, Fate::Unavailable)
            }
            Ok(Brought::Ask(request)) => {
                let account = session.mailbox;
                self.asks.push_back((client, Ask { account, request }));
            }
            Ok(Brought::Dropped) => self.turns.late += 1,
            Err(refusal) => self.refuse(client, refusal),
        }
    }

    /// Keeps the fate of a client's ask for its next answer.
    pub(super) fn settle(&mut self, client: ConnectionId, fate: Fate) {
        *match fate {
            Fate::Served(_) => &mut self.turns.answered,
            Fate::Unavailable => &mut self.turns.unavailable,
            Fate::Full => &mut self.turns.full,
        } += 1;
        if let Some(turns) = self
            .sessions
            .get_mut(&client)
            .and_then(|it| it.turns.as_mut())
        {
            turns.settle(fate);
        }
    }

    pub(super) fn forget(&mut self, client: ConnectionId) {
        self.sessions.remove(&client);
        self.strangers.remove(&client);
    }

    pub(super) fn refuse_silent(&mut self, tick: u64) {
        let limit = SILENCE.rounds(&self.parameters);
        self.refuse_where(Refusal::Silent, |session| tick - session.last_heard > limit);
    }

    pub(super) fn refuse_all(&mut self, refusal: Refusal) {
        self.refuse_where(refusal, |_| true);
    }

    /// Takes what the sessions have waiting, by home, for a round over the links in `copies`.
    pub(super) fn gather(
        &mut self,
        layout: &Layout,
        copies: &[Vec<ConnectionId>],
        open_links: &Links,
    ) -> BTreeMap<u32, ShardMembers> {
        let (links, mut homes) = (by_home(layout, copies), BTreeMap::<_, ShardMembers>::new());
        let mut lost = Vec::new();
        for (&client, session) in self.sessions.range_mut(self.split.start_batch()..) {
            let id = session.residence(layout).home;
            // This must come before any request is sent: a request's counter would hide from the
            // next welcome that the rings are new.
            if let Stage::Open(open) = &session.stage
                && !links[&id].is_empty()
                && open.uploaded.is_lost_to(id, links[&id])
            {
                lost.push(client);
                continue;
            }
            if !self.split.takes(client, session, (id, links[&id])) {
                break;
            }
            let home = homes.entry(id).or_default();
            let wants_upload = match &session.stage {
                Stage::New => false,
                Stage::Opening => {
                    home.openers.push(session.member(client, ()));
                    true
                }
                Stage::Open(open) => {
                    !open.waiting.is_empty() && open.uploaded.is_wanted_by(id, links[&id])
                }
            };
            if wants_upload {
                // Every new link gets the upload, so links that replace closed ones are covered
                // too.
                for (_, mirrors) in session.mirrors.iter_mut() {
                    mirrors.keep_only(|link| open_links.contains(link));
                }
                home.uploads
                    .push(session.member(client, session.uploads.clone()));
            }
            for _ in 0..REQUESTS_PER_ROUND {
                if let Stage::Open(open) = &mut session.stage
                    && let Some(submission) = open.waiting.pop_front()
                {
                    home.requests.push(session.member(client, submission));
                }
            }
        }
        for client in lost {
            self.refuse(client, Refusal::MailboxLost);
        }
        homes
    }

    /// Takes what the copy at `link` has shown of the mailboxes of `watchers` in one lane.
    ///
    /// Leaks: the watchers, and the form of each.
    pub(super) fn mirror(
        &mut self,
        (link, lane): (ConnectionId, Lane),
        watchers: impl Iterator<Item = Watcher>,
        answer: &WatchAnswer,
    ) -> Result<(), LinkError> {
        let sizes = &self.lanes[lane];
        for (watcher, shown) in watchers.zip(answer.iter(sizes)) {
            if let Some(session) = self.sessions.get_mut(&ConnectionId(watcher.session)) {
                session.mirrors[lane].update(sizes, link, shown)?;
            }
        }
        Ok(())
    }

    /// Answers everyone in a round that every shard has served, through the links in `copies`.
    ///
    /// Leaks: who took part, and whose session must open again.
    pub(super) fn answer(&mut self, mut round: Round, copies: &[Vec<ConnectionId>]) {
        let announced = round.take_announced();
        let mut results = (round.cells).map(|lane, cells| Results {
            cells,
            announced: &announced[lane],
        });
        let scratch = &mut vec![Word::ZERO; self.lanes.text.view_words()];
        let (links, mut lost) = (by_home(&round.layout, copies), Vec::new());
        for (&id, home) in &round.homes {
            for opener in &home.openers {
                self.open(opener, home, &round.layout, (id, links[&id]));
            }
            for member in &home.requests {
                let lanes = self.lanes.for_account(member.has_files);
                let own = lanes.map(|lane, _| results[lane].split_off(&lanes, lane, member));
                if !self.reply(member, &own, (id, links[&id]), scratch) {
                    lost.push(member.client);
                }
            }
        }
        for client in lost {
            self.refuse(client, Refusal::MailboxLost);
        }
        let members = |home: &ShardMembers| home.openers.len() + home.requests.len();
        if self.split.is_whole() && round.homes.values().map(members).sum::<usize>() < LONG_ROUND {
            self.send_welcomes();
        }
    }

    pub(super) fn send_welcomes(&mut self) {
        for client in mem::take(&mut self.unwelcomed) {
            if let Some(welcome) = self.sessions.get_mut(&client).and_then(Session::welcome) {
                self.actions.push(Action::Send(client, welcome));
            }
        }
    }

    /// Tells everyone in a round that some shard left it unanswered.
    pub(super) fn fail<'a>(&mut self, homes: impl Iterator<Item = &'a ShardMembers>) {
        for home in homes {
            for opener in &home.openers {
                self.refuse(opener.client, Refusal::Unavailable);
            }
            for member in &home.requests {
                let catch_up = member.frame.request.catch_up();
                if let Some(Stage::Open(open)) =
                    self.sessions.get_mut(&member.client).map(|s| &mut s.stage)
                {
                    open.catch_up_left += catch_up;
                }
                let bytes = self
                    .lanes
                    .for_account(member.has_files)
                    .reply_bytes(catch_up);
                self.send(member.client, &SecretReply::Failed { bytes });
            }
        }
    }

    fn open(
        &mut self,
        opener: &Member<()>,
        home: &ShardMembers,
        layout: &Layout,
        (id, links): (u32, &[ConnectionId]),
    ) {
        let Some(session) = self.sessions.get_mut(&opener.client) else {
            return;
        };
        if !opener.is_present {
            self.refuse(opener.client, Refusal::NoRoomForAccount);
        // A welcome without the mailbox's counter would let an old copy of a client run.
        } else if home.has_moved_in || !session.residence(layout).is_moving {
            session.open(Uploaded::to(id, links));
            self.unwelcomed.push(opener.client);
        }
    }

    /// False if the session must open again.
    fn reply(
        &mut self,
        member: &Member<Submission>,
        results: &PerLane<Results<'_>>,
        (id, links): (u32, &[ConnectionId]),
        scratch: &mut [Word],
    ) -> bool {
        let Some(session) = self.sessions.get_mut(&member.client) else {
            return true;
        };
        let Stage::Open(open) = &mut session.stage else {
            return true;
        };
        let is_kept = member.is_present && !open.uploaded.is_lost_to(id, links);
        if is_kept && open.uploaded.is_wanted_by(id, links) {
            open.uploaded = Uploaded::to(id, links);
        }
        let reply = results.map(|lane, Results { cells, announced }| {
            let (sizes, told) = (&self.lanes[lane], &mut open.told[lane]);
            let (digest, leap) = match is_kept {
                true => {
                    session.mirrors[lane].take_digest(sizes, (links, open.replies), told, scratch)
                }
                false => (vec![Word::ZERO; sizes.digest_words()], Word::ZERO),
            };
            SecretLaneReply {
                stored: member.frame.stored[lane],
                announced: (announced.iter().zip(0..))
                    .fold(Word::ZERO, |all, (&one, bit)| all | one << bit),
                digest,
                leap,
                cells,
            }
        });
        open.replies += 1;
        let sealed = session.seal(&SecretReply::Reply(reply));
        self.actions.push(Action::Send(member.client, sealed));
        is_kept
    }

    fn send(&mut self, client: ConnectionId, reply: &SecretReply<'_>) {
        if let Some(session) = self.sessions.get_mut(&client) {
            self.actions.push(Action::Send(client, session.seal(reply)));
        }
    }

    fn refuse(&mut self, client: ConnectionId, refusal: Refusal) {
        self.send(client, &SecretReply::Refusal(refusal));
        self.strangers.remove(&client);
        if self.sessions.remove(&client).is_some() {
            self.actions.push(Action::CloseClient(client, refusal));
        }
    }

    fn refuse_where(&mut self, refusal: Refusal, applies: impl Fn(&Session) -> bool) {
        let sessions = self.sessions.iter().filter(|(_, session)| applies(session));
        for client in sessions.map(|(&client, _)| client).collect::<Vec<_>>() {
            self.refuse(client, refusal);
        }
    }
}

/// What the shards found for some requests, in one lane.
struct Results<'a> {
    cells: &'a [Word],
    announced: &'a [Word],
}

impl Results<'_> {
    /// Takes the part that is for the next request.
    fn split_off(&mut self, lanes: &Lanes, lane: Lane, member: &Member<Submission>) -> Self {
        let reads = lanes.reads(lane, member.frame.request.catch_up());
        let (cells, announced);
        (cells, self.cells) = self.cells.split_at(reads * lanes[lane].cell_words());
        (announced, self.announced) = self.announced.split_at(lanes[lane].writes as usize);
        Self { cells, announced }
    }
}

/// The links of each shard under its id.
fn by_home<'a>(
    layout: &Layout,
    copies: &'a [Vec<ConnectionId>],
) -> BTreeMap<u32, &'a [ConnectionId]> {
    let ids = layout.shards().iter().map(|shard| shard.id);
    ids.zip(copies.iter().map(Vec::as_slice)).collect()
}
