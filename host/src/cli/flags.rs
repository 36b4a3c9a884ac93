//! The command line. clap prints this file's doc comments as the help.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use serde_json::{Map, Value};
use toolcrib::formats::{Anthropic, Format, Gemini, GeminiLive, OpenAi, OpenAiResponses};
use toolcrib::{Config, Context, Problem, Registry, User, units};

use crate::exit::usage_error;
use crate::{data_flags, install_flags, setup_flags, terminal};

/// Runs AI agents' tools as WebAssembly plugins, each call in a new sandbox.
#[derive(Parser)]
#[command(
    name = "toolcrib",
    version,
    after_help = "\
Examples:
  toolcrib init
  toolcrib new hello --lang python && toolcrib build hello
  toolcrib call greet '{\"name\": \"Ada\"}'
  toolcrib list --format anthropic
  toolcrib serve --config toolcrib.toml

Exit status: 0 success, 1 the call or check failed, 2 wrong usage or configuration.
TOOLCRIB_LOG sets how much goes to standard error: off, error, warn, info (the default) or debug."
)]
pub struct Flags {
    #[command(flatten)]
    pub options: Options,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args)]
#[command(next_help_heading = "Options for all commands")]
pub struct Options {
    /// The plugin folder [default: ./plugins]
    #[arg(long, global = true, env = "TOOLCRIB_DIR")]
    dir: Option<PathBuf>,
    /// A TOML file of grants, limits and servers. No file is read by default
    #[arg(long, global = true, env = "TOOLCRIB_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where compiled code is kept
    #[arg(long, global = true, env = "TOOLCRIB_CACHE_DIR", value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Where plugins' state and the journal are kept
    #[arg(long, global = true, env = "TOOLCRIB_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// A PostgreSQL database to keep those in, such as postgres://toolcrib@db/tools. PGPASSWORD may have its password
    #[arg(long, global = true, env = "TOOLCRIB_DATABASE", hide_env_values = true, value_name = "URL")]
    database: Option<String>,
    /// How to write standard error
    #[arg(long, global = true, env = "TOOLCRIB_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    pub log_format: LogFormat,
    /// The fuel limit for each call; an instruction uses about one unit [default: 200_000_000_000]
    #[arg(long, global = true, env = "TOOLCRIB_FUEL", value_parser = units::parse_fuel)]
    fuel: Option<u64>,
    /// The time limit for each call [default: 30s]
    #[arg(long, global = true, env = "TOOLCRIB_TIMEOUT", value_name = "TIME", value_parser = units::parse_time)]
    timeout: Option<Duration>,
    /// The memory limit for each call [default: 256MiB]
    #[arg(long, global = true, env = "TOOLCRIB_MEMORY", value_name = "SIZE", value_parser = units::parse_memory)]
    memory: Option<usize>,
    /// Load only plugins that `check` has compiled already
    #[arg(long, global = true, env = "TOOLCRIB_PRECOMPILED_ONLY", value_parser = clap::builder::BoolishValueParser::new())]
    precompiled_only: bool,
}

impl Options {
    pub fn config(self) -> Config {
        // An MCP client starts the command without a shell, so nothing else would expand `~`.
        let mut config = Config::new().on_event(terminal::show_event);
        if let Some(program) = this_program() {
            config = config.compile_worker(program);
        }
        if let Some(path) = self.config {
            config = config.file(units::expand_home(&path));
        }
        if let Some(dir) = self.dir {
            config = config.dir(units::expand_home(&dir));
        }
        if let Some(dir) = self.cache_dir {
            config = config.cache_dir(units::expand_home(&dir));
        }
        if let Some(dir) = self.data_dir {
            config = config.data_dir(units::expand_home(&dir));
        }
        if let Some(url) = self.database.filter(|url| !url.is_empty()) {
            config = config.database(url);
        }
        if let Some(fuel) = self.fuel {
            config = config.fuel(fuel);
        }
        if let Some(timeout) = self.timeout {
            config = config.timeout(timeout);
        }
        if let Some(bytes) = self.memory {
            config = config.memory(bytes);
        }
        // Without the flag, the file decides.
        if self.precompiled_only { config.precompiled_only(true) } else { config }
    }
}

/// The path by which to start this program again.
fn this_program() -> Option<PathBuf> {
    // On Linux this link still leads to the running version after an upgrade has replaced the file.
    Some(PathBuf::from("/proc/self/exe"))
        .filter(|link| cfg!(target_os = "linux") && link.exists())
        .or_else(|| std::env::current_exe().ok())
}

#[derive(Subcommand)]
pub enum Command {
    /// Set up a configuration and the standard plugins, and print the settings for an MCP client
    #[command(after_help = "Examples:
  toolcrib init
  toolcrib init ~/toolcrib --files ~/Documents --write --host '*.wikipedia.org'")]
    Init(setup_flags::Init),
    /// Bring in the servers that Claude Desktop, Claude Code, Cursor or VS Code lists, sandboxed where they can be
    #[command(after_help = "Examples:
  toolcrib import .vscode/mcp.json --dry-run
  toolcrib import ~/.claude.json --config ~/toolcrib/toolcrib.toml")]
    Import(setup_flags::Import),
    /// Print the tools
    #[command(after_help = "Example:\n  toolcrib list --format openai --strict")]
    List {
        /// How to print them. A provider's name gives the value for its request's `tools` field
        #[arg(long, default_value = "table")]
        format: Listing,
        /// Use the provider's strict mode for each tool that fits it
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        identity: Identity,
    },
    /// Run one tool
    #[command(
        after_help = "Examples:\n  toolcrib call word_count '{\"text\": \"a b\"}'\n  toolcrib call word_count - --json < arguments.json"
    )]
    Call {
        /// The tool's name
        name: String,
        /// A JSON object, or `-` to read it from standard input
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
        /// Print the whole result, or the error, as one JSON object
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        caller: Caller,
    },
    /// Run the tool calls in a model's reply, from standard input, and print what to send back
    #[command(after_help = "Example:\n  toolcrib dispatch --format anthropic --session chat-7 < reply.json")]
    Dispatch {
        /// The provider that wrote the reply
        #[arg(long)]
        format: Provider,
        /// Use this if the tools were listed with --strict
        #[arg(long)]
        strict: bool,
        #[command(flatten)]
        caller: Caller,
    },
    /// Rank the tools for a task
    #[command(after_help = "Example:\n  toolcrib search count the words")]
    Search {
        /// A few words that describe the task
        #[arg(required = true)]
        words: Vec<String>,
        /// The maximum number of tools to print
        #[arg(long, default_value_t = 10)]
        limit: usize,
        /// Print them as `list --format json` does
        #[arg(long)]
        json: bool,
        #[command(flatten)]
        identity: Identity,
    },
    /// Serve the tools over MCP, and reload them as the folder changes
    #[command(
        after_help = "Examples:\n  toolcrib serve\n  TOOLCRIB_TOKEN=... toolcrib serve --http 0.0.0.0:8080 --allow-host tools.example.com"
    )]
    Serve(Serve),
    /// Say whether the plugins and the configuration load, and fill the compile cache
    #[command(
        after_help = "Examples:\n  toolcrib check --config toolcrib.toml\n  toolcrib check ~/Downloads/weather.wasm"
    )]
    Check {
        /// Check these plugins in place of the folder
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
    },
    /// Fetch plugins into the plugin folder, and record them in its toolcrib.lock. This grants nothing
    #[command(after_help = "Examples:
  toolcrib add text json
  toolcrib add oci://registry.example.com/acme/text:1.0 --config toolcrib.toml
  toolcrib add https://example.com/weather.wasm
  toolcrib add pypi:mcp-server-time --name time -- --local-timezone Europe/Oslo")]
    Add(install_flags::Add),
    /// Install exactly what the plugin folder's toolcrib.lock lists
    #[command(after_help = "Example:\n  toolcrib sync --config toolcrib.toml")]
    Sync {
        /// Only these plugins
        #[arg(value_name = "NAME")]
        names: Vec<String>,
        /// Also delete every plugin that the lock does not list, even one that you built or copied there
        #[arg(long, conflicts_with = "names")]
        prune: bool,
    },
    /// Show what has changed at the locked plugins' sources, and install the new versions
    #[command(
        after_help = "Examples:\n  toolcrib update --dry-run\n  toolcrib update text --config toolcrib.toml"
    )]
    Update(install_flags::Update),
    /// Delete plugins that `add` installed. Their grants and state are kept
    #[command(after_help = "Example:\n  toolcrib remove text")]
    Remove {
        /// The plugins
        #[arg(value_name = "NAME", required = true)]
        names: Vec<String>,
    },
    /// Upload a plugin to an OCI registry, and print its reference with its digest
    #[command(
        after_help = "Example:\n  toolcrib publish plugins/text.wasm oci://registry.example.com/acme/text:1.0"
    )]
    Publish {
        /// The plugin
        file: PathBuf,
        /// Where to put it: oci://REGISTRY/REPOSITORY:TAG
        reference: String,
    },
    /// Start a plugin project with one working tool
    #[command(after_help = "Example:\n  toolcrib new weather --lang ts")]
    New {
        /// The project's folder, whose name becomes the plugin's
        path: PathBuf,
        /// The project's language
        #[arg(long)]
        lang: Language,
    },
    /// Compile plugin projects, or existing MCP servers, into the plugin folder
    #[command(after_help = "Examples:
  toolcrib build weather
  toolcrib build --watch --dir ~/agent/plugins
  toolcrib build pypi:mcp-server-time --name time -- --local-timezone Europe/Oslo
  toolcrib build npm:@modelcontextprotocol/server-github --env GITHUB_PERSONAL_ACCESS_TOKEN")]
    Build(Build),
    /// Build a project, and run its tests against the plugin in the sandbox
    #[command(
        after_help = "Examples:\n  toolcrib test\n  toolcrib test weather --config toolcrib.toml -- -k forecast"
    )]
    Test {
        /// The project's folder
        #[arg(default_value = ".")]
        path: PathBuf,
        /// Arguments for the language's test runner
        #[arg(last = true)]
        arguments: Vec<String>,
    },
    /// Show the call journal, which `journal = true` in the configuration turns on
    #[command(
        after_help = "Examples:\n  toolcrib calls --config toolcrib.toml --session chat-7 --json\n  toolcrib calls --user ada --outcome error --since 2h"
    )]
    Calls(data_flags::Calls),
    /// List, export, import or erase what plugins have stored
    #[command(
        subcommand,
        after_help = "Examples:\n  toolcrib state list --plugin notes\n  toolcrib state export --user ada > ada.jsonl\n  toolcrib state erase --user ada"
    )]
    State(data_flags::State),
    /// Copy all state and the journal to a new directory. It is safe while serving
    #[command(after_help = "Example:\n  toolcrib backup backups/monday --config toolcrib.toml")]
    Backup {
        /// The directory to create
        #[arg(value_name = "BACKUP")]
        to: PathBuf,
    },
    /// Put back all state and the journal from a back-up
    #[command(after_help = "Example:\n  toolcrib restore backups/monday --replace --config toolcrib.toml")]
    Restore {
        /// A directory that `backup` made
        #[arg(value_name = "BACKUP")]
        from: PathBuf,
        #[command(flatten)]
        replace: data_flags::Replace,
    },
    /// Copy all state and the journal from the data directory's SQLite files into PostgreSQL
    #[command(
        after_help = "Example:\n  toolcrib migrate --data-dir data --database postgres://toolcrib@db/tools"
    )]
    Migrate(data_flags::Replace),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(toolcrib completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Args)]
pub struct Build {
    /// Projects, folders of them, or MCP servers: a folder, pypi:NAME[==VERSION] or npm:NAME[@VERSION] [default: this folder if it is a project, else those in the plugin folder]
    #[arg(value_name = "SOURCE")]
    pub sources: Vec<PathBuf>,
    /// Build again on each save
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub one: install_flags::OnePlugin,
}

#[derive(Args)]
pub struct Serve {
    /// Serve Streamable HTTP in place of stdio. A port alone means loopback; any other address needs TOOLCRIB_TOKEN or users
    #[arg(long, value_name = "ADDR", conflicts_with = "user")]
    pub http: Option<String>,
    /// List only the core tools, plus find_tools and call_tool for reaching the rest
    #[arg(long)]
    pub search: bool,
    /// List only the core tools, find_tools, and script tools such as run_python for reaching the rest
    #[arg(long, conflicts_with = "search")]
    pub scripts: bool,
    /// On stdio, give a call of MCP 2026-07-28 only the session that it names, and not the connection's
    #[arg(long, conflicts_with = "http")]
    pub named_sessions_only: bool,
    /// Also accept requests for this host name
    #[arg(long, value_name = "HOST", requires = "http")]
    pub allow_host: Vec<String>,
    /// Also accept requests from pages at this origin
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    pub allow_origin: Vec<String>,
    /// After SIGTERM, go on serving for this long while /ready gives 503
    #[arg(long, value_name = "TIME", requires = "http", value_parser = units::parse_time)]
    pub shutdown_delay: Option<Duration>,
    #[command(flatten)]
    pub identity: Identity,
}

#[derive(Args)]
pub struct Identity {
    /// Act as this user, with their tools, state and limits
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    user: Option<String>,
    /// Give the user this role, besides those in the configuration
    #[arg(long, value_name = "NAME", requires = "user")]
    role: Vec<String>,
}

impl Identity {
    fn user(&self) -> Option<User> {
        Some(User::new(self.user.as_ref()?).with_roles(&self.role))
    }

    pub fn view_of(&self, registry: &Registry) -> Registry {
        self.user().map_or_else(|| registry.clone(), |user| registry.for_user(user))
    }

    /// Like `view_of`, for tools that have loaded. An empty listing alone would not show that an id is misspelled.
    pub fn listing_of(&self, registry: &Registry) -> Registry {
        let view = self.view_of(registry);
        if let Some(user) = self.user().filter(|_| view.is_empty() && !registry.is_empty()) {
            terminal::note(&format!("user {user} has no role that gives a tool"));
        }
        view
    }
}

#[derive(Args)]
pub struct Caller {
    #[command(flatten)]
    identity: Identity,
    /// The session, under which plugins keep their session state
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    session: Option<String>,
    /// The conversation's turn
    #[arg(long, default_value_t = 0)]
    turn: u32,
    /// A JSON object that tools can read
    #[arg(long, value_name = "JSON", value_parser = |json: &str| toolcrib::text::parse_json(json).and_then(serde_json::from_value::<Map<String, Value>>))]
    metadata: Option<Map<String, Value>>,
}

impl Caller {
    pub fn context(self) -> Context {
        let mut context = self.session.map(Context::new).unwrap_or_default().with_turn(self.turn);
        if let Some(user) = self.identity.user() {
            context = context.with_user(user);
        }
        for (key, value) in self.metadata.unwrap_or_default() {
            context = context.with_metadata(key, value);
        }
        context
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Language {
    Rust,
    Go,
    #[value(alias = "javascript")]
    Js,
    #[value(alias = "typescript")]
    Ts,
    #[value(alias = "py")]
    Python,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Provider {
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    GeminiLive,
}

impl Provider {
    pub fn format(self, strict: bool) -> Result<Box<dyn Format>, Problem> {
        Ok(match (self, strict) {
            (Provider::Openai, false) => Box::new(OpenAi::default()),
            (Provider::Openai, true) => Box::new(OpenAi::default().strict()),
            (Provider::OpenaiResponses, false) => Box::new(OpenAiResponses::default()),
            (Provider::OpenaiResponses, true) => Box::new(OpenAiResponses::default().strict()),
            (Provider::Anthropic, false) => Box::new(Anthropic::default()),
            (Provider::Anthropic, true) => Box::new(Anthropic::default().strict()),
            (Provider::Gemini, false) => Box::new(Gemini::default()),
            (Provider::GeminiLive, false) => Box::new(GeminiLive::default()),
            (Provider::Gemini | Provider::GeminiLive, true) => return Err(no_strict_mode()),
        })
    }
}

pub fn no_strict_mode() -> Problem {
    usage_error("this format has no strict mode")
        .with_help("--strict works with openai, openai-responses and anthropic")
}

#[derive(Clone, Copy, PartialEq)]
pub enum Listing {
    Table,
    Json,
    Prompt,
    For(Provider),
}

impl ValueEnum for Listing {
    fn value_variants<'a>() -> &'a [Listing] {
        use {Listing::*, Provider::*};
        &[
            Table,
            Json,
            For(Openai),
            For(OpenaiResponses),
            For(Anthropic),
            For(Gemini),
            For(GeminiLive),
            Prompt,
        ]
    }

    fn to_possible_value(&self) -> Option<clap::builder::PossibleValue> {
        match self {
            Listing::Table => Some("table".into()),
            Listing::Json => Some("json".into()),
            Listing::Prompt => Some("prompt".into()),
            Listing::For(provider) => provider.to_possible_value(),
        }
    }
}
