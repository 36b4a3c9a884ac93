//! The task that reads from and writes to the client, with its backpressure and shutdown.

use std::io;

use futures_util::future::OptionFuture;
use tokio_util::task::AbortOnDropHandle;

use super::connection::{Connection, Handshake};
use super::output::OutputBuffer;
use crate::admission::{Backlog, MAX_BACKLOG};
use crate::mcp::lines::{Line, Lines};
use crate::mcp::server::handler::Handler;
use crate::mcp::server::message::{Message, Refusal};
use crate::mcp::server::served::{SHUTDOWN_TIMEOUT, Served};
use crate::mcp::server::sessions::Caller;
use crate::mcp::server::streams;
use crate::registry::Registry;
use crate::tool::{Problem, ProblemKind};

/// The maximum number of requests in progress. Reading pauses at this limit, so a client that floods
/// the server blocks itself and does not use up the host's memory.
const MAX_IN_PROGRESS: usize = 4096;

pub async fn serve(
    registry: &Registry,
    max_message: usize,
    named_sessions_only: bool,
    shutdown: impl Future<Output = ()> + Send,
) -> Result<(), Problem> {
    let failed = |error: io::Error| Problem::caused_by(ProblemKind::Mcp, "cannot serve on stdio", error);
    Served::check_user(registry, "name one with --user, or serve `Registry::for_user`")?;
    let backlog = Backlog::default();
    let mut served = Served::new(registry.clone(), MAX_IN_PROGRESS, Some(backlog.clone()));
    served.named_sessions_only = named_sessions_only;
    let handler = Handler::new(served, Caller::local());
    let (served, caller) = (handler.served.clone(), handler.caller.clone());
    let stopping = &served.stopping;
    let lines = Lines::new(streams::input().map_err(failed)?, max_message);
    // A spawned task runs on a worker, so the thread that is woken for input also answers it. The
    // caller may be on another thread (in `block_on`), which would add a hand-over to each request.
    let mut task = AbortOnDropHandle::new(tokio::spawn(run(handler, lines, max_message, backlog)));
    let deadline = async {
        stopping.run_until_cancelled(shutdown).await;
        stopping.cancel();
        tokio::time::sleep(SHUTDOWN_TIMEOUT).await;
    };
    let outcome = tokio::select! {
        ended = &mut task => match ended.map_err(io::Error::other).flatten() {
            Err(error) if !is_disconnect(&error) => Err(failed(error)),
            _ => Ok(()),
        },
        () = deadline => {
            tracing::warn!("gave up on calls that were still running");
            Ok(())
        }
    };
    drop(task);
    served.free_state(None, caller.own_session().unwrap_or_default()).await;
    outcome
}

/// Returns whether the client has gone, which is not a failure of the server.
fn is_disconnect(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::BrokenPipe | io::ErrorKind::ConnectionReset)
}

async fn run(
    handler: Handler,
    mut lines: Lines<streams::Input>,
    max_message: usize,
    backlog: Backlog,
) -> io::Result<()> {
    let stopping = handler.served.stopping.clone();
    let mut connection = Connection::new(handler, OutputBuffer::new(streams::output()));
    let mut stopped = std::pin::pin!(stopping.cancelled());
    let (mut is_reading, mut had_room) = (true, true);
    while is_reading
        || connection.reading.is_some()
        || connection.in_progress() > 0
        || !connection.output.is_empty()
    {
        // A full buffer takes no new messages, from the client or from tools.
        let has_room = connection.output.len() < MAX_BACKLOG;
        if has_room != std::mem::replace(&mut had_room, has_room) {
            backlog.set_buffer_full(!has_room);
        }
        let can_read =
            is_reading && has_room && !connection.is_blocked() && connection.in_progress() < MAX_IN_PROGRESS;
        tokio::select! {
            biased;
            written = connection.output.write_some(), if !connection.output.is_empty() => written?,
            () = &mut stopped, if is_reading => is_reading = false,
            Some(message) = OptionFuture::from(connection.reading.as_mut()) => connection.receive(message),
            // Input comes before the tools' messages, so a tool that floods its log can still be cancelled.
            line = lines.next(), if can_read => match line? {
                Some(Line::Whole([])) => {}
                Some(Line::Whole(line)) if Message::is_small(line) => connection.receive(Message::parse(line)),
                Some(Line::Whole(_)) => connection.begin_reading(lines.take()),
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
