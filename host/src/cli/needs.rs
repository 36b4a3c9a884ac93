//! Tells the operator what a plugin still needs.

use toolcrib::{Need, Plugin};

/// The section that would grant whatever the plugin asks for and does not have, if there is any such thing.
pub fn missing_section(plugin: &Plugin) -> Option<String> {
    let missing = plugin.unmet_needs();
    (!missing.is_empty()).then(|| Need::section(plugin.id(), &missing))
}

/// The lines of that section for `needs`, without its header.
pub fn lines(needs: &[Need]) -> Vec<String> {
    Need::section("id", needs).lines().skip(1).map(str::to_owned).collect()
}

/// The end of a report on the plugin `id`. It is empty if nothing is `missing`, which it calls `what`.
pub fn how_to_grant(id: &str, missing: &[Need], what: &str) -> String {
    if missing.is_empty() {
        return String::new();
    }
    let section = Need::section(id, missing).replace('\n', "\n    ");
    format!("  If you trust it with {what}, merge this into the file that --config names:\n    {section}\n")
}
