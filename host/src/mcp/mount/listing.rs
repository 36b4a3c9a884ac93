//! Fetches a server's list of tools, and converts it to a provider. The list is read as plain JSON, so
//! that one malformed tool does not make the others unreadable.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::model::{ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;

use super::failure::is_rate_limit;
use super::settings::MAX_LISTING_BYTES;
use super::shared::Shared;
use super::tool::MountedTool;
use crate::mcp_json::result::{take, take_text};
use crate::mcp_json::{keys, listed};
use crate::registry::{AnyTool, Provider, rules};
use crate::tool::{Definition, Problem, ProblemKind, text};

/// The maximum number of tools that are read from one server, whose list could be endless.
const MAX_TOOLS: usize = 4096;
const MAX_PAGES: usize = MAX_TOOLS;
/// The maximum number of invalid tools that are reported one by one. The rest are only counted.
const MAX_REASONS: usize = 32;

#[derive(Clone, Default, PartialEq)]
pub struct Listing {
    tools: Vec<Value>,
    instructions: Option<Arc<str>>,
    is_truncated: bool,
}

impl Listing {
    pub async fn fetch(peer: &Peer<RoleClient>) -> Result<Listing, ServiceError> {
        let instructions =
            peer.peer_info().and_then(|server| listed::instructions(server.instructions.as_deref()?));
        let mut listing =
            Listing { tools: Vec::new(), instructions: instructions.map(Arc::from), is_truncated: true };
        let (mut bytes, mut names, mut cursor) = (0, HashSet::new(), None::<String>);
        for _ in 0..MAX_PAGES {
            let page = fetch_page(peer, cursor.clone()).await;
            // An empty cursor is valid, but many servers mean the end by it. Given it back, they fail or start again.
            let was_empty = cursor.as_deref() == Some("");
            let has_ended = match &page {
                Ok((tools, _)) => was_empty && tools.iter().all(|tool| names.contains(&tool["name"])),
                Err(error) => was_empty && !is_rate_limit(error),
            };
            let (tools, next) = if has_ended { (Vec::new(), None) } else { page? };
            for tool in tools {
                bytes += tool.to_string().len();
                if listing.tools.len() == MAX_TOOLS || bytes > MAX_LISTING_BYTES {
                    return Ok(listing);
                }
                names.insert(tool["name"].clone());
                listing.tools.push(tool);
            }
            listing.is_truncated = next.is_some();
            if next.is_none() || (next == cursor && !was_empty) {
                break;
            }
            cursor = next;
        }
        Ok(listing)
    }

    /// Returns a provider of the valid tools, and the problems with the others. There is no provider if
    /// the overrides cannot be applied. It compiles the schemas, so it blocks.
    pub fn into_provider(self, shared: &Arc<Shared>) -> (Option<Provider>, Vec<Problem>) {
        let mut tools = Vec::new();
        let mut problems = Vec::new();
        let mut names = HashSet::new();
        for listed in self.tools {
            let tool = definition(listed, &shared.id).and_then(|definition| {
                if !names.insert(definition.name.clone()) {
                    return Err(definition.problem("it is listed twice"));
                }
                let executor = Arc::new(MountedTool {
                    shared: shared.clone(),
                    name: definition.name.clone(),
                    instructions: self.instructions.clone(),
                });
                AnyTool::new(definition, executor)
            });
            match tool {
                Ok(tool) => tools.push(tool),
                Err(problem) => {
                    // The help is omitted, because it is written for a plugin's author.
                    let message = format!("left out {}", problem.message());
                    problems.push(Problem::new(problem.kind(), message).with_source(problem));
                }
            }
        }
        if problems.len() > MAX_REASONS {
            let more = problems.split_off(MAX_REASONS).len();
            problems.push(Problem::new(ProblemKind::Definition, format_args!("left out {more} more tools")));
        }
        if self.is_truncated {
            let limits = format!("{MAX_TOOLS} tools or {}", text::size(MAX_LISTING_BYTES));
            let message = format!("its list of tools never ends or exceeds {limits}; the rest is left out");
            problems.push(Problem::new(ProblemKind::Mcp, message));
        }
        let overrides = &shared.settings.overrides;
        let provider = Provider::new(&shared.id, tools).and_then(|provider| {
            problems.extend(overrides.unmatched(&provider));
            overrides.apply_quietly(provider)
        });
        match provider {
            Ok(provider) => (Some(provider), problems),
            Err(problem) => {
                problems.push(problem);
                (None, problems)
            }
        }
    }
}

/// Returns the page's tools, and the next cursor.
async fn fetch_page(
    peer: &Peer<RoleClient>,
    cursor: Option<String>,
) -> Result<(Vec<Value>, Option<String>), ServiceError> {
    let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
    let mut page = serde_json::to_value(peer.send_request(request.into()).await?).unwrap_or_default();
    let next = page["nextCursor"]
        .as_number()
        .map(ToString::to_string)
        .or_else(|| take_text(&mut page, "nextCursor"));
    match page.get_mut("tools").map(Value::take) {
        Some(Value::Array(tools)) => Ok((tools, next)),
        // Go writes an empty list as null.
        Some(Value::Null) => Ok((Vec::new(), next)),
        _ => Err(ServiceError::UnexpectedResponse),
    }
}

fn definition(mut tool: Value, server: &str) -> Result<Definition, Problem> {
    let unnamed = || Problem::new(ProblemKind::Definition, "a tool that has no name");
    let name = take_text(&mut tool, "name").ok_or_else(unnamed)?;
    let schema = take(&mut tool, "inputSchema");
    let mut definition =
        listed::definition(name, String::new(), schema, &mut tool, &format!("server `{server}`"));
    let title = || Some(definition.traits.extra.get(keys::TITLE_TRAIT)?.as_str()?.to_owned());
    let description = take_text(&mut tool, "description").or_else(title).unwrap_or_default();
    // Another toolcrib adds a tool's rules to its description, and lists them as traits too.
    let without_rules =
        rules(&definition).and_then(|rules| description.strip_suffix(&format!("\n\n{rules}")));
    definition.description = without_rules.unwrap_or(&description).to_owned();
    Ok(definition)
}
