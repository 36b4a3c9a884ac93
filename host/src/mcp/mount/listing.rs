//! Fetches a server's list of tools, and converts it to a provider. The list is read as plain JSON, so
//! that one malformed tool does not make the others unreadable.

use std::collections::HashSet;
use std::sync::Arc;

use rmcp::model::{ListToolsRequest, PaginatedRequestParams};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;

use super::settings::MAX_LISTING_BYTES;
use super::shared::Shared;
use super::tool::MountedTool;
use crate::mcp_json::result::{take, take_text};
use crate::mcp_json::{keys, listed};
use crate::registry::{AnyTool, Provider};
use crate::tool::{Definition, Problem, ProblemKind, text};

/// The maximum number of tools that are read from one server, whose list could be endless.
const MAX_TOOLS: usize = 4096;
const MAX_PAGES: usize = MAX_TOOLS;
/// The maximum number of invalid tools that are reported one by one. The rest are only counted.
const MAX_REASONS: usize = 32;

#[derive(Clone, Default, PartialEq)]
pub struct Listing {
    tools: Vec<Value>,
    is_truncated: bool,
}

impl Listing {
    pub async fn fetch(peer: &Peer<RoleClient>) -> Result<Listing, ServiceError> {
        let mut tools = Vec::new();
        let mut bytes = 0;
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
                if tools.len() == MAX_TOOLS || bytes > MAX_LISTING_BYTES {
                    break 'pages;
                }
                tools.push(tool);
            }
            match take_text(&mut page, "nextCursor").filter(|next| !next.is_empty()) {
                None => return Ok(Listing { tools, is_truncated: false }),
                next if next == cursor => break,
                next => cursor = next,
            }
        }
        Ok(Listing { tools, is_truncated: true })
    }

    /// Returns a provider of the valid tools, and the problems with the others. There is no provider if
    /// the overrides cannot be applied. It compiles the schemas, so it blocks.
    pub fn into_provider(self, shared: &Arc<Shared>) -> (Option<Provider>, Vec<Problem>) {
        let mut tools = Vec::new();
        let mut problems = Vec::new();
        let mut names = HashSet::new();
        for listed in self.tools {
            let tool = definition(listed).and_then(|definition| {
                if !names.insert(definition.name.clone()) {
                    return Err(definition.problem("it is listed twice"));
                }
                let executor =
                    Arc::new(MountedTool { shared: shared.clone(), name: definition.name.clone() });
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

fn definition(mut tool: Value) -> Result<Definition, Problem> {
    let unnamed = || Problem::new(ProblemKind::Definition, "a tool that has no name");
    let name = take_text(&mut tool, "name").ok_or_else(unnamed)?;
    let mut definition = Definition::new(name, "", listed::input_schema(take(&mut tool, "inputSchema")));
    listed::read_traits(&mut tool, &mut definition.traits);
    let title = || Some(definition.traits.extra.get(keys::TITLE_TRAIT)?.as_str()?.to_owned());
    definition.description = take_text(&mut tool, "description").or_else(title).unwrap_or_default();
    Ok(definition)
}
