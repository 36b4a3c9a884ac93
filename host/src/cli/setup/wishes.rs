//! Finds out what `init` is to grant, from its flags or by asking.

use std::path::Path;

use anyhow::Result;
use toolcrib::install::real_path;
use toolcrib::{Config, Dir, HostGrant, Sandbox, units};

use super::template::{self, Granted, USUALLY_EXCLUDED};
use crate::keyboard::{self, ask, confirm};
use crate::setup_flags::Init;
use crate::{exit, terminal};

/// Checks each answer against the configuration that it would give.
pub struct Wishes<'a> {
    pub config: &'a Config,
    pub file: &'a Path,
    /// The plugin folder.
    pub dir: &'a Path,
    pub sandbox: &'a Sandbox,
}

impl Wishes<'_> {
    pub async fn granted(&self, flags: &Init) -> Result<Granted> {
        let hosts = hosts(&flags.host.join(","))?;
        if let Some(typed) = &flags.files {
            return Ok(Granted { hosts, ..self.directory(typed, flags.write)? });
        } else if flags.no_input || !hosts.is_empty() || !keyboard::is_attended() {
            return Ok(Granted { hosts, ..Granted::default() });
        }
        terminal::advice("Plugins can use only what you grant. Press Enter to grant nothing.");
        let directory = self.ask_for_directory().await;
        Ok(Granted { hosts: ask_for_hosts().await, ..directory })
    }

    async fn ask_for_directory(&self) -> Granted {
        loop {
            let typed = ask("Which directory may the tools read?").await;
            if typed.is_empty() {
                return Granted::default();
            }
            let outcome = match self.directory(&typed, false) {
                Ok(_) if confirm("May they change it too?").await => self.directory(&typed, true),
                read_only => read_only,
            };
            match outcome {
                Ok(granted) => return granted,
                Err(error) => terminal::error(&exit::explain(&error)),
            }
        }
    }

    fn directory(&self, typed: &str, is_writable: bool) -> Result<Granted> {
        let typed = keyboard::path_in(typed);
        let host = Dir::new(units::expand_home(typed.as_ref()), "/files")?.host().to_owned();
        // A plugin that could change these could grant itself anything.
        let own = [self.file, self.dir].map(|path| entry_leading_to(&host, path));
        let mut excluded = Vec::from(USUALLY_EXCLUDED.map(str::to_owned));
        excluded.extend(own.into_iter().flatten());
        excluded.dedup();
        let shown = if typed.starts_with('~') {
            typed
        } else {
            std::path::absolute(&typed)?.to_string_lossy().into_owned()
        };
        let granted = Granted { dir: Some(shown), is_writable, excluded, hosts: Vec::new() };
        self.config.check_text(&template::text(self.dir, &["files"], &granted), self.sandbox)?;
        Ok(granted)
    }
}

/// A pattern for the entry of `dir` that `path` is in, if it is in one. `path` need not exist.
fn entry_leading_to(dir: &Path, path: &Path) -> Option<String> {
    let real = real_path(path);
    // These cannot be written literally in a pattern.
    Some(format!("/{}", real.strip_prefix(dir).ok()?.iter().next()?.to_str()?.replace(['[', '{'], "?")))
}

async fn ask_for_hosts() -> Vec<String> {
    loop {
        let typed =
            ask("Which hosts may they read, such as *.wikipedia.org, or * for every public one?").await;
        match hosts(&typed) {
            _ if matches!(typed.to_lowercase().as_str(), "n" | "no" | "none") => return Vec::new(),
            _ if keyboard::is_yes(&typed) => terminal::advice("Name the hosts."),
            Ok(hosts) => return hosts,
            Err(error) => terminal::error(&exit::explain(&error)),
        }
    }
}

fn hosts(typed: &str) -> Result<Vec<String>> {
    let words = typed
        .split([',', ';', ' '])
        .map(|word| word.trim_matches(['"', '\'']))
        .filter(|word| !word.is_empty());
    words.map(|word| Ok(word.parse::<HostGrant>().map(|_| word.to_owned())?)).collect()
}
