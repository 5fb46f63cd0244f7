//! The device's own name: claiming it, keeping it published, and giving it up.

use pingpong_directory_protocol::{self as protocol, Answer, Request, Voucher};
use rand::CryptoRng;

use super::{
    Application, DAY, DirectoryError, DirectoryState, Failure, JobId, NameState, News, OwnName,
    stored::{Own, Receipt, Summary, Task},
};
use crate::{Transaction, error::Error, storage::StoreError};

/// What one request claims.
pub(super) struct Claim {
    /// `None` if it only publishes the held name again.
    pub(super) job: Option<JobId>,
    pub(super) name: String,
    pub(super) voucher: Option<String>,
}

impl Own {
    pub(super) fn show(self) -> OwnName {
        let voucher = self.voucher.filter(|_| self.voucher_refused.is_none());
        let voucher = voucher.and_then(|text| text.parse::<Voucher>().ok());
        OwnName {
            name: self.name,
            state: self.state,
            is_provisional: self.is_provisional,
            vouched_until: voucher.map(|voucher| voucher.expires()),
            is_voucher_refused: self.voucher_refused.is_some(),
        }
    }
}

impl DirectoryState<'_> {
    /// Starts to take a name. The present one is given up only if that succeeds.
    pub fn claim(
        &self,
        account: &mut Transaction<'_>,
        name: &str,
        voucher: Option<&str>,
    ) -> Result<JobId, Error> {
        let name = self.name(name)?;
        let voucher = voucher.map(str::parse::<Voucher>).transpose();
        let voucher = voucher.map_err(DirectoryError::from)?;
        if let Some(voucher) = &voucher {
            self.make_identity(account)?;
            Request::claim_vouched(&self.identity()?, (&name, 0), voucher, account.rng())
                .map_err(DirectoryError::from)?;
            if voucher.expires() <= self.now {
                return Err(DirectoryError::VoucherExpired.into());
            }
        }
        // To claim one's own name again must not cost it its voucher.
        let kept = self.summary()?.own.filter(|own| own.name == name.as_str());
        let kept = kept.and_then(|own| own.voucher.filter(|_| own.voucher_refused.is_none()));
        let is_in_force = |text: &String| {
            text.parse()
                .is_ok_and(|it: Voucher| it.expires() > self.now)
        };
        let task = Task::Claim {
            name: name.to_string(),
            voucher: (voucher.map(|it| it.to_string())).or(kept.filter(is_in_force)),
        };
        self.start(account, task)
    }

    /// Starts to give the name up. Requests that were left for it and have not been collected are lost.
    pub fn release(&self, account: &mut Transaction<'_>) -> Result<JobId, Error> {
        let mut tasks = self.open_jobs()?.into_iter().map(|job| job.task);
        let is_claiming = tasks.any(|task| matches!(task, Task::Claim { .. }));
        let job = self.start(account, Task::Release)?;
        match self.summary()?.own.is_some() || is_claiming {
            true => Ok(job),
            false => Err(DirectoryError::NoName.into()),
        }
    }

    /// What an organisation needs in order to vouch that `name` is this device's.
    pub fn application(
        &self,
        account: &mut Transaction<'_>,
        name: &str,
    ) -> Result<Application, Error> {
        let name = self.name(name)?;
        self.make_identity(account)?;
        let owner = self.identity()?.owner(&name);
        Ok(Application::new(self.cluster, name, owner))
    }

    /// A refused voucher is tried again daily: its issuer's key may only have been missing for a while.
    pub(super) fn renewal(&self, own: &Own) -> Claim {
        let is_worth_trying = (own.voucher_refused).is_none_or(|time| self.has_passed(DAY, time));
        Claim {
            job: None,
            name: own.name.clone(),
            voucher: own.voucher.clone().filter(|_| is_worth_trying),
        }
    }

    pub(super) fn claim_request(
        &self,
        summary: &Summary,
        claim: &Claim,
        rng: &mut impl CryptoRng,
    ) -> Result<Request, StoreError> {
        let (identity, name) = (self.identity()?, self.stored_name(&claim.name)?);
        let record = (&name, summary.number);
        match &claim.voucher {
            Some(text) => (text.parse())
                .and_then(|voucher| Request::claim_vouched(&identity, record, &voucher, rng))
                .or(Err(StoreError::Undecodable)),
            None => {
                let receipt = self.receipt(summary, &claim.name)?;
                let receipt = receipt.map(|it| protocol::Receipt(it.0));
                Ok(Request::claim(&identity, record, receipt.as_ref(), rng))
            }
        }
    }

    pub(super) fn claim_answered(
        &self,
        summary: &mut Summary,
        claim: &Claim,
        answer: &Answer,
    ) -> Result<Option<News>, StoreError> {
        match (answer, claim.job, &mut summary.own) {
            (Answer::Claimed { .. }, ..) => self.claimed(summary, claim, answer)?,
            // The home is from a backup, and a later copy has claimed since.
            (Answer::Outdated(number), ..) => summary.number = summary.number.max(*number),
            (Answer::Taken, Some(job), _) => self.end(job, Some(Failure::Taken))?,
            (Answer::BadVoucher, Some(job), _) => self.end(job, Some(Failure::BadVoucher))?,
            (Answer::Taken, None, Some(own)) => {
                own.state = NameState::Lost;
                return Ok(Some(News::NameLost(own.name.clone())));
            }
            // Only if the directory does not have it as the account's name.
            (Answer::OverQuota, None, Some(own)) => own.state = NameState::Publishing,
            (Answer::BadVoucher, None, Some(own)) => {
                let is_news = own.voucher_refused.replace(self.now).is_none();
                return Ok(is_news.then(|| News::VoucherRefused(own.name.clone())));
            }
            _ => {}
        }
        Ok(None)
    }

    /// `job` is `None` if it was repeated after a restart.
    pub(super) fn released(
        &self,
        summary: &mut Summary,
        job: Option<JobId>,
    ) -> Result<(), StoreError> {
        let own = job.and_then(|_| summary.own.take()).map(|own| own.name);
        let earlier = summary.released.take().map(|(name, _)| name);
        summary.released = own.or(earlier).map(|name| (name, false));
        job.map_or(Ok(()), |job| self.end(job, None))
    }

    fn claimed(
        &self,
        summary: &mut Summary,
        claim: &Claim,
        answer: &Answer,
    ) -> Result<(), StoreError> {
        let &Answer::Claimed {
            receipt,
            is_provisional,
        } = answer
        else {
            return Ok(());
        };
        // A vouched claim gets none, and an earlier one is of use when the voucher has expired.
        let receipt = receipt.map(|it| Receipt(it.0));
        let receipt = receipt.or(self.receipt(summary, &claim.name)?);
        let (voucher, voucher_refused) = match summary.own.take() {
            Some(own) if claim.job.is_none() && claim.voucher.is_none() => {
                (own.voucher, own.voucher_refused)
            }
            _ => (claim.voucher.clone(), None),
        };
        summary.own = Some(Own {
            name: claim.name.clone(),
            state: NameState::Held,
            published: self.now,
            is_provisional,
            receipt,
            voucher,
            voucher_refused,
        });
        summary.released = None;
        claim.job.map_or(Ok(()), |job| self.end(job, None))
    }

    /// Look-alikes are one name to the directory, so a receipt is good for all of them.
    fn receipt(&self, summary: &Summary, name: &str) -> Result<Option<Receipt>, StoreError> {
        let Some(own) = &summary.own else {
            return Ok(None);
        };
        let is_same = (self.stored_name(&own.name)?).looks_like(&self.stored_name(name)?);
        Ok(own.receipt.filter(|_| is_same))
    }
}
