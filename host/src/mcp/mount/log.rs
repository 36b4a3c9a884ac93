//! A server's own words in the operator's log, made printable and kept from flooding it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::tool::{lock, text};

/// Most characters of one line.
pub const MAX_LINE: usize = 2000;
/// Most lines in each `PERIOD`.
const MAX_LINES: usize = 200;
const PERIOD: Duration = Duration::from_secs(60);

pub struct Log {
    id: String,
    /// When the period began, and its lines so far.
    period: Mutex<(Instant, usize)>,
}

impl Log {
    pub fn new(id: &str) -> Log {
        Log { id: text::one_line(id, 80), period: Mutex::new((Instant::now(), 0)) }
    }

    pub fn write(&self, line: &str) {
        let count = {
            let mut period = lock(&self.period);
            if period.0.elapsed() >= PERIOD {
                *period = (Instant::now(), 0);
            }
            period.1 += 1;
            period.1
        };
        if count <= MAX_LINES {
            // A line feed would let the server forge a line of the host's.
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
