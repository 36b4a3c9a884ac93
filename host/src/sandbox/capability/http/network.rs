//! Carries one request: resolve, check the addresses, connect to those same addresses, TLS, HTTP/1.1.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;
use std::{fmt, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, Request, Response};
use http_body_util::Full;
use hyper_util::rt::TokioIo;
use rustls::pki_types::{CertificateDer, ServerName, pem::PemObject};
use rustls::{ClientConfig, RootCertStore};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;
use url::{Host, Position, Url};

use super::gate::Failure;
use crate::tool::{BoxFuture, Problem, ProblemKind, text_file};

/// How long one of several addresses may take to answer, before the next is tried.
const CONNECT_PATIENCE: Duration = Duration::from_secs(5);

/// How plugins' requests leave the host. By default they go direct, and trust the system's certificates.
///
/// ```
/// let network = toolcrib::Network::new().proxy("http://proxy.internal:3128")?;
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Network {
    proxy: Option<Url>,
    authorities: Vec<CertificateDer<'static>>,
    tls: Arc<OnceLock<Result<Arc<ClientConfig>, rustls::Error>>>,
    dialer: Option<Arc<dyn Dialer>>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// The operating system's part, which tests replace so that they touch no real address.
trait Dialer: Send + Sync {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>>;
    fn connect(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Stream>>>;
}

struct System;

impl Dialer for System {
    fn resolve<'a>(&'a self, name: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
        Box::pin(async move {
            Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
        })
    }

    fn connect(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Stream>>> {
        Box::pin(async move {
            let stream = TcpStream::connect(address).await?;
            stream.set_nodelay(true)?;
            Ok(Box::new(stream) as Box<dyn Stream>)
        })
    }
}

impl Network {
    /// Direct connections, and the system's certificates.
    pub fn new() -> Network {
        Network::default()
    }

    /// Sends every request through an HTTP proxy, such as `http://user:password@proxy.internal:3128`.
    /// The proxy then chooses the address, so it must keep requests from private ones itself.
    pub fn proxy(self, url: &str) -> Result<Network, Problem> {
        let url = url.trim();
        let parsed = Url::parse(&if url.contains("://") { url.to_owned() } else { format!("http://{url}") });
        // The URL may hold a password, so the message does not repeat it.
        let proxy =
            parsed.ok().filter(|url| url.scheme() == "http" && url.path() == "/").ok_or_else(|| {
                Problem::new(ProblemKind::Config, "the proxy is not an http:// address")
                    .with_help("write it as `http://proxy.internal:3128`")
            })?;
        Ok(Network { proxy: Some(proxy), ..self })
    }

    /// Also trusts the certificates in a PEM file.
    pub fn ca_file(mut self, path: impl AsRef<Path>) -> Result<Network, Problem> {
        let path = path.as_ref();
        let refuse = |cause: &dyn fmt::Display| {
            Problem::new(ProblemKind::Config, format_args!("cannot trust {}: {cause}", path.display()))
        };
        let pem = text_file::read(path, 4 << 20).map_err(|cause| refuse(&cause))?;
        let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem.as_bytes())
            .collect::<Result<_, _>>()
            .map_err(|error| refuse(&error))?;
        if RootCertStore::empty().add_parsable_certificates(certificates.clone()).0 == 0 {
            return Err(refuse(&"it holds no certificate in PEM form"));
        }
        self.authorities.extend(certificates);
        Ok(Network { tls: Arc::default(), ..self })
    }

    pub(super) async fn send(
        &self,
        method: &Method,
        url: &Url,
        mut headers: HeaderMap,
        body: Bytes,
        may_be_private: bool,
    ) -> Result<Response<Bytes>, Failure> {
        let authority = &url[Position::BeforeHost..Position::AfterPort];
        let failed =
            |cause: &dyn fmt::Display| Failure::Failed(format!("the request to {authority} failed: {cause}"));
        let addresses = self.addresses(url).await;
        if !may_be_private && addresses.iter().flatten().any(|address| !is_public(address.ip())) {
            return Err(Failure::Denied(format!("{authority} is at a private address")));
        }
        let is_tls = url.scheme() == "https";
        let mut target = &url[Position::BeforePath..Position::AfterQuery];
        let mut stream = match &self.proxy {
            None => self.connect(addresses).await.map_err(|error| failed(&error))?,
            // Behind a proxy, outside names often do not resolve here at all.
            Some(proxy) => {
                let stream = self
                    .connect(self.addresses(proxy).await)
                    .await
                    .map_err(|error| failed(&format_args!("its proxy: {error}")))?;
                if is_tls {
                    tunnel(stream, proxy, url)
                        .await
                        .map_err(|error| failed(&format_args!("its proxy: {error}")))?
                } else {
                    target = &url[..Position::AfterQuery];
                    headers.extend(credentials(proxy));
                    stream
                }
            }
        };
        if is_tls {
            stream = self.secure(stream, url).await.map_err(|error| failed(&error))?;
        }

        let mut request = Request::builder().method(method).uri(target).header(header::HOST, authority);
        if body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(method) {
            request = request.header(header::CONTENT_LENGTH, 0);
        }
        let mut request = request.body(Full::new(body)).map_err(|error| failed(&error))?;
        request.headers_mut().extend(headers);
        let (response, _connection) = round_trip(stream, request).await.map_err(|error| failed(&error))?;
        let (head, body) = response.into_parts();
        Ok(Response::from_parts(head, super::whole(body, "response").await?))
    }

    fn dialer(&self) -> &dyn Dialer {
        self.dialer.as_deref().unwrap_or(&System)
    }

    async fn addresses(&self, url: &Url) -> io::Result<Vec<SocketAddr>> {
        let addresses = match url.host() {
            Some(Host::Domain(name)) => self.dialer().resolve(name).await?,
            Some(Host::Ipv4(address)) => vec![address.into()],
            Some(Host::Ipv6(address)) => vec![address.into()],
            None => Vec::new(),
        };
        Ok(addresses
            .into_iter()
            .map(|address| SocketAddr::new(address, url.port_or_known_default().unwrap_or_default()))
            .collect())
    }

    async fn connect(&self, addresses: io::Result<Vec<SocketAddr>>) -> io::Result<Box<dyn Stream>> {
        let addresses = addresses?;
        let (last, others) =
            addresses.split_last().ok_or_else(|| io::Error::other("the name has no address"))?;
        for address in others {
            if let Ok(Ok(stream)) =
                tokio::time::timeout(CONNECT_PATIENCE, self.dialer().connect(*address)).await
            {
                return Ok(stream);
            }
        }
        self.dialer().connect(*last).await
    }

    async fn secure(&self, stream: Box<dyn Stream>, url: &Url) -> io::Result<Box<dyn Stream>> {
        let name = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let name = ServerName::try_from(name.to_owned()).map_err(io::Error::other)?;
        let config = match self.tls.get() {
            Some(config) => config.clone(),
            None => {
                let this = self.clone();
                tokio::task::spawn_blocking(move || this.tls.get_or_init(|| this.tls_config()).clone())
                    .await?
            }
        };
        Ok(Box::new(TlsConnector::from(config.map_err(io::Error::other)?).connect(name, stream).await?))
    }

    fn tls_config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        static SYSTEM: LazyLock<Vec<CertificateDer>> =
            LazyLock::new(|| rustls_native_certs::load_native_certs().certs);
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(SYSTEM.iter().chain(&self.authorities).cloned());
        #[allow(
            deprecated,
            reason = "the other provider takes minutes to build, and needs more than a C compiler"
        )]
        let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        Ok(Arc::new(
            builder
                .with_safe_default_protocol_versions()?
                .with_root_certificates(roots)
                .with_no_client_auth(),
        ))
    }
}

impl PartialEq for Network {
    fn eq(&self, other: &Network) -> bool {
        (&self.proxy, &self.authorities) == (&other.proxy, &other.authorities)
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("proxy", &self.proxy.as_ref().and_then(Url::host_str))
            .finish_non_exhaustive()
    }
}

/// The connection lives as long as the handle, so a call's end closes it.
async fn round_trip(
    stream: Box<dyn Stream>,
    request: Request<Full<Bytes>>,
) -> hyper::Result<(Response<hyper::body::Incoming>, AbortOnDropHandle<hyper::Result<()>>)> {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let connection = AbortOnDropHandle::new(tokio::spawn(connection.with_upgrades()));
    Ok((sender.send_request(request).await?, connection))
}

async fn tunnel(
    stream: Box<dyn Stream>,
    proxy: &Url,
    url: &Url,
) -> Result<Box<dyn Stream>, Box<dyn std::error::Error + Send + Sync>> {
    let authority =
        format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
    let mut request = Request::connect(&authority).header(header::HOST, &authority).body(Full::default())?;
    request.headers_mut().extend(credentials(proxy));
    let (response, _connection) = round_trip(stream, request).await?;
    if !response.status().is_success() {
        return Err(response.status().to_string().into());
    }
    Ok(Box::new(TokioIo::new(hyper::upgrade::on(response).await?)))
}

fn credentials(proxy: &Url) -> Option<(header::HeaderName, HeaderValue)> {
    let pair = format!(
        "{}:{}",
        Some(proxy.username()).filter(|name| !name.is_empty())?,
        proxy.password().unwrap_or_default()
    );
    let encoded = BASE64_STANDARD.encode(percent_encoding::percent_decode_str(&pair).collect::<Vec<_>>());
    Some((header::PROXY_AUTHORIZATION, format!("Basic {encoded}").try_into().ok()?))
}

/// Whether an address is on the public internet. The standard library's `is_global` is not stable.
fn is_public(address: IpAddr) -> bool {
    let inner =
        |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let is_special = matches!(
                address.octets(),
                [0 | 224.., ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18 | 19, ..]
            );
            !(is_special || address.is_private() || address.is_loopback() || address.is_link_local())
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 carry an IPv4 address inside.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => inner(high, low),
            [0x2001, 0, ..] => false,
            [first, ..] => first & 0xe000 == 0x2000,
        },
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// Answers each look-up with the next of its lists, and each connection in memory.
    struct Script {
        answers: Mutex<Vec<Vec<IpAddr>>>,
        connected: Mutex<Vec<SocketAddr>>,
    }

    impl Dialer for Script {
        fn resolve<'a>(&'a self, _: &'a str) -> BoxFuture<'a, io::Result<Vec<IpAddr>>> {
            Box::pin(async { Ok(self.answers.lock().unwrap().remove(0)) })
        }

        fn connect(&self, address: SocketAddr) -> BoxFuture<'_, io::Result<Box<dyn Stream>>> {
            self.connected.lock().unwrap().push(address);
            let (client, mut server) = tokio::io::duplex(4096);
            tokio::spawn(async move {
                assert!(server.read(&mut [0; 4096]).await.unwrap() > 0);
                server.write_all(b"HTTP/1.1 204 No Content\r\n\r\n").await.unwrap();
            });
            Box::pin(async { Ok(Box::new(client) as Box<dyn Stream>) })
        }
    }

    async fn get(
        url: &str,
        answers: &[&[&str]],
        may_be_private: bool,
    ) -> (Result<Response<Bytes>, Failure>, Vec<SocketAddr>) {
        let answers = answers
            .iter()
            .map(|list| list.iter().map(|address| address.parse().unwrap()).collect())
            .collect();
        let script = Arc::new(Script { answers: Mutex::new(answers), connected: Mutex::default() });
        let network = Network { dialer: Some(script.clone()), ..Network::new() };
        let outcome = network
            .send(&Method::GET, &url.parse().unwrap(), HeaderMap::new(), Bytes::new(), may_be_private)
            .await;
        (outcome, script.connected.lock().unwrap().clone())
    }

    #[tokio::test]
    async fn a_name_with_any_private_address_is_denied_without_connecting() {
        let private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.7.7 100.64.0.1 0.0.0.0 224.0.0.1 255.255.255.255 \
            :: ::1 fe80::1 fd00::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::a00:1 2002:a00:1::1";
        for address in private.split_whitespace() {
            let (outcome, connected) = get("http://api.test/", &[&["203.0.113.7", address]], false).await;
            assert!(matches!(outcome, Err(Failure::Denied(_))) && connected.is_empty(), "{address}");
        }
    }

    #[tokio::test]
    async fn a_literal_private_address_is_denied_however_it_is_spelled() {
        for url in ["http://10.0.0.1/", "http://0xa000001/", "http://012.0.0.1/", "http://[::ffff:a00:1]/"] {
            assert!(
                matches!(get(url, &[], false).await, (Err(Failure::Denied(_)), connected) if connected.is_empty()),
                "{url}"
            );
        }
    }

    #[tokio::test]
    async fn the_connection_goes_to_the_address_that_was_checked() {
        let (outcome, connected) = get("http://api.test/", &[&["203.0.113.7"], &["10.0.0.1"]], false).await;
        assert_eq!(outcome.unwrap().status(), 204);
        assert_eq!(connected, ["203.0.113.7:80".parse().unwrap()]);
    }

    #[tokio::test]
    async fn allow_private_lets_a_private_address_through() {
        let (outcome, connected) = get("http://api.test:81/", &[&["10.0.0.1"]], true).await;
        assert_eq!(outcome.unwrap().status(), 204);
        assert_eq!(connected, ["10.0.0.1:81".parse().unwrap()]);
    }
}
