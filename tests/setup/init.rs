//! `toolcrib init`, and adding a standard plugin.

use super::{as_client, settings, toolcrib, with_package};
use crate::install::{LOCK, contents};
use crate::support::scratch::{Scratch, run};
use crate::support::{assert_has, tiny};

#[test]
fn the_printed_settings_work_from_anywhere_with_no_compile() {
    let scratch = with_package();
    scratch.write("my notes/a.txt", "needle");
    scratch.write("my notes/.env", "needle");
    let flags = ["--files", "my notes", "--write", "--host", "a.test,*.b.test", "--cache-dir", "cold"];
    let ran = toolcrib(&scratch, &[&["init", "new/home"], &flags[..]].concat()).exits(0);
    assert_has(&ran.stderr, &["compiled files", "writable, except .git", "requests to *.b.test"]);
    let client =
        |arguments: &[&str]| run(as_client(&settings(&ran), arguments).arg("--precompiled-only"), b"");

    client(&["call", "write_file", r#"{"path": "b.txt", "text": "made"}"#]).exits(0);
    assert_eq!(scratch.read("my notes/b.txt"), "made");
    assert_has(&client(&["call", "read_file", r#"{"path": "a.txt"}"#]).exits(0).stdout, &["needle"]);
    client(&["call", "read_file", r#"{"path": ".env"}"#]).exits(1);
    assert_has(&client(&["list"]).exits(0).stdout, &["word_count", "web", "read_result"]);
    let checked = client(&["check"]).exits(0);
    assert_eq!((checked.stdout.matches("read-only").count(), &*checked.stderr), (3, ""));
}

#[test]
fn a_plugin_that_could_only_refuse_is_left_out_and_its_comment_is_a_valid_grant() {
    let scratch = with_package();
    toolcrib(&scratch, &["init"]).exits(0);
    assert!(["files", "web"].iter().all(|name| !scratch.path(&format!("plugins/{name}.wasm")).exists()));
    let checked = || toolcrib(&scratch, &["check", "--config", "toolcrib.toml"]).exits(0).stdout;
    assert!(!checked().contains("/files"));

    toolcrib(&scratch, &["add", "files", "web", "--config", "toolcrib.toml"]).exits(0);
    let is_setting = |line: &&str| line.starts_with('[') || line.contains(" = ");
    let commented =
        scratch.read("toolcrib.toml").replace("~/Documents", &scratch.dir("d").display().to_string());
    let lines = commented.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
    scratch.write("toolcrib.toml", Vec::from_iter(lines).join("\n"));
    assert_has(&checked(), &["as /files", "host example.com", "calls to *"]);
}

#[test]
fn granting_the_current_folder_hides_the_configuration_and_the_plugins() {
    let scratch = with_package();
    let elsewhere = Scratch::new();
    let data = elsewhere.path("data").display().to_string();
    let ran =
        toolcrib(&scratch, &["init", "--files", ".", "--write", "--only", "files", "--data-dir", &data]);
    let settings = settings(&ran.exits(0));
    let write = |path: &str| {
        run(
            &mut as_client(
                &settings,
                &["call", "write_file", &format!(r#"{{"path": "{path}", "text": ""}}"#)],
            ),
            b"",
        )
    };
    write("a.txt").exits(0);
    write("toolcrib.toml").exits(1);
    write("plugins/new.wasm").exits(1);
}

#[test]
fn nothing_is_overwritten_and_another_plugin_gets_no_grant() {
    let scratch = with_package();
    let own = tiny::answering("mine", "ok");
    scratch.write("plugins/files.wasm", &own);
    scratch.dir("notes");
    let first = toolcrib(&scratch, &["init", "--files", "notes"]).exits(0);
    assert_has(&first.stderr, &["files.wasm is another plugin"]);
    assert_eq!(std::fs::read(scratch.path("plugins/files.wasm")).unwrap(), own);
    assert!(!scratch.read("toolcrib.toml").contains("\n[plugins.files]"));

    toolcrib(&scratch, &["remove", "text"]).exits(0);
    scratch.write("toolcrib.toml", "# mine");
    let before = contents(&scratch);
    let again = toolcrib(&scratch, &["init"]).exits(0);
    assert_has(&run(&mut as_client(&settings(&again), &["list"]), b"").exits(0).stdout, &["mine"]);
    assert_has(&toolcrib(&scratch, &["init", "--host", "a.test"]).exits(2).stderr, &["overwrites nothing"]);
    assert_eq!((contents(&scratch), &*scratch.read("toolcrib.toml")), (before, "# mine"));
}

#[test]
fn a_refused_init_leaves_nothing_behind() {
    let scratch = with_package();
    scratch.dir("data");
    std::fs::remove_file(scratch.path("package/text.wasm")).unwrap();
    for (flags, status, cause) in [
        (&["--files", "absent"][..], 2, "cannot grant absent"),
        (&["--files", "data"], 2, "expose the data directory"),
        (&["--host", "not/a/host"], 2, "not/a/host"),
        (&[], 1, "no standard plugin `text`"),
    ] {
        assert_has(&toolcrib(&scratch, &[&["init", "home"], flags].concat()).exits(status).stderr, &[cause]);
        assert!(!scratch.path("home").exists());
    }
}

#[test]
fn a_standard_plugin_is_added_by_its_name_and_updated_from_a_newer_package() {
    let scratch = with_package();
    scratch.dir("notes");
    assert_has(&toolcrib(&scratch, &["add", "notes"]).exits(0).stdout, &["added notes from standard:notes"]);
    assert!(!scratch.read(LOCK).contains("package"));
    scratch.write("package/notes.wasm", tiny::answering("notes", "newer"));
    toolcrib(&scratch, &["update"]).exits(0);
    std::fs::remove_file(scratch.path("plugins/notes.wasm")).unwrap();
    toolcrib(&scratch, &["sync"]).exits(0);
    assert_eq!(scratch.run(&["call", "notes"]).exits(0).stdout, "newer\n");

    assert_has(
        &toolcrib(&scratch, &["add", "txt"]).exits(2).stderr,
        &["the standard plugins are calculator,"],
    );
    scratch.write("json", tiny::answering("own", "ok"));
    assert_has(&toolcrib(&scratch, &["add", "json"]).exits(0).stdout, &["added json from json"]);
}
