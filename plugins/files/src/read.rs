//! Reading one file.

use toolcrib_sdk::{Attachment, Output, Result, tool};

use shared::{content, paths};

/// The maximum size of the text that one call returns. It is about 25,000 tokens, so that one call
/// cannot fill a model's context.
const MAX_TEXT_BYTES: usize = 100_000;
/// The maximum size of an image. Model providers refuse larger ones.
const MAX_IMAGE_BYTES: usize = 5_000_000;

/// Reads a text file or an image. A long text comes in parts, and each says where the next starts.
///
/// # Arguments
/// * `path` - The file. A relative path starts at the first folder that `list_files` shows.
/// * `start_line` - The first line to read, counted from 1.
/// * `max_lines` - The maximum number of lines to read.
#[tool(read_only, no_cache, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": false}]})]
fn read_file(
    path: &str,
    #[default(1)]
    #[schemars(range(min = 1))]
    start_line: usize,
    #[default(2000)]
    #[schemars(range(min = 1))]
    max_lines: usize,
) -> Result<Output> {
    let path = paths::resolve(path)?;
    let bytes = content::load(&path)?;
    let name = path.display();
    let size = bytes.len();
    match image_type(&bytes) {
        Some(_) if size > MAX_IMAGE_BYTES => {
            Err(format!("{name}: the image is too large, at {size} bytes").into())
        }
        Some(mime_type) => {
            let image = Attachment::new(mime_type, bytes)
                .with_name(path.file_name().unwrap_or_default().to_string_lossy());
            Ok(Output::text(format!("{name} is the attached image.")).with_attachment(image))
        }
        None => {
            let text = content::decode(&bytes)
                .ok_or_else(|| format!("{name}: it is {size} bytes of binary data"))?;
            select_lines(&text, start_line.max(1), max_lines).map(Output::text)
        }
    }
}

/// Returns up to `max_lines` lines from line `first`, and a notice of where to continue if more remain.
fn select_lines(text: &str, first: usize, max_lines: usize) -> Result<String> {
    let total = text.lines().count();
    if total == 0 {
        return Ok("[The file is empty.]".to_owned());
    } else if first > total {
        return Err(format!("the file ends at line {total}").into());
    }
    let mut part = String::new();
    let mut next = first;
    for line in text.split_inclusive('\n').skip(first - 1).take(max_lines) {
        if part.len() + line.len() <= MAX_TEXT_BYTES {
            part += line;
        } else if part.is_empty() {
            // This one line exceeds the limit. Truncate it, or no call could get beyond it.
            let start = &line[..line.floor_char_boundary(MAX_TEXT_BYTES)];
            part = format!("{start}\n[Line {next} is cut short: it has {} bytes.]\n", line.len());
        } else {
            break;
        }
        next += 1;
    }
    if next <= total {
        part += &format!("[Lines {first} to {} of {total}. Continue with start_line {next}.]", next - 1);
    }
    Ok(part)
}

/// Returns the MIME type if `bytes` are an image in a format that models accept.
fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch;

    fn read(bytes: &[u8], start_line: usize, max_lines: usize) -> Result<Output> {
        let (_folder, path) = scratch(&[("file", bytes)]);
        read_file(&format!("{path}/file"), start_line, max_lines)
    }

    #[test]
    fn a_short_file_is_returned_unchanged() {
        assert_eq!(read(b"a\r\n\nb", 1, 9), Ok(Output::text("a\r\n\nb")));
        assert_eq!(read(b"", 1, 9), Ok(Output::text("[The file is empty.]")));
    }

    #[test]
    fn a_part_says_where_the_next_starts() {
        let expected = "b\nc\n[Lines 2 to 3 of 4. Continue with start_line 4.]";
        assert_eq!(read(b"a\nb\nc\nd\n", 2, 2), Ok(Output::text(expected)));
        assert_eq!(read(b"a\n", 2, 2).unwrap_err().message(), "the file ends at line 1");
    }

    #[test]
    fn a_huge_line_is_cut_and_does_not_block_the_rest() {
        let part = select_lines(&format!("x{}\nend", "é".repeat(MAX_TEXT_BYTES)), 1, 9).unwrap();
        assert!(part.len() < MAX_TEXT_BYTES + 200);
        assert!(part.contains("[Line 1 is cut short") && part.ends_with("start_line 2.]"));
    }

    #[test]
    fn an_image_is_attached_and_other_binary_data_refused() {
        assert_eq!(read(b"\x89PNG\0", 1, 9).unwrap().attachments[0].mime_type, "image/png");
        assert!(read(b"\x7fELF\0", 1, 9).unwrap_err().message().ends_with("5 bytes of binary data"));
    }

    #[test]
    fn a_folder_and_a_missing_file_give_different_errors() {
        let (_folder, path) = scratch(&[]);
        assert!(read_file(&path, 1, 9).unwrap_err().message().contains("it is a folder"));
        assert!(read_file(&format!("{path}/a"), 1, 9).unwrap_err().message().contains("no such file"));
    }
}
