//! Gets a plugin from its source, by fetching or building it, and shows the progress.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use bytesize::ByteSize;
use tokio::sync::{Mutex, OnceCell, Semaphore};
use toolcrib::Config;
use toolcrib::install::{Candidate, Installer, Locked, Recipe, Slot, Source};
use toolcrib_builder::{Built, Project, ServerOptions};

use crate::build::Builder;
use crate::terminal::{self, Task};
use crate::{exit, install_flags};

/// The name that the manual gives to the configuration.
pub const USUAL_CONFIG: &str = "toolcrib.toml";
/// More would gain little, and registries limit the rate of requests.
const MAX_DOWNLOADS: usize = 8;

pub struct Session {
    pub config: Config,
    pub installer: Installer,
    /// Whether there was no file of the usual name at the start.
    pub may_create_config: bool,
    /// `sync` usually needs no sandbox.
    builder: OnceCell<Builder>,
    downloads: Semaphore,
    /// A build uses every core and much memory, so one runs at a time.
    building: Mutex<()>,
}

impl Session {
    pub fn new(config: Config) -> Result<Session> {
        let may_create_config = !Path::new(USUAL_CONFIG).exists();
        if config.named_file().is_none() && !may_create_config {
            terminal::warning(&format!(
                "{USUAL_CONFIG} is not read unless --config names it, so nothing in it applies"
            ));
        }
        crate::open_files::raise_limit();
        let (installer, downloads) = (config.installer()?, Semaphore::new(MAX_DOWNLOADS));
        Ok(Session {
            config,
            installer,
            may_create_config,
            builder: OnceCell::new(),
            downloads,
            building: Mutex::default(),
        })
    }

    pub async fn builder(&self) -> Result<&Builder> {
        self.builder.get_or_try_init(async || Builder::new(self.config.clone())).await
    }

    /// What `source` names now. `options` are for a server.
    pub async fn latest(&self, source: &Source, options: ServerOptions, slot: &Slot) -> Result<Candidate> {
        if let Source::Server(package) = source {
            return self.build(source, package, options, slot).await;
        }
        let _turn = self.downloads.acquire().await?;
        Ok(self.installer.fetch(source, slot, &progress(slot)).await?)
    }

    /// Exactly what the slot's entry in the lock records.
    pub async fn locked(&self, slot: &Slot) -> Result<Candidate> {
        let (locked, source) = self.entry(slot)?;
        if let Source::Server(package) = &source {
            let recipe = locked.build.as_ref().filter(|recipe| !recipe.dependencies.is_empty());
            let dependencies = recipe.context("toolcrib.lock lacks its dependencies")?.dependencies.clone();
            let options = ServerOptions { locked: Some(dependencies), ..options_of(locked)? };
            return self.build(&source, package, options, slot).await;
        }
        let _turn = self.downloads.acquire().await?;
        Ok(self.installer.fetch_locked(locked, slot, &progress(slot)).await?)
    }

    pub fn entry<'a>(&self, slot: &'a Slot) -> Result<(&'a Locked, Source)> {
        let locked = slot.locked.as_ref().context("it is not locked")?;
        Ok((locked, self.installer.source_of(locked)?))
    }

    /// Prints why nothing could be had for a locked plugin.
    pub fn report_failure(&self, action: &str, slot: &Slot, error: &anyhow::Error) {
        let from = self.entry(slot).map(|(_, source)| format!(" from {source}")).unwrap_or_default();
        terminal::error(&format!("cannot {action} `{}`{from}: {}", slot.id, exit::explain(error)));
    }

    async fn build(
        &self,
        source: &Source,
        package: &str,
        options: ServerOptions,
        slot: &Slot,
    ) -> Result<Candidate> {
        self.installer.may_build(source, slot)?;
        let mut project = Project::server(Path::new(package), &options)?.context("it is not a package")?;
        project.name.clone_from(&slot.id);
        let _turn = self.building.lock().await;
        let Built { component, dependencies, .. } = self.builder().await?.compile(&Arc::new(project)).await?;
        let ServerOptions { entry, arguments, variables, .. } = options.without_secrets();
        let env = variables
            .into_iter()
            .map(|(name, value)| value.map_or(name.clone(), |value| format!("{name}={value}")));
        Ok(self.installer.built(
            source,
            Recipe { entry, arguments, env: env.collect(), dependencies },
            &component,
        )?)
    }
}

/// The options with which a locked server was added.
pub fn options_of(locked: &Locked) -> Result<ServerOptions> {
    let Recipe { entry, arguments, env, .. } = locked.build.clone().unwrap_or_default();
    let variables: Result<_, _> = env.iter().map(|text| install_flags::variable(text)).collect();
    let variables = variables.map_err(|cause| anyhow!("its `env` in toolcrib.lock is invalid: {cause}"))?;
    Ok(ServerOptions { entry, arguments, variables, ..ServerOptions::default() })
}

fn progress(Slot { id, .. }: &Slot) -> impl Fn(u64, Option<u64>) + Sync {
    let task = Task::default();
    task.show(format!("{id}: contacting its source"));
    move |received, total| {
        let total = total.map(|total| format!(" of {}", ByteSize(total))).unwrap_or_default();
        task.show(format!("{id}: downloading, {}{total}", ByteSize(received)));
    }
}
