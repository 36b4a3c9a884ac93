//! A loopback HTTP server whose responses a test controls byte by byte.

use std::sync::{Arc, Mutex};

use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::AbortOnDropHandle;
use toolcrib::HostGrant;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub target: String,
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(other, _)| other == name).map(|(_, value)| value.as_str())
    }
}

pub enum Reply {
    /// Raw bytes. Each piece is written and flushed separately.
    Pieces(Vec<Vec<u8>>),
    /// A response whose body arrives slowly and never ends.
    Endless,
    /// A proxy's response to CONNECT: a tunnel to this loopback port.
    Tunnel(u16),
}

/// A complete response, after which the connection closes.
pub fn reply(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.as_ref().len()
    );
    Reply::Pieces(vec![head.into(), body.as_ref().into()])
}

/// A TLS acceptor for 127.0.0.1, and its self-signed certificate in PEM form.
pub fn tls() -> (TlsAcceptor, String) {
    let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(certified.signing_key.serialize_der());
    #[allow(deprecated, reason = "the host uses the same provider")]
    let builder =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = builder.with_single_cert(vec![certified.cert.der().clone()], key.into()).unwrap();
    (Arc::new(config).into(), certified.cert.pem())
}

type Handler = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

/// A running server, which records its requests. It stops accepting connections on drop.
pub struct Web {
    pub port: u16,
    scheme: &'static str,
    requests: Arc<Mutex<Vec<Request>>>,
    _task: AbortOnDropHandle<()>,
}

impl Web {
    /// Starts a server that answers each request with the reply from `handler`.
    pub async fn start(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Web {
        Web::listen(None, Arc::new(handler)).await
    }

    /// Starts a server that answers every request with status 200 and the body `ok`.
    pub async fn ok() -> Web {
        Web::start(|_| reply(200, &[], "ok")).await
    }

    /// Starts an HTTPS server. Returns it, and its certificate in PEM form.
    pub async fn secure() -> (Web, String) {
        Web::secure_with(|_| reply(200, &[], "secure")).await
    }

    pub async fn secure_with(handler: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> (Web, String) {
        let (acceptor, pem) = tls();
        (Web::listen(Some(acceptor), Arc::new(handler)).await, pem)
    }

    async fn listen(tls: Option<TlsAcceptor>, handler: Handler) -> Web {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let port = listener.local_addr().unwrap().port();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let requests = Arc::new(Mutex::new(Vec::new()));
        let recorded = requests.clone();
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                let (tls, handler, recorded) = (tls.clone(), handler.clone(), recorded.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => serve_connection(tls.accept(stream).await?, handler, recorded).await,
                        None => serve_connection(stream, handler, recorded).await,
                    }
                });
            }
        });
        Web { port, scheme, requests, _task: AbortOnDropHandle::new(task) }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://127.0.0.1:{}{path}", self.scheme, self.port)
    }

    /// A grant that lets a plugin reach this server.
    pub fn grant(&self) -> HostGrant {
        self.url("").parse().unwrap()
    }

    pub fn received(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// Removes and returns the requests that have been recorded so far.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// Reads one request from `stream`, records it, and writes the reply.
async fn serve_connection(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    handler: Handler,
    requests: Arc<Mutex<Vec<Request>>>,
) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    // The headers end at an empty line, which is two bytes long.
    while stream.read_line(&mut head).await? > 2 {}
    let mut lines = head.lines();
    let mut request_line = lines.next().unwrap_or_default().split(' ').map(str::to_owned);
    let headers = lines
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut request = Request {
        method: request_line.next().unwrap_or_default(),
        target: request_line.next().unwrap_or_default(),
        headers,
        body: Vec::new(),
    };
    request.body = vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut request.body).await?;
    let reply = handler(&request);
    requests.lock().unwrap().push(request);
    match reply {
        Reply::Pieces(pieces) => {
            for piece in pieces {
                stream.write_all(&piece).await?;
                stream.flush().await?;
                tokio::task::yield_now().await;
            }
        }
        Reply::Endless => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            loop {
                stream.write_all(b".").await?;
                tokio::time::sleep(std::time::Duration::from_millis(20)).await;
            }
        }
        Reply::Tunnel(port) => {
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut stream, &mut TcpStream::connect(("127.0.0.1", port)).await?)
                .await?;
        }
    }
    stream.shutdown().await
}
