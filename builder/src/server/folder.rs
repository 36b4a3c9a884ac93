//! A server in a folder: tells it from a plugin project, and copies it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::language::Language;
use crate::{files, sources};

/// The maximum total size of a server's own files.
const MAX_SOURCE_MIB: u64 = 256;

const PYTHON: [&str; 1] = ["py"];
const JAVASCRIPT: [&str; 6] = ["js", "mjs", "cjs", "ts", "mts", "cts"];
/// Manifests, for the languages that only plugins are written in as well.
const MANIFESTS: [&str; 4] = ["toml", "json", "txt", "mod"];
const SIGNS_OF_PLUGIN: [&str; 6] =
    ["import toolcrib", "from toolcrib", "\"toolcrib\"", "'toolcrib'", "toolcrib-sdk", ".toolcrib/"];
/// The last is in every bundle of an MCP SDK.
const SIGNS_OF_SERVER: [&str; 6] =
    ["from mcp", "import mcp", "fastmcp", "@modelcontextprotocol/", "\"mcp-framework\"", "tools/call"];

/// Whether the folder's code uses MCP, and none of it uses toolcrib's SDK. A server may well have a
/// `tools.py` or a `package.json`, so its files' names do not tell.
pub fn is_server(folder: &Path) -> bool {
    let mut uses_mcp = false;
    for file in sources::files(folder) {
        if has_extension(&file, &PYTHON)
            || has_extension(&file, &JAVASCRIPT)
            || has_extension(&file, &MANIFESTS)
        {
            let text = files::read_text(&file).unwrap_or_default();
            if SIGNS_OF_PLUGIN.iter().any(|sign| text.contains(sign)) {
                return false;
            }
            uses_mcp |= SIGNS_OF_SERVER.iter().any(|sign| text.contains(sign));
        }
    }
    uses_mcp
}

pub fn language(folder: &Path) -> Option<Language> {
    let has_code = |extensions: &[&str]| sources::files(folder).any(|file| has_extension(&file, extensions));
    // A Python server may have a `package.json` for its formatter, or for a launcher on npm.
    let is_python = folder.join("pyproject.toml").is_file() || !folder.join("package.json").is_file();
    if is_python && has_code(&PYTHON) {
        Some(Language::Python)
    } else {
        folder.join("package.json").is_file().then_some(Language::JavaScript)
    }
}

/// Copies a server's own files. Hidden ones, such as `.env`, often have keys in them, and a link could
/// lead to any of the user's files, so both are left out.
pub fn copy_source(folder: &Path, to: &Path) -> Result<()> {
    let mut size = 0;
    for file in sources::files(folder).filter(|file| !file.is_symlink()) {
        // The plugin folder may be inside it.
        if has_extension(&file, &["wasm"]) && file.parent().is_some_and(|parent| parent.ends_with("plugins"))
        {
            continue;
        }
        size += fs::metadata(&file).with_context(|| format!("cannot read {}", file.display()))?.len();
        ensure!(
            size <= MAX_SOURCE_MIB << 20,
            "{} has more than {MAX_SOURCE_MIB} MiB of files",
            folder.display()
        );
        files::write(&to.join(file.strip_prefix(folder)?), files::read(&file)?)?;
    }
    Ok(())
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| files::write(&folder.path().join(name), text).unwrap());
        folder
    }

    #[test]
    fn a_folder_is_a_server_if_it_uses_mcp_and_not_the_sdk() {
        let kind = |files: &[(&str, &str)]| {
            let folder = folder(files);
            is_server(folder.path()).then(|| language(folder.path())).flatten()
        };
        let python = ("server.py", "from mcp.server import Server");
        let node = ("package.json", r#"{"dependencies": {"@modelcontextprotocol/sdk": "1"}}"#);
        assert_eq!(kind(&[python, ("tools.py", "")]), Some(Language::Python));
        assert_eq!(kind(&[python, node, ("pyproject.toml", "")]), Some(Language::Python));
        assert_eq!(kind(&[node, ("release.py", "")]), Some(Language::JavaScript));
        assert_eq!(kind(&[node, ("index.js", "import { tool } from 'toolcrib'")]), None);
        assert_eq!(kind(&[python, ("plugins/a/tools.py", "from toolcrib import tool")]), None);
        assert_eq!(kind(&[("package.json", "{}"), ("index.js", "")]), None);
    }

    #[cfg(unix)]
    #[test]
    fn hidden_files_links_and_installed_packages_are_not_copied() {
        let names = ["src/a.py", ".env", "node_modules/a.js", "env/pyvenv.cfg", "plugins/a.wasm"];
        let (from, to) = (folder(&names.map(|name| (name, ""))), folder(&[]));
        std::os::unix::fs::symlink(from.path().join(".env"), from.path().join("file")).unwrap();
        std::os::unix::fs::symlink(from.path().join("src"), from.path().join("folder")).unwrap();
        copy_source(from.path(), to.path()).unwrap();
        assert_eq!(Vec::from_iter(sources::files(to.path())), [to.path().join("src/a.py")]);
        assert_eq!(fs::read_dir(to.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_folder_over_the_limit_is_refused() {
        let (from, to) = (folder(&[]), folder(&[]));
        fs::File::create(from.path().join("large")).unwrap().set_len((MAX_SOURCE_MIB << 20) + 1).unwrap();
        assert!(copy_source(from.path(), to.path()).unwrap_err().to_string().contains("more than 256 MiB"));
    }
}
