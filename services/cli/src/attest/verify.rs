//! `attest verify`: judge a quote by hand, with the verifier that clients and nodes use.

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::Context;
use jiff::Timestamp;
use pingpong_attest::{Collateral, Policy, Quote, Verdict, Verifier, rfc3339};
use pingpong_client::text;
use serde_json::json;

use super::{quote_file, read, read_policy, read_small};
use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// A DCAP quote, version 3, as raw bytes, hex or base64
    #[arg(long, value_name = "FILE")]
    quote: PathBuf,
    /// Intel's collateral for the quote's processor, as JSON
    #[arg(long, value_name = "FILE")]
    collateral: PathBuf,
    /// Judge as of this time, such as 2026-07-30T17:31:28Z [default: now]
    #[arg(long, value_name = "RFC3339", value_parser = parse_time)]
    at: Option<u64>,
    /// An attestation policy, as JSON [default: any enclave on a patched SGX processor]
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

impl Verify {
    pub(super) fn run(self) -> anyhow::Result<ExitCode> {
        let policy = self.policy.as_deref().map(read_policy).transpose()?;
        let policy = policy.unwrap_or_default();
        let quote = quote_file::extract(read("quote", &self.quote)?);
        let now = match self.at {
            Some(at) => at,
            None => SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs(),
        };
        let collateral = text::decode_lossy(&read_small("collateral", &self.collateral)?);
        let verdict = match (quote, Collateral::from_json(collateral.as_bytes())) {
            (Ok(quote), Ok(collateral)) => {
                Verifier::new(policy.clone()).judge_quote(&quote, &collateral, now)
            }
            (Ok(quote), Err(refusal)) => Verdict {
                report: Quote::parse(&quote)
                    .ok()
                    .map(|quote| quote.report().clone()),
                ..refusal.into()
            },
            (Err(refusal), _) => refusal.into(),
        };

        let mut out = io::stdout().lock();
        let printed = if self.json {
            writeln!(out, "{}", to_json(&verdict, &policy))
        } else {
            describe(&mut out, &verdict, &policy)
        };
        terminal::verdict(verdict.admitted(), printed).context("cannot print the verdict")
    }
}

fn to_json(verdict: &Verdict, policy: &Policy) -> serde_json::Value {
    let (report, tcb) = (verdict.report.as_ref(), verdict.tcb.as_ref());
    let refusal = verdict.outcome.as_ref().err();
    json!({
        "verified": verdict.verified(),
        "admitted": verdict.admitted(),
        "reason": refusal.map(|refusal| refusal.message()),
        "reason_code": refusal.map(|refusal| refusal.reason().to_string()),
        "platform": policy.platform,
        "mrenclave": report.map(|report| report.mr_enclave),
        "mrsigner": report.map(|report| report.mr_signer),
        "isv_prod_id": report.map(|report| report.product_id),
        "isv_svn": report.map(|report| report.svn),
        "debug": report.map(|report| report.debug),
        "report_data": report.map(|report| hex::encode(report.report_data)),
        "tcb_status": tcb.map(|tcb| tcb.status),
        "advisories": tcb.map_or(&[][..], |tcb| &tcb.advisories),
        "evaluation_number": tcb.map(|tcb| tcb.evaluation_number),
        "platform_id": tcb.map(|tcb| tcb.platform_id),
        "valid_until": tcb.map(|tcb| rfc3339(tcb.not_after)),
    })
}

fn describe(out: &mut impl Write, verdict: &Verdict, policy: &Policy) -> io::Result<()> {
    match &verdict.outcome {
        Ok(()) => writeln!(
            out,
            "Admitted: the quote is genuine and current, and the policy accepts it."
        )?,
        Err(refusal) if verdict.verified() => {
            writeln!(out, "Genuine, but refused: {}.", refusal.message())?
        }
        Err(refusal) => writeln!(out, "Not verified: {}.", refusal.message())?,
    }
    if let Some(report) = &verdict.report {
        let heading = if verdict.verified() {
            "Enclave"
        } else {
            "Enclave, as the quote claims"
        };
        writeln!(out, "\n{heading}")?;
        writeln!(out, "  MRENCLAVE    {}", report.mr_enclave)?;
        writeln!(out, "  MRSIGNER     {}", report.mr_signer)?;
        writeln!(
            out,
            "  Product      {}, security version {}",
            report.product_id, report.svn
        )?;
    }
    if let Some(tcb) = &verdict.tcb {
        let advisories = if tcb.advisories.is_empty() {
            "none".into()
        } else {
            tcb.advisories.join(", ")
        };
        writeln!(out, "\nProcessor")?;
        writeln!(
            out,
            "  TCB status   {} (evaluation {})",
            tcb.status, tcb.evaluation_number
        )?;
        // Under the test root, anybody can sign this text.
        writeln!(out, "  Advisories   {}", advisories.escape_default())?;
        writeln!(out, "  Platform id  {}", tcb.platform_id)?;
        writeln!(out, "  Valid until  {}", rfc3339(tcb.not_after))?;
    }
    if policy.is_simulated() {
        writeln!(
            out,
            "\nThe policy trusts the simulated platform, which gives no privacy from the host."
        )?;
    } else if verdict.admitted() && !policy.pins_enclave() {
        writeln!(
            out,
            "\nThis could be anybody's enclave. To know whose, give a --policy with mrSigner."
        )?;
    }
    Ok(())
}

fn parse_time(text: &str) -> Result<u64, &'static str> {
    let time = text.parse::<Timestamp>().ok();
    time.and_then(|time| time.as_second().try_into().ok())
        .ok_or("expected a time such as 2026-07-30T17:31:28Z or 2026-07-30T19:31:28+02:00")
}
