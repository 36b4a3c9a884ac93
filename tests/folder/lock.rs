//! A host holds each file to the folder's lock.

use toolcrib::json;

use super::{Watched, folder};
use crate::install::{LOCK, digest};
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::{assert_has, soon};

fn lock_for(version: &str) -> String {
    format!("version = 1\n[plugins.tiny]\nsource = 'a'\ndigest = '{}'", digest(&answering("tiny", version)))
}

#[tokio::test(flavor = "multi_thread")]
async fn a_running_host_follows_add_update_and_remove_with_no_gap() {
    let scratch = Scratch::new();
    // As with a server that has a cache of its own, each version must be compiled.
    let sandbox = toolcrib::Sandbox::builder().no_cache().concurrency(2).build().unwrap();
    let mut watched = Watched::start(folder(&scratch).sandbox(sandbox)).await;
    for (version, arguments) in [("1", &["add", "tiny.wasm"][..]), ("2", &["update"]), ("3", &["update"])] {
        scratch.write("tiny.wasm", answering("tiny", version));
        scratch.run(arguments).exits(0);
        assert!(watched.change().await.removed.is_empty());
        assert_eq!(watched.answer("tiny").await, version);
    }
    scratch.run(&["remove", "tiny"]).exits(0);
    assert_eq!(watched.change().await.removed, ["tiny"]);
    assert!(watched.problems.is_empty());
}

#[tokio::test]
async fn bytes_that_differ_from_the_lock_never_serve() {
    let scratch = Scratch::new();
    scratch.write(LOCK, lock_for("1"));
    scratch.write("plugins/free.wasm", answering("free", "free"));
    let mut watched = Watched::start(folder(&scratch)).await;
    assert_has(&watched.problems.recv().await.unwrap(), &["lacks `tiny`", "toolcrib sync"]);

    scratch.replace("plugins/TINY.wasm", answering("tiny", "2"));
    assert_has(&soon(watched.problems.recv()).await.unwrap(), &["TINY.wasm does not match toolcrib.lock"]);
    assert!(watched.tools.call("tiny", json!({})).await.is_err());

    for (file, locked, serving) in
        [("1", "1", Some("1")), ("2", "1", Some("1")), ("2", "2", Some("2")), ("2", "3", None)]
    {
        scratch.replace("plugins/TINY.wasm", answering("tiny", file));
        scratch.replace(LOCK, lock_for(locked));
        watched.watch.rescan().await;
        assert_eq!(
            watched.tools.call("tiny", json!({})).await.ok().and_then(|it| it.message).as_deref(),
            serving
        );
        assert_eq!(watched.watch.problems().is_empty(), file == locked);
    }
    assert_eq!(watched.answer("free").await, "free");
}

#[tokio::test]
async fn an_invalid_lock_opens_nothing() {
    let scratch = Scratch::new();
    scratch.write(LOCK, lock_for("1"));
    scratch.write("plugins/tiny.wasm", answering("tiny", "1"));
    let running = Watched::start(folder(&scratch)).await;
    scratch.replace(LOCK, "<<<<<<< HEAD");
    scratch.replace("plugins/tiny.wasm", answering("tiny", "2"));
    running.watch.rescan().await;
    assert_has(&format!("{:?}", running.watch.problems()), &["merge conflict", "still in force"]);
    assert_eq!(running.answer("tiny").await, "1");

    let mut started = Watched::start(folder(&scratch)).await;
    assert_has(&started.problems.recv().await.unwrap(), &["no plugin in the folder is loaded"]);
    assert!(started.tools.0.is_empty());
    scratch.replace(LOCK, lock_for("2"));
    started.change().await;
    assert_eq!(started.answer("tiny").await, "2");
}
