//! Describes a server's failures for the operator.
//!
//! rmcp's errors are reduced to text, and are not kept as a problem's source, because they can quote
//! the server's URL, which may contain a key.

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;

use super::status;
use crate::tool::{ErrorKind, Problem, ProblemKind, text};

pub fn mcp_problem(message: String) -> Problem {
    Problem::new(ProblemKind::Mcp, message)
}

/// Why the handshake failed.
pub fn explain_handshake(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain_handshake(fallback),
        ClientInitializeError::TransportError { error, .. } => status::explain(&*error.error),
        ClientInitializeError::ConnectionClosed(_) => "it closed the connection".to_owned(),
        error => text::one_line(&error.to_string(), 300),
    }
}

/// Why a request failed.
pub fn explain_request(error: &ServiceError) -> String {
    match error {
        ServiceError::TransportSend(error) => status::explain(&*error.error),
        ServiceError::TransportClosed => "it closed the connection".to_owned(),
        ServiceError::UnexpectedResponse => "its answer is malformed".to_owned(),
        ServiceError::McpError(error) => text::one_line(&error.message, 300),
        error => text::one_line(&error.to_string(), 300),
    }
}

/// Whether the server only wants fewer requests, so that the connection is still good.
pub fn is_rate_limit(error: &ServiceError) -> bool {
    let ServiceError::TransportSend(error) = error else { return false };
    status::of_call(&*error.error).is_some_and(|(kind, _)| kind == ErrorKind::Busy)
}
