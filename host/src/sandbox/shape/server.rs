//! A plugin that was built from an MCP server. It exports `toolset`, and passes on the server's own JSON
//! under the key [`keys::SERVER`] of each `metadata`:
//!
//! | in | fields |
//! | --- | --- |
//! | a definition | `tool`: the rest of the listed tool. The first also has the server's `instructions` |
//! | an output | `result`, or else a JSON-RPC `error`; and `refused`: what the call tried that no plugin can do |
//!
//! Beside that key, `needs` has what the server's start needs, or what a call tried to use.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::call::Answer;
use super::definitions::Tools;
use super::toolset;
use crate::mcp_json::result::{Origin, take, take_text};
use crate::mcp_json::{keys, listed, result};
use crate::registry::AnyTool;
use crate::sandbox::guest::Policy;
use crate::sandbox::need::Need;
use crate::sandbox::needs;
use crate::tool::{Context, Definition, Error, ErrorKind, Output, Problem, text};

/// The maximum number of refusals that an error names.
const MAX_REFUSED: usize = 8;

/// What belongs to the server as a whole, and so must outlast any tool that the operator leaves out.
#[derive(Serialize, Deserialize)]
pub(in crate::sandbox) struct Server {
    pub instructions: Option<String>,
    pub needs: Value,
}

pub(super) fn is_server(tools: &Tools) -> bool {
    tools.definitions.first().is_some_and(|first| first.traits.extra.contains_key(keys::SERVER))
}

/// An invalid tool is left out, since whoever built the plugin cannot correct it. This compiles every
/// schema, so it can be slow.
pub(super) fn describe(tools: Tools) -> Result<(Server, Tools), Problem> {
    let mut server = Server { instructions: None, needs: Value::Null };
    let (mut definitions, mut left_out, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    for Definition { name, description, schema, mut traits, .. } in tools.definitions {
        let mut sent = traits.extra.remove(keys::SERVER).unwrap_or_default();
        if let Some(instructions) =
            take_text(&mut sent, "instructions").as_deref().and_then(listed::instructions)
        {
            server.instructions = Some(instructions);
        }
        if let Some(needs) = traits.needs {
            server.needs = needs;
        }
        let mut tool = take(&mut sent, "tool");
        let mut definition = listed::definition(name, description, schema, &mut tool, "a server's plugin");
        definition.traits.extra.insert(keys::SERVER.to_owned(), tool);
        match AnyTool::check(&definition) {
            Ok(()) if names.insert(definition.name.clone()) => definitions.push(definition),
            Ok(()) => left_out.push(definition.problem("it is listed twice").message().to_owned()),
            Err(problem) => left_out.push(problem.message().to_owned()),
        }
    }
    match (&definitions[..], &left_out[..]) {
        ([], [first, ..]) => Err(Problem::plugin(
            format_args!("has no valid tool: {first}"),
            "build it from another version of the server",
        )),
        _ => Ok((server, Tools { definitions, left_out })),
    }
}

pub(super) fn convert_answer(
    answer: toolset::RawAnswer,
    name: &str,
    policy: &Policy,
    context: &Context,
) -> Result<Answer, Error> {
    let Ok(toolset::RawOutput { metadata: Some(json), .. }) = &answer else {
        return toolset::convert_answer(answer);
    };
    let mut metadata = toolset::parse_json("result", json)?;
    policy.plugin.mask.value(&mut metadata);
    report_needs(&metadata["needs"], policy);

    let sent = as_result(take(&mut metadata, keys::SERVER), &policy.plugin.id);
    let (output, is_error) =
        match result::read(sent, Origin::Plugin, name, policy.plugin.limits.output, context) {
            Ok(output) => (output, false),
            Err(error) if error.kind() == ErrorKind::ToolError => {
                (Output { message: Some(error.reason().to_owned()), ..error.output().clone() }, true)
            }
            Err(error) => return Err(error),
        };
    toolset::check_attachments(output.attachments.iter().map(|file| file.mime_type.as_str()))?;
    Ok(if is_error { Err(output) } else { Ok(output) })
}

/// Returns what the server answered as a result. If that is a failure, it says what was refused.
fn as_result(mut sent: Value, id: &str) -> Value {
    let text_block = |text: &str| json!({"type": "text", "text": text});
    let mut result = match sent["error"]["message"].as_str() {
        Some(message) => json!({"content": [text_block(message)], "isError": true}),
        None => take(&mut sent, "result"),
    };
    let refused = sent["refused"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let refused = Vec::from_iter(refused.take(MAX_REFUSED).map(|need| text::one_line(need, 100)));
    let (refused, is_error) = (refused.join(" and "), result["isError"] == true);
    match result.get_mut("content") {
        _ if refused.is_empty() => {}
        Some(Value::Array(content)) if is_error => content.push(text_block(&format!(
            "This tool needs {refused}, which a plugin cannot have. To use it, mount the server under \
             [mcp.NAME] in the configuration, where it runs outside the sandbox."
        ))),
        // The server may have done without it, or reported its failure as a success.
        _ => tracing::info!(
            "plugin `{id}` tried to use {refused}, which a plugin cannot have; if its answer suffers, mount \
             the server under [mcp.NAME] in the configuration"
        ),
    }
    result
}

/// The advice is for the operator, so the model never sees it.
fn report_needs(tried: &Value, policy: &Policy) {
    let mut needs = needs::collect([tried].into_iter());
    needs.retain(|need| !policy.meets(need));
    if !needs.is_empty() {
        let id = &policy.plugin.id;
        tracing::warn!("plugin `{id}` tried to use what it has not been granted{}", Need::advice(id, &needs));
    }
}
