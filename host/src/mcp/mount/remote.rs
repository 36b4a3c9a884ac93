//! MCP over Streamable HTTP, as a client.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use http::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::{StreamableHttpClientTransportConfig, StreamableHttpError};
use url::{Host, Url};

use super::Mount;
use crate::tool::{Problem, ProblemKind, text};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Most requests at once. rmcp's 16 would queue calls behind slow ones.
const MAX_REQUESTS: usize = 256;
/// Headers that the transport writes itself.
const RESERVED: [&str; 6] =
    ["accept", "content-length", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];

type Failure = StreamableHttpError<reqwest::Error>;

pub fn address(url: &str) -> Result<Url, Problem> {
    Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
        Problem::new(ProblemKind::Config, "the URL is not an http or https address")
            .with_help("write it in full, such as `https://tools.example.com/mcp`")
    })
}

/// As much of a URL as is safe to log. Some services put the key in the path.
pub fn shown(url: &str) -> String {
    address(url).map_or_else(|_| "(invalid)".to_owned(), |url| url.origin().ascii_serialization())
}

pub fn headers(given: &BTreeMap<String, String>) -> Result<HashMap<HeaderName, HeaderValue>, Problem> {
    let header = |(name, value): (&String, &String)| {
        let wrong = |cause: &str| Problem::new(ProblemKind::Config, format_args!("header `{name}` {cause}"));
        let name = HeaderName::try_from(name).map_err(|_| wrong("has an invalid name"))?;
        if RESERVED.contains(&name.as_str()) {
            return Err(wrong("is set by the protocol").with_help("remove it"));
        }
        let mut value =
            HeaderValue::try_from(value.trim()).map_err(|_| wrong("holds a control character"))?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    given.iter().map(header).collect()
}

pub async fn transport(
    url: &str,
    mount: &Mount,
) -> Result<StreamableHttpClientTransport<reqwest::Client>, Box<dyn Error + Send + Sync>> {
    let url = address(url)?;
    let mut roots = rustls::RootCertStore::empty();
    if url.scheme() == "https" {
        roots.add_parsable_certificates(
            tokio::task::spawn_blocking(rustls_native_certs::load_native_certs).await?.certs,
        );
    }
    #[allow(
        deprecated,
        reason = "it lacks post-quantum key exchange, but ring is the provider in this build"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = rustls::ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    // A redirect would carry the headers elsewhere. It, a retry or a renewed session would each send a call again.
    let mut client = reqwest::Client::builder()
        .tls_backend_preconfigured(tls)
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        // Under the 5 s after which Node and uvicorn close theirs, so a call never meets a closing one.
        .pool_idle_timeout(Duration::from_secs(4))
        .user_agent(concat!("toolcrib/", env!("CARGO_PKG_VERSION")));
    let is_local = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    if is_local {
        client = client.no_proxy();
    }
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers(&mount.headers)?)
        .reinit_on_expired_session(false)
        .max_concurrent_requests(MAX_REQUESTS)
        .max_json_response_size(mount.max_message())
        .max_sse_event_size(mount.max_message());
    Ok(StreamableHttpClientTransport::with_client(client.build()?, config))
}

pub fn is_too_large(error: &(dyn Error + 'static)) -> bool {
    matches!(error.downcast_ref(), Some(Failure::ResponseBodyTooLarge { .. }))
}

/// Why a transport failed, for the operator. reqwest's own words would quote the URL.
pub fn explain(error: &(dyn Error + 'static)) -> String {
    let cause = match error.downcast_ref() {
        Some(Failure::Client(error)) => {
            match std::iter::successors(error.source(), |&cause| cause.source()).last() {
                Some(cause) => cause.to_string(),
                None => error
                    .status()
                    .map_or_else(|| "the request failed".to_owned(), |status| format!("HTTP {status}")),
            }
        }
        Some(Failure::AuthRequired(_) | Failure::InsufficientScope(_)) => {
            "it wants credentials, or others than those in `headers`".to_owned()
        }
        _ => error.to_string(),
    };
    text::one_line(&cause, 300)
}
