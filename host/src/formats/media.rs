//! Decides which attachments a provider accepts. One that it refuses fails the request, and every later
//! request of the conversation too.

use std::sync::LazyLock;

use imagesize::ImageType;
use memchr::memmem;
use regex::bytes::Regex;

use crate::tool::Attachment;

const PDF: &str = "application/pdf";
/// The maximum number of attachments in one message. Beyond it, Anthropic accepts only small images.
const MAX_ATTACHMENTS: usize = 20;

/// One provider's limits. Sizes are those of the Base64 text.
#[derive(Clone, Copy)]
pub(crate) struct Media {
    pub types: &'static [&'static str],
    pub max_image: usize,
    /// For all the attachments in one message. It leaves room in the request for the conversation.
    pub max_total: usize,
    /// The maximum width and height of an image, in pixels.
    pub max_side: usize,
    pub max_pages: usize,
    pub takes_animation: bool,
}

impl Media {
    pub const NONE: Media =
        Media { types: &[], max_image: 0, max_total: 0, max_side: 0, max_pages: 0, takes_animation: false };
}

/// What is left of the limits while one message is written.
pub(crate) struct Room {
    media: Media,
    bytes: usize,
    count: usize,
}

impl Room {
    pub fn new(media: Media) -> Room {
        Room { media, bytes: media.max_total, count: MAX_ATTACHMENTS }
    }

    /// Returns the media type under which to send an attachment that is `declared` to have one. The error
    /// is why it cannot be sent, unless that is only its type.
    pub(super) fn admit(
        &mut self,
        attachment: &Attachment,
        declared: &str,
    ) -> Result<&'static str, Option<String>> {
        let (media, bytes) = (self.media, attachment.bytes.as_slice());
        let accepted = |name: &str| media.types.iter().copied().find(|accepted| *accepted == name);
        if bytes.is_empty() || media.types.is_empty() {
            return Err(None);
        }
        let media_type = match imagesize::image_type(bytes) {
            Ok(found) if declared.starts_with("image/") => name_of(found).and_then(accepted),
            _ => accepted(declared),
        };
        let media_type = media_type.ok_or(None)?;
        let size = bytes.len().div_ceil(3) * 4;
        if is_text(bytes) {
            return Err(Some(format!("it is text, and not {media_type}")));
        }
        if media_type == PDF { check_pdf(bytes, &media) } else { check_image(bytes, size, &media) }
            .map_err(Some)?;
        if size > self.bytes || self.count == 0 {
            let limit = megabytes(media.max_total);
            return Err(Some(format!(
                "one message may have {MAX_ATTACHMENTS} attachments, of {limit} in all"
            )));
        }
        (self.bytes, self.count) = (self.bytes - size, self.count - 1);
        Ok(media_type)
    }
}

/// Whether the content starts as text, as an error page or a Git LFS pointer does. A PDF may be all text.
fn is_text(bytes: &[u8]) -> bool {
    let start = bytes[..bytes.len().min(1024)].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    start.len() >= bytes.len().min(1020)
        && !start.contains(|c: char| c.is_control() && !c.is_whitespace())
        && !start.contains("%PDF")
}

fn name_of(image: ImageType) -> Option<&'static str> {
    match image {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

fn check_image(bytes: &[u8], size: usize, media: &Media) -> Result<(), String> {
    match imagesize::blob_size(bytes) {
        _ if size > media.max_image => Err(format!("it is larger than {}", megabytes(media.max_image))),
        Ok(image) if image.width.max(image.height) > media.max_side => {
            Err(format!("it is more than {} pixels wide or high", media.max_side))
        }
        // This extension makes a GIF loop.
        _ if !media.takes_animation
            && bytes.starts_with(b"GIF")
            && memmem::find(bytes, b"NETSCAPE2.0").is_some() =>
        {
            Err("it is animated".into())
        }
        _ => Ok(()),
    }
}

/// Pages in compressed parts of the file are not counted.
fn check_pdf(bytes: &[u8], media: &Media) -> Result<(), String> {
    static PAGE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)/Type\s*/Page\b").expect("the pattern is valid"));
    if memmem::find(bytes, b"/Encrypt").is_some() {
        Err("it is encrypted".into())
    } else if PAGE.find_iter(bytes).nth(media.max_pages).is_some() {
        Err(format!("it has more than {} pages", media.max_pages))
    } else {
        Ok(())
    }
}

/// The size of the content that takes `encoded` bytes in Base64.
fn megabytes(encoded: usize) -> String {
    format!("{:.1} MB", (encoded / 4 * 3 / 100_000) as f64 / 10.0)
}
