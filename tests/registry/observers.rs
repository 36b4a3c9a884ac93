//! Observers and approval.

use toolcrib::{Call, Context, Error, ErrorKind, Observer, Output, Registry, ToolCall, Value, json, tool};

use super::{Gate, Log, call};
use crate::support::soon;

impl Observer for Log {
    fn start(&self, call: &Call) -> Option<String> {
        self.push(format!("start {}", call.tool.name()));
        None
    }

    fn complete(&self, _: &Call, output: &Output) {
        self.push(format!("complete, persist: {}", output.persist_context));
    }

    fn error(&self, _: &Call, error: &Error) {
        self.push(error.kind());
    }

    fn refused(&self, name: &str, _: &Context, error: &Error) {
        self.push(format!("refused {name}: {}", error.kind()));
    }
}

struct OnStart<F>(F);

impl<F: Fn(&Call) -> Option<String> + Send + Sync + 'static> Observer for OnStart<F> {
    fn start(&self, call: &Call) -> Option<String> {
        self.0(call)
    }
}

/// Returns its call's id, fails or panics.
#[tool(persist_context)]
async fn act(context: &Context, how: u8, #[hidden] _token: Option<String>) -> Result<String, String> {
    match how {
        0 => Ok(context.call_id().to_owned()),
        1 => Err("failed".into()),
        _ => panic!("crashed"),
    }
}

fn observed() -> (Registry, Log) {
    let (registry, log) = (Registry::from_tools([act]).unwrap(), Log::default());
    registry.observe(log.clone());
    (registry, log)
}

#[tokio::test]
async fn start_is_followed_by_exactly_one_ending() {
    let (registry, log) = observed();
    for (how, ending) in ["complete, persist: true", "tool-error", "trap"].into_iter().enumerate() {
        let _ = call(&registry, "act", json!({"how": how})).await;
        assert_eq!(log.take(), ["start act", ending]);
    }
}

#[tokio::test]
async fn a_call_that_never_starts_is_reported_as_refused() {
    let (registry, log) = observed();
    for name in ["act", "other"] {
        call(&registry, name, json!({})).await.unwrap_err();
    }
    assert_eq!(log.take(), ["refused act: invalid-arguments", "refused other: unknown-tool"]);
}

#[tokio::test]
async fn a_dropped_or_cancelled_call_ends_as_cancelled() {
    let ((registry, log), mut gate) = (observed(), Gate::new());
    registry.register(gate.tool("slow", json!({}))).unwrap();
    let _held = tokio::select! {
        _ = call(&registry, "slow", json!({})) => panic!("the call ended by itself"),
        held = gate.next() => held,
    };
    assert_eq!(log.take(), ["start slow", "cancelled"]);

    let batch = registry.batch([ToolCall::new("1", "slow", "")], &Context::default());
    let _held = gate.next().await;
    batch.canceller().cancel("1");
    soon(batch.in_order()).await;
    assert_eq!(log.take(), ["start slow", "cancelled"]);
}

#[tokio::test]
async fn start_sees_the_context_and_the_repaired_arguments_but_no_hidden_one() {
    let (registry, log) = (Registry::from_tools([act]).unwrap(), Log::default());
    let lines = log.clone();
    registry.observe(OnStart(move |call: &Call| {
        lines.push(json!([call.context.session(), call.context.metadata()["phase"], call.arguments]));
        None
    }));
    let context = Context::new("chat").with_metadata("phase", "plan").with_argument("_token", "secret");
    registry.call("act", json!({"how": "0"}), &context).await.unwrap();
    assert_eq!(log.take(), [r#"["chat","plan",{"how":0}]"#]);
}

#[tokio::test]
async fn the_first_id_that_an_observer_supplies_becomes_the_call_id_but_the_result_keeps_the_models() {
    let registry = Registry::from_tools([act]).unwrap();
    registry.observe(OnStart(|_: &Call| panic!("a bad observer")));
    for id in ["row-1", "row-2"] {
        registry.observe(OnStart(move |_: &Call| Some(id.to_owned())));
    }
    let result = registry.dispatch(ToolCall::new("c1", "act", json!({"how": 0})), &Context::default()).await;
    assert_eq!([result.id, result.outcome.unwrap().message.unwrap()], ["c1", "row-1"]);
}

#[tokio::test]
async fn any_approval_hook_may_refuse_and_the_tool_then_never_runs() {
    let (registry, log) = observed();
    registry.require_approval(|_| async { Ok(()) });
    registry.require_approval(|call| async move {
        if call.arguments["how"] == 0 { Ok(()) } else { Err("too risky".to_owned()) }
    });
    let error = call(&registry, "act", json!({"how": 2})).await.unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::NotAllowed, "act: the call was refused: too risky")
    );
    assert_eq!(log.take(), ["start act", "not-allowed"]);
    assert!(call(&registry, "act", json!({"how": 0})).await.is_ok());
}

#[tokio::test]
async fn a_hook_that_panics_approves_nothing() {
    let (registry, mut gate) = (Registry::new(), Gate::new());
    registry.register(gate.tool("t", json!({}))).unwrap();
    registry.require_approval(|_| async { panic!("a bad hook") });
    call(&registry, "t", Value::Null).await.unwrap_err();
    gate.only(&[]).await;
}

#[tokio::test]
async fn a_call_through_call_tool_is_observed_once_as_the_real_tool() {
    let (registry, log) = observed();
    call(&registry.with_search(), "call_tool", json!({"name": "act", "arguments": {"how": 1}}))
        .await
        .unwrap_err();
    assert_eq!(log.take(), ["start act", "tool-error"]);
}
