//! The public port, and what a caller may cost there. It keeps no record of who called.

use std::{convert::Infallible, time::Duration};

use axum::{
    Router,
    http::{HeaderValue, header::CONNECTION},
};
use hyper::{
    server::conn::http1::Builder,
    service::{Service, service_fn},
};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use pingpong_serving::Connections;
use tokio::{
    net::TcpListener,
    task::JoinSet,
    time::{Instant, timeout},
};

const MAX_CONNECTIONS: usize = 4096;
const MAX_BUFFER_BYTES: usize = 16 << 10;
/// Also how long an idle connection is kept.
const HEAD_TIMEOUT: Duration = Duration::from_secs(30);
/// A connection's first response after this says that it is the last. Closing between two requests
/// would lose the one that is on its way.
const LIFETIME: Duration = Duration::from_secs(900);
/// So that a connection that never reads its response does not last.
const CUT_OFF: Duration = Duration::from_secs(1800);

/// Dropping it closes every connection.
pub(crate) async fn serve(listener: TcpListener, routes: Router) {
    serve_for(LIFETIME, listener, routes).await;
}

async fn serve_for(lifetime: Duration, listener: TcpListener, routes: Router) {
    let (connections, mut tasks) = (Connections::new(MAX_CONNECTIONS), JoinSet::new());
    loop {
        let (socket, permit) = connections.accept(&listener).await;
        socket.set_nodelay(true).ok();
        let (routes, opened) = (TowerToHyperService::new(routes.clone()), Instant::now());
        let respond = service_fn(move |request| {
            let response = routes.call(request);
            async move {
                let mut response = response.await?;
                if opened.elapsed() >= lifetime {
                    let close = HeaderValue::from_static("close");
                    response.headers_mut().insert(CONNECTION, close);
                }
                Ok::<_, Infallible>(response)
            }
        });
        let connection = Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(HEAD_TIMEOUT)
            .max_buf_size(MAX_BUFFER_BYTES)
            .serve_connection(TokioIo::new(socket), respond);
        while tasks.try_join_next().is_some() {}
        tasks.spawn(async move {
            timeout(CUT_OFF, connection).await.ok();
            drop(permit);
        });
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{Read, Write},
        net::TcpStream,
    };

    use axum::routing::get;
    use pingpong_drop_transport::Http;
    use tokio::runtime::{Builder, Runtime};

    use super::*;

    #[test]
    fn an_old_connection_ends_with_a_response_that_says_so_and_no_request_is_lost() {
        let server = Runtime::new().unwrap();
        let listener = server.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = listener.local_addr().unwrap();
        let routes = Router::new().route("/", get("here"));
        server.spawn(serve_for(Duration::ZERO, listener, routes));

        let (mut socket, mut response) = (TcpStream::connect(address).unwrap(), String::new());
        socket.write_all(b"GET / HTTP/1.1\r\n\r\n").unwrap();
        socket.read_to_string(&mut response).unwrap();
        assert!(response.contains("connection: close\r\n") && response.ends_with("here"));

        // As in side a, nothing watches the connection between two calls.
        let client = Builder::new_current_thread().enable_all().build().unwrap();
        let mut http = Http::new(&format!("http://{address}"), None).unwrap();
        for _ in 0..20 {
            let (_, body) = client.block_on(http.request("/", None, 4)).unwrap();
            assert_eq!(body, b"here");
        }
    }
}
