//! Where a path leads, and why it could not be used.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use toolcrib_sdk::{Error, Result};

#[cfg(target_family = "wasm")]
fn granted() -> Vec<PathBuf> {
    wasip2::filesystem::preopens::get_directories().into_iter().map(|(_, path)| path.into()).collect()
}

#[cfg(not(target_family = "wasm"))]
fn granted() -> Vec<PathBuf> {
    vec![std::env::temp_dir()]
}

/// The folders that the plugin can see. There is at least one.
pub fn roots() -> Result<Vec<PathBuf>> {
    Some(granted()).filter(|roots| !roots.is_empty()).ok_or_else(|| "no folder is open to this tool".into())
}

/// A relative path starts at the first granted folder.
pub fn resolve(path: &str) -> Result<PathBuf> {
    Ok(roots()?[0].join(path).components().collect())
}

pub fn explain(path: &Path, error: io::Error) -> Error {
    let roots = granted();
    let cause = match error.kind() {
        _ if !roots.iter().any(|root| path.starts_with(root)) => {
            let names: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
            format!("it is outside the folders that are open: {}", names.join(", "))
        }
        ErrorKind::NotFound => "there is no such file or folder".to_owned(),
        ErrorKind::IsADirectory => "it is a folder; list_files shows what it holds".to_owned(),
        ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
            "not permitted: it is read-only, or leads outside the folders that are open".to_owned()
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
    fn a_path_outside_the_grants_is_answered_with_what_is_open() {
        let error = explain(Path::new("/elsewhere"), ErrorKind::NotFound.into());
        assert!(error.message().ends_with(&format!("are open: {}", granted()[0].display())), "{error:?}");
    }
}
