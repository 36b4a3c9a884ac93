//! Turns the parsed file and the options into the library's own settings. It resolves paths and reads
//! secrets and certificates.
//!
//! At the start, anything that is missing is an error. A reload withholds it and applies the rest, because
//! refusing the whole edit would keep every grant that the edit revokes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::options::Options;
use super::{database, file, parse, users};
use crate::admission::Budget;
use crate::folder::{Folder, data_dir_for, plugin_id};
use crate::registry::roles::Roles;
use crate::registry::{ApprovalRule, Overrides};
use crate::results::ResultCap;
use crate::sandbox::{
    Dir, Grants, Limits, Network, PluginSettings, Protected, Sandbox, SandboxBuilder, Secret,
};
use crate::tool::units;
use crate::tool::{Problem, ProblemKind, text_file};

/// The maximum size of a configuration file. Sections for a thousand plugins fit many times over.
const MAX_FILE: usize = 4 << 20;
const DEFAULT_JOURNAL_KEEP: usize = 10_000;

/// The directories that a [`Config`](crate::Config) uses.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Places {
    /// The plugin folder.
    pub dir: PathBuf,
    /// The compile cache. It is `None` if none is set and the user has no home directory.
    pub cache_dir: Option<PathBuf>,
    /// The directory of `state.db` and `journal.db`. It is `None` if none is set and the user has no
    /// home directory.
    pub data_dir: Option<PathBuf>,
}

impl Places {
    /// The journal's file.
    pub fn journal(&self) -> Option<PathBuf> {
        Some(self.data_dir.as_ref()?.join("journal.db"))
    }
}

/// The options, with the file that they name. If they name none, `file` is empty.
pub(super) struct Document<'a> {
    options: &'a Options,
    pub file: file::File,
    /// In a reload, this collects why things were withheld.
    withheld: Option<RefCell<Vec<Problem>>>,
}

/// Everything that a configuration decides. A reload that gives equal settings changes nothing.
#[derive(Clone, PartialEq)]
pub(super) struct Settings {
    /// It is `None` if the file sets no part of it.
    pub budget: Option<Budget>,
    /// Why some grants or certificates are not in these settings.
    pub withheld: Vec<Problem>,
    pub places: Places,
    pub database: Option<database::Server>,
    /// Whether the file names one, but its URL or password could not be had.
    pub withholds_database: bool,
    pub sandbox: SandboxBuilder,
    /// How many calls the journal keeps, if it is on.
    pub journal: Option<usize>,
    #[cfg(feature = "mcp")]
    pub mounts: BTreeMap<String, crate::mcp::Mount>,
    /// The ids of all that the file names, including any that are withheld.
    #[cfg(feature = "mcp")]
    pub named_servers: Vec<String>,
    /// It is `None` if the file says nothing of users.
    pub roles: Option<Arc<Roles>>,
    pub approval: ApprovalRule,
    pub results: file::Results,
    #[cfg(feature = "mcp")]
    pub logins: Arc<crate::mcp::Logins>,
    /// The data directory if one was named, and `None` for the default.
    explicit_data_dir: Option<PathBuf>,
    limits: Limits,
    network: Network,
    pub plugins: BTreeMap<String, PluginSettings>,
    protected: Protected,
}

pub(super) fn read_text(path: &Path) -> Result<String, Problem> {
    text_file::read(path, MAX_FILE).map_err(|error| {
        Problem::caused_by(
            ProblemKind::Config,
            format_args!("cannot read the configuration {}", path.display()),
            error,
        )
    })
}

impl Document<'_> {
    pub fn read(options: &Options) -> Result<Document<'_>, Problem> {
        Document::parse(options, &options.file.as_deref().map(read_text).transpose()?.unwrap_or_default())
    }

    /// `text` is that of the file, if the options name one.
    pub fn parse<'a>(options: &'a Options, text: &str) -> Result<Document<'a>, Problem> {
        let file = match (&options.file, &options.settings) {
            (Some(path), _) => parse::parse(text)
                .map_err(|problem| problem.with_prefix(format_args!("{},", path.display())))?,
            (None, Some(settings)) => parse::from_json(settings)?,
            (None, None) => file::File::default(),
        };
        Ok(Document { options, file, withheld: None })
    }

    pub fn for_reload(self) -> Self {
        Document { withheld: Some(RefCell::default()), ..self }
    }

    /// Returns the problem, unless this is a reload.
    fn withhold(&self, problem: Problem, section: Option<&str>, consequence: &str) -> Result<(), Problem> {
        let Some(withheld) = &self.withheld else { return Err(problem) };
        let problem = section
            .into_iter()
            .fold(problem, |problem, name| problem.with_prefix(format_args!("[plugins.{name}]:")));
        withheld.borrow_mut().push(self.in_file(problem).with_consequence(consequence));
        Ok(())
    }

    pub fn in_file(&self, problem: Problem) -> Problem {
        match &self.options.file {
            Some(path) => problem.with_prefix(format_args!("{}:", path.display())),
            None => problem,
        }
    }

    /// The directory from which the file's relative paths start.
    fn base(&self) -> &Path {
        self.options.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    pub fn resolve_path(&self, path: &Path) -> PathBuf {
        self.base().join(units::expand_home(path))
    }

    fn option_or_key(&self, option: &Option<PathBuf>, key: &Option<PathBuf>) -> Option<PathBuf> {
        option.clone().or_else(|| Some(self.resolve_path(key.as_ref()?)))
    }

    fn explicit_data_dir(&self) -> Option<PathBuf> {
        self.option_or_key(&self.options.data_dir, &self.file.data_dir)
    }

    pub fn places(&self) -> Places {
        let dir = self.option_or_key(&self.options.dir, &self.file.dir).unwrap_or_else(|| "plugins".into());
        let data_dir = data_dir_for(&dir, self.explicit_data_dir().as_deref());
        Places { dir, data_dir, cache_dir: self.sandbox().cache_dir }
    }

    pub fn database(&self) -> Result<Option<database::Server>, Problem> {
        database::server(self.options, &self.file, self.base())
    }

    pub fn sandbox(&self) -> SandboxBuilder {
        let Document { options, file, .. } = self;
        let mut builder =
            Sandbox::builder().precompiled_only(options.precompiled_only.unwrap_or(file.precompiled_only));
        if let Some(dir) = self.option_or_key(&options.cache_dir, &file.cache_dir) {
            builder = builder.cache_dir(dir);
        }
        if let Some(bytes) = file.cache_size {
            builder = builder.cache_size(bytes as u64);
        }
        builder.compile_worker = options.compile_worker.clone();
        if let Some(timeout) = file.compile_timeout {
            builder = builder.compile_timeout(timeout);
        }
        if let Some(bytes) = file.compile_memory {
            builder = builder.compile_memory(bytes);
        }
        if let Some(calls) = file.limits.concurrency {
            builder = builder.concurrency(calls);
        }
        if let Some(calls) = file.limits.queue {
            builder = builder.queue(calls);
        }
        builder
    }

    pub fn settings(&self) -> Result<Settings, Problem> {
        self.resolve().map_err(|problem| self.in_file(problem))
    }

    fn budget(&self) -> Result<Option<Budget>, Problem> {
        let file::Budget { memory, descriptors } = self.file.budget;
        if memory.or(descriptors).is_none() {
            return Ok(None);
        }
        let default = Budget::default();
        let budget = Budget {
            memory: memory.unwrap_or(default.memory),
            descriptors: descriptors.unwrap_or(default.descriptors),
        };
        budget.check().map(|()| Some(budget))
    }

    fn results(&self) -> Result<file::Results, Problem> {
        let results = self.file.results;
        let has_store = self.options.state.is_some()
            || (cfg!(feature = "storage")
                && (self.places().data_dir.is_some() || self.database().is_ok_and(|it| it.is_some())));
        match results.max {
            None if results == file::Results::default() => Ok(results),
            None => Err(Problem::config("[results] has no `max`").with_help(r#"add max = "32KiB""#)),
            Some(_) if !has_store => Err(Problem::config("[results] needs a store for state")
                .with_help("set `data_dir`, in a program that has the `storage` feature")),
            Some(max) => {
                ResultCap::check(max).map(|()| results).map_err(|problem| problem.with_prefix("[results]:"))
            }
        }
    }

    pub fn limits(&self) -> Limits {
        let Options { fuel, timeout, memory, .. } = *self.options;
        let from_options = file::Limits { fuel, timeout, memory, ..Default::default() };
        overlay(overlay(Limits::default(), &self.file.limits), &from_options)
    }

    pub fn network(&self) -> Result<Network, Problem> {
        let mut network = Network::new();
        if let Some(proxy) = &self.file.proxy {
            network = network.proxy(proxy)?;
        }
        if let Some(path) = &self.file.ca_file {
            match network.clone().ca_file(self.resolve_path(path)) {
                Ok(trusting) => network = trusting,
                Err(problem) => self.withhold(problem, None, "its certificates are not trusted")?,
            }
        }
        Ok(network)
    }

    fn resolve(&self) -> Result<Settings, Problem> {
        let Document { options, file, .. } = self;
        if file.journal && !cfg!(feature = "storage") {
            return Err(Problem::config(
                "`journal` needs the `storage` feature, which this program was built without",
            ));
        }
        if !file.mcp.is_empty() && !cfg!(feature = "mcp") {
            return Err(Problem::config(
                "[mcp] needs the `mcp` feature, which this program was built without",
            ));
        }
        let limits = self.limits();

        let mut protected = Protected::default();
        if let Some(path) = &options.file {
            protected.forbid_writes("the configuration", path);
        }
        let keys = file.sources.values().flat_map(|sources| sources.signed_by.iter().flatten());
        for path in file.ca_file.iter().chain(keys) {
            protected.forbid_writes("the configuration", &self.resolve_path(path));
        }
        let network = self.network()?;
        // A file that is missing or empty now will have a secret again.
        for path in
            file.plugins.values().flat_map(|plugin| &plugin.secrets).flat_map(|secret| &secret.from_file)
        {
            protected.forbid_access("a secret's file", &self.resolve_path(path));
        }
        self.sandbox().check()?;
        let withhold = |problem, consequence: &str| self.withhold(problem, None, consequence);
        let roles = users::roles(file, self.base(), &mut protected, &withhold)?;
        if file.user_secrets.is_some() && !users::has_users(file) {
            withhold(Problem::config("`user_secrets` needs [users], [roles] or [auth]"), "it is not used")?;
        }
        database::protect(file, self.base(), &mut protected);
        let database = match self.database() {
            Ok(server) => Some(server),
            Err(problem) => withhold(problem, database::KEPT).map(|()| None)?,
        };
        Ok(Settings {
            withholds_database: database.is_none(),
            database: database.flatten(),
            #[cfg(feature = "mcp")]
            named_servers: file.mcp.keys().filter(|_| options.plugin_files.is_none()).cloned().collect(),
            roles: users::has_users(file).then(|| Arc::new(roles)),
            approval: users::approval_rule(file),
            #[cfg(feature = "mcp")]
            logins: Arc::new(super::logins::logins(file, self.base(), &network)?),
            budget: self.budget()?,
            results: self.results()?,
            plugins: self.plugins(limits)?,
            #[cfg(feature = "mcp")]
            mounts: self.mounts(limits, &network, &mut protected)?,
            withheld: self.withheld.as_ref().map(RefCell::take).unwrap_or_default(),
            places: self.places(),
            sandbox: self.sandbox(),
            journal: file.journal.then(|| file.journal_keep.map_or(DEFAULT_JOURNAL_KEEP, usize::from)),
            explicit_data_dir: self.explicit_data_dir(),
            limits,
            network,
            protected,
        })
    }

    pub fn plugins(&self, limits: Limits) -> Result<BTreeMap<String, PluginSettings>, Problem> {
        let mut plugins = BTreeMap::new();
        for (name, section) in &self.file.plugins {
            let settings = self
                .plugin(name, section, limits)
                .map_err(|problem| problem.with_prefix(format_args!("[plugins.{name}]:")))?;
            if plugins.insert(plugin_id(name), settings).is_some() {
                return Err(Problem::config(format_args!(
                    "two sections are for plugin `{}`",
                    plugin_id(name)
                ))
                .with_help("merge them; ids are not case-sensitive"));
            }
        }
        Ok(plugins)
    }

    fn plugin(&self, name: &str, section: &file::Plugin, limits: Limits) -> Result<PluginSettings, Problem> {
        if section.limits.concurrency.or(section.limits.queue).is_some() {
            return Err(Problem::config("`concurrency` and `queue` apply to all plugins together")
                .with_help("set them under [limits]"));
        }
        let mut grants = Grants::new().allow_private(section.allow_private);
        for file::Dir { host, guest, write, per_user, exclude } in &section.dirs {
            if grants.dirs().iter().any(|other| Path::new(other.guest()) == Path::new(guest)) {
                return Err(Problem::config(format_args!("two directories are granted as `{guest}`")));
            }
            let host = Path::new(".").join(self.resolve_path(host));
            let dir = Dir::new(&host, guest).or_else(|problem| {
                self.withhold(problem, Some(name), Dir::WITHHELD)?;
                Dir::withheld(host, guest)
            })?;
            let dir = exclude.iter().try_fold(dir, |dir, pattern| dir.exclude(pattern))?;
            let dir = if *per_user { dir.per_user() } else { dir };
            grants = grants.dir(if *write { dir.writable() } else { dir });
        }
        for file::Host(host) in &section.hosts {
            grants = grants.host(host.clone());
        }
        for (name, value) in &section.env {
            grants = grants.env(name, value);
        }
        grants = section.calls.iter().cloned().fold(grants, Grants::call_selected);
        for secret in &section.secrets {
            match self.secret(secret)? {
                Ok(secret) => grants = grants.secret(secret),
                Err(problem) => self.withhold(problem, Some(name), "the secret is no longer sent")?,
            }
        }
        let settings = PluginSettings::new()
            .grants(grants)
            .shared_state(section.shared_state)
            .limits(overlay(limits, &section.limits))
            .overrides(overrides(&section.prefix, &section.only, &section.tools));
        match &section.sha256 {
            Some(pins) => settings.sha256_any_of(pins),
            None => Ok(settings),
        }
    }

    /// The outer problem is with the section's text, and the inner one with the secret's value.
    fn secret(
        &self,
        file::Secret { from_env, from_file, from_user, host, header, query, prefix }: &file::Secret,
    ) -> Result<Result<Secret, Problem>, Problem> {
        let secret = match (from_env, from_file, from_user) {
            (None, None, Some(name)) => Ok(Secret::from_user(name, host.0.clone())?),
            (Some(name), None, None) => Secret::from_env(name, host.0.clone()),
            (None, Some(path), None) => Secret::from_file(self.resolve_path(path), host.0.clone()),
            _ => {
                return Err(Problem::config(
                    "a secret needs exactly one of `from_env`, `from_file` and `from_user`",
                ));
            }
        };
        let place = |secret: Secret| match (header, query) {
            (Some(name), None) => secret.in_header(name, prefix),
            (None, Some(name)) => secret.in_query(name, prefix),
            _ => Err(Problem::config("a secret needs exactly one of `header` and `query`")),
        };
        match secret {
            Ok(secret) => place(secret).map(Ok),
            Err(problem) if self.withheld.is_none() => Err(problem),
            Err(problem) => place(Secret::unread(None, host.0.clone())?).map(|_| Err(problem)),
        }
    }

    #[cfg(feature = "mcp")]
    fn mounts(
        &self,
        limits: Limits,
        network: &Network,
        protected: &mut Protected,
    ) -> Result<BTreeMap<String, crate::mcp::Mount>, Problem> {
        let mut mounts = BTreeMap::new();
        for (name, section) in self.file.mcp.iter().filter(|_| self.options.plugin_files.is_none()) {
            let in_section = |problem: Problem| problem.with_prefix(format_args!("[mcp.{name}]:"));
            let target = super::mounts::target(section, self.base(), protected).map_err(in_section)?;
            if name.trim().is_empty() {
                return Err(Problem::config("an [mcp] section has an empty name"));
            }
            let mut mount = match super::mounts::with_values(target, section, self.base()) {
                Ok(mount) => mount
                    .overrides(overrides(&section.prefix, &section.only, &section.tools))
                    .timeout(section.timeout.unwrap_or(limits.timeout))
                    .wait(limits.wait)
                    .max_arguments(limits.arguments)
                    .max_output(limits.output),
                Err(problem) => {
                    self.withhold(in_section(problem), None, "the server is no longer mounted")?;
                    continue;
                }
            };
            // A command does not use it, and so is not restarted when it changes.
            if section.url.is_some() {
                mount = mount.network(network.clone());
            }
            mount.check().map_err(in_section)?;
            mounts.insert(name.clone(), mount);
        }
        Ok(mounts)
    }
}

impl Settings {
    pub fn folder(&self, options: &Options, sandbox: Sandbox) -> Folder {
        let mut folder =
            Folder::new(&self.places.dir).sandbox(sandbox).limits(self.limits).network(self.network.clone());
        if let Some(dir) = &self.explicit_data_dir {
            folder = folder.data_dir(dir);
        }
        #[cfg(feature = "postgres")]
        if let Some(database) = &self.database {
            folder = folder.state(database.state());
        }
        if let Some(store) = &options.state {
            folder = folder.state(store.clone());
        }
        for (id, settings) in &self.plugins {
            folder = folder.plugin(id, settings.clone());
        }
        folder.on_event = options.on_event.clone();
        folder.files = options.plugin_files.clone();
        folder.protected = self.protected.clone();
        folder
    }
}

fn overlay(under: Limits, over: &file::Limits) -> Limits {
    Limits {
        fuel: over.fuel.unwrap_or(under.fuel),
        timeout: over.timeout.unwrap_or(under.timeout),
        memory: over.memory.unwrap_or(under.memory),
        arguments: over.arguments.unwrap_or(under.arguments),
        output: over.output.unwrap_or(under.output),
        state: over.state.unwrap_or(under.state),
        session_state: over.session_state.or(under.session_state),
        session_expiry: over.session_expiry.or(under.session_expiry),
        wait: over.wait.or(under.wait),
    }
}

fn overrides(prefix: &str, only: &Option<Vec<String>>, tools: &BTreeMap<String, file::Tool>) -> Overrides {
    let mut overrides = Overrides::new().prefix(prefix);
    if let Some(names) = only {
        overrides = overrides.only(names);
    }
    for (name, tool) in tools {
        if let Some(description) = &tool.description {
            overrides = overrides.description(name, description);
        }
        for (key, value) in &tool.traits {
            overrides = overrides.set_trait(name, key, value.clone());
        }
        for (key, value) in &tool.arguments {
            overrides = overrides.argument(name, key, value.clone());
        }
        for (key, source) in &tool.from_user {
            overrides = match source {
                file::FromUser::Id => overrides.argument_from_user_id(name, key),
                file::FromUser::Claim(path) => overrides.argument_from_claim(name, key, path),
            };
        }
        if let Some(is_needed) = tool.approval {
            overrides = overrides.approval(name, is_needed);
        }
    }
    overrides
}
