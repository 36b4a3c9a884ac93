//! The result of a listing or a search. If anything was left out, its last lines say so.

use super::position::Position;

/// The maximum number of results, whatever the `limit`.
const MAX_RESULTS: usize = 100_000;
/// The size at which a report takes no more results. Escaped as JSON, it still fits the host's 16 MiB.
const MAX_BYTES: usize = 2 << 20;

/// Why and where a walk ended early.
pub enum Stop {
    Full(Position),
    Spent(Position),
}

#[derive(Default)]
pub struct Report {
    text: String,
    pub limit: usize,
    results: usize,
    /// The number of entries that could not be read, or were too large.
    pub unreadable: usize,
    /// The number of entries that a `.gitignore` hid.
    pub ignored: usize,
}

impl Report {
    pub fn new(limit: usize) -> Report {
        Report { limit: limit.clamp(1, MAX_RESULTS), ..Report::default() }
    }

    pub fn is_full(&self) -> bool {
        self.results >= self.limit || self.text.len() >= MAX_BYTES
    }

    pub fn add_result(&mut self, line: &str) {
        self.results += 1;
        self.add_line(line);
    }

    /// Adds a line that does not count towards the limit.
    pub fn add_line(&mut self, line: &str) {
        self.text.extend([line, "\n"]);
    }

    pub fn clear(&mut self) {
        self.text.clear();
        self.results = 0;
    }

    pub fn finish(mut self, stop: Option<Stop>) -> String {
        if self.text.is_empty() && stop.is_none() {
            self.add_line("[Nothing was found.]");
            if self.ignored > 0 {
                self.add_line(&format!(
                    "[Left out by .gitignore: {}. Set include_ignored to see them.]",
                    self.ignored
                ));
            }
        }
        if let Some(stop) = stop {
            let (cause, position) = match stop {
                Stop::Full(position) => (format!("There are more than these {}.", self.results), position),
                Stop::Spent(position) => {
                    ("Stopped early, before the call's time or fuel ran out.".into(), position)
                }
            };
            self.add_line(&format!("[{cause}]\n[To go on, repeat the call with resume \"{position}\".]"));
        }
        if self.unreadable > 0 {
            self.add_line(&format!("[Left out as unreadable or too large: {}.]", self.unreadable));
        }
        self.text.pop();
        self.text
    }
}
