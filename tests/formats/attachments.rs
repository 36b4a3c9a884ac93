//! Attachments that a provider would refuse are described, and not sent.

use toolcrib::formats::{Format, Portable};
use toolcrib::{Attachment, Output, Registry, ToolResult, Value, json};

use super::Dialect::{self, *};

/// The header of a PNG image, padded to `size` bytes.
fn png(side: u32, size: usize) -> Attachment {
    let mut bytes =
        [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &side.to_be_bytes(), &side.to_be_bytes()].concat();
    bytes.resize(size, 0);
    Attachment::new("image/png", bytes)
}

/// One result for each attachment.
fn results(attachments: impl IntoIterator<Item = Attachment>) -> Vec<ToolResult> {
    let result =
        |attachment| ToolResult::new("c0", "tool", Ok(Output::default().with_attachment(attachment)));
    attachments.into_iter().map(result).collect()
}

fn answer(dialect: Dialect, attachment: Attachment) -> String {
    dialect.format().results(&Registry::new(), &results([attachment])).to_string()
}

#[test]
fn an_attachment_beyond_a_limit_is_described_with_the_reason() {
    let pdf = |content: &str| Attachment::new("application/pdf", format!("%PDF-1.4 {content}"));
    let animation = Attachment::new("image/gif", *b"GIF89a\x01\0\x01\0\0\0\0!\xff\x0bNETSCAPE2.0");
    for (dialect, attachment, reason) in [
        (Claude, png(10, 9_000_000), "larger than 3.9 MB"),
        (Claude, png(8001, 99), "more than 8000 pixels"),
        (Claude, pdf(&"/Type /Page ".repeat(101)), "more than 100 pages"),
        (Claude, pdf("/Encrypt 5 0 R"), "encrypted"),
        (Google, png(10, 7_000_000), "larger than 6.7 MB"),
        (Responses, animation, "animated"),
        (Responses, Attachment::new("image/png", "<html>Not found</html>"), "it is text"),
        (Claude, Attachment::new("application/pdf", "Not Found\r\n"), "it is text"),
    ] {
        let answer = answer(dialect, attachment);
        assert!(answer.len() < 500 && answer.contains(reason), "{dialect:?}: {answer:.500}");
    }
    for attachment in [png(8000, 3_900_000), pdf(&"/Type /Pages /Type/Page ".repeat(100))] {
        assert!(!answer(Claude, attachment).contains("bytes_not_shown"));
    }
    let portable = Portable::default().results(&Registry::new(), &results([png(10, 4_000_000)]));
    assert_eq!(portable[0]["media"], json!([]));
}

#[test]
fn an_image_goes_under_the_type_that_it_really_has() {
    let mut mislabelled = png(1, 99);
    mislabelled.mime_type = "image/jpg".into();
    assert!(answer(Claude, mislabelled).contains(r#""media_type":"image/png""#));
    let bitmap = Attachment::new("image/png", [&b"BM"[..], &[0; 40]].concat());
    assert!(answer(Claude, bitmap).contains("bytes_not_shown"));
}

#[test]
fn the_results_of_one_message_share_its_limits() {
    for (attachments, sent) in [(vec![png(1, 99); 21], 20), (vec![png(1, 3_500_000); 6], 5)] {
        let message = Claude.format().results(&Registry::new(), &results(attachments));
        let has_image =
            Vec::from_iter(Claude.results_in(&message).iter().map(|block| block["content"].is_array()));
        assert_eq!(has_image, [vec![true; sent], vec![false]].concat());
    }
}

#[test]
fn gemini_before_version_3_gets_attachments_after_the_responses() {
    let parts = |model: &str| {
        let reply = json!({"modelVersion": model});
        let content =
            Google.format().results_for(&Registry::new(), &reply, &results([png(1, 99), png(1, 99)]));
        let kind = |part: &Value| match part.get("functionResponse") {
            Some(response) if response.get("parts").is_some() => "both",
            Some(_) => "response",
            None => part["inlineData"]["data"].as_str().map_or("?", |_| "image"),
        };
        Vec::from_iter(Google.results_in(&content).iter().map(kind))
    };
    assert_eq!(parts("models/gemini-2.5-pro"), ["response", "response", "image", "image"]);
    assert_eq!(parts("gemini-3-flash"), ["both", "both"]);
}
