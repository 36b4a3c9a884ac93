//! Accepts HTTP connections up to a limit, and closes them gracefully at shutdown.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::guard::{Guard, HttpOptions};
use super::routes::Routes;
use crate::mcp::server::handler::Handler;
use crate::mcp::server::served::{SHUTDOWN_TIMEOUT, Served};
use crate::mcp::server::sessions::Caller;
use crate::registry::Registry;
use crate::tool::{Problem, ProblemKind};

/// The maximum wait for a request's headers, which also limits how long a connection stays idle.
/// Load balancers close idle connections after a minute. This is longer, so that they never reuse
/// one just as the server closes it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// The maximum number of excess connections that are being sent a 503 at once. Any more are closed
/// with no response.
const MAX_REJECTING: usize = 64;

pub async fn serve(
    registry: &Registry,
    max_message: usize,
    listener: TcpListener,
    options: HttpOptions,
    shutdown: impl Future<Output = ()> + Send,
) -> Result<(), Problem> {
    let address = listener
        .local_addr()
        .map_err(|error| Problem::caused_by(ProblemKind::System, "cannot listen", error))?;
    let guard = Guard::new(&options, address)?;
    let handler = Handler::new(Served::new(registry.clone()), Caller::Anonymous);
    let stopping = handler.served.stopping.clone();
    let routes = Arc::new(Routes::new(guard, handler, max_message)?);

    let mut connections = JoinSet::new();
    let mut rejecting = JoinSet::new();
    let mut shutdown = pin!(shutdown);
    loop {
        tokio::select! {
            biased;
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => {}
            Some(_) = rejecting.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) if connections.len() < options.max_connections => {
                    connections.spawn(serve_connection(stream, routes.clone(), stopping.clone()));
                }
                Ok((stream, _)) if rejecting.len() < MAX_REJECTING => {
                    rejecting.spawn(reject(stream));
                }
                Ok(_) => {}
                // Usually the process has run out of file descriptors, and some will soon be free.
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    drop(listener);
    stopping.cancel();
    if tokio::time::timeout(SHUTDOWN_TIMEOUT, connections.join_all()).await.is_err() {
        tracing::warn!("gave up on calls that were still running");
    }
    Ok(())
}

async fn serve_connection(stream: TcpStream, routes: Arc<Routes>, stopping: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let service =
        hyper::service::service_fn(|request| async { Ok::<_, Infallible>(routes.answer(request).await) });
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service));
    if stopping.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Answers 503 on a connection that exceeds the limit.
async fn reject(mut stream: TcpStream) {
    let respond = async {
        // Clients discard a response that comes before their request.
        stream.peek(&mut [0]).await?;
        let head = "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\n";
        stream
            .write_all(format!("{head}content-length: 21\r\n\r\ntoo many connections\n").as_bytes())
            .await?;
        stream.shutdown().await?;
        // Closing with the request unread would reset the connection, and lose the response.
        tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
    };
    let _ = tokio::time::timeout(Duration::from_secs(1), respond).await;
}
