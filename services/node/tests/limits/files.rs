//! A node with more callers than it may have open files.

use anyhow::Result;
use tokio::{net::TcpStream, time::timeout};

use crate::{
    TIMEOUT, default_cells,
    node::{Node, Within},
    peers::Client,
};

const FILES: usize = 64;

#[tokio::test]
async fn a_node_that_has_no_file_for_a_caller_says_so_and_still_answers_its_probes() -> Result<()> {
    let parameters = default_cells();
    let backend = (Node::backend(&parameters, 1 << 26, Within::Nothing)?.ready()).await?;
    let shards = [vec![backend.address.to_string()]];
    let entry = Node::entry(
        &parameters,
        (backend.address, &shards),
        Within::Files(FILES),
    )?;
    let mut entry = entry.ready().await?;

    let mut callers = Vec::new();
    for _ in 0..FILES {
        callers.push(TcpStream::connect(entry.address).await?);
    }
    entry.wait_to_say("has all the connections", 1).await?;
    let health = timeout(TIMEOUT, entry.get("/healthz")).await??;
    assert!(health.ends_with("ok\n"), "{health}");

    callers.clear();
    let mut client = Client::connect(entry.address, parameters.lanes(), 0).await?;
    assert_eq!(client.refusal().await?, None);

    // Nothing limits those who call the probes' own port.
    for _ in 0..FILES {
        callers.push(TcpStream::connect(entry.metrics).await?);
    }
    entry.wait_to_say("cannot take a connection", 1).await
}
