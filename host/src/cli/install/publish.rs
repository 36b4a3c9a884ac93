//! The `publish` subcommand.

use std::path::Path;
use std::process::ExitCode;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use bytesize::ByteSize;
use toolcrib::install::Source;
use toolcrib::{AnyTool, Config};

use super::session::Session;
use crate::exit::usage_error;
use crate::terminal::{self, Task};

/// The start of the year 10000, which the time's format cannot express.
const END_OF_TIME: Duration = Duration::from_secs(253_402_300_800);

pub async fn publish(config: Config, file: &Path, reference: &str) -> Result<ExitCode> {
    let to = Source::parse_tag(reference)?;
    let session = Session::new(config)?;
    let upload = async {
        let component = toolcrib::install::read_plugin(file)?;
        let plugin = session.builder().await?.load(&Source::Oci(to.clone()).name(), &component[..]).await?;
        let (size, task) = (ByteSize(component.len() as u64), Task::default());
        task.show(format!("uploading {size}"));
        let published = session.installer.publish(&to, &plugin, component, creation_time(file)?).await?;
        let tools = Vec::from_iter(plugin.tools().iter().map(AnyTool::name));
        terminal::note(&format!("published {} ({size}): {}", file.display(), tools.join(", ")));
        anyhow::Ok(published)
    };
    let published = upload.await.with_context(|| format!("cannot publish {} to {to}", file.display()))?;
    if let Some(earlier) = published.replaced {
        terminal::note(&format!("  The tag has moved from {earlier}."));
    }
    terminal::print(&published.reference.to_string()).map(|()| ExitCode::SUCCESS)
}

/// It is not the present, so that one file has the same digest under each of its tags.
fn creation_time(file: &Path) -> Result<SystemTime> {
    let since_1970 = match std::env::var("SOURCE_DATE_EPOCH").ok().filter(|seconds| !seconds.is_empty()) {
        Some(seconds) => seconds.trim().parse().ok().map(Duration::from_secs),
        None => Some(file.metadata()?.modified()?.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()),
    };
    let since_1970 = since_1970.filter(|time| *time < END_OF_TIME);
    Ok(SystemTime::UNIX_EPOCH
        + since_1970.ok_or_else(|| usage_error("SOURCE_DATE_EPOCH must be a time, in seconds since 1970"))?)
}
