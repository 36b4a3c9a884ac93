//! An HTTP proxy: its address, its credentials, and tunnels through it.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue, Uri, header};
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tower::ServiceExt;
use url::{Position, Url};

use crate::tool::{BoxFuture, Problem};

#[derive(Clone, PartialEq)]
pub(super) struct Proxy {
    pub url: Url,
}

impl Proxy {
    pub fn parse(address: &str) -> Result<Proxy, Problem> {
        let address = address.trim();
        let address = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        // The address may contain a password, so the message does not repeat it.
        let invalid = || {
            Problem::config("the proxy is not an http:// address")
                .with_help("write it as `http://proxy.internal:3128`")
        };
        match Url::parse(&address) {
            Ok(url) if url.scheme() == "http" && url.path() == "/" => Ok(Proxy { url }),
            Ok(_) => Err(invalid()),
            Err(error) => Err(invalid().with_source(error)),
        }
    }

    /// The `Proxy-Authorization` header, if the proxy's address has a user name.
    pub fn headers(&self) -> HeaderMap {
        let mut headers = HeaderMap::new();
        if !self.url.username().is_empty() {
            let pair = format!("{}:{}", self.url.username(), self.url.password().unwrap_or_default());
            let encoded = BASE64_STANDARD.encode(Vec::from_iter(percent_encoding::percent_decode_str(&pair)));
            if let Ok(value) = HeaderValue::try_from(format!("Basic {encoded}")) {
                headers.insert(header::PROXY_AUTHORIZATION, value);
            }
        }
        headers
    }

    /// Turns `stream`, which is connected to this proxy, into a connection to `target`'s host.
    pub async fn tunnel<S>(&self, stream: S, target: &Url) -> Result<S, tower::BoxError>
    where
        S: AsyncRead + AsyncWrite + Send + Unpin + 'static,
    {
        let mut stream = Some(TokioIo::new(stream));
        let connected = tower::service_fn(move |_: Uri| {
            std::future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
        });
        // The connector ignores the proxy's address, because it is connected already.
        let tunnel = Tunnel::new(Uri::default(), connected).with_headers(self.headers());
        // Boxed, because the compiler cannot otherwise prove that this future is `Send`.
        let tunnelling: BoxFuture<'static, _> =
            Box::pin(tunnel.oneshot(target[..Position::AfterPort].parse()?));
        Ok(tunnelling.await?.into_inner())
    }
}
