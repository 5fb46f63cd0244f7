//! A journalist's requests to the two servers.

use pingpong_client::proxy::Proxy;
use pingpong_drop_core::{
    Card, Description, Pass, Secret, ServerAddress, Servers, Side,
    desk::{self, Body, Call, Denial, Request},
};
use pingpong_drop_transport::Http;

use crate::{Error, now};

const MAX_DESCRIPTION_BYTES: usize = 4096;

/// Both servers, as one journalist calls them.
pub struct Remote {
    servers: Servers,
    secret: Secret,
    sides: [Http; 2],
}

/// What a closed epoch held.
pub struct Contents {
    /// Its number.
    pub epoch: u64,
    /// The mailboxes that are not empty, by number. `None` if side b does not have the epoch.
    pub mailboxes: Option<Vec<(u32, Vec<u8>)>>,
    pub(crate) pass: Option<Pass>,
}

/// Asks two servers who they are. Only the connections vouch for the answers.
pub async fn describe(urls: [&str; 2], proxy: Option<&Proxy>) -> Result<Servers, Error> {
    let ask = async |side: Side| {
        let mut http = Http::new(urls[side as usize], proxy)?;
        let (status, json) = http
            .request("/v1/server", None, MAX_DESCRIPTION_BYTES)
            .await?;
        serde_json::from_slice::<Description>(&json).or(Err(Error::Status(side, status.as_u16())))
    };
    let mut said = [
        (ask(Side::A).await?, urls[0]),
        (ask(Side::B).await?, urls[1]),
    ];
    said.sort_by_key(|it| it.0.side as usize);
    let [(a, _), (b, _)] = said;
    if a.side == b.side || (a.keys, a.parameters) != (b.keys, b.parameters) {
        return Err(Error::NotAPair);
    }
    let [first, second] = [0, 1].map(|at| ServerAddress {
        url: said[at].1.trim().trim_end_matches('/').into(),
        key: a.keys[at],
    });
    Ok(Servers::new(first, second, a.parameters)?)
}

impl Remote {
    /// Nothing is contacted yet.
    pub fn new(servers: &Servers, secret: &Secret, proxy: Option<&Proxy>) -> Result<Self, Error> {
        Ok(Self {
            servers: servers.clone(),
            secret: secret.clone(),
            sides: [
                Http::new(&servers.a.url, proxy)?,
                Http::new(&servers.b.url, proxy)?,
            ],
        })
    }

    /// Sends a [`Request::Publish`]. Gives the side's open epoch, and its latest card for each desk.
    pub async fn publish(
        &mut self,
        side: Side,
        request: &Request,
    ) -> Result<(u64, Vec<Result<Card, Denial>>), Error> {
        match self.call(side, request.clone()).await? {
            (open, Body::Published(cards), _) => Ok((open, cards)),
            _ => Err(Error::NotGenuine(side)),
        }
    }

    /// The first closed epoch with writes from `from` on, or else the open epoch's number.
    pub async fn read(&mut self, from: u64) -> Result<Result<Contents, u64>, Error> {
        let parameters = self.servers.parameters;
        // A server that named a future epoch would make us skip all before it, for good.
        let latest = now().saturating_add(desk::MAX_SKEW) / u64::from(parameters.epoch_seconds);
        let (epoch, first_half, mut sum) = match self.call(Side::A, Request::Read(from)).await? {
            (open, Body::Nothing, _) if open <= latest => return Ok(Err(open)),
            (_, Body::Epoch { epoch, pass }, share) if (from..latest).contains(&epoch) => {
                (epoch, pass, share)
            }
            _ => return Err(Error::NotGenuine(Side::A)),
        };
        let mut contents = Contents {
            epoch,
            mailboxes: None,
            pass: None,
        };
        // Side b closes an epoch first, so if it lacks this one it always will.
        if let (_, Body::Epoch { epoch, pass }, share) =
            self.call(Side::B, Request::Read(epoch)).await?
            && epoch == contents.epoch
        {
            sum.iter_mut()
                .zip(share)
                .for_each(|(sum, byte)| *sum ^= byte);
            let mailboxes = (1..).zip(sum.chunks(parameters.mailbox_bytes as usize));
            let used = mailboxes.filter(|(_, bytes)| bytes.iter().fold(0, |all, it| all | it) != 0);
            contents.mailboxes = Some(used.map(|(at, bytes)| (at, bytes.to_vec())).collect());
            contents.pass = Pass::join(&self.servers, [first_half, pass]);
        }
        Ok(Ok(contents))
    }

    async fn call(&mut self, side: Side, request: Request) -> Result<(u64, Body, Vec<u8>), Error> {
        let call = Call::new(
            &self.secret,
            (&self.servers, side),
            request,
            now(),
            &mut rand::rng(),
        );
        let (http, parameters) = (&mut self.sides[side as usize], &self.servers.parameters);
        let most = desk::max_response_bytes(parameters);
        let (status, bytes) = http
            .request("/v1/desk", Some(call.bytes.clone()), most)
            .await?;
        let (response, share) = match status.as_u16() {
            200 | 403 => call.open(&bytes).or(Err(Error::NotGenuine(side)))?,
            status => return Err(Error::Status(side, status)),
        };
        let body = response
            .body
            .map_err(|denial| Error::Denied(side, denial))?;
        let share_bytes = parameters.table_bytes() - parameters.mailbox_bytes as usize;
        if matches!(body, Body::Epoch { .. }) && share.len() != share_bytes {
            return Err(Error::NotGenuine(side));
        }
        Ok((response.open, body, share))
    }
}
