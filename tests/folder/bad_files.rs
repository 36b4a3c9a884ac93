//! Files in the plugin folder that are invalid, oddly named or not plugins at all.

use super::{Watched, folder};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::tiny::{Tiny, answering};

fn wat(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

/// A component with `count` exports, whose text `export` returns for each index. An export can refer to
/// the function `$f`, which takes no arguments, or to the instance `$run`.
fn exporting(count: usize, export: impl Fn(usize) -> String) -> Vec<u8> {
    let exports: String = (0..count).map(export).collect();
    wat(&format!(
        r#"(component (core module $m (func (export "f"))) (core instance $i (instantiate $m))
            (func $f (canon lift (core func $i "f"))) (instance $run (export "run" (func $f))) {exports})"#
    ))
}

#[tokio::test]
async fn each_bad_file_gets_one_message_with_its_cause_and_fix_and_the_rest_load() {
    let tiny = |change: fn(&mut Tiny)| {
        let mut tiny = Tiny::default();
        change(&mut tiny);
        tiny.build()
    };
    let good = answering("good", "ok");
    let asynchronous = r#"(component (core module $m (func (export "f"))) (core instance $i (instantiate $m))
        (func (export "f") async (canon lift (core func $i "f") async)))"#;
    // The file name, its content, words from the message, and words from the help.
    let cases = [
        ("empty", Vec::new(), "is empty", "copy"),
        ("cut", good[..good.len() - 9].to_vec(), "is cut off", "copy"),
        ("header", good[..8].to_vec(), "exports no functions", "build"),
        (
            "lfs",
            b"version https://git-lfs.github.com/spec/v1\noid sha256:00".into(),
            "Git LFS pointer",
            "git lfs pull",
        ),
        ("page", b"\n<!DOCTYPE html><title>404".into(), "HTML page", "raw file"),
        ("zip", b"PK\x03\x04".into(), "archive", "unpack"),
        ("core", wat("(module)"), "core WebAssembly module", "wasm32-wasip2"),
        ("garbled", [&good[..8], &[1, 3, 9, 9, 9]].concat(), "not a valid component", "rebuild"),
        (
            "import",
            tiny(|t| t.imports = r#"(import "acme:host/magic" (instance (export "f" (func))))"#.into()),
            "`acme:host/magic`",
            "WASI 0.2",
        ),
        (
            "function",
            tiny(|t| {
                t.imports = r#"(import "wasi:cli/exit@0.2.0" (instance (export "novel" (func))))"#.into()
            }),
            "novel",
            "WASI 0.2",
        ),
        (
            "version",
            tiny(|t| t.interface = "toolcrib:plugin/tool@0.2.0".into()),
            "incompatible version",
            "upgrade",
        ),
        ("syntax", tiny(|t| t.schema = "{".into()), "schema is not JSON", "correct"),
        (
            "schema",
            tiny(|t| t.schema = r#"{"properties": {"a": {"type": "text"}}}"#.into()),
            "schema is invalid",
            "correct",
        ),
        ("root", tiny(|t| t.schema = r#"{"type": "array"}"#.into()), "must describe an object", "correct"),
        ("nameless", tiny(|t| t.name = " ".into()), "empty name", "give each tool a name"),
        ("escape", tiny(|t| t.name = "\x1b[2J".into()), "control character", "letters"),
        ("wordy", tiny(|t| t.description = "x".repeat((64 << 10) + 1)), "64 KiB", "shorten"),
        (
            "swollen",
            tiny(|t| t.schema = format!(r#"{{"examples": [{}0]}}"#, "[],".repeat(40_000))),
            "200000 JSON values",
            "split",
        ),
        (
            "command",
            exporting(1, |_| r#"(export "wasi:cli/run@0.2.0" (instance $run))"#.into()),
            "command with only `run`",
            "library",
        ),
        (
            "crowded",
            exporting(1025, |n| format!(r#"(export "f{n}" (func $f))"#)),
            "the limit is 1024",
            "split",
        ),
        ("long", tiny(|t| t.name = "x".repeat(257)), "256 bytes", "shorten"),
        ("vast", tiny(|t| t.description = "x".repeat(4 << 20)), "4 MiB", "split"),
        ("memories", tiny(|t| t.module = "(memory 0)".repeat(8)), "more than one instance may have", "fewer"),
        (
            "tables",
            tiny(|t| t.module = "(table 0 funcref)".repeat(25)),
            "more than one instance may have",
            "fewer",
        ),
        (
            "table",
            tiny(|t| t.module = "(table 500001 funcref)".into()),
            "more than one instance may have",
            "smaller",
        ),
        (
            "instances",
            tiny(|t| {
                t.imports = format!("(core module $e) {}", "(core instance (instantiate $e))".repeat(512))
            }),
            "more than one instance may have",
            "fewer",
        ),
        ("async", wat(asynchronous), "async", "synchronous"),
        ("threads", wat("(component (core module (memory 1 1 shared)))"), "feature that is off", "without"),
        ("huge", good.clone(), "128 MiB", "release mode"),
    ];
    let scratch = Scratch::new();
    scratch.write("plugins/good.wasm", &good);
    for (name, content, ..) in &cases {
        scratch.write(&format!("plugins/{name}.wasm"), content);
    }
    std::fs::File::options()
        .write(true)
        .open(scratch.path("plugins/huge.wasm"))
        .unwrap()
        .set_len((128 << 20) + 1)
        .unwrap();

    let mut watched = Watched::start(folder(&scratch)).await;
    watched.watch.rescan().await;
    let messages: Vec<_> = std::iter::from_fn(|| watched.problems.try_recv().ok()).collect();
    assert_eq!(messages.len(), cases.len(), "{messages:#?}");
    for (name, _, cause, fix) in cases {
        let (message, help) = messages
            .iter()
            .find(|message| message.starts_with(&format!("{name}.wasm ")))
            .unwrap()
            .split_once("\n  help: ")
            .unwrap();
        assert_has(message, &[cause]);
        assert_has(help, &[fix]);
        assert!(!message.contains(char::is_control), "{message:?}");
    }
    assert_eq!(watched.tools.0.names(), ["good"]);
}

#[tokio::test]
async fn unusual_file_names_load_and_other_files_are_ignored() {
    let scratch = Scratch::new();
    for (file, tool) in
        [("Tool.WASM", "a"), ("my tools.wasm", "b"), ("Cafe\u{301}.wasm", "c"), ("v1.2.wasm", "d")]
    {
        scratch.write(&format!("plugins/{file}"), answering(tool, "ok"));
    }
    for file in [
        ".hidden.wasm",
        "._Tool.WASM",
        "x.wasm.part",
        "x.wasm.crdownload",
        "x.wasm~",
        "README.md",
        "folder.wasm/inner.wasm",
    ] {
        scratch.write(&format!("plugins/{file}"), "junk");
    }
    let watched = Watched::start(folder(&scratch)).await;
    assert_eq!(watched.tools.0.providers(), ["café", "my tools", "tool", "v1.2"]);
    assert!(watched.problems.is_empty() && watched.watch.warnings().is_empty());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_duplicate_id_a_fifo_and_a_dangling_link_are_refused() {
    let scratch = Scratch::new();
    scratch.write("plugins/tool.wasm", answering("t", "first"));
    let watched = Watched::start(folder(&scratch)).await;
    scratch.replace("plugins/TOOL.wasm", answering("t", "second"));
    assert!(scratch.program("mkfifo").arg("plugins/pipe.wasm").status().unwrap().success());
    std::os::unix::fs::symlink("nowhere", scratch.path("plugins/link.wasm")).unwrap();
    watched.watch.rescan().await;
    assert_has(
        &format!("{:?}", watched.watch.problems()),
        &["TOOL.wasm is refused", "not a regular file", "link to nothing"],
    );
    assert_eq!(watched.answer("t").await, "first");
}

#[tokio::test]
async fn a_missing_or_empty_folder_says_how_to_get_a_first_tool() {
    let scratch = Scratch::new();
    let watched = Watched::start(folder(&scratch)).await;
    assert_has(&format!("{:?}", watched.watch.warnings()), &["does not exist", "toolcrib new"]);
    scratch.dir("plugins");
    watched.watch.rescan().await;
    assert_has(&format!("{:?}", watched.watch.warnings()), &["has no plugins", "toolcrib new"]);
}
