//! Copies a server's output to the operator's log, with control characters escaped and a rate limit.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::tool::{lock, text};

/// The maximum number of characters in one line.
pub const MAX_LINE: usize = 2000;
/// The maximum number of lines in each `PERIOD`.
const MAX_LINES: usize = 200;
const PERIOD: Duration = Duration::from_secs(60);

pub struct Log {
    id: String,
    period: Mutex<Period>,
}

/// The current period of the rate limit.
struct Period {
    started: Instant,
    lines: usize,
}

impl Period {
    fn start() -> Period {
        Period { started: Instant::now(), lines: 0 }
    }
}

impl Log {
    pub fn new(id: &str) -> Log {
        Log { id: text::one_line(id, 80), period: Mutex::new(Period::start()) }
    }

    pub fn write(&self, line: &str) {
        let count = {
            let mut period = lock(&self.period);
            if period.started.elapsed() >= PERIOD {
                *period = Period::start();
            }
            period.lines += 1;
            period.lines
        };
        if count <= MAX_LINES {
            // A line feed would let the server forge a log line from the host.
            let line = text::printable(&text::clip(line, MAX_LINE)).replace('\n', "\\n");
            tracing::info!("server `{}`: {line}", self.id);
        } else if count == MAX_LINES + 1 {
            tracing::warn!(
                "server `{}` logs more than {MAX_LINES} lines a minute; the rest are dropped",
                self.id
            );
        }
    }
}
