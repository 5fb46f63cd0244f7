//! Asks a proxy for a connection, with SOCKS5 or with HTTP's CONNECT.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use data_encoding::BASE64;
use hyper_util::{
    client::legacy::connect::proxy::{SocksV5, Tunnel},
    rt::TokioIo,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tonic::transport::Uri;
use tower::ServiceExt;

use super::{
    ConnectError, Proxy, ProxyError, connector,
    socket::{self, Deadline, Target},
    url::Protocol,
};
use crate::cause::Cause;

/// `name` is what errors call the proxy.
pub(super) async fn open(
    proxy: &Proxy,
    name: String,
    address: &Uri,
    deadline: Deadline,
) -> Result<TcpStream, ProxyError> {
    let socket = match socket::open(&proxy.server, deadline).await {
        Ok(socket) => socket,
        Err(ConnectError::Lookup { cause, .. } | ConnectError::Socket { cause, .. }) => {
            return Err(ProxyError::Unreachable { proxy: name, cause });
        }
        Err(ConnectError::Proxy(error)) => return Err(error),
    };
    let asked = deadline.bound(ask(proxy, socket, address.clone())).await;
    asked.map_err(|said| explain(&said.to_string(), name, Target::of(address).to_string()))
}

async fn ask(proxy: &Proxy, socket: TcpStream, address: Uri) -> Result<TcpStream, Cause> {
    // The socket is open already, so the proxy's own URI is never looked at.
    let (unused, socket) = (Uri::default(), connector(ByteByByte(socket)));
    let opened: TokioIo<ByteByByte> = match proxy.protocol {
        Protocol::Socks5 => {
            let mut socks = SocksV5::new(unused, socket).local_dns(false);
            if let Some((user, password)) = proxy.credentials.clone() {
                socks = socks.with_auth(user, password);
            }
            socks
                .oneshot(address)
                .await
                .map_err(|error| Cause::said(&error.to_string()))?
        }
        Protocol::Connect => {
            let mut tunnel = Tunnel::new(unused, socket);
            if let Some((user, password)) = &proxy.credentials {
                let encoded = BASE64.encode(format!("{user}:{password}").as_bytes());
                let header = format!("Basic {encoded}").parse();
                tunnel = tunnel.with_auth(header.expect("Base64 fits in a header"));
            }
            tunnel
                .oneshot(address)
                .await
                .map_err(|error| Cause::said(&error.to_string()))?
        }
    };
    Ok(opened.into_inner().0)
}

/// hyper-util exports no type for these errors, so only their text tells them apart. The text is
/// its own, never the proxy's. A wrong guess is still a failure that names the proxy.
fn explain(said: &str, proxy: String, target: String) -> ProxyError {
    let said = said.split_once(" error: ").map_or(said, |(_, rest)| rest);
    let says = |words: &[&str]| words.iter().any(|word| said.contains(word));
    if says(&["authentication", "authorization", "credentials"]) {
        return ProxyError::Credentials { proxy };
    }
    if says(&["unreachable", "connection refused", "ttl expired"]) {
        return ProxyError::Target {
            proxy,
            target,
            cause: said.into(),
        };
    }
    let cause = match said {
        "unsuccessful" => {
            "it refuses that address or the password, cannot reach it, or is no HTTP proxy"
        }
        _ if says(&["parsing"]) => "it does not answer in SOCKS5",
        _ if says(&["io error", "end of file"]) => "it hung up",
        other => other,
    };
    ProxyError::NoTunnel {
        proxy,
        target,
        cause: cause.into(),
    }
}

/// Gives one byte to a read. hyper-util drops whatever it has read past the proxy's answer, and
/// an HTTP/2 server speaks without being asked, so its first bytes can come in the same packet.
struct ByteByByte(TcpStream);

impl AsyncRead for ByteByByte {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut byte = [0];
        let mut one = ReadBuf::new(&mut byte[..buffer.remaining().min(1)]);
        ready!(Pin::new(&mut self.0).poll_read(context, &mut one))?;
        buffer.put_slice(one.filled());
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for ByteByByte {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use tokio::{
        io::{AsyncReadExt, AsyncWriteExt},
        net::TcpListener,
    };

    use super::*;
    use crate::proxy::Route;

    /// What comes of a proxy that says `answer` in one packet, and no more.
    async fn through(scheme: &str, answer: &[u8]) -> Result<TcpStream, String> {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("{scheme}{}", listener.local_addr().unwrap());
        let answer = answer.to_vec();
        tokio::spawn(async move {
            let (mut socket, _) = listener.accept().await?;
            socket.write_all(&answer).await?;
            socket.shutdown().await?;
            socket.read_to_end(&mut Vec::new()).await
        });
        let proxy = Proxy::parse("--proxy", url.as_bytes()).unwrap();
        let route = Route::new(proxy.as_ref(), &[]).unwrap();
        let address = format!("http://{}.onion", "a".repeat(56)).parse().unwrap();
        let connected = route.connect(&address, Duration::from_secs(240)).await;
        connected.map_err(|error| error.to_string())
    }

    #[tokio::test]
    async fn a_tunnel_keeps_the_servers_first_bytes_and_delays_no_frame() {
        let longest = format!("socks5://a:{}@", "b".repeat(179));
        for (scheme, answer) in [
            ("socks5://", &b"\x05\0\x05\0\0\x01\0\0\0\0\0\0hello"[..]),
            (&longest, b"\x05\x02\x01\0\x05\0\0\x01\0\0\0\0\0\0hello"),
            ("http://", b"HTTP/1.0 200 OK\r\nVia: x\r\n\r\nhello"),
        ] {
            let (mut socket, mut first) = (through(scheme, answer).await.unwrap(), String::new());
            socket.read_to_string(&mut first).await.unwrap();
            assert_eq!(first, "hello");
            assert!(socket.nodelay().unwrap());
        }
    }

    #[tokio::test]
    async fn each_refusal_is_named_as_the_proxys() {
        let status = |code| [5, 0, 5, code, 0, 1, 0, 0, 0, 0, 0, 0];
        for (scheme, answer, expected) in [
            ("socks5://", &b"\x05\xff"[..], "user name and password"),
            ("socks5://a:b@", b"\x05\x02\x01\x01", "user name and"),
            ("socks5://", &status(2), "connection not allowed"),
            ("socks5://", &status(4), "cannot reach aaa"),
            ("socks5://", &status(5), "cannot reach aaa"),
            ("socks5://", &status(6), "cannot reach aaa"),
            ("socks5://", b"HTTP/1.1 400 \r\n", "not answer in SOCKS5"),
            ("socks5://", b"", "hung up"),
            ("http://", b"HTTP/1.1 407 \r\n\r\n", "user name and"),
            ("http://", b"HTTP/1.1 403 \r\n\r\n", "refuses that address"),
            ("http://", b"", "hung up"),
        ] {
            let said = through(scheme, answer).await.unwrap_err();
            assert!(said.starts_with("the proxy "), "{said}");
            assert!(said.contains(expected), "{said}");
        }
    }
}
