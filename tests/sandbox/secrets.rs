//! Secrets: where the host sends them, and how it keeps them from guests, callers and logs.

use base64::prelude::{BASE64_STANDARD, Engine};
use toolcrib::ErrorKind::{ToolError, Trap};
use toolcrib::{Grants, Secret, json};

use super::http::FETCH_TOOLS;
use crate::support::scratch::{Scratch, run};
use crate::support::web::{Reply, Web, reply};
use crate::support::{Loaded, assert_has, with_grants};

const TOKEN: &str = "tok/en+0123456789abcdef";

/// Loads a plugin that is granted `secret` and access to `hosts`.
async fn load_with_secret(secret: Secret, hosts: &[&Web]) -> Loaded {
    Loaded::guest(
        "misbehaving",
        with_grants(hosts.iter().fold(Grants::new().secret(secret), |grants, web| grants.host(web.grant()))),
    )
    .await
}

fn bearer(web: &Web) -> Secret {
    Secret::new(TOKEN, web.grant()).unwrap().in_header("Authorization", "Bearer ").unwrap()
}

#[tokio::test]
async fn a_secret_is_sent_only_to_its_own_host_even_after_a_redirect() {
    let other = Web::ok().await;
    let elsewhere = other.url("");
    // Many servers keep the query when they redirect.
    let own =
        Web::start(move |request| reply(302, &[("location", &format!("{elsewhere}{}", request.target))], ""))
            .await;
    let in_query = Secret::new(TOKEN, own.grant()).unwrap().in_query("key", "").unwrap();
    for (secret, header, target) in [
        (bearer(&own), &*format!("Bearer {TOKEN}"), "/?key=mine&a=b"),
        (in_query, "mine", "/?a=b&key=tok%2Fen%2B0123456789abcdef"),
    ] {
        let plugin = load_with_secret(secret, &[&own, &other]).await;
        for tool in FETCH_TOOLS {
            plugin
                .call(tool, json!({"url": own.url("/?key=mine&a=b"), "headers": {"authorization": "mine"}}))
                .await
                .unwrap();
            plugin.call(tool, json!({"url": other.url("/")})).await.unwrap();
            let request = own.take().remove(0);
            assert_eq!((request.header("authorization"), &*request.target), (Some(header), target));
            let other_requests = format!("{:?}", other.take());
            assert!(
                other_requests.contains("a=b")
                    && !other_requests.contains("0123456789")
                    && !other_requests.contains("authorization"),
                "{other_requests}"
            );
        }
    }
}

#[tokio::test]
async fn a_secret_echoed_by_the_server_is_masked_before_the_guest_reads_it() {
    let web = Web::start(|request| {
        let sent = request.header("authorization").unwrap();
        let body = format!("{sent} {} {}", sent.replace('/', "\\/"), BASE64_STANDARD.encode(sent));
        let chunks = body.chars().map(|character| format!("1\r\n{character}\r\n"));
        let head = format!("HTTP/1.1 200 OK\r\nx-echo: {sent}\r\ntransfer-encoding: chunked\r\n\r\n");
        Reply::Pieces([head].into_iter().chain(chunks).chain(["0\r\n\r\n".into()]).map(Vec::from).collect())
    })
    .await;
    let plugin = load_with_secret(bearer(&web), &[&web]).await;
    for tool in FETCH_TOOLS {
        let response = plugin.data(tool, json!({"url": web.url("/")})).await;
        let body = response["body"].as_str().unwrap();
        assert_eq!(response["headers"]["x-echo"], "Bearer [redacted]");
        assert!(
            body.starts_with("Bearer [redacted] Bearer [redacted] ")
                && body.matches("[redacted]").count() == 3,
            "{body}"
        );
        // The host sets this header before the guest reads the response. A matching length shows that the
        // body was masked by then, and not only in the output of the call.
        assert_eq!(response["headers"]["content-length"], body.len().to_string());
    }
}

#[tokio::test]
async fn a_response_in_an_unknown_coding_to_a_request_with_a_secret_is_refused() {
    let web = Web::start(|_| reply(200, &[("content-encoding", "compress")], "...")).await;
    let arguments = json!({"url": web.url("/"), "headers": {"accept-encoding": "gzip"}});
    load_with_secret(bearer(&web), &[&web]).await.fails("fetch", arguments, ToolError, "compressed").await;
    assert_eq!(web.take()[0].header("accept-encoding"), Some("identity"));
}

#[tokio::test]
async fn a_secret_that_a_guest_learns_some_other_way_is_masked_in_its_output() {
    let settings =
        with_grants(Grants::new().secret(Secret::new(TOKEN, "api.example.com".parse().unwrap()).unwrap()));
    assert!(!format!("{settings:?}").contains(TOKEN));
    let plugin = Loaded::guest("conformance", settings).await;
    assert_eq!(plugin.text("echo", json!({"text": TOKEN})).await, "[redacted]");
    assert_eq!(
        plugin.data("shapes", json!({"at": {"x": 0, "y": 0}, "tags": [TOKEN], "unit": "feet"})).await["tags"]
            [0],
        "[redacted]"
    );
    plugin.fails("fail", json!({"message": TOKEN}), ToolError, "[redacted]").await;
    plugin.fails("crash", json!({"message": TOKEN}), Trap, "[redacted]").await;
}

#[cfg(unix)]
#[test]
fn a_variable_that_is_not_unicode_is_named_without_its_value() {
    use std::os::unix::ffi::OsStrExt;

    let scratch = Scratch::new();
    scratch
        .write("c.toml", "[plugins.a]\nsecrets = [{ from_env = 'KEY', host = 'a.example', header = 'x' }]");
    let mut list = scratch.command(&["--config", "c.toml", "list"]);
    let stderr = run(list.env("KEY", std::ffi::OsStr::from_bytes(b"hunter2\xff")), b"").exits(2).stderr;
    assert!(stderr.contains("KEY is not valid Unicode") && !stderr.contains("hunter2"), "{stderr}");
}

#[test]
fn a_secret_is_in_neither_the_log_nor_the_journal() {
    let scratch = Scratch::with(&["conformance"]);
    let secret = r#"secrets = [{ from_env = "API_TOKEN", host = "api.example.com", header = "x-key" }]"#;
    scratch.write("c.toml", format!("journal = true\n[plugins.conformance]\n{secret}"));
    let mut call =
        scratch.command(&["--config", "c.toml", "call", "crash", &json!({"message": TOKEN}).to_string()]);
    let log = run(call.env("API_TOKEN", TOKEN).env("TOOLCRIB_LOG", "debug"), b"").exits(1).stderr;
    let journal = scratch.run(&["--config", "c.toml", "calls", "--json"]).exits(0).stdout;
    for text in [log, journal] {
        assert_has(&text, &["[redacted]"]);
        assert!(!text.contains("0123456789"), "{text}");
    }
}

#[tokio::test]
async fn a_secret_that_is_only_partly_escaped_is_masked() {
    let echoes =
        r#"tok\/en\u002B0123456789abcdef tok%2Fen+0123456789abcdef tok/en&#43;0123456789\\u0061bcdef"#;
    let web = Web::start(move |_| reply(200, &[], echoes)).await;
    let plugin = load_with_secret(bearer(&web), &[&web]).await;
    let response = plugin.data("fetch", json!({"url": web.url("/")})).await;
    assert_eq!(response["body"], "[redacted] [redacted] [redacted]");
}
