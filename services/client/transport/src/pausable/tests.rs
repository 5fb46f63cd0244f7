use futures_util::FutureExt;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    task::yield_now,
};

use super::*;

/// A paused socket, its handle, and the server's end.
#[expect(clippy::disallowed_methods, reason = "the test's own listener")]
async fn paused() -> (Pausable, PauseHandle, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let ours = TcpStream::connect(listener.local_addr().unwrap()).await;
    let (socket, handle) = Pausable::new(ours.unwrap());
    let (server, _) = listener.accept().await.unwrap();
    server.set_nodelay(true).unwrap();
    handle.pause();
    (socket, handle, server)
}

/// Waits until the client's kernel has the byte, without letting Tokio see that.
fn deliver(server: &TcpStream, handle: &PauseHandle, byte: u8) {
    SockRef::from(server).send(&[byte]).unwrap();
    let shared = lock(&handle.0);
    let (socket, room) = (
        SockRef::from(&shared.socket),
        &mut [mem::MaybeUninit::uninit()],
    );
    while socket.peek(room).is_err() {
        std::thread::yield_now();
    }
}

fn has_nothing(server: &TcpStream) -> bool {
    let read = (&*SockRef::from(server)).read(&mut [0]);
    read.is_err_and(|error| error.kind() == WouldBlock)
}

#[tokio::test]
async fn an_exchange_reads_only_what_had_arrived_when_it_was_made() {
    let (mut socket, handle, server) = paused().await;
    deliver(&server, &handle, 1);
    assert!(socket.read_u8().now_or_never().is_none());

    handle.exchange();
    deliver(&server, &handle, 2);
    yield_now().await;
    assert_eq!(socket.read_u8().now_or_never().unwrap().unwrap(), 1);
    assert!(socket.read_u8().now_or_never().is_none());

    handle.exchange();
    assert_eq!(socket.read_u8().now_or_never().unwrap().unwrap(), 2);
}

#[tokio::test]
async fn the_answer_to_one_exchange_leaves_with_the_next() {
    let (mut socket, handle, mut server) = paused().await;
    deliver(&server, &handle, 1);
    handle.exchange();
    let question = socket.read_u8().await.unwrap();
    socket.write_u8(question + 1).await.unwrap();
    socket.flush().await.unwrap();
    yield_now().await;
    assert!(has_nothing(&server));

    handle.exchange();
    assert_eq!(server.read_u8().await.unwrap(), 2);
}

#[tokio::test]
async fn more_than_can_be_held_passes_whole_in_several_exchanges() {
    let (mut socket, handle, mut server) = paused().await;
    let bytes = Vec::from_iter((0..3 * MOST_HELD).map(|at| (at % 251) as u8));
    assert_eq!(socket.write(&bytes).await.unwrap(), MOST_HELD);
    assert!(socket.write(&bytes).now_or_never().is_none());

    let mut echo = vec![0; bytes.len()];
    let rest = bytes[MOST_HELD..].to_vec();
    tokio::spawn(async move {
        server.read_exact(&mut echo).await.unwrap();
        server.write_all(&echo).await.unwrap();
    });
    let client = tokio::spawn(async move {
        socket.write_all(&rest).await.unwrap();
        let mut echoed = Vec::new();
        socket.read_to_end(&mut echoed).await.unwrap();
        echoed
    });
    while !client.is_finished() {
        handle.exchange();
        yield_now().await;
    }
    assert!(client.await.unwrap() == bytes);
}

#[tokio::test]
async fn dropping_the_handle_sends_what_was_held_and_opens_the_socket() {
    let (mut socket, handle, mut server) = paused().await;
    socket.write_u8(1).await.unwrap();
    let waiting = tokio::spawn(async move { socket.read_u8().await });
    yield_now().await;
    assert!(has_nothing(&server));

    drop(handle);
    assert_eq!(server.read_u8().await.unwrap(), 1);
    server.write_u8(2).await.unwrap();
    assert_eq!(waiting.await.unwrap().unwrap(), 2);
}
