//! The `list`, `search` and `check` subcommands, and the help.

use toolcrib::json;

use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};
use crate::support::tiny::{Tiny, answering};

#[test]
fn list_prints_every_format() {
    let scratch = Scratch::with(&["text"]);
    scratch.write("c.toml", "[plugins.text.tools.word_count.traits]\ndeprecated = true\nprompt_instruction = 'Count, never guess.'");
    let list =
        |arguments: &[&str]| scratch.run(&[&["--config", "c.toml", "list"], arguments].concat()).exits(0);
    assert_has(&list(&[]).stdout, &["TOOL", "word_count", "(deprecated)"]);
    assert_has(
        &list(&["--format", "prompt"]).stdout,
        &["[ACTIVE TOOLS & USAGE RULES]\n", "- word_count: Count, never guess."],
    );
    for (format, pointer) in [
        ("json", "/0/name"),
        ("openai", "/0/function/name"),
        ("openai-responses", "/0/name"),
        ("anthropic", "/0/name"),
        ("gemini", "/0/functionDeclarations/0/name"),
        ("gemini-live", "/0/functionDeclarations/0/name"),
    ] {
        assert_eq!(
            list(&["--format", format]).json().pointer(pointer),
            Some(&json!("change_case")),
            "{format}"
        );
    }
    assert_eq!(list(&["--format", "openai", "--strict"]).json()[0]["function"]["strict"], true);
    assert_eq!(
        scratch.run(&["search", "counting", "words", "--json"]).exits(0).json()[0]["name"],
        "word_count"
    );
}

#[test]
fn exceeding_a_providers_tool_limit_is_reported_and_every_tool_is_still_listed() {
    let scratch = Scratch::new();
    for number in 0..129 {
        scratch.write(&format!("plugins/p{number}.wasm"), answering("t", "ok"));
    }
    scratch.write(
        "c.toml",
        (0..129).map(|number| format!("plugins.p{number}.prefix = 'p{number}'\n")).collect::<String>(),
    );
    let ran = scratch.run(&["--config", "c.toml", "list", "--format", "openai"]).exits(1);
    assert_eq!(ran.json().as_array().unwrap().len(), 129);
    assert_has(&ran.stderr, &["128"]);
}

#[test]
fn a_bad_file_makes_check_fail_but_not_list() {
    let scratch = Scratch::new();
    assert_has(&scratch.run(&["list"]).exits(0).stderr, &["does not exist", "toolcrib new"]);
    scratch.write(
        "plugins/good.wasm",
        Tiny { description: "\x1b]0;title\x07".into(), ..Tiny::default() }.build(),
    );
    scratch.write("plugins/bad.wasm", "");
    for (command, status) in [("list", 0), ("check", 1)] {
        let ran = scratch.run(&[command]).exits(status);
        assert_eq!(ran.stderr, "error: bad.wasm is empty\n  help: copy or download it again\n");
        assert!(ran.stdout.contains("tiny") && !ran.stdout.contains('\x1b'));
    }
    assert_has(&scratch.run(&["check", "plugins/good.wasm"]).exits(0).stdout, &["ok good"]);
    assert_has(&scratch.run(&["check", "absent.wasm"]).exits(1).stderr, &["absent.wasm does not exist"]);
}

#[test]
fn check_names_a_failing_server_once_at_any_log_level() {
    let scratch = Scratch::new();
    scratch.write("c.toml", "[mcp.broken]\ncommand = ['./absent']");
    for level in ["off", "error", "warn", "info"] {
        let mut check = scratch.command(&["--config", "c.toml", "check"]);
        let stderr = run(check.env("TOOLCRIB_LOG", level), b"").exits(1).stderr;
        assert_eq!(stderr.lines().filter(|line| line.contains("broken")).count(), 1, "{level}: {stderr}");
    }
}

#[test]
fn check_fills_the_cache_for_a_host_that_never_compiles() {
    let scratch = Scratch::new();
    scratch.write("plugins/p.wasm", answering("t", "ok"));
    scratch.write("c.toml", "precompiled_only = true");
    let run_with_config = |arguments: &[&str]| {
        scratch.run(&[&["--config", "c.toml", "--cache-dir", "cache"], arguments].concat())
    };
    assert_has(&run_with_config(&["call", "t"]).exits(1).stderr, &["p.wasm is not in the compile cache"]);
    run_with_config(&["check"]).exits(0);
    run_with_config(&["call", "t"]).exits(0);
}

#[test]
fn help_has_examples_and_shells_get_completions() {
    let scratch = Scratch::new();
    for command in ["list", "call", "dispatch", "search", "serve", "check", "new", "build", "calls"] {
        assert_has(
            &scratch.run(&[command, "--help"]).exits(0).stdout,
            &["Example", &format!("toolcrib {command}")],
        );
    }
    assert_has(&scratch.run(&["completions", "bash"]).exits(0).stdout, &["--cache-dir"]);
}
