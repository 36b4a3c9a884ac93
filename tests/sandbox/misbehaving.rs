//! Guests that crash, never finish or exceed a limit. Only the call that misbehaves fails.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolcrib::ErrorKind::{self, *};
use toolcrib::{Context, Event, Grants, PluginSettings, Value, json};

use crate::support::tiny::Tiny;
use crate::support::{Loaded, assert_has, sandbox, with_grants, with_limits};

/// Asserts that each call fails as expected, and that the plugin still works afterwards. A case is a
/// tool, its arguments, the error kind, and words from the message.
async fn assert_each_fails(settings: PluginSettings, cases: &[(&str, Value, ErrorKind, &str)]) {
    let plugin = Loaded::guest("misbehaving", settings).await;
    for (tool, arguments, kind, words) in cases {
        let error = plugin.fails(tool, arguments.clone(), *kind, words).await;
        assert!(error.usage().is_some_and(|usage| usage.memory > 0), "{tool} reports no usage");
        assert!(!error.message().contains("backtrace") && !error.message().contains(".rs:"), "{error}");
    }
    assert_eq!(plugin.data("environment", json!({})).await, json!({}));
}

#[tokio::test]
async fn a_crash_is_reported_as_a_trap_with_its_cause() {
    let truncated = format!("panicked: {}…", "x".repeat(2000));
    let cases = [
        ("panic", json!({"message": "two\nlines"}), Trap, "panicked: two\nlines"),
        ("panic", json!({"message": "\x1b[2J"}), Trap, "panicked: \\u{1b}[2J"),
        ("panic", json!({"message": "x".repeat(2001)}), Trap, truncated.as_str()),
        ("recurse", json!({}), Trap, "overflowed its stack"),
        ("recurse_with_buffers", json!({}), Trap, "stack overflow"),
        ("exit_0", json!({}), Trap, "exited with status 0"),
        ("exit_1", json!({}), Trap, "exited with status 1"),
    ];
    assert_each_fails(PluginSettings::new(), &cases).await;
}

#[tokio::test]
async fn an_endless_loop_runs_out_of_fuel() {
    assert_each_fails(
        with_limits(|limits| limits.fuel = 5_000_000),
        &[("spin", json!({}), OutOfFuel, "the limit is 5000000; to raise it, set `limits.fuel`")],
    )
    .await;
}

#[tokio::test]
async fn a_call_that_does_not_run_out_of_fuel_ends_at_the_deadline() {
    let plugin = Loaded::guest(
        "misbehaving",
        with_limits(|limits| {
            limits.timeout = Duration::from_millis(200);
            limits.fuel = u64::MAX;
        }),
    )
    .await;
    for (tool, arguments) in
        [("long_sleep", json!({})), ("spin", json!({})), ("random_loop", json!({"bytes": 1 << 18}))]
    {
        plugin.fails(tool, arguments, Timeout, "200ms").await;
    }
}

#[tokio::test]
async fn memory_is_capped_and_reported() {
    let settings = with_limits(|limits| limits.memory = 32 << 20);
    assert_each_fails(
        settings.clone(),
        &[
            ("hog", json!({}), OutOfMemory, "32 MiB"),
            ("allocate", json!({"megabytes": 32}), OutOfMemory, "32 MiB"),
        ],
    )
    .await;
    let usage = Loaded::guest("misbehaving", settings)
        .await
        .call("allocate", json!({"megabytes": 24}))
        .await
        .unwrap()
        .usage
        .unwrap();
    assert!((24 << 20..32 << 20).contains(&usage.memory) && usage.fuel > 0, "{usage:?}");
}

#[tokio::test]
async fn all_memories_and_tables_count_towards_one_memory_limit() {
    let grow_or_trap = |grow: &str| format!("(if (i32.eq ({grow}) (i32.const -1)) (then unreachable))");
    let two_memories =
        grow_or_trap("memory.grow 0 (i32.const 10)") + &grow_or_trap("memory.grow 1 (i32.const 10)");
    let table = grow_or_trap("table.grow (ref.null func) (i32.const 200000)");
    for (module, on_execute) in
        [("(memory 1)", two_memories), ("(table 1 funcref)", table), ("(memory 20)", String::new())]
    {
        let bytes = Tiny { module: module.into(), on_execute, ..Tiny::default() }.build();
        let tight =
            Loaded::bytes(&sandbox(), "tiny", bytes.clone(), with_limits(|limits| limits.memory = 1 << 20))
                .await;
        tight.fails("tiny", json!({}), OutOfMemory, "1 MiB").await;
        assert_eq!(
            Loaded::bytes(&sandbox(), "tiny", bytes, PluginSettings::new())
                .await
                .text("tiny", json!({}))
                .await,
            "ok"
        );
    }
}

#[tokio::test]
async fn host_resources_used_for_a_guest_are_capped() {
    let cases = [
        ("huge_output", json!({"megabytes": 17}), LimitExceeded, "the output exceeded the limit of 16 MiB"),
        ("huge_output", json!({"megabytes": 64}), LimitExceeded, "the output exceeded 16 MiB"),
        (
            "huge_random",
            json!({"bytes": (1 << 20) + 1}),
            LimitExceeded,
            "random bytes exceeded the limit of 1 MiB",
        ),
        ("hoard_pollables", json!({}), LimitExceeded, "2048 resources"),
        ("hoard_headers", json!({"bytes": 16}), LimitExceeded, "2048 resources"),
        ("huge_header", json!({"megabytes": 1}), LimitExceeded, "32 KiB"),
        ("event_flood", json!({"count": 1001}), LimitExceeded, "1000 events"),
        ("huge_event", json!({"megabytes": 1}), LimitExceeded, "events exceeded the limit of 1 MiB"),
        ("many_attachments", json!({"count": 65}), LimitExceeded, "64 attachments"),
        ("invalid_event", json!({}), InvalidOutput, "not a JSON object"),
        ("invalid_event", json!({"text": "[]"}), InvalidOutput, "not a JSON object"),
        ("wrong_output", json!({}), InvalidOutput, "`count`: expected integer"),
    ];
    assert_each_fails(PluginSettings::new(), &cases).await;
    let plugin = Loaded::guest("misbehaving", PluginSettings::new()).await;
    for (tool, arguments) in [
        ("event_flood", json!({"count": 1000})),
        ("many_attachments", json!({"count": 64})),
        ("huge_random", json!({"bytes": 1 << 20})),
    ] {
        plugin.call(tool, arguments).await.unwrap();
    }
}

#[tokio::test]
async fn a_result_of_too_many_values_is_refused_before_it_is_parsed() {
    let plugin = Loaded::guest("conformance", with_grants(Grants::new())).await;
    let arguments = json!({"at": {"x": 0, "y": 0}, "tags": vec![""; 2_000_001], "unit": "feet"});
    let error = plugin.call("shapes", arguments).await.unwrap_err();
    assert_eq!(error.message(), "shapes: its result exceeded the limit of 2000000 JSON values");
}

#[tokio::test]
async fn a_guests_own_handles_are_capped() {
    let hoarder = r#"(component
        (type $r (resource (rep i32)))
        (core func $new (canon resource.new $r))
        (core module $m (import "" "new" (func $new (param i32) (result i32))) (func (export "f") (loop (drop (call $new (i32.const 0))) (br 0))))
        (core instance $i (instantiate $m (with "" (instance (export "new" (func $new))))))
        (func (export "hoard") (canon lift (core func $i "f"))))"#;
    let plugin =
        Loaded::bytes(&sandbox(), "hoarder", wat::parse_str(hoarder).unwrap(), PluginSettings::new()).await;
    plugin.fails("hoard", json!({}), LimitExceeded, "100000 handles").await;
}

#[tokio::test]
async fn log_and_progress_floods_are_truncated_and_the_call_succeeds() {
    let plugin = Loaded::guest("misbehaving", PluginSettings::new()).await;
    let events = Arc::new(Mutex::new(Vec::new()));
    let recorded = events.clone();
    let context = Context::default().with_emitter(move |_, event| {
        recorded.lock().unwrap().push(event);
        Ok(())
    });
    for tool in ["log_flood", "progress_flood"] {
        plugin.0.call(tool, json!({"count": 2000}), &context).await.unwrap();
    }
    let events = events.lock().unwrap();
    let log: String = events
        .iter()
        .filter_map(
            |event| if let Event::Log { message, .. } = event { Some(message.as_str()) } else { None },
        )
        .collect();
    assert!(log.len() < 80 << 10 && !log.contains(char::is_control));
    assert_has(&log, &["the log exceeded 64 KiB"]);
    assert_eq!(events.iter().filter(|event| matches!(event, Event::Progress { .. })).count(), 1000);
}

#[tokio::test]
async fn a_short_log_line_counts_as_128_bytes_and_a_long_progress_message_is_truncated() {
    let plugin = Loaded::guest("misbehaving", PluginSettings::new()).await;
    for (excess, is_truncated) in [(0, false), (1, true)] {
        let (context, mut receiver) = crate::support::context_with_events();
        let arguments = json!({"lines": 512 + excess, "characters": 1000 + excess});
        plugin.0.call("chatter", arguments, &context).await.unwrap();
        let events: Vec<_> = std::iter::from_fn(|| receiver.try_recv().ok()).collect();
        let [.., Event::Log { message: last, .. }, Event::Progress { message: Some(text), .. }] = &events[..]
        else {
            panic!("{events:?}")
        };
        assert_eq!((last.contains("the log exceeded"), text.ends_with('…')), (is_truncated, is_truncated));
        assert_eq!(text.matches('é').count(), 1000);
    }
}

#[tokio::test]
async fn arguments_and_output_have_limits_that_can_be_set() {
    let plugin = Loaded::guest(
        "conformance",
        with_limits(|limits| {
            limits.arguments = 1000;
            limits.output = 500;
        }),
    )
    .await;
    assert_eq!(plugin.text("echo", json!({"text": "x".repeat(500)})).await.len(), 500);
    plugin
        .fails(
            "echo",
            json!({"text": "x".repeat(501)}),
            LimitExceeded,
            "the output exceeded the limit of 500 bytes",
        )
        .await;
    // The limit applies to the JSON encoding: the second text has 200 characters, but escapes to 1,200 bytes.
    for text in ["x".repeat(990), "\u{1}".repeat(200)] {
        plugin
            .fails(
                "echo",
                json!({"text": text}),
                LimitExceeded,
                "the arguments exceeded the limit of 1000 bytes",
            )
            .await;
    }
}

#[tokio::test]
async fn bad_arguments_never_reach_the_guest() {
    let schema = r#"{"type": "object", "required": ["n"]}"#.into();
    let bytes = Tiny { schema, on_execute: "unreachable".into(), ..Tiny::default() }.build();
    let plugin = Loaded::bytes(&sandbox(), "tiny", bytes, PluginSettings::new()).await;
    assert!(plugin.fails("tiny", json!({}), InvalidArguments, "`n`").await.usage().is_none());
    plugin.fails("tiny", json!({"n": 1}), Trap, "unreachable").await;
}

#[tokio::test]
async fn a_guest_sees_only_the_granted_environment_variables() {
    let plugin = Loaded::guest("misbehaving", with_grants(Grants::new().env("LANG", "en"))).await;
    assert_eq!(plugin.data("environment", json!({})).await, json!({"LANG": "en"}));
}

#[tokio::test]
async fn raw_sockets_are_denied_even_for_a_granted_host() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = listener.local_addr().unwrap();
    let grants = Grants::new().host(format!("http://{address}").parse().unwrap()).allow_private(true);
    let cases = [
        ("connect", json!({"address": address}), ToolError, ""),
        ("listen", json!({"address": "127.0.0.1:0"}), ToolError, ""),
        ("bind_udp", json!({"address": "127.0.0.1:0"}), ToolError, ""),
        ("look_up", json!({"name": "localhost"}), ToolError, ""),
    ];
    assert_each_fails(with_grants(grants), &cases).await;
    assert!(listener.accept().is_err());
}

#[tokio::test]
async fn slow_a_guest_that_misbehaves_while_describing_its_tools_fails_only_its_own_load() {
    let sleeper = r#"(component
        (import "wasi:io/poll@0.2.0" (instance $poll
            (export "pollable" (type $p (sub resource))) (export "[method]pollable.block" (func (param "self" (borrow $p))))))
        (alias export $poll "pollable" (type $pollable))
        (import "wasi:clocks/monotonic-clock@0.2.0" (instance $clock
            (export "pollable" (type $p (eq $pollable))) (export "subscribe-duration" (func (param "when" u64) (result (own $p))))))
        (core func $after (canon lower (func $clock "subscribe-duration")))
        (core func $block (canon lower (func $poll "[method]pollable.block")))
        (core module $s (import "" "after" (func $after (param i64) (result i32))) (import "" "block" (func $block (param i32)))
            (func $start (call $block (call $after (i64.const 86400000000000)))) (start $start))
        (core instance (instantiate $s (with "" (instance (export "after" (func $after)) (export "block" (func $block))))))"#;
    let exiter = r#"(import "wasi:cli/exit@0.2.0" (instance $exit (export "exit" (func (param "status" (result))))))
        (core func $exit (canon lower (func $exit "exit")))
        (core module $s (import "" "exit" (func $exit (param i32))) (func $start (call $exit (i32.const 0))) (start $start))
        (core instance (instantiate $s (with "" (instance (export "exit" (func $exit))))))"#;
    let running_on_describe = |code: &str| Tiny { on_describe: code.into(), ..Tiny::default() };
    let running_on_start =
        |items: &str| Tiny { imports: items.trim_start_matches("(component").into(), ..Tiny::default() };
    for (guest, cause) in [
        (
            running_on_describe(
                "(loop (memory.fill (i32.const 100) (i32.const 0) (i32.const 60000)) (br 0))",
            ),
            "ran out of fuel",
        ),
        (
            running_on_describe(
                "(loop (br_if 0 (i32.ne (memory.grow (i32.const 100)) (i32.const -1)))) unreachable",
            ),
            "ran out of memory",
        ),
        (running_on_describe("(drop (call $name))"), "overflowed its stack"),
        (running_on_describe("unreachable"), "unreachable"),
        (running_on_start(sleeper), "did not finish within 3s"),
        (running_on_start(exiter), "exited with status 0"),
    ] {
        let settings = with_limits(|limits| {
            limits.fuel = 1;
            limits.timeout = Duration::from_millis(1);
        });
        let problem = sandbox().load("runaway", guest.build(), &settings).await.unwrap_err();
        assert_has(problem.message(), &["`runaway` failed to give its definitions", cause]);
    }
    let long_timeout = with_limits(|limits| limits.timeout = Duration::from_secs(11));
    let problem =
        sandbox().load("runaway", running_on_start(sleeper).build(), &long_timeout).await.unwrap_err();
    assert_has(problem.message(), &["did not finish within 10s"]);
    assert_eq!(
        Loaded::bytes(&sandbox(), "tiny", Tiny::default().build(), PluginSettings::new())
            .await
            .text("tiny", json!({}))
            .await,
        "ok"
    );
}

#[tokio::test]
async fn a_panic_of_any_length_keeps_the_start_of_its_message() {
    let plugin = Loaded::guest("misbehaving", toolcrib::PluginSettings::new()).await;
    for length in [10_000, 16_380, 20_000, 32_700, 1 << 20] {
        let message = format!("the cause {}", "é".repeat(length / 2));
        plugin
            .fails("panic", json!({"message": message}), toolcrib::ErrorKind::Trap, "panicked: the cause ééé")
            .await;
    }
}
