//! The MCP transport to a server at a URL, over Streamable HTTP.

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::sync::Arc;

use http::{HeaderName, HeaderValue};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use url::Url;

use super::http_client::HttpClient;
use super::settings::MAX_RUNNING;
use super::shared::Shared;
use crate::tool::{Problem, text};
use crate::web;

/// Room for every call, and for listings and cancellations. rmcp's default of 16 would queue calls behind
/// slow ones.
const MAX_REQUESTS: usize = MAX_RUNNING + 16;
/// Headers that the transport writes itself.
const RESERVED_HEADERS: [&str; 6] =
    ["accept", "content-length", "content-type", "last-event-id", "mcp-protocol-version", "mcp-session-id"];

pub fn parse_url(url: &str) -> Result<Url, Problem> {
    let invalid = || {
        Problem::config("the URL is not an http or https address")
            .with_help("write it in full, such as `https://tools.example.com/mcp`")
    };
    let url = Url::parse(url).map_err(|error| invalid().with_source(error))?;
    if matches!(url.scheme(), "http" | "https") { Ok(url) } else { Err(invalid()) }
}

/// The URL's origin, which is all that is safe to log: some services put the key in the path.
pub fn redacted(url: &str) -> String {
    parse_url(url).map_or_else(|_| "(invalid)".to_owned(), |url| url.origin().ascii_serialization())
}

pub fn parse_headers(given: &BTreeMap<String, String>) -> Result<HashMap<HeaderName, HeaderValue>, Problem> {
    let header = |(name, value): (&String, &String)| {
        let invalid =
            |cause: &str| Problem::config(format_args!("header `{}` {cause}", text::without_secrets(name)));
        let name =
            HeaderName::try_from(name).map_err(|error| invalid("has an invalid name").with_source(error))?;
        if RESERVED_HEADERS.contains(&name.as_str()) {
            return Err(invalid("is set by the protocol").with_help("remove it"));
        }
        let mut value = HeaderValue::try_from(value.trim())
            .map_err(|error| invalid("contains a control character").with_source(error))?;
        value.set_sensitive(true);
        Ok((name, value))
    };
    given.iter().map(header).collect()
}

pub async fn transport(
    url: &str,
    shared: &Arc<Shared>,
) -> Result<StreamableHttpClientTransport<HttpClient>, Box<dyn Error + Send + Sync>> {
    let (url, settings) = (parse_url(url)?, &shared.settings);
    // A request for a session that has expired did not run, so rmcp may begin another and send it again.
    let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(parse_headers(&settings.headers)?)
        .reinit_on_expired_session(true)
        .max_concurrent_requests(MAX_REQUESTS);
    let client = HttpClient { client: web::client(&url, &settings.network).await?, shared: shared.clone() };
    Ok(StreamableHttpClientTransport::with_client(client, config))
}
