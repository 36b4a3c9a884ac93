//! Instances that are made in the pause before their call.
//!
//! Each test has one thread, so a spare is made only while the test waits. A guest here yields while it
//! starts, so a call that ends at its first poll has had a spare.

use std::future::poll_fn;
use std::pin::pin;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use toolcrib::{Dir, ErrorKind, Grants, Output, PluginSettings, Sandbox, Value, json};

use crate::mcp::client::{self, Piped};
use crate::mcp::harness::Folder;
use crate::support::scratch::Scratch;
use crate::support::tiny::Tiny;
use crate::support::{Loaded, shared_cache, soon, with_grants, with_limits};

/// Enough turns of a loop to make a guest yield.
const YIELDS: u32 = 5_000_000;
/// Functions of the host that return a number, each with its interface.
const CLOCK: [&str; 2] = ["wasi:clocks/monotonic-clock@0.2.0", "now"];
const RANDOM: [&str; 2] = ["wasi:random/random@0.2.0", "get-random-u64"];
const FUEL_LEFT: [&str; 2] = ["toolcrib:plugin/remaining@0.1.0", "fuel"];
const TIME_LEFT: [&str; 2] = ["toolcrib:plugin/remaining@0.1.0", "time-ms"];

/// A guest whose start-up code calls `import`, and then loops `times` times. A call traps unless it is the
/// instance's first.
fn guest(import: Option<[&str; 2]>, times: u32) -> Tiny {
    let (lowered, core_import, argument, call) = match import {
        Some([interface, name]) => (
            format!(
                r#"(import "{interface}" (instance $host (export "{name}" (func (result u64)))))
                (core func $f (canon lower (func $host "{name}")))"#
            ),
            r#"(import "" "f" (func $f (result i64)))"#,
            r#"(with "" (instance (export "f" (func $f))))"#,
            "(drop (call $f))",
        ),
        None => Default::default(),
    };
    Tiny {
        imports: format!(
            "{lowered} (core module $start {core_import} (start $start) (func $start (local i32) {call}
                (loop $again (br_if $again (i32.lt_u (local.tee 0 (i32.add (local.get 0) (i32.const 1))) (i32.const {times}))))))
            (core instance (instantiate $start {argument}))"
        ),
        module: "(global $calls (mut i32) (i32.const 0))".into(),
        on_execute: "(if (i32.or (global.get $calls) (i32.load (i32.const 4000))) (then unreachable))
            (global.set $calls (i32.const 1)) (i32.store (i32.const 4000) (i32.const 1))"
            .into(),
        ..Tiny::default()
    }
}

/// Other tests' plugins would take the spares of a shared sandbox.
pub fn own_sandbox() -> Sandbox {
    Sandbox::builder().cache_dir(shared_cache()).concurrency(1).build().unwrap()
}

/// Waits until the host has done whatever it does after a call.
async fn pause() {
    let metrics = tokio::runtime::Handle::current().metrics();
    soon(async {
        while metrics.num_alive_tasks() > 0 {
            tokio::task::yield_now().await;
        }
    })
    .await;
    // The host makes no spare for calls that follow each other at once.
    std::thread::sleep(std::time::Duration::from_millis(1));
}

/// Loads a plugin, and calls it as often as it takes to get a spare.
async fn used(sandbox: &Sandbox, tiny: Tiny, settings: PluginSettings) -> Loaded {
    let plugin = Loaded::bytes(sandbox, "tiny", tiny.build(), settings).await;
    for _ in 0..2 {
        call(&plugin).await;
    }
    plugin
}

/// Returns the call's output, and whether it had a spare.
async fn call(plugin: &Loaded) -> (Output, bool) {
    let (output, polls) = call_and_pause(plugin, "tiny", json!({})).await;
    (output, polls == 1)
}

/// Returns the call's output, and how often it was polled.
pub async fn call_and_pause(plugin: &Loaded, tool: &str, arguments: Value) -> (Output, usize) {
    let (mut call, mut polls) = (pin!(plugin.call(tool, arguments)), 0);
    let outcome = poll_fn(|task| (call.as_mut().poll(task), polls += 1).0).await;
    pause().await;
    (outcome.unwrap(), polls)
}

#[tokio::test]
async fn a_spare_is_new_and_its_call_pays_for_starting_it() {
    let plugin =
        Loaded::bytes(&own_sandbox(), "tiny", guest(None, YIELDS).build(), PluginSettings::new()).await;
    let mut calls = Vec::new();
    for _ in 0..5 {
        let (output, had_spare) = call(&plugin).await;
        let usage = output.usage.unwrap();
        calls.push((had_spare, usage.fuel, usage.memory));
    }
    let (_, fuel, memory) = calls[0];
    assert_eq!(calls, [false, false, true, true, true].map(|had_spare| (had_spare, fuel, memory)));
}

#[tokio::test]
async fn a_call_with_a_spare_has_its_own_limits() {
    // With any argument, it uses more fuel than a spare's start may, and then grows until that is refused.
    let on_execute = "(if (i32.gt_u (local.get 1) (i32.const 2)) (then (local.set 0 (i32.const 20000000))
        (loop $spin (br_if $spin (local.tee 0 (i32.sub (local.get 0) (i32.const 1)))))
        (loop $grow (br_if $grow (i32.ge_s (memory.grow (i32.const 16)) (i32.const 0)))) unreachable))";
    let tiny = Tiny { on_execute: on_execute.into(), ..guest(None, YIELDS) };
    let cases = [(200_000_000, ErrorKind::OutOfMemory, 255 << 20), (60_000_000, ErrorKind::OutOfFuel, 0)];
    for (fuel, kind, least_memory) in cases {
        let plugin = used(&own_sandbox(), tiny.clone(), with_limits(|limits| limits.fuel = fuel)).await;
        assert!(call(&plugin).await.1);
        let usage = plugin.fails("tiny", json!({"a": 1}), kind, "ran out").await.usage().unwrap();
        assert!(usage.fuel >= 60_000_000 && usage.memory >= least_memory, "{usage:?}");
    }
}

#[tokio::test]
async fn start_up_code_runs_early_only_if_its_call_could_not_tell() {
    let (sandbox, scratch) = (own_sandbox(), Scratch::new());
    let with_dir = || with_grants(Grants::new().dir(Dir::new(scratch.path(""), "/").unwrap()));
    let cases = [
        (guest(Some(CLOCK), YIELDS), PluginSettings::new(), true),
        (guest(Some(RANDOM), YIELDS), with_grants(Grants::new().env("A", "b")), true),
        (guest(None, YIELDS), with_dir(), true),
        (guest(Some(RANDOM), YIELDS), with_dir(), false),
        (guest(Some(FUEL_LEFT), YIELDS), PluginSettings::new(), false),
        (guest(Some(TIME_LEFT), YIELDS), PluginSettings::new(), false),
        (guest(None, 20_000_000), PluginSettings::new(), false),
    ];
    for (number, (tiny, settings, gets_spare)) in cases.into_iter().enumerate() {
        assert_eq!(call(&used(&sandbox, tiny, settings).await).await.1, gets_spare, "case {number}");
    }
}

#[tokio::test]
async fn start_up_code_that_reads_the_date_or_sets_a_timer_runs_in_its_call() {
    let date = r#"(import "wasi:clocks/wall-clock@0.2.0" (instance $host
            (type $date (record (field "seconds" u64) (field "nanoseconds" u32)))
            (export "datetime" (type $named (eq $date))) (export "now" (func (result $named)))))
        (core module $memory (memory (export "m") 1)) (core instance $memory (instantiate $memory))
        (core func $f (canon lower (func $host "now") (memory (core memory $memory "m"))))
        (core module $date (import "" "f" (func $f (param i32))) (func $start (call $f (i32.const 0))) (start $start))
        (core instance (instantiate $date (with "" (instance (export "f" (func $f))))))"#;
    let timer = r#"(import "wasi:io/poll@0.2.0" (instance $poll (export "pollable" (type (sub resource)))))
        (alias export $poll "pollable" (type $pollable))
        (import "wasi:clocks/monotonic-clock@0.2.0" (instance $host (export "pollable" (type $p (eq $pollable)))
            (export "subscribe-duration" (func (param "when" u64) (result (own $p))))))
        (core func $f (canon lower (func $host "subscribe-duration")))
        (core module $timer (import "" "f" (func $f (param i64) (result i32)))
            (func $start (drop (call $f (i64.const 1000000000)))) (start $start))
        (core instance (instantiate $timer (with "" (instance (export "f" (func $f))))))"#;
    for start in [date, timer] {
        let mut tiny = guest(None, YIELDS);
        tiny.imports += start;
        assert!(!call(&used(&own_sandbox(), tiny, PluginSettings::new()).await).await.1);
    }
}

#[test]
fn slow_the_host_gives_up_on_spares_only_after_three_in_a_row_are_late() {
    // Timers are checked after every poll, so that a late spare cannot finish before its deadline is noticed.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().event_interval(1).build();
    runtime.unwrap().block_on(async {
        let plugin = used(&own_sandbox(), guest(None, YIELDS), PluginSettings::new()).await;
        for (late, goes_on) in [(2, true), (1, true), (3, false)] {
            for _ in 0..late {
                plugin.call("tiny", json!({})).await.unwrap();
                // The spare starts, and the machine then stalls for longer than a spare may take.
                tokio::spawn(async { std::thread::sleep(std::time::Duration::from_millis(1010)) });
                pause().await;
            }
            assert_eq!([call(&plugin).await.1, call(&plugin).await.1], [false, goes_on], "{late} were late");
        }
    });
}

#[tokio::test]
async fn a_spares_directories_are_opened_when_its_call_starts() {
    let scratch = Scratch::new();
    scratch.write("granted/file", "");
    let settings = with_grants(Grants::new().dir(Dir::new(scratch.path("granted"), "/").unwrap()));
    let plugin = used(&own_sandbox(), guest(None, YIELDS), settings).await;
    assert!(call(&plugin).await.1);
    std::fs::remove_dir_all(scratch.path("granted")).unwrap();
    plugin.fails("tiny", json!({}), ErrorKind::Unavailable, "cannot be opened").await;
}

#[tokio::test]
async fn the_eight_plugins_that_were_called_last_keep_a_spare() {
    let (sandbox, mut plugins) = (own_sandbox(), Vec::new());
    for _ in 0..30 {
        plugins.push(used(&sandbox, guest(None, YIELDS), PluginSettings::new()).await);
    }
    let mut had_spare = Vec::new();
    for plugin in plugins.iter().rev().take(9) {
        had_spare.push(call(plugin).await.1);
    }
    assert_eq!(had_spare, [[true; 8].as_slice(), &[false]].concat());
}

#[tokio::test]
async fn start_up_code_that_logs_does_so_once_for_each_call() {
    let imports = r#"(import "toolcrib:plugin/context@0.1.0" (instance $host
            (type $level (enum "debug" "info" "warn" "error")) (export "level" (type $named (eq $level)))
            (export "log" (func (param "level" $named) (param "message" string)))))
        (core module $memory (memory (export "m") 1) (data (i32.const 0) "starting"))
        (core instance $memory (instantiate $memory))
        (core func $f (canon lower (func $host "log") (memory (core memory $memory "m"))))
        (core module $start (import "" "f" (func $f (param i32 i32 i32)))
            (func $start (call $f (i32.const 2) (i32.const 0) (i32.const 8))) (start $start))
        (core instance (instantiate $start (with "" (instance (export "f" (func $f))))))"#;
    let folder = Folder::with(&[]);
    std::fs::write(
        folder.path("plugins/tiny.wasm"),
        Tiny { imports: imports.into(), ..Tiny::default() }.build(),
    )
    .unwrap();
    // Listing its tools starts it too, so that is done first.
    assert!(folder.toolcrib(&["check"]).output().await.unwrap().status.success());

    let mut server =
        Piped::start(folder.toolcrib(&["serve"]).env("TOOLCRIB_LOG", "debug").stderr(Stdio::piped()));
    for id in 0..2 {
        server.ask(client::call(id, "tiny", json!({}))).await;
    }
    let (mut log, mut before) = (BufReader::new(server.child.stderr.take().unwrap()).lines(), String::new());
    while !before.contains("gets no spare instances") {
        before += &soon(log.next_line()).await.unwrap().unwrap();
    }
    assert_eq!(before.matches("tiny: starting").count(), 2, "{before}");
    assert!(before.contains("its start-up code uses something that only a call has"), "{before}");
}
