//! The flags of `init` and `import`. clap prints this file's doc comments as the help.

use std::path::PathBuf;

use clap::Args;
use toolcrib::install::STANDARD_PLUGINS;

#[derive(Args)]
pub struct Init {
    /// Where to put toolcrib.toml and the plugin folder
    #[arg(default_value = ".")]
    pub folder: PathBuf,
    /// Let the tools read this directory
    #[arg(long, value_name = "DIR")]
    pub files: Option<String>,
    /// Let the `files` plugin change that directory too
    #[arg(long, requires = "files")]
    pub write: bool,
    /// Let the `web` plugin read these hosts, or "*" for every public one
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    pub host: Vec<String>,
    /// Install only these standard plugins
    #[arg(long, value_name = "NAME", value_delimiter = ',', value_parser = STANDARD_PLUGINS)]
    pub only: Vec<String>,
    /// Ask nothing, and grant only what the flags say. Any of them that grants implies this
    #[arg(long)]
    pub no_input: bool,
}

#[derive(Args)]
pub struct Import {
    /// The client's settings, such as claude_desktop_config.json, ~/.claude.json, .mcp.json or .vscode/mcp.json
    pub file: PathBuf,
    /// Import only these servers
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub only: Vec<String>,
    /// Build each npx or uvx server into a plugin without asking, as is done when there is no terminal
    #[arg(long)]
    pub build: bool,
    /// Build nothing: mount every server, without a sandbox
    #[arg(long, conflicts_with = "build")]
    pub mount: bool,
    /// Show what would be done, and change nothing
    #[arg(long)]
    pub dry_run: bool,
}
