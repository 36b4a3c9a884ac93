use std::time::{Duration, SystemTime};

use toolcrib_sdk::json;

use crate::budget::IS_EXHAUSTED;
use crate::scratch::{Scratch, utf16};

fn project() -> Scratch {
    Scratch::new(&[
        (".git/config", "tea"),
        ("a.md", "# Tea\r\n  green tea\r\n"),
        ("blob", "\0tea"),
        ("src/deep/b.txt", "tea"),
        ("src/node_modules/c.txt", "tea"),
        ("src/z.txt", ""),
    ])
}

#[test]
fn a_listing_is_sorted_and_shows_the_folders_that_it_does_not_enter() {
    assert_eq!(
        project().text("list_files", json!({})),
        "/\n/.git/\n/a.md (20)\n/blob (4)\n/src/\n/src/deep/\n/src/node_modules/\n/src/z.txt (0)"
    );
}

#[test]
fn a_glob_matches_names_or_else_paths() {
    let list =
        |glob, exclude: &[&str]| project().text("list_files", json!({"glob": glob, "exclude": exclude}));
    assert_eq!(list("*.{md,txt}", &[]), "/a.md (20)\n/src/deep/b.txt (3)\n/src/z.txt (0)");
    assert_eq!(list("*.{md,txt}", &["deep/", "*.md"]), "/src/z.txt (0)");
    assert_eq!(list("./src/*.txt", &[]), "/src/z.txt (0)");
    assert_eq!(list("*.rs", &[]), "[Nothing was found.]");
}

#[test]
fn a_listing_can_be_a_tree_or_sorted_or_detailed() {
    let project = project();
    let tree = project.text("list_files", json!({"path": "src", "tree": true, "glob": "b.*"}));
    assert_eq!(tree, "/src/\n  deep/\n    b.txt (3)\n  node_modules/");
    let largest = project.text("list_files", json!({"sort": "size", "depth": 9, "limit": 3}));
    assert!(largest.starts_with("/a.md (20)\n/blob (4)\n/src/deep/b.txt (3)\n[There are more"), "{largest}");
    let file = std::fs::File::options().write(true).open(project.path("blob")).unwrap();
    file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(86_400)).unwrap();
    assert!(project.text("list_files", json!({"sort": "modified"})).ends_with("/blob (4)"));
    let details = project.text("list_files", json!({"path": "blob", "details": true}));
    assert!(details.starts_with("/blob (4) modified 1970-01-02T00:00:00Z accessed "), "{details}");
    assert!(details.ends_with(" writable\n[Listed files: 1, folders: 0, bytes: 4.]"), "{details}");
}

#[test]
fn a_search_skips_binary_hidden_and_generated_files_unless_asked() {
    let search = |arguments| project().text("search_files", arguments);
    let found = search(json!({"pattern": "tea$", "ignore_case": true}));
    assert_eq!(found, "/a.md:1: # Tea\n/a.md:2: green tea\n/src/deep/b.txt:1: tea");
    assert_eq!(search(json!({"pattern": "tea", "path": ".git"})), "/.git/config:1: tea");
    assert_eq!(search(json!({"pattern": "tea", "include_ignored": true})).lines().count(), 4);
}

#[test]
fn a_pattern_is_found_in_every_encoding() {
    let text = "x\r\ncafé 5 €\r\n";
    let marked = format!("\u{feff}{text}").into_bytes();
    let scratch = Scratch::new(&[
        ("a", text.into()),
        ("b", marked),
        ("c", utf16(text)),
        ("d", b"x\r\ncaf\xe9 5 \x80\r\n".into()),
    ]);
    for pattern in ["café", "€$", "^caf. 5", r"^\w{4}\b", "(?i)CAFÉ", "caf"] {
        let expected = ["a", "b", "c", "d"].map(|name| format!("/{name}:2: café 5 €")).join("\n");
        assert_eq!(scratch.text("search_files", json!({"pattern": pattern})), expected, "{pattern}");
    }
    assert_eq!(scratch.text("search_files", json!({"pattern": "^x$"})).lines().count(), 4);
}

#[test]
fn lines_may_end_in_a_carriage_return_alone() {
    let scratch = Scratch::new(&[("large", "a\r".repeat(70_000) + "b\r"), ("small", "a\rb\rc".into())]);
    assert_eq!(scratch.text("search_files", json!({"pattern": "^b$"})), "/large:70001: b\n/small:2: b");
}

#[test]
fn gitignore_files_apply_from_the_granted_folder_down() {
    let mut files = [
        "a.log",
        "keep.log",
        "out/a",
        "sub/a.log",
        "sub/b.log",
        "sub/out",
        "sub/top",
        "top",
        "vendor/.git",
        "vendor/a.log",
    ]
    .map(|name| (name, b"x".to_vec()))
    .to_vec();
    files.push((".gitignore", "\u{feff}*.log\r\n!keep.log\r\nout/\r\n/top".into()));
    files.push(("sub/.gitignore", utf16("!a.log\r\n")));
    let scratch = Scratch::new(&files);
    let search =
        |path| scratch.text("search_files", json!({"pattern": "x", "path": path})).replace(":1: x", "");
    assert_eq!(search(""), "/keep.log\n/sub/a.log\n/sub/out\n/sub/top\n/vendor/.git\n/vendor/a.log");
    assert_eq!(search("sub"), "/sub/a.log\n/sub/out\n/sub/top");
    assert_eq!([search("out"), search("a.log")], ["/out/a", "/a.log"]);
    assert!(scratch.text("list_files", json!({"glob": "b.log"})).contains("Set include_ignored"));
    assert_eq!(
        scratch.text("list_files", json!({"glob": "b.log", "include_ignored": true})),
        "/sub/b.log (1)"
    );
}

#[test]
fn the_limit_is_mentioned_only_when_it_is_exceeded() {
    let search = |limit| project().text("search_files", json!({"pattern": "tea", "limit": limit}));
    assert!(search(1).starts_with("/a.md:2: green tea\n[There are more than these 1.]\n[To go on"));
    assert!(!search(2).contains('['));
}

#[test]
fn a_resumed_search_gives_each_match_and_its_context_once() {
    // Long lines put many matches near the edges of windows. In UTF-16, U+0A0A has the bytes of a line feed.
    let is_match = |number: usize| number % 17 < 2 || number.is_multiple_of(7);
    let line = |number| {
        format!("{}ਊ{}\r\n", if is_match(number) { "hit" } else { "miss" }, " ".repeat(number * 997 % 9000))
    };
    let text: String = (1..=90).map(line).collect();
    let scratch = Scratch::new(&[("a", text.clone().into_bytes()), ("b: \"é\"/c", utf16(&text))]);
    for context in [0, 1, 2, 12] {
        let mut expected = Vec::new();
        for name in ["/a", "/b: \"é\"/c"] {
            for number in (1..=90_usize)
                .filter(|at| (1..=90).any(|other| is_match(other) && at.abs_diff(other) <= context))
            {
                expected.push(if is_match(number) {
                    format!("{name}:{number}: hitਊ")
                } else {
                    format!("{name}-{number}- missਊ")
                });
            }
        }
        for (limit, is_exhausted) in [(999, false), (1, false), (5, false), (999, true)] {
            IS_EXHAUSTED.set(is_exhausted);
            let (lines, calls) =
                scratch.pages("search_files", json!({"pattern": "hit", "context": context, "limit": limit}));
            let lines: Vec<_> = lines.iter().map(|line| line.trim_end_matches('…')).collect();
            assert_eq!(lines, expected, "context {context}, limit {limit}");
            assert_eq!(calls > 1, limit < 999 || is_exhausted);
        }
    }
}

#[test]
fn a_resumed_listing_gives_each_entry_once() {
    let mut names: Vec<_> = (0..260).map(|number| format!("a/{number}")).collect();
    names.extend(["a.b", "a-b/c/d", "b"].map(String::from));
    let scratch = Scratch::new(&names.iter().map(|name| (name.as_str(), name)).collect::<Vec<_>>());
    for sort in ["name", "size"] {
        let list = |limit| scratch.pages("list_files", json!({"depth": 9, "sort": sort, "limit": limit})).0;
        IS_EXHAUSTED.set(false);
        let mut whole = list(999);
        assert_eq!((whole.len(), &list(50)), (267, &whole));
        IS_EXHAUSTED.set(true);
        let mut in_steps = list(999);
        in_steps.sort();
        whole.sort();
        assert_eq!(in_steps, whole);
    }
}

#[test]
fn a_long_line_is_shown_around_its_match() {
    let scratch = Scratch::new(&[("a", format!("{0}needle{0}", "é".repeat(100_000)))]);
    let shown = scratch.text("search_files", json!({"pattern": "needle"}));
    assert!(
        shown.len() < 330 && shown.starts_with("/a:1: …") && shown.contains("needle") && shown.ends_with('…')
    );
}

#[test]
fn a_bad_argument_is_named() {
    for (arguments, cause) in [
        (json!({"pattern": "a", "path": "none"}), "no such file"),
        (json!({"pattern": "a", "glob": "*.{md"}), "`glob` is not valid"),
        (json!({"pattern": "a", "exclude": ["[a"]}), "`exclude` is not valid"),
        (json!({"pattern": "a", "resume": "a.md"}), "`resume` is not valid"),
        (json!({"pattern": "("}), "unclosed group"),
        (json!({"pattern": r"(\w{999}){999}"}), "too large"),
    ] {
        assert!(project().error("search_files", arguments).contains(cause), "{cause}");
    }
}
