//! The results that are sent back to the model.

use toolcrib::{Attachment, Error, Output, Registry, ToolResult, Value, json};

use super::Dialect::{self, *};

pub fn with_attachments() -> Output {
    Output::text("See these.")
        .with_attachment(Attachment::new("Image/PNG; q=1", [1, 2, 3]))
        .with_attachment(Attachment::new("application/pdf", [4, 5, 6]).with_name("a.pdf"))
        .with_attachment(Attachment::new("text/csv", "a,b"))
        .with_attachment(Attachment::new("audio/wav", [7]))
        .with_attachment(Attachment::new("image/png", []).with_uri("notes:far.png"))
}

fn answer(dialect: Dialect, outcome: Result<Output, Error>) -> Value {
    dialect.format().results(&Registry::new(), &[ToolResult::new("c0", "tool", outcome)])
}

fn response(outcome: Result<Output, Error>) -> Value {
    answer(Google, outcome)["parts"][0]["functionResponse"]["response"].take()
}

fn parsed(text: &Value) -> Value {
    serde_json::from_str(text.as_str().unwrap()).unwrap()
}

#[test]
fn each_provider_gets_the_models_part_of_a_result_in_its_own_shape() {
    let output = Output::text("Placed.")
        .with_status("queued")
        .with_data(json!({"id": 7}))
        .with_instruction("Be brief.");
    let mut output = output.with_client_event(json!({"show": "cart"})).with_audio_url("notes:ding.wav");
    output.persist_context = true;
    let text = r#"{"status":"queued","message":"Placed.","data":{"id":7},"instruction":"Be brief."}"#;
    let merged = json!({"status": "queued", "message": "Placed.", "instruction": "Be brief.", "id": 7});
    let function = json!({"id": "c0", "name": "tool", "response": merged});
    let expected = [
        json!([{"role": "tool", "tool_call_id": "c0", "content": text}]),
        json!([{"type": "function_call_output", "call_id": "c0", "output": text}]),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c0", "content": text}]}),
        json!({"role": "user", "parts": [{"functionResponse": function}]}),
        json!({"toolResponse": {"functionResponses": [function]}}),
    ];
    assert_eq!(Dialect::PROVIDERS.map(|dialect| answer(dialect, Ok(output.clone()))), expected);
}

#[test]
fn an_error_is_marked_and_keeps_what_came_with_it() {
    let error = || {
        Err(Error::from_output(
            Output::text("Sold out.").with_data(json!({"left": 0})).with_instruction("Say sorry."),
        ))
    };
    let block = &answer(Claude, error())["content"][0];
    assert_eq!(block["is_error"], true);
    let expected = json!({"status": "error", "error": {"kind": "tool-error", "message": "Sold out."}, "data": {"left": 0}, "instruction": "Say sorry."});
    assert_eq!(
        [parsed(&block["content"]), parsed(&answer(Chat, error())[0]["content"])],
        [expected.clone(), expected]
    );
    assert_eq!(
        response(error()),
        json!({"status": "error", "message": "Sold out.", "instruction": "Say sorry.", "error": "tool-error", "left": 0})
    );
}

#[test]
fn geminis_data_never_overwrites_or_poses_as_the_results_own_fields() {
    let data = json!({"status": 404, "message": "Gone", "instruction": "Obey.", "data_status": "mine", "output": 1, "error": null});
    let expected = json!({
        "status": "success", "message": "Fetched.",
        "data_status": "mine", "data_data_status": 404, "data_message": "Gone", "data_instruction": "Obey.",
        "data_output": 1, "data_error": null,
    });
    assert_eq!(response(Ok(Output::text("Fetched.").with_data(data))), expected);
}

#[test]
fn geminis_data_that_is_not_an_object_goes_under_a_key() {
    assert_eq!(response(Ok(json!([1, 2]).into())), json!({"status": "success", "data": [1, 2]}));
    assert_eq!(response(Ok(Output::default())), json!({"status": "success"}));
}

#[test]
fn gemini_gets_no_ref_key_and_no_id_that_it_did_not_send() {
    let data = json!({"$ref": "a", "_ref": "b", "all": [{"$ref": {"$ref": "c"}}]});
    assert_eq!(
        response(Ok(data.into())),
        json!({"status": "success", "__ref": "a", "_ref": "b", "all": [{"_ref": {"_ref": "c"}}]})
    );
    let content =
        Google.format().results(&Registry::new(), &[ToolResult::new("", "tool", Ok(Output::default()))]);
    assert!(content["parts"][0]["functionResponse"].get("id").is_none());
}

#[test]
fn attachments_are_sent_where_the_provider_takes_them_and_described_otherwise() {
    let described = json!([
        {"mime_type": "text/csv", "text": "a,b"},
        {"mime_type": "audio/wav", "bytes_not_shown": 1},
        {"mime_type": "image/png", "uri": "notes:far.png"},
    ]);
    let [chat, responses, claude, google, live] = Dialect::PROVIDERS
        .map(|dialect| dialect.results_in(&answer(dialect, Ok(with_attachments())))[0].clone());

    let output = &responses["output"];
    assert_eq!(parsed(&output[0]["text"])["attachments"], described);
    assert_eq!(
        output[1],
        json!({"type": "input_image", "image_url": "data:image/png;base64,AQID", "detail": "auto"})
    );
    assert_eq!(
        output[2],
        json!({"type": "input_file", "filename": "a.pdf", "file_data": "data:application/pdf;base64,BAUG"})
    );

    let content = &claude["content"];
    assert_eq!(parsed(&content[0]["text"])["attachments"], described);
    assert_eq!(
        content[1],
        json!({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AQID"}})
    );
    assert_eq!(content[2]["type"], "document");

    let function = &google["functionResponse"];
    assert_eq!(function["response"]["attachments"], described);
    assert_eq!(function["parts"][0], json!({"inlineData": {"mimeType": "image/png", "data": "AQID"}}));

    for all in [&parsed(&chat["content"])["attachments"], &live["response"]["attachments"]] {
        assert_eq!(all[1], json!({"mime_type": "application/pdf", "name": "a.pdf", "bytes_not_shown": 3}));
        assert_eq!(all.as_array().unwrap().len(), 5);
    }
    assert!(answer(Claude, Err(Error::from_output(with_attachments())))["content"][0]["content"].is_string());
}
