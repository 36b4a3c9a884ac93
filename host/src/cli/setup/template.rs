//! The text of a first configuration.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::Value;
use toolcrib::Config;

/// What a first configuration grants.
#[derive(Default)]
pub struct Granted {
    /// The directory, as the file will have it.
    pub dir: Option<String>,
    pub is_writable: bool,
    pub excluded: Vec<String>,
    pub hosts: Vec<String>,
}

/// The standard plugins that can read the directory, besides `files`.
const READERS: [&str; 3] = ["json", "markdown", "tables"];
/// Usual places for secrets. Git would also run a hook that was written to `.git`.
pub const USUALLY_EXCLUDED: [&str; 3] = [".git", ".env*", ".ssh"];

/// `plugins` are the standard plugins that the folder `dir` has. What is not granted is shown in a comment.
pub fn text(dir: &Path, plugins: &[&str], granted: &Granted) -> String {
    let mut text = format!(
        "# toolcrib reads this file when --config names it, and `serve` follows changes to it.\n\
         # A plugin can use only what is granted here. A relative path starts at this file's folder.\n\
         # `toolcrib check --config FILE` shows what each plugin has, and what else it asks for.\n\n\
         dir = {}\n\n\
         # A longer result is stored, and the model reads it in parts.\n\
         [results]\n\
         max = \"32KiB\"\n\n\
         # The limits on each call. These are the defaults.\n\
         # [limits]\n\
         # timeout = \"30s\"\n\
         # memory = \"256MiB\"\n",
        Value::from(dir.to_string_lossy().as_ref())
    );
    let mut section = |comment: &str, name: &str, line: String, is_granted: bool| {
        let mark = if is_granted { "" } else { "# " };
        let comment = if comment.is_empty() { String::new() } else { format!("# {comment}\n") };
        text += &format!("\n{comment}{mark}[plugins.{name}]\n{mark}{line}\n");
    };
    let dirs = |write: &str| {
        let host = Value::from(granted.dir.as_deref().unwrap_or("~/Documents"));
        let excluded = granted
            .dir
            .as_ref()
            .map_or(USUALLY_EXCLUDED.map(Into::into).to_vec(), |_| granted.excluded.clone());
        format!(
            "dirs = [{{ host = {host}, guest = \"/files\"{write}, exclude = {} }}]",
            Value::from(excluded)
        )
    };
    let has = |name| plugins.contains(&name);
    let advice = |name, comment: &str| match has(name) {
        true => comment.to_owned(),
        false => format!("{comment}\n# `toolcrib add {name} --config FILE` installs the plugin."),
    };

    let comment =
        advice("files", "The plugin sees `host` as `guest`, without what `exclude` names at any depth.");
    section(
        &comment,
        "files",
        dirs(&format!(", write = {}", granted.is_writable)),
        has("files") && granted.dir.is_some(),
    );
    for name in READERS.into_iter().filter(|name| has(name)) {
        section("", name, dirs(""), granted.dir.is_some());
    }
    let comment =
        advice("web", r#"The hosts to read, such as "*.wikipedia.org", or "*" for every public one."#);
    let hosts = if granted.hosts.is_empty() { vec!["example.com".to_owned()] } else { granted.hosts.clone() };
    section(
        &comment,
        "web",
        format!("hosts = {}", Value::from(hosts)),
        has("web") && !granted.hosts.is_empty(),
    );
    for name in ["python", "javascript"].into_iter().filter(|name| has(name)) {
        let comment = "Lets a model's script call the other tools. Your client then asks about the script, not each call.";
        section(comment, name, r#"calls = ["*"]"#.to_owned(), false);
    }
    text
}

/// The plugin folder for a new configuration `file`.
pub fn plugin_dir(config: &Config, file: &Path) -> PathBuf {
    config.named_dir().map_or_else(|| file.with_file_name("plugins"), Path::to_owned)
}

/// Creates the file whole, or not at all. It fails if there is one already. The rest is as for [`text`].
pub fn create(file: &Path, dir: &Path, plugins: &[&str], granted: &Granted) -> Result<()> {
    let text = text(&dir_in(file, dir)?, plugins, granted);
    let write = || {
        let folder = std::path::absolute(file)?.with_file_name("");
        std::fs::create_dir_all(&folder)?;
        // Opened here, so that it has a new file's usual permissions and not a temporary file's.
        let mut draft = tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
        draft.write_all(text.as_bytes())?;
        draft.persist_noclobber(file).map_err(|error| error.error)
    };
    write().map(drop).with_context(|| format!("cannot create {}", file.display()))
}

/// The plugin folder `dir` as the configuration `file` has it: relative if it is beside or below the file.
fn dir_in(file: &Path, dir: &Path) -> Result<PathBuf> {
    let (base, dir) = (std::path::absolute(file)?.with_file_name(""), std::path::absolute(dir)?);
    Ok(dir.strip_prefix(base).ok().filter(|inside| *inside != Path::new("")).unwrap_or(&dir).to_owned())
}
