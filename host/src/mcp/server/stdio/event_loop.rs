//! The task that reads from and writes to the client, with its backpressure and shutdown.

use std::io;

use tokio_util::task::AbortOnDropHandle;

use super::connection::{Connection, Handshake};
use super::output::OutputBuffer;
use crate::mcp::lines::{Line, Lines};
use crate::mcp::server::handler::Handler;
use crate::mcp::server::message::Refusal;
use crate::mcp::server::served::{SHUTDOWN_TIMEOUT, Served};
use crate::mcp::server::sessions::Caller;
use crate::mcp::server::streams;
use crate::registry::Registry;
use crate::tool::{Problem, ProblemKind};

/// The maximum number of requests in progress. Reading pauses at this limit, so a client that floods
/// the server blocks itself and does not use up the host's memory.
const MAX_IN_PROGRESS: usize = 4096;
/// The maximum number of bytes buffered for a client that is not reading. At this limit the server
/// stops taking new messages, from the client and from tools.
const MAX_BUFFERED: usize = 32 << 20;

pub async fn serve(
    registry: &Registry,
    max_message: usize,
    shutdown: impl Future<Output = ()> + Send,
) -> Result<(), Problem> {
    let failed = |error: io::Error| Problem::caused_by(ProblemKind::Mcp, "cannot serve on stdio", error);
    let handler = Handler::new(Served::new(registry.clone()), Caller::local());
    let stopping = handler.served.stopping.clone();
    let lines = Lines::new(streams::input().map_err(failed)?, max_message);
    // A spawned task runs on a worker, so the thread that is woken for input also answers it. The
    // caller may be on another thread (in `block_on`), which would add a hand-over to each request.
    let mut task = AbortOnDropHandle::new(tokio::spawn(run(handler, lines, max_message)));
    let deadline = async {
        stopping.run_until_cancelled(shutdown).await;
        stopping.cancel();
        tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
    };
    tokio::select! {
        ended = &mut task => match ended.map_err(io::Error::other).flatten() {
            Err(error) if !is_disconnect(&error) => Err(failed(error)),
            _ => Ok(()),
        },
        () = deadline => {
            tracing::warn!("gave up on calls that were still running");
            Ok(())
        }
    }
}

/// Returns whether the client has gone, which is not a failure of the server.
fn is_disconnect(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

async fn run(handler: Handler, mut lines: Lines<streams::Input>, max_message: usize) -> io::Result<()> {
    let stopping = handler.served.stopping.clone();
    let mut connection = Connection::new(handler, OutputBuffer::new(streams::output()));
    let mut stopped = std::pin::pin!(stopping.cancelled());
    let mut is_reading = true;
    while is_reading || connection.in_progress() > 0 || !connection.output.is_empty() {
        let has_room = connection.output.len() < MAX_BUFFERED;
        let can_read =
            is_reading && has_room && !connection.is_blocked() && connection.in_progress() < MAX_IN_PROGRESS;
        tokio::select! {
            biased;
            flushed = connection.output.flush(), if !connection.output.is_empty() => flushed?,
            () = &mut stopped, if is_reading => is_reading = false,
            // Input comes before the tools' messages, so a tool that floods its log can still be cancelled.
            line = lines.next(), if can_read => match line? {
                Some(Line::Whole([])) => {}
                Some(Line::Whole(line)) => connection.receive(line),
                Some(Line::TooLong(id)) => connection.output.push(&Refusal::too_large(id, max_message).to_json()),
                None => stopping.cancel(),
            },
            Some(message) = connection.outgoing.recv(), if has_room => connection.send(message),
            () = Handshake::tools_changed(&mut connection.handshake), if is_reading && has_room => {
                connection.announce_change();
            }
        }
    }
    Ok(())
}
