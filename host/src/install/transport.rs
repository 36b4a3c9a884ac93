//! HTTP to a plugin's source: where a request may go, redirects, retries, and limits on time and size.

use std::collections::HashMap;
use std::error::Error;
use std::fmt::Display;
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use http::header::{AUTHORIZATION, CONTENT_LENGTH, HeaderName, LOCATION, RETRY_AFTER};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use reqwest::{Client, Response};
use tokio::sync::{Mutex, OnceCell};
use url::{Origin, Position, Url};

use crate::folder::lock::Digest;
use crate::sandbox::Network;
use crate::tool::{Problem, ProblemKind, text};
use crate::web::{self, is_loopback};

const MAX_REDIRECTS: usize = 10;
const MAX_RETRIES: u32 = 3;
const FIRST_RETRY_AFTER: Duration = Duration::from_millis(250);
/// A server that asks for a longer wait is not tried again.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);
/// How long a server may send nothing.
const STALL_TIMEOUT: Duration = Duration::from_secs(60);
/// For one request with its body. The largest plugin then needs 300 kbit/s.
const TOTAL_TIMEOUT: Duration = Duration::from_secs(3600);
/// Sending less takes no time to speak of, so the answer is due within the stall timeout.
const SMALL_BODY: usize = 64 << 10;

pub struct Transport {
    network: Network,
    /// For other hosts, and for loopback, which bypasses the proxy.
    clients: [OnceCell<Client>; 2],
    probed: Mutex<HashMap<Origin, bool>>,
}

/// The requests for one source.
pub struct Route<'a> {
    transport: &'a Transport,
    starts_at_loopback: bool,
    allows_http: bool,
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Request {
    pub fn new(method: Method, url: Url) -> Request {
        Request { method, url, headers: HeaderMap::new(), body: Bytes::new() }
    }

    pub fn with(mut self, name: HeaderName, value: &'static str) -> Request {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }
}

impl Transport {
    pub fn new(network: Network) -> Transport {
        Transport { network, clients: Default::default(), probed: Mutex::default() }
    }

    pub fn route(&self, source: &Url, allows_http: bool) -> Route<'_> {
        Route { transport: self, starts_at_loopback: is_loopback(source), allows_http }
    }
}

impl Route<'_> {
    /// Whether a registry answers at `url`'s scheme, host and port. Asked for plain HTTP, one that expects TLS
    /// hangs up or answers 400.
    pub async fn answers(&self, url: &Url) -> bool {
        let mut known = self.transport.probed.lock().await;
        if let Some(answers) = known.get(&url.origin()) {
            return *answers;
        }
        let mut probe = Request::new(Method::GET, url.clone());
        probe.url.set_path("/v2/");
        let answers = self.send_once(&probe).await.is_ok_and(|it| it.status() != StatusCode::BAD_REQUEST);
        *known.entry(url.origin()).or_insert(answers)
    }

    /// Follows redirects, and tries again after a status that says that the server is busy.
    pub async fn send(&self, request: &Request) -> Result<Response, Problem> {
        let mut retries = 0;
        loop {
            let response = self.follow(request.clone()).await?;
            let wait = retry_after(&response).unwrap_or(FIRST_RETRY_AFTER * 2u32.pow(retries));
            if !matches!(response.status().as_u16(), 429 | 502..=504)
                || retries == MAX_RETRIES
                || wait > MAX_RETRY_AFTER
            {
                return Ok(response);
            }
            tracing::info!("{} answered {}; trying again", host(response.url()), response.status());
            tokio::time::sleep(wait).await;
            retries += 1;
        }
    }

    async fn follow(&self, mut request: Request) -> Result<Response, Problem> {
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send_once(&request).await?;
            let is_read = matches!(request.method, Method::GET | Method::HEAD);
            let is_redirect =
                matches!((response.status().as_u16(), is_read), (301..=303, true) | (307 | 308, _));
            let next =
                header(&response, LOCATION.as_str()).and_then(|location| request.url.join(location).ok());
            let Some(next) = next.filter(|_| is_redirect) else { return Ok(response) };
            if next.origin() != request.url.origin() {
                // A token request has its credentials in its body.
                if request.method == Method::POST {
                    return Ok(response);
                }
                request.headers.remove(AUTHORIZATION);
            }
            request.url = next;
        }
        Err(failure(format_args!("{} redirected more than {MAX_REDIRECTS} times", host(&request.url))))
    }

    async fn send_once(&self, Request { method, url, headers, body }: &Request) -> Result<Response, Problem> {
        self.check(url)?;
        let Transport { network, clients, .. } = self.transport;
        let client =
            clients[usize::from(is_loopback(url))].get_or_try_init(|| web::client(url, network)).await;
        let mut request =
            client.map_err(failure)?.request(method.clone(), url.clone()).headers(headers.clone());
        if matches!(*method, Method::POST | Method::PUT) {
            // Some registries insist on a length even when there is no body.
            request = request.header(CONTENT_LENGTH, body.len()).body(body.clone());
        }
        let limit = if body.len() <= SMALL_BODY { STALL_TIMEOUT } else { TOTAL_TIMEOUT };
        match tokio::time::timeout(limit, request.timeout(TOTAL_TIMEOUT).send()).await {
            Ok(sent) => sent.map_err(|error| unreachable(url, &error)),
            Err(_) => Err(failure(format_args!("{} did not answer within {} s", host(url), limit.as_secs()))),
        }
    }

    fn check(&self, url: &Url) -> Result<(), Problem> {
        match url.scheme() {
            // Otherwise any server could make this command reach a service that listens only on this machine.
            _ if is_loopback(url) && !self.starts_at_loopback => {
                Err(failure(format_args!("the server points to {}, which is on this machine", host(url))))
            }
            "https" => Ok(()),
            "http" if is_loopback(url) || self.allows_http => Ok(()),
            "http" => Err(failure(format_args!("plain HTTP to {} is not allowed", host(url))).with_help(
                "use https, or set `allow_http = true` for this source under [sources] in the configuration",
            )),
            _ => Err(failure("the server points to an address that is not HTTP")),
        }
    }
}

/// The next part of a body, if there is one.
pub async fn next_chunk(response: &mut Response) -> Result<Option<Bytes>, Problem> {
    let cause = match tokio::time::timeout(STALL_TIMEOUT, response.chunk()).await {
        Ok(Ok(chunk)) => return Ok(chunk),
        Ok(Err(error)) => root_cause(&error),
        Err(_) => format!("nothing came for {} s", STALL_TIMEOUT.as_secs()),
    };
    Err(cut_short(format_args!("from {}: {cause}", host(response.url()))))
}

pub fn cut_short(detail: impl Display) -> Problem {
    failure(format_args!("the download was cut short {detail}")).with_help("run the command again")
}

/// `what` names the body in a message.
pub async fn read_all(response: &mut Response, max: usize, what: &str) -> Result<Vec<u8>, Problem> {
    let mut body = Vec::new();
    while let Some(chunk) = next_chunk(response).await? {
        if body.len() + chunk.len() > max {
            return Err(failure(format_args!("{what} is larger than the limit of {}", text::size(max))));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

pub fn check_digest(what: &str, found: Digest, expected: Option<Digest>) -> Result<(), Problem> {
    match expected {
        Some(expected) if expected != found => Err(Problem::plugin(
            format_args!("{what} has the wrong digest: it is {found}, not {expected}"),
            "the source has changed, or is damaged or tampered with",
        )),
        _ => Ok(()),
    }
}

/// `detail` is the server's own message, and may be empty.
pub fn status_problem(response: &Response, detail: &str) -> Problem {
    let separator = if detail.is_empty() { "" } else { ": " };
    let problem =
        failure(format_args!("{} answered {}{separator}{detail}", host(response.url()), response.status()));
    match (response.status(), retry_after(response)) {
        (StatusCode::TOO_MANY_REQUESTS, Some(wait)) if !wait.is_zero() => {
            problem.with_help(format!("it limits the rate of requests; try again in {} s", wait.as_secs()))
        }
        (StatusCode::TOO_MANY_REQUESTS, _) => {
            problem.with_help("it limits the rate of requests; try again later")
        }
        _ => problem,
    }
}

pub fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn failure(message: impl Display) -> Problem {
    Problem::new(ProblemKind::System, message)
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = header(response, RETRY_AFTER.as_str())?;
    let until_date =
        || Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
    value.parse().ok().map(Duration::from_secs).or_else(until_date)
}

/// Messages have only this much of an address, because a path or a query may be signed.
fn host(url: &Url) -> String {
    text::one_line(&url[Position::BeforeHost..Position::AfterPort], 300)
}

fn unreachable(url: &Url, error: &reqwest::Error) -> Problem {
    let cause = root_cause(error);
    let problem = failure(format_args!("cannot reach {}: {cause}", host(url)));
    if cause.contains("certificate") {
        problem.with_help("if your own authority issued its certificate, set `ca_file` in the configuration")
    } else if cause.contains("corrupt message") {
        problem.with_help(
            "if it has no TLS, set `allow_http = true` for this source under [sources] in the configuration",
        )
    } else {
        problem
    }
}

/// reqwest's own message has the whole address, so it is left out.
fn root_cause(error: &reqwest::Error) -> String {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    root.map_or_else(|| "the request failed".to_owned(), |root| text::one_line(&root.to_string(), 300))
}
