//! The API of Intel's Provisioning Certification Service, version 4, which a PCCS shares.

use std::{fmt, time::UNIX_EPOCH};

use anyhow::{Context, bail};
use hyper::{Response, StatusCode, Uri, body::Bytes};
use percent_encoding::percent_decode;
use pingpong_attest::{Collateral, Family, root_crl_url};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::{Evaluation, Source, http::Http, parse_url};

const API_PATH: &str = "/sgx/certification/v4";

pub(crate) struct Pcs {
    http: Http,
    source: Source,
}

/// The signature covers the document's exact bytes, so it is never parsed and written again.
#[derive(Deserialize)]
struct Signed {
    #[serde(rename = "tcbInfo", alias = "enclaveIdentity")]
    document: Box<RawValue>,
    #[serde(with = "hex")]
    signature: Vec<u8>,
}

/// The service works, and does not have what was asked for.
#[derive(Debug)]
pub(crate) struct NotServed(String);

impl fmt::Display for NotServed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct EvaluationsReply {
    tcb_evaluation_data_numbers: Evaluations,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Evaluations {
    tcb_eval_numbers: Vec<Published>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Published {
    tcb_evaluation_data_number: u32,
    tcb_recovery_event_date: String,
}

impl Pcs {
    pub(crate) fn new(source: Source) -> anyhow::Result<Self> {
        Ok(Self {
            http: Http::new(&source)?,
            source,
        })
    }

    /// Gathers the four parts. The caller must check them, and their evaluation too.
    pub(crate) async fn fetch(
        &self,
        family: Family,
        evaluation: Evaluation,
    ) -> anyhow::Result<Collateral> {
        let fmspc = hex::encode_upper(family.fmspc);
        let which = match evaluation {
            Evaluation::Number(number) => format!("tcbEvaluationDataNumber={number}"),
            Evaluation::Early => "update=early".into(),
            Evaluation::Standard => "update=standard".into(),
        };
        let tcb = self
            .get(&self.url(&format!("tcb?fmspc={fmspc}&{which}"))?)
            .await?;
        let qe = self
            .get(&self.url(&format!("qe/identity?{which}"))?)
            .await?;
        let pck_crl = self
            .get(&self.url(&format!("pckcrl?ca={}&encoding=der", family.ca))?)
            .await?;

        let tcb_info: Signed =
            serde_json::from_slice(tcb.body()).context("the reply is not TCB info")?;
        let qe_identity: Signed =
            serde_json::from_slice(qe.body()).context("the reply is not a QE identity")?;
        let pck_crl_issuer_chain = chain(&pck_crl, &["SGX-PCK-CRL-Issuer-Chain"])?;
        Ok(Collateral {
            tcb_info_issuer_chain: chain(
                &tcb,
                &["TCB-Info-Issuer-Chain", "SGX-TCB-Info-Issuer-Chain"],
            )?,
            tcb_info: tcb_info.document.get().into(),
            tcb_info_signature: tcb_info.signature,
            qe_identity_issuer_chain: chain(&qe, &["SGX-Enclave-Identity-Issuer-Chain"])?,
            qe_identity: qe_identity.document.get().into(),
            qe_identity_signature: qe_identity.signature,
            root_ca_crl: der(&self.root_crl(&pck_crl_issuer_chain).await?),
            pck_crl: der(&pck_crl),
            pck_crl_issuer_chain,
        })
    }

    /// When Intel published the first evaluation after `number`. It only dates a warning, so its
    /// signature is not checked.
    pub(crate) async fn superseded_at(&self, number: u32) -> anyhow::Result<u64> {
        let reply = self.get(&self.url("tcbevaluationdatanumbers")?).await?;
        let reply: EvaluationsReply = serde_json::from_slice(reply.body())?;
        let next = (reply.tcb_evaluation_data_numbers.tcb_eval_numbers.iter())
            .filter(|published| published.tcb_evaluation_data_number > number)
            .min_by_key(|published| published.tcb_evaluation_data_number)
            .context("no later evaluation is listed")?;
        let date = humantime::parse_rfc3339(&next.tcb_recovery_event_date)?;
        Ok(date.duration_since(UNIX_EPOCH)?.as_secs())
    }

    /// A PCCS serves the root CRL. Intel's own service does not, and its root names the place.
    async fn root_crl(&self, issuer_chain: &str) -> anyhow::Result<Response<Bytes>> {
        if let Some(url) = &self.source.root_crl_url {
            return self.get(url).await;
        }
        let reply = self.http.get(&self.url("rootcacrl")?).await?;
        if reply.status() == StatusCode::OK {
            return Ok(reply);
        }
        // Only a genuine root's address is followed, so the service cannot send us anywhere else.
        let url = root_crl_url(issuer_chain, self.source.platform)
            .context("the service has no root CRL; set PINGPONG_ATTESTOR_ROOT_CRL_URL")?;
        self.get(&parse_url(&url)?).await
    }

    async fn get(&self, url: &Uri) -> anyhow::Result<Response<Bytes>> {
        let reply = self.http.get(url).await?;
        let remedy = match reply.status().as_u16() {
            200 => return Ok(reply),
            // A PCCS that is filled by hand answers 461 for a platform that it was not given.
            404 | 461 => {
                "the service does not know this processor family, or is not a version 4 PCS or PCCS"
            }
            401 | 403 => "the service wants credentials; use one that serves collateral openly",
            410 => "the service has retired this; upgrade PingPong",
            _ => "check PINGPONG_ATTESTOR_PCS_URL",
        };
        let message = format!("GET {url}: HTTP {}; {remedy}", reply.status().as_u16());
        match reply.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => bail!(NotServed(message)),
            _ => bail!(message),
        }
    }

    fn url(&self, resource: &str) -> anyhow::Result<Uri> {
        let base = self.source.url.to_string();
        let base = base.trim_end_matches('/').trim_end_matches(API_PATH);
        Ok(format!("{base}{API_PATH}/{resource}").parse()?)
    }
}

/// Reads an issuer chain from the first of the headers that is there.
fn chain(reply: &Response<Bytes>, names: &[&str]) -> anyhow::Result<String> {
    let value = names.iter().find_map(|&name| reply.headers().get(name));
    let value = value.with_context(|| format!("the reply has no {} header", names[0]))?;
    Ok(percent_decode(value.as_bytes())
        .decode_utf8_lossy()
        .into_owned())
}

/// A PCCS may send a CRL as hex.
fn der(reply: &Response<Bytes>) -> Vec<u8> {
    hex::decode(reply.body().trim_ascii()).unwrap_or_else(|_| reply.body().to_vec())
}
