//! The `list` and `search` subcommands.

use std::process::ExitCode;

use anyhow::Result;
use toolcrib::formats::Format;
use toolcrib::text::one_line;
use toolcrib::{AnyTool, Config, Registry, Value, json};

use crate::flags::{Identity, Listing, no_strict_mode};
use crate::load::with_tools;
use crate::{exit, terminal};

pub async fn list(config: Config, listing: Listing, strict: bool, identity: &Identity) -> Result<ExitCode> {
    let format = match listing {
        Listing::For(provider) => Some(provider.format(strict)?),
        _ if strict => return Err(no_strict_mode().into()),
        _ => None,
    };
    with_tools(config, async |registry, _| print_listing(&identity.listing_of(registry), listing, format))
        .await
}

fn print_listing(registry: &Registry, listing: Listing, format: Option<Box<dyn Format>>) -> Result<ExitCode> {
    if let Some(format) = format {
        let declarations = format.tools(registry);
        declarations.left_out.iter().for_each(|problem| terminal::warning(&format!("{problem:#}")));
        terminal::print_json(&format!("{:#}", declarations.tools))?;
        if let Some(problem) = &declarations.too_many {
            terminal::error(&format!("{problem:#}"));
        }
        return Ok(exit::status(declarations.too_many.is_none()));
    }
    if listing == Listing::Prompt {
        let prompt = registry.prompt();
        if !prompt.is_empty() {
            terminal::print(&prompt)?;
        }
    } else {
        print_tools(&registry.tools(), listing == Listing::Json)?;
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn search(
    config: Config,
    query: &str,
    limit: usize,
    json: bool,
    identity: &Identity,
) -> Result<ExitCode> {
    let found =
        with_tools(config, async |registry, _| Ok(identity.listing_of(registry).search(query, limit)))
            .await?;
    if found.is_empty() && limit > 0 {
        terminal::note("no tool matches; `toolcrib list` shows them all");
    }
    print_tools(&found, json).map(|()| ExitCode::SUCCESS)
}

fn print_tools(tools: &[AnyTool], json: bool) -> Result<()> {
    if json {
        let entry = |tool: &AnyTool| {
            let mut entry = json!(tool.definition());
            entry["provider"] = tool.provider().into();
            entry["sandboxed"] = tool.is_sandboxed().into();
            entry
        };
        return terminal::print_json(&format!("{:#}", tools.iter().map(entry).collect::<Value>()));
    }
    if tools.is_empty() {
        return Ok(());
    }
    let row = |tool: &AnyTool| {
        let (definition, provider) = (tool.definition(), one_line(tool.provider().unwrap_or_default(), 60));
        let summary = one_line(definition.description.trim().split("\n\n").next().unwrap_or_default(), 100);
        [
            definition.name.clone(),
            if tool.is_sandboxed() { provider } else { format!("{provider} (not sandboxed)") },
            if definition.traits.deprecated { format!("(deprecated) {summary}") } else { summary },
        ]
    };
    let rows: Vec<_> = [["TOOL", "PROVIDER", "DESCRIPTION"].map(String::from)]
        .into_iter()
        .chain(tools.iter().map(row))
        .collect();
    terminal::print(&terminal::table(&rows))
}
