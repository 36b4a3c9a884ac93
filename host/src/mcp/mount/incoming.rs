//! Parses what a server sent, on either transport, within the memory budget.

use std::sync::Arc;

use rmcp::model::{ErrorCode, ErrorData, JsonRpcMessage, RequestId, ServerJsonRpcMessage};

use super::lenient;
use super::payload::Borrowed;
use super::shared::Shared;
use crate::admission::{Account, Party, json};
use crate::mcp::lines::Outline;
use crate::tool::{ErrorKind, lock};

// Error codes of our own. An error with one of them replaces an answer that could not be read, so that
// the call fails at once and not at its deadline.
pub const TOO_LARGE: ErrorCode = ErrorCode(-41_301);
pub const MALFORMED: ErrorCode = ErrorCode(-41_302);
pub const NO_MEMORY_NOW: ErrorCode = ErrorCode(-41_303);
pub const NO_MEMORY: ErrorCode = ErrorCode(-41_304);
/// rmcp tries a message as one type after another, and keeps copies while it does.
const PARSED_COPIES: usize = 3;

/// Waits for the memory that the messages in `bytes` will take. It then counts for the call that
/// `find_call` gives for their id.
pub async fn parse(
    bytes: Vec<u8>,
    shared: &Arc<Shared>,
    find_call: impl FnOnce(Option<&RequestId>) -> Borrowed,
) -> Vec<ServerJsonRpcMessage> {
    let (own, length) = (Account::of(Party::new((), &shared.id)), bytes.len());
    let estimate = move || (Outline::of(&bytes).id(), json::parsed_size(&bytes), bytes);
    let Ok((id, size, bytes)) = own.work(length, estimate).await else { return Vec::new() };
    let call = find_call(id.as_ref());
    let account = call.upgrade().map_or(own, |payload| payload.account.clone());
    let (shared, mut charge) = (shared.clone(), account.memory());
    let parsed = async {
        charge.resize(length + PARSED_COPIES * size).await?;
        let parse = move || {
            let text = String::from_utf8_lossy(&bytes);
            let (found, has_other_output) = lenient::messages(&text);
            let messages = Vec::from_iter(found.into_iter().flat_map(serde_json::from_value));
            if messages
                .iter()
                .all(|message| matches!(message, JsonRpcMessage::Error(error) if error.id.is_none()))
            {
                // No caller will see this. Servers often print a banner on standard output.
                shared.log.write(text.trim_end());
            } else if has_other_output {
                // The rest of the line is an answer, which belongs to its caller.
                shared.log.write(text.split('{').next().unwrap_or_default());
            }
            if let Some(payload) = call.upgrade().filter(|_| !messages.is_empty()) {
                *lock(&payload.answer) = Some(charge);
            }
            // A line of a structured log may have an `id` too.
            let is_malformed =
                messages.is_empty() && [r#""jsonrpc""#, r#""result""#].iter().any(|key| text.contains(key));
            (!is_malformed).then_some(messages)
        };
        account.untimed_work(size.max(length), parse).await
    };
    match parsed.await {
        Ok(messages) => messages.unwrap_or_else(|| in_place_of(id, MALFORMED, "its answer is malformed")),
        Err(error) => {
            let code = if error.kind() == ErrorKind::Busy { NO_MEMORY_NOW } else { NO_MEMORY };
            in_place_of(id, code, &format!("it ran, but its answer was not read: {error}"))
        }
    }
}

/// An error for the request with this id, if the id is known.
pub fn in_place_of(id: Option<RequestId>, code: ErrorCode, cause: &str) -> Vec<ServerJsonRpcMessage> {
    Vec::from_iter(
        id.map(|id| ServerJsonRpcMessage::error(ErrorData::new(code, cause.to_owned(), None), Some(id))),
    )
}
