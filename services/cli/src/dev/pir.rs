//! `dev --mode pir`: workers and a store, as they run in pods.

use pingpong_client::Profile;
use pingpong_pir::store_limits;

use super::{
    Dev,
    process::{Plan, Role},
    site::Site,
};
use crate::serve::Identity;

impl Dev {
    /// The workers, then the store.
    pub(super) fn with_pir(&self) -> anyhow::Result<(Site, Vec<Plan>, Profile)> {
        let mut parameters =
            (self.cluster.storage).for_pir("dev", self.round, [self.writes, self.reads]);
        store_limits(&parameters, 1)?;
        let mut site = Site::open(&self.dir)?;
        let identity = Identity::open(&self.dir)?;
        parameters.common.cluster = identity.cluster();

        let common = &parameters.common;
        let mut arguments = vec![
            format!("--retention={}s", common.retention_secs),
            format!("--ring-cells={}", common.ring_cells),
        ];
        let mut store = Plan::new(&mut site, Role::Store, "store".into(), &arguments)?;
        (store.arguments).push(format!("--max-accounts={}", parameters.max_accounts()));
        store
            .environment
            .push(("PINGPONG_DIR", self.dir.clone().into()));

        arguments.extend([
            format!("--cluster={}", common.cluster),
            format!("--round={}ms", common.round_ms),
            format!("--writes={}", common.writes),
            format!("--reads={}", common.reads),
            format!("--broadcast-accounts={}", parameters.broadcast_limit()),
            format!("--store={}", store.address),
        ]);
        let mut plans = Vec::new();
        for number in 0..self.entries {
            let mut worker = Plan::new(
                &mut site,
                Role::Worker,
                format!("worker-{number}"),
                &arguments,
            )?;
            // Not as arguments, which every user of the machine can read.
            (worker.environment)
                .push(("PINGPONG_SERVER_KEY", hex::encode(identity.secret()).into()));
            if !self.sign_up_token.is_empty() {
                (worker.environment).push((
                    "PINGPONG_SIGN_UP_TOKENS",
                    self.sign_up_token.join(" ").into(),
                ));
            }
            plans.push(worker);
        }
        plans.push(store);
        let profile = Profile::for_pir(&parameters, self.addresses(&plans), identity.public_key());
        Ok((site, plans, profile))
    }
}
