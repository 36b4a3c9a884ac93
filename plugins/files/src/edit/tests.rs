use toolcrib_sdk::json;

use crate::scratch::{Scratch, utf16};

fn edited(before: impl AsRef<[u8]>, old: &str, new: &str) -> Vec<u8> {
    let scratch = Scratch::new(&[("file", before)]);
    scratch.text("edit_file", json!({"path": "file", "old": old, "new": new}));
    scratch.bytes("file")
}

fn assert_edits(cases: &[[&str; 4]]) {
    for [before, old, new, after] in cases {
        assert_eq!(String::from_utf8(edited(before, old, new)).unwrap(), *after, "{before:?}");
    }
}

#[test]
fn an_edit_keeps_the_encoding_and_the_byte_order_mark() {
    assert_eq!(edited("\u{feff}a\r\nb\r\n", "a\nb", "x\ny\nz"), "\u{feff}x\r\ny\r\nz\r\n".as_bytes());
    assert_eq!(edited(utf16("é\r\nb"), "é\n", "😀\n\n"), utf16("😀\r\n\r\nb"));
    assert_eq!(edited(b"\xfe\xff\0a\0b", "b", "€"), b"\xfe\xff\0a\x20\xac");
    assert_eq!(edited(b"\x93caf\xe9\x94 5 \x80", "5 €", "6 € – £5"), b"\x93caf\xe9\x94 6 \x80 \x96 \xa35");
}

#[test]
fn each_line_keeps_its_ending() {
    assert_edits(&[
        ["a\r\nb\nc\r\nd\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\nd\n"],
        ["a\r\nb\nc\r\nd\n", "a\nb\nc\n", "a\nx\nb\nc\n", "a\r\nx\r\nb\nc\r\nd\n"],
        ["a\r\nb\nc\r\nd\n", "a\nb\nc\n", "b\nc\n", "b\nc\r\nd\n"],
        ["a\nb\r\nc\n", "b", "b\nx", "a\nb\r\nx\r\nc\n"],
        ["a\r\nb", "b", "b\nc", "a\r\nb\r\nc"],
        ["a\r\nb\r\n", "a\r\nb", "x\ny", "x\r\ny\r\n"],
        ["a\r\nb\r\n", "\nb", "", "a\r\n"],
        ["a\rb\r", "a\nb", "x\ny\nz", "x\ry\rz\r"],
        ["a\r\nb\n", "a\r\n", "a\n", "a\nb\n"],
        ["a", "a", "a\r\nb", "a\r\nb"],
    ]);
}

#[test]
fn a_passage_with_other_indentation_is_fitted_to_the_file() {
    assert_edits(&[
        [
            "x\n    if a:\n        b\n",
            "if a:\n    b",
            "if a:\n    b\n    c\nd",
            "x\n    if a:\n        b\n        c\n    d\n",
        ],
        [
            "\tif a {\r\n\t\tb\r\n",
            "    if a {\n        b\n",
            "    if c {\n        d\n",
            "\tif c {\r\n\t\td\r\n",
        ],
        ["\u{feff}a \nb\n", "a\nb", "c", "\u{feff}c\n"],
    ]);
}

#[test]
fn several_edits_apply_in_order_and_a_dry_run_only_shows_them() {
    let scratch = Scratch::new(&[("file", "a a\nb\n")]);
    let edits = json!([{"old": "a", "new": "x", "all": true}, {"old": "x\nb", "new": "y\nb"}]);
    assert_eq!(
        scratch.text("edit_file", json!({"path": "file", "edits": edits, "dry_run": true})),
        "Would replace 3 passages in /file.\n--- /file\n+++ /file\n@@ -1,2 +1,2 @@\n-a a\n+x y\n b\n"
    );
    assert_eq!(scratch.bytes("file"), b"a a\nb\n");
    assert_eq!(
        scratch.text("edit_file", json!({"path": "file", "edits": edits})),
        "Replaced 3 passages in /file."
    );
    assert_eq!(scratch.bytes("file"), b"x y\nb\n");
}

#[test]
fn a_refused_edit_changes_nothing() {
    let edit = |old, new| json!({"path": "file", "old": old, "new": new});
    let twice = json!({"path": "file", "edits": [{"old": "a", "new": "b"}, {"old": "a", "new": "c"}]});
    for (before, arguments, cause) in [
        (&b"a a"[..], edit("a", "x"), "2 times"),
        (b"aaa", edit("aa", "x"), "2 times"),
        (b"a", edit("b", "x"), "does not contain"),
        (b"if a:\n  b\n", edit("if a:\nb", "if a:\nc\nb"), "does not contain"),
        (b"a", edit("", "x"), "empty"),
        (b"caf\xe9", edit("c", "→"), "windows-1252, which has no `→`"),
        (b"\xff\xfea\0\0\xd8", edit("a", "x"), "not regular UTF-16LE"),
        (b"a\0", edit("a", "x"), "binary data"),
        (b"a", twice, "edit 2 failed"),
        (b"a", json!({"path": "file", "old": "a"}), "give either"),
    ] {
        let scratch = Scratch::new(&[("file", before)]);
        assert!(scratch.error("edit_file", arguments).contains(cause), "{cause}");
        assert_eq!(scratch.bytes("file"), before);
    }
}
