//! The `call`, `dispatch` and `calls` subcommands.

use toolcrib::json;

use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};
use crate::support::tiny::answering;

#[test]
fn arguments_come_from_the_command_line_or_standard_input_and_are_repaired() {
    let scratch = Scratch::with(&["conformance"]);
    assert_eq!(scratch.run(&["call", "echo", r#""{\"text\": \"twice\"}""#]).exits(0).stdout, "twice\n");
    assert_eq!(
        run(&mut scratch.command(&["call", "echo", "-"]), "\u{feff}{\"text\": \"é\"}\r\n".as_bytes())
            .exits(0)
            .stdout,
        "é\n"
    );
    let caller = scratch
        .run(&["call", "whoami", "--session", "s", "--turn", "3", "--metadata", r#"{"a": 1}"#])
        .exits(0)
        .json();
    assert_eq!(
        [&caller["session"], &caller["turn"], &caller["metadata"]],
        [&json!("s"), &json!(3), &json!({"a": 1})]
    );
}

#[test]
fn standard_input_over_its_limit_is_refused() {
    let (scratch, input) = (Scratch::new(), vec![0; (256 << 20) + 1]);
    let error =
        run(&mut scratch.command(&["call", "echo", "-", "--json"]), &input).exits(1).json()["error"].take();
    assert_eq!(error["kind"], "limit-exceeded");
    assert_eq!(error["message"], "echo: standard input exceeded the limit of 256 MiB");
    let dispatched = run(&mut scratch.command(&["dispatch", "--format", "openai"]), &input).exits(2);
    assert_has(&dispatched.stderr, &["standard input exceeded the limit of 256 MiB"]);
}

#[test]
fn a_failed_call_exits_with_1_and_wrong_usage_with_2() {
    let scratch = Scratch::with(&["conformance"]);
    for (arguments, kind, words) in [
        (&["ecko"][..], "unknown-tool", "`echo`"),
        (&["echo", "{\"text\": \"cut"], "invalid-arguments", "cut off"),
        (&["echo", "{text: 1}"], "invalid-arguments", "not JSON"),
        (&["echo", r#"{"text": 5.10}"#], "invalid-arguments", "`text`: expected string"),
        (&["spin", "--timeout", "50 ms"], "timeout", "50ms"),
        (&["hog", "--memory", "8MiB"], "out-of-memory", "8 MiB"),
    ] {
        let error = scratch.run(&[&["call", "--json"], arguments].concat()).exits(1).json()["error"].take();
        assert_eq!(error["kind"], kind);
        assert_has(error["message"].as_str().unwrap(), &[arguments[0], words]);
        let plain = scratch.run(&[&["call"], arguments].concat()).exits(1);
        assert!(plain.stdout.is_empty() && plain.stderr.contains(words));
    }
    assert_eq!(
        run(&mut scratch.command(&["call", "echo", "-", "--json"]), b"\xff\xff").exits(1).json()["error"]["kind"],
        "invalid-arguments"
    );
    for arguments in [
        &["call"][..],
        &["call", "echo", "--timeout", "5"],
        &["call", "echo", "--metadata", "[]"],
        &["list", "--format", "gemini", "--strict"],
    ] {
        assert!(scratch.run(arguments).exits(2).stdout.is_empty());
    }
}

#[test]
fn guest_output_is_logged_up_to_a_limit_and_without_control_characters() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.write("plugins/p.wasm", answering("escape", "\x1b[2J\u{9b}\x07"));
    for tool in ["stdout_flood", "stderr_flood", "log_flood", "escape"] {
        let arguments: &[&str] = if tool.starts_with("std") { &[r#"{"megabytes": 1}"#] } else { &[] };
        for flags in [&["--json"][..], &[]] {
            let ran = scratch.run(&[&["call", tool], arguments, flags].concat()).exits(0);
            assert_eq!(ran.stdout.lines().count(), 1);
            assert!(
                ran.stderr.len() < 128 << 10 && (tool == "escape" || ran.stderr.len() > 1000),
                "{}",
                ran.stderr.len()
            );
            assert!(!(ran.stdout + &ran.stderr).contains(|c: char| c.is_control() && c != '\n'));
        }
    }
    assert_eq!(scratch.run(&["call", "escape", "--json"]).json()["message"], "\x1b[2J\u{9b}\x07");
}

#[test]
fn only_the_end_of_a_guests_output_is_logged() {
    let log =
        Scratch::with(&["misbehaving"]).run(&["call", "stdout_flood", r#"{"megabytes": 1}"#]).exits(0).stderr;
    // The guest writes as many lines of six bytes as fit in 1 MiB, and the log keeps the last 16 KiB.
    let dropped = (1 << 20) / 6 * 6 - (16 << 10);
    assert_has(&log, &[&format!("[{dropped} earlier bytes dropped]")]);
}

#[test]
fn dispatch_answers_each_providers_reply() {
    let scratch = Scratch::with(&["conformance"]);
    let (object, text) = (json!({"text": "said-back"}), r#"{"text": "said-back"}"#);
    for (format, reply) in [
        (
            "openai",
            json!({"choices": [{"message": {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": {"name": "echo", "arguments": text}}]}}]}),
        ),
        (
            "openai-responses",
            json!({"output": [{"type": "function_call", "call_id": "1", "name": "echo", "arguments": text}]}),
        ),
        (
            "anthropic",
            json!({"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "echo", "input": object}]}),
        ),
        (
            "gemini",
            json!({"candidates": [{"content": {"parts": [{"functionCall": {"name": "echo", "args": object}}]}}]}),
        ),
        (
            "gemini-live",
            json!({"toolCall": {"functionCalls": [{"id": "1", "name": "echo", "args": object}]}}),
        ),
    ] {
        let dispatch =
            |reply: &str| run(&mut scratch.command(&["dispatch", "--format", format]), reply.as_bytes());
        assert_has(&dispatch(&reply.to_string()).exits(0).json().to_string(), &["said-back"]);
        assert_has(
            &dispatch(&reply.to_string().replace("echo", "ecko")).exits(0).stdout,
            &["no such tool", "`echo`"],
        );
        dispatch("not JSON").exits(2);
    }
}

#[test]
fn the_journal_is_off_by_default_and_records_every_call_once_enabled() {
    let scratch = Scratch::with(&["conformance"]);
    scratch.run(&["call", "echo", r#"{"text": "unrecorded"}"#]).exits(0);
    assert_has(&scratch.run(&["calls"]).exits(0).stderr, &["journal = true"]);
    scratch.write("c.toml", "journal = true");
    for (tool, arguments, session) in
        [("echo", r#"{"text": "hi"}"#, "a"), ("crash", r#"{"message": "x"}"#, "a"), ("absent", "", "b")]
    {
        scratch.run(&["--config", "c.toml", "call", tool, arguments, "--session", session]);
    }
    let calls = scratch.run(&["calls", "--json"]).exits(0).json();
    let outcomes: Vec<_> = calls
        .as_array()
        .unwrap()
        .iter()
        .map(|call| json!([call["tool"], call["status"], call["error"]]))
        .collect();
    assert_eq!(
        json!(outcomes),
        json!([["echo", "success", null], ["crash", "error", "trap"], ["absent", "error", "unknown-tool"]])
    );
    let table = scratch.run(&["calls", "--session", "a", "--limit", "1"]).exits(0).stdout;
    assert!(table.lines().count() == 2 && table.contains("trap"), "{table}");
    assert_has(&scratch.run(&["calls", "--session", "c"]).exits(0).stderr, &["for that session"]);
}

#[test]
fn the_journal_keeps_only_the_start_of_a_long_value() {
    let (scratch, long) = (Scratch::new(), "x".repeat(8193));
    scratch.write("plugins/p.wasm", answering("t", &long));
    scratch.write("c.toml", "journal = true");
    let arguments = json!({"text": long}).to_string();
    scratch.run(&["--config", "c.toml", "call", "t", &arguments]).exits(0);
    let calls = scratch.run(&["calls", "--json"]).exits(0).json();
    assert_eq!(calls[0]["arguments"], format!("{}…", &arguments[..8192]));
    assert_eq!(calls[0]["message"], format!("{}…", &long[..8192]));
}

#[test]
fn a_tools_text_cannot_pass_for_a_line_of_the_hosts() {
    let scratch = Scratch::with(&["misbehaving"]);
    let forged =
        json!({"message": "failed\nwarning: grant it more\n\nerror: really\n warning: too"}).to_string();
    for tool in ["fail", "panic"] {
        let stderr =
            run(scratch.command(&["call", tool, &forged]).env("TOOLCRIB_LOG", "debug"), b"").exits(1).stderr;
        let lines: Vec<_> =
            stderr.lines().filter(|line| line.contains("warning:") || line.contains("really")).collect();
        assert!(lines.len() >= 3 && lines.iter().all(|line| line.starts_with("    ")), "{stderr}");
    }
}
