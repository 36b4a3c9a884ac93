//! Writing and editing files.
//!
//! A file is overwritten directly. Renaming a temporary file over it would lose its permissions and links.

use std::fs::{self, File};
use std::io::Write;

use toolcrib_sdk::{Result, tool};

use shared::content;
use shared::paths::{explain, resolve};

/// Writes a text file, and makes any folders that it needs. An existing file is replaced, unless
/// `append` is set. To change a part of a file, use `edit_file`.
///
/// # Arguments
/// * `path` - The file. A relative path starts at the first folder that `list_files` shows.
/// * `text` - What to write.
/// * `append` - Add to the end of the file.
#[tool(destructive, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn write_file(path: &str, text: &str, #[default] append: bool) -> Result<String> {
    let path = resolve(path)?;
    let write = || {
        if let Some(folder) = path.parent().filter(|folder| !path.exists() && !folder.exists()) {
            fs::create_dir_all(folder)?;
        }
        File::options()
            .create(true)
            .write(true)
            .append(append)
            .truncate(!append)
            .open(&path)?
            .write_all(text.as_bytes())
    };
    write().map_err(|error| explain(&path, error))?;
    Ok(format!("{} {} bytes to {}.", if append { "Added" } else { "Wrote" }, text.len(), path.display()))
}

/// Replaces a passage in a text file. It changes nothing unless the passage occurs exactly once, or
/// `all` is set.
///
/// # Arguments
/// * `path` - The file. A relative path starts at the first folder that `list_files` shows.
/// * `old` - The passage exactly as it is in the file, with its indentation.
/// * `new` - The text that replaces it.
/// * `all` - Replace every occurrence.
#[tool(destructive, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn edit_file(path: &str, old: &str, new: &str, #[default] all: bool) -> Result<String> {
    let path = resolve(path)?;
    let name = path.display();
    let text =
        String::from_utf8(content::load(&path)?).map_err(|_| format!("{name}: only UTF-8 can be edited"))?;
    // A model writes LF line endings even for a CRLF file, so convert its text to match the file.
    let uses_crlf = text.contains("\r\n") && text.matches("\r\n").count() == text.matches('\n').count();
    let [old, new] = [old, new].map(|part| {
        if uses_crlf { part.replace("\r\n", "\n").replace('\n', "\r\n") } else { part.to_owned() }
    });
    match text.matches(&old).count() {
        _ if old.is_empty() => Err("`old` is empty; to add to a file, use write_file with `append`".into()),
        0 => {
            Err(format!("{name} does not contain `old`; read it again, and copy the passage exactly").into())
        }
        count @ 2.. if !all => {
            Err(format!("{name} contains `old` {count} times; give a longer passage, or set `all`").into())
        }
        count => {
            fs::write(&path, text.replace(&old, &new)).map_err(|error| explain(&path, error))?;
            Ok(format!("Replaced {count} {} in {name}.", if count == 1 { "passage" } else { "passages" }))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch;

    /// Edits a file that contains `before`. Returns the tool's result and the file's content afterwards.
    fn edit(before: &[u8], old: &str, new: &str, all: bool) -> (Result<String>, Vec<u8>) {
        let (_folder, path) = scratch(&[("file", before)]);
        let path = format!("{path}/file");
        (edit_file(&path, old, new, all), fs::read(&path).unwrap())
    }

    #[test]
    fn writing_makes_folders_replaces_and_appends() {
        let (_folder, path) = scratch(&[]);
        let path = format!("{path}/a/b/c.txt");
        for (text, append, expected) in
            [("long text", false, "long text"), ("a", false, "a"), ("b", true, "ab")]
        {
            write_file(&path, text, append).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), expected);
        }
    }

    #[test]
    fn an_edit_keeps_line_endings_and_the_byte_order_mark() {
        assert_eq!(
            edit(b"\xef\xbb\xbfa\r\nb\r\n", "a\nb", "x\ny\nz", false).1,
            b"\xef\xbb\xbfx\r\ny\r\nz\r\n"
        );
    }

    #[test]
    fn all_replaces_every_occurrence() {
        assert_eq!(edit(b"a a", "a", "b", true).1, b"b b");
    }

    #[test]
    fn a_refused_edit_changes_nothing() {
        for (before, old, cause) in [
            (&b"a a"[..], "a", "2 times"),
            (b"a", "b", "does not contain"),
            (b"a", "", "empty"),
            (b"a\xe9", "a", "UTF-8"),
        ] {
            let (outcome, after) = edit(before, old, "x", false);
            assert!(outcome.unwrap_err().message().contains(cause), "{cause}");
            assert_eq!(after, before);
        }
    }
}
