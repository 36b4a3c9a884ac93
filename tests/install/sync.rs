//! `sync` makes a folder match its lock.

use super::mock::Mock;
use super::{LOCK, answer, clone_of, contents, digest, refused};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::web::reply;

#[tokio::test(flavor = "multi_thread")]
async fn a_lock_whose_line_ends_were_converted_twice_is_read() {
    let (scratch, registry, clone) = (Scratch::new(), Mock::start().await, Scratch::new());
    scratch.run(&["add", &registry.plugin("tiny", &answering("tiny", "1"))]).exits(0);
    clone.write(LOCK, scratch.read(LOCK).replace('\n', "\r\r\n"));
    clone.run(&["sync"]).exits(0);
    assert_eq!(answer(&clone), "1");
}

#[tokio::test(flavor = "multi_thread")]
async fn it_installs_the_locked_bytes_wherever_the_tag_now_points_and_then_needs_no_network() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let sources = ["tiny", "b"].map(|name| registry.plugin(name, &answering(name, "1")));
    scratch.run(&["add", &sources[0], &sources[1]]).exits(0);
    registry.plugin("tiny", &answering("tiny", "2"));

    let clone = Scratch::new();
    // As Git checks it out on Windows.
    let lock = scratch.read(LOCK).replace('\n', "\r\n");
    clone.write(LOCK, &lock);
    let others = [("plugins/mine.wasm", "mine"), ("plugins/README.md", "read me")];
    others.iter().for_each(|(name, text)| drop(clone.write(name, text)));
    clone.write("plugins/b.wasm", "stale");
    let ran = clone.run(&["sync"]).exits(0);
    assert_has(&ran.stdout, &["replaced plugins/b.wasm", "installed plugins/tiny.wasm", "2 plugins"]);
    assert_has(&ran.stderr, &["left alone: mine.wasm"]);
    assert_eq!((answer(&clone), clone.read(LOCK)), ("1".to_owned(), lock));
    assert!(others.iter().all(|(name, text)| clone.read(name) == *text));

    let (before, _) = (contents(&clone), registry.web.take());
    clone.run(&["sync"]).exits(0);
    assert!(registry.web.received().is_empty());
    assert_eq!(contents(&clone), before);

    assert_has(&clone.run(&["sync", "--prune"]).exits(0).stdout, &["deleted plugins/mine.wasm"]);
    assert!(!clone.path("plugins/mine.wasm").exists() && clone.path("plugins/README.md").exists());
}

#[tokio::test(flavor = "multi_thread")]
async fn one_failure_installs_nothing_and_the_rest_can_be_named() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let sources = ["tiny", "gone"].map(|name| registry.plugin(name, &answering(name, "1")));
    scratch.run(&["add", &sources[0], &sources[1]]).exits(0);
    registry.intercept(|request| request.target.contains("gone").then(|| reply(404, &[], "")));
    let clone = clone_of(&scratch);
    assert!(!refused(&clone, &["check"], &["lacks `gone`, `tiny`"]).stderr.contains("toolcrib new"));
    refused(&clone, &["sync"], &["cannot fetch `gone`", "no digest `sha256:", "nothing was changed"]);
    assert_has(&clone.run(&["sync", "tinny"]).exits(2).stderr, &["the nearest is `tiny`"]);
    clone.run(&["sync", "tiny"]).exits(0);
    assert_eq!(answer(&clone), "1");
}

#[test]
fn a_source_whose_bytes_have_changed_is_refused() {
    let scratch = Scratch::new();
    assert_has(&scratch.run(&["sync"]).exits(2).stderr, &["there is no plugins/toolcrib.lock"]);
    scratch.write("tiny.wasm", answering("tiny", "1"));
    scratch.run(&["add", "tiny.wasm"]).exits(0);
    let clone = clone_of(&scratch);
    clone.write("tiny.wasm", answering("tiny", "2"));
    refused(&clone, &["sync"], &["wrong digest", "toolcrib update tiny"]);
}

#[test]
fn a_lock_that_cannot_be_trusted_is_refused_and_kept() {
    let (scratch, wasm) = (Scratch::new(), answering("tiny", "1"));
    scratch.write("tiny.wasm", &wasm);
    let entry = format!("source = 'file:../tiny.wasm'\ndigest = '{}'\n", digest(&wasm));
    for (lock, cause) in [
        (format!("version = 1\n[plugins.'../escaped']\n{entry}"), "not a plugin's id"),
        (format!("version = 1\n[plugins.Tiny]\n{entry}"), "not a plugin's id"),
        (format!("version = 1\n[plugins.tiny]\n{entry}extra = 1"), "line 5: unknown field `extra`"),
        (format!("version = 1\n<<<<<<< HEAD\n[plugins.tiny]\n{entry}=======\n>>>>>>> b"), "merge conflict"),
        ("version = 2\nplugins = 7".to_owned(), "upgrade toolcrib"),
        (String::new(), "missing field `version`"),
    ] {
        scratch.write(LOCK, lock);
        for arguments in [&["sync"][..], &["update"], &["remove", "tiny"], &["add", "tiny.wasm"]] {
            refused(&scratch, arguments, &[cause]);
        }
    }
}
