//! A loopback HTTP server that a test scripts byte by byte.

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
    /// Each piece is written and flushed apart.
    Pieces(Vec<Vec<u8>>),
    /// A body that never ends.
    Drip,
    /// As a proxy answers CONNECT, to this loopback port.
    Tunnel(u16),
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n{headers}\r\n",
        body.as_ref().len()
    );
    Reply::Pieces(vec![head.into(), body.as_ref().into()])
}

/// The server's side of TLS for 127.0.0.1, and its certificate in PEM form.
pub fn tls() -> (TlsAcceptor, String) {
    let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    #[allow(deprecated, reason = "the host uses the same provider")]
    let builder =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = builder.with_single_cert(vec![made.cert.der().clone()], key.into()).unwrap();
    (Arc::new(config).into(), made.cert.pem())
}

type Script = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct Web {
    pub port: u16,
    scheme: &'static str,
    seen: Arc<Mutex<Vec<Request>>>,
    _task: AbortOnDropHandle<()>,
}

impl Web {
    pub async fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Web {
        Web::listen(None, Arc::new(script)).await
    }

    pub async fn ok() -> Web {
        Web::start(|_| reply(200, &[], "ok")).await
    }

    /// A server over [`tls`], and its certificate.
    pub async fn secure() -> (Web, String) {
        let (acceptor, pem) = tls();
        (Web::listen(Some(acceptor), Arc::new(|_| reply(200, &[], "secure"))).await, pem)
    }

    async fn listen(tls: Option<TlsAcceptor>, script: Script) -> Web {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let (port, scheme) =
            (listener.local_addr().unwrap().port(), if tls.is_some() { "https" } else { "http" });
        let seen = Arc::new(Mutex::new(Vec::new()));
        let record = seen.clone();
        let task = tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                let (tls, script, record) = (tls.clone(), script.clone(), record.clone());
                tokio::spawn(async move {
                    match tls {
                        Some(tls) => answer(tls.accept(stream).await?, script, record).await,
                        None => answer(stream, script, record).await,
                    }
                });
            }
        });
        Web { port, scheme, seen, _task: AbortOnDropHandle::new(task) }
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}://127.0.0.1:{}{path}", self.scheme, self.port)
    }

    pub fn grant(&self) -> HostGrant {
        self.url("").parse().unwrap()
    }

    /// The requests since the last time.
    pub fn take(&self) -> Vec<Request> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

async fn answer(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    script: Script,
    seen: Arc<Mutex<Vec<Request>>>,
) -> std::io::Result<()> {
    let (mut stream, mut head) = (BufReader::new(stream), String::new());
    while stream.read_line(&mut head).await? > 2 {}
    let mut lines = head.lines();
    let mut words = lines.next().unwrap_or_default().split(' ').map(str::to_owned);
    let headers = lines
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
        .collect();
    let mut request = Request {
        method: words.next().unwrap_or_default(),
        target: words.next().unwrap_or_default(),
        headers,
        body: Vec::new(),
    };
    request.body = vec![0; request.header("content-length").map_or(0, |length| length.parse().unwrap())];
    stream.read_exact(&mut request.body).await?;
    let reply = script(&request);
    seen.lock().unwrap().push(request);
    match reply {
        Reply::Pieces(pieces) => {
            for piece in pieces {
                stream.write_all(&piece).await?;
                stream.flush().await?;
                tokio::task::yield_now().await;
            }
        }
        Reply::Drip => {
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
