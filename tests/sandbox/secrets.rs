use base64::prelude::{BASE64_STANDARD, Engine};
use toolcrib::ErrorKind::{ToolError, Trap};
use toolcrib::{Grants, Secret, json};

use super::http::DOORS;
use crate::support::scratch::{Scratch, run};
use crate::support::web::{Reply, Web, reply};
use crate::support::{Loaded, assert_has, granted};

const TOKEN: &str = "tok/en+0123456789abcdef";

async fn holding(secret: Secret, hosts: &[&Web]) -> Loaded {
    Loaded::guest(
        "misbehaving",
        granted(hosts.iter().fold(Grants::new().secret(secret), |grants, web| grants.host(web.grant()))),
    )
    .await
}

fn bearer(web: &Web) -> Secret {
    Secret::new(TOKEN, web.grant()).unwrap().in_header("Authorization", "Bearer ").unwrap()
}

#[tokio::test]
async fn a_secret_goes_to_its_own_host_and_not_across_a_redirect() {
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
        let plugin = holding(secret, &[&own, &other]).await;
        for door in DOORS {
            plugin
                .call(door, json!({"url": own.url("/?key=mine&a=b"), "headers": {"authorization": "mine"}}))
                .await
                .unwrap();
            plugin.call(door, json!({"url": other.url("/")})).await.unwrap();
            let request = own.take().remove(0);
            assert_eq!((request.header("authorization"), &*request.target), (Some(header), target));
            let leaked = format!("{:?}", other.take());
            assert!(
                leaked.contains("a=b") && !leaked.contains("0123456789") && !leaked.contains("authorization"),
                "{leaked}"
            );
        }
    }
}

#[tokio::test]
async fn an_echo_is_masked_before_the_guest_reads_it() {
    let web = Web::start(|request| {
        let sent = request.header("authorization").unwrap();
        let body = format!("{sent} {} {}", sent.replace('/', "\\/"), BASE64_STANDARD.encode(sent));
        let chunks = body.chars().map(|one| format!("1\r\n{one}\r\n"));
        let head = format!("HTTP/1.1 200 OK\r\nx-echo: {sent}\r\ntransfer-encoding: chunked\r\n\r\n");
        Reply::Pieces([head].into_iter().chain(chunks).chain(["0\r\n\r\n".into()]).map(Vec::from).collect())
    })
    .await;
    let plugin = holding(bearer(&web), &[&web]).await;
    for door in DOORS {
        let response = plugin.data(door, json!({"url": web.url("/")})).await;
        let body = response["body"].as_str().unwrap();
        assert_eq!(response["headers"]["x-echo"], "Bearer [redacted]");
        assert!(
            body.starts_with("Bearer [redacted] Bearer [redacted] ")
                && body.matches("[redacted]").count() == 3,
            "{body}"
        );
        // The gate writes this length, so the guest read the masked body and not only the caller.
        assert_eq!(response["headers"]["content-length"], body.len().to_string());
    }
}

#[tokio::test]
async fn a_compressed_answer_to_a_secret_is_refused() {
    let web = Web::start(|_| reply(200, &[("content-encoding", "gzip")], "...")).await;
    let arguments = json!({"url": web.url("/"), "headers": {"accept-encoding": "gzip"}});
    holding(bearer(&web), &[&web]).await.fails("fetch", arguments, ToolError, "compressed").await;
    assert_eq!(web.take()[0].header("accept-encoding"), Some("identity"));
}

#[tokio::test]
async fn a_secret_that_reaches_a_guest_by_other_ways_is_masked_on_the_way_out() {
    let settings =
        granted(Grants::new().secret(Secret::new(TOKEN, "api.example.com".parse().unwrap()).unwrap()));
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
