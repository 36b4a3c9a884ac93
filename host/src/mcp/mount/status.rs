//! What a failed HTTP request says about a call: why it failed, and whether it may have run.

use std::error::Error;
use std::fmt;
use std::time::{Duration, SystemTime};

use http::{HeaderMap, StatusCode, header};
use rmcp::transport::streamable_http_client::StreamableHttpError;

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

/// A response with a status that reports a failure.
#[derive(Debug)]
pub struct Failed {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    /// That of the JSON-RPC error in the body, if there is one.
    pub message: Option<String>,
}

impl Failed {
    fn of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a Failed> {
        let Some(TransportError::Io(error)) = error.downcast_ref() else { return None };
        error.get_ref()?.downcast_ref()
    }

    fn needs_credentials(&self) -> bool {
        matches!(self.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
    }
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "HTTP {}", self.status)?;
        // A refusal of credentials may quote them.
        let message = self.message.as_ref().filter(|_| !self.needs_credentials());
        message.map_or(Ok(()), |message| write!(f, " ({})", text::one_line(message, 200)))
    }
}

impl Error for Failed {}

/// The kind of a call's failure, and a phrase for the model to follow "the server". It is `None` if nothing
/// is known.
pub fn of_call(error: &(dyn Error + 'static)) -> Option<(ErrorKind, String)> {
    let not_run = |cause: &str| Some((ErrorKind::Unavailable, format!("{cause}; the call did not run")));
    let failed = match error.downcast_ref()? {
        TransportError::Client(error) if error.is_connect() => return not_run("cannot be reached"),
        TransportError::SessionExpired | TransportError::ReinitializationFailed(_) => {
            return not_run("has ended the session, and began no new one");
        }
        _ => Failed::of(error)?,
    };
    let (kind, has_not_run) = match failed.status.as_u16() {
        429 => (ErrorKind::Busy, true),
        413 => (ErrorKind::LimitExceeded, true),
        503 => (ErrorKind::Unavailable, failed.retry_after.is_some()),
        // A gateway may answer 5xx after it has passed the request on.
        status => (ErrorKind::Unavailable, status < 500 || status == 501),
    };
    let outcome = if has_not_run { "did not run" } else { "may or may not have run" };
    let advice = match failed.retry_after {
        Some(wait) => format!("; try again in {} s", wait.as_secs()),
        None if kind == ErrorKind::Busy => "; try again later".to_owned(),
        None => String::new(),
    };
    Some((kind, format!("answered {failed}; the call {outcome}{advice}")))
}

/// Why a transport failed, for the operator. reqwest's own message would quote the URL.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    let cause = match (error.downcast_ref(), Failed::of(error)) {
        (Some(TransportError::Client(error)), _) => {
            let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
            let cause = cause.map_or_else(|| "the request failed".to_owned(), ToString::to_string);
            // `openssl req -x509` makes such a certificate by default.
            cause.replace(
                "Other(OtherError(CaUsedAsEndEntity))",
                "it is a CA's; the server needs one with `CA:FALSE`",
            )
        }
        (_, Some(failed)) if failed.needs_credentials() => {
            "it requires credentials; those in `headers` are missing or were rejected".to_owned()
        }
        (_, Some(failed)) if failed.status.is_redirection() => {
            format!("{failed}; redirects are not followed, so give the final URL")
        }
        (_, Some(failed @ Failed { retry_after: Some(wait), .. })) => {
            format!("{failed}; it is tried again in {} s", wait.as_secs())
        }
        (_, Some(failed)) => failed.to_string(),
        _ => error.to_string(),
    };
    text::one_line(&cause, 300)
}
