//! Changes to a desk, which wait for the drop servers and so must not hold up a tab's other calls.

use std::sync::Arc;

use axum::{body::Bytes, extract::State};
use pingpong_client::{Home, text::decode_lossy};
use pingpong_drop_client::{Card, Error, Servers, desks};
use serde::Deserialize;

use crate::{
    failure::{Failure, Outcome},
    server::Shared,
};

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
enum Change {
    Open {
        desk: String,
        name: String,
        servers: Vec<u8>,
    },
    Join {
        card: Vec<u8>,
    },
    Add {
        desk: String,
        name: String,
        key: String,
    },
    Remove {
        desk: String,
        name: String,
    },
    Close {
        desk: String,
    },
    Forget {
        desk: String,
    },
}

pub(crate) async fn change(State(shared): State<Arc<Shared>>, body: Bytes) -> Outcome<()> {
    let change: Change = serde_json::from_slice(&body).map_err(Failure::BadCall)?;
    let apply = |shared: &Shared| {
        let mut home = shared.app().home()?.reopen()?;
        change.apply(&mut home)
    };
    shared.work(apply).await
}

impl Change {
    fn apply(self, home: &mut Home) -> Outcome<()> {
        match self {
            Self::Open {
                desk,
                name,
                servers,
            } => {
                let servers: Servers =
                    serde_json::from_str(&decode_lossy(&servers)).map_err(Failure::NotServers)?;
                desks::open(home, &desk, &servers, Some(&name))?;
            }
            Self::Join { card } => {
                let card = Card::parse(decode_lossy(&card).as_bytes()).map_err(Error::from)?;
                desks::join(home, &card)?;
            }
            Self::Add { desk, name, key } => {
                desks::add(
                    home,
                    &desk,
                    &name,
                    key.trim().parse().or(Err(Failure::NotAKey))?,
                )?;
            }
            Self::Remove { desk, name } => drop(desks::remove(home, &desk, &name)?),
            Self::Close { desk } => desks::close(home, &desk)?,
            Self::Forget { desk } => desks::forget(home, &desk)?,
        }
        Ok(())
    }
}
