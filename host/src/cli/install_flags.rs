//! The flags of the subcommands that put plugins in the folder. clap prints this file's doc comments as the help.

use clap::Args;
use toolcrib_builder::ServerOptions;

#[derive(Args)]
pub struct Add {
    /// A standard plugin's name, oci://REGISTRY/REPOSITORY[:TAG][@DIGEST], an https:// URL, a file, pypi:NAME[==VERSION] or npm:NAME[@VERSION]
    #[arg(value_name = "SOURCE", required = true)]
    pub sources: Vec<String>,
    /// Let it take a name that is in use, and with it that name's grants and state
    #[arg(long)]
    pub replace: bool,
    #[command(flatten)]
    pub consent: Consent,
    #[command(flatten)]
    pub one: OnePlugin,
}

#[derive(Args)]
pub struct Update {
    /// Only these plugins
    #[arg(value_name = "NAME")]
    pub names: Vec<String>,
    /// Show the changes, and apply none
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    pub consent: Consent,
}

#[derive(Args)]
pub struct Consent {
    /// Install a new version even if it asks for more than the old one. This grants nothing
    #[arg(long)]
    pub accept_needs: bool,
}

#[derive(Args)]
pub struct OnePlugin {
    /// The plugin's name [default: its source's]
    #[arg(long, value_parser = plugin_name)]
    pub name: Option<String>,
    /// The script, module or file that starts the server [default: the one that uvx or npx would run]
    #[arg(long, requires = "sources")]
    entry: Option<String>,
    /// A variable for the server, which is stored in the plugin. NAME alone is a secret, and gets a placeholder
    #[arg(long, value_name = "NAME[=VALUE]", value_parser = variable, requires = "sources")]
    env: Vec<(String, Option<String>)>,
    /// Arguments for the server
    #[arg(last = true, requires = "sources")]
    arguments: Vec<String>,
}

impl OnePlugin {
    pub fn server_options(&self) -> ServerOptions {
        let (entry, arguments, variables) = (self.entry.clone(), self.arguments.clone(), self.env.clone());
        ServerOptions { entry, arguments, variables, ..ServerOptions::default() }
    }
}

fn plugin_name(name: &str) -> Result<String, &'static str> {
    let name = name.strip_suffix(".wasm").unwrap_or(name);
    let is_valid = name.starts_with(char::is_alphanumeric)
        && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    is_valid
        .then(|| name.to_owned())
        .ok_or("start with a letter or a digit, and use only those, `-`, `_` and `.`")
}

pub fn variable(text: &str) -> Result<(String, Option<String>), &'static str> {
    let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
    let is_valid = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_valid
        .then(|| (name.to_owned(), value.map(str::to_owned)))
        .ok_or("a variable's name has only letters, digits and `_`")
}
