//! What an organisation and its people pass each other as text, beside the voucher itself.

use std::{fmt, ops::Range, str::FromStr};

use data_encoding::BASE32_DNSSEC as BASE32;
use pingpong_directory_protocol::{Issuer, Name, Owner};

use super::DirectoryError;

const FORMAT: u8 = 1;
const MAX_TEXT_BYTES: usize = 4096;

/// A kind of code: a prefix, and then the format, a body and a checksum in base 32.
struct Kind {
    what: &'static str,
    prefix: &'static str,
}

const ISSUER: Kind = Kind {
    what: "an issuer's public key",
    prefix: "pingpong://issuer/",
};
const APPLICATION: Kind = Kind {
    what: "an application for a voucher",
    prefix: "pingpong://application/",
};

/// A device's request for a voucher. It holds no secret, and proves nothing: the organisation must
/// know by other means that it comes from the name's rightful owner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Application {
    cluster: String,
    name: Name,
    owner: Owner,
}

/// The public key of an issuer, as its users are given it.
pub fn issuer_code(issuer: &Issuer) -> String {
    issuer_code_of(&issuer.public_key())
}

pub(super) fn issuer_code_of(key: &[u8; 32]) -> String {
    ISSUER.write(key)
}

pub(super) fn read_issuer_code(text: &str) -> Result<[u8; 32], DirectoryError> {
    (ISSUER.read(text)?.try_into()).or(Err(DirectoryError::MangledCode(ISSUER.what)))
}

impl Application {
    pub(super) fn new(cluster: &str, name: Name, owner: Owner) -> Self {
        Self {
            cluster: cluster.into(),
            name,
            owner,
        }
    }

    /// The voucher, for a time in seconds since 1970. The issuer says which `name` it means, so that
    /// it never signs one that it has not read.
    pub fn grant(
        &self,
        issuer: &Issuer,
        name: &str,
        valid: Range<u32>,
    ) -> Result<String, DirectoryError> {
        match Name::new(&self.cluster, name)? == self.name {
            true => Ok(issuer.vouch(&self.name, &self.owner, valid).to_string()),
            false => Err(DirectoryError::OtherName(self.name.to_string())),
        }
    }

    fn decode(body: &[u8]) -> Option<Self> {
        let (&signing_key, rest) = body.split_first_chunk()?;
        let (&commitment, rest) = rest.split_first_chunk()?;
        let (name, cluster) = str::from_utf8(rest).ok()?.split_once('\0')?;
        let owner = Owner {
            signing_key,
            commitment,
        };
        Some(Self::new(cluster, Name::new(cluster, name).ok()?, owner))
    }
}

impl fmt::Display for Application {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (owner, text) = (&self.owner, format!("{}\0{}", self.name, self.cluster));
        let body = [&owner.signing_key[..], &owner.commitment, text.as_bytes()].concat();
        f.write_str(&APPLICATION.write(&body))
    }
}

impl FromStr for Application {
    type Err = DirectoryError;

    /// Takes it in any case, and broken over lines.
    fn from_str(text: &str) -> Result<Self, DirectoryError> {
        Self::decode(&APPLICATION.read(text)?).ok_or(DirectoryError::MangledCode(APPLICATION.what))
    }
}

impl Kind {
    fn write(&self, body: &[u8]) -> String {
        let mut bytes = [&[FORMAT], body].concat();
        bytes.extend(self.checksum(&bytes));
        format!("{}{}", self.prefix, BASE32.encode(&bytes))
    }

    fn read(&self, text: &str) -> Result<Vec<u8>, DirectoryError> {
        let &Self { what, prefix } = self;
        if text.len() > MAX_TEXT_BYTES {
            return Err(DirectoryError::NotACode { what, prefix });
        }
        let joined = text.replace(|c: char| c.is_whitespace() || c == '\u{feff}', "");
        let joined = joined.to_ascii_lowercase();
        let code = joined.strip_prefix(prefix);
        let code = code.ok_or(DirectoryError::NotACode { what, prefix })?;
        let bytes = BASE32.decode(code.as_bytes()).unwrap_or_default();
        match bytes.split_last_chunk() {
            Some((all @ [FORMAT, body @ ..], sum)) if self.checksum(all) == *sum => Ok(body.into()),
            _ => Err(DirectoryError::MangledCode(what)),
        }
    }

    fn checksum(&self, bytes: &[u8]) -> [u8; 4] {
        let all = [self.prefix.as_bytes(), bytes].concat();
        let hash = blake3::derive_key("pingpong v1 directory code checksum", &all);
        hash.as_chunks().0[0]
    }
}
