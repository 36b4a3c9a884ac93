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

/// Dragging a folder to a terminal puts quotes around its path, or a backslash before each space.
pub fn path_in(answer: &str) -> String {
    let unquoted = ['\'', '"'].into_iter().find_map(|quote| answer.strip_prefix(quote)?.strip_suffix(quote));
    let unescaped = || {
        shlex::split(answer).filter(|words| cfg!(unix) && answer.contains('\\') && words.len() == 1)?.pop()
    };
    unquoted.map(str::to_owned).or_else(unescaped).unwrap_or_else(|| answer.to_owned())
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}
