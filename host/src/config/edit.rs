//! Adds a grant to a configuration file, and keeps its comments, layout, line ends and encoding.

use std::io::{self, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use toml_edit::{Array, DocumentMut, InlineTable, Item, RawString, TableLike, Value};

use crate::folder::plugin_id;
use crate::sandbox::Need;
use crate::tool::text::with_lf;

/// Adds `item` to the list or the table `key` of the plugin `id`. `text` is a valid configuration.
pub(crate) fn with_grant(text: &str, id: &str, key: &str, item: &toml::Value) -> Option<String> {
    let mut document = with_section(&with_lf(text), id)?;
    let plugins = document.get_mut("plugins")?.as_table_like_mut()?;
    let section = plugins.iter_mut().find(|(name, _)| plugin_id(name) == id)?.1.as_table_like_mut()?;
    let item: Value = item.to_string().parse().ok()?;
    let is_list = !matches!(key, "env" | "limits");
    match section.get_mut(key) {
        None if is_list => append(section, key, Array::from_iter([item]).into()),
        None => append(section, key, item),
        Some(list) if is_list => add_to_list(list, item)?,
        Some(table) => merge(table.as_table_like_mut()?, item.as_inline_table()?),
    }
    document.get_mut("plugins").into_iter().for_each(tidy_inline_tables);
    let edited = document.to_string();
    Some(if text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited })
}

/// A new section goes at the very end, after any closing comments.
fn with_section(text: &str, id: &str) -> Option<DocumentMut> {
    let mut document: DocumentMut = text.parse().ok()?;
    let plugins = document.get_mut("plugins");
    if plugins
        .as_deref()
        .and_then(Item::as_table_like)
        .is_some_and(|it| it.iter().any(|(name, _)| plugin_id(name) == id))
    {
        return Some(document);
    }
    if let Some(inline) = plugins.and_then(Item::as_inline_table_mut) {
        append(inline, id, InlineTable::new().into());
        return Some(document);
    }
    let gap = if text.trim().is_empty() { "" } else { "\n\n" };
    format!("{}{gap}{}\n", text.trim_end_matches('\n'), Need::section(id, &[])).parse().ok()
}

/// The new key is indented as the one before it is.
fn append(table: &mut dyn TableLike, name: &str, value: Value) {
    let last = table.iter().filter(|(_, item)| item.is_value()).last().and_then(|(last, _)| table.key(last));
    let indent =
        last.map(|key| raw(key.leaf_decor().prefix()).rsplit('\n').next().unwrap_or_default().to_owned());
    table.insert(name, value.into());
    if let Some((mut key, indent)) = table.key_mut(name).zip(indent.filter(|indent| !indent.is_empty())) {
        key.leaf_decor_mut().set_prefix(indent);
    }
}

/// A value that is replaced keeps its comment.
fn merge(table: &mut dyn TableLike, fields: &InlineTable) {
    for (name, value) in fields {
        let mut value = value.clone();
        value.decor_mut().clear();
        match table.get_mut(name).and_then(Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => append(table, name, value),
        }
    }
}

/// A directory takes the place of one that the plugin sees at the same path.
fn add_to_list(list: &mut Item, item: Value) -> Option<()> {
    let guest = |table: &dyn TableLike| Some(Path::new(table.get("guest")?.as_str()?).to_owned());
    let wanted = item.as_inline_table().and_then(|fields| guest(fields));
    let mut tables: Vec<&mut dyn TableLike> = match list {
        Item::ArrayOfTables(tables) => tables.iter_mut().map(|table| table as _).collect(),
        Item::Value(Value::Array(items)) => {
            items.iter_mut().filter_map(|it| Some(it.as_inline_table_mut()? as _)).collect()
        }
        _ => return None,
    };
    if let Some(same) = tables.iter_mut().find(|table| wanted.is_some() && guest(**table) == wanted) {
        merge(*same, item.as_inline_table()?);
        return Some(());
    }
    match (list, item) {
        (Item::ArrayOfTables(tables), Value::InlineTable(fields)) => tables.push(fields.into_table()),
        // Only a host can be a string, and then it stands for this table.
        (Item::ArrayOfTables(tables), host) => tables.push([("host", host)].into_iter().collect()),
        (list, item) => push(list.as_array_mut()?, item),
    }
    Some(())
}

/// In a list of several lines, the item gets a line of its own, after the last item's comment.
fn push(list: &mut Array, item: Value) {
    let mut ending = raw(Some(list.trailing())).to_owned();
    let mut indent = None;
    if let Some(last) = list.iter_mut().last() {
        ending.insert_str(0, raw(last.decor().suffix()));
        indent = raw(last.decor().prefix()).rsplit_once('\n').map(|(_, indent)| indent.to_owned());
        last.decor_mut().set_suffix("");
    }
    match ending.rsplit_once('\n') {
        Some((comments, before_bracket)) => {
            let indent = indent.unwrap_or_else(|| format!("{before_bracket}  "));
            list.push_formatted(item.decorated(format!("{comments}\n{indent}"), ""));
            list.set_trailing(format!("\n{before_bracket}"));
        }
        None => {
            list.push_formatted(item.decorated(if list.is_empty() { "" } else { " " }, ""));
            list.set_trailing(ending);
        }
    }
}

/// A field that was added to `{ a = 1 }` would otherwise follow the space, as in `{ a = 1 , b = 2 }`.
fn tidy_inline_tables(item: &mut Item) {
    struct Tidy;

    impl toml_edit::visit_mut::VisitMut for Tidy {
        fn visit_inline_table_mut(&mut self, table: &mut InlineTable) {
            let is_new = |value: &Value| {
                value.decor().prefix().is_none()
                    && !value.as_inline_table().is_some_and(InlineTable::is_dotted)
            };
            if table.iter().any(|(_, value)| is_new(value)) {
                let is_padded = |value: &&mut Value| raw(value.decor().suffix()) == " ";
                table
                    .iter_mut()
                    .map(|(_, value)| value)
                    .filter(is_padded)
                    .for_each(|value| value.decor_mut().set_suffix(""));
            }
            toml_edit::visit_mut::visit_inline_table_mut(self, table);
        }
    }

    toml_edit::visit_mut::VisitMut::visit_item_mut(&mut Tidy, item);
}

fn raw(text: Option<&RawString>) -> &str {
    text.and_then(RawString::as_str).unwrap_or_default()
}

/// Replaces the file in one step, since a server may be watching it. A link to it stays a link.
pub(super) fn save(path: &Path, text: &str) -> io::Result<()> {
    let Ok(path) = path.canonicalize() else {
        return std::fs::File::create_new(path)?.write_all(text.as_bytes());
    };
    let marked = format!("\u{feff}{text}");
    let bytes = match Encoding::for_bom(&std::fs::read(&path)?) {
        None => text.as_bytes().to_vec(),
        Some((encoding, _)) if encoding == UTF_8 => marked.into_bytes(),
        Some((encoding, _)) if encoding == UTF_16LE => {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        }
        Some(_) => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    };
    // Opening it shows that this user may write it, which a rename would not check.
    let metadata = std::fs::File::options().append(true).open(&path)?.metadata()?;
    let mut copy = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        fchown(&copy, Some(metadata.uid()), Some(metadata.gid()))?;
    }
    copy.as_file().set_permissions(metadata.permissions())?;
    copy.write_all(&bytes)?;
    copy.as_file().sync_all()?;
    Ok(copy.persist(path).map(drop)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(before: &str, grant: &str, after: &str) {
        let (key, item) = grant.parse::<toml::Table>().unwrap().into_iter().next().unwrap();
        for end in ["\n", "\r\n"].into_iter().filter(|end| *end == "\n" || before.contains('\n')) {
            assert_eq!(
                with_grant(&before.replace('\n', end), "p", &key, &item).unwrap(),
                after.replace('\n', end)
            );
        }
    }

    #[test]
    fn a_section_is_found_in_any_form_or_added_at_the_end() {
        let host = "hosts = 'b'";
        check("", host, "[plugins.p]\nhosts = [\"b\"]\n");
        check(
            "[plugins.q] # q\n[limits]\n# end",
            host,
            "[plugins.q] # q\n[limits]\n# end\n\n[plugins.p]\nhosts = [\"b\"]\n",
        );
        check(
            "[plugins.P]\n  prefix = 'x' # c\n\n# next\n[limits]\n",
            host,
            "[plugins.P]\n  prefix = 'x' # c\n  hosts = [\"b\"]\n\n# next\n[limits]\n",
        );
        check("plugins.p.prefix = 'x'\n", host, "plugins.p.prefix = 'x'\nplugins.p.hosts = [\"b\"]\n");
        check("plugins.q.prefix = 'x'\n", host, "plugins.q.prefix = 'x'\n\n[plugins.p]\nhosts = [\"b\"]\n");
        check("plugins = { q = {} }\n", host, "plugins = { q = {}, p = { hosts = [\"b\"] } }\n");
        check(
            "[plugins]\np = { prefix = 'x' } # c\n",
            host,
            "[plugins]\np = { prefix = 'x', hosts = [\"b\"] } # c\n",
        );
        check(
            "[plugins.p.limits]\nfuel = 1\n",
            host,
            "[plugins.p]\nhosts = [\"b\"]\n[plugins.p.limits]\nfuel = 1\n",
        );
    }

    #[test]
    fn doubled_carriage_returns_become_plain_crlf() {
        let edited = with_grant("journal = true\r\r\r\n", "p", "hosts", &"a.test".into());
        assert_eq!(edited.unwrap(), "journal = true\r\n\r\n[plugins.p]\r\nhosts = [\"a.test\"]\r\n");
    }

    #[test]
    fn a_list_keeps_its_shape_and_each_comment_stays_with_its_item() {
        for (before, after) in [
            ("[]", r#"["b"]"#),
            ("[ 'a' ] # c", r#"[ 'a', "b" ] # c"#),
            ("[\n    'a', # why\n]", "[\n    'a', # why\n    \"b\",\n]"),
            ("[\n\t'a' # why\n\t# more\n]", "[\n\t'a', # why\n\t# more\n\t\"b\"\n]"),
        ] {
            let section = |list| format!("[plugins.p]\nhosts = {list}\n");
            check(&section(before), "hosts = 'b'", &section(after));
        }
        check(
            "[[plugins.p.hosts]]\nhost = 'a'\n",
            "hosts = 'b'",
            "[[plugins.p.hosts]]\nhost = 'a'\n\n[[plugins.p.hosts]]\nhost = \"b\"\n",
        );
    }

    #[test]
    fn a_limit_or_a_directory_that_is_there_already_is_replaced() {
        check(
            "[plugins.p.limits]\nfuel = 1 # low\n",
            "limits = { fuel = 2 }",
            "[plugins.p.limits]\nfuel = 2 # low\n",
        );
        check(
            "[plugins.p]\nenv = { A = 'a' }\n",
            "env = { B = 'b' }",
            "[plugins.p]\nenv = { A = 'a', B = \"b\" }\n",
        );
        check(
            "[plugins.p]\ndirs = [{ host = 'a', guest = '/n/' }]\n",
            "dirs = { guest = '/n', host = 'b', write = true }",
            "[plugins.p]\ndirs = [{ host = \"b\", guest = \"/n\", write = true }]\n",
        );
    }

    #[test]
    fn a_saved_file_keeps_its_encoding() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for (before, after) in [
            (&b"a"[..], &b"b"[..]),
            (b"\xef\xbb\xbfa", b"\xef\xbb\xbfb"),
            (b"\xff\xfea\0", b"\xff\xfeb\0"),
            (b"\xfe\xff\0a", b"\xfe\xff\0b"),
        ] {
            std::fs::write(&file, before).unwrap();
            save(file.path(), "b").unwrap();
            assert_eq!(std::fs::read(&file).unwrap(), after);
        }
    }
}
