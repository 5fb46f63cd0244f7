//! Judging who has a name: by its voucher, and by who had it before.

use pingpong_directory_protocol::{
    Answer, Change, Name, Owner, Record, RecordError, TrustedIssuer,
};

use super::{
    DirectoryError, DirectoryState, Failure, KnownIssuer, Person, Warning,
    codes::{issuer_code_of, read_issuer_code},
    stored::{IssuerRow, Pin, Summary},
};
use crate::{error::Error, names, storage::StoreError};

/// The valid record of exactly the name that was asked for.
pub(super) struct Found {
    pub(super) record: Record,
    is_provisional: bool,
}

impl Found {
    /// `None` if `answer` is not one to a find.
    pub(super) fn read(name: &Name, answer: &Answer) -> Option<Result<Self, Failure>> {
        match answer {
            Answer::NotFound => Some(Err(Failure::NotFound)),
            &Answer::Found {
                ref record,
                is_provisional,
            } => Some(match record.open(name) {
                Ok(record) => Ok(Self {
                    record,
                    is_provisional,
                }),
                Err(RecordError::LookAlike(other)) => Err(Failure::LookAlike(other.to_string())),
                Err(RecordError::Invalid | RecordError::Format(_)) => Err(Failure::Unreadable),
            }),
            _ => None,
        }
    }
}

impl DirectoryState<'_> {
    /// Believes an organisation's vouchers: for e-mail addresses at `domain`, or else for any name.
    /// To believe it for several domains, call this for each.
    pub fn trust(&self, label: &str, key: &str, domain: Option<&str>) -> Result<(), Error> {
        let (label, key) = (names::normalize(label.trim())?, read_issuer_code(key)?);
        let fold = |given: &str| {
            let folded = self.name(given).ok().map(|domain| domain.to_string());
            let domain = folded.filter(|it| !it.contains(['@', ' ', '\'', '+']));
            domain.ok_or_else(|| DirectoryError::BadDomain(given.into()))
        };
        let domain = domain.map(fold).transpose()?;
        let is_other = |it: &IssuerRow| it.key != key && names::same(&it.label, &label);
        if self.all()?.iter().any(is_other) {
            return Err(DirectoryError::IssuerLabelTaken(label).into());
        }
        Ok(self.put(&IssuerRow { label, key, domain })?)
    }

    /// No longer believes the organisation with this label.
    pub fn distrust(&self, label: &str) -> Result<(), Error> {
        let mut rows = self.all::<IssuerRow>()?;
        rows.retain(|row| names::same(&row.label, label));
        if rows.is_empty() {
            return Err(DirectoryError::UnknownIssuer(label.into()).into());
        }
        Ok(rows.iter().try_for_each(|row| self.delete(row))?)
    }

    /// The organisations that are believed, once for each domain.
    pub fn issuers(&self) -> Result<Vec<KnownIssuer>, StoreError> {
        let show = |row: IssuerRow| KnownIssuer {
            label: row.label,
            key: issuer_code_of(&row.key),
            domain: row.domain,
        };
        Ok(self.all()?.into_iter().map(show).collect())
    }

    pub(super) fn judge(&self, summary: &Summary, found: &Found) -> Result<Person, StoreError> {
        let record = &found.record;
        let vouches = |row: &IssuerRow| {
            let (key, domain) = (row.key, row.domain.clone());
            let issuer = [TrustedIssuer { key, domain }];
            record.vouched_by(&issuer, self.now).is_some()
        };
        let vouched_by = self.all()?.into_iter().find(vouches).map(|row| row.label);

        let pin = self.get::<Pin>(&self.tag(record)?)?;
        let change = pin.as_ref().map(|pin| pin.change(record));
        let is_known_from_before = pin.is_some_and(|pin| pin.founded != summary.founded);
        let is_doubtful = found.is_provisional && summary.has_restarted && vouched_by.is_none();
        let warning = match change {
            Some(Change::NewOwner) => Some(Warning::NewOwner),
            Some(Change::Older) => Some(Warning::OlderRecord),
            _ => (is_doubtful && !is_known_from_before).then_some(Warning::ClaimedAfterLoss),
        };
        Ok(Person {
            name: record.name().to_string(),
            vouched_by,
            is_provisional: found.is_provisional,
            warnings: warning.into_iter().collect(),
        })
    }

    /// Remembers who has a name. Another owner's pin stays, unless the user `takes_new_owner`.
    pub(super) fn pin(
        &self,
        summary: &Summary,
        record: &Record,
        takes_new_owner: bool,
    ) -> Result<(), StoreError> {
        let (tag, number) = (self.tag(record)?, record.number());
        self.put(
            &match self.get::<Pin>(&tag)?.map(|it| (it.change(record), it)) {
                Some((Change::SameOwner, pin)) => Pin { number, ..pin },
                Some((Change::Older, pin)) => pin,
                Some((Change::NewOwner, pin)) if !takes_new_owner => Pin {
                    challenger: Some(hex::encode(record.owner().signing_key)),
                    ..pin
                },
                _ => Pin {
                    tag,
                    signing_key: record.owner().signing_key,
                    commitment: record.owner().commitment,
                    number,
                    founded: summary.founded,
                    challenger: None,
                },
            },
        )
    }

    /// Whether this is the new owner of whom the user was last warned. Consent counts for no other.
    pub(super) fn was_warned_of(&self, record: &Record) -> Result<bool, StoreError> {
        let challenger = self
            .get::<Pin>(&self.tag(record)?)?
            .and_then(|pin| pin.challenger);
        Ok(challenger == Some(hex::encode(record.owner().signing_key)))
    }

    /// The same for look-alikes, so that an imitation of a known name counts as a new owner.
    fn tag(&self, record: &Record) -> Result<String, StoreError> {
        let keyed = self.identity()?.owner(record.name()).commitment;
        let tag = blake3::derive_key("pingpong v1 directory pin", &keyed);
        Ok(hex::encode(&tag[..16]))
    }
}

impl Pin {
    fn change(&self, record: &Record) -> Change {
        let owner = Owner {
            signing_key: self.signing_key,
            commitment: self.commitment,
        };
        record.change_from(&owner, self.number)
    }
}
