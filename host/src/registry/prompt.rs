//! The tools' instructions as one block for a system prompt.

use super::Registry;
use crate::tool::{Definition, text};

/// Most characters that one tool adds. A plugin's text is a claim, and must not crowd out the rest.
const MAX_PER_TOOL: usize = 2000;

impl Registry {
    /// The listed tools' instructions under the header `[ACTIVE TOOLS & USAGE RULES]`, one line for
    /// each tool that has any. It is empty if none has.
    pub fn prompt(&self) -> String {
        self.prompt_under("[ACTIVE TOOLS & USAGE RULES]")
    }

    /// [`prompt`](Registry::prompt) under another header.
    pub fn prompt_under(&self, header: &str) -> String {
        let lines: Vec<_> = self.tools().iter().filter_map(|tool| line(tool.definition())).collect();
        if lines.is_empty() { String::new() } else { format!("{header}\n{}", lines.join("\n")) }
    }
}

/// One line, so that a tool's text cannot pose as another's or as a new section.
pub(super) fn line(tool: &Definition) -> Option<String> {
    Some(format!("- {}: {}", tool.name, rules(tool)?))
}

pub(super) fn rules(tool: &Definition) -> Option<String> {
    let traits = &tool.traits;
    let list = |label: &str, items: &[String], between: &str| {
        (!items.is_empty()).then(|| format!("{label}: {}", items.join(between)))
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
