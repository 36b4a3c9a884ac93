//! Writing files and making folders.

use std::fs;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use shared::{content, paths};
use toolcrib_sdk::{Result, tool};

use crate::disk::{Disk, Kind};
use crate::encode::encode;
use crate::save;

/// Writes a text file, and makes any folders that it needs. An existing file is replaced, unless
/// `append` is set. To change a part of a file, use `edit_file`.
///
/// # Arguments
/// * `path` - The file. A relative path starts at the first folder that `list_files` shows.
/// * `text` - What to write.
/// * `append` - Add to the end of the file.
#[tool(destructive, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn write_file(path: &str, text: &str, #[default] append: bool) -> Result<String> {
    let path = paths::resolve(path)?;
    let name = path.display();
    if append {
        let encoding = encoding_to_append(&path, text).unwrap_or(UTF_8);
        let bytes = encode(text, encoding).map_err(|cause| format!("{name} was not changed: {cause}"))?;
        save::append(&path, &bytes)?;
        Ok(format!("Added {} bytes to {name}.", bytes.len()))
    } else {
        save::replace(&path, text.as_bytes())?;
        Ok(format!("Wrote {} bytes to {name}.", text.len()))
    }
}

/// The encoding of the existing file, as far as it matters for `text`.
fn encoding_to_append(path: &Path, text: &str) -> Option<&'static Encoding> {
    let (mut disk, name) = (Disk::new(), path.to_str()?);
    disk.stat(name, true).ok().filter(|stat| stat.kind == Kind::File)?;
    match Encoding::for_bom(&disk.open(name, true).ok()?.read_block(0).ok()?) {
        Some((encoding, _)) => Some(encoding),
        None if text.is_ascii() => None,
        None => content::encoding(&content::load(path).ok()?),
    }
}

/// Makes a folder, and any folders above it. It is no error if the folder exists.
///
/// # Arguments
/// * `path` - The folder. A relative path starts at the first folder that `list_files` shows.
#[tool(idempotent, destructive = false, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn create_directory(path: &str) -> Result<String> {
    let path = paths::resolve(path)?;
    let name = path.display();
    match fs::metadata(&path) {
        Ok(metadata) if metadata.is_dir() => Ok(format!("{name} exists already.")),
        Ok(_) => Err(format!("{name} exists, and is not a folder").into()),
        Err(_) => {
            fs::create_dir_all(&path).map_err(|error| paths::explain(&path, error))?;
            Ok(format!("Created {name}."))
        }
    }
}

#[cfg(test)]
mod tests {
    use toolcrib_sdk::json;

    use crate::budget::IS_EXHAUSTED;
    use crate::scratch::{Scratch, utf16};

    #[test]
    fn writing_makes_folders_replaces_and_appends() {
        let scratch = Scratch::new::<&str>(&[]);
        for (text, append, expected) in
            [("long text", true, "long text"), ("a", false, "a"), ("b", true, "ab")]
        {
            scratch.text("write_file", json!({"path": "a/b/c.txt", "text": text, "append": append}));
            assert_eq!(scratch.bytes("a/b/c.txt"), expected.as_bytes());
        }
        assert_eq!(scratch.path("a/b").read_dir().unwrap().count(), 1);
    }

    #[test]
    fn appended_text_gets_the_encoding_of_the_file() {
        let scratch = Scratch::new(&[("wide", utf16("a")), ("western", b"caf\xe9 ".into())]);
        let append = |path, text| json!({"path": path, "text": text, "append": true});
        scratch.text("write_file", append("wide", "b"));
        scratch.text("write_file", append("western", "5 €"));
        assert!(
            scratch.error("write_file", append("western", "→")).contains("windows-1252, which has no `→`")
        );
        assert_eq!(
            (scratch.bytes("wide"), scratch.bytes("western")),
            (utf16("ab"), b"caf\xe9 5 \x80".into())
        );
    }

    #[test]
    fn an_append_that_might_be_stopped_does_not_start() {
        let scratch = Scratch::new(&[("log", "a")]);
        IS_EXHAUSTED.set(true);
        assert!(
            scratch.error("write_file", json!({"path": "log", "text": "b", "append": true})).contains("fuel")
        );
        assert_eq!(scratch.bytes("log"), b"a");
    }

    #[test]
    fn making_a_folder_twice_is_no_error_but_a_file_in_its_place_is() {
        let scratch = Scratch::new(&[("file", "")]);
        assert_eq!(scratch.text("create_directory", json!({"path": "a/b"})), "Created /a/b.");
        assert_eq!(scratch.text("create_directory", json!({"path": "a/b"})), "/a/b exists already.");
        assert!(scratch.error("create_directory", json!({"path": "file"})).contains("not a folder"));
    }

    #[test]
    fn a_folder_is_not_replaced() {
        let scratch = Scratch::new(&[("a/b", "")]);
        assert!(scratch.error("write_file", json!({"path": "a", "text": ""})).contains("it is a folder"));
    }
}
