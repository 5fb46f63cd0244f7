//! A source's visit: it downloads the board, as every reader does, and perhaps sends a tip.

use std::time::Duration;

use pingpong_client::proxy::Proxy;
use pingpong_client_transport::since_epoch;
use pingpong_drop_core::{
    Answer, Board, Card, File, Journalist, Outbox, Side, SourceKeys, Stamp, Tip, Words,
    cells::Notice, fragments,
};
use pingpong_drop_transport::Http;
use tokio::time::{Instant, sleep_until};

use crate::Error;

/// Cover rounds a visit's writes up to a multiple of this, so that all short tips look alike.
const WRITES_STEP: usize = 6;
/// Sending ends when so many writes in a row have failed, and for so long.
const PATIENCE: (u32, Duration) = (6, Duration::from_secs(15));

/// A desk as it is now. Nothing of it is stored.
pub struct Visit {
    card: Card,
    board: Board,
    http: Http,
}

/// What one journalist has put on the board for a source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mail {
    /// The journalist's name on the card.
    pub from: String,
    /// The latest tips that this journalist has.
    pub receipts: Vec<Stamp>,
    /// Oldest first, each with its time in seconds since 1970.
    pub replies: Vec<(u64, String)>,
}

/// A sealed tip.
pub struct Sending {
    /// Its receipt will repeat this.
    pub stamp: Stamp,
    /// How many writes it takes, if none fails.
    pub writes: usize,
    /// How long those take.
    pub duration: Duration,
    outbox: Outbox,
}

impl Visit {
    /// Fetches the board, and from it the desk's latest card. Unless `allows_direct`, it goes only
    /// through a proxy or to loopback.
    pub async fn start(
        card: &Card,
        proxy: Option<&Proxy>,
        allows_direct: bool,
    ) -> Result<Self, Error> {
        let servers = &card.servers;
        let mut http = Http::new(&servers.a.url, proxy)?;
        if http.shows_address() && !allows_direct {
            return Err(Error::NoProxy);
        }
        let most = Board::max_bytes(&servers.parameters);
        let (status, bytes) = http.request("/v1/board", None, most).await?;
        if !status.is_success() {
            return Err(Error::Status(Side::A, status.as_u16()));
        }
        let board = Board::parse(&bytes, &servers.id(), &servers.parameters);
        let board = board.or(Err(Error::NotGenuine(Side::A)))?;
        Ok(Self {
            card: board.latest(card).clone(),
            board,
            http,
        })
    }

    /// The desk's latest card.
    pub fn card(&self) -> &Card {
        &self.card
    }

    /// What each journalist who knows these words' owner has for them. No request is made.
    pub fn mail(&self, words: &Words) -> Vec<Mail> {
        let of = |journalist: &Journalist| {
            let (mut receipts, mut replies) = (Vec::new(), Vec::new());
            for to in [None, Some(journalist)] {
                for notice in self.notices(journalist, &SourceKeys::new(words, &self.card, to)) {
                    match notice {
                        Notice::Receipt(stamp) => receipts.push(stamp),
                        Notice::Reply(written, text) => replies.push((written, text)),
                        Notice::Pass(_) => {}
                    }
                }
            }
            receipts.sort();
            replies.sort_by_key(|reply| reply.0);
            let from = journalist.name.clone();
            (!receipts.is_empty() || !replies.is_empty()).then_some(Mail {
                from,
                receipts,
                replies,
            })
        };
        self.card.journalists.iter().filter_map(of).collect()
    }

    /// Seals a tip for the desk, or for the one journalist whom it is `to`.
    pub fn seal(
        &self,
        words: &Words,
        to: Option<&str>,
        text: &str,
        file: Option<File>,
    ) -> Result<Sending, Error> {
        let find = |name: &str| {
            let found = self.card.journalists.iter().find(|it| it.is_called(name));
            found.ok_or_else(|| Error::NoSuchJournalist(name.into()))
        };
        let (to, servers, now) = (to.map(find).transpose()?, &self.card.servers, since_epoch());
        // One visit knows nothing of the last, so only the clock can order their tips. Side a sees
        // that time anyway: unlike a reader's browser, this client comes only to write.
        let stamp = Stamp::new(&servers.parameters, now.as_secs(), now.as_millis() as u64);
        let tip = Tip {
            stamp,
            text: text.into(),
            file,
        };
        let sealed = tip.seal(
            words,
            (&self.card, to),
            (&self.board, now.as_secs()),
            &mut rand::rng(),
        )?;
        let fragments = fragments::split(&sealed, &servers.parameters);
        let keys = SourceKeys::new(words, &self.card, to);
        let mut notices = self
            .card
            .journalists
            .iter()
            .flat_map(|it| self.notices(it, &keys));
        let pass = notices.find_map(|notice| match notice {
            Notice::Pass(pass) => Some(pass),
            _ => None,
        });
        let writes = fragments.len().next_multiple_of(WRITES_STEP);
        Ok(Sending {
            stamp,
            writes,
            duration: self.board.status.interval * (writes as u32 - 1),
            outbox: Outbox::new(servers, fragments, pass.as_ref()),
        })
    }

    /// Writes at the readers' pace until both servers have signed for every fragment. `progress` is
    /// told how many writes they have taken.
    pub async fn send(
        &mut self,
        mut sending: Sending,
        mut progress: impl FnMut(usize),
    ) -> Result<(), Error> {
        let (mut taken, mut failures) = (0, 0);
        let (mut due, mut last_success) = (Instant::now(), Instant::now());
        while taken < sending.writes {
            let write = sending
                .outbox
                .next_write(&self.board.status, &mut rand::rng());
            sleep_until(due).await;
            due = Instant::now() + self.board.status.interval;
            let attempt = async {
                let bytes = Some(write.bytes().to_vec());
                // A gateway's page of errors is longer than an answer.
                let (status, bytes) = self.http.request("/v1/write", bytes, 64 << 10).await?;
                let answer = Answer::parse(&bytes, &self.card.servers, write.id());
                let answer = answer.or(Err(Error::Status(Side::A, status.as_u16())))?;
                self.board.status = answer.status;
                Ok::<_, Error>(answer.outcome?)
            };
            match attempt.await {
                Ok(_) => {
                    sending.outbox.taken();
                    (taken, failures, last_success) = (taken + 1, 0, Instant::now());
                    progress(taken);
                }
                Err(error) if failures >= PATIENCE.0 && last_success.elapsed() >= PATIENCE.1 => {
                    // If only cover is left, the tip is there.
                    return (sending.outbox.waiting() == 0).then_some(()).ok_or(error);
                }
                Err(_) => failures += 1,
            }
        }
        Ok(())
    }

    fn notices(&self, journalist: &Journalist, keys: &SourceKeys) -> Vec<Notice> {
        let post = self.board.post(journalist);
        post.and_then(|post| post.cells.open(keys).ok())
            .unwrap_or_default()
    }
}
