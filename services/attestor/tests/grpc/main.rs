//! The attestor over real gRPC, with a stand-in for Intel's service on loopback.

mod collateral;
mod evaluations;
mod process;
#[path = "../../../../enclave-core/attest/src/tests/real_cases.rs"]
mod real_cases;
mod stand_in;
mod tls;
mod verify;

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use pingpong_attest::{Collateral, Identity, Platform, PlatformKind, Role, SimulatedPlatform};
use pingpong_attestor::{Evaluation, Settings, Source, serve};
use pingpong_proto::v1::{
    GetCollateralRequest, GetCollateralResponse, VerifyRequest, VerifyResponse,
    attestor_client::AttestorClient,
};
use stand_in::{Dialect, Fault, StandIn};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tonic::{Code, Status, transport::Channel};

const NOW: u64 = 1_800_000_000;
const DAY: u64 = 86_400;
const SOON: Duration = Duration::from_millis(2);
const NEVER: Duration = Duration::from_secs(DAY);

#[derive(Clone)]
struct Attestor {
    client: AttestorClient<Channel>,
    metrics: SocketAddr,
    now: Arc<AtomicU64>,
}

impl Attestor {
    async fn start(source: Option<Source>) -> Self {
        let bind = async || TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (grpc, metrics_listener) = (bind().await, bind().await);
        let url = format!("http://{}", grpc.local_addr().unwrap());
        let metrics = metrics_listener.local_addr().unwrap();
        let now = Arc::new(AtomicU64::new(NOW));
        let time = Arc::clone(&now);
        let settings = Settings {
            source,
            clock: Arc::new(move || time.load(Ordering::SeqCst)),
        };
        tokio::spawn(serve(
            settings,
            grpc,
            Some(metrics_listener),
            std::future::pending(),
        ));
        Self {
            client: AttestorClient::connect(url).await.unwrap(),
            metrics,
            now,
        }
    }

    /// One that trusts the test root, retries at once and, unless `change`d, never refreshes.
    async fn using(pcs: &StandIn, change: impl FnOnce(&mut Source)) -> Self {
        let mut source = Source {
            platform: PlatformKind::Simulated,
            refresh: NEVER,
            cool_down: NEVER,
            first_retry: SOON,
            ..Source::new(pcs.url("/"))
        };
        change(&mut source);
        Self::start(Some(source)).await
    }

    fn set_time(&self, now: u64) {
        self.now.store(now, Ordering::SeqCst);
    }

    async fn collateral_for(&self, quote: Vec<u8>) -> Result<GetCollateralResponse, Status> {
        Ok(self
            .client
            .clone()
            .get_collateral(GetCollateralRequest { quote })
            .await?
            .into_inner())
    }

    async fn collateral(&self) -> Result<GetCollateralResponse, Status> {
        self.collateral_for(quote(&SimulatedPlatform::default()))
            .await
    }

    async fn verify(&self, request: VerifyRequest) -> Result<VerifyResponse, Status> {
        Ok(self.client.clone().verify(request).await?.into_inner())
    }

    async fn scrape(&self) -> String {
        let mut stream = TcpStream::connect(self.metrics).await.unwrap();
        stream
            .write_all(b"GET /metrics HTTP/1.0\r\n\r\n")
            .await
            .unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).await.unwrap();
        text
    }
}

fn platform(change: impl FnOnce(&mut SimulatedPlatform)) -> SimulatedPlatform {
    let mut platform = SimulatedPlatform {
        validity: Some(NOW - DAY..NOW + 30 * DAY),
        ..SimulatedPlatform::default()
    };
    change(&mut platform);
    platform
}

fn collateral(change: impl FnOnce(&mut SimulatedPlatform)) -> Collateral {
    platform(change).collateral(NOW).unwrap().unwrap()
}

fn quote(platform: &SimulatedPlatform) -> Vec<u8> {
    platform.quote(&[0; 64]).unwrap()
}

async fn pccs() -> StandIn {
    StandIn::start(Dialect::Pccs, vec![collateral(|_| ())]).await
}

/// What the operator sends for an honest entry on `platform`.
fn request(platform: &dyn Platform, now: u64) -> VerifyRequest {
    let (nonce, csr) = (vec![1; 32], b"a request".to_vec());
    let node = Identity::new(platform, Role::Entry, b"", now).unwrap();
    VerifyRequest {
        policy: serde_json::to_string(&pingpong_attest::Policy::simulated()).unwrap(),
        evidence: node.gate_evidence(platform, &nonce, &csr).unwrap(),
        role: "entry".into(),
        nonce,
        csr,
    }
}

#[track_caller]
fn assert_error<T: std::fmt::Debug>(result: Result<T, Status>, code: Code, text: &str) {
    let status = result.unwrap_err();
    assert!(
        status.code() == code && status.message().contains(text),
        "{status}"
    );
}
