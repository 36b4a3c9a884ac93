//! Accepts HTTP connections up to a limit, and closes them gracefully at shutdown.
//!
//! At the limit, a newcomer waits a moment, and the others make room for it: a connection is closed
//! after it is refused, or once it has had a few seconds.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::{FutureExt, StreamExt};
use http::header;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;
use tokio_util::sync::CancellationToken;

use super::body::Busy;
use super::guard::{Guard, HttpOptions};
use super::response::with_header;
use super::routes::Routes;
use crate::admission::{Account, Budget, Charge, Party, Stalled};
use crate::mcp::server::handler::Handler;
use crate::mcp::server::served::{SHUTDOWN_TIMEOUT, Served};
use crate::mcp::server::sessions::Caller;
use crate::registry::Registry;
use crate::tool::{Problem, ProblemKind, lock};

/// The maximum wait for a request's headers, which also limits how long a connection stays idle.
/// Load balancers close idle connections after a minute. This is longer, so that they never reuse
/// one just as the server closes it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(75);
/// A client that takes nothing of its response for this long is cut off, which frees the response.
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// The maximum number of connections that wait for room, or are being sent a 503. Any more are left
/// in the system's queue.
const MAX_WAITING: usize = 32;
const MAX_WAIT: Duration = Duration::from_millis(250);
/// How long the server counts as crowded after a connection had to wait, and how often connections check.
const CROWDED_FOR: Duration = Duration::from_secs(2);
const CROWD_CHECK: Duration = Duration::from_secs(1);
/// In a crowd, a connection that is older than this is closed after its next response, or when it has sent
/// no request for as long. Until then it need not compete with the crowd to connect again.
const CROWDED_TURN: Duration = Duration::from_secs(5);

struct Room {
    places: Arc<Semaphore>,
    last_wait: Mutex<Option<Instant>>,
}

struct Seat {
    _place: OwnedSemaphorePermit,
    /// A connection outlasts its calls, so a call must not wait for its descriptor to be freed.
    _idle: Option<Stalled<'static>>,
    _descriptor: Charge,
}

impl Seat {
    fn new(place: OwnedSemaphorePermit, descriptor: Charge) -> Seat {
        Seat { _place: place, _idle: descriptor.idle(), _descriptor: descriptor }
    }
}

impl Room {
    fn try_enter(&self) -> Option<Seat> {
        let (place, mut descriptor) = (self.places.clone().try_acquire_owned().ok()?, descriptor());
        descriptor.resize_now(1).ok().map(|()| Seat::new(place, descriptor))
    }

    async fn enter(&self) -> Option<Seat> {
        *lock(&self.last_wait) = Some(Instant::now());
        let (place, mut descriptor) = (self.places.clone().acquire_owned().await.ok()?, descriptor());
        descriptor.resize(1).await.ok().map(|()| Seat::new(place, descriptor))
    }

    fn is_crowded(&self) -> bool {
        lock(&self.last_wait).is_some_and(|began| began.elapsed() < CROWDED_FOR)
    }
}

fn descriptor() -> Charge {
    Account::of(Party::new(rand::random::<u64>(), "connections")).descriptors()
}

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
    if guard.live.authenticator().is_none() {
        Served::check_user(
            registry,
            "give the server `HttpOptions::configuration`, so that it can authenticate them",
        )?;
    }
    guard.live.set_served();
    // The rest of the descriptors are for the calls that these connections make.
    let capacity =
        options.max_connections.min(Budget::current().descriptors / 4 * 3).min(Semaphore::MAX_PERMITS);
    let room = Arc::new(Room { places: Arc::new(Semaphore::new(capacity)), last_wait: Mutex::default() });
    let mut served = Served::new(registry.clone(), capacity, None);
    served.tickets.store = guard.live.store().clone();
    let handler = Handler::new(served, Caller::Anonymous);
    let stopping = handler.served.stopping.clone();
    let routes = Arc::new(Routes::new(guard, handler, max_message)?);

    let mut connections = JoinSet::new();
    let mut waiting = JoinSet::new();
    let mut shutdown = pin!(async {
        shutdown.await;
        routes.readiness.set_stopping();
        tokio::time::sleep(options.shutdown_delay).await;
    });
    loop {
        tokio::select! {
            biased;
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => {}
            Some(waited) = waiting.join_next() => {
                if let Ok(Some((stream, seat))) = waited {
                    connections.spawn(serve_connection(stream, seat, room.clone(), routes.clone(), stopping.clone()));
                }
            }
            accepted = listener.accept(), if waiting.len() < MAX_WAITING => match accepted {
                Ok((stream, _)) => match room.try_enter() {
                    Some(seat) => {
                        connections.spawn(serve_connection(stream, seat, room.clone(), routes.clone(), stopping.clone()));
                    }
                    None => drop(waiting.spawn(wait_or_reject(stream, room.clone()))),
                },
                // Usually the process has run out of file descriptors, and some will soon be free.
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            },
        }
    }
    stopping.cancel();
    tokio::select! {
        biased;
        ended = timeout(SHUTDOWN_TIMEOUT, connections.join_all()) => {
            if ended.is_err() {
                tracing::warn!("gave up on calls that were still running");
            }
        }
        () = answer_latecomers(listener, &routes) => {}
    }
    Ok(())
}

/// Gives each new connection one answer while the calls in progress finish. It never ends by itself.
async fn answer_latecomers(listener: TcpListener, routes: &Routes) {
    let arrivals = futures_util::stream::repeat(()).then(|()| listener.accept());
    let answer = |accepted: std::io::Result<(TcpStream, _)>| async {
        let Ok((stream, _)) = accepted else { return tokio::time::sleep(MAX_WAIT).await };
        let service = hyper::service::service_fn(|request| {
            routes.answer_while_stopping(request).map(Ok::<_, Infallible>)
        });
        let mut builder = hyper::server::conn::http1::Builder::new();
        let _ = timeout(
            Duration::from_secs(1),
            builder.keep_alive(false).serve_connection(TokioIo::new(stream), service),
        )
        .await;
    };
    arrivals.for_each_concurrent(MAX_WAITING, answer).await;
}

async fn serve_connection(
    stream: TcpStream,
    _seat: Seat,
    room: Arc<Room>,
    routes: Arc<Routes>,
    stopping: CancellationToken,
) {
    let Ok(peer) = stream.peer_addr() else { return };
    let _ = stream.set_nodelay(true);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(WRITE_TIMEOUT));
    let opened = Instant::now();
    let last_request = Mutex::new(opened);
    let service = hyper::service::service_fn(|request| async {
        *lock(&last_request) = Instant::now();
        let response = routes.answer(request, peer.ip()).await;
        let is_refused = !response.status().is_success() || response.extensions().get::<Busy>().is_some();
        Ok::<_, Infallible>(if room.is_crowded() && (is_refused || opened.elapsed() > CROWDED_TURN) {
            with_header(response, header::CONNECTION, "close")
        } else {
            response
        })
    });
    let must_make_room = async {
        while !room.is_crowded() || lock(&last_request).elapsed() < CROWDED_TURN {
            tokio::time::sleep(CROWD_CHECK).await;
        }
    };
    let mut builder = hyper::server::conn::http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(Box::pin(stream)), service));
    tokio::select! {
        _ = connection.as_mut() => return,
        () = stopping.cancelled() => {}
        () = must_make_room => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = connection.await;
}

async fn wait_or_reject(stream: TcpStream, room: Arc<Room>) -> Option<(TcpStream, Seat)> {
    match timeout(MAX_WAIT, room.enter()).await {
        Ok(Some(seat)) => return Some((stream, seat)),
        _ => reject(stream).await,
    }
    None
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
    let _ = timeout(Duration::from_secs(1), respond).await;
}
