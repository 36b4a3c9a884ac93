//! Editing a text file, and keeping its encoding.

mod endings;
mod passage;
#[cfg(test)]
mod tests;

use std::path::Path;

use diffy::DiffOptions;
use encoding_rs::Encoding;
use schemars::JsonSchema;
use serde::Deserialize;
use shared::{content, paths};
use toolcrib_sdk::{Result, tool};

use crate::encode::encode;
use crate::read::MAX_TEXT_BYTES;
use crate::save;

/// The maximum size of a text whose diff is shown. Comparing takes many times as much memory.
const MAX_DIFFED_BYTES: usize = 4 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Edit {
    old: String,
    new: String,
    #[serde(default)]
    all: bool,
}

/// Replaces a passage in a text file, or several with `edits`. It changes nothing unless each passage
/// occurs exactly once, or `all` is set. The file keeps its encoding and line endings.
///
/// # Arguments
/// * `path` - The file. A relative path starts at the first folder that `list_files` shows.
/// * `old` - The passage exactly as it is in the file, with its indentation.
/// * `new` - The text that replaces it.
/// * `all` - Replace every occurrence.
/// * `edits` - Several replacements instead of `old` and `new`. Each applies to the result of the one before.
/// * `dry_run` - Change nothing, and return the diff.
#[tool(destructive, sequential_only, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": true}]})]
fn edit_file(
    path: &str,
    old: Option<String>,
    new: Option<String>,
    #[default] all: bool,
    edits: Option<Vec<Edit>>,
    #[default] dry_run: bool,
) -> Result<String> {
    let edits = match (old, new, edits.filter(|edits| !edits.is_empty())) {
        (Some(old), Some(new), None) => vec![Edit { old, new, all }],
        (None, None, Some(edits)) => edits,
        _ => return Err("give either `old` and `new`, or `edits`".into()),
    };
    let path = paths::resolve(path)?;
    let name = path.display();
    let (mut text, encoding) = load(&path)?;
    let before = (dry_run && text.len() <= MAX_DIFFED_BYTES).then(|| text.clone());
    let (mut count, mut note) = (0, "");
    for (number, edit) in (1..).zip(&edits) {
        let which =
            if edits.len() > 1 { format!("edit {number} failed, so none was made: ") } else { String::new() };
        let replaced = passage::replace(&text, &edit.old, &edit.new, edit.all || all)
            .map_err(|cause| format!("{which}{name} {cause}"))?;
        if replaced.is_reindented {
            note = " The spaces around the lines of `old` differed, so `new` was indented to fit the file.";
        }
        (text, count) = (replaced.text, count + replaced.count);
    }
    let bytes = encode(&text, encoding).map_err(|cause| format!("{name} was not changed: {cause}"))?;
    let summary = format!("{count} {} in {name}.{note}", if count == 1 { "passage" } else { "passages" });
    if dry_run {
        let diff = match before {
            Some(before) if text.len() <= MAX_DIFFED_BYTES => diff(&path, &before, &text),
            _ => "[The file is too large for a diff.]".to_owned(),
        };
        return Ok(format!("Would replace {summary}\n{diff}"));
    }
    save::replace(&path, &bytes)?;
    Ok(format!("Replaced {summary}"))
}

/// Returns a file's text, in which a byte-order mark is the first character, and its encoding.
fn load(path: &Path) -> Result<(String, &'static Encoding)> {
    let bytes = content::load(path)?;
    let encoding = content::encoding(&bytes).ok_or_else(|| content::not_text(path, &bytes))?;
    let mut text = encoding.decode_without_bom_handling(&bytes).0.into_owned();
    // The decoder reserves up to three times what it needs.
    text.shrink_to_fit();
    if !encode(&text, encoding).is_ok_and(|encoded| encoded == bytes) {
        let (name, encoding) = (path.display(), encoding.name());
        return Err(format!(
            "{name} has bytes that are not regular {encoding}, and saving would change them"
        )
        .into());
    }
    Ok((text, encoding))
}

fn diff(path: &Path, before: &str, after: &str) -> String {
    let [before, after] = [before, after].map(|text| text.trim_start_matches('\u{feff}'));
    let name = path.display().to_string();
    let mut options = DiffOptions::new();
    options.set_original_filename(name.clone()).set_modified_filename(name);
    let mut diff = options.create_patch(before, after).to_string();
    if diff.len() > MAX_TEXT_BYTES {
        diff.truncate(diff.floor_char_boundary(MAX_TEXT_BYTES));
        diff += "\n[The diff is cut short.]";
    }
    diff
}
