//! The `init` subcommand.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result};
use futures_util::stream::{self, StreamExt};
use toolcrib::install::{Installer, STANDARD_PLUGINS, Slot, Source};
use toolcrib::{Config, PluginSettings, Sandbox, units};

use super::client;
use super::template::{self, Granted};
use super::wishes::Wishes;
use crate::exit::{self, usage_error};
use crate::install::USUAL_CONFIG;
use crate::setup_flags::Init;
use crate::terminal::{self, Progress};

/// The number of plugins that are held in memory and compiled at once.
const AT_ONCE: usize = 4;

pub async fn init(config: Config, flags: Init) -> Result<ExitCode> {
    let folder = units::expand_home(&flags.folder);
    let file = config.named_file().map_or_else(|| folder.join(USUAL_CONFIG), Path::to_owned);
    if file.symlink_metadata().is_err() {
        create(&config.clone().without_file(), &file, &flags).await?;
    } else if flags.files.is_some() || !flags.host.is_empty() || !flags.only.is_empty() {
        let problem = usage_error(format_args!("{} exists, and `init` overwrites nothing", file.display()));
        return Err(problem.with_help("edit that file, use `toolcrib add`, or name another folder").into());
    } else {
        terminal::note(&format!("{} exists, so it and its plugins are left as they are", file.display()));
    }
    let config = config.file(&file).precompiled_only(false);
    let all_load = fill_cache(&config).await?;
    client::print_settings(&config)?;
    Ok(exit::status(all_load))
}

/// The configuration is written last, so that an `init` that was interrupted can be run again.
async fn create(config: &Config, file: &Path, flags: &Init) -> Result<()> {
    let dir = template::plugin_dir(config, file);
    let config = config.clone().dir(&dir);
    let sandbox = config.build_sandbox()?;
    let granted = Wishes { config: &config.clone().file(file), file, dir: &dir, sandbox: &sandbox }
        .granted(flags)
        .await?;

    let (installer, mut candidates, mut plugins) = (config.installer()?, Vec::new(), Vec::new());
    for name in STANDARD_PLUGINS.into_iter().filter(|name| is_wanted(name, flags, &granted)) {
        let (slot, source) = (installer.slot(name)?, Source::Standard(name));
        if !slot.has_file && slot.locked.is_none() {
            candidates.push((installer.fetch(&source, &slot, &|_, _| ()).await?, slot));
        } else if !is_standard(&installer, &slot, &source) {
            terminal::warning(&format!(
                "{} is another plugin, so it is kept, and is granted nothing",
                slot.file.display()
            ));
            continue;
        }
        plugins.push(name);
    }
    std::fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    candidates.iter().try_for_each(|(candidate, slot)| installer.install(slot, candidate))?;
    template::create(file, &dir, &plugins, &granted)?;
    terminal::advice(&summary(file, &dir, &plugins, &granted));
    Ok(())
}

/// A plugin that could only refuse is left out, unless it was asked for.
fn is_wanted(name: &str, flags: &Init, granted: &Granted) -> bool {
    match name {
        _ if !flags.only.is_empty() => flags.only.iter().any(|only| only == name),
        "files" => granted.dir.is_some(),
        "web" => !granted.hosts.is_empty(),
        _ => true,
    }
}

fn is_standard(installer: &Installer, slot: &Slot, source: &Source) -> bool {
    slot.is_intact && installer.has_origin(slot, source)
}

fn summary(file: &Path, dir: &Path, plugins: &[&str], granted: &Granted) -> String {
    let directory = granted.dir.iter().map(|dir| {
        let access = if granted.is_writable { "writable" } else { "read-only" };
        format!("{dir} as /files, {access}, except {}", granted.excluded.join(", "))
    });
    let hosts =
        granted.hosts.iter().filter(|_| plugins.contains(&"web")).map(|host| format!("requests to {host}"));
    let mut report = format!("created {}\n", file.display());
    report += &terminal::field("folder", [dir.display().to_string()]);
    report += &terminal::field("plugins", [plugins.join(", ")]);
    report + &terminal::field("granted", directory.chain(hosts))
}

/// Compiles every plugin in the folder, so that the client's first start is quick. Returns whether all load.
async fn fill_cache(config: &Config) -> Result<bool> {
    let (installer, sandbox) = (config.installer()?, config.build_sandbox()?);
    let locked = if installer.lock()?.is_some() { installer.locked_slots(&[])? } else { Vec::new() };
    let slots = locked.into_iter().filter(|slot| slot.is_intact).chain(installer.unlocked_slots()?);
    let mut slots =
        Vec::from_iter(slots.map(|slot| (slot.file.metadata().map_or(0, |file| file.len()), slot)));
    // The time to compile grows with the size.
    slots.sort_by_key(|(size, _)| *size);
    let progress = Progress::new("compiling", slots.iter().map(|(size, _)| size).sum());
    let compiles = Vec::from_iter(slots.iter().map(|(size, slot)| compile(&sandbox, slot, *size, &progress)));
    let outcomes: Vec<_> = stream::iter(compiles).buffer_unordered(AT_ONCE).collect().await;
    drop(progress);
    terminal::note(&format!("{} tools are ready", outcomes.iter().flatten().sum::<usize>()));
    Ok(outcomes.iter().all(Option::is_some))
}

/// Returns the number of its tools, or `None` if it does not load.
async fn compile(sandbox: &Sandbox, slot: &Slot, size: u64, progress: &Progress) -> Option<usize> {
    let load = async {
        let component = toolcrib::install::read_plugin(&slot.file)?;
        sandbox.load(&slot.id, component, &PluginSettings::new()).await
    };
    let outcome = load.await;
    progress.advance(size, &format!("compiled {}", slot.id));
    outcome
        .map(|plugin| plugin.tools().len())
        .inspect_err(|problem| terminal::error(&format!("{problem:#}")))
        .ok()
}
