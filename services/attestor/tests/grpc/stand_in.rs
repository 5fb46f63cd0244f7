//! A local service that answers as Intel's PCS v4, or as a PCCS.

use std::{
    cmp::Ordering,
    collections::VecDeque,
    net::SocketAddr,
    slice,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use pingpong_attest::{Collateral, rfc3339};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch};

const BY_NUMBER: &str = "tcbEvaluationDataNumber=";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Dialect {
    /// DER CRLs, the root CRL on another path, and evaluations by number.
    Intel,
    /// Hex CRLs, `rootcacrl`, the older name of the TCB header, and no heed to a number.
    Pccs,
}

#[derive(Clone, Copy)]
pub(crate) enum Fault {
    Status(u16),
    RetryAfter(&'static str),
    Body(usize),
    Hang,
}

pub(crate) struct StandIn {
    pub(crate) address: SocketAddr,
    script: Arc<Mutex<Script>>,
    /// The path and query of every request so far.
    pub(crate) requests: watch::Receiver<Vec<String>>,
}

struct Script {
    dialect: Dialect,
    /// The standard evaluation, for each family.
    published: Vec<Collateral>,
    /// Later evaluations, oldest first, each with its number and the day of its publication.
    later: Vec<(u32, u64, Collateral)>,
    next_faults: VecDeque<Fault>,
    lasting_fault: Option<Fault>,
}

impl StandIn {
    pub(crate) async fn start(dialect: Dialect, published: Vec<Collateral>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (log, requests) = watch::channel(Vec::new());
        let script = Arc::new(Mutex::new(Script {
            dialect,
            published,
            later: Vec::new(),
            next_faults: VecDeque::new(),
            lasting_fault: None,
        }));
        let stand_in = Self {
            address: listener.local_addr().unwrap(),
            script: Arc::clone(&script),
            requests,
        };
        let router = Router::new().fallback(async move |uri: Uri| {
            let reply = script.lock().unwrap().answer(&uri);
            log.send_modify(|log| log.push(uri.to_string()));
            match reply {
                Some(reply) => reply,
                None => std::future::pending().await,
            }
        });
        tokio::spawn(async { axum::serve(listener, router).await });
        stand_in
    }

    pub(crate) fn url(&self, path: &str) -> Uri {
        format!("http://{}{path}", self.address).parse().unwrap()
    }

    pub(crate) fn publish(&self, collateral: Collateral) {
        self.script.lock().unwrap().published = vec![collateral];
    }

    pub(crate) fn publish_early(&self, number: u32, date: u64, collateral: Collateral) {
        (self.script.lock().unwrap().later).push((number, date, collateral));
    }

    pub(crate) fn fail_next(&self, faults: &[Fault]) {
        self.script.lock().unwrap().next_faults.extend(faults);
    }

    pub(crate) fn fail_always(&self, fault: Option<Fault>) {
        self.script.lock().unwrap().lasting_fault = fault;
    }

    /// How often TCB info was asked for by number, which starts every fetch.
    pub(crate) fn fetches(&self) -> usize {
        fetches(&self.requests.borrow())
    }

    /// Returns once a whole fetch that began after this call has been dealt with.
    pub(crate) async fn refreshed(&mut self) {
        let before = self.fetches();
        self.requests
            .wait_for(|log| fetches(log) >= before + 2)
            .await
            .unwrap();
    }
}

fn fetches(log: &[String]) -> usize {
    log.iter()
        .filter(|request| request.contains("/tcb?") && request.contains(BY_NUMBER))
        .count()
}

impl Script {
    fn answer(&mut self, uri: &Uri) -> Option<Response> {
        Some(match self.next_faults.pop_front().or(self.lasting_fault) {
            Some(Fault::Hang) => return None,
            Some(Fault::Status(code)) => StatusCode::from_u16(code).unwrap().into_response(),
            Some(Fault::RetryAfter(wait)) => {
                (StatusCode::TOO_MANY_REQUESTS, [("Retry-After", wait)]).into_response()
            }
            Some(Fault::Body(bytes)) => vec![b'<'; bytes].into_response(),
            None => self
                .resource(uri)
                .unwrap_or(StatusCode::NOT_FOUND.into_response()),
        })
    }

    fn resource(&self, uri: &Uri) -> Option<Response> {
        let pccs = self.dialect == Dialect::Pccs;
        let crl = |der: &[u8]| {
            if pccs {
                hex::encode(der).into_bytes()
            } else {
                der.to_vec()
            }
        };
        let signed = |name: &str, document: &str, signature: &[u8]| {
            format!(
                r#"{{"{name}":{document},"signature":"{}"}}"#,
                hex::encode(signature)
            )
            .into_bytes()
        };
        let query = uri.query().unwrap_or_default();
        let asked = query.split_once(BY_NUMBER).filter(|_| !pccs);
        let later = match asked.map(|(_, number)| number.parse::<u32>().unwrap()) {
            Some(asked) => {
                let standard: Value = serde_json::from_str(&self.published[0].tcb_info).unwrap();
                match u64::from(asked).cmp(&standard["tcbEvaluationDataNumber"].as_u64()?) {
                    Ordering::Less => return Some(StatusCode::GONE.into_response()),
                    Ordering::Equal => None,
                    Ordering::Greater => Some(self.later.iter().find(|later| later.0 == asked)?),
                }
            }
            None => self.later.last().filter(|_| query.contains("update=early")),
        };
        let published = later.map_or(&self.published[..], |later| slice::from_ref(&later.2));
        let any = published.first()?;
        let (header, chain, body) = match (uri.path(), query) {
            ("/sgx/certification/v4/tcb", query) => {
                let fmspc = query
                    .split('&')
                    .find_map(|pair| pair.strip_prefix("fmspc="))?;
                let own = published
                    .iter()
                    .find(|c| c.tcb_info.to_uppercase().contains(fmspc))?;
                let header = if pccs {
                    "SGX-TCB-Info-Issuer-Chain"
                } else {
                    "TCB-Info-Issuer-Chain"
                };
                (
                    header,
                    &own.tcb_info_issuer_chain,
                    signed("tcbInfo", &own.tcb_info, &own.tcb_info_signature),
                )
            }
            ("/sgx/certification/v4/qe/identity", _) => (
                "SGX-Enclave-Identity-Issuer-Chain",
                &any.qe_identity_issuer_chain,
                signed(
                    "enclaveIdentity",
                    &any.qe_identity,
                    &any.qe_identity_signature,
                ),
            ),
            (
                "/sgx/certification/v4/pckcrl",
                "ca=platform&encoding=der" | "ca=processor&encoding=der",
            ) => (
                "SGX-PCK-CRL-Issuer-Chain",
                &any.pck_crl_issuer_chain,
                crl(&any.pck_crl),
            ),
            ("/sgx/certification/v4/rootcacrl", _) if pccs => {
                return Some(crl(&any.root_ca_crl).into_response());
            }
            ("/sgx/certification/v4/tcbevaluationdatanumbers", _) if !pccs => {
                let numbers = self.later.iter().rev().map(|(number, date, _)| {
                    json!({"tcbEvaluationDataNumber": number, "tcbRecoveryEventDate": rfc3339(*date)})
                });
                let list = json!({"id": "SGX", "tcbEvalNumbers": Vec::from_iter(numbers)});
                return Some(
                    signed("tcbEvaluationDataNumbers", &list.to_string(), &[]).into_response(),
                );
            }
            ("/root.der", _) if !pccs => return Some(crl(&any.root_ca_crl).into_response()),
            _ => return None,
        };
        let chain = utf8_percent_encode(chain, NON_ALPHANUMERIC).to_string();
        Some(([(header, chain)], body).into_response())
    }
}
