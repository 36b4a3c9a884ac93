use super::*;

fn read(text: Option<&str>, file: Option<&str>) -> Result<String, String> {
    let source = Source::choose(("json", text), ("file", file));
    source.and_then(|source| Ok(source.parse()?.to_string())).map_err(|error| error.message().to_owned())
}

fn read_file(name: &str, bytes: &[u8]) -> Result<String, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    read(Some(""), path.to_str())
}

#[test]
fn a_document_comes_from_exactly_one_argument() {
    assert_eq!(read(None, None).unwrap_err(), "give either `json` (JSON text) or `file` (a path)");
    assert!(read(Some("1"), Some("a.json")).unwrap_err().ends_with("not both"));
    assert_eq!(read(Some("1"), Some("")).unwrap(), "1");
}

#[test]
fn files_are_read_as_people_save_them() {
    for bytes in [
        &b"\xef\xbb\xbf[\r\n\"\xc3\xa9\"\r\n]\r\n"[..],
        b"\xff\xfe[\0\"\0\xe9\0\"\0]\0",
        b"// Names\n[\"\xc3\xa9\", /* more */]",
        b"[\"\xc3\xa9\"]\n// The end",
        b"[\xc2\xa0\"\xc3\xa9\"]",
    ] {
        assert_eq!(read_file("a.json", bytes).unwrap(), r#"["é"]"#);
    }
}

#[test]
fn json_lines_is_an_array_of_its_records() {
    assert_eq!(read(Some("{\"a\":1}\r\n\r\n[2]"), None).unwrap(), r#"[{"a":1},[2]]"#);
    assert_eq!(read_file("a.jsonl", b"{}\n").unwrap(), "[{}]");
    assert_eq!(read_file("a.ndjson", b"").unwrap(), "[]");
}

#[test]
fn a_mistake_gives_its_cause_and_place() {
    for (text, cause) in [
        ("{\n  \"é\": 1 2}", "Expected comma at line 2 column 9, near: \"é\": 1 2}"),
        ("{}\n{}\n{\"a\":", "at line 3"),
        ("{\"a\":1,\n\"\\u0061\":2}", "duplicate key \"a\" at line 2 column 1"),
        ("[NaN]", "near: [NaN]"),
        ("{'a':1}", "Single-quoted"),
        ("1e9999999999", "exponent"),
        (" ", "it has no value"),
        (&("[".repeat(129) + &"]".repeat(129)), "more than 128 levels"),
        (&" ".repeat(MAX_BYTES + 1), "larger than 16 MiB"),
    ] {
        let error = read(Some(text), None).unwrap_err();
        assert!(error.starts_with("`json` is") && error.contains(cause), "{error}");
    }
}

#[test]
fn numbers_that_json_forbids_are_refused() {
    for text in ["01", "-", "1.", ".5", "+1", "1e", "0x10", "[1-2]"] {
        assert!(read(Some(text), None).is_err(), "{text}");
    }
}
