//! The configuration's part in the commands that fetch plugins. Like `install`, it is not a stable interface.

use std::collections::BTreeSet;
use std::path::Path;

use super::Config;
use super::edit;
use super::resolve::{Document, read_text};
use crate::folder::{ResolvedFolder, plugin_id};
use crate::install::{Installer, Policy, Rule};
use crate::sandbox::{Need, Sandbox, Secret, grant_for};
use crate::tool::{Problem, ProblemKind};

#[doc(hidden)]
#[allow(clippy::missing_errors_doc, reason = "every error is a problem to show to the user")]
impl Config {
    /// The file that was named, if any.
    pub fn named_file(&self) -> Option<&Path> {
        self.0.file.as_deref()
    }

    /// The plugin folder that was named, apart from the file's.
    pub fn named_dir(&self) -> Option<&Path> {
        self.0.dir.as_deref()
    }

    /// The same options, for use before the named file exists.
    pub fn without_file(mut self) -> Config {
        self.0.file = None;
        self
    }

    /// Plugins' secrets and granted directories need not exist, because whoever installs often cannot read them.
    pub fn installer(&self) -> Result<Installer, Problem> {
        let document = Document::read(&self.0)?;
        let network = document.network().map_err(|problem| document.in_file(problem))?;
        let document = document.for_reload();
        let mut policy = Policy::default();
        for (pattern, section) in &document.file.sources {
            let signed_by = section
                .signed_by
                .as_ref()
                .map(|keys| keys.iter().map(|key| document.resolve_path(key)).collect());
            policy
                .add(pattern, Rule { signed_by, allow_http: section.allow_http })
                .map_err(|problem| document.in_file(problem.with_prefix(Policy::header(pattern))))?;
        }
        let limits = document.limits();
        let mut plugins = document.plugins(limits).map_err(|problem| document.in_file(problem))?;
        // A secret that cannot be read here is granted all the same.
        for (name, section) in &document.file.plugins {
            let Some(settings) = plugins.get_mut(&plugin_id(name)) else { continue };
            for secret in &section.secrets {
                settings.grants = settings
                    .grants
                    .clone()
                    .secret(Secret::unread(secret.from_env.as_deref(), secret.host.0.clone())?);
            }
        }
        Ok(Installer::new(document.places().dir, network, policy, plugins, limits))
    }

    /// Grants `need` to the plugin `id` in the named file, which is created if necessary. `answers` are the
    /// fields that the user supplied. Nothing is written unless the result is a valid configuration.
    pub fn write_grant(
        &self,
        id: &str,
        need: &Need,
        answers: &[(&str, &str)],
        sandbox: &Sandbox,
    ) -> Result<(), Problem> {
        let (key, mut item) = grant_for(need);
        if let Some(fields) = item.as_table_mut() {
            fields.extend(answers.iter().map(|(name, value)| ((*name).to_owned(), (*value).into())));
        }
        self.rewrite(sandbox, |earlier| {
            edit::with_grant(earlier, id, key, &item).ok_or_else(|| {
                Problem::config(format_args!("cannot find where to put `{key}` in the configuration"))
            })
        })
    }

    /// Like `write_grant`, for a whole section, which goes at the end.
    pub fn write_section(&self, section: &str, sandbox: &Sandbox) -> Result<(), Problem> {
        self.rewrite(sandbox, |earlier| {
            let end = if earlier.contains("\r\n") { "\r\n" } else { "\n" };
            Ok(format!("{}{}", earlier.trim_end(), format!("\n\n{section}\n").replace('\n', end)))
        })
    }

    /// Whether the named file mounts a server as `name`.
    pub fn mounts(&self, name: &str) -> Result<bool, Problem> {
        Ok(Document::read(&self.0)?.file.mcp.contains_key(name))
    }

    /// The variables that the named file takes values from.
    pub fn variables(&self) -> Result<BTreeSet<String>, Problem> {
        let text = self.named_file().map(read_text).transpose()?.unwrap_or_default();
        let (mut names, mut values) = (BTreeSet::new(), Vec::from_iter(text.parse().map(toml::Value::Table)));
        while let Some(value) = values.pop() {
            names.extend(value.get("from_env").and_then(toml::Value::as_str).map(str::to_owned));
            match value {
                toml::Value::Array(items) => values.extend(items),
                toml::Value::Table(fields) => values.extend(fields.into_iter().map(|(_, value)| value)),
                _ => {}
            }
        }
        Ok(names)
    }

    /// Checks `text` as if it were in the named file. Variables and secrets' files need not exist.
    pub fn check_text(&self, text: &str, sandbox: &Sandbox) -> Result<(), Problem> {
        let settings = Document::parse(&self.0, text)?.for_reload().settings()?;
        ResolvedFolder::new(settings.folder(&self.0, sandbox.clone()), None).map(drop)
    }

    fn rewrite(
        &self,
        sandbox: &Sandbox,
        change: impl FnOnce(&str) -> Result<String, Problem>,
    ) -> Result<(), Problem> {
        let path = self.named_file().ok_or_else(|| Problem::config("no configuration file is named"))?;
        let earlier = if path.exists() { read_text(path)? } else { String::new() };
        Document::parse(&self.0, &earlier)?;
        let text = change(&earlier)?;
        self.check_text(&text, sandbox)?;
        edit::save(path, &text).map_err(|error| {
            Problem::caused_by(ProblemKind::System, format_args!("cannot write {}", path.display()), error)
        })
    }
}
