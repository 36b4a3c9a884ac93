//! The format for a framework that talks to the provider itself.

use toolcrib::formats::{Format, Portable};
use toolcrib::{Context, Error, ProblemKind, Registry, ToolResult, json};

use super::results::with_attachments;
use super::{echo, object};
use crate::support::assert_has;

#[tokio::test]
async fn names_and_keys_that_a_provider_refuses_are_aliased_and_restored() {
    let schema = object(json!({"$filter": {"type": "integer"}}), &["$filter"]);
    let (registry, format) =
        (Registry::from_tools([echo("shop.find", schema)]).unwrap(), Portable::default());
    let declared = &format.tools(&registry).tools[0];
    let key = declared["parameters"]["required"][0].as_str().unwrap();
    assert_eq!(declared["name"], "shop_find_011b6005");
    assert!(!key.contains('$'), "{key}");

    let reply = json!([{"name": declared["name"], "arguments": json!({key: "3"}).to_string()}, {"id": "b", "name": "absent"}]);
    let results = format.dispatch(&registry, &reply, &Context::default()).await.unwrap();
    assert_eq!(results[0]["text"], r#"{"status":"success","data":{"$filter":3}}"#);
    assert_eq!(json!([results[1]["id"], results[1]["is_error"]]), json!(["b", true]));
}

#[test]
fn a_reply_that_is_not_a_list_of_named_calls_is_refused() {
    for reply in [json!({"name": "a"}), json!([{"arguments": {}}]), json!(null)] {
        let problem = Portable::default().calls(&Registry::new(), &reply).unwrap_err();
        assert_eq!(problem.kind(), ProblemKind::Format);
    }
}

#[test]
fn images_and_pdfs_are_attached_or_else_described() {
    let write = |format: Portable, outcome| {
        format.results(&Registry::new(), &[ToolResult::new("1", "tool", outcome)])[0].take()
    };
    let media = json!([
        {"mime_type": "image/png", "data": "AQID"},
        {"mime_type": "application/pdf", "data": "BAUG", "name": "a.pdf"},
    ]);
    assert_eq!(write(Portable::default(), Ok(with_attachments()))["media"], media);
    for result in [
        write(Portable::default().text_only(), Ok(with_attachments())),
        write(Portable::default(), Err(Error::from_output(with_attachments()))),
    ] {
        assert_eq!(result["media"], json!([]));
        assert_has(result["text"].as_str().unwrap(), &["a.pdf", "audio/wav", "a,b"]);
    }
}
