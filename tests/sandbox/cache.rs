//! The compile cache.

use std::fs;
use std::path::PathBuf;

use toolcrib::{PluginSettings, Sandbox, SandboxBuilder, json};

use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::{Loaded, assert_has};

pub fn builder(scratch: &Scratch) -> SandboxBuilder {
    Sandbox::builder().cache_dir(scratch.path("cache")).concurrency(2)
}

/// The paths of the files in the cache.
pub fn entries(scratch: &Scratch) -> Vec<PathBuf> {
    fs::read_dir(scratch.path("cache/compiled")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

/// Builds a sandbox, loads a plugin that answers `text`, and returns the message from calling it.
async fn load_and_call(builder: SandboxBuilder, text: &str) -> String {
    Loaded::bytes(&builder.build().unwrap(), "tiny", answering("tiny", text), PluginSettings::new())
        .await
        .text("tiny", json!({}))
        .await
}

#[tokio::test]
async fn a_second_sandbox_loads_from_the_cache_without_compiling() {
    let scratch = Scratch::new();
    let precompiled_only = builder(&scratch).precompiled_only(true);
    let refusal = precompiled_only
        .clone()
        .build()
        .unwrap()
        .load("tiny", answering("tiny", "a"), &PluginSettings::new())
        .await
        .unwrap_err();
    assert_has(&format!("{refusal:#}"), &["not in the compile cache", "toolcrib check"]);
    assert_eq!(load_and_call(builder(&scratch), "a").await, "a");
    assert_eq!(load_and_call(precompiled_only, "a").await, "a");
}

#[tokio::test]
async fn a_damaged_entry_is_compiled_again_and_never_run() {
    let scratch = Scratch::new();
    load_and_call(builder(&scratch), "other").await;
    let other = fs::read(&entries(&scratch)[0]).unwrap();
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    load_and_call(builder(&scratch), "intact").await;
    let (entry, good) = (entries(&scratch).remove(0), fs::read(&entries(&scratch)[0]).unwrap());

    let flipped = |offset: usize| {
        good.iter()
            .enumerate()
            .map(|(index, byte)| if index == offset { byte ^ 1 } else { *byte })
            .collect::<Vec<_>>()
    };
    let answer_offset = good.windows(6).rposition(|window| window == b"intact").unwrap();
    // The code, the manifest, and the manifest's length.
    let flips = [20, answer_offset, good.len() - 20, good.len() - 12].map(flipped);
    for damaged in [Vec::new(), good[..good.len() / 2].to_vec(), other].into_iter().chain(flips) {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(load_and_call(builder(&scratch), "intact").await, "intact");
        assert_eq!(load_and_call(builder(&scratch).precompiled_only(true), "intact").await, "intact");
    }
}

#[tokio::test]
async fn a_cache_that_is_unwritable_absent_or_deleted_only_costs_time() {
    let scratch = Scratch::new();
    assert_eq!(
        load_and_call(builder(&scratch).cache_dir(scratch.write("file", "").join("cache")), "a").await,
        "a"
    );
    assert_eq!(load_and_call(builder(&scratch).no_cache(), "a").await, "a");
    let plugin = Loaded::bytes(
        &builder(&scratch).build().unwrap(),
        "tiny",
        answering("tiny", "a"),
        PluginSettings::new(),
    )
    .await;
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    assert_eq!(plugin.text("tiny", json!({})).await, "a");
}

#[tokio::test]
async fn recompiling_a_deleted_entry_does_not_block_other_calls() {
    let scratch = Scratch::new();
    let sandbox = builder(&scratch).concurrency(1).queue(0).build().unwrap();
    let load =
        async |text| Loaded::bytes(&sandbox, "tiny", answering("tiny", text), PluginSettings::new()).await;
    let (lost, other) = (load("lost").await, load("other").await);
    other.text("tiny", json!({})).await;
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    let mut waiting = Box::pin(lost.text("tiny", json!({})));
    assert!(futures_util::FutureExt::now_or_never(&mut waiting).is_none());
    assert_eq!([other.text("tiny", json!({})).await, waiting.await], ["other", "lost"]);
}

#[tokio::test]
async fn the_cache_stays_within_its_size_limit() {
    let scratch = Scratch::new();
    load_and_call(builder(&scratch), "0").await;
    let cap = 3 * fs::metadata(&entries(&scratch)[0]).unwrap().len();
    for text in 1..8 {
        load_and_call(builder(&scratch).cache_size(cap), &text.to_string()).await;
    }
    assert_eq!(entries(&scratch).len(), 3);
    assert_eq!(load_and_call(builder(&scratch).precompiled_only(true), "7").await, "7");
}

#[cfg(unix)]
#[tokio::test]
async fn the_cache_is_private_and_an_entry_that_others_can_write_is_not_trusted() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    load_and_call(builder(&scratch), "a").await;
    for path in [scratch.path("cache"), scratch.path("cache/compiled"), entries(&scratch).remove(0)] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
    fs::set_permissions(&entries(&scratch)[0], fs::Permissions::from_mode(0o666)).unwrap();
    let precompiled_only = builder(&scratch).precompiled_only(true).build().unwrap();
    assert!(precompiled_only.load("tiny", answering("tiny", "a"), &PluginSettings::new()).await.is_err());
}

#[tokio::test]
async fn the_same_bytes_compile_once_in_a_sandbox() {
    let scratch = Scratch::new();
    let sandbox = builder(&scratch).build().unwrap();
    let first = Loaded::bytes(&sandbox, "first", answering("tiny", "a"), PluginSettings::new()).await;
    first.text("tiny", json!({})).await;
    // A second compile would write the entry again.
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    assert_eq!(
        Loaded::bytes(&sandbox, "second", answering("tiny", "a"), PluginSettings::new())
            .await
            .text("tiny", json!({}))
            .await,
        "a"
    );
    assert!(!scratch.path("cache").exists());
}

#[tokio::test]
async fn every_plugin_answers_when_there_are_too_many_to_keep_loaded() {
    let scratch = Scratch::new();
    let sandbox = builder(&scratch).build().unwrap();
    let mut plugins = Vec::new();
    for number in 0..140 {
        plugins.push(
            Loaded::bytes(&sandbox, "tiny", answering("tiny", &number.to_string()), PluginSettings::new())
                .await,
        );
    }
    for (number, plugin) in plugins.iter().enumerate().cycle().take(280) {
        assert_eq!(plugin.text("tiny", json!({})).await, number.to_string());
    }
}

#[test]
fn concurrent_processes_can_fill_the_same_empty_cache() {
    let scratch = Scratch::new();
    for number in 0..10 {
        scratch.write(&format!("plugins/{number}.wasm"), answering(&format!("t{number}"), "ok"));
    }
    std::thread::scope(|threads| {
        for _ in 0..4 {
            threads.spawn(|| {
                // `call` alone might exit before the other plugins have compiled.
                scratch.run(&["--cache-dir", "cache", "check"]).exits(0);
                assert_eq!(scratch.run(&["--cache-dir", "cache", "call", "t7"]).exits(0).stdout, "ok\n")
            });
        }
    });
    assert_eq!(entries(&scratch).len(), 10);
}
