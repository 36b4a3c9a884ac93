//! Guests that use WebAssembly's garbage collection or exceptions run under the same limits.

use toolcrib::{ErrorKind, PluginSettings, json};

use crate::support::tiny::Tiny;
use crate::support::{Loaded, sandbox, with_limits};

const TYPES: &str = "(type $bytes (array (mut i8))) (type $node (struct (field anyref) (field anyref)))
    (global $kept (mut anyref) (ref.null any)) (tag $oops (param i32))";

async fn running(code: &str, settings: PluginSettings) -> Loaded {
    let tiny = Tiny { module: TYPES.into(), on_execute: code.into(), ..Tiny::default() };
    Loaded::bytes(&sandbox(), "tiny", tiny.build(), settings).await
}

/// Code that runs `body` this many times. It counts in the first parameter of `execute`.
fn repeated(times: u32, body: &str) -> String {
    format!(
        "(local.set 0 (i32.const {times}))
        (loop $again {body} (br_if $again (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))"
    )
}

fn small_memory() -> PluginSettings {
    with_limits(|limits| limits.memory = 8 << 20)
}

#[tokio::test]
async fn garbage_is_collected_and_an_exception_is_caught() {
    let garbage = repeated(1000, "(drop (array.new_default $bytes (i32.const 100000)))");
    let caught = repeated(
        1000,
        "(block $caught (try_table (catch_all $caught) (throw $oops (i32.const 7))) unreachable)",
    );
    for code in [garbage, caught] {
        assert_eq!(running(&code, small_memory()).await.text("tiny", json!({})).await, "ok");
    }
}

#[tokio::test]
async fn the_heap_counts_against_the_memory_limit() {
    let keep = "(global.set $kept (struct.new $node (global.get $kept) (array.new_default $bytes (i32.const 100000))))";
    for code in [repeated(1000, keep), "(drop (array.new_default $bytes (i32.const 1000000000)))".into()] {
        running(&code, small_memory()).await.fails("tiny", json!({}), ErrorKind::OutOfMemory, "8 MiB").await;
    }
}

#[tokio::test]
async fn allocating_and_throwing_use_fuel() {
    let allocate = repeated(20, "(drop (array.new $bytes (i32.const 1) (i32.const 1000000)))");
    let throw = "(loop $again (try_table (catch_all $again) (throw $oops (i32.const 7))))";
    for code in [&allocate, throw] {
        let plugin = running(code, with_limits(|limits| limits.fuel = 100_000)).await;
        plugin.fails("tiny", json!({}), ErrorKind::OutOfFuel, "fuel").await;
    }
}

#[tokio::test]
async fn an_uncaught_exception_is_a_trap() {
    let plugin = running("(throw $oops (i32.const 7))", PluginSettings::new()).await;
    plugin.fails("tiny", json!({}), ErrorKind::Trap, "exception").await;
}
