//! Sends one request over HTTP/1.1. It resolves the host, checks the addresses, and then connects to
//! those same addresses, so that a second DNS answer cannot redirect it.

use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{fmt, io};

use bytes::Bytes;
use http::header::{self, HeaderMap};
use http::{Method, Request, Response};
use http_body_util::Full;
use hyper_util::rt::TokioIo;
use rustls::ClientConfig;
use rustls::pki_types::{CertificateDer, ServerName};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_util::task::AbortOnDropHandle;
use url::{Host, Position, Url};

use super::address::is_public;
use super::certificates::{SYSTEM_CERTIFICATES, read_certificates, tls_config};
use super::message::{Failure, Timeouts, Wait, read_body};
use super::pool::{Connection, Key, Pool};
use super::proxy::Proxy;
use crate::admission::Account;
use crate::tool::{BoxFuture, Problem};

/// When a host has several addresses, how long to wait for one before trying the next.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The proxy and certificates for plugins' requests, mounted URLs and plugins' sources. By default there is no proxy,
/// and the system's certificates are trusted.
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
    mock: Option<Arc<Mock>>,
}

type Mock = dyn Fn(Request<Vec<u8>>) -> BoxFuture<'static, Result<Response<Vec<u8>>, String>> + Send + Sync;

/// A request that the gate has allowed.
pub(super) struct Outgoing<'a> {
    pub method: &'a Method,
    pub url: &'a Url,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub may_be_private: bool,
    pub timeouts: Timeouts,
    pub pool: &'a Pool,
    pub account: &'a Account,
}

impl Outgoing<'_> {
    fn authority(&self) -> &str {
        &self.url[Position::BeforeHost..Position::AfterPort]
    }

    fn failed(&self, cause: &dyn fmt::Display) -> Failure {
        Failure::Failed(format!("the request to {} failed: {cause}", self.authority()))
    }

    fn request(&self, target: &str) -> Result<Request<()>, Failure> {
        let request = Request::builder().method(self.method).uri(target).body(());
        let mut request = request.map_err(|error| self.failed(&error))?;
        *request.headers_mut() = self.headers.clone();
        Ok(request)
    }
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
        self.authorities.extend(read_certificates(path.as_ref())?);
        Ok(Network { tls: Arc::default(), ..self })
    }

    /// Answers every request with `answer`, so that a test needs no server. The plugin's grants and
    /// secrets apply as usual. An error's text reaches the plugin as the cause of a failed request.
    ///
    /// ```
    /// let network = toolcrib::Network::new()
    ///     .mock(|request| async move { Ok(http::Response::new(request.uri().to_string().into())) });
    /// ```
    pub fn mock<F>(self, answer: impl Fn(Request<Vec<u8>>) -> F + Send + Sync + 'static) -> Network
    where
        F: Future<Output = Result<Response<Vec<u8>>, String>> + Send + 'static,
    {
        Network { mock: Some(Arc::new(move |request| Box::pin(answer(request)))), ..self }
    }

    pub(super) async fn send(&self, outgoing: &Outgoing<'_>) -> Result<Response<Bytes>, Failure> {
        let Outgoing { url, method, timeouts, pool, account, .. } = outgoing;
        if let Some(mock) = &self.mock {
            let request = outgoing.request(&url[..Position::AfterQuery])?.map(|()| outgoing.body.to_vec());
            let response = timeouts.limit(Wait::Head, mock(request)).await?;
            return Ok(response.map_err(Failure::Failed)?.map(Bytes::from));
        }
        let mut socket = account.descriptors();
        socket.resize(1).await?;
        let key = Key::new(url, outgoing.may_be_private);
        let mut idle = pool.take(&key).await;
        loop {
            let is_reused = idle.is_some();
            let mut connection = match idle.take() {
                Some(connection) => connection,
                None => timeouts.limit(Wait::Connection, self.open(outgoing)).await??,
            };
            let sending = connection.sender.try_send_request(self.on_the_wire(outgoing)?);
            match timeouts.limit(Wait::Head, sending).await? {
                Ok(response) => {
                    let (head, body) = response.into_parts();
                    let body = read_body(body, "response", *timeouts, account).await?;
                    pool.put(key, connection);
                    return Ok(Response::from_parts(head, body));
                }
                // The server closed an idle connection. A request that it may have acted on is sent
                // again only if that is harmless.
                Err(error) if is_reused && (error.message().is_some() || method.is_idempotent()) => {}
                Err(error) => return Err(outgoing.failed(error.error())),
            }
        }
    }

    fn on_the_wire(&self, outgoing: &Outgoing) -> Result<Request<Full<Bytes>>, Failure> {
        let Outgoing { url, method, body, .. } = outgoing;
        let plain_proxy = self.proxy.as_ref().filter(|_| url.scheme() == "http");
        let start = if plain_proxy.is_some() { Position::BeforeScheme } else { Position::BeforePath };
        let mut request = outgoing.request(&url[start..Position::AfterQuery])?;
        let headers = request.headers_mut();
        // RFC 9110 asks for `Host` to come first. The gate has removed any that the guest set.
        let others = std::mem::take(headers);
        headers.insert(header::HOST, outgoing.authority().parse().map_err(|error| outgoing.failed(&error))?);
        headers.extend(others);
        headers.extend(plain_proxy.map(Proxy::headers).unwrap_or_default());
        if body.is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(method) {
            headers.insert(header::CONTENT_LENGTH, 0.into());
        }
        Ok(request.map(|()| Full::new(body.clone())))
    }

    async fn open(&self, outgoing: &Outgoing<'_>) -> Result<Connection, Failure> {
        let url = outgoing.url;
        let addresses = self.addresses(url).await;
        if !outgoing.may_be_private && addresses.iter().flatten().any(|address| !is_public(address.ip())) {
            return Err(Failure::Denied(format!("{} is at a private address", outgoing.authority())));
        }
        let is_tls = url.scheme() == "https";
        let mut stream = match &self.proxy {
            None => self.connect(addresses).await.map_err(|error| outgoing.failed(&error))?,
            // Behind a proxy, outside names often do not resolve on this machine, so that is no error.
            Some(proxy) => {
                let failed = |cause: &dyn fmt::Display| outgoing.failed(&format_args!("its proxy: {cause}"));
                let stream = self.connect(self.addresses(&proxy.url).await).await;
                let stream = stream.map_err(|error| failed(&error))?;
                if is_tls { proxy.tunnel(stream, url).await.map_err(|error| failed(&error))? } else { stream }
            }
        };
        if is_tls {
            stream = self.start_tls(stream, url).await.map_err(|error| outgoing.failed(&error))?;
        }
        let handshake = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await;
        let (sender, task) = handshake.map_err(|error| outgoing.failed(&error))?;
        Ok(Connection { sender, task: AbortOnDropHandle::new(tokio::spawn(task)) })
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

    #[cfg(feature = "mcp")]
    pub(crate) fn proxy_url(&self) -> Option<&Url> {
        self.proxy.as_ref().map(|proxy| &proxy.url)
    }

    /// It blocks the first time, to read the system's certificates.
    pub(crate) fn tls_config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        tls_config(Some([&SYSTEM_CERTIFICATES[..], &self.authorities].concat()), true).map(Arc::new)
    }
}

impl PartialEq for Network {
    fn eq(&self, other: &Network) -> bool {
        let mock = |network: &Network| network.mock.as_ref().map(|mock| Arc::as_ptr(mock).cast::<()>());
        (&self.proxy, &self.authorities, mock(self)) == (&other.proxy, &other.authorities, mock(other))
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
        let outgoing = Outgoing {
            method: &Method::GET,
            url: &url.parse().unwrap(),
            headers: HeaderMap::new(),
            body: Bytes::new(),
            may_be_private,
            timeouts: Timeouts::default(),
            pool: &Pool::default(),
            account: &Account::of(crate::admission::Party::new("a", "p")),
        };
        let outcome = network.send(&outgoing).await;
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
