//! The `test` subcommand. A project's tests run natively, in the language's own runner. The SDK's test
//! host finds this program through an environment variable, and sends each call to the built plugin.

mod protocol;
mod server;
mod store;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use toolcrib::{Config, Registry};

use crate::build::Builder;
use crate::exit::usage_error;
use crate::{needs, projects, terminal};
use server::Server;

pub async fn test(config: Config, path: &Path, arguments: Vec<String>) -> Result<ExitCode> {
    let projects = projects::in_folder(path)?.into_iter().map(Arc::new).collect::<Vec<_>>();
    let [project] = &projects[..] else {
        let several = usage_error(format_args!("{} contains several projects", path.display()));
        return Err(several.with_help("name one of them").into());
    };
    // A server that watches the real plugin folder must not get a plugin that has not passed yet.
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path().join("plugins");
    let config = config.dir(&folder).data_dir(scratch.path().join("data")).precompiled_only(false);
    let builder = Builder::new(config.clone())?;
    if !builder.build_all(&projects).await {
        return Ok(ExitCode::FAILURE);
    }

    let file = folder.join(format!("{}.wasm", project.name));
    let applied = config.on_event(|_| {}).plugin_files([&file]).load(&Registry::new()).await?;
    let Some(plugin) = applied.plugins().pop() else {
        return Err(applied.problems().pop().context("the plugin did not load")?.into());
    };
    if let Some(section) = needs::missing_section(&plugin) {
        terminal::advice(&format!("the plugin asks for more than it has; --config can grant it:\n{section}"));
    }
    let server = Server::start(&builder.sandbox, &plugin, &std::fs::read(&file)?).await?;

    let mut runner = tokio::process::Command::from(builder.test_runner(project).await?);
    runner.args(arguments).env("TOOLCRIB_TEST_HOST", server.address()).kill_on_drop(true);
    let status = runner.status().await.context("cannot start the project's test runner")?;
    applied.stop().await;
    match server.calls() {
        _ if !status.success() => bail!("the tests failed ({status})"),
        0 => bail!(
            "no test called the plugin, so nothing was tested in the sandbox\n  \
             help: call tools through the SDK's test host; a direct call of a function runs natively"
        ),
        1 => terminal::note("the tests passed, with 1 call in the sandbox"),
        calls => terminal::note(&format!("the tests passed, with {calls} calls in the sandbox")),
    }
    Ok(ExitCode::SUCCESS)
}
