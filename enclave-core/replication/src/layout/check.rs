//! What makes a layout unusable.

use std::collections::BTreeSet;

use super::{FORMAT, Layout, Shard};

const MAX_SHARDS: usize = 1024;
const MAX_COPIES: usize = 8;

/// A layout that no node can use.
#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    /// Not JSON, or a field is missing.
    // The parser quotes an unknown stage as it is.
    #[error("the layout cannot be read: {}", .0.to_string().replace(char::is_control, "?"))]
    Syntax(#[from] serde_json::Error),
    /// From another version.
    #[error("the layout has version {0}, and this node reads version {FORMAT}; upgrade the node")]
    Version(u32),
    /// Zero stands for no layout.
    #[error("the layout's epoch must be at least 1")]
    Epoch,
    /// Too few or too many shards.
    #[error("the layout has {0} shards; it must have from 1 to {MAX_SHARDS}")]
    Shards(usize),
    /// Too few or too many copies.
    #[error("shard {0} must have from 1 to {MAX_COPIES} copies")]
    Copies(u32),
    /// Too many copies of the directory.
    #[error("the directory may have at most {MAX_COPIES} copies")]
    DirectoryCopies,
    /// A shard id or an address stands twice.
    #[error("the layout names {} twice", .0.escape_debug())]
    Repeated(String),
    /// An address is not `host:port`.
    #[error("the layout's address {0:?} is not host:port")]
    Address(String),
    /// Accounts would have nowhere to live, or nowhere to come from.
    #[error("the layout needs a shard that is serving, or one filling and one draining")]
    Homeless,
}

impl Layout {
    pub(super) fn checked(self) -> Result<Self, LayoutError> {
        if self.epoch == 0 {
            return Err(LayoutError::Epoch);
        }
        if !(1..=MAX_SHARDS).contains(&self.shards.len()) {
            return Err(LayoutError::Shards(self.shards.len()));
        }
        self.check_ids()?;
        self.check_addresses()?;
        if self.homes().0.is_empty() || self.former_homes().0.is_empty() {
            return Err(LayoutError::Homeless);
        }
        Ok(self)
    }

    fn check_ids(&self) -> Result<(), LayoutError> {
        let mut ids = BTreeSet::new();
        match self.shards.iter().find(|shard| !ids.insert(shard.id)) {
            Some(shard) => Err(LayoutError::Repeated(format!("shard {}", shard.id))),
            None => Ok(()),
        }
    }

    fn check_addresses(&self) -> Result<(), LayoutError> {
        let is_misfit = |shard: &&Shard| !(1..=MAX_COPIES).contains(&shard.copies.len());
        if let Some(shard) = self.shards.iter().find(is_misfit) {
            return Err(LayoutError::Copies(shard.id));
        }
        if self.directory.len() > MAX_COPIES {
            return Err(LayoutError::DirectoryCopies);
        }
        let mut addresses = BTreeSet::new();
        for address in self.addresses().chain(&self.directory) {
            if !is_host_and_port(address) {
                return Err(LayoutError::Address(address.clone()));
            }
            if !addresses.insert(address) {
                return Err(LayoutError::Repeated(address.clone()));
            }
        }
        Ok(())
    }
}

fn is_host_and_port(address: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
    address.rsplit_once(':').is_some_and(|(host, port)| {
        !host.is_empty() && host.chars().all(allowed) && port.parse::<u16>().is_ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_layout_is_refused_with_its_cause() {
        const FIRST: &str = r#"{"id":0,"copies":["a:1"]}"#;
        let with_second = |rest: &str| format!(r#"{FIRST},{{"copies":["b:1"],{rest}}}"#);
        for (shards, cause) in [
            (String::new(), "0 shards"),
            (r#"{"id":4,"copies":[]}"#.into(), "shard 4 must have from"),
            (r#"{"id":0,"copies":["a:1","a:1"]}"#.into(), "a:1 twice"),
            (r#"{"id":0,"copies":["a/b:1"]}"#.into(), "not host:port"),
            (with_second(r#""id":0"#), "shard 0 twice"),
            (
                r#"{"id":0,"copies":["a:1"],"stage":"filling"}"#.into(),
                "needs a shard",
            ),
        ] {
            let json = format!(r#"{{"version":1,"epoch":1,"shards":[{shards}]}}"#);
            let error = Layout::from_json(json.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{json}: {error}");
        }
        assert!(matches!(
            Layout::from_json(br#"{"version":2}"#),
            Err(LayoutError::Version(2))
        ));
    }
}
