//! Sends one request over HTTP/1.1. It resolves the host, checks the addresses, and then connects to
//! those same addresses, so that a second DNS answer cannot redirect it.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use http::header::{self, HeaderMap};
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

use super::address::is_public;
use super::message::{Failure, read_body};
use super::proxy::Proxy;
use crate::tool::{BoxFuture, Problem, ProblemKind, text_file};

/// When a host has several addresses, how long to wait for one before trying the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CA_FILE: usize = 4 << 20;

/// The proxy and certificates for plugins' requests. By default there is no proxy, and the system's
/// certificates are trusted.
///
/// ```
/// let network = toolcrib::Network::new().proxy("http://proxy.internal:3128")?;
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Network {
    proxy: Option<Proxy>,
    authorities: Vec<CertificateDer<'static>>,
    tls: Arc<OnceLock<Result<Arc<ClientConfig>, rustls::Error>>>,
    dialer: Option<Arc<dyn Dialer>>,
}

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Resolves names and opens connections. Tests replace it, so that they reach no real address.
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
    /// Creates the default settings: no proxy, and the system's certificates.
    pub fn new() -> Network {
        Network::default()
    }

    /// Sends every request through an HTTP proxy, such as `http://user:password@proxy.internal:3128`.
    /// The proxy resolves the host itself, so it must do its own blocking of private addresses.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if `url` is not an `http://` address, or has a path.
    pub fn proxy(self, url: &str) -> Result<Network, Problem> {
        Ok(Network { proxy: Some(Proxy::parse(url)?), ..self })
    }

    /// Trusts the certificates in a PEM file, as well as the system's.
    ///
    /// # Errors
    ///
    /// A [`Config`](crate::ProblemKind::Config) problem if the file cannot be read, is larger than
    /// 4 MiB, or contains no valid certificate.
    pub fn ca_file(mut self, path: impl AsRef<Path>) -> Result<Network, Problem> {
        let context = format!("cannot trust {}", path.as_ref().display());
        let pem = text_file::read(path.as_ref(), MAX_CA_FILE)
            .map_err(|error| Problem::caused_by(ProblemKind::Config, &context, error))?;
        let certificates: Vec<_> =
            CertificateDer::pem_slice_iter(pem.as_bytes())
                .collect::<Result<_, _>>()
                .map_err(|error| Problem::caused_by(ProblemKind::Config, &context, error))?;
        let (valid, _invalid) = RootCertStore::empty().add_parsable_certificates(certificates.clone());
        if valid == 0 {
            return Err(Problem::config(format_args!("{context}: it contains no certificate in PEM form")));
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
            // Behind a proxy, outside names often do not resolve on this machine, so that is no error.
            Some(proxy) => {
                let proxy_failed = |cause: &dyn fmt::Display| failed(&format_args!("its proxy: {cause}"));
                let stream = self.connect(self.addresses(&proxy.url).await).await;
                let stream = stream.map_err(|error| proxy_failed(&error))?;
                if is_tls {
                    proxy.tunnel(stream, url).await.map_err(|error| proxy_failed(&error))?
                } else {
                    target = &url[..Position::AfterQuery];
                    headers.extend(proxy.headers());
                    stream
                }
            }
        };
        if is_tls {
            stream = self.start_tls(stream, url).await.map_err(|error| failed(&error))?;
        }

        let mut request = Request::builder().method(method).uri(target).header(header::HOST, authority);
        if body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(method) {
            request = request.header(header::CONTENT_LENGTH, 0);
        }
        let mut request = request.body(Full::new(body)).map_err(|error| failed(&error))?;
        request.headers_mut().extend(headers);
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await;
        let (mut sender, connection) = handshake.map_err(|error| failed(&error))?;
        // Dropping this handle closes the connection, so a cancelled call leaves none open.
        let _connection = AbortOnDropHandle::new(tokio::spawn(connection));
        let (head, body) = sender.send_request(request).await.map_err(|error| failed(&error))?.into_parts();
        Ok(Response::from_parts(head, read_body(body, "response").await?))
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
                tokio::time::timeout(CONNECT_TIMEOUT, self.dialer().connect(*address)).await
            {
                return Ok(stream);
            }
        }
        self.dialer().connect(*last).await
    }

    async fn start_tls(&self, stream: Box<dyn Stream>, url: &Url) -> io::Result<Box<dyn Stream>> {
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
            .field("proxy", &self.proxy.as_ref().and_then(|proxy| proxy.url.host_str()))
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    /// Answers each DNS look-up with the next of its lists, and serves each connection in memory.
    struct FakeDialer {
        answers: Mutex<Vec<Vec<IpAddr>>>,
        connected: Mutex<Vec<SocketAddr>>,
    }

    impl Dialer for FakeDialer {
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
        let dialer = Arc::new(FakeDialer { answers: Mutex::new(answers), connected: Mutex::default() });
        let network = Network { dialer: Some(dialer.clone()), ..Network::new() };
        let outcome = network
            .send(&Method::GET, &url.parse().unwrap(), HeaderMap::new(), Bytes::new(), may_be_private)
            .await;
        (outcome, dialer.connected.lock().unwrap().clone())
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
    async fn a_literal_private_address_is_denied_however_it_is_written() {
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
