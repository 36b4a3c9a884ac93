//! The tools that a native test supplies.

use std::cmp::Reverse;

use serde_json::Value;

use super::fake::HOST;
use crate::Output;
use crate::tool_types::{CallError, Definition};

pub fn names() -> Vec<String> {
    HOST.with_borrow(|host| host.tools.keys().cloned().collect())
}

/// Ranks by how many of the query's words a name or a description contains. The real ranking is the host's.
pub fn search(query: &str, limit: u32) -> Vec<String> {
    let query = query.to_lowercase();
    let score = |tool: &Definition| {
        let text = format!("{} {}", tool.name, tool.description).to_lowercase();
        query.split_whitespace().filter(|word| text.contains(word)).count()
    };
    HOST.with_borrow(|host| {
        let mut found: Vec<_> =
            host.tools.values().map(|(tool, _)| tool).filter(|tool| score(tool) > 0).collect();
        found.sort_by_key(|tool| Reverse(score(tool)));
        found.into_iter().take(limit as usize).map(|tool| tool.name.clone()).collect()
    })
}

pub fn describe(name: &str) -> Option<Definition> {
    HOST.with_borrow(|host| host.tools.get(name).map(|(tool, _)| tool.clone()))
}

pub fn call(name: &str, arguments: Value) -> Result<Output, CallError> {
    let fail = |kind: &str, cause: &str| CallError::new(kind, format!("{name}: {cause}"));
    // The borrow ends before the fake runs, because the fake may use the host too.
    let Some(run) = HOST.with_borrow(|host| host.tools.get(name).map(|(_, run)| run.clone())) else {
        let kind = if names().is_empty() { "not-allowed" } else { "unknown-tool" };
        return Err(fail(kind, "this test has no such tool: supply it with testing::on_tool"));
    };
    if !arguments.is_object() {
        return Err(fail("invalid-arguments", "the arguments must be a JSON object"));
    }
    run(arguments).map_err(|error| {
        let mut named = fail(error.kind(), error.message());
        named.data = error.data;
        named
    })
}

/// Runs the call at once, since a test has one thread.
pub fn start(name: &str, arguments: Value) -> Started {
    Started(call(name, arguments))
}

#[derive(Debug)]
pub struct Started(Result<Output, CallError>);

impl Started {
    pub fn wait(self) -> Result<Output, CallError> {
        self.0
    }
}
