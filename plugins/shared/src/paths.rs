//! Resolving paths against the granted folders, and explaining I/O errors to the model.

use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use toolcrib_sdk::{Error, Result};

/// The granted folders, which WASI calls preopens.
#[cfg(target_family = "wasm")]
fn granted() -> Vec<PathBuf> {
    wasip2::filesystem::preopens::get_directories().into_iter().map(|(_, path)| path.into()).collect()
}

/// A stub for the native unit tests, which work in the temporary folder.
#[cfg(not(target_family = "wasm"))]
fn granted() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

/// Returns the granted folders.
///
/// # Errors
/// Fails if there are none.
pub fn roots() -> Result<Vec<PathBuf>> {
    let roots = granted();
    if roots.is_empty() { Err("this tool has no access to any folder".into()) } else { Ok(roots) }
}

/// Makes `path` absolute, without `.` or `..`. A relative path starts at the first granted folder.
/// Unless a file has exactly that name, it may be in quotes, use backslashes or be a `file:` URL.
///
/// # Errors
/// Fails if no folder is granted, or if `path` starts at a drive, a network share or a home folder.
pub fn resolve(path: &str) -> Result<PathBuf> {
    let first = &roots()?[0];
    let (exact, tidied) = (normalize(&first.join(path)), tidy(path));
    let top = tidied.trim_start_matches('/').split('/').next().unwrap_or_default();
    let is_on_host = matches!(top.as_bytes(), [b'~'] | [b'a'..=b'z' | b'A'..=b'Z', b':'])
        || path.trim_start_matches([' ', '"']).starts_with(r"\\");
    if (tidied == path && !is_on_host) || exact.symlink_metadata().is_ok() {
        Ok(exact)
    } else if is_on_host && !cfg!(windows) {
        Err(format!("{path}: {}", outside()).into())
    } else {
        Ok(normalize(&first.join(tidied)))
    }
}

/// Undoes what Windows and chat messages do to a path.
fn tidy(path: &str) -> String {
    let path = path.trim();
    let unquoted = ['"', '\'', '`'].iter().find_map(|&quote| path.strip_prefix(quote)?.strip_suffix(quote));
    let path = unquoted.unwrap_or(path);
    match path.strip_prefix("file://") {
        Some(url) => percent_decode_str(url).decode_utf8_lossy().into_owned(),
        None => path.replace('\\', "/"),
    }
}

fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        if component == Component::ParentDir {
            normal.pop();
        } else {
            normal.push(component);
        }
    }
    normal
}

fn outside() -> String {
    let names: Vec<_> = granted().iter().map(|root| root.display().to_string()).collect();
    format!("it is outside the accessible folders: {}", names.join(", "))
}

/// Turns an I/O error on `path` into a message that a model can act on.
pub fn explain(path: &Path, error: io::Error) -> Error {
    format!("{}: {}", path.display(), cause(path, &error)).into()
}

/// The part of [`explain`]'s message that follows the path.
pub fn cause(path: &Path, error: &io::Error) -> String {
    match error.kind() {
        _ if !granted().iter().any(|root| path.starts_with(root)) => return outside(),
        _ if error.get_ref().is_some() => return error.to_string(),
        ErrorKind::NotFound => "there is no such file or folder",
        ErrorKind::IsADirectory => "it is a folder; list_files shows what it contains",
        ErrorKind::NotADirectory => "a part of the path is a file, not a folder",
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "not permitted: it is read-only, is excluded from access, or leads outside the accessible folders"
        }
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => "the disk is full",
        ErrorKind::FileTooLarge => "the file would be too large for the disk",
        _ => return error.to_string(),
    }
    .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_starts_at_the_first_folder_however_it_is_typed() {
        let expected = granted()[0].join("a").join("b c.txt");
        let url = format!("file://{}/a/b%20c.txt", granted()[0].display());
        for path in
            ["./a//b c.txt", r".\a\b c.txt", r#""a\b c.txt""#, " a/b c.txt\r\n", "a/x/../b c.txt", &url]
        {
            assert_eq!(resolve(path).unwrap().as_os_str(), expected, "{path}");
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_file_with_exactly_that_name_comes_first() {
        let file = tempfile::NamedTempFile::with_suffix(r"a\b ").unwrap();
        assert_eq!(resolve(file.path().to_str().unwrap()).unwrap(), file.path());
    }

    #[test]
    #[cfg(unix)]
    fn a_path_on_the_host_is_not_taken_for_a_relative_one() {
        for path in [r"C:\Users\a.txt", "c:/a.txt", "file:///C:/a.txt", r"\\server\share", "~/a.txt"] {
            assert!(resolve(path).unwrap_err().message().contains("outside the accessible"), "{path}");
        }
        assert!(resolve("~$report.docx").is_ok());
    }

    #[test]
    fn the_error_for_an_outside_path_lists_the_granted_folders() {
        let error = explain(Path::new("/elsewhere"), ErrorKind::NotFound.into());
        assert!(error.message().ends_with(&format!("folders: {}", granted()[0].display())), "{error:?}");
    }
}
