//! A revoked grant is revoked at once, whatever else is wrong, and also for calls that are waiting.

use std::fs;

use toolcrib::storage::SqliteState;
use toolcrib::{Applied, Config, ErrorKind, Registry, StateStore, json};

use super::{call, start};
use crate::mcp::harness::until;
use crate::support::scratch::Scratch;
use crate::support::web::Web;
use crate::support::{assert_has, guest, shared_cache};

/// Serves the misbehaving guest as the plugin `p`, and as `q`, whose tools' names start with `q_`.
struct Host {
    scratch: Scratch,
    registry: Registry,
    applied: Applied,
}

fn toml(p: &str, q: &str) -> String {
    format!(
        "dir = 'plugins'\n[limits]\nconcurrency = 1\ntimeout = '1h'\n[plugins.p]\n{p}\n[plugins.q]\nprefix = 'q_'\n{q}"
    )
}

impl Host {
    async fn new(p: &str, q: &str) -> Host {
        let (scratch, registry) = (Scratch::new(), Registry::new());
        for id in ["p", "q"] {
            scratch.write(&format!("plugins/{id}.wasm"), fs::read(guest("misbehaving")).unwrap());
            scratch.write(&format!("{id}/file"), "found");
        }
        scratch.write("keys/token", "s3cret");
        let config = Config::new().file(scratch.write("c.toml", toml(p, q))).cache_dir(shared_cache());
        let applied = config.data_dir(scratch.path("data")).watch(&registry).await.unwrap();
        call(&registry, "a", "environment", json!({})).await.unwrap();
        Host { scratch, registry, applied }
    }

    async fn edit(&self, p: &str, q: &str) -> Result<(), toolcrib::Problem> {
        self.scratch.replace("c.toml", toml(p, q));
        self.applied.reload().await
    }

    async fn read(&self, tool: &str) -> Result<String, ErrorKind> {
        let outcome = call(&self.registry, "a", tool, json!({"path": "/d/file"})).await;
        outcome.map(|output| output.message.unwrap()).map_err(|error| error.kind())
    }
}

const P_DIR: &str = "dirs = [{ host = 'p', guest = '/d' }]";
const Q_DIR: &str = "dirs = [{ host = 'q', guest = '/d' }]";

#[tokio::test]
async fn an_edit_revokes_a_grant_while_another_plugins_directory_is_missing() {
    let host = Host::new(P_DIR, Q_DIR).await;
    fs::rename(host.scratch.path("q"), host.scratch.path("away")).unwrap();
    let problem = host.edit("", Q_DIR).await.unwrap_err();
    assert_has(problem.message(), &["[plugins.q]", "cannot grant", "calls fail until"]);
    assert_eq!(
        [host.read("read").await, host.read("q_read").await],
        [Err(ErrorKind::ToolError), Err(ErrorKind::Unavailable)]
    );

    fs::rename(host.scratch.path("away"), host.scratch.path("q")).unwrap();
    until(async || host.read("q_read").await.is_ok() && host.applied.problems().is_empty()).await;
}

#[tokio::test]
async fn an_edit_revokes_a_grant_whatever_else_in_it_cannot_be_had() {
    let unset = "secrets = [{ from_env = 'TOOLCRIB_TEST_UNSET', host = 'a.test', query = 'k' }]";
    for (top, q, cause) in [
        ("", unset, "is not set"),
        ("", "dirs = [{ host = '.', guest = '/d' }]", "would expose"),
        ("ca_file = 'absent.pem'\n", "", "not trusted"),
        ("journal = true\n", "", "journal stays as it was"),
    ] {
        let host = Host::new(P_DIR, "").await;
        host.scratch
            .write("data/journal.db", "not a database, and long enough to be taken for a damaged one");
        host.scratch.replace("c.toml", format!("{top}{}", toml("", q)));
        assert_has(host.applied.reload().await.unwrap_err().message(), &[cause]);
        assert_eq!(host.read("read").await, Err(ErrorKind::ToolError), "{cause}");
        assert!(call(&host.registry, "a", "q_read", json!({"path": "/d/c.toml"})).await.is_err());
    }
}

#[tokio::test]
async fn a_deleted_or_emptied_secret_is_no_longer_sent_even_while_the_file_is_invalid() {
    let web = Web::ok().await;
    let url = web.url("");
    let host = Host::new(
        &format!(
            "hosts = ['{url}']\nsecrets = [{{ from_file = 'keys/token', host = '{url}', query = 'k' }}]"
        ),
        "",
    )
    .await;
    let sends = async |target: &str| {
        until(async || {
            call(&host.registry, "a", "fetch", json!({"url": url})).await.is_ok()
                && web.take()[0].target == target
        })
        .await;
    };
    fs::remove_file(host.scratch.path("keys/token")).unwrap();
    sends("/").await;
    host.scratch.replace("keys/token", "second");
    sends("/?k=second").await;

    host.edit("no such key", "").await.unwrap_err();
    host.scratch.replace("keys/token", "\n");
    sends("/").await;
    until(async || host.applied.problems().len() == 2).await;
    assert_has(&format!("{:?}", host.applied.problems()), &["last good configuration", "no longer sent"]);
}

#[tokio::test]
async fn a_call_in_the_queue_starts_with_the_new_grants() {
    let pin = format!("{P_DIR}\nsha256 = '{}'", "0".repeat(64));
    let (narrowed, hidden) =
        (format!("{P_DIR}\nonly = ['write']"), format!("{P_DIR}\ntools.read.arguments.path = '/d/b'"));
    for (before, after, expected) in [
        (P_DIR, "", Err(ErrorKind::ToolError)),
        ("", P_DIR, Ok("found")),
        (P_DIR, &*pin, Err(ErrorKind::NotAllowed)),
        (P_DIR, &*narrowed, Err(ErrorKind::NotAllowed)),
        (P_DIR, &*hidden, Err(ErrorKind::NotAllowed)),
    ] {
        let host = Host::new(before, "").await;
        let running = start(&host.registry, "a", "q_long_sleep", json!({}));
        let waiting = start(&host.registry, "a", "read", json!({"path": "/d/file"}));
        host.edit(after, "").await.unwrap();
        drop(running);
        let outcome =
            waiting.await.unwrap().map(|output| output.message.unwrap()).map_err(|error| error.kind());
        assert_eq!(outcome, expected.map(str::to_owned), "{after}");
    }
}

#[tokio::test]
async fn a_call_that_waits_for_a_state_lock_goes_on_with_the_new_grants() {
    let web = Web::ok().await;
    let (url, hosts) = (web.url("/"), format!("hosts = ['{}']", web.url("")));
    for (after, kind) in [(P_DIR, ErrorKind::ToolError), (&*hosts, ErrorKind::NotAllowed)] {
        let host = Host::new(&format!("{P_DIR}\n{hosts}"), "").await;
        let store = SqliteState::new(host.scratch.path("data/state.db"));
        let held = store.begin("p").await.unwrap();
        let waiting =
            start(&host.registry, "a", "increment_slowly", json!({"scopes": ["session"], "url": url}));
        // With one place, this can run only once the other call has stepped aside.
        host.read("q_read").await.unwrap_err();
        host.edit(after, "").await.unwrap();
        drop(held);
        assert_eq!(waiting.await.unwrap().unwrap_err().kind(), kind);
        assert!(web.take().is_empty());
    }
}

/// Makes `path` a new FIFO, so that the test decides when a read of it ends, and what that gets.
#[cfg(target_os = "linux")]
fn put_fifo(path: &std::path::Path) {
    let next = path.with_extension("next");
    assert!(std::process::Command::new("mkfifo").arg(&next).status().unwrap().success());
    fs::rename(&next, path).unwrap();
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_text_that_was_read_before_a_reload_does_not_undo_it() {
    let host = Host::new("", "").await;
    let (path, granting) = (host.scratch.path("c.toml"), toml(P_DIR, ""));
    let await_reader = || fs::File::options().write(true).open(&path).unwrap();
    put_fifo(&path);
    let mut first = await_reader();
    put_fifo(&path);
    std::io::Write::write_all(&mut first, granting.as_bytes()).unwrap();
    drop(first);

    let mut second = await_reader();
    host.edit("", "").await.unwrap();
    put_fifo(&path);
    std::io::Write::write_all(&mut second, granting.as_bytes()).unwrap();
    drop(second);
    // The watcher reads again only once it has dealt with that text.
    let _third = await_reader();
    host.scratch.replace("c.toml", toml("", ""));
    assert_eq!(host.read("read").await, Err(ErrorKind::ToolError));
}

/// Each read of a FIFO gets what is written for that read, so a third read would get the half-written text.
#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn a_reload_applies_the_text_that_it_saw_become_stable() {
    let host = Host::new("", "").await;
    let path = host.scratch.path("c.toml");
    put_fifo(&path);
    for _ in 0..2 {
        let mut reader_is_there = fs::File::options().write(true).open(&path).unwrap();
        put_fifo(&path);
        std::io::Write::write_all(&mut reader_is_there, toml(P_DIR, "").as_bytes()).unwrap();
    }
    until(async || host.read("read").await.is_ok()).await;
    // This releases any further read, so that the runtime can shut down.
    let last = fs::File::options().read(true).write(true).open(&path).unwrap();
    host.scratch.replace("c.toml", toml(P_DIR, ""));
    drop(last);
}
