//! The questions that `add` and `update` ask at a terminal.

use toolcrib::json;

use crate::install::mock::Mock;
use crate::install::{LOCK, asking};
use crate::interop::terminal::answering;
use crate::support::assert_has;
use crate::support::scratch::{Ran, Scratch, run};

fn typing(scratch: &Scratch, arguments: &str, answers: &[&str]) -> Ran {
    answering(scratch, &format!("\"$T\" {arguments}"), r"\[y/N\] |Its path: |plain text: |has it: ", answers)
}

#[tokio::test(flavor = "multi_thread")]
async fn each_need_is_offered_and_only_what_is_accepted_is_written() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let needs = json!({
        "hosts": ["api.test", "other.test", "not a host"],
        "dirs": {"guest": "/notes", "write": true},
        "secrets": [{"from_env": "API_KEY", "host": "api.test", "header": "x-key"}, "UNKNOWN_KEY"],
        "env": "UNITS",
        "calls": "word_count",
        "limits": {"memory": "1GiB"},
    });
    let source = registry.plugin("p", &asking(needs));
    let before =
        "# Ours.\r\ndir = '../plugins'   # shared\r\n\r\n[limits]\r\n  timeout = '5s'\r\n# The end.\r\n";
    scratch.write("etc/real.toml", before);
    std::os::unix::fs::symlink("real.toml", scratch.path("etc/c.toml")).unwrap();
    scratch.dir("my notes");

    let answers = ["y", "", "y", "absent", "plugins", "'my notes'", "yes", "metric", "Y", "y"];
    let shown = typing(&scratch, &format!("add {source} --config etc/c.toml"), &answers).exits(0).stdout;
    assert_has(
        &shown,
        &[
            "p: contacting",
            "plugin folder writable",
            "API_KEY is not set",
            "wrote 6 of 9",
            "\"other.test\"",
            "UNKNOWN_KEY",
        ],
    );
    let added = [
        "",
        "[plugins.p]",
        r#"hosts = ["api.test"]"#,
        r#"dirs = [{ guest = "/notes", host = "../my notes", write = true }]"#,
        r#"secrets = [{ from_env = "API_KEY", header = "x-key", host = "api.test" }]"#,
        r#"env = { UNITS = "metric" }"#,
        r#"calls = ["word_count"]"#,
        r#"limits = { memory = "1GiB" }"#,
        "",
    ];
    assert_eq!(scratch.read("etc/real.toml"), before.to_owned() + &added.join("\r\n"));
    let checked =
        run(scratch.command(&["check", "--config=etc/c.toml"]).env("API_KEY", "a-long-key"), b"").exits(0);
    assert_has(
        &checked.stdout,
        &["host api.test", "as /notes, writable", "a secret for api.test", "calls to word_count"],
    );

    // The second time, only what was declined is asked again.
    let shown = typing(&scratch, &format!("add {source} --config etc/c.toml"), &["y", ""]).exits(0).stdout;
    assert_has(&shown, &["wrote 1 of 3"]);
    assert_has(&scratch.read("etc/c.toml"), &[r#"hosts = ["api.test", "other.test"]"#]);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_update_that_asks_for_more_waits_for_a_yes() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let source = registry.plugin("p", &asking(json!({"hosts": "a.test", "dirs": "/n"})));
    scratch.dir("notes");
    assert_has(
        &typing(&scratch, &format!("add {source}"), &["y", "notes"]).exits(0).stdout,
        &["only with --config toolcrib.toml"],
    );
    assert_eq!(
        scratch.read("toolcrib.toml"),
        "[plugins.p]\nhosts = [\"a.test\"]\ndirs = [{ guest = \"/n\", host = \"notes\" }]\n"
    );

    registry
        .plugin("p", &asking(json!({"hosts": ["a.test", "b.test"], "dirs": {"guest": "/n", "write": true}})));
    let lock = scratch.read(LOCK);
    let shown = typing(&scratch, "update", &[""]).exits(1).stdout;
    assert_has(&shown, &["toolcrib.toml is not read", "+ requests to b.test", "not updated"]);
    assert_eq!(scratch.read(LOCK), lock);
    let shown = typing(&scratch, "update --config toolcrib.toml", &["y", "y", "notes"]).exits(0).stdout;
    assert_has(&shown, &["notes there now, and a path replaces that"]);
    assert_ne!(scratch.read(LOCK), lock);
    assert_has(
        &scratch.read("toolcrib.toml"),
        &[r#"["a.test", "b.test"]"#, r#"[{ guest = "/n", host = "notes", write = true }]"#],
    );
}
