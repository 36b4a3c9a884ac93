//! Resolving paths against the granted folders, and explaining I/O errors to the model.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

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

/// Makes `path` absolute. A relative path starts at the first granted folder.
///
/// # Errors
/// Fails if no folder is granted.
pub fn resolve(path: &str) -> Result<PathBuf> {
    Ok(roots()?[0].join(path).components().collect())
}

/// Turns an I/O error on `path` into a message that a model can act on.
pub fn explain(path: &Path, error: io::Error) -> Error {
    let roots = granted();
    let cause = match error.kind() {
        _ if !roots.iter().any(|root| path.starts_with(root)) => {
            let names: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
            format!("it is outside the accessible folders: {}", names.join(", "))
        }
        ErrorKind::NotFound => "there is no such file or folder".to_owned(),
        ErrorKind::IsADirectory => "it is a folder; list_files shows what it contains".to_owned(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "not permitted: it is read-only, or leads outside the accessible folders".to_owned()
        }
        _ => error.to_string(),
    };
    format!("{}: {cause}", path.display()).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_starts_at_the_first_folder() {
        assert_eq!(resolve("./a//b.txt").unwrap().as_os_str(), granted()[0].join("a").join("b.txt"));
    }

    #[test]
    fn the_error_for_an_outside_path_lists_the_granted_folders() {
        let error = explain(Path::new("/elsewhere"), ErrorKind::NotFound.into());
        assert!(error.message().ends_with(&format!("folders: {}", granted()[0].display())), "{error:?}");
    }
}
