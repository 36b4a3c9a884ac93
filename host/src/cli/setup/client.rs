//! Prints the settings with which an MCP client starts toolcrib.

use std::path::{Path, absolute};

use anyhow::{Context, Result};
use toolcrib::{Config, Map, Value, json};

use crate::terminal;

/// Folders in which `npx` and `uvx` keep what they have fetched, until their caches are cleaned.
const CACHES: [&str; 2] = ["_npx", "archive-v0"];

/// A client has another working directory and another PATH, so every path is absolute. The configuration's
/// variables are left for the user to fill in.
pub fn print_settings(config: &Config) -> Result<()> {
    let file = absolute(config.named_file().context("no configuration file is named")?)?;
    let (wanted, by_itself) = (config.places()?, Config::new().file(&file).places()?);
    let mut arguments = vec!["serve".to_owned(), "--config".to_owned(), text(&file)];
    let dir = absolute(&wanted.dir)?;
    let data_dir = Config::new().file(&file).dir(&dir).places()?.data_dir;
    for (flag, wanted, default) in [
        ("--dir", Some(dir), Some(by_itself.dir)),
        ("--cache-dir", wanted.cache_dir, by_itself.cache_dir),
        ("--data-dir", wanted.data_dir, data_dir),
    ] {
        if let Some(path) = wanted.map(absolute).transpose()?.filter(|path| Some(path) != default.as_ref()) {
            arguments.extend([flag.to_owned(), text(&path)]);
        }
    }
    let program = std::env::current_exe().context("cannot find this program's path")?;
    if program.iter().any(|part| CACHES.iter().any(|cache| part == *cache)) {
        terminal::warning(
            "this copy of toolcrib is in a cache, and the settings will stop working when that is cleaned\n  \
             help: install it with `npm install --global` or `uv tool install`, and run this again",
        );
    }
    let mut server = json!({"command": text(&program), "args": arguments});
    let env = Map::from_iter(config.variables()?.into_iter().map(|name| (name, Value::from(""))));
    if !env.is_empty() {
        server["env"] = env.into();
    }
    terminal::advice("Put this in your MCP client's settings. In VS Code, `mcpServers` is `servers`.");
    terminal::print_json(&serde_json::to_string_pretty(&json!({"mcpServers": {"toolcrib": server}}))?)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
