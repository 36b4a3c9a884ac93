//! Queues the library's log for the embedder's logger.

use std::collections::VecDeque;
use std::fmt::{self, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use tokio::sync::Notify;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{self, Layer, SubscriberExt};
use tracing_subscriber::util::SubscriberInitExt;

use crate::process;

/// The maximum size of the lines that wait for the logger. Further lines are counted and dropped, so that a
/// slow logger holds up no call and fills no memory.
const MAX_QUEUED_BYTES: usize = 8 << 20;
/// What a queued line costs besides its text.
const LINE_OVERHEAD: usize = 256;

static QUEUE: Mutex<Queue> = Mutex::new(Queue { lines: VecDeque::new(), bytes: 0, dropped: 0 });
static ARRIVED: Notify = Notify::const_new();

struct Queue {
    lines: VecDeque<Value>,
    bytes: usize,
    dropped: usize,
}

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Starts to collect the log, unless that has been done.
pub fn start() {
    // Other crates' logs stay off: they may contain a request's headers.
    let targets = Targets::new().with_target("toolcrib", Level::DEBUG);
    let _ = tracing_subscriber::registry().with(targets).with(Collector).try_init();
}

/// Takes the lines that any registry in this process has logged. Each has a `level`, a `message` and
/// `is_from_guest`. The job `log` says when there are some.
pub fn take_log() -> Value {
    if process::check().is_err() {
        return json!([]);
    }
    let Queue { mut lines, dropped, .. } =
        std::mem::replace(&mut *queue(), Queue { lines: VecDeque::new(), bytes: 0, dropped: 0 });
    if dropped > 0 {
        lines.push_back(line(
            Level::WARN,
            format!("the logger fell behind, so {dropped} lines were dropped"),
            false,
        ));
    }
    lines.into_iter().collect()
}

/// Waits until there may be something to take.
pub async fn arrival() {
    ARRIVED.notified().await;
}

fn line(level: Level, message: String, is_from_guest: bool) -> Value {
    json!({"level": level.as_str().to_ascii_lowercase(), "message": message, "is_from_guest": is_from_guest})
}

struct Collector;

impl<S: Subscriber> Layer<S> for Collector {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let mut text = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            let _ = match field.name() {
                "message" => write!(text, "{value:?}"),
                name => write!(text, " {name}={value:?}"),
            };
        });
        let (about, mut queue) = (event.metadata(), queue());
        if queue.bytes < MAX_QUEUED_BYTES {
            queue.bytes += text.len() + LINE_OVERHEAD;
            queue.lines.push_back(line(*about.level(), text, about.target() == "toolcrib::guest"));
        } else {
            queue.dropped += 1;
        }
        drop(queue);
        ARRIVED.notify_one();
    }
}
