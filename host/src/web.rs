//! The HTTP client for the host's own requests: to mounted servers, an identity provider, and plugins' sources.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use url::{Host, Url};

use crate::sandbox::Network;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    }
}

/// A client for requests to `url`, with the network's certificates and proxy.
pub(crate) async fn client(
    url: &Url,
    network: &Network,
) -> Result<reqwest::Client, Box<dyn Error + Send + Sync>> {
    let trusted = network.clone();
    let tls = tokio::task::spawn_blocking(move || trusted.tls_config()).await??;
    // Redirects and retries are off, because each could run a call twice. A redirect could also send the
    // headers to another host.
    let mut client = reqwest::Client::builder()
        .tls_backend_preconfigured(Arc::unwrap_or_clone(tls))
        .redirect(reqwest::redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT)
        // Node and uvicorn close idle connections after 5 s. With less, a call never uses one as it closes.
        .pool_idle_timeout(Duration::from_secs(4))
        .user_agent(concat!("toolcrib/", env!("CARGO_PKG_VERSION")));
    if is_loopback(url) {
        client = client.no_proxy();
    } else if let Some(proxy) = network.proxy_url() {
        client = client.proxy(reqwest::Proxy::all(proxy.clone())?.no_proxy(reqwest::NoProxy::from_env()));
    }
    Ok(client.build()?)
}
