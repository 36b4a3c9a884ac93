//! From the file's words to the library's settings: paths found, secrets read, flags laid on top.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::{Config, Places, file, units};
use crate::folder::{Folder, data_dir_for, plugin_id};
use crate::registry::Overrides;
use crate::sandbox::{
    Dir, Grants, Limits, Network, PluginSettings, Protected, Sandbox, SandboxBuilder, Secret,
};
use crate::tool::{Problem, ProblemKind, text_file};

/// Largest file. A thousand plugins' sections fit many times over.
const MAX_FILE: usize = 4 << 20;
const DEFAULT_JOURNAL_KEEP: usize = 10_000;

/// A parsed file, or the lack of one.
#[derive(Default)]
pub(super) struct Document {
    path: Option<PathBuf>,
    file: file::File,
}

/// Everything that a configuration decides. Two that are equal need no reload.
#[derive(PartialEq)]
pub(super) struct Settings {
    pub places: Places,
    pub sandbox: SandboxBuilder,
    /// How many calls the journal keeps, if it is on.
    pub journal: Option<usize>,
    #[cfg(feature = "mcp")]
    pub mounts: BTreeMap<String, crate::mcp::Mount>,
    chosen_data_dir: Option<PathBuf>,
    limits: Limits,
    network: Network,
    plugins: BTreeMap<String, PluginSettings>,
    protected: Protected,
}

fn invalid(cause: impl std::fmt::Display) -> Problem {
    Problem::new(ProblemKind::Config, cause)
}

impl Document {
    pub fn read(path: &Path) -> Result<Document, Problem> {
        Document::parse(path, &Document::text(path)?)
    }

    pub fn text(path: &Path) -> Result<String, Problem> {
        text_file::read(path, MAX_FILE).map_err(|cause| {
            invalid(format_args!("cannot read the configuration {}: {cause}", path.display()))
        })
    }

    pub fn parse(path: &Path, toml: &str) -> Result<Document, Problem> {
        // Classic Mac line ends, and CRLF that was converted twice.
        let toml = toml.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
        let file =
            file::parse(&toml).map_err(|problem| problem.with_prefix(format_args!("{},", path.display())))?;
        Ok(Document { path: Some(path.to_owned()), file })
    }

    fn base(&self) -> &Path {
        self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    fn locate(&self, path: &Path) -> PathBuf {
        self.base().join(units::expand_home(path))
    }

    fn choose(&self, flag: &Option<PathBuf>, key: &Option<PathBuf>) -> Option<PathBuf> {
        flag.clone().or_else(|| Some(self.locate(key.as_ref()?)))
    }

    pub fn places(&self, config: &Config) -> Places {
        let dir = self.choose(&config.dir, &self.file.dir).unwrap_or_else(|| "plugins".into());
        let data_dir = data_dir_for(&dir, self.choose(&config.data_dir, &self.file.data_dir).as_deref());
        Places { dir, data_dir, cache_dir: self.sandbox(config).cache_dir }
    }

    pub fn sandbox(&self, config: &Config) -> SandboxBuilder {
        let file::File { limits, cache_dir, cache_size, precompiled_only, .. } = &self.file;
        let builder =
            Sandbox::builder().precompiled_only(config.precompiled_only.unwrap_or(*precompiled_only));
        let builder =
            self.choose(&config.cache_dir, cache_dir).into_iter().fold(builder, SandboxBuilder::cache_dir);
        let builder = cache_size.iter().fold(builder, |builder, bytes| builder.cache_size(*bytes as u64));
        limits.queue.into_iter().fold(
            limits.concurrency.into_iter().fold(builder, SandboxBuilder::concurrency),
            SandboxBuilder::queue,
        )
    }

    pub fn settings(&self, config: &Config) -> Result<Settings, Problem> {
        self.resolve(config).map_err(|problem| match &self.path {
            Some(path) => problem.with_prefix(format_args!("{}:", path.display())),
            None => problem,
        })
    }

    fn resolve(&self, config: &Config) -> Result<Settings, Problem> {
        let file = &self.file;
        let flags = file::Limits {
            fuel: config.fuel,
            timeout: config.timeout,
            memory: config.memory,
            ..Default::default()
        };
        let limits = overlay(overlay(Limits::default(), &file.limits), &flags);
        let ca_file = file.ca_file.as_ref().map(|path| self.locate(path));
        let network = file.proxy.iter().try_fold(Network::new(), |network, proxy| network.proxy(proxy))?;
        let mut protected = Protected::default();
        self.path.iter().chain(&ca_file).for_each(|path| protected.keep_unwritten("the configuration", path));

        let mut plugins = BTreeMap::new();
        for (name, section) in &file.plugins {
            let settings = self
                .plugin(section, limits)
                .map_err(|problem| problem.with_prefix(format_args!("[plugins.{name}]:")))?;
            if plugins.insert(plugin_id(name), settings).is_some() {
                return Err(invalid(format_args!("two sections are for plugin `{}`", plugin_id(name)))
                    .with_help("join them; case does not tell ids apart"));
            }
        }
        if !cfg!(feature = "storage") && file.journal || !cfg!(feature = "mcp") && !file.mcp.is_empty() {
            return Err(invalid(
                "this program was built without the `storage` feature that `journal` needs, or the `mcp` feature that [mcp] needs",
            ));
        }
        Ok(Settings {
            #[cfg(feature = "mcp")]
            mounts: {
                let mount = |(name, section): (&String, _)| match self.mount(section, limits, &mut protected)
                {
                    Ok(_) if name.trim().is_empty() => Err(invalid("an [mcp] section has an empty name")),
                    Ok(mount) => Ok((name.clone(), mount)),
                    Err(problem) => Err(problem.with_prefix(format_args!("[mcp.{name}]:"))),
                };
                file.mcp
                    .iter()
                    .filter(|_| config.plugin_files.is_none())
                    .map(mount)
                    .collect::<Result<_, _>>()?
            },
            places: self.places(config),
            sandbox: self.sandbox(config),
            journal: file.journal.then(|| file.journal_keep.map_or(DEFAULT_JOURNAL_KEEP, usize::from)),
            chosen_data_dir: self.choose(&config.data_dir, &file.data_dir),
            network: ca_file.iter().try_fold(network, Network::ca_file)?,
            limits,
            plugins,
            protected,
        })
    }

    fn plugin(&self, section: &file::Plugin, limits: Limits) -> Result<PluginSettings, Problem> {
        if section.limits.concurrency.or(section.limits.queue).is_some() {
            return Err(invalid("`concurrency` and `queue` hold for all plugins together")
                .with_help("set them under [limits]"));
        }
        let mut grants = Grants::new().allow_private(section.allow_private);
        for file::Dir { host, guest, write } in &section.dirs {
            if grants.dirs().iter().any(|other| Path::new(other.guest()) == Path::new(guest)) {
                return Err(invalid(format_args!("two directories are granted as `{guest}`")));
            }
            let dir = Dir::new(Path::new(".").join(self.locate(host)), guest)?;
            grants = grants.dir(if *write { dir.writable() } else { dir });
        }
        grants = section.hosts.iter().fold(grants, |grants, host| grants.host(host.0.clone()));
        grants = section.env.iter().fold(grants, |grants, (name, value)| grants.env(name, value));
        for secret in &section.secrets {
            grants = grants.secret(self.secret(secret)?);
        }
        let overrides = overrides(&section.prefix, &section.only, &section.tools);
        let settings = PluginSettings::new()
            .grants(grants)
            .limits(overlay(limits, &section.limits))
            .overrides(overrides);
        section.sha256.iter().try_fold(settings, |settings, pin| settings.sha256(pin))
    }

    fn secret(
        &self,
        file::Secret { from_env, from_file, host, header, query, prefix }: &file::Secret,
    ) -> Result<Secret, Problem> {
        let secret = match (from_env, from_file) {
            (Some(name), None) => Secret::from_env(name, host.0.clone())?,
            (None, Some(path)) => Secret::from_file(self.locate(path), host.0.clone())?,
            _ => return Err(invalid("a secret needs exactly one of `from_env` and `from_file`")),
        };
        match (header, query) {
            (Some(name), None) => secret.in_header(name, prefix),
            (None, Some(name)) => secret.in_query(name, prefix),
            _ => Err(invalid("a secret needs exactly one of `header` and `query`")),
        }
    }

    #[cfg(feature = "mcp")]
    fn mount(
        &self,
        section: &file::Server,
        limits: Limits,
        protected: &mut Protected,
    ) -> Result<crate::mcp::Mount, Problem> {
        use crate::mcp::Mount;
        let mount = match (section.command.as_deref(), &section.url) {
            (Some([program, arguments @ ..]), None) if section.headers.is_empty() => {
                let base = std::path::absolute(self.base().join(".")).map_err(invalid)?;
                // A bare name is looked up in PATH, as a shell would.
                let mut program = units::expand_home(Path::new(program));
                if program.components().count() > 1 {
                    program = base.join(program);
                    protected.keep_unwritten("a mounted server's program", &program);
                }
                let mount = Mount::command([program.to_string_lossy().into_owned()].iter().chain(arguments))
                    .current_dir(base);
                section.env.iter().fold(mount, |mount, (name, value)| mount.env(name, value))
            }
            (None, Some(url)) if section.env.is_empty() => {
                section.headers.iter().fold(Mount::url(url), |mount, (name, value)| mount.header(name, value))
            }
            _ => {
                return Err(invalid(
                    "a server needs either `command`, with any `env`, or `url`, with any `headers`",
                ));
            }
        };
        let mount = mount.overrides(overrides(&section.prefix, &section.only, &section.tools));
        let mount = mount
            .timeout(section.timeout.unwrap_or(limits.timeout))
            .max_arguments(limits.arguments)
            .max_output(limits.output);
        mount.check().map(|()| mount)
    }
}

impl Settings {
    pub fn folder(&self, config: &Config, sandbox: Sandbox) -> Folder {
        let folder =
            Folder::new(&self.places.dir).sandbox(sandbox).limits(self.limits).network(self.network.clone());
        let folder = self.chosen_data_dir.iter().fold(folder, Folder::data_dir);
        let folder = config.state.iter().cloned().fold(folder, Folder::state);
        let mut folder =
            self.plugins.iter().fold(folder, |folder, (id, settings)| folder.plugin(id, settings.clone()));
        (folder.on_event, folder.files, folder.protected) =
            (config.on_event.clone(), config.plugin_files.clone(), self.protected.clone());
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
    }
}

fn overrides(prefix: &str, only: &Option<Vec<String>>, tools: &BTreeMap<String, file::Tool>) -> Overrides {
    let mut overrides = only.iter().fold(Overrides::new().prefix(prefix), Overrides::only);
    for (name, tool) in tools {
        overrides =
            tool.description.iter().fold(overrides, |overrides, text| overrides.description(name, text));
        overrides = tool
            .traits
            .iter()
            .fold(overrides, |overrides, (key, value)| overrides.set_trait(name, key, value.clone()));
        overrides = tool
            .arguments
            .iter()
            .fold(overrides, |overrides, (key, value)| overrides.argument(name, key, value.clone()));
    }
    overrides
}
