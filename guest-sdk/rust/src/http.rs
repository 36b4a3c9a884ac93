//! HTTP requests to the servers that the plugin has been granted. The toolcrib host sends each
//! request, follows redirects and adds the configured secrets.
//!
//! ```no_run
//! use toolcrib_sdk::{Result, Value, http};
//!
//! fn forecast(city: &str) -> Result<Value> {
//!     Ok(http::get("https://api.example.com/forecast").query("city", city).send()?.success()?.json()?)
//! }
//! ```

use std::borrow::Cow;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::host::{self, HostError};

/// Starts a GET request.
pub fn get(url: impl Into<String>) -> Request {
    Request::new("GET", url)
}

/// Starts a POST request.
pub fn post(url: impl Into<String>) -> Request {
    Request::new("POST", url)
}

/// An HTTP request that has not been sent yet.
///
/// # Examples
///
/// ```
/// use toolcrib_sdk::{http, json};
///
/// let request = http::post("https://api.example.com/notes")
///     .query("folder", "to do")
///     .json(&json!({ "text": "Buy milk." }));
/// assert_eq!(request.url, "https://api.example.com/notes?folder=to+do");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "a request does nothing until it is sent"]
#[allow(missing_docs)]
pub struct Request {
    pub method: String,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) follow_redirects: bool,
}

impl Request {
    /// Starts a request with any method.
    pub fn new(method: impl Into<String>, url: impl Into<String>) -> Request {
        Request {
            method: method.into(),
            url: url.into(),
            headers: Vec::new(),
            body: Vec::new(),
            timeout: None,
            follow_redirects: true,
        }
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<String>) -> Request {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Adds a URL-encoded parameter to the query, and removes the URL's `#fragment` if it has one.
    pub fn query(mut self, name: &str, value: &str) -> Request {
        self.url.truncate(self.url.find('#').unwrap_or(self.url.len()));
        self.url.push(if self.url.contains('?') { '&' } else { '?' });
        self.url += &form_urlencoded::Serializer::new(String::new()).append_pair(name, value).finish();
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Request {
        self.body = body.into();
        self
    }

    /// Sets a JSON body, and its content type unless one is set already.
    pub fn json(mut self, body: &Value) -> Request {
        if !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("content-type")) {
            self = self.header("content-type", "application/json");
        }
        self.body(body.to_string())
    }

    /// Limits the time from sending the request to having its whole response, redirects included.
    /// Without it, only the call's deadline applies.
    pub fn timeout(mut self, timeout: Duration) -> Request {
        self.timeout = Some(timeout);
        self
    }

    /// Sets whether the host follows redirects, as it does by default. If not, a redirect is the response.
    pub fn follow_redirects(mut self, follow: bool) -> Request {
        self.follow_redirects = follow;
        self
    }

    /// Sends the request and waits for the whole response.
    ///
    /// # Errors
    ///
    /// Fails if the request is invalid, the plugin's grants do not allow it, it exceeds one of the
    /// host's limits, or the connection fails. [`HostError::is_denied`] and [`HostError::is_timeout`] tell
    /// the causes apart. A status such as 404 is not an error: use [`Response::success`] to make it one.
    pub fn send(self) -> Result<Response, HostError> {
        host::send(self)
    }
}

/// An HTTP response, with its whole body.
///
/// # Examples
///
/// ```
/// use toolcrib_sdk::{Value, http::Response};
///
/// let response = Response::new(200, r#"{"degrees": 21}"#);
/// let weather: Value = response.success()?.json()?;
/// assert_eq!(weather["degrees"], 21);
/// # Ok::<(), toolcrib_sdk::HostError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Response {
    /// Creates a response with no headers, for a test's fake server.
    pub fn new(status: u16, body: impl Into<Vec<u8>>) -> Response {
        Response { status, headers: Vec::new(), body: body.into() }
    }

    /// Adds a header, for a test's fake server.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Response {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Returns the value of the first header with this name, ignoring case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| &**value)
    }

    /// Returns the response if its status is from 200 to 299.
    ///
    /// # Errors
    ///
    /// Fails on any other status. The error has the status and the first 300 characters of the body.
    pub fn success(self) -> Result<Response, HostError> {
        if (200..300).contains(&self.status) {
            return Ok(self);
        }
        let text = self.text();
        let separator = if text.trim().is_empty() { "" } else { ": " };
        Err(HostError::new(format!(
            "the server answered with status {}{separator}{:.300}",
            self.status,
            text.trim()
        )))
    }

    /// Returns the body as text. Bytes that are not valid UTF-8 become U+FFFD.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// Parses the body as JSON.
    ///
    /// # Errors
    ///
    /// Fails if the body is not JSON, or cannot be deserialized as a `T`.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, HostError> {
        serde_json::from_slice(&self.body)
            .map_err(|error| HostError::new(format!("unexpected response: {error}")))
    }
}
