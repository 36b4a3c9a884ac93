//! Recognising the files that are returned as attachments.

use std::path::Path;

use shared::content;

/// Returns the MIME type if `bytes` are audio, or an image in a format that models accept.
pub fn for_models(bytes: &[u8]) -> Option<&'static str> {
    // These come first because a small image may have no zero byte, and so pass for text.
    match bytes {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => of_binary(bytes).filter(|mime_type| mime_type.starts_with("audio/")),
    }
}

/// Returns the MIME type of any file.
pub fn of_any(path: &Path, bytes: &[u8]) -> &'static str {
    let is_svg = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("svg"));
    let other = match bytes {
        [b'%', b'P', b'D', b'F', b'-', ..] => "application/pdf",
        _ if is_svg => "image/svg+xml",
        _ => "application/octet-stream",
    };
    for_models(bytes).or_else(|| of_binary(bytes)).unwrap_or(other)
}

/// Some signatures are only two or three letters, with which a text can start too.
fn of_binary(bytes: &[u8]) -> Option<&'static str> {
    content::is_binary(bytes).then(|| infer::get(bytes)).flatten().map(|found| match found.mime_type() {
        // Model providers know these by their newer names.
        "audio/x-wav" => "audio/wav",
        "audio/x-flac" => "audio/flac",
        "audio/m4a" => "audio/mp4",
        mime_type => mime_type,
    })
}
