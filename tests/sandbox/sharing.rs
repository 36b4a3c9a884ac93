//! Code that plugins have in common.

use std::fs;
use std::path::PathBuf;

use toolcrib::{PluginSettings, Sandbox, SandboxBuilder, json};

use super::cache::{builder, entries};
use crate::support::heavy::{LIBRARY_SIZE, filler, large, with_first_function};
use crate::support::scratch::Scratch;
use crate::support::tiny::Tiny;
use crate::support::{Loaded, assert_has};

/// The one entry that has no manifest.
fn shared_entry(scratch: &Scratch) -> PathBuf {
    let mut found = entries(scratch);
    found.retain(|entry| memchr::memmem::find(&fs::read(entry).unwrap(), b"\"definitions\"").is_none());
    assert_eq!(found.len(), 1, "{found:?}");
    found.remove(0)
}

fn answering(answer: &str) -> Vec<u8> {
    large(Tiny { answer: answer.into(), ..Tiny::default() })
}

async fn call(sandbox: &Sandbox, plugin: Vec<u8>) -> String {
    Loaded::bytes(sandbox, "tiny", plugin, PluginSettings::new()).await.text("tiny", json!({})).await
}

async fn refusal(builder: SandboxBuilder, plugin: Vec<u8>) -> String {
    builder.build().unwrap().load("tiny", plugin, &PluginSettings::new()).await.unwrap_err().to_string()
}

#[tokio::test]
async fn plugins_that_differ_only_in_their_data_share_their_code_and_nothing_else() {
    let scratch = Scratch::new();
    let sandbox = builder(&scratch).build().unwrap();
    // It traps if it sees what an earlier call wrote to a global, the table or the memory.
    let plugin = |answer: &str| {
        large(Tiny {
            answer: answer.into(),
            module: "(global $g (mut i32) (i32.const 0)) (table $t 0 funcref)".into(),
            on_execute: "(if (i32.or (i32.or (global.get $g) (table.size $t)) (i32.load (i32.const 0))) (then unreachable))
                (global.set $g (i32.const 1)) (drop (table.grow $t (ref.null func) (i32.const 1)))
                (i32.store (i32.const 0) (i32.const 1))"
                .into(),
            ..Tiny::default()
        })
    };
    // The long answer needs a larger memory, which must not make the code differ.
    let answers = ["one".to_owned(), "two".to_owned(), "\0".repeat(200_000)];
    let mut plugins = Vec::new();
    for answer in &answers {
        plugins.push(Loaded::bytes(&sandbox, "tiny", plugin(answer), PluginSettings::new()).await);
    }
    for (plugin, answer) in plugins.iter().zip(&answers).cycle().take(6) {
        assert!(plugin.text("tiny", json!({})).await == *answer);
    }
    assert_eq!(entries(&scratch).len(), answers.len() + 1);
    assert!(sandbox.load("tiny", plugin("one"), &PluginSettings::new()).await.unwrap().imports().is_empty());
}

#[tokio::test]
async fn a_library_that_imports_its_memory_is_shared_between_different_programs() {
    let scratch = Scratch::new();
    let sandbox = builder(&scratch).build().unwrap();
    let library = r#"(core module $library (import "env" "memory" (memory 1)) (func))
        (core module $env (memory (export "memory") 1)) (core instance $env (instantiate $env))
        (core instance (instantiate $library (with "env" (instance $env))))"#;
    for on_execute in ["", "nop"] {
        let tiny = Tiny { imports: library.into(), on_execute: on_execute.into(), ..Tiny::default() };
        assert_eq!(call(&sandbox, with_first_function(&tiny.build(), &filler(LIBRARY_SIZE))).await, "ok");
    }
    assert_eq!(entries(&scratch).len(), 3);
}

#[tokio::test]
async fn many_plugins_can_wait_for_the_same_code() {
    let scratch = Scratch::new();
    let sandbox = builder(&scratch).build().unwrap();
    let answers: Vec<_> = (0..12).map(|number| number.to_string()).collect();
    let calls = answers.iter().map(|answer| call(&sandbox, answering(answer)));
    assert_eq!(futures_util::future::join_all(calls).await, answers);
    assert_eq!(entries(&scratch).len(), 13);
}

#[tokio::test]
async fn shared_code_that_is_missing_or_damaged_is_compiled_again_unless_compiling_is_off() {
    let (scratch, plugin) = (Scratch::new(), answering("a"));
    let precompiled_only = builder(&scratch).precompiled_only(true);
    call(&builder(&scratch).build().unwrap(), plugin.clone()).await;
    assert_eq!(call(&precompiled_only.clone().build().unwrap(), plugin.clone()).await, "a");
    let entry = shared_entry(&scratch);

    let mut damaged = fs::read(&entry).unwrap();
    damaged[5000] ^= 1;
    fs::write(&entry, damaged).unwrap();
    let listed =
        precompiled_only.clone().build().unwrap().load("a", plugin.clone(), &PluginSettings::new()).await;
    assert_has(listed.unwrap().prepare().await.unwrap_err().message(), &["compiling is turned off"]);
    assert_eq!(call(&builder(&scratch).build().unwrap(), plugin.clone()).await, "a");
    assert_eq!(call(&precompiled_only.clone().build().unwrap(), plugin.clone()).await, "a");

    fs::remove_file(&entry).unwrap();
    assert_has(&refusal(precompiled_only.clone(), plugin.clone()).await, &["compiling is turned off"]);
    assert_eq!(call(&builder(&scratch).build().unwrap(), plugin.clone()).await, "a");
    assert_eq!(call(&precompiled_only.build().unwrap(), plugin).await, "a");
}

#[tokio::test]
async fn shared_code_is_written_again_if_the_cache_was_emptied_while_it_was_loaded() {
    let scratch = Scratch::new();
    let sandbox = builder(&scratch).build().unwrap();
    let first = Loaded::bytes(&sandbox, "tiny", answering("a"), PluginSettings::new()).await;
    first.text("tiny", json!({})).await;
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    call(&sandbox, answering("b")).await;
    assert_eq!(call(&builder(&scratch).precompiled_only(true).build().unwrap(), answering("b")).await, "b");
}

#[tokio::test]
async fn eviction_keeps_shared_code_while_it_is_in_use_and_no_longer() {
    let scratch = Scratch::new();
    call(&builder(&scratch).build().unwrap(), answering("0")).await;
    let (shared, size) = (shared_entry(&scratch), |entry: &PathBuf| entry.metadata().unwrap().len());
    let room_for_one_plugin = builder(&scratch).cache_size(entries(&scratch).iter().map(size).sum());
    // The shared entry is the oldest each time.
    for answer in ["1", "2"] {
        assert_eq!(call(&room_for_one_plugin.clone().build().unwrap(), answering(answer)).await, answer);
        assert!(shared.exists() && entries(&scratch).len() == 2);
    }
    call(&room_for_one_plugin.build().unwrap(), Tiny::default().build()).await;
    assert!(!shared.exists());
}

#[tokio::test]
async fn sharing_needs_no_cache() {
    let sandbox = Sandbox::builder().no_cache().concurrency(2).build().unwrap();
    let first = Loaded::bytes(&sandbox, "tiny", answering("a"), PluginSettings::new()).await;
    assert_eq!([call(&sandbox, answering("b")).await, first.text("tiny", json!({})).await], ["b", "a"]);
}

#[tokio::test]
async fn a_module_that_cannot_be_taken_apart_runs_whole() {
    let reads_its_data = Tiny {
        module: r#"(data $late "OK")"#.into(),
        on_execute: "(memory.init $late (i32.load (i32.const 40)) (i32.const 0) (i32.const 2))".into(),
        ..Tiny::default()
    };
    let two_memories = Tiny { module: "(memory 1)".into(), ..Tiny::default() };
    let has_the_name =
        Tiny { imports: r#"(import "toolcrib-shared-module0" (instance))"#.into(), ..Tiny::default() };
    for (tiny, answer) in [(reads_its_data, "OK"), (two_memories, "ok"), (has_the_name, "ok")] {
        let scratch = Scratch::new();
        assert_eq!(call(&builder(&scratch).build().unwrap(), large(tiny)).await, answer);
        assert_eq!(entries(&scratch).len(), 1);
    }
}

#[tokio::test]
async fn sharing_lets_in_no_plugin_that_would_be_refused_whole() {
    let scratch = Scratch::new();
    let cases = [
        (
            Tiny { imports: r#"(import "toolcrib-shared-module0" (core module))"#.into(), ..Tiny::default() },
            "imports `toolcrib-shared-module0`, which this host does not provide",
        ),
        (
            Tiny { module: "(table 1 funcref)".repeat(13), ..with_tables(12) },
            "needs more than one instance may have",
        ),
        (Tiny { on_execute: "i64.add".into(), ..Tiny::default() }, "is not a valid component"),
    ];
    for (tiny, words) in cases {
        assert_has(&refusal(builder(&scratch), large(tiny)).await, &[words]);
    }
}

fn with_tables(count: usize) -> Tiny {
    let module = format!("(core module $m {})", "(table 1 funcref)".repeat(count));
    let nested =
        format!("(component $c {module} (core instance (instantiate $m))) (instance (instantiate $c))");
    Tiny { imports: nested, ..Tiny::default() }
}
