//! Inside the crate, because playing a proxy takes evidence apart as no caller can.

mod channel;
mod gate;
mod intel;
mod peers;
mod policy;
mod quotes;
mod real_cases;

use crate::{
    Collateral, Identity, Platform, Policy, Reason, Role, SimulatedPlatform, Verdict, Verifier,
};

const NOW: u64 = 1_800_000_000;

fn platform(change: impl FnOnce(&mut SimulatedPlatform)) -> SimulatedPlatform {
    let mut platform = SimulatedPlatform::default();
    change(&mut platform);
    platform
}

fn verifier(change: impl FnOnce(&mut Policy)) -> Verifier {
    let mut policy = Policy::simulated();
    change(&mut policy);
    Verifier::new(policy)
}

fn collateral(platform: &SimulatedPlatform) -> Collateral {
    platform.collateral(NOW).unwrap().unwrap()
}

fn node(platform: &SimulatedPlatform, role: Role) -> Identity {
    Identity::new(platform, role, b"parameters", NOW).unwrap()
}

/// `None` if admitted.
fn reason(verdict: &Verdict) -> Option<Reason> {
    verdict
        .outcome
        .as_ref()
        .err()
        .map(|refusal| refusal.reason())
}
