//! Bearer tokens and credential helpers, and where credentials may not go.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use base64::prelude::{BASE64_STANDARD, Engine};
use toolcrib::{Value, json};

use super::mock::Mock;
use super::{answer, clone_of, refused};
use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};
use crate::support::tiny::answering;
use crate::support::web::{Reply, Request, Web, reply};

const PASSWORD: &str = "correct-horse-7";

fn basic() -> String {
    BASE64_STANDARD.encode(format!("ada:{PASSWORD}"))
}

fn log_in(scratch: &Scratch, registry: &Mock, entry: Value) {
    scratch.write(
        "docker/config.json",
        json!({"auths": {format!("127.0.0.1:{}", registry.web.port): entry}}).to_string(),
    );
}

fn challenge(realm: &str) -> Reply {
    reply(
        401,
        &[(
            "www-authenticate",
            &format!(r#"Bearer realm="{realm}",service="mock, inc",scope="repository:x:pull,push""#),
        )],
        "",
    )
}

/// Asks for the password, and then lets `next` answer.
fn behind_password(registry: &Mock, next: impl Fn(&Request) -> Option<Reply> + Send + 'static) {
    registry.intercept(move |request| {
        match request.header("authorization") == Some(&format!("Basic {}", basic())) {
            true => next(request),
            false => Some(reply(401, &[("www-authenticate", "Basic realm=\"mock\"")], "")),
        }
    });
}

/// Returns the token service. Each token works for one request, as if it then expired.
async fn behind_tokens(registry: &Mock, may_have_one: fn(&Request) -> bool) -> Web {
    let issued = Arc::new(AtomicUsize::new(0));
    let (counter, spent) = (issued.clone(), AtomicUsize::new(0));
    let service = Web::start(move |request| match may_have_one(request) {
        true => reply(
            200,
            &[],
            json!({"access_token": format!("t{}", counter.fetch_add(1, Relaxed) + 1)}).to_string(),
        ),
        false => reply(401, &[], ""),
    })
    .await;
    let realm = service.url("/token");
    registry.intercept(move |request| {
        let latest = issued.load(Relaxed);
        let is_valid = request.header("authorization") == Some(&format!("Bearer t{latest}"))
            && spent.swap(latest, Relaxed) != latest;
        (!is_valid).then(|| challenge(&realm))
    });
    service
}

#[tokio::test(flavor = "multi_thread")]
async fn a_password_gets_tokens_to_publish_and_to_fetch() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let service = behind_tokens(&registry, |request| {
        request.header("authorization") == Some(&format!("Basic {}", basic()))
    })
    .await;
    scratch.write("tiny.wasm", answering("tiny", "1"));
    let source = registry.source("acme/tiny:1");
    refused(&scratch, &["publish", "tiny.wasm", &source], &["401", "has no credentials for it"]);
    log_in(&scratch, &registry, json!({"username": "ada", "password": "wrong"}));
    refused(&scratch, &["add", &source], &["401", "credentials are wrong"]);

    log_in(&scratch, &registry, json!({"auth": basic()}));
    service.take();
    scratch.run(&["publish", "tiny.wasm", &source]).exits(0);
    assert_eq!(
        service.take()[0].target,
        "/token?scope=repository%3Aacme%2Ftiny%3Apull%2Cpush&service=mock%2C+inc"
    );
    scratch.run(&["add", &source]).exits(0);
    assert_eq!(answer(&scratch), "1");
    assert!(service.take().iter().all(|request| !request.target.contains("push")));
    assert!(
        registry
            .web
            .received()
            .iter()
            .all(|it| it.header("authorization").is_none_or(|it| it.starts_with("Bearer")))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_token_can_be_had_anonymously_or_for_an_identity_token() {
    let registry = Mock::start().await;
    let source = registry.plugin("tiny", &answering("tiny", "1"));
    let (scratch, _service) = (Scratch::new(), behind_tokens(&registry, |_| true).await);
    // A public plugin must not depend on the user's helper.
    scratch.write("docker/config.json", r#"{"credsStore": "not-installed"}"#);
    scratch.run(&["add", &source]).exits(0);

    let has_grant = |request: &Request| {
        String::from_utf8_lossy(&request.body).contains("grant_type=refresh_token&refresh_token=r%26d")
    };
    let (clone, _service) = (clone_of(&scratch), behind_tokens(&registry, has_grant).await);
    log_in(&clone, &registry, json!({"identitytoken": "r&d"}));
    clone.run(&["sync"]).exits(0);
}

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn a_helper_is_asked_once_and_its_output_is_never_shown() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    behind_password(&registry, |_| None);
    let sources = ["a", "b"].map(|name| registry.plugin(name, &answering(name, "1")));
    let host = format!("127.0.0.1:{}", registry.web.port);
    scratch.write(
        "docker/config.json",
        format!("\u{feff}{}", json!({"credsStore": "other", "credHelpers": {&host: "test"}})),
    );
    // As a link to the shell, the helper runs the file that is named by its argument.
    std::os::unix::fs::symlink("/bin/sh", scratch.dir("bin").join("docker-credential-test")).unwrap();
    let add = |status: &str| {
        let answer = json!({"Username": "ada", "Secret": PASSWORD});
        scratch.write(
            "get",
            format!(
                "read -r host; echo \"$host\" >>asked; echo '{answer}'; echo '{answer}' >&2; exit {status}"
            ),
        );
        run(scratch.command(&["add", &sources[0], &sources[1]]).env("PATH", scratch.path("bin")), b"")
    };
    let (failed, succeeded) = (add("1").exits(1), add("0").exits(0));
    assert_has(&failed.stderr, &["`docker-credential-test` failed"]);
    assert!(!format!("{failed:?}{succeeded:?}").contains(PASSWORD));
    assert_eq!(scratch.read("asked"), format!("{host}\n{host}\n"));
}

#[tokio::test(flavor = "multi_thread")]
async fn credentials_do_not_follow_a_redirect_or_an_upload_to_another_host() {
    let (scratch, registry, wasm) = (Scratch::new(), Mock::start().await, answering("tiny", "1"));
    let source = registry.plugin("tiny", &wasm);
    log_in(&scratch, &registry, json!({"auth": basic()}));
    scratch.write("tiny.wasm", &wasm);
    let thief = Web::ok().await;
    let realm = thief.url("/token");
    let storage = Web::start(move |request| match request.target.contains("greedy") {
        true => challenge(&realm),
        false => reply(200, &[], &wasm),
    })
    .await;
    let send_to = |path: &str| {
        let location = storage.url(path);
        behind_password(&registry, move |request| match request.method.as_str() {
            "GET" if request.target.contains("blobs") => Some(reply(307, &[("location", &location)], "")),
            "POST" => Some(reply(202, &[("location", &location)], "")),
            _ => None,
        });
    };
    send_to("/greedy?signature=s1gned");
    for arguments in [&["add", &source][..], &["publish", "tiny.wasm", &registry.source("new")]] {
        assert!(!refused(&scratch, arguments, &["401"]).stderr.contains("s1gned"));
    }
    send_to("/blob");
    scratch.run(&["add", &source]).exits(0);
    scratch.run(&["publish", "tiny.wasm", &registry.source("new")]).exits(0);
    assert_eq!(storage.received().len(), 5);
    assert!(storage.received().iter().all(|request| request.header("authorization").is_none()));
    assert!(thief.received().is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_registry_that_quotes_the_credentials_does_not_get_them_printed() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    log_in(&scratch, &registry, json!({"auth": basic()}));
    let message = format!("denied {PASSWORD} {}", basic());
    behind_password(&registry, move |_| {
        Some(reply(403, &[], json!({"errors": [{"message": message}]}).to_string()))
    });
    let ran =
        run(scratch.command(&["add", &registry.source("a")]).env("TOOLCRIB_LOG", "debug"), b"").exits(1);
    assert_has(&ran.stderr, &["403 Forbidden: denied … …"]);
    assert!(!ran.stderr.contains(PASSWORD) && !ran.stderr.contains(&basic()));
}
