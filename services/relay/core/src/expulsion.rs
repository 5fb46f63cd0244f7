//! Who has been expelled. The relay has no disk, so it signs a note of each expulsion, and the guards
//! give those back whenever it calls. No epoch starts without every guard, so none starts without them.

use std::{collections::BTreeMap, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Fault, PublicKey, Role, Roster,
    blame::Verdict,
    fault::require,
    frames::{MAX_TO_RELAY_BYTES, ToRelay, encode},
    identity::{Signable, Signed},
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Expulsion {
    pub(crate) party: PublicKey,
    /// For a guard, since members go on without one on no other ground.
    pub(crate) verdict: Option<Box<Verdict>>,
}

impl Signable for Expulsion {
    const LABEL: &str = "pingpong relay v1 expulsion";
}

impl Signed<Expulsion> {
    /// Whether it is about a party of this roster, in its present role. Fails unless the relay signed it.
    pub(crate) fn applies_to(&self, roster: &Roster) -> Result<bool, Fault> {
        let is_relays = self.signer == roster.parties().relay.key && self.is_genuine();
        require(is_relays, Fault::Unproved("an expulsion"))?;
        let role = match self.body.verdict {
            Some(_) => Role::Guard,
            None => Role::Member,
        };
        Ok(roster.role(self.body.party) == Some(role))
    }
}

/// The notes that a guard keeps from one of the relay's calls to the next. It is cheap to clone.
#[derive(Clone, Default)]
pub struct Expulsions(Arc<BTreeMap<PublicKey, Vec<u8>>>);

impl Expulsions {
    /// What the guard sends first in each call.
    pub fn frames(&self) -> impl Iterator<Item = &[u8]> {
        self.0.values().map(Vec::as_slice)
    }

    /// There is at most one for each party of the roster, so a relay cannot fill the guard's memory.
    pub(crate) fn keep(&mut self, note: Signed<Expulsion>, roster: &Roster) -> Result<(), Fault> {
        require(note.applies_to(roster)?, Fault::Malformed)?;
        let (party, frame) = (note.body.party, encode(&ToRelay::Expelled(note)));
        require(frame.len() <= MAX_TO_RELAY_BYTES, Fault::Malformed)?;
        let notes = Arc::make_mut(&mut self.0);
        notes.retain(|&party, _| roster.role(party).is_some());
        notes.insert(party, frame);
        Ok(())
    }
}
