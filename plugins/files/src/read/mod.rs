//! Reading files.

mod lines;
#[cfg(test)]
mod tests;

use std::path::Path;

use schemars::JsonSchema;
use serde::Deserialize;
use shared::content::{self, MAX_FILE_BYTES};
use shared::paths;
use toolcrib_sdk::{Attachment, Output, Result, tool};

use crate::budget::Budget;
use crate::media;
use lines::Selection;

pub use lines::MAX_TEXT_BYTES;

/// The size of a result's text at which no further file is read.
const MAX_TOTAL_TEXT_BYTES: usize = 3 * MAX_TEXT_BYTES;
/// The maximum size of an image. Model providers refuse larger ones.
const MAX_IMAGE_BYTES: usize = 5_000_000;
/// The maximum size of a result's attachments. In Base64 they still fit the host's 16 MiB.
const MAX_ATTACHED_BYTES: usize = 10_000_000;
/// The maximum number of files in one call, which is also the host's maximum of attachments.
const MAX_FILES: usize = 64;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Paths {
    One(String),
    Several(Vec<String>),
}

/// Reads a text file, an image or audio, or several files. A long text comes in parts, and each says
/// where the next starts.
///
/// # Arguments
/// * `path` - The file, or a list of files. A relative path starts at the first folder that `list_files` shows.
/// * `start_line` - The first line to read, counted from 1.
/// * `max_lines` - The maximum number of lines to read.
/// * `tail` - Read this many lines from the end instead.
/// * `line_numbers` - Put each line's number and a tab before it.
/// * `attach` - Return the file's bytes as an attachment, whatever its type.
#[tool(read_only, no_cache, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": false}]})]
fn read_file(
    path: Paths,
    #[default(1)]
    #[schemars(range(min = 1))]
    start_line: usize,
    #[default(2000)]
    #[schemars(range(min = 1))]
    max_lines: usize,
    #[schemars(range(min = 1))] tail: Option<usize>,
    #[default] line_numbers: bool,
    #[default] attach: bool,
) -> Result<Output> {
    if tail.is_some() && start_line > 1 {
        return Err("give either `start_line` or `tail`".into());
    }
    let selection = Selection { first: start_line.max(1) as u64, max_lines, tail, line_numbers };
    let mut reader = Reader { selection, attach, attachments: Vec::new() };
    let text = match path {
        Paths::One(path) => reader.one(&path)?,
        Paths::Several(paths) if paths.is_empty() => return Err("`path` is an empty list".into()),
        Paths::Several(paths) => reader.several(&paths),
    };
    Ok(reader.attachments.into_iter().fold(Output::text(text), Output::with_attachment))
}

struct Reader {
    selection: Selection,
    attach: bool,
    attachments: Vec<Attachment>,
}

impl Reader {
    /// Puts each file under a heading. One that fails does not stop the others.
    fn several(&mut self, paths: &[String]) -> String {
        let (mut text, mut budget) = (String::new(), Budget::new());
        for (index, path) in paths.iter().enumerate() {
            if index == MAX_FILES || text.len() >= MAX_TOTAL_TEXT_BYTES || budget.is_spent(0) {
                return text
                    + &format!(
                        "[The last {} did not fit. Read them in another call, from {path} on.]",
                        paths.len() - index
                    );
            }
            let part = self.one(path).unwrap_or_else(|error| format!("[Not read: {}]", error.message()));
            text += &format!("==> {path} <==\n{part}{}", if part.ends_with('\n') { "" } else { "\n" });
            budget.has_progressed = true;
        }
        text
    }

    fn one(&mut self, path: &str) -> Result<String> {
        let path = paths::resolve(path)?;
        if !self.attach
            && let Ok(metadata) = path.metadata()
            && metadata.is_file()
            && metadata.len() > MAX_FILE_BYTES
        {
            return self.selection.of_large_file(&path, metadata.len());
        }
        let bytes = content::load(&path)?;
        match if self.attach { Some(media::of_any(&path, &bytes)) } else { media::for_models(&bytes) } {
            Some(mime_type) => self.add_attachment(&path, mime_type, bytes),
            None => self
                .selection
                .of_text(&content::decode(&bytes).ok_or_else(|| content::not_text(&path, &bytes))?),
        }
    }

    fn add_attachment(&mut self, path: &Path, mime_type: &str, bytes: Vec<u8>) -> Result<String> {
        let (name, size) = (path.display(), bytes.len());
        let noun =
            mime_type.split('/').next().filter(|noun| ["image", "audio"].contains(noun)).unwrap_or("file");
        let attached: usize = self.attachments.iter().map(|attachment| attachment.bytes.len()).sum();
        if size > if noun == "image" { MAX_IMAGE_BYTES } else { MAX_ATTACHED_BYTES } {
            return Err(format!("{name}: the {noun} is too large, at {size} bytes").into());
        } else if attached + size > MAX_ATTACHED_BYTES {
            return Err(format!("{name}: it does not fit beside the other attachments; read it alone").into());
        }
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        self.attachments.push(Attachment::new(mime_type, bytes).with_name(file_name));
        Ok(format!("{name} is the attached {noun}."))
    }
}
