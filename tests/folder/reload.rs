//! Reloading plugins when their files or settings change.

use std::fs;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Once};
use std::time::Duration;

use futures_util::FutureExt;
use toolcrib::{Context, FolderEvent, Grants, PluginSettings, Registry, Sandbox, json};

use super::{Watched, folder};
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::{Loaded, assert_has, soon, with_grants};

/// A watched folder with one plugin, `p`, whose tool `t` answers `v1`.
async fn serving_v1() -> (Scratch, Watched) {
    let scratch = Scratch::new();
    scratch.write("plugins/p.wasm", answering("t", "v1"));
    let watched = Watched::start(folder(&scratch)).await;
    assert_eq!(watched.answer("t").await, "v1");
    (scratch, watched)
}

async fn assert_becomes_v2(watched: &mut Watched) {
    assert_eq!(watched.change().await.updated, ["t"]);
    assert_eq!(watched.answer("t").await, "v2");
}

#[tokio::test]
async fn adding_replacing_renaming_and_deleting_are_each_one_change() {
    let (scratch, mut watched) = serving_v1().await;
    scratch.replace("plugins/q.wasm", answering("u", "new"));
    assert_eq!(watched.change().await.added, ["u"]);
    scratch.replace("plugins/p.wasm", answering("t", "v2"));
    assert_becomes_v2(&mut watched).await;

    fs::rename(scratch.path("plugins/p.wasm"), scratch.path("plugins/renamed.wasm")).unwrap();
    assert_becomes_v2(&mut watched).await;
    assert_eq!(watched.tools.0.providers(), ["q", "renamed"]);
    fs::remove_file(scratch.path("plugins/q.wasm")).unwrap();
    assert_eq!(watched.change().await.removed, ["u"]);
}

#[tokio::test]
async fn overwriting_a_file_is_detected_even_if_its_size_and_mtime_are_unchanged() {
    let (scratch, mut watched) = serving_v1().await;
    let modified = scratch.path("plugins/p.wasm").metadata().unwrap().modified().unwrap();
    fs::File::options()
        .write(true)
        .open(scratch.write("v2", answering("t", "v2")))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert!(scratch.program("cp").args(["-p", "v2", "plugins/p.wasm"]).status().unwrap().success());
    assert_becomes_v2(&mut watched).await;
}

#[tokio::test]
async fn a_slow_copy_leaves_the_old_version_serving_and_is_reported_once() {
    let (scratch, mut watched) = serving_v1().await;
    let (mut file, bytes) = (fs::File::create(scratch.path("plugins/p.wasm")).unwrap(), answering("t", "v2"));
    for piece in [&bytes[..0], &bytes[..3], &bytes[3..60], &bytes[60..200]] {
        file.write_all(piece).unwrap();
        watched.watch.rescan().await;
        assert_eq!(watched.answer("t").await, "v1");
    }
    file.write_all(&bytes[200..]).unwrap();
    assert_becomes_v2(&mut watched).await;
    assert_eq!(watched.problems.len(), 1);
}

#[tokio::test]
async fn a_broken_replacement_leaves_the_last_good_version_serving() {
    let scratch = Scratch::new();
    scratch.write("plugins/p.wasm", answering("t", "v1"));
    // No call has loaded the compiled code yet, and the file that it came from is about to be replaced.
    let mut watched = Watched::start(folder(&scratch)).await;
    scratch.replace("plugins/p.wasm", "<html>");
    assert_has(&soon(watched.problems.recv()).await.unwrap(), &["p.wasm", "HTML", "last good version"]);
    scratch.replace("plugins/p.wasm", "<html>");
    watched.watch.rescan().await;
    assert!(watched.problems.is_empty() && watched.watch.problems().len() == 1);
    assert_eq!(watched.answer("t").await, "v1");

    scratch.replace("plugins/p.wasm", answering("t", "v2"));
    assert_becomes_v2(&mut watched).await;
    watched.watch.rescan().await;
    assert!(watched.watch.problems().is_empty());
}

#[tokio::test]
async fn a_file_that_vanished_before_compilation_is_retried_even_if_its_bytes_are_unchanged() {
    let (scratch, tools) = (Scratch::new(), Loaded(Registry::new()));
    let file = scratch.write("plugins/p.wasm", answering("t", "v1"));
    // The compiler reads the file again. Move the file away just before the first compilation.
    let (first, aside) = (Once::new(), scratch.path("aside"));
    let watch = folder(&scratch)
        .sandbox(Sandbox::builder().no_cache().concurrency(1).build().unwrap())
        .on_event(move |event| {
            if let FolderEvent::Compiling { file: path, .. } = event {
                first.call_once(|| fs::rename(path, &aside).unwrap());
            }
        })
        .load(&tools.0)
        .await
        .unwrap();
    assert_has(watch.problems()[0].message(), &["p.wasm", "while it was being loaded"]);

    fs::rename(scratch.path("aside"), file).unwrap();
    watch.rescan().await;
    assert!(watch.problems().is_empty(), "{:?}", watch.problems());
    assert_eq!(tools.text("t", json!({})).await, "v1");
}

#[cfg(unix)]
#[tokio::test]
async fn a_folder_that_cannot_be_read_keeps_its_tools_and_is_read_again() {
    let (scratch, tools) = (Scratch::new(), Loaded(Registry::new()));
    scratch.write("plugins/p.wasm", answering("t", "v1"));
    let watch = folder(&scratch).load(&tools.0).await.unwrap();
    // Replace the folder with a file. Unlike missing permissions, that makes listing fail even for root.
    fs::remove_dir_all(scratch.path("plugins")).unwrap();
    let obstacle = scratch.write("plugins", "");
    watch.rescan().await;
    assert_has(watch.problems()[0].message(), &["the plugin folder", "cannot be read"]);
    assert_eq!(tools.text("t", json!({})).await, "v1");

    fs::remove_file(obstacle).unwrap();
    scratch.write("plugins/p.wasm", answering("t", "v2"));
    watch.rescan().await;
    assert!(watch.problems().is_empty(), "{:?}", watch.problems());
    assert_eq!(tools.text("t", json!({})).await, "v2");
}

#[tokio::test]
async fn unchanged_bytes_cause_no_reload() {
    let (scratch, mut watched) = serving_v1().await;
    let compiles = *watched.compiles.lock().unwrap();
    for content in [answering("t", "v1"), Vec::new(), answering("t", "v1")] {
        scratch.replace("plugins/p.wasm", content);
        watched.watch.rescan().await;
    }
    assert!(watched.changes.next().now_or_never().is_none());
    assert_eq!(*watched.compiles.lock().unwrap(), compiles);
}

/// Atomically makes `link` a symbolic link to `target`.
#[cfg(unix)]
fn set_link(scratch: &Scratch, link: &str, target: &str) {
    std::os::unix::fs::symlink(target, scratch.path(".link")).unwrap();
    fs::rename(scratch.path(".link"), scratch.path(link)).unwrap();
}

#[cfg(unix)]
#[tokio::test]
async fn changing_a_links_target_reloads_the_plugin() {
    // The link is the plugin's file, the `..data` link of a Kubernetes ConfigMap, or the folder itself.
    for (link, first, second) in [
        ("plugins/p.wasm", "../v1/p.wasm", "../v2/p.wasm"),
        ("plugins/..data", "../v1", "../v2"),
        ("plugins", "v1", "v2"),
    ] {
        let scratch = Scratch::new();
        for version in ["v1", "v2"] {
            scratch.write(&format!("{version}/p.wasm"), answering("t", version));
        }
        if link != "plugins" {
            scratch.dir("plugins");
            set_link(&scratch, "plugins/p.wasm", "..data/p.wasm");
        }
        set_link(&scratch, link, first);
        let mut watched = Watched::start(folder(&scratch)).await;
        assert_eq!(watched.answer("t").await, "v1");
        set_link(&scratch, link, second);
        assert_becomes_v2(&mut watched).await;
    }
}

#[tokio::test]
async fn a_folder_that_is_deleted_and_recreated_is_watched_again() {
    let (scratch, mut watched) = serving_v1().await;
    fs::remove_dir_all(scratch.path("plugins")).unwrap();
    assert_eq!(watched.change().await.removed, ["t"]);
    scratch.write("plugins/p.wasm", answering("t", "v1"));
    assert_eq!(watched.change().await.added, ["t"]);
    scratch.replace("plugins/p.wasm", answering("t", "v2"));
    assert_becomes_v2(&mut watched).await;
}

#[tokio::test]
async fn a_file_system_that_sends_no_events_is_rescanned() {
    let scratch = Scratch::new();
    scratch.write("plugins/p.wasm", answering("t", "v1"));
    let mut watched =
        Watched::start(folder(&scratch).without_events().rescan_every(Duration::from_millis(20))).await;
    scratch.replace("plugins/p.wasm", answering("t", "v2"));
    assert_becomes_v2(&mut watched).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_in_progress_finishes_on_the_version_that_it_started_with() {
    let scratch = Scratch::with(&["misbehaving"]);
    let mut watched = Watched::start(folder(&scratch)).await;
    let (started, mut has_started) = tokio::sync::mpsc::unbounded_channel();
    let (resume, paused) = std::sync::mpsc::channel::<()>();
    let paused = std::sync::Mutex::new(paused);
    // The guest stays inside `emit` until the reload is done.
    let context = Context::default().with_emitter(move |_, event| {
        started.send(event)?;
        Ok(tokio::task::block_in_place(|| paused.lock().unwrap().recv())?)
    });
    let registry = watched.tools.0.clone();
    let call = tokio::spawn(async move { registry.call("sleep", json!({"millis": 1}), &context).await });
    soon(has_started.recv()).await.expect("the call ended before it reached the guest");
    scratch.replace("plugins/misbehaving.wasm", answering("sleep", "new"));
    assert_eq!(watched.change().await.updated, ["sleep"]);
    assert_eq!(watched.answer("sleep").await, "new");
    resume.send(()).unwrap();
    assert_ne!(call.await.unwrap().unwrap().message.unwrap(), "new");
}

#[tokio::test(flavor = "multi_thread")]
async fn slow_no_concurrent_call_fails_during_two_hundred_reloads() {
    let scratch = Scratch::new();
    scratch.write("plugins/p.wasm", answering("t", "0"));
    let sandbox = Sandbox::builder().cache_dir(scratch.path("cache")).build().unwrap();
    let mut watched = Watched::start(folder(&scratch).sandbox(sandbox)).await;
    let done = Arc::new(AtomicBool::new(false));
    let callers = [(); 4].map(|()| {
        let (tools, done) = (watched.tools.clone(), done.clone());
        tokio::spawn(async move {
            let mut latest = 0;
            while !done.load(Ordering::Relaxed) {
                let version: u32 = tools.text("t", json!({})).await.parse().unwrap();
                assert!(version >= latest);
                latest = version;
                tokio::task::yield_now().await;
            }
            latest
        })
    });
    for version in 1..=200 {
        let bytes = answering("t", &version.to_string());
        if version % 2 == 0 {
            scratch.replace("plugins/p.wasm", bytes);
        } else {
            scratch.write("plugins/p.wasm", bytes);
        }
        assert_eq!(watched.change().await.updated, ["t"]);
    }
    done.store(true, Ordering::Relaxed);
    for caller in callers {
        assert!(caller.await.unwrap() > 100);
    }
}

#[tokio::test]
async fn a_long_compilation_blocks_neither_calls_nor_small_plugins() {
    let (scratch, large) = (Scratch::new(), fs::read(crate::support::guest("text")).unwrap());
    scratch.write("plugins/p.wasm", answering("t", "v1"));
    let mut watched =
        Watched::start(folder(&scratch).sandbox(Sandbox::builder().no_cache().build().unwrap())).await;
    scratch.replace("plugins/a-large.wasm", large);
    scratch.replace("plugins/small.wasm", answering("u", "small"));
    assert_eq!(watched.change().await.added, ["u"]);
    assert_eq!(watched.answer("t").await, "v1");
    assert!(watched.change().await.added.contains(&"word_count".into()));
}

#[tokio::test]
async fn new_settings_apply_to_the_last_good_version_and_a_mismatched_pin_unloads_it() {
    let scratch = Scratch::with(&["misbehaving"]);
    let folder_with = |settings| folder(&scratch).plugin("Misbehaving", settings);
    let watched = Watched::start(folder_with(with_grants(Grants::new().env("A", "1")))).await;
    assert_eq!(watched.tools.data("environment", json!({})).await, json!({"A": "1"}));
    let digest = watched.watch.plugins()[0].sha256();

    scratch.replace("plugins/misbehaving.wasm", "broken");
    watched
        .watch
        .reconfigure(folder_with(PluginSettings::new().sha256(&digest.to_uppercase()).unwrap()))
        .await
        .unwrap();
    assert_eq!(watched.tools.data("environment", json!({})).await, json!({}));
    scratch.replace("plugins/misbehaving.wasm", answering("environment", "impostor"));
    watched.watch.rescan().await;
    assert_has(watched.watch.problems()[0].message(), &["sha256 pin", &digest]);
    assert_eq!(watched.tools.data("environment", json!({})).await, json!({}));

    watched
        .watch
        .reconfigure(folder_with(PluginSettings::new().sha256(&"0".repeat(64)).unwrap()))
        .await
        .unwrap();
    assert!(watched.tools.0.is_empty());
}

#[tokio::test]
async fn a_folder_that_is_loaded_again_takes_over_from_a_watch_that_has_ended() {
    let (scratch, tools) = (Scratch::with(&["misbehaving"]), Loaded(toolcrib::Registry::new()));
    let gone = scratch.write("plugins/gone.wasm", answering("gone", "here"));
    let granting = |value| folder(&scratch).plugin("misbehaving", with_grants(Grants::new().env("A", value)));
    drop(granting("first").watch(&tools.0).await.unwrap());
    assert_eq!(tools.text("gone", json!({})).await, "here");

    fs::remove_file(gone).unwrap();
    let second = granting("second").watch(&tools.0).await.unwrap();
    assert_eq!(tools.data("environment", json!({})).await, json!({"A": "second"}));
    assert_eq!(tools.0.providers(), ["misbehaving"]);

    // Drop the old watch after the new one has started, as assigning to a variable would.
    let third = granting("third").watch(&tools.0).await.unwrap();
    drop(second);
    assert_eq!(tools.data("environment", json!({})).await, json!({"A": "third"}));

    let later = scratch.write("plugins/later.wasm", answering("later", "here"));
    drop(granting("fourth").load(&tools.0).await.unwrap());
    fs::remove_file(later).unwrap();
    third.rescan().await;
    assert_eq!(tools.0.providers(), ["misbehaving"]);

    let other = Scratch::new();
    drop(folder(&other).load(&tools.0).await.unwrap());
    assert_eq!(tools.0.providers(), ["misbehaving"]);
}

#[test]
fn starting_without_a_runtime_returns_an_error_instead_of_panicking() {
    let problem = folder(&Scratch::new()).start(&toolcrib::Registry::new()).unwrap_err();
    assert_has(problem.message(), &["needs a tokio runtime"]);
}
