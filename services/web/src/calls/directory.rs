//! Names, searches and requests to be friends. None of these calls waits for the directory.

use pingpong_client::{
    Home,
    directory::{Entry, JobId, NewRequest, RequestId},
};
use serde::Deserialize;
use serde_json::{Value, json};

use super::given;
use crate::{failure::Outcome, view::directory::lookup};

#[derive(Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(crate) enum Call {
    Claim {
        name: String,
        voucher: String,
    },
    Release,
    Application {
        name: String,
    },
    Find {
        name: String,
    },
    Lookups {
        job: JobId,
        from: u32,
    },
    Forget {
        job: JobId,
    },
    Request {
        name: String,
        local: String,
        note: String,
        takes_new_owner: bool,
    },
    Accept {
        id: RequestId,
        local: String,
    },
    Ignore {
        id: RequestId,
    },
    Block {
        id: RequestId,
    },
    Unblock {
        id: RequestId,
    },
    Trust {
        label: String,
        key: String,
        domain: String,
    },
    Distrust {
        label: String,
    },
}

impl Call {
    pub(super) fn run(self, home: &mut Home) -> Outcome<Value> {
        Ok(match self {
            Self::Claim { name, voucher } => json!(home.claim_name(&name, given(&voucher))?),
            Self::Release => json!(home.release_name()?),
            Self::Application { name } => json!(home.voucher_application(&name)?),
            Self::Find { name } => json!(home.find_names(&[Entry::from(&*name)])?),
            Self::Lookups { job, from } => home.lookups(job, from)?.iter().map(lookup).collect(),
            Self::Forget { job } => home.forget_job(job).map(Value::from)?,
            Self::Request {
                name,
                local,
                note,
                takes_new_owner,
            } => {
                let local = given(local.trim()).map(String::from);
                json!(home.request_friendship(&NewRequest {
                    name,
                    local,
                    note,
                    takes_new_owner
                })?)
            }
            Self::Accept { id, local } => {
                home.accept_request(id, local.trim())?;
                json!(home.contact_id(local.trim())?)
            }
            Self::Ignore { id } => home.ignore_request(id).map(Value::from)?,
            Self::Block { id } => home.block_request(id).map(Value::from)?,
            Self::Unblock { id } => home.unblock_request(id).map(Value::from)?,
            Self::Trust { label, key, domain } => home
                .trust_issuer(label.trim(), &key, given(&domain))
                .map(Value::from)?,
            Self::Distrust { label } => home.distrust_issuer(&label).map(Value::from)?,
        })
    }
}
