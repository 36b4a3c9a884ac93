//! The tools' instructions as one block for a system prompt.

use indexmap::IndexMap;

use super::AnyTool;
use crate::tool::{Definition, text};

/// The maximum number of characters that one tool adds. A plugin's text is untrusted, and must not crowd
/// out the rest of the prompt.
const MAX_PER_TOOL: usize = 2000;

/// `header` and one line for each server and tool that has instructions, or an empty string if none has.
pub(super) fn block(header: &str, tools: &[AnyTool]) -> String {
    let of_servers = server_instructions(tools).into_iter();
    let of_servers =
        of_servers.map(|(id, text)| format!("- the tools of {id}: {}", text::one_line(text, usize::MAX)));
    let lines: Vec<_> = of_servers.chain(tools.iter().filter_map(|tool| line(tool.definition()))).collect();
    if lines.is_empty() { String::new() } else { format!("{header}\n{}", lines.join("\n")) }
}

/// The instructions of each MCP server among the providers of `tools`, by the provider's id.
pub(crate) fn server_instructions(tools: &[AnyTool]) -> IndexMap<&str, &str> {
    tools.iter().filter_map(|tool| Some((tool.provider()?, tool.executor().instructions()?))).collect()
}

/// One line, so that a tool's text cannot pose as another's or as a new section.
fn line(tool: &Definition) -> Option<String> {
    Some(format!("- {}: {}", tool.name, rules(tool)?))
}

/// A tool's instructions and usage hints, or `None` if it has none.
pub(crate) fn rules(tool: &Definition) -> Option<String> {
    let traits = &tool.traits;
    let list = |label: &str, items: &[String], separator: &str| {
        (!items.is_empty()).then(|| format!("{label}: {}", items.join(separator)))
    };
    let parts = [
        traits.prompt_instruction.clone(),
        traits.routing_hint.as_ref().map(|hint| format!("When to use: {hint}")),
        list("Avoid", &traits.anti_patterns, "; "),
        list("Can run in parallel with", &traits.parallel_with, ", "),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| text::one_line(&parts.join(" | "), MAX_PER_TOOL))
}
