//! Which of Intel's TCB evaluations the attestor judges by.
//!
//! A new evaluation refuses every host that is not yet patched. So the attestor stays on a numbered
//! one for as long as it can be had, and uses the newest only to warn.

use anyhow::anyhow;
use pingpong_attest::{Collateral, CollateralSummary, Family};

use crate::{
    Clock, Evaluation, Source,
    pcs::{NotServed, Pcs},
};

const DAY: u64 = 86_400;

/// Intel makes an evaluation the standard one this long after publishing it, and retires older ones.
const TIME_TO_STANDARD: u64 = 365 * DAY;

pub(crate) struct GoodCopy {
    pub(crate) collateral: Collateral,
    pub(crate) summary: CollateralSummary,
    pub(crate) fetched_at: u64,
    /// The service has moved on to a newer evaluation, so this one's documents are not renewed.
    pub(crate) is_held: bool,
}

/// An evaluation that is newer than the one in use.
pub(crate) struct Upcoming {
    pub(crate) collateral: Collateral,
    pub(crate) evaluation_number: u32,
    pub(crate) fetched_at: u64,
    /// When the one in use was superseded, if the service says. A PCCS does not.
    superseded_at: Option<u64>,
}

pub(crate) struct Fetcher {
    pcs: Pcs,
    source: Source,
    clock: Clock,
}

impl Fetcher {
    pub(crate) fn new(source: Source, clock: Clock) -> anyhow::Result<Self> {
        Ok(Self {
            pcs: Pcs::new(source.clone())?,
            source,
            clock,
        })
    }

    /// Genuine and current collateral, to take the place of `held`.
    pub(crate) async fn fetch(
        &self,
        family: Family,
        held: Option<&GoodCopy>,
    ) -> anyhow::Result<GoodCopy> {
        let Evaluation::Number(wanted) = self.source.evaluation else {
            return self.get(family, self.source.evaluation).await;
        };
        let fresh = self.get_at_least(family, wanted).await?;
        let held = held.filter(|held| {
            held.summary.highest_evaluation_number < fresh.summary.highest_evaluation_number
                && fresh.fetched_at < self.held_until(held)
        });
        let Some(held) = held else {
            return Ok(fresh);
        };
        // Revocations do not wait.
        let renewed = Collateral {
            pck_crl_issuer_chain: fresh.collateral.pck_crl_issuer_chain,
            root_ca_crl: fresh.collateral.root_ca_crl,
            pck_crl: fresh.collateral.pck_crl,
            ..held.collateral.clone()
        };
        Ok(GoodCopy {
            is_held: true,
            ..self.check(renewed, family)?
        })
    }

    /// The newest evaluation, if it is newer than the one `in_use`.
    pub(crate) async fn look_ahead(
        &self,
        family: Family,
        in_use: u32,
    ) -> anyhow::Result<Option<Upcoming>> {
        if matches!(self.source.evaluation, Evaluation::Early) {
            return Ok(None);
        }
        let newest = self.get(family, Evaluation::Early).await?;
        if newest.summary.evaluation_number <= in_use {
            return Ok(None);
        }
        Ok(Some(Upcoming {
            collateral: newest.collateral,
            evaluation_number: newest.summary.evaluation_number,
            fetched_at: newest.fetched_at,
            superseded_at: self.pcs.superseded_at(in_use).await.ok(),
        }))
    }

    /// When the evaluation of `copy` is retired, or when the copy runs out if that is all that is known.
    pub(crate) fn deadline(&self, copy: &GoodCopy, upcoming: &Upcoming) -> u64 {
        let retired_at = (upcoming.superseded_at)
            .filter(|_| !copy.is_held)
            .map_or(0, |date| date + TIME_TO_STANDARD);
        retired_at.max(self.held_until(copy))
    }

    /// Early enough for nodes to get its successor before it expires.
    fn held_until(&self, copy: &GoodCopy) -> u64 {
        let margin = DAY + self.source.refresh.as_secs();
        copy.summary.expires_at.saturating_sub(margin)
    }

    /// A PCCS ignores the number and sends its standard evaluation, and Intel retires old numbers.
    async fn get_at_least(&self, family: Family, wanted: u32) -> anyhow::Result<GoodCopy> {
        let mut failure = None;
        for evaluation in [
            Evaluation::Number(wanted),
            Evaluation::Standard,
            Evaluation::Early,
        ] {
            match self.get(family, evaluation).await {
                Ok(copy) if copy.summary.evaluation_number >= wanted => return Ok(copy),
                Ok(older) => {
                    failure = Some(anyhow!(
                        "the service has only older collateral, of TCB evaluation {}, and {wanted} \
                         is wanted; refresh it, or use Intel's own",
                        older.summary.evaluation_number
                    ));
                }
                Err(error) if error.is::<NotServed>() => failure = failure.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        Err(failure.expect("every attempt has failed"))
    }

    async fn get(&self, family: Family, evaluation: Evaluation) -> anyhow::Result<GoodCopy> {
        self.check(self.pcs.fetch(family, evaluation).await?, family)
    }

    fn check(&self, collateral: Collateral, family: Family) -> anyhow::Result<GoodCopy> {
        let now = (self.clock)();
        let summary = collateral
            .check(self.source.platform, family, now)
            .map_err(|refusal| anyhow!("the service's reply was refused: {}", refusal.message()))?;
        Ok(GoodCopy {
            collateral,
            summary,
            fetched_at: now,
            is_held: false,
        })
    }
}
