//! The Go, JavaScript and Python SDKs, with the same checks that `sdks` runs on the Rust SDK.

use std::path::Path;

use toolcrib::ErrorKind::{ToolError, Trap};
use toolcrib::{PluginSettings, json};

use crate::sandbox::spares::{call_and_pause, own_sandbox};
use crate::sdks::conformance::conforms;
use crate::sdks::projects::{create_and_build, follows_its_guide};
use crate::sdks::toolcrib;
use crate::support::scratch::{Scratch, run};
use crate::support::{Loaded, assert_has, repository};

/// Builds a project of this repository into the scratch folder's plugins.
fn build(scratch: &Scratch, project: &str) -> Vec<u8> {
    run(toolcrib(scratch, &["build"]).arg(repository().join(project)), b"").exits(0);
    std::fs::read(
        scratch.path("plugins").join(Path::new(project).file_name().unwrap()).with_extension("wasm"),
    )
    .unwrap()
}

#[tokio::test]
async fn the_go_sdk_conforms() {
    conforms(build(&Scratch::new(), "tests/fixtures/conformance/go"), Trap).await;
}

#[tokio::test]
async fn gos_runtime_starts_in_the_pause_before_a_call() {
    let scratch = Scratch::new();
    run(&mut toolcrib(&scratch, &["new", "p", "--lang", "go"]), b"").exits(0);
    // So that a call with no spare yields far more often than one with a spare can.
    scratch
        .write("p/slow.go", "package main\nvar sum int\nfunc init() { for i := range 700_000 { sum += i } }");
    run(&mut toolcrib(&scratch, &["build", "p"]), b"").exits(0);
    let bytes = std::fs::read(scratch.path("plugins/p.wasm")).unwrap();
    let (plugin, mut polls) =
        (Loaded::bytes(&own_sandbox(), "p", bytes, PluginSettings::new()).await, Vec::new());
    for _ in 0..4 {
        polls.push(call_and_pause(&plugin, "greet", json!({"name": "Ada"})).await.1);
    }
    assert!(polls[1] > 10 && polls[3] <= 10, "{polls:?}");
}

#[tokio::test]
async fn the_javascript_sdk_conforms() {
    conforms(build(&Scratch::new(), "tests/fixtures/conformance/js"), ToolError).await;
}

#[tokio::test]
async fn the_python_sdk_conforms() {
    conforms(build(&Scratch::new(), "tests/fixtures/conformance/python"), ToolError).await;
}

#[test]
fn a_go_project_follows_its_guide() {
    follows_its_guide("go", "main.go", "go.md", |code| {
        let register = r#"func init() {
            toolcrib.Register(toolcrib.Tool{Name: "total_words", Description: "Counts."},
                func(ctx context.Context, in struct{ Texts []string `json:"texts"` }) (int, error) {
                    return countWords(ctx, strings.Join(in.Texts, " "))
                })
        }"#;
        code.concat().replacen("\"toolcrib\"", "\"toolcrib\"\n\"toolcrib/tools\"", 1) + register
    });
}

#[test]
fn a_new_javascript_project_builds_and_answers() {
    create_and_build("js");
}

#[test]
fn a_typescript_project_follows_its_guide() {
    follows_its_guide("ts", "index.ts", "javascript.md", |code| code.concat());
}

#[test]
fn a_python_project_follows_its_guide() {
    follows_its_guide("python", "tools.py", "python.md", |code| code[..3].concat());
}

#[test]
fn the_example_plugins_of_other_languages_build_and_answer() {
    let scratch = Scratch::new();
    for (project, tool, arguments, answer) in [
        (
            "plugins/dates",
            "time_between",
            r#"{"from": "2026-01-01", "to": "2026-03-01"}"#,
            r#""total_days":59"#,
        ),
        ("plugins/markdown", "markdown_to_html", r#"{"markdown": "*a*"}"#, "<em>a</em>"),
        ("plugins/tables", "convert_table", r#"{"table": {"text": "a,b\n1,2"}, "to": "json"}"#, r#""b""#),
    ] {
        build(&scratch, project);
        assert_has(&scratch.run(&["call", tool, arguments]).exits(0).stdout, &[answer]);
    }
}
