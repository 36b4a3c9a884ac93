//! Where a plugin folder's data is kept.

use std::path::{Component, Path, PathBuf};

use crate::sandbox::Hash;

/// The parent of every folder's default data directory.
pub(super) fn data_root() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("toolcrib"))
}

/// Returns the data directory for the plugin folder `dir`: `explicit` if it is given, or else the default.
///
/// Users' stored state is found by the default's name, so the way that it is derived must never change.
pub(crate) fn data_dir_for(dir: &Path, explicit: Option<&Path>) -> Option<PathBuf> {
    if let Some(explicit) = explicit {
        return Some(normalised(explicit));
    }
    let dir = normalised(dir);
    let hash = Hash::of(dir.as_os_str().as_encoded_bytes()).to_string();
    let name: String = dir.file_name().unwrap_or_default().to_string_lossy().chars().take(40).collect();
    Some(data_root()?.join(format!("{name}-{}", &hash[..16])))
}

/// Makes `path` absolute, and removes each `..`. Links are not resolved unless a `..` follows them, so
/// a folder that is reached through a `current` link keeps its state when the link moves to a new release.
pub(super) fn normalised(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.to_owned()).components() {
        if component != Component::ParentDir {
            result.push(component);
            continue;
        }
        if result.is_symlink() {
            result = result.canonicalize().unwrap_or(result);
        }
        result.pop();
    }
    result
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn the_default_name_is_the_same_however_the_folder_is_written() {
        for dir in ["/srv/agent/plugins", "/srv/agent/./plugins/", "/srv/agent/absent/../plugins"] {
            assert_eq!(
                data_dir_for(Path::new(dir), None).unwrap().file_name().unwrap(),
                "plugins-59fe753fa8f91f8c"
            );
        }
    }
}
