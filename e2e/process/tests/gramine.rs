//! Simulated nodes under `gramine-direct`, with the release's manifest. `make test-gramine` runs this.

use std::{
    fs,
    net::{SocketAddr, TcpListener},
    path::{Path, PathBuf},
    process::Command,
};

use anyhow::{Context, Result, ensure};
use pingpong_attest::Policy;
use pingpong_client::Profile;
use pingpong_process::{Cluster, Daemon};
use pingpong_protocol::Parameters;
use serde_json::json;

use crate::{assert_says, conversations::write_to_each_other, pingpong_path};

const TEMPLATE: &str = include_str!("../../../images/pingpong-node.manifest.template");
const HOSTS: &str = include_str!("../../../images/enclave-hosts");
const ENTRIES: usize = 2;
const SHARDS: usize = 3;

#[test]
#[ignore = "needs Gramine on the PATH; run `make test-gramine`"]
fn two_friends_write_to_each_other_through_nodes_under_gramine() -> Result<()> {
    let cluster = Cluster::without_nodes(pingpong_path())?;
    let application = install(&cluster.path("image"))?;
    let addresses = free_addresses(ENTRIES + SHARDS)?;
    let (entries, backends) = addresses.split_at(ENTRIES);
    let shard =
        |(id, address): (usize, &SocketAddr)| json!({"id": id, "copies": [by_name(address)]});
    let shards: Vec<_> = backends.iter().enumerate().map(shard).collect();
    let layout = json!({"version": 1, "epoch": 1, "shards": shards});

    let mut nodes = Vec::new();
    for (number, address) in addresses.iter().enumerate() {
        let role = if number < ENTRIES { "entry" } else { "backend" };
        // Gramine puts a program's standard error on its own standard output.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec gramine-direct "$0" >&2"#]);
        command.arg(&application).envs([
            ("PINGPONG_ROLE", role),
            ("PINGPONG_CLUSTER", "gramine"),
            ("PINGPONG_ROUND", "50ms"),
            ("PINGPONG_MEMORY", "805306368"),
            ("PINGPONG_LISTEN", &address.to_string()),
            ("PINGPONG_ADDRESS", &by_name(address)),
            ("PINGPONG_LAYOUT", &layout.to_string()),
            ("PINGPONG_METRICS_LISTEN", "127.0.0.1:0"),
            ("PINGPONG_GATE_LISTEN", "127.0.0.1:0"),
            ("PINGPONG_GATE_OPERATOR", "operator.test"),
            // Either would stop a node, if the host had a say in it.
            ("PINGPONG_GATE_TLS_DIR", "/nowhere"),
            ("ENCLAVE_SIZE", "1M"),
        ]);
        let log = cluster.path(&format!("node-{number}.log"));
        nodes.push(Daemon::start(&mut command, log)?);
    }
    for entry in &mut nodes[..ENTRIES] {
        entry.wait_to_say("this enclave holds fewer clients")?;
        for backend in backends {
            entry.wait_to_say(&format!(r#""linked","backend":"{}""#, by_name(backend)))?;
        }
    }

    let parameters = Parameters {
        round_ms: 50,
        ..Parameters::new("gramine")
    };
    let urls = entries.iter().map(|address| format!("http://{address}"));
    let profile = Profile::new(&parameters, urls.collect(), Policy::simulated());
    fs::write(cluster.path("profile.json"), serde_json::to_vec(&profile)?)?;
    write_to_each_other(&cluster)?;

    for (number, node) in nodes.into_iter().enumerate() {
        assert!(node.stop()?.success());
        let log = fs::read_to_string(cluster.path(&format!("node-{number}.log")))?;
        assert_says(&log, "stopping");
    }
    Ok(())
}

/// Lays out under `root` what the SGX image holds, and renders the manifest with its host paths moved there.
fn install(root: &Path) -> Result<PathBuf> {
    for directory in [
        "enclave/empty",
        "usr/local/bin",
        "run/pingpong/tls",
        "run/pingpong/trust",
        "var/lib/pingpong/directory",
    ] {
        fs::create_dir_all(root.join(directory))?;
    }
    let node = Path::new(pingpong_path()).with_file_name("pingpong-node");
    fs::copy(node, root.join("usr/local/bin/pingpong-node")).context("build pingpong-node")?;
    fs::write(root.join("enclave/hosts"), HOSTS)?;
    let authority = rcgen::generate_simple_self_signed(["authority.test".into()])?;
    fs::write(root.join("run/pingpong/trust/ca.crt"), authority.cert.pem())?;
    let mut template = TEMPLATE.to_owned();
    for path in [
        "/enclave/",
        "/usr/local/bin/",
        "/run/pingpong/",
        "/var/lib/pingpong/",
    ] {
        let moved = format!("file:{}{path}", root.display());
        template = template.replace(&format!("file:{path}"), &moved);
    }
    let application = root.join("enclave/pingpong-node");
    let source = application.with_extension("manifest.template");
    fs::write(&source, template)?;
    let status = Command::new("gramine-manifest")
        .arg("-Denclave_size=1G")
        .args([source, application.with_extension("manifest")])
        .status()
        .context("cannot run gramine-manifest; put Gramine 1.9 on the PATH")?;
    ensure!(status.success(), "gramine-manifest refused the template");
    Ok(application)
}

/// So that the name has to resolve inside Gramine.
fn by_name(address: &SocketAddr) -> String {
    format!("localhost:{}", address.port())
}

fn free_addresses(count: usize) -> Result<Vec<SocketAddr>> {
    let listeners = (0..count).map(|_| TcpListener::bind("127.0.0.1:0"));
    let held = listeners.collect::<Result<Vec<_>, _>>()?;
    held.iter().map(|it| Ok(it.local_addr()?)).collect()
}
