//! The `new` and `build` subcommands in an empty folder, and the examples in the SDKs' guides.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::toolcrib;
use crate::support::scratch::{Scratch, run};
use crate::support::{assert_has, repository};

/// Creates and builds a project, and checks that its tool answers. Returns the scratch folder and the
/// project's name.
pub fn create_and_build(language: &str) -> (Scratch, String) {
    let (scratch, project) = (Scratch::new(), format!("My {language}"));
    run(&mut toolcrib(&scratch, &["new", &project, "--lang", language]), b"").exits(0);
    run(&mut toolcrib(&scratch, &["build", &project]), b"").exits(0);
    assert_greets(&scratch, "Hello, Ada!");
    (scratch, project)
}

fn assert_greets(scratch: &Scratch, greeting: &str) {
    assert_eq!(scratch.run(&["call", "greet", r#"{"name": "Ada"}"#]).exits(0).stdout.trim(), greeting);
}

/// Checks that a failed build keeps the last good plugin. Then builds the guide's code as the file `main`,
/// which `join` makes of its blocks, and checks that each call in the guide prints what the guide shows.
pub fn follows_its_guide(language: &str, main: &str, guide: &str, join: fn(&[&str]) -> String) {
    let (scratch, project) = create_and_build(language);
    scratch.write(&format!("{project}/{main}"), "this is ( not code");
    assert_has(&run(&mut toolcrib(&scratch, &["build", &project]), b"").exits(1).stderr, &[main]);
    assert_greets(&scratch, "Hello, Ada!");

    let guide = fs::read_to_string(repository().join("docs").join(guide)).unwrap();
    let blocks = crate::docs::blocks(&guide);
    let code = Vec::from_iter(blocks.iter().filter(|(kind, _)| *kind == blocks[0].0).map(|(_, code)| *code));
    scratch.write(&format!("{project}/{main}"), join(&code));
    run(&mut toolcrib(&scratch, &["build", &project]), b"").exits(0);
    let transcript = blocks.iter().find(|(kind, _)| *kind == "console").unwrap().1;
    let calls: Vec<_> = transcript.split("$ toolcrib call ").skip(1).collect();
    assert!(!calls.is_empty());
    for call in calls {
        let (line, expected) = call.split_once('\n').unwrap();
        let (tool, arguments) = line.split_once(' ').unwrap();
        assert_eq!(scratch.run(&["call", tool, arguments.trim_matches('\'')]).exits(0).stdout, expected);
    }

    let built = scratch.path("plugins").read_dir().unwrap().next().unwrap().unwrap().path();
    fs::rename(built, scratch.path("plugins/guide.wasm")).unwrap();
    let scratch = scratch.and(&["text"]);
    scratch.write("c.toml", "plugins.guide.calls = ['word_count']");
    let total = scratch.run(&["--config", "c.toml", "call", "total_words", r#"{"texts": ["a b", "c"]}"#]);
    assert_eq!(total.exits(0).stdout, "3\n");
}

#[test]
fn a_rust_project_follows_its_guide() {
    follows_its_guide("rust", "src/lib.rs", "rust.md", |code| {
        format!("{}mod more {{ {} }}", code[0], code[1])
    });
}

#[test]
fn new_overwrites_nothing() {
    let scratch = Scratch::new();
    scratch.write("mine/main.go", "mine");
    assert_has(&scratch.run(&["new", "mine", "--lang", "go"]).exits(1).stderr, &["main.go exists"]);
    assert_eq!(
        (scratch.read("mine/main.go"), scratch.path("mine").read_dir().unwrap().count()),
        ("mine".into(), 1)
    );
    assert_has(&scratch.run(&["build", "mine"]).exits(2).stderr, &["no plugin project", "toolcrib new"]);
    assert_has(&scratch.run(&["build", "absent"]).exits(2).stderr, &["absent does not exist"]);
}

#[test]
fn a_missing_compiler_gets_one_line_on_how_to_install_it() {
    let scratch = Scratch::new();
    for language in ["rust", "go", "js", "python"] {
        scratch.run(&["new", language, "--lang", language]).exits(0);
        let stderr = run(scratch.command(&["--cache-dir", "cache", "build", language]).env("PATH", ""), b"")
            .exits(1)
            .stderr;
        assert!(stderr.lines().count() == 1 && stderr.contains("https://"), "{stderr}");
    }
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&scratch.path("cache").metadata().unwrap()) & 0o077, 0);
}

#[test]
fn build_watch_rebuilds_when_a_file_is_saved() {
    let scratch = Scratch::new();
    scratch.run(&["new", "watched", "--lang", "rust"]).exits(0);
    let mut watcher =
        toolcrib(&scratch, &["build", "watched", "--watch"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut outcomes = BufReader::new(watcher.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap)
        .filter(|line| line.starts_with("built") || line.starts_with("error"));
    let first = outcomes.next();
    scratch.replace("watched/src/lib.rs", scratch.read("watched/src/lib.rs").replace("Hello", "Howdy"));
    let second = outcomes.next();
    watcher.kill().unwrap();
    watcher.wait().unwrap();
    assert!(
        [&first, &second].iter().all(|line| line.as_ref().unwrap().starts_with("built")),
        "{first:?} {second:?}"
    );
    assert_greets(&scratch, "Howdy, Ada!");
}
