//! Reads a person's answers.

use std::io::{self, BufRead, BufReader, IsTerminal, Read};

use crate::terminal;

/// Text that is piped in is never taken for an answer.
pub fn is_attended() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal() && !terminal::uses_json()
}

/// The answer is empty at the end of the input.
pub async fn ask(question: &str) -> String {
    terminal::prompt(question);
    read_line(io::stdin()).await
}

pub async fn confirm(question: &str) -> bool {
    is_yes(&ask(&format!("{question} [y/N]")).await)
}

pub async fn read_line(keyboard: impl Read + Send + 'static) -> String {
    match tokio::task::spawn_blocking(|| BufReader::new(keyboard).lines().next()).await {
        Ok(Some(Ok(line))) => line.trim().to_owned(),
        _ => String::new(),
    }
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}
