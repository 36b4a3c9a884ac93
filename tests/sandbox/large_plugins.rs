//! The short cuts that a start takes for a large plugin never give stale or damaged code.

use std::fs::{self, File};
use std::time::{Duration, Instant};

use toolcrib::{PluginSettings, SandboxBuilder, json};

use super::cache::{builder, entries};
use crate::support::heavy::large;
use crate::support::scratch::Scratch;
use crate::support::tiny::Tiny;
use crate::support::{HANG_TIMEOUT, Loaded};

/// Like a Python plugin, it has shared code, and megabytes of data of its own.
fn answering(answer: &str) -> Vec<u8> {
    large(Tiny { answer: answer.into(), padding: 5 << 20, ..Tiny::default() })
}

async fn load(builder: SandboxBuilder, plugin: &[u8]) -> Loaded {
    Loaded::bytes(&builder.build().unwrap(), "tiny", plugin.to_vec(), PluginSettings::new()).await
}

#[cfg(unix)]
fn remembered_hashes(scratch: &Scratch) -> Vec<std::path::PathBuf> {
    fs::read_dir(scratch.path("cache/hashes"))
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[tokio::test]
async fn a_first_call_never_runs_a_damaged_entry() {
    let (scratch, plugin) = (Scratch::new(), answering("intact"));
    load(builder(&scratch), &plugin).await;
    let entries = entries(&scratch);
    assert_eq!(entries.len(), 2);
    for entry in entries {
        let mut bytes = fs::read(&entry).unwrap();
        let offset = memchr::memmem::rfind(&bytes, b"intact").unwrap_or(5000);
        bytes[offset] ^= 1;
        fs::write(&entry, bytes).unwrap();
        let cannot_compile = load(builder(&scratch).precompiled_only(true), &plugin).await;
        assert!(cannot_compile.call("tiny", json!({})).await.is_err());
        assert_eq!(load(builder(&scratch), &plugin).await.text("tiny", json!({})).await, "intact");
    }
}

#[tokio::test]
async fn emptying_the_cache_s_files_between_calls_does_no_harm() {
    let (scratch, plugin) = (Scratch::new(), answering("intact"));
    let loaded = load(builder(&scratch), &plugin).await;
    for _ in 0..3 {
        assert_eq!(loaded.text("tiny", json!({})).await, "intact");
        for entry in entries(&scratch) {
            File::create(entry).unwrap();
        }
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn code_is_copied_after_the_first_call_without_waiting_for_the_second() {
    let scratch = Scratch::new();
    let loaded = load(builder(&scratch), &answering("intact")).await;
    assert_eq!(loaded.text("tiny", json!({})).await, "intact");
    let cache = scratch.path("cache").canonicalize().unwrap();
    let is_mapped =
        |name| fs::read_to_string("/proc/self/maps").unwrap().contains(cache.join(name).to_str().unwrap());
    // Linux names an unnamed file `#` and its inode.
    assert!(!is_mapped("compiled") && !is_mapped("#"));
    crate::support::soon(async {
        while !is_mapped("#") {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
}

#[cfg(unix)]
#[test]
fn a_remembered_hash_does_not_hide_an_edit_that_keeps_the_size_and_the_modification_time() {
    let scratch = Scratch::new();
    let file = scratch.write("plugins/tiny.wasm", answering("old"));
    let answer = || scratch.run(&["--cache-dir", "cache", "call", "tiny"]).exits(0).stdout;
    // A hash is remembered only once its file has been left alone for a while.
    let answer_until_remembered = |count, expected| {
        let started = Instant::now();
        while remembered_hashes(&scratch).len() < count {
            assert_eq!(answer(), expected);
            assert!(started.elapsed() < HANG_TIMEOUT, "the hash was never remembered");
            std::thread::sleep(Duration::from_millis(200));
        }
        assert_eq!(answer(), expected);
    };
    answer_until_remembered(1, "old\n");

    let modified = file.metadata().unwrap().modified().unwrap();
    fs::write(&file, answering("new")).unwrap();
    File::options().write(true).open(&file).unwrap().set_modified(modified).unwrap();
    answer_until_remembered(2, "new\n");

    for remembered in remembered_hashes(&scratch) {
        fs::write(remembered, "damaged").unwrap();
    }
    assert_eq!(answer(), "new\n");
}
