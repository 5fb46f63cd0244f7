//! The control port, over real TLS and gRPC.

use std::{future::pending, os::unix::fs::PermissionsExt, sync::Arc, time::SystemTime};

use clap::Parser;
use pingpong_attest::{Challenge, Evidence, Policy, Role, SimulatedPlatform, Verifier};
use pingpong_proto::v1::{
    ChallengeRequest, ChallengeResponse, GetStatusRequest, GetStatusResponse,
    InstallCertificateRequest, OfferLayoutRequest, control_client::ControlClient,
};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, PublicKeyData,
    SignatureAlgorithm,
};
use tempfile::TempDir;
use tokio::{io::copy_bidirectional, net::TcpStream};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        self, ClientConfig, DigitallySignedStruct, SignatureScheme,
        client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime, pem::PemObject},
        sign::CertifiedKey,
    },
};
use tonic::{
    Code,
    transport::{Channel, Endpoint},
};

use super::{control::IDENTITY_FILE, *};

const OPERATOR: &str = "operator.chat.news.pingpong";
const NONCE: &[u8] = b"0123456789abcdef";

type Client = ControlClient<Channel>;
type Credentials = (CertificateDer<'static>, PrivateKeyDer<'static>);

struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    fn new() -> Self {
        let mut root = CertificateParams::default();
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(root, KeyPair::generate().unwrap()).unwrap())
    }

    fn certify(&self, name: &str, key: &impl PublicKeyData) -> CertificateDer<'static> {
        let leaf = CertificateParams::new([name.to_owned()]).unwrap();
        leaf.signed_by(key, &self.0).unwrap().into()
    }

    fn credentials(&self, name: &str) -> Credentials {
        let key = KeyPair::generate().unwrap();
        (self.certify(name, &key), key.into())
    }
}

/// The P-256 point in a CSR.
struct RequestedKey<'a>(&'a [u8]);

impl<'a> RequestedKey<'a> {
    fn of(csr: &'a [u8]) -> Self {
        let bit_string = csr.windows(4).position(|at| at == [0x03, 0x42, 0x00, 0x04]);
        Self(&csr[bit_string.unwrap() + 3..][..65])
    }
}

impl PublicKeyData for RequestedKey<'_> {
    fn der_bytes(&self) -> &[u8] {
        self.0
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &rcgen::PKCS_ECDSA_P256_SHA256
    }
}

/// Like the operator, the tests do not authenticate the node by TLS.
#[derive(Debug)]
struct AnyServer;

impl ServerCertVerifier for AnyServer {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Err(rustls::Error::General("the node spoke TLS 1.2".into()))
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer<'_>,
        _: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        tls::provider()
            .signature_verification_algorithms
            .supported_schemes()
    }
}

struct Pod {
    address: SocketAddr,
    directory: TempDir,
    authority: Authority,
}

impl Pod {
    async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let pod = Self {
            address: listener.local_addr().unwrap(),
            directory: TempDir::new().unwrap(),
            authority: Authority::new(),
        };
        pod.trust(&[&pod.authority]);
        tokio::spawn(serve_on(listener, pod.settings(), entry(), pending()));
        pod
    }

    fn settings(&self) -> Settings {
        Settings {
            gate_listen: Some("127.0.0.1:0".parse().unwrap()),
            gate_operator: Some(OPERATOR.into()),
            gate_trust: self.directory.path().join("ca.crt"),
            gate_tls_dir: self.directory.path().into(),
        }
    }

    fn trust(&self, authorities: &[&Authority]) {
        let bundle: String = authorities.iter().map(|each| each.0.pem()).collect();
        fs::write(self.settings().gate_trust, bundle).unwrap();
    }

    fn identity(&self) -> PathBuf {
        self.directory.path().join(IDENTITY_FILE)
    }

    async fn operator(&self) -> Client {
        self.dial(Some(self.authority.credentials(OPERATOR))).await
    }

    /// Goes through a local relay that adds the TLS.
    async fn dial(&self, credentials: Option<Credentials>) -> Client {
        let config = ClientConfig::builder_with_provider(tls::provider())
            .with_safe_default_protocol_versions()
            .unwrap()
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(AnyServer));
        let config = match credentials {
            Some((leaf, key)) => config.with_client_auth_cert(vec![leaf], key).unwrap(),
            None => config.with_no_client_auth(),
        };
        let socket = TcpStream::connect(self.address).await.unwrap();
        let connector = TlsConnector::from(Arc::new(config));
        let name = self.address.ip().into();
        let mut secured = connector.connect(name, socket).await.unwrap();

        let relay = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = plain_client(relay.local_addr().unwrap());
        tokio::spawn(async move {
            let (mut plain, _) = relay.accept().await?;
            drop(relay);
            copy_bidirectional(&mut plain, &mut secured).await
        });
        client
    }
}

fn plain_client(address: SocketAddr) -> Client {
    let endpoint = Endpoint::from_shared(format!("http://{address}")).unwrap();
    ControlClient::new(endpoint.connect_lazy())
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn entry() -> Node {
    Node::idle(Role::Entry, SimulatedPlatform::default())
}

async fn status(client: &mut Client) -> tonic::Result<GetStatusResponse> {
    Ok(client.get_status(GetStatusRequest {}).await?.into_inner())
}

async fn challenge(client: &mut Client, nonce: &[u8]) -> tonic::Result<ChallengeResponse> {
    let nonce = nonce.to_vec();
    let answer = client.challenge(ChallengeRequest { nonce }).await?;
    Ok(answer.into_inner())
}

async fn install(client: &mut Client, certificate: &[u8]) -> Result<(), Code> {
    let certificate = certificate.to_vec();
    let reply = client.install_certificate(InstallCertificateRequest { certificate });
    reply.await.map(drop).map_err(|refusal| refusal.code())
}

async fn offer(client: &mut Client, epoch: u64) -> tonic::Result<()> {
    let shards = r#"[{"id":0,"copies":["127.0.0.1:1"]}]"#;
    let layout = format!(r#"{{"version":1,"epoch":{epoch},"shards":{shards}}}"#);
    let layout = layout.into_bytes();
    let reply = client.offer_layout(OfferLayoutRequest { layout }).await;
    reply.map(drop)
}

#[tokio::test]
async fn the_answer_to_a_challenge_binds_its_nonce_and_csr() {
    let pod = Pod::start().await;
    let answer = challenge(&mut pod.operator().await, NONCE).await.unwrap();
    let evidence = Evidence::parse(&answer.evidence).unwrap();
    let admitted = |nonce, csr| {
        let role = Role::Entry;
        Verifier::new(Policy::simulated())
            .judge_gate(&evidence, Challenge { role, nonce, csr }, now())
            .admitted()
    };
    assert!(admitted(NONCE, &answer.csr));
    assert!(!admitted(b"fedcba9876543210", &answer.csr));
    assert!(!admitted(NONCE, b"another request"));
    assert!(!pod.identity().exists(), "a key alone is not written");
}

#[tokio::test]
async fn each_renewal_gives_envoy_a_new_key_with_its_certificate() {
    let pod = Pod::start().await;
    let mut operator = pod.operator().await;
    let mut keys = Vec::new();
    for _ in 0..2 {
        let csr = challenge(&mut operator, NONCE).await.unwrap().csr;
        let certificate = pod.authority.certify("entry", &RequestedKey::of(&csr));
        install(&mut operator, &certificate).await.unwrap();

        let written = CertificateDer::from_pem_file(pod.identity()).unwrap();
        let key = PrivateKeyDer::from_pem_file(pod.identity()).unwrap();
        keys.push(key.secret_der().to_vec());
        assert_eq!(written, certificate);
        CertifiedKey::from_der(vec![written], key, &tls::provider()).unwrap();
        let reported = status(&mut operator).await.unwrap().certificate;
        assert_eq!(reported, *certificate);
    }
    assert_ne!(keys[0], keys[1]);
    let mode = fs::metadata(pod.identity()).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[tokio::test]
async fn only_a_certificate_for_the_latest_challenge_is_installed() {
    let pod = Pod::start().await;
    let mut operator = pod.operator().await;
    let (foreign, _) = pod.authority.credentials("entry");
    let unasked = install(&mut operator, &foreign).await;
    assert_eq!(unasked, Err(Code::FailedPrecondition));

    let csr = challenge(&mut operator, NONCE).await.unwrap().csr;
    let outdated = pod.authority.certify("entry", &RequestedKey::of(&csr));
    challenge(&mut operator, NONCE).await.unwrap();
    for certificate in [&*foreign, &*outdated, b"not DER"] {
        let refused = install(&mut operator, certificate).await;
        assert_eq!(refused, Err(Code::InvalidArgument));
    }
    assert!(!pod.identity().exists());
}

#[tokio::test]
async fn a_nonce_of_the_wrong_length_is_refused() {
    let pod = Pod::start().await;
    let mut operator = pod.operator().await;
    for nonce in [&[0; 15][..], &[0; 65]] {
        let refusal = challenge(&mut operator, nonce).await.unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
    }
}

#[tokio::test]
async fn the_layout_with_the_highest_epoch_stays() {
    let pod = Pod::start().await;
    let mut operator = pod.operator().await;
    assert_eq!(status(&mut operator).await.unwrap().layout_epoch, None);
    for epoch in [3, 7, 5] {
        offer(&mut operator, epoch).await.unwrap();
    }
    let layout = b"{}".to_vec();
    let refused = operator.offer_layout(OfferLayoutRequest { layout }).await;
    assert_eq!(refused.unwrap_err().code(), Code::InvalidArgument);
    assert_eq!(status(&mut operator).await.unwrap().layout_epoch, Some(7));
}

#[tokio::test]
async fn nobody_but_the_operator_is_served() {
    let pod = Pod::start().await;
    let member = pod.authority.credentials("chat-backend-0-0.chat-backend");
    let other_cluster = Authority::new().credentials(OPERATOR);
    for mut stranger in [
        plain_client(pod.address),
        pod.dial(None).await,
        pod.dial(Some(member)).await,
        pod.dial(Some(other_cluster)).await,
    ] {
        offer(&mut stranger, 1).await.unwrap_err();
    }
    let seen = status(&mut pod.operator().await).await.unwrap();
    assert_eq!(seen.layout_epoch, None);
}

#[tokio::test]
async fn the_roots_are_read_again_for_each_connection() {
    let pod = Pod::start().await;
    let successor = Authority::new();
    let dial_as_successor = async || pod.dial(Some(successor.credentials(OPERATOR))).await;
    status(&mut dial_as_successor().await).await.unwrap_err();

    pod.trust(&[&successor, &pod.authority]);
    status(&mut dial_as_successor().await).await.unwrap();
    status(&mut pod.operator().await).await.unwrap();

    pod.trust(&[&successor]);
    status(&mut pod.operator().await).await.unwrap_err();
}

#[tokio::test]
async fn a_bad_setting_stops_the_node_and_is_named() {
    let pod = Pod::start().await;
    let missing = pod.directory.path().join("missing");
    let [mut trust, mut directory, mut operator] = [(); 3].map(|()| pod.settings());
    trust.gate_trust = missing.clone();
    directory.gate_tls_dir = missing;
    operator.gate_operator = Some("no name".into());
    for (settings, variable) in [
        (trust, "PINGPONG_GATE_TRUST"),
        (directory, "PINGPONG_GATE_TLS_DIR"),
        (operator, "PINGPONG_GATE_OPERATOR"),
    ] {
        let error = serve(settings, entry(), pending()).await.unwrap_err();
        assert!(error.to_string().starts_with(variable), "{error}");
    }

    let nameless = "node --role entry --cluster chat --gate-listen 127.0.0.1:0".split(' ');
    let error = crate::Settings::try_parse_from(nameless).unwrap_err();
    assert!(error.to_string().contains("--gate-operator"), "{error}");
}
