//! A call's context and result, and how `dispatch` reports failures.

use std::time::Duration;

use toolcrib::{
    Attachment, Context, Error, ErrorKind, Event, Level, Output, Registry, ToolCall, Value, from_async_fn,
    json, tool,
};

use super::{Gate, Log, call, defined, saying};
use crate::support::soon;

struct User(u64);

/// Reports its context.
#[tool]
fn whoami(context: &Context) -> Value {
    let user = context.value::<User>().map(|user| user.0);
    json!([context.session(), context.turn(), context.call_id(), context.metadata(), user])
}

/// Sends events, then succeeds or fails.
#[tool]
async fn chatter(context: &Context, fails: bool) -> Result<Output, Output> {
    context.emit(json!({"step": 1}));
    context.progress(1.0, Some(2.0), Some("half"));
    context.log(Level::Warn, "careful");
    let output = Output::text("Done.").with_client_event(json!({"show": "cart"}));
    if fails { Err(output) } else { Ok(output) }
}

fn recording(log: &Log) -> Context {
    let log = log.clone();
    Context::default().with_call_id("c1").with_emitter(move |id, event| {
        log.push(match event {
            Event::Client(event) => format!("{id} {event}"),
            Event::Progress { done, total, message, .. } => {
                format!("{id} {done}/{} {}", total.unwrap(), message.unwrap())
            }
            Event::Log { level, message, .. } => format!("{id} {level:?} {message}"),
            other => format!("{other:?}"),
        });
        Ok(())
    })
}

#[tokio::test]
async fn a_tool_sees_the_whole_context() {
    let registry = Registry::from_tools([whoami]).unwrap();
    let context = Context::new("chat-7").with_turn(3).with_metadata("phase", "plan").with_value(User(42));
    let result = registry.dispatch(ToolCall::new("c1", "whoami", ""), &context).await;
    assert_eq!((result.id.as_str(), result.name.as_str()), ("c1", "whoami"));
    assert_eq!(result.outcome.unwrap().data.unwrap(), json!(["chat-7", 3, "c1", {"phase": "plan"}, 42]));
}

#[tokio::test]
async fn each_call_without_an_id_gets_its_own() {
    let registry = Registry::from_tools([whoami]).unwrap();
    let id = async || call(&registry, "whoami", json!({})).await.unwrap().data.unwrap()[2].take();
    let (first, second) = (id().await, id().await);
    assert!(first != second && first != "");
}

#[tokio::test]
async fn events_arrive_in_order_and_the_client_event_only_after_success() {
    let (registry, log) = (Registry::from_tools([chatter]).unwrap(), Log::default());
    let expected = [r#"c1 {"step":1}"#, "c1 1/2 half", "c1 Warn careful", r#"c1 {"show":"cart"}"#];
    registry.call("chatter", json!({"fails": false}), &recording(&log)).await.unwrap();
    assert_eq!(log.take(), expected);
    registry.call("chatter", json!({"fails": true}), &recording(&log)).await.unwrap_err();
    assert_eq!(log.take(), expected[..3]);
}

#[tokio::test]
async fn a_failing_emitter_never_fails_a_call() {
    let registry = Registry::from_tools([chatter]).unwrap();
    let contexts = [
        Context::default().with_emitter(|_, _| Err("gone".into())),
        Context::default().with_emitter(|_, _| panic!("gone")),
    ];
    for context in contexts {
        assert_eq!(
            registry.call("chatter", json!({"fails": false}), &context).await.unwrap().message.unwrap(),
            "Done."
        );
    }
}

async fn returning(traits: Value, output: Output, context: &Context) -> Result<Output, Error> {
    let tool = from_async_fn(defined("t", traits), move |_: Value, _| std::future::ready(Ok(output.clone())));
    Registry::from_tools([tool]).unwrap().call("t", "", context).await
}

#[tokio::test]
async fn every_part_of_a_result_reaches_the_caller() {
    let output =
        Output::text("Placed.").with_status("queued").with_data(json!([7])).with_instruction("Be brief.");
    let output = output.with_audio_url("notes:ding").with_attachment(Attachment::new("image/png", [1, 2, 3]));
    let expected = json!({
        "status": "queued", "message": "Placed.", "data": [7], "instruction": "Be brief.", "audio_url": "notes:ding",
        "attachments": [{"mime_type": "image/png", "data": "AQID"}],
    });
    assert_eq!(returning(json!({}), output, &Context::default()).await.unwrap().to_json(), expected);
}

#[tokio::test]
async fn an_invalid_output_is_an_error_and_sends_no_client_event() {
    let traits = json!({"output_schema": {"properties": {"n": {"type": "integer"}}}});
    let (log, event) = (Log::default(), Output::default().with_client_event(json!({})));
    let good = event.clone().with_data(json!({"n": 1}));
    let cases = [
        (event.clone().with_data(json!({"n": "1"})), "`n`: expected integer"),
        (event, "returned no data"),
        (good.clone().with_status("error"), "its status"),
        (good.clone().with_status("s".repeat(65)), "at most 64 bytes"),
        (good.clone().with_client_event(json!(1)), "client event"),
    ];
    for (output, words) in cases {
        let error = returning(traits.clone(), output, &recording(&log)).await.unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidOutput && error.message().contains(words), "{error}");
    }
    returning(traits, good, &recording(&log)).await.unwrap();
    assert_eq!(log.take(), ["c1 {}"]);
}

#[tokio::test]
async fn an_unknown_tool_gets_the_nearest_names() {
    let registry =
        Registry::from_tools(["send_mail", "zip", "get_weather", "add", "sub"].map(|name| saying(name, "")))
            .unwrap();
    for name in ["get_wether", "getWeather", "functions.get_weather"] {
        let error =
            registry.dispatch(ToolCall::new("1", name, ""), &Context::default()).await.outcome.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::UnknownTool);
        assert!(
            error
                .message()
                .starts_with(&format!("{name}: there is no such tool; the nearest names are `get_weather`")),
            "{error}"
        );
    }
    let error = call(&Registry::new(), &"\x1b".repeat(1 << 20), json!({})).await.unwrap_err();
    assert!(error.message().ends_with("there is no such tool; no tools are available"), "{error}");
    assert!(error.message().len() < 2000 && !error.message().contains('\x1b'));
}

#[tokio::test]
async fn a_contexts_timeout_stops_a_native_tool() {
    let mut gate = Gate::new();
    let registry = Registry::from_tools([gate.tool("slow", json!({}))]).unwrap();
    let error = soon(registry.call("slow", "", &Context::default().with_timeout(Duration::from_millis(1))))
        .await
        .unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::Timeout, "slow: did not finish within 1ms"));
    assert!(gate.next().await.release.is_closed());
}

#[tokio::test]
async fn the_error_of_a_call_within_a_call_is_the_outer_tools_own() {
    let outer = from_async_fn(defined("outer", json!({})), |_: Value, context| async move {
        Registry::new().call("inner", "", &context).await
    });
    let error = call(&Registry::from_tools([outer]).unwrap(), "outer", json!({})).await.unwrap_err();
    assert!(error.kind() == ErrorKind::ToolError && error.message().starts_with("outer: inner: "), "{error}");
}
