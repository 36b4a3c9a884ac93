//! A result that is too large is stored, and can be read in parts or whole.

use toolcrib::formats::{Anthropic, Format};
use toolcrib::storage::Selection;
use toolcrib::{Attachment, Context, Error, ErrorKind, Output, Registry, ToolResult, Value, View, json};

use super::{ALL, Host, call, config, run};
use crate::mcp::harness::{definition, native, until};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::stores::on_both_stores;

pub const CAP: &str = "[results]\nmax = '4KiB'\n";
const MAX: usize = 4096;

pub fn rows(count: usize) -> Value {
    json!({"rows": Value::from_iter((0..count).map(|id| json!({"id": id, "name": format!("né \"{id}\"")}))), "count": count})
}

/// Also checks that a model would read no more than the cap.
async fn capped(
    registry: &Registry,
    tool: &str,
    arguments: Value,
    context: &Context,
) -> Result<Output, Error> {
    let result = ToolResult::new("1", tool, registry.call(tool, arguments, context).await);
    let sent = Anthropic::default().results(registry, std::slice::from_ref(&result));
    let content = &sent["content"][0]["content"];
    let text = content.as_str().or(content[0]["text"].as_str()).unwrap();
    assert!(text.len() <= MAX, "{} bytes: {text}", text.len());
    result.outcome
}

async fn store(registry: &Registry, value: Value, context: &Context) -> Value {
    capped(registry, "echo", value, context).await.unwrap().data.unwrap()["handle"].take()
}

async fn read(registry: &Registry, arguments: Value, context: &Context) -> Result<Value, Error> {
    Ok(capped(registry, "read_result", arguments, context).await?.data.unwrap())
}

async fn has(registry: &Registry, handle: &Value, context: &Context) -> bool {
    let outcome = read(registry, json!({"handle": handle}), context).await;
    outcome.inspect_err(|error| assert_has(error.message(), &["no result with that handle"])).is_ok()
}

/// The contents of all pages.
async fn pages(registry: &Registry, mut arguments: Value, context: &Context) -> Vec<Value> {
    let mut contents = Vec::new();
    loop {
        let mut page = read(registry, arguments.clone(), context).await.unwrap();
        contents.push(page["content"].take());
        arguments["offset"] = page["next"].take();
        if arguments["offset"].is_null() {
            return contents;
        }
    }
}

#[tokio::test]
async fn data_is_paged_as_whole_values_searched_and_loaded_by_a_plugin() {
    let (host, context) = (Host::new(&format!("{CAP}{ALL}")).await, Context::new("chat"));
    let registry = &host.registry.view(View::new().only(["echo", "steps"]));
    let output = capped(registry, "echo", rows(1000), &context).await.unwrap();
    let (start, handle) = (output.data.as_ref().unwrap(), &output.data.as_ref().unwrap()["handle"]);
    assert_has(
        output.message.as_deref().unwrap(),
        &["31806 bytes", handle.as_str().unwrap(), "read_result", "1h"],
    );
    assert_eq!(
        (&start["content"]["count"], &start["content"]["rows"][0]),
        (&json!(1000), &rows(1)["rows"][0])
    );

    let all = pages(registry, json!({"handle": handle, "path": "/data/rows"}), &context).await;
    assert_eq!(
        Value::from_iter(all.iter().flat_map(|page| page.as_array().unwrap().clone())),
        rows(1000)["rows"]
    );
    let found = pages(registry, json!({"handle": handle, "query": "NÉ \"9"}), &context).await;
    assert!(found.len() > 1 && found.iter().map(|page| page.as_array().unwrap().len()).sum::<usize>() == 111);
    assert_eq!(found[0][0], json!({"content": rows(10)["rows"][9], "path": "/data/rows/9"}));
    let wrong = read(registry, json!({"handle": handle, "path": "/rows"}), &context).await.unwrap_err();
    assert_has(wrong.message(), &["nothing at `/rows`", "`/data`"]);

    let steps = json!([call("read_result", json!({"handle": handle})), call("echo", rows(500))]);
    let given = run(registry, steps, &context.with_whole_results()).await.unwrap().data.unwrap();
    assert_eq!((&given[0]["data"], &given[1]["data"]), (&rows(1000), &rows(500)));
}

#[tokio::test]
async fn no_part_of_a_result_or_an_error_gets_past_the_cap_or_is_lost() {
    let (host, context) = (Host::new(CAP).await, Context::new("chat"));
    let text = format!("first {} last", "é🦀\u{1}\"\n".repeat(1500));
    let (image, link) =
        (Attachment::new("image/png", [0xff; 9000]), Attachment::new("text/html", []).with_uri(&text));
    let outputs = [
        (Output::text(&text), "/message"),
        (Output::text("Short.").with_data(text.clone().into()), "/data"),
        (Output::text(&text).with_data(json!([[text]])).with_instruction(&text), "/data/0/0"),
        (
            Output::text(&text).with_data(rows(40)).with_instruction(&text).with_status("s".repeat(64)),
            "/message",
        ),
        (Output::text("Short.").with_instruction(&text), "/instruction"),
        (
            Output::text("Short.").with_attachment(Attachment::new("text/csv; charset=utf-8", text.clone())),
            "/attachments/0/text",
        ),
        (Output::text("Short.").with_attachment(link), "/attachments/0/uri"),
    ];
    for ((output, path), fails) in outputs.iter().flat_map(|case| [(case, false), (case, true)]) {
        let given = output.clone().with_attachment(image.clone());
        let tool = move |_, _: &Context| {
            if fails { Err(Error::from_output(given.clone())) } else { Ok(given.clone()) }
        };
        host.registry.register(native(definition("large"), tool)).unwrap();
        let outcome = capped(&host.registry, "large", json!({}), &context).await;
        if let Err(error) = &outcome {
            let ends: &[_] = if output.message == Some(text.clone()) {
                &["large: first", "last\n["]
            } else {
                &["large: Short."]
            };
            assert_has(error.message(), ends);
            assert_eq!(error.kind(), ErrorKind::ToolError);
        }
        assert_eq!(outcome.is_err(), fails);
        let shown = outcome.unwrap_or_else(|error| error.output().clone());
        assert_eq!(shown.attachments, std::slice::from_ref(&image));
        let handle = &shown.data.unwrap()["handle"];
        let all = pages(&host.registry, json!({"handle": handle, "path": path}), &context).await;
        assert_eq!(String::from_iter(all.iter().map(|page| page.as_str().unwrap())), text, "{path}");
        let (whole, mut output) = (context.clone().with_whole_results(), output.clone());
        // That is the status of the call that reads.
        output.status = None;
        assert_eq!(
            host.registry.call("read_result", json!({"handle": handle}), &whole).await.unwrap(),
            output
        );
    }
}

#[tokio::test]
async fn a_long_message_does_not_hide_short_data() {
    let host = Host::new(CAP).await;
    let chatty = |_, _: &Context| Ok(Output::text("x\n".repeat(9000)).with_data(json!({"answer": 42})));
    host.registry.register(native(definition("chatty"), chatty)).unwrap();
    let page = capped(&host.registry, "chatty", json!({}), &Context::default()).await.unwrap().data.unwrap();
    assert_eq!((&page["path"], &page["data"]), (&json!("/message"), &json!({"answer": 42})));
}

#[tokio::test]
async fn the_cap_is_off_until_it_is_set_and_spares_what_fits() {
    let (host, context) = (Host::new("").await, Context::new("chat"));
    let echo = async |value: Value| {
        host.registry.call("echo", value.clone(), &context).await.unwrap().data == Some(value)
    };
    assert!(echo(rows(1000)).await && !host.registry.contains("read_result"));
    host.edit(CAP).await;
    assert!(!echo(rows(1000)).await && echo(json!({"text": "x".repeat(3900)})).await);
    assert!(
        host.registry.contains("read_result") && host.registry.view(View::new().only(["absent"])).is_empty()
    );
    host.edit("").await;
    assert!(echo(rows(1000)).await && !host.registry.contains("read_result"));

    for (toml, words) in
        [("max = '1KiB'", "at least 4 KiB"), ("expiry = '1h'", "no `max`"), ("cap = 9", "unknown")]
    {
        host.scratch.write("c.toml", format!("[results]\n{toml}"));
        assert_has(host.applied.reload().await.unwrap_err().message(), &[words]);
    }
}

async fn a_result_belongs_to_its_user_and_session_on_any_replica(scratch: Scratch) {
    let (host, replica) = (Host::within(scratch, CAP).await, Registry::new());
    let _applied = config(&host.scratch).load(&replica).await.unwrap();
    let contexts = [
        Context::new("chat").with_user("ada"),
        Context::new("chat").with_user("bob"),
        Context::new("other").with_user("ada"),
        Context::default().with_user("ada"),
        Context::new("chat"),
        Context::default(),
    ];
    let mut handles = Vec::new();
    for (owner, context) in contexts.iter().enumerate() {
        handles.push(store(&host.registry, rows(200), context).await);
        for (reader, context) in contexts.iter().enumerate() {
            assert_eq!(has(&replica, &handles[owner], context).await, owner == reader, "{owner} {reader}");
        }
    }
    let mut ada = Selection::default();
    ada.user = Some("ada".into());
    assert!(host.scratch.database().list(&ada).await.unwrap().is_empty());
    host.scratch.database().erase(&ada).await.unwrap();
    for (owner, context) in contexts.iter().enumerate() {
        assert_eq!(has(&replica, &handles[owner], context).await, ![0, 2, 3].contains(&owner));
    }
}

async fn results_have_a_quota_and_expire(scratch: Scratch) {
    let host = Host::within(scratch, &format!("{CAP}quota = '80KiB'")).await;
    let (registry, context) = (&host.registry, Context::new("chat").with_user("ada"));
    let mut handles = Vec::new();
    for _ in 0..3 {
        handles.push(store(registry, rows(1000), &context).await);
    }
    for (handle, is_kept) in handles.iter().zip([false, true, true]) {
        assert_eq!(has(registry, handle, &context).await, is_kept);
    }
    for (value, context) in
        [(rows(5000), context.clone()), (rows(1000), Context::new("other").with_user("ada"))]
    {
        let output = capped(registry, "echo", value, &context).await.unwrap();
        assert_has(&output.message.unwrap(), &["could not be kept", "quota of 80 KiB", "The call has run"]);
    }
    assert!(has(registry, &handles[1], &context).await);

    host.edit(&format!("{CAP}quota = '80KiB'\nexpiry = '50ms'")).await;
    let bob = |session: &str| Context::new(session).with_user("bob");
    let handle = store(registry, rows(2000), &bob("chat")).await;
    until(async || !has(registry, &handle, &bob("chat")).await).await;
    until(async || store(registry, rows(2000), &bob("other")).await.is_string()).await;
    assert!(handle.is_string());
}

on_both_stores!(a_result_belongs_to_its_user_and_session_on_any_replica, results_have_a_quota_and_expire);
