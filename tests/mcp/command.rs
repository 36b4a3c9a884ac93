//! The command over HTTP, as two replicas, and as the parent of mounted servers.

use tokio::net::{TcpListener, TcpStream};
use toolcrib::{Value, json};

use super::client::{EARLIER, Http, call, names, status, with_meta};
use super::harness::{Folder, Running, basic_registry, json_from, listening};
use crate::support::soon;
use crate::support::web::tls;

const SERVE: [&str; 3] = ["serve", "--http", "127.0.0.1:0"];

#[cfg(unix)]
#[tokio::test]
async fn flags_and_the_token_reach_the_server_and_sigterm_ends_it() {
    let folder = Folder::with(&["text"]);
    let flags = ["--search", "--allow-host", "tools.example", "--allow-origin", "https://app.example"];
    let (mut child, url) =
        listening(folder.toolcrib(&SERVE).args(flags).env("TOOLCRIB_TOKEN", "sesame")).await;
    let client = Http::new(&url);
    let count =
        || client.post(call(1, "call_tool", json!({"name": "word_count", "arguments": {"text": "a b"}})));

    assert_eq!(status(count()).await, 401);
    let proxied =
        count().bearer_auth("sesame").header("host", "tools.example").header("origin", "https://app.example");
    let answer: Value = soon(proxied.send()).await.unwrap().json().await.unwrap();
    assert_eq!(answer["result"]["structuredContent"]["words"], 2, "{answer}");
    super::harness::terminate(&child).await;
    assert!(soon(child.wait()).await.unwrap().success());
}

#[tokio::test]
async fn two_replicas_share_sessions_state_and_the_folder() {
    let folder = Folder::with(&["conformance"]);
    let (mut first, mut second) = (folder.toolcrib(&SERVE), folder.toolcrib(&SERVE));
    let ((mut first, first_url), (_second, second_url)) =
        tokio::join!(listening(&mut first), listening(&mut second));
    let secret = json!({"toolcrib/session": "0b6f3a52-7c1e-4d09-9a44-5e2f8c7d1b30"});
    let clients = [(Http::session(&first_url, EARLIER).await, json!({})), (Http::new(&first_url), secret)];
    let get = async |client: &Http, meta: &Value| {
        let get = with_meta(call(2, "get", json!({"scope": "session", "key": "k"})), meta.clone());
        client.at(&second_url).ask(get).await["result"]["structuredContent"]["value"].take()
    };

    for (client, meta) in &clients {
        let put = call(1, "put", json!({"scope": "session", "key": "k", "value": client.version}));
        client.ask(with_meta(put, meta.clone())).await;
        assert_eq!(get(client, meta).await, client.version);
    }
    let (first_client, second_client) = (&clients[0].0, clients[0].0.at(&second_url));
    assert_eq!(
        (first_client.metric("calls_total").await, second_client.metric("calls_total").await),
        (2.0, 2.0)
    );
    assert!(first_client.metric("fuel_total").await > 0.0);
    assert_eq!(first_client.list().await, second_client.list().await);

    let streams =
        [(first_client, first_client.changes().await), (&second_client, second_client.changes().await)];
    folder.add("text");
    for (client, mut stream) in streams {
        assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
        assert!(names(&client.list().await).contains(&"word_count"));
    }

    first.kill().await.unwrap();
    for (client, meta) in &clients {
        assert_eq!(get(client, meta).await, client.version);
    }
}

#[tokio::test]
async fn a_server_behind_tls_is_mounted_only_if_its_certificate_is_trusted() {
    let (acceptor, pem) = tls();
    let (backend, proxy) =
        (Running::serving(&basic_registry()).await, TcpListener::bind("127.0.0.1:0").await.unwrap());
    let folder = Folder::with(&[]);
    folder.configure(&format!("[mcp.remote]\nurl = \"https://{}/mcp\"", proxy.local_addr().unwrap()));
    tokio::spawn(async move {
        while let Ok((stream, _)) = proxy.accept().await {
            let (accepting, mut inner) =
                (acceptor.accept(stream), TcpStream::connect(backend.address()).await.unwrap());
            tokio::spawn(
                async move { tokio::io::copy_bidirectional(&mut accepting.await?, &mut inner).await },
            );
        }
    });

    let mut echo = folder.toolcrib(&["call", "echo", r#"{"a": 1}"#, "--json"]);
    let distrusted = soon(echo.output()).await.unwrap();
    assert!(String::from_utf8_lossy(&distrusted.stderr).contains("certificate"), "{distrusted:?}");
    std::fs::write(folder.path("trusted.pem"), pem).unwrap();
    assert_eq!(
        json_from(echo.env("SSL_CERT_FILE", folder.path("trusted.pem"))).await["data"],
        json!({"a": 1})
    );
}
