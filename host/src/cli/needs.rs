//! Tells the operator what a plugin still needs.

use toolcrib::{Need, Plugin};

/// The section that would grant whatever the plugin asks for and does not have, if there is any such thing.
pub fn missing_section(plugin: &Plugin) -> Option<String> {
    let missing = plugin.unmet_needs();
    (!missing.is_empty()).then(|| Need::section(plugin.id(), &missing))
}
