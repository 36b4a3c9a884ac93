//! What a failed HTTP request says about a call: why it failed, and whether it may have run.

use std::error::Error;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode, header};
use rmcp::transport::streamable_http_client::{HttpStatusError, StreamableHttpError};

use crate::tool::{ErrorKind, text};

/// The longest `Retry-After` that is honoured.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub type TransportError = StreamableHttpError<reqwest::Error>;

/// The header has a number of seconds, or a date.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    let until_date = || {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default().as_secs_f64())
    };
    let seconds = value.parse::<f64>().ok().or_else(until_date)?;
    Some(Duration::from_secs(seconds.ceil() as u64).min(MAX_RETRY_AFTER))
}

/// Whether the status says more than a JSON-RPC error in the body could.
pub fn speaks_for_itself(status: StatusCode) -> bool {
    matches!(status.as_u16(), 401 | 403 | 413 | 429)
}

pub fn is_too_large(error: &(dyn Error + 'static)) -> bool {
    matches!(error.downcast_ref(), Some(TransportError::ResponseBodyTooLarge { .. }))
}

/// The kind of a call's failure, and a phrase for the model to follow "the server". It is `None` if nothing
/// is known.
pub fn of_call(error: &(dyn Error + 'static)) -> Option<(ErrorKind, String)> {
    let not_run = |cause: &str| Some((ErrorKind::Unavailable, format!("{cause}; the call did not run")));
    let HttpStatusError { status, retry_after, .. } = match error.downcast_ref()? {
        TransportError::HttpStatus(error) => error,
        TransportError::Client(error) if error.is_connect() => return not_run("cannot be reached"),
        TransportError::SessionExpired | TransportError::ReinitializationFailed(_) => {
            return not_run("has ended the session, and began no new one");
        }
        _ => return None,
    };
    // A gateway may answer 5xx after it has passed the request on.
    let is_refusal = *status < 500 || *status == 501 || (*status == 503 && retry_after.is_some());
    let outcome = if is_refusal { "did not run" } else { "may or may not have run" };
    let (kind, advice) = match (status, retry_after) {
        (429, None) => (ErrorKind::Busy, "; try again later".to_owned()),
        (413, _) => (ErrorKind::LimitExceeded, String::new()),
        (_, None) => (ErrorKind::Unavailable, String::new()),
        (_, Some(seconds)) => (
            if *status == 429 { ErrorKind::Busy } else { ErrorKind::Unavailable },
            format!("; try again in {seconds} s"),
        ),
    };
    Some((kind, format!("answered {}; the call {outcome}{advice}", name_of(*status))))
}

/// Why a transport failed, for the operator. reqwest's own message would quote the URL.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    let cause = match error.downcast_ref() {
        Some(TransportError::Client(error)) => {
            let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
            cause.map_or_else(|| "the request failed".to_owned(), ToString::to_string)
        }
        Some(TransportError::HttpStatus(HttpStatusError { status, retry_after, .. })) => {
            match (status, retry_after) {
                (401 | 403, _) => {
                    "it requires credentials; those in `headers` are missing or were rejected".to_owned()
                }
                (300..=399, _) => {
                    format!("{}; redirects are not followed, so give the final URL", name_of(*status))
                }
                (_, Some(seconds)) => format!("{}; it is tried again in {seconds} s", name_of(*status)),
                (_, None) => name_of(*status),
            }
        }
        _ => error.to_string(),
    };
    text::one_line(&cause, 300)
}

/// Whether the server only wants fewer requests, so that the connection is still good.
pub fn is_rate_limit(error: &(dyn Error + 'static)) -> bool {
    matches!(error.downcast_ref(), Some(TransportError::HttpStatus(HttpStatusError { status: 429, .. })))
}

fn name_of(status: u16) -> String {
    StatusCode::from_u16(status).map_or_else(|_| format!("HTTP {status}"), |status| format!("HTTP {status}"))
}
