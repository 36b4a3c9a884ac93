//! Turns WIT names into names that a model can write.

/// `word-count` becomes `word_count`.
pub(super) fn identifier(name: &str) -> String {
    name.replace('-', "_")
}

/// `acme:tools/text@1.0.0` becomes `text`.
pub(super) fn short_name(interface: &str) -> &str {
    let unversioned = interface.split('@').next().unwrap_or(interface);
    unversioned.rsplit('/').next().unwrap_or(unversioned)
}

/// What goes before a function's name, to tell it from another function with the same name.
#[derive(Clone, Copy)]
pub(super) enum Prefix {
    Interface,
    PackageAndInterface,
}

pub(super) fn qualified(interface: &str, function: &str, prefix: Prefix) -> String {
    let prefix = match prefix {
        Prefix::Interface => short_name(interface),
        Prefix::PackageAndInterface => interface,
    };
    format!("{prefix}_{function}").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_qualified_name_has_only_letters_digits_and_underscores() {
        let name = |prefix| qualified("acme:tools/rich-text@1.0.0", "word-count", prefix);
        assert_eq!(name(Prefix::Interface), "rich_text_word_count");
        assert_eq!(name(Prefix::PackageAndInterface), "acme_tools_rich_text_1_0_0_word_count");
    }
}
