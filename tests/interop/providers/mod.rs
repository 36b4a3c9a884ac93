//! Declarations and results against the types in the providers' official Python SDKs.

use std::io::Write;
use std::process::{Command, Stdio};

use toolcrib::{Error, Output, Registry, ToolResult, Value, json};

use crate::formats::Dialect::{self, *};
use crate::formats::results::with_attachments;
use crate::formats::{echo, object_with_v, tree};
use crate::schema::generate::{any_schema, samples};
use crate::support::repository;

/// For each case, why the SDK rejects it, or `None` if it is valid.
fn faults(cases: &[Value]) -> Vec<Option<String>> {
    let python = repository().join("target/venvs/providers/bin/python");
    assert!(
        python.exists(),
        "the providers' SDKs are missing: install tests/interop/providers/requirements.txt in a venv at target/venvs/providers"
    );
    let mut command = Command::new(python);
    let mut child = command
        .args(["-c", include_str!("sdk_types.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let written = child.stdin.take().unwrap().write_all(&serde_json::to_vec(cases).unwrap());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && written.is_ok(), "the check failed to run; see its standard error");
    serde_json::from_slice(&output.stdout).unwrap()
}

#[test]
fn declarations_replies_and_results_match_the_official_sdks() {
    let registry = Registry::from_tools([
        echo("notes.add", tree()),
        echo("none", json!({})),
        echo("any", object_with_v(json!({}))),
    ])
    .unwrap();
    let generated = samples(60, any_schema()).into_iter().enumerate();
    let registered = generated
        .filter(|(n, schema)| registry.register(echo(&format!("t{n}"), schema.clone())).is_ok())
        .count();
    assert!(registered > 40, "only {registered} of 60 generated schemas were registered");
    let outcomes = [
        Ok(Output::default()),
        Ok(Output::text("Hi.").with_data(json!({"a": [1]})).with_instruction("Be brief.")),
        Ok(with_attachments()),
        Err(Error::from_output(with_attachments())),
    ];
    let results = outcomes.map(|outcome| ToolResult::new("c0", "notes.add", outcome));

    let case = |dialect: Dialect, part: &str, value: Value| json!({"provider": format!("{dialect:?}"), "part": part, "value": value});
    let good = Dialect::ALL.into_iter().flat_map(|dialect| {
        [
            case(dialect, "tools", dialect.format().tools(&registry).tools),
            case(dialect, "reply", dialect.reply(&[("none", json!({}))])),
            case(dialect, "results", dialect.format().results(&registry, &results)),
        ]
    });
    // These show that the check can fail.
    let declaring = |schema: Value| json!([{"functionDeclarations": [{"name": "a", "parameters": object_with_v(schema)}]}]);
    let bad = [
        case(
            Chat,
            "results",
            json!([{"role": "tool", "tool_call_id": "1", "content": "", "is_error": true}]),
        ),
        case(Responses, "tools", json!([{"type": "function", "name": "a", "parameters": {}}])),
        case(
            Claude,
            "results",
            json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [{"type": "audio"}]}]}),
        ),
        case(Google, "tools", declaring(json!({"type": "string", "const": "a"}))),
        case(Live, "tools", declaring(json!({"type": "text"}))),
    ];
    let cases: Vec<_> = bad.iter().cloned().chain(good).collect();
    let faults = faults(&cases);
    assert_eq!(faults.len(), cases.len());
    for (case, fault) in cases.iter().zip(faults) {
        assert_eq!(fault.is_some(), bad.contains(case), "{} {}: {fault:?}", case["provider"], case["part"]);
    }
}
