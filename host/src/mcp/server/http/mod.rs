//! Streamable HTTP: connections and routes. `guard` decides who may ask, and `endpoint` is `/mcp`.

mod endpoint;
mod guard;
mod metrics;

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderValue, Method, Request, StatusCode, header};
use http_body_util::{BodyExt, Full, combinators::BoxBody};
use hyper::body::Incoming;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

pub use guard::HttpOptions;

use super::handler::Handler;
use super::served::Served;
use super::sessions::Caller;
use super::{DRAIN, Server};
use crate::tool::{Problem, ProblemKind};
use endpoint::Endpoint;
use guard::Guard;
use metrics::Metrics;

/// Longest wait for a request's headers, and so for an idle connection. It is above the minute after
/// which load balancers close theirs, so that they never reuse one just as it closes.
const IDLE: Duration = Duration::from_secs(75);
/// Most connections over the limit that are being told so. Any more are closed without a word.
const MAX_TURNED_AWAY: usize = 64;

type Response = http::Response<BoxBody<Bytes, Infallible>>;

struct Routes {
    served: Arc<Served>,
    guard: Guard,
    endpoint: Endpoint,
    metrics: Metrics,
}

pub async fn serve(
    server: &Server,
    listener: TcpListener,
    options: HttpOptions,
    shutdown: impl Future<Output = ()> + Send,
) -> Result<(), Problem> {
    let address = listener.local_addr();
    let address =
        address.map_err(|error| Problem::new(ProblemKind::System, format_args!("cannot listen: {error}")))?;
    let guard = Guard::new(&options, address)?;
    let handler = Handler::new(Served::new(server.registry.clone()), Caller::Unknown);
    let routes = Arc::new(Routes {
        served: handler.served.clone(),
        guard,
        endpoint: Endpoint::new(handler, server.max_message),
        metrics: Metrics::start(&server.registry),
    });

    let (mut connections, mut turned_away) = (JoinSet::new(), JoinSet::new());
    let mut shutdown = pin!(shutdown);
    loop {
        tokio::select! {
            biased;
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => {}
            Some(_) = turned_away.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if connections.len() < options.max_connections => {
                    connections.spawn(routes.clone().converse(stream));
                }
                Ok((stream, _)) if turned_away.len() < MAX_TURNED_AWAY => drop(turned_away.spawn(turn_away(stream))),
                Ok(_) => {}
                // Most often there is no descriptor to spare, and soon there will be.
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    routes.served.stopping.cancel();
    if tokio::time::timeout(DRAIN, connections.join_all()).await.is_err() {
        tracing::warn!("gave up on calls that were still running");
    }
    Ok(())
}

async fn turn_away(mut stream: TcpStream) {
    let refuse = async {
        // Clients discard an answer that comes before their request.
        stream.peek(&mut [0]).await?;
        let head = "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n";
        stream
            .write_all(format!("{head}content-length: 21\r\n\r\ntoo many connections\n").as_bytes())
            .await?;
        stream.shutdown().await?;
        // Closing with the request unread would reset the connection, and lose the answer.
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(Duration::from_secs(1), refuse).await;
}

impl Routes {
    async fn converse(self: Arc<Self>, stream: TcpStream) {
        let _ = stream.set_nodelay(true);
        let service =
            hyper::service::service_fn(|request| async { Ok::<_, Infallible>(self.answer(request).await) });
        let mut builder = hyper::server::conn::http1::Builder::new();
        builder.timer(TokioTimer::new()).header_read_timeout(IDLE);
        let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
        if self.served.stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }

    async fn answer(&self, request: Request<Incoming>) -> Response {
        let only_reads = matches!(*request.method(), Method::GET | Method::HEAD);
        // A probe has no token and comes by any name. It learns only that the server is up.
        if only_reads && matches!(request.uri().path(), "/health" | "/healthz") {
            return plain(StatusCode::OK, "ok");
        }
        let origin = match self.guard.admit(&request) {
            Ok(origin) => origin,
            Err(cause) => return plain(StatusCode::FORBIDDEN, cause),
        };
        let mut response = match request.uri().path() {
            _ if request.method() == Method::OPTIONS => guard::preflight(request.headers()),
            _ if !self.guard.is_authorized(request.headers()) => {
                let refusal =
                    plain(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`");
                with_header(refusal, header::WWW_AUTHENTICATE, "Bearer")
            }
            "/mcp" | "/mcp/" => self.endpoint.answer(request).await,
            "/metrics" if only_reads => whole(StatusCode::OK, metrics::CONTENT_TYPE, self.metrics.render()),
            _ => plain(StatusCode::NOT_FOUND, "MCP is at /mcp"),
        };
        if let Some(origin) = origin {
            guard::share_with(origin, response.headers_mut());
        }
        response
    }
}

fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

fn whole(status: StatusCode, content_type: &'static str, body: String) -> Response {
    with_header(empty(status).map(|_| Full::from(body).boxed()), header::CONTENT_TYPE, content_type)
}

fn plain(status: StatusCode, line: &str) -> Response {
    whole(status, "text/plain; charset=utf-8", format!("{line}\n"))
}

fn with_header(mut response: Response, name: impl header::IntoHeaderName, value: &'static str) -> Response {
    response.headers_mut().insert(name, HeaderValue::from_static(value));
    response
}
