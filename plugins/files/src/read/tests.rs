use toolcrib_sdk::{Value, json};

use super::MAX_TEXT_BYTES;
use super::lines::Selection;
use crate::scratch::{Scratch, utf16};

fn read(bytes: impl AsRef<[u8]>, mut arguments: Value) -> String {
    arguments["path"] = "file".into();
    Scratch::new(&[("file", bytes)]).text("read_file", arguments)
}

#[test]
fn a_short_file_is_returned_unchanged() {
    assert_eq!(read("a\r\n\nb", json!({})), "a\r\n\nb");
    assert_eq!(read("", json!({"tail": 1})), "[The file is empty.]");
    assert_eq!(read(b"5 \x80 \x93quoted\x94 caf\xe9", json!({})), "5 € “quoted” café");
}

#[test]
fn a_part_says_where_the_next_starts() {
    let part = read("a\nb\nc\nd\n", json!({"start_line": 2, "max_lines": 2}));
    assert_eq!(part, "b\nc\n[Lines 2 to 3 of 4. Continue with start_line 4.]");
    let error = Scratch::new(&[("a", "a\n")]).error("read_file", json!({"path": "a", "start_line": 2}));
    assert_eq!(error, "the file ends at line 1");
}

#[test]
fn a_tail_always_reaches_the_end() {
    assert_eq!(read("a\nb\nc\n", json!({"tail": 2})), "b\nc\n");
    assert_eq!(read("a\rb\rc\r", json!({"tail": 2})), "b\nc\n");
    assert_eq!(read("a\nb\nc", json!({"tail": 9, "line_numbers": true})), "1\ta\n2\tb\n3\tc");
    let long = read("123456789\n".repeat(20_000) + "end", json!({"tail": 15_000}));
    assert!(long.starts_with("[Only the lines from 10002 on fit.]\n") && long.ends_with("9\nend"));
}

#[test]
fn a_huge_line_is_cut_and_does_not_block_the_rest() {
    let part = read(format!("x{}\nend", "é".repeat(MAX_TEXT_BYTES)), json!({}));
    assert!(part.len() < MAX_TEXT_BYTES + 200);
    assert!(part.contains("[Line 1 is cut short") && part.ends_with("start_line 2.]"));
}

#[test]
fn a_file_that_is_read_in_windows_gives_the_same_lines() {
    let text: String = (1..=100_000).map(|number| format!("líne {number}\n")).collect();
    let scratch = Scratch::new(&[("narrow", text.clone().into_bytes()), ("wide", utf16(&text))]);
    for path in ["narrow", "wide"].map(|name| scratch.path(name)) {
        for (first, tail, line_numbers) in [
            (1, None, false),
            (30_000, None, true),
            (99_999, None, false),
            (1, Some(3), false),
            (1, Some(3), true),
        ] {
            let selection = Selection { first, max_lines: 2, tail, line_numbers };
            let found = selection.of_large_file(&path, path.metadata().unwrap().len()).unwrap();
            assert_eq!(found, selection.of_text(&text).unwrap().replace(" of 100000", ""));
        }
    }
}

#[test]
fn media_is_attached_and_other_binary_data_only_if_asked() {
    let files: [(&str, &[u8]); 5] = [
        ("png", b"\x89PNG\0"),
        ("wav", b"RIFF\0\0\0\0WAVEfmt "),
        ("mp3", b"ID3\x04\0"),
        ("text", b"ID3 tags"),
        ("blob", b"\x01\x02\x03\x04\0"),
    ];
    let scratch = Scratch::new(&files);
    let types = |arguments| -> Vec<_> {
        scratch
            .call("read_file", arguments)
            .unwrap()
            .attachments
            .into_iter()
            .map(|file| file.mime_type)
            .collect()
    };
    assert_eq!(types(json!({"path": files.map(|(name, _)| name)})), ["image/png", "audio/wav", "audio/mpeg"]);
    assert_eq!(types(json!({"path": "blob", "attach": true})), ["application/octet-stream"]);
    assert!(scratch.error("read_file", json!({"path": "blob"})).ends_with("5 bytes of binary data"));
}

#[test]
fn one_failure_does_not_stop_the_other_files() {
    let scratch = Scratch::new(&[("a", "1"), ("b", "2\n")]);
    assert_eq!(
        scratch.text("read_file", json!({"path": ["a", "none", "b"]})),
        "==> /a <==\n1\n==> /none <==\n[Not read: /none: there is no such file or folder]\n==> /b <==\n2\n"
    );
    let many = scratch.text("read_file", json!({"path": vec!["a"; 66]}));
    assert!(many.ends_with("[The last 2 did not fit. Read them in another call, from /a on.]"));
}

#[test]
fn a_folder_is_named_as_the_cause() {
    assert!(Scratch::new(&[("a", "")]).error("read_file", json!({})).contains("it is a folder"));
}
