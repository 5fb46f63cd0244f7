//! The rules that whoever runs the directory chooses.

use super::DirectoryError;

/// The most issuers of vouchers. Every request is checked against each.
pub const MAX_ISSUERS: usize = 16;

/// The quotas and the keys. The host knows all of it, and it passes from copy to copy with the state.
#[derive(Clone, PartialEq, Eq)]
pub struct Policy {
    /// The finds that an account may make in a day.
    pub lookups_per_day: u32,
    /// The letters that an account may leave in a day.
    pub letters_per_day: u32,
    /// For so many seconds after the directory starts empty, a receipt wins a name back.
    pub recovery_seconds: u32,
    /// Makes and checks receipts. It must outlive every copy, and clients must not learn it.
    pub receipt_key: [u8; 32],
    /// The stamp key of each organisation whose vouchers count.
    pub issuer_keys: Vec<[u8; 32]>,
}

impl Policy {
    /// 1,000 lookups and 10 letters a day, 30 days to recover, and no issuer.
    pub fn new(receipt_key: [u8; 32]) -> Self {
        Self {
            lookups_per_day: 1000,
            letters_per_day: 10,
            recovery_seconds: 30 * 86_400,
            receipt_key,
            issuer_keys: Vec::new(),
        }
    }

    /// The bytes in which it passes to another copy.
    pub fn encode(&self) -> Vec<u8> {
        let numbers = [
            self.lookups_per_day,
            self.letters_per_day,
            self.recovery_seconds,
        ];
        [
            numbers.map(u32::to_le_bytes).as_flattened(),
            &self.receipt_key,
            self.issuer_keys.as_flattened(),
        ]
        .concat()
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self, DirectoryError> {
        let (numbers, keys) = bytes
            .split_first_chunk::<12>()
            .ok_or(DirectoryError::BadTransfer)?;
        let number = |index: usize| u32::from_le_bytes(numbers.as_chunks().0[index]);
        match keys.as_chunks() {
            ([receipt_key, issuer_keys @ ..], []) if issuer_keys.len() <= MAX_ISSUERS => Ok(Self {
                lookups_per_day: number(0),
                letters_per_day: number(1),
                recovery_seconds: number(2),
                receipt_key: *receipt_key,
                issuer_keys: issuer_keys.to_vec(),
            }),
            _ => Err(DirectoryError::BadTransfer),
        }
    }

    pub(super) fn check(&self) -> Result<(), DirectoryError> {
        match self.issuer_keys.len() {
            0..=MAX_ISSUERS => Ok(()),
            more => Err(DirectoryError::TooManyIssuers(more)),
        }
    }
}
