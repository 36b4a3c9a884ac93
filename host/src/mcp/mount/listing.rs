//! A server's list of tools as a provider. It is read as plain JSON, so that one malformed tool
//! does not lose the rest.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::model::{ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::{Value, json};

use super::link::Link;
use super::outcome::{take, take_text};
use super::tool::MountedTool;
use crate::mcp::keys;
use crate::registry::{AnyTool, Provider};
use crate::tool::{Definition, Problem, ProblemKind, Traits, text};

/// Most tools, pages and bytes that are taken from one server, whose list may have no end.
const MAX_TOOLS: usize = 4096;
const MAX_PAGES: usize = MAX_TOOLS;
pub const MAX_BYTES: usize = 16 << 20;
/// Most tools whose reason for being left out is given.
const MAX_REASONS: usize = 32;

#[derive(Clone, Default, PartialEq)]
pub struct Listing {
    tools: Vec<Value>,
    is_cut: bool,
}

impl Listing {
    pub async fn fetch(peer: &Peer<RoleClient>) -> Result<Listing, ServiceError> {
        let (mut tools, mut bytes) = (Vec::new(), 0);
        let mut cursor: Option<String> = None;
        'pages: for _ in 0..MAX_PAGES {
            let request =
                ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor.clone()));
            let mut page = serde_json::to_value(peer.send_request(request.into()).await?).unwrap_or_default();
            let Value::Array(listed) = take(&mut page, "tools") else {
                return Err(ServiceError::UnexpectedResponse);
            };
            for tool in listed {
                bytes += tool.to_string().len();
                if tools.len() == MAX_TOOLS || bytes > MAX_BYTES {
                    break 'pages;
                }
                tools.push(tool);
            }
            match take_text(&mut page, "nextCursor").filter(|next| !next.is_empty()) {
                None => return Ok(Listing { tools, is_cut: false }),
                next if next == cursor => break,
                next => cursor = next,
            }
        }
        Ok(Listing { tools, is_cut: true })
    }

    /// The tools that are fit to use, unless the overrides are not, and what is wrong with the rest.
    /// It compiles their schemas, so it blocks.
    pub fn into_provider(self, link: &Arc<Link>) -> (Option<Provider>, Vec<Problem>) {
        let (mut tools, mut problems, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for listed in self.tools {
            let tool = definition(listed).and_then(|definition| {
                if !names.insert(definition.name.clone()) {
                    return Err(definition.problem("it is listed twice"));
                }
                let executor = Arc::new(MountedTool { link: link.clone(), name: definition.name.clone() });
                AnyTool::new(definition, executor)
            });
            match tool {
                Ok(tool) => tools.push(tool),
                // Its help is for the author of a plugin.
                Err(problem) => problems
                    .push(Problem::new(problem.kind(), format_args!("left out {}", problem.message()))),
            }
        }
        if problems.len() > MAX_REASONS {
            let more = problems.split_off(MAX_REASONS).len();
            problems.push(Problem::new(ProblemKind::Definition, format_args!("left out {more} more tools")));
        }
        if self.is_cut {
            let limits = format!("{MAX_TOOLS} tools or {}", text::size(MAX_BYTES));
            let message = format!("its list has no end, or is longer than {limits}; the rest is left out");
            problems.push(Problem::new(ProblemKind::Mcp, message));
        }
        let overrides = &link.mount.overrides;
        let provider = Provider::new(&link.id, tools).and_then(|provider| {
            problems.extend(overrides.unmatched(&provider));
            overrides.apply_quietly(provider)
        });
        (provider.map_err(|problem| problems.push(problem)).ok(), problems)
    }
}

fn definition(mut listed: Value) -> Result<Definition, Problem> {
    let unnamed = || Problem::new(ProblemKind::Definition, "a tool that has no name");
    let name = take_text(&mut listed, "name").ok_or_else(unnamed)?;
    let mut hints = take(&mut listed, "annotations");
    let title = take_text(&mut listed, "title").or_else(|| take_text(&mut hints, "title"));
    let description = take_text(&mut listed, "description").or_else(|| title.clone()).unwrap_or_default();
    let schema = Some(take(&mut listed, "inputSchema")).filter(|schema| !schema.is_null());
    let mut definition =
        Definition::new(name, description, schema.unwrap_or_else(|| json!({"type": "object"})));

    let traits = &mut definition.traits;
    if let Value::Object(mut claimed) = take(&mut take(&mut listed, "_meta"), keys::TRAITS) {
        claimed.retain(|key, _| !keys::UNLISTED_TRAITS.contains(&key.as_str()));
        *traits = Traits::try_from(Value::Object(claimed)).unwrap_or_default();
    }
    traits.read_only = hints["readOnlyHint"] == true;
    traits.idempotent = hints["idempotentHint"] == true;
    traits.destructive = hints["destructiveHint"].as_bool();
    traits.output_schema = Some(take(&mut listed, "outputSchema")).filter(Value::is_object);
    traits.extra.extend(title.map(|title| (keys::TITLE_TRAIT.to_owned(), title.into())));
    traits.extra.extend(
        hints["openWorldHint"].as_bool().map(|open| (keys::OPEN_WORLD_TRAIT.to_owned(), open.into())),
    );
    Ok(definition)
}
