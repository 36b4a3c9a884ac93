//! Working on a Python or TypeScript plugin: rebuilding it, and finding out why it failed.

use std::fs;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr};

use crate::sdks::projects::create_and_build;
use crate::sdks::toolcrib;
use crate::support::scratch::{Ran, Scratch, run};
use crate::support::{assert_has, soon};

/// A new project, under `toolcrib build --watch`.
struct Watched {
    scratch: Scratch,
    main: String,
    log: Lines<BufReader<ChildStderr>>,
    _watcher: Child,
}

impl Watched {
    async fn start(language: &str, main: &str) -> Watched {
        let (scratch, project) = create_and_build(language);
        let mut command = tokio::process::Command::from(toolcrib(&scratch, &["build", &project, "--watch"]));
        let mut watcher = command.stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
        let log = BufReader::new(watcher.stderr.take().unwrap()).lines();
        let mut watched = Watched { scratch, main: format!("{project}/{main}"), log, _watcher: watcher };
        watched.prints("built ").await;
        watched
    }

    fn edit(&self, old: &str, new: &str) {
        let source = self.scratch.read(&self.main);
        assert_has(&source, &[old]);
        self.scratch.replace(&self.main, source.replace(old, new));
    }

    async fn prints(&mut self, words: &str) {
        while !soon(self.log.next_line()).await.unwrap().unwrap().contains(words) {}
    }

    fn greeting(&self) -> String {
        self.scratch.run(&["call", "greet", r#"{"name": "Ada"}"#]).exits(0).stdout
    }
}

#[tokio::test]
async fn a_watched_python_project_shows_its_mistakes_and_keeps_its_last_good_plugin() {
    let mut project = Watched::start("python", "tools.py").await;
    // Each has the same size as the last, and may have the same time to the second.
    for (old, new) in [("Hello", "Howdy"), ("Howdy", "Salut")] {
        project.edit(old, new);
        project.prints("built ").await;
        assert_eq!(project.greeting(), format!("{new}, Ada!\n"));
    }
    project.edit("def greet", "def bare() -> None: ...\ndef greet");
    project.prints("docstring").await;
    project.edit("def bare() -> None: ...", "def bare(");
    project.prints("SyntaxError").await;
    assert_eq!(project.greeting(), "Salut, Ada!\n");
}

#[tokio::test]
async fn a_type_error_fails_a_build_but_is_only_reported_under_watch() {
    let mut project = Watched::start("ts", "index.ts").await;
    project.edit("`Hello, ${name}!`", "`Howdy, ${name satisfies number}!`");
    project.prints("built ").await;
    project.prints("index.ts(11,").await;
    assert_eq!(project.greeting(), "Howdy, Ada!\n");
    project.edit("satisfies number", "(");
    project.prints("index.ts:11:").await;
    assert_eq!(project.greeting(), "Howdy, Ada!\n");

    let Watched { scratch, main, _watcher: mut watcher, .. } = project;
    watcher.kill().await.unwrap();
    scratch.write(&main, scratch.read(&main).replace("Howdy, ${name (", "Salut, ${name satisfies number"));
    assert_has(&run(&mut toolcrib(&scratch, &["build", "My ts"]), b"").exits(1).stderr, &["index.ts(11,"]);
    assert_eq!(scratch.run(&["call", "greet", r#"{"name": "Ada"}"#]).stdout, "Howdy, Ada!\n");
}

fn build(files: &[(&str, &str)]) -> (Scratch, Ran) {
    let scratch = Scratch::new();
    for (name, text) in files {
        scratch.write(&format!("project/{name}"), text);
    }
    let built = run(&mut toolcrib(&scratch, &["build", "project"]), b"");
    (scratch, built)
}

/// Checks that a failed call shows `trace` to the author, and only its message to a model.
fn assert_traced(scratch: &Scratch, tool: &str, trace: &[&str]) {
    let called = scratch.run(&["call", tool, "--json"]).exits(1);
    assert_has(&called.stderr, trace);
    assert!(!called.stderr.contains("toolcrib/"), "the SDK's frames are shown: {}", called.stderr);
    assert!(!called.stdout.contains(".py") && !called.stdout.contains(".ts"), "{}", called.stdout);
}

#[test]
fn a_python_crash_shows_its_whole_traceback() {
    let tools = r#"import json
import helper

def crash() -> None:
    """Crashes."""
    try:
        helper.parse()
    except json.JSONDecodeError as error:
        raise RuntimeError("no settings") from error

async def crash_in_a_task() -> None:
    """Crashes."""
    import asyncio
    async def divide():
        return 1 / 0
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(divide())

def leave() -> None:
    """Exits."""
    raise SystemExit(3)
"#;
    let (scratch, built) =
        build(&[("tools.py", tools), ("helper.py", "import json\ndef parse():\n    json.loads('{')")]);
    built.exits(0);
    let trace = [
        r#"File "tools.py", line 7, in crash"#,
        r#"File "helper.py", line 3, in parse"#,
        "json.loads('{')",
        r#"File "json/decoder.py", line"#,
        "direct cause of the following exception",
        r#"File "tools.py", line 9, in crash"#,
        "RuntimeError: no settings",
    ];
    assert_traced(&scratch, "crash", &trace);
    assert_traced(&scratch, "leave", &[r#"File "tools.py", line 21, in leave"#, "SystemExit: 3"]);
    assert_traced(
        &scratch,
        "crash_in_a_task",
        &[r#"File "tools.py", line 15, in divide"#, "ZeroDivisionError"],
    );
}

#[test]
fn a_typescript_crash_names_the_authors_lines() {
    let index = r#"import { tool } from "toolcrib";
import { parse } from "./lib/parse.ts";
interface Erased { only: "a type" }

export const crash = tool({ description: "Crashes." }, async () => {
  try {
    await Promise.resolve()
      .then(() =>
        parse());
  } catch (cause) {
    throw new Error("no settings", { cause });
  }
});
export const crash_in_a_timer = tool({ description: "Crashes." }, () => new Promise(() => {
  setTimeout(() => parse(), 1);
}));
export const crash_in_a_library = tool({ description: "Crashes." }, () => Promise.any([(async () => {
  const error = Object.assign(new Error("as zod does"), { toString: () => "unnamed" });
  Error.captureStackTrace(error);
  throw error;
})()]));
"#;
    let parse = "// A comment.\n\nexport function parse(): never {\n  throw new RangeError('too far');\n}";
    let (scratch, built) = build(&[("package.json", "{}"), ("index.ts", index), ("lib/parse.ts", parse)]);
    built.exits(0);
    let cause = ["RangeError: too far", "parse@lib/parse.ts:4\n"];
    assert_traced(
        &scratch,
        "crash",
        &["Error: no settings", "@index.ts:11\n", "caused by", cause[1], "@index.ts:9\n"],
    );
    assert_traced(
        &scratch,
        "crash_in_a_library",
        &["AggregateError", "Error: as zod does", "@index.ts:19\n"],
    );
    assert_traced(&scratch, "crash_in_a_timer", &[cause[0], cause[1], "@index.ts:15\n"]);
}

#[test]
fn a_javascript_top_level_that_fails_or_needs_the_host_says_where_or_why() {
    for (top_level, words) in [
        ("null.a;", &["TypeError", "at index.js:2:"][..]),
        ("await Promise.reject(new Error('later'));", &["Error: later"]),
        ("await (await import('node:fs/promises')).readFile('/a');", &["wasi:filesystem", "inside a tool"]),
    ] {
        let index = format!(
            "import {{ tool }} from 'toolcrib';\n{top_level}\nexport const it = tool({{ description: 'A.' }}, () => 1);"
        );
        assert_has(&build(&[("package.json", "{}"), ("index.js", &index)]).1.exits(1).stderr, words);
    }
}

#[test]
fn what_python_does_at_import_leaves_each_call_its_own_streams_files_variables_and_seeds() {
    let tools = r#"import os, random
from pathlib import Path
print("importing")
BUILT_WITH = (Path(__file__).parent / "data.txt").read_text()
generator = random.Random()

def look() -> list[object]:
    """Looks around."""
    import importlib
    print("calling")
    late = importlib.import_module("colorsys").ONE_THIRD > 0
    return [BUILT_WITH, Path("/in/a.txt").read_text(), dict(os.environ), os.path.exists("/1"), late]

def draw() -> list[float]:
    """Draws."""
    return [random.random(), generator.random()]
"#;
    let (scratch, built) = build(&[("tools.py", tools), ("data.txt", "built")]);
    assert_has(&built.exits(0).stderr, &["importing"]);
    fs::remove_dir_all(scratch.path("project")).unwrap();
    scratch.write("in/a.txt", "granted");
    scratch.write("c.toml", "[plugins.project]\nenv = { A = '1' }\ndirs = [{ host = 'in', guest = '/in' }]");
    let looked = scratch.run(&["--config", "c.toml", "call", "look"]).exits(0);
    assert_eq!(looked.json(), toolcrib::json!(["built", "granted", {"A": "1"}, false, true]));
    assert_has(&looked.stderr, &["calling"]);
    let [first, second] = [(); 2].map(|()| scratch.run(&["call", "draw"]).exits(0).json());
    assert!(first[0] != second[0] && first[1] != second[1], "{first} {second}");
}

#[test]
fn two_plugins_in_one_language_compile_their_interpreter_once() {
    for (language, main) in [("python", "tools.py"), ("js", "index.js")] {
        let (scratch, project) = create_and_build(language);
        let check = || scratch.run(&["--cache-dir", "cache", "check"]).exits(0);
        let entries = || scratch.path("cache/compiled").read_dir().unwrap().count();
        check();
        let before = entries();
        assert_eq!(before, 2, "the plugin and its interpreter should each be one piece of code");

        let main = format!("{project}/{main}");
        scratch.write(&main, scratch.read(&main).replace("greet", "welcome").replace("Hello", "Welcome"));
        run(&mut toolcrib(&scratch, &["build", &project]), b"").exits(0);
        assert_has(&check().stdout, &["welcome"]);
        assert_eq!(entries(), before + 1);
    }
}
