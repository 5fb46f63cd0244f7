//! The `Control` service. Every caller has already proven to be the operator.

use std::{
    fmt::Display,
    fs::{self, OpenOptions},
    io::{self, Write},
    ops::RangeInclusive,
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use pingpong_attest::Role;
use pingpong_proto::v1::{
    BackendStatus, ChallengeRequest, ChallengeResponse, GetStatusRequest, GetStatusResponse,
    InstallCertificateRequest, InstallCertificateResponse, OfferLayoutRequest, OfferLayoutResponse,
    StartAloneRequest, StartAloneResponse, control_server,
};
use pingpong_roles::{BackendStats, DirectoryStats};
use rcgen::{CertificateParams, DnType, KeyPair, PublicKeyData};
use tokio::{sync::Mutex, task::spawn_blocking};
use tokio_rustls::rustls::{pki_types::CertificateDer, server::ParsedCertificate};
use tonic::{Request, Response, Status};

use crate::{Node, machine::Event};

/// Key and certificate share a file, so that one rename replaces both.
pub(super) const IDENTITY_FILE: &str = "identity.pem";
const NONCE_BYTES: RangeInclusive<usize> = 16..=64;

pub(super) struct Control {
    node: Node,
    directory: PathBuf,
    keys: Mutex<Keys>,
}

#[derive(Default)]
struct Keys {
    /// The key of the latest challenge, until its certificate comes.
    pending: Option<KeyPair>,
    /// The certificate that Envoy was last given, DER.
    installed: Vec<u8>,
}

impl Control {
    pub(super) fn new(node: Node, directory: PathBuf) -> Self {
        Self {
            node,
            directory,
            keys: Mutex::default(),
        }
    }
}

#[tonic::async_trait]
impl control_server::Control for Control {
    async fn get_status(
        &self,
        _: Request<GetStatusRequest>,
    ) -> Result<Response<GetStatusResponse>, Status> {
        Ok(Response::new(GetStatusResponse {
            certificate: self.keys.lock().await.installed.clone(),
            layout_epoch: self.node.layout_epoch(),
            connected_clients: self.node.connected_clients(),
            backend: (self
                .node
                .status
                .backend
                .borrow()
                .as_ref()
                .map(backend_status))
            .or(self.node.status.directory.borrow().map(directory_status)),
        }))
    }

    async fn challenge(
        &self,
        request: Request<ChallengeRequest>,
    ) -> Result<Response<ChallengeResponse>, Status> {
        let nonce = request.into_inner().nonce;
        if !NONCE_BYTES.contains(&nonce.len()) {
            return Err(Status::invalid_argument("the nonce must be 16 to 64 bytes"));
        }
        let node = self.node.clone();
        // Held throughout, so that quotes take one blocking thread at a time.
        let mut keys = self.keys.lock().await;
        let (key, response) = spawn_blocking(move || answer(&node, &nonce))
            .await
            .map_err(internal)?
            .map_err(|cause| internal(format_args!("cannot make a quote: {cause:#}")))?;
        keys.pending = Some(key);
        Ok(Response::new(response))
    }

    async fn install_certificate(
        &self,
        request: Request<InstallCertificateRequest>,
    ) -> Result<Response<InstallCertificateResponse>, Status> {
        let certificate = request.into_inner().certificate;
        let mut keys = self.keys.lock().await;
        let key = keys.pending.as_ref().ok_or_else(|| {
            Status::failed_precondition("no key awaits a certificate; send a challenge first")
        })?;
        if !certifies(&certificate, key) {
            return Err(Status::invalid_argument(
                "this is not a certificate for the key of the latest challenge",
            ));
        }
        write_identity(&self.directory, &certificate, key).map_err(|cause| {
            internal(format_args!(
                "cannot write to {}: {cause}",
                self.directory.display()
            ))
        })?;
        *keys = Keys {
            pending: None,
            installed: certificate,
        };
        tracing::info!("installed a certificate");
        Ok(Response::new(InstallCertificateResponse {}))
    }

    async fn offer_layout(
        &self,
        request: Request<OfferLayoutRequest>,
    ) -> Result<Response<OfferLayoutResponse>, Status> {
        self.node
            .offer_layout(&request.into_inner().layout)
            .map_err(|cause| Status::invalid_argument(format!("{cause:#}")))?;
        Ok(Response::new(OfferLayoutResponse {}))
    }

    async fn start_alone(
        &self,
        _: Request<StartAloneRequest>,
    ) -> Result<Response<StartAloneResponse>, Status> {
        if self.node.role == Role::Entry {
            return Err(Status::failed_precondition("an entry does not catch up"));
        }
        tracing::warn!("told to go on without the copies that are out of reach");
        self.node.machine.send(Event::StartAlone).await;
        Ok(Response::new(StartAloneResponse {}))
    }
}

fn backend_status(stats: &BackendStats) -> BackendStatus {
    BackendStatus {
        layout_epoch: stats.epoch,
        serving: stats.is_serving,
        move_sources: stats.move_sources as u32,
        move_sources_done: stats.move_sources_done as u32,
        linked_entries: stats.links as u32,
        mailboxes: stats.mailboxes as u64,
        mailboxes_limit: stats.mailbox_limit as u64,
        mailboxes_left_out: stats.mailboxes_left_out,
        transferred_bytes: stats.transferred_bytes,
    }
}

fn directory_status(stats: DirectoryStats) -> BackendStatus {
    BackendStatus {
        layout_epoch: stats.epoch,
        serving: stats.is_level,
        linked_entries: stats.entries as u32,
        mailboxes: stats.accounts as u64,
        mailboxes_limit: stats.capacity.into(),
        transferred_bytes: stats.transferred_bytes,
        ..BackendStatus::default()
    }
}

fn answer(node: &Node, nonce: &[u8]) -> anyhow::Result<(KeyPair, ChallengeResponse)> {
    let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
    let mut request = CertificateParams::default();
    let subject = &mut request.distinguished_name;
    subject.push(DnType::CommonName, node.role.to_string());
    let csr = request.serialize_request(&key)?.der().to_vec();
    let evidence = node.identity.gate_evidence(&*node.platform, nonce, &csr)?;
    Ok((key, ChallengeResponse { csr, evidence }))
}

fn certifies(certificate: &[u8], key: &KeyPair) -> bool {
    ParsedCertificate::try_from(&CertificateDer::from(certificate))
        .is_ok_and(|parsed| *parsed.subject_public_key_info() == *key.subject_public_key_info())
}

/// Envoy reacts to a rename, not to a write.
fn write_identity(directory: &Path, certificate: &[u8], key: &KeyPair) -> io::Result<()> {
    let identity = pem::encode(&pem::Pem::new("CERTIFICATE", certificate)) + &key.serialize_pem();
    let partial = directory.join(format!("{IDENTITY_FILE}.new"));
    OpenOptions::new()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(&partial)?
        .write_all(identity.as_bytes())?;
    fs::rename(partial, directory.join(IDENTITY_FILE))
}

fn internal(cause: impl Display) -> Status {
    Status::internal(cause.to_string())
}
