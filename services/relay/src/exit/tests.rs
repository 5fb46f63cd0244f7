use h2::{SendStream, client::SendRequest};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket},
    task::JoinHandle,
    time::sleep,
};

use super::*;

const PATIENCE: Duration = Duration::from_secs(120);

fn exit_to_loopback() -> Arc<Exit> {
    Exit::new(ExitRule {
        allow: vec!["127.0.0.1/32".parse().unwrap()],
        deny: Vec::new(),
    })
}

async fn open_session(exit: &Arc<Exit>) -> (SendRequest<Bytes>, JoinHandle<Result<(), h2::Error>>) {
    let (near, far) = tokio::io::duplex(64 << 10);
    tokio::spawn(exit.clone().serve(far));
    let (client, connection) = h2::client::handshake(near).await.unwrap();
    (client, tokio::spawn(connection))
}

/// Returns the exit's answer, and what keeps the connection open.
async fn connect(
    client: &mut SendRequest<Bytes>,
    target: &TcpListener,
    padding: usize,
) -> Result<(StatusCode, (SendStream<Bytes>, RecvStream)), h2::Error> {
    let request = Request::connect(target.local_addr().unwrap().to_string());
    let request = request.header("padding", "x".repeat(padding)).body(());
    let (response, send) = client.send_request(request.unwrap(), false)?;
    let response = response.await?;
    Ok((response.status(), (send, response.into_body())))
}

/// A connection through the exit to a target on loopback, which has closed its sending half.
struct HalfClosed {
    exit: Arc<Exit>,
    session: JoinHandle<Result<(), h2::Error>>,
    send: SendStream<Bytes>,
    target: TcpStream,
    _rest: (SendRequest<Bytes>, RecvStream),
}

impl HalfClosed {
    async fn open() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        let listener = socket.listen(1).unwrap();
        let exit = exit_to_loopback();
        let (mut client, session) = open_session(&exit).await;
        let request = Request::connect(listener.local_addr().unwrap().to_string());
        let (response, send) = client
            .send_request(request.body(()).unwrap(), false)
            .unwrap();
        let (mut target, _) = listener.accept().await.unwrap();
        target.shutdown().await.unwrap();
        let mut recv = response.await.unwrap().into_body();
        while let Some(piece) = recv.data().await {
            assert!(piece.unwrap().is_empty());
        }
        Self {
            exit,
            session,
            send,
            target,
            _rest: (client, recv),
        }
    }

    /// Uploads until the exit takes no more. Stopping too early could only make a test easier.
    async fn fill(&mut self) {
        loop {
            self.send.reserve_capacity(64 << 10);
            while self.send.capacity() == 0 {
                let granted = poll_fn(|context| self.send.poll_capacity(context));
                let Ok(granted) = timeout(Duration::from_millis(500), granted).await else {
                    return;
                };
                granted.unwrap().unwrap();
            }
            let piece = vec![0; self.send.capacity()];
            self.send.send_data(piece.into(), false).unwrap();
        }
    }

    async fn expect_release(&self) {
        let released = async {
            while self.exit.connections.available_permits() < MAX_CONNECTIONS {
                sleep(Duration::from_millis(5)).await;
            }
        };
        timeout(PATIENCE, released).await.unwrap();
    }
}

#[tokio::test]
async fn a_connection_whose_target_does_not_read_ends_with_its_stream_or_its_session() {
    for is_reset in [true, false] {
        let mut it = HalfClosed::open().await;
        it.fill().await;
        assert_eq!(it.exit.connections.available_permits(), MAX_CONNECTIONS - 1);
        match is_reset {
            true => it.send.send_reset(Reason::CANCEL),
            false => it.session.abort(),
        }
        it.expect_release().await;
    }
}

#[tokio::test]
async fn a_target_that_has_closed_its_half_still_gets_the_whole_upload() {
    let mut it = HalfClosed::open().await;
    let (sent, mut received) = (vec![7; 8 << 20], Vec::new());
    it.send.send_data(sent.clone().into(), true).unwrap();
    it.target.read_to_end(&mut received).await.unwrap();
    assert!(received == sent);
    it.expect_release().await;
}

#[tokio::test]
async fn a_cancelled_lookup_counts_until_it_has_finished() {
    let exit = Exit::new(ExitRule::default());
    let (start, started) = tokio::sync::oneshot::channel();
    let (finish, finished) = std::sync::mpsc::channel();
    let lookup = exit.look_up(move || {
        start.send(()).ok()?;
        finished.recv().ok()
    });
    tokio::select! {
        _ = lookup => panic!("the lookup has not been let go"),
        started = started => started.unwrap(),
    }
    assert_eq!(exit.lookups.available_permits(), MAX_LOOKUPS - 1);
    finish.send(()).unwrap();
    let all = exit.lookups.acquire_many(MAX_LOOKUPS as u32);
    assert!(timeout(PATIENCE, all).await.unwrap().is_ok());
}

#[test]
fn an_address_of_this_machine_is_known_although_no_connection_would_come_from_it() {
    assert!(is_own([127, 0, 0, 2].into()));
}

#[tokio::test]
async fn a_full_exit_refuses_a_connection_until_another_has_ended() {
    let (exit, target) = (
        exit_to_loopback(),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let (mut client, _session) = open_session(&exit).await;
    let all = exit.connections.try_acquire_many(MAX_CONNECTIONS as u32);
    let refused = connect(&mut client, &target, 0).await.unwrap();
    assert_eq!(refused.0, StatusCode::SERVICE_UNAVAILABLE);
    drop(all);
    assert_eq!(
        connect(&mut client, &target, 0).await.unwrap().0,
        StatusCode::OK
    );
}

#[tokio::test]
async fn a_session_at_its_limit_is_refused_and_another_is_not() {
    let (mut exit, target) = (
        exit_to_loopback(),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    Arc::get_mut(&mut exit).unwrap().session_connections = 1;
    let (mut greedy, mut other) = (open_session(&exit).await, open_session(&exit).await);
    let open = connect(&mut greedy.0, &target, 0).await.unwrap();
    assert_eq!(open.0, StatusCode::OK);
    let refused = connect(&mut greedy.0, &target, 0).await.unwrap_err();
    assert_eq!(refused.reason(), Some(Reason::REFUSED_STREAM));
    assert_eq!(
        connect(&mut other.0, &target, 0).await.unwrap().0,
        StatusCode::OK
    );
}

#[tokio::test]
async fn a_request_with_long_headers_is_refused() {
    let (exit, target) = (
        exit_to_loopback(),
        TcpListener::bind("127.0.0.1:0").await.unwrap(),
    );
    let (mut client, _session) = open_session(&exit).await;
    let refused = connect(&mut client, &target, MAX_HEADER_BYTES as usize).await;
    assert_eq!(
        refused.unwrap().0,
        StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE
    );
}
