//! Metrics and probes. No server knows who spoke, so none of them can show it.

use pingpong_serving::{Monitored, serve_monitoring};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};
use tokio::net::TcpListener;

/// A name, what it means, and its value.
pub(crate) type Figure = (&'static str, &'static str, u64);

/// A server's figures at one moment. `/status` shows the gauges.
pub(crate) struct Snapshot {
    pub(crate) prefix: &'static str,
    pub(crate) gauges: Vec<Figure>,
    pub(crate) counters: Vec<Figure>,
    /// Why it is not ready, if it is not.
    pub(crate) obstacle: Option<&'static str>,
}

pub(crate) async fn serve(
    listener: TcpListener,
    take: impl Fn() -> Snapshot + Send + Sync + 'static,
) {
    serve_monitoring(listener, Snapshots(take)).await;
}

struct Snapshots<F>(F);

impl<F: Fn() -> Snapshot + Send + Sync + 'static> Monitored for Snapshots<F> {
    fn metrics(&self) -> String {
        let it = (self.0)();
        let (mut registry, mut text) = (Registry::with_prefix(it.prefix), String::new());
        for (name, help, value) in it.gauges {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        for (name, help, value) in it.counters {
            registry.register(name, help, ConstCounter::new(value));
        }
        encode(&mut text, &registry).expect("writing to a String cannot fail");
        text
    }

    fn status(&self) -> Option<String> {
        let camel_case = |name: &str| match name.split_once('_') {
            Some((first, second)) => [first, &second[..1].to_uppercase(), &second[1..]].concat(),
            None => name.into(),
        };
        let gauges = (self.0)().gauges.into_iter();
        let fields = gauges.map(|(name, _, value)| (camel_case(name), value));
        Some(serde_json::Value::from_iter(fields).to_string())
    }

    fn obstacle(&self) -> Option<&'static str> {
        (self.0)().obstacle
    }
}
