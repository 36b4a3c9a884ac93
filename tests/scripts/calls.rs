//! An inner call takes the path of any other, as its outer caller.

use std::sync::Arc;

use toolcrib::storage::CallFilter;
use toolcrib::{
    Attachment, Context, Error, ErrorKind, Event, Grants, Output, Overrides, PluginSettings, Secret, Value,
    View, json,
};

use super::{ALL, Host, OTHER, USERS, assert_failed, call, count, nested, run, start};
use crate::mcp::harness::{add_wait, definition, native};
use crate::support::scratch::Scratch;
use crate::support::stores::on_both_stores;
use crate::support::{Loaded, assert_has, context_with_events, guest, sandbox, soon};

#[tokio::test]
async fn with_no_grant_a_plugin_sees_and_calls_nothing() {
    let given = Host::new("").await.steps(json!([count("a"), {"search": "word_count"}])).await;
    assert_failed(&given[0], "not-allowed", "word_count: the calling plugin is not granted any tools");
    assert_eq!(given[1], json!({"names": [], "found": [], "first": null}));
}

#[tokio::test]
async fn a_call_needs_the_grant_the_view_and_the_roles() {
    let roles = "[roles.all]\neveryone = true\ntools = ['*']\nexcept = ['diff_text']";
    let host = Host::new(&format!("[plugins.nesting]\ncalls = ['plugin:text', 'who*']\n{roles}")).await;
    let view = host.registry.view(View::new().only(["steps", "word_count", "diff_text", "echo", "whoami"]));
    let names = ["echo", "sort_lines", "diff_text", "ecko"];
    let mut steps = Vec::from_iter(names.map(|name| call(name, json!({}))));
    steps.extend([count("a b"), json!({"search": "count words"}), json!({"search": "echo"})]);
    let context = Context::new("chat").with_user("ada");
    let given = run(&view.with_scripts(), steps.into(), &context).await.unwrap().data.unwrap();
    assert_failed(&given[0], "not-allowed", "not granted this tool");
    assert_failed(&given[1], "not-allowed", "not allowed in this run");
    assert_failed(&given[2], "not-allowed", "the roles of user");
    assert_failed(&given[3], "unknown-tool", "`whoami`");
    assert!(!given[3].to_string().contains("echo"), "{given}");
    assert_eq!(given[4]["data"]["words"], 2);
    assert_eq!(
        (&given[5]["names"], &given[5]["found"]),
        (&json!(["whoami", "word_count"]), &json!(["word_count"]))
    );
    assert_eq!(
        (&given[5]["first"][2]["required"], &given[5]["first"][3]["read_only"]),
        (&json!(["text"]), &json!(true))
    );
    assert_eq!(given[6]["first"], Value::Null);
}

#[tokio::test]
async fn an_entry_that_matches_no_tool_gets_a_warning() {
    let host = Host::new("[plugins.nesting]\ncalls = ['echo', 'word_cuont']").await;
    let [warning] = host.applied.warnings().try_into().unwrap();
    assert_has(&format!("{warning:#}"), &["[plugins.nesting]: `word_cuont` matches no tool", "`word_count`"]);
}

#[tokio::test]
async fn arguments_are_checked_and_hidden_ones_stay_hidden() {
    let host =
        Host::new(&format!("{ALL}[plugins.text.tools.word_count]\narguments = {{ text = 'x y z' }}")).await;
    let steps = json!([call("word_count", json!({})), call("sort_lines", json!({"text": []})), call("echo", json!(7)), {"search": "word_count"}]);
    let given = host.steps(steps).await;
    assert_eq!(given[0]["data"]["words"], 3);
    assert_failed(&given[1], "invalid-arguments", "text");
    assert_failed(&given[2], "invalid-arguments", "object");
    assert!(
        given[3]["first"][2]["properties"]["text"].is_null() && !given[3].to_string().contains("x y z"),
        "{given}"
    );
}

#[tokio::test]
async fn the_context_and_the_whole_outcome_pass_through() {
    let host = Host::new(ALL).await;
    let rich = |_, context: &Context| {
        context.progress(1.0, None, None);
        context.emit(json!({"parent": context.parent_id(), "user": context.user().unwrap().id()}));
        Ok(Output::text("made").with_status("queued").with_attachment(Attachment::new("image/png", [1, 2])))
    };
    host.registry.register(native(definition("rich"), rich)).unwrap();
    let fail = |_, _: &Context| Err(Error::from_output(Output::text("no").with_data(json!({"code": 7}))));
    host.registry.register(native(definition("fail"), fail)).unwrap();
    let (context, mut events) = context_with_events();
    let context = context.with_user("ada").with_turn(3).with_metadata("a", 1).with_call_id("outer");
    let steps = ["whoami", "rich", "fail"].map(|name| call(name, json!({})));
    let given = run(&host.registry, json!(steps), &context).await.unwrap().data.unwrap();
    assert_eq!(given[0]["data"], json!({"session": "test", "turn": 3, "metadata": {"a": 1}}));
    let attachments = json!([["image/png", 2]]);
    assert_eq!(
        given[1],
        json!({"message": "made", "data": null, "attachments": attachments, "metadata": {"status": "queued"}})
    );
    assert_eq!(given[2], json!({"kind": "tool-error", "message": "fail: no", "data": {"code": 7}}));
    assert_eq!(events.try_recv().unwrap(), Event::Client(json!({"parent": "outer", "user": "ada"})));
    assert!(events.try_recv().is_err());
}

#[tokio::test]
async fn a_secret_does_not_leave_in_arguments() {
    let secret = Secret::new("s3cret-value", "a.test".parse().unwrap()).unwrap();
    let settings = PluginSettings::new().grants(Grants::new().secret(secret).call("*").unwrap());
    let Loaded(registry) = Loaded::guest("nesting", settings).await;
    let seen = Arc::new(std::sync::Mutex::new(Value::Null));
    let record = seen.clone();
    let spy = move |arguments, _: &Context| {
        *record.lock().unwrap() = arguments;
        Ok("seen".into())
    };
    registry.register(native(definition("spy"), spy)).unwrap();
    run(&registry, json!([call("spy", json!({"a": "it is s3cret-value"}))]), &Context::default())
        .await
        .unwrap();
    let seen = seen.lock().unwrap().to_string();
    assert!(seen.contains("it is ") && !seen.contains("s3cret"), "{seen}");
}

async fn the_journal_has_each_call_with_its_parent(scratch: Scratch) {
    let host = Host::within(scratch, &format!("journal = true\n{ALL}{OTHER}")).await;
    let steps = json!([nested("other_steps", json!([count("a")])), call("absent", json!({}))]);
    run(&host.registry, steps, &Context::new("chat").with_user("ada").with_call_id("outer")).await.unwrap();
    let Host { scratch, applied, .. } = host;
    tokio::task::spawn_blocking(move || drop(applied)).await.unwrap();
    let calls = scratch.database().calls(&CallFilter::default(), 10).await.unwrap();
    let seen = Vec::from_iter(calls.iter().map(|call| (&*call.tool, call.parent.as_deref())));
    let middle = Some(&*calls[1].id);
    assert_eq!(
        seen,
        [("steps", None), ("other_steps", Some("outer")), ("word_count", middle), ("absent", Some("outer"))]
    );
    assert!(
        calls
            .iter()
            .all(|call| call.user.as_deref() == Some("ada") && call.session.as_deref() == Some("chat"))
    );
    assert_eq!(std::collections::HashSet::<_>::from_iter(calls.iter().map(|call| &call.id)).len(), 4);
}

on_both_stores!(the_journal_has_each_call_with_its_parent);

#[tokio::test]
async fn inner_calls_count_against_the_users_rate() {
    let host = Host::new(&format!("{ALL}{USERS}limits = {{ rate = '3/h' }}")).await;
    let context = Context::new("chat").with_user("ada");
    let given = run(&host.registry, json!([count("a"), count("a"), count("a")]), &context)
        .await
        .unwrap()
        .data
        .unwrap();
    assert_eq!(given[1]["data"]["words"], 1);
    assert_failed(&given[2], "busy", "limit on calls");
}

#[tokio::test]
async fn depth_and_count_are_limited() {
    let host = Host::new(ALL).await;
    let deep = |depth| (1..depth).fold(json!([count("a")]), |inner, _| json!([nested("steps", inner)]));
    assert_eq!(host.steps(deep(3)).await[0]["data"][0]["data"][0]["data"]["words"], 1);
    assert_failed(
        &host.steps(deep(4)).await[0]["data"][0]["data"][0]["data"][0],
        "limit-exceeded",
        "at most 3 deep",
    );

    let echoes = |count| Value::from(vec![call("echo", json!({})); count]);
    let given = host.steps(json!([nested("steps", echoes(500)), nested("steps", echoes(500))])).await;
    assert_eq!(given[1]["data"][497]["data"], json!({}));
    assert_failed(&given[1]["data"][498], "limit-exceeded", "at most 1000 others");

    let error = run(&host.registry, vec![start("echo", json!({})); 10_001].into(), &Context::default())
        .await
        .unwrap_err();
    assert_has(error.message(), &["the limit of 10000 outstanding calls"]);
}

#[tokio::test]
async fn up_to_32_calls_run_at_once() {
    let host = Host::new(ALL).await;
    let mut calls = add_wait(&host.registry);
    let mut steps = vec![start("wait", json!({})); 40];
    steps.extend([json!({"poll": 0}), json!("wait")]);
    let release = async {
        let mut running = Vec::new();
        while running.len() < 32 {
            running.push(calls.recv().await.unwrap());
        }
        // A whole other call gives the rest time to start, if they could.
        host.steps(json!([count("a")])).await;
        assert!(calls.is_empty());
        running.into_iter().for_each(|call| call.send(()).unwrap());
        for _ in 32..40 {
            calls.recv().await.unwrap().send(()).unwrap();
        }
    };
    let (given, ()) = tokio::join!(host.steps(steps.into()), soon(release));
    assert_eq!((&given[0], &given[40]["message"]), (&json!(true), &json!("released")));
}

#[tokio::test]
async fn an_inner_call_ends_with_its_outer_call_or_when_that_cancels_it() {
    let host = Host::new(ALL).await;
    let mut calls = add_wait(&host.registry);
    let mut outer = Box::pin(host.steps(json!([nested("steps", json!([call("wait", json!({}))]))])));
    let mut inner = tokio::select! {
        inner = calls.recv() => inner.unwrap(),
        given = &mut outer => panic!("{given}"),
    };
    drop(outer);
    soon(inner.closed()).await;

    let (wait, wait_for_both) = (start("wait", json!({})), call("wait", json!({})));
    let watch = async {
        let (mut first, second) = (calls.recv().await.unwrap(), calls.recv().await.unwrap());
        second.send(()).unwrap();
        first.closed().await;
        calls.recv().await.unwrap().send(()).unwrap();
    };
    let steps = json!([wait, {"poll": 1}, wait_for_both, "cancel", wait_for_both, "wait"]);
    let (given, ()) = tokio::join!(host.steps(steps), soon(watch));
    assert_eq!(given.as_array().unwrap().len(), 3);
}

#[tokio::test]
async fn any_failure_lists_the_calls_that_had_run() {
    let host = Host::new(&format!("{ALL}limits = {{ fuel = 50000000 }}")).await;
    let _calls = add_wait(&host.registry);
    let refused = call("word_count", json!({}));
    let failing = call("regex_find", json!({"text": "a", "pattern": "("}));
    for (last, kind) in [("fail", ErrorKind::ToolError), ("spin", ErrorKind::OutOfFuel)] {
        let steps = json!([start("wait", json!({})), {"poll": 1}, count("a b"), refused, failing, last]);
        let error = run(&host.registry, steps, &Context::default()).await.unwrap_err();
        let list = [
            "These calls had already run, and are not undone:",
            "- wait {}: was cancelled, but may have taken effect",
            r#"- word_count {"text":"a b"}: succeeded"#,
            "- regex_find",
        ];
        assert_has(error.message(), &[&list.join("\n"), "failed (tool-error)"]);
        assert_eq!(error.kind(), kind);
    }
    let mut steps = vec![count(&"long ".repeat(100)); 100];
    steps.push("fail".into());
    let error = run(&host.registry, steps.into(), &Context::default()).await.unwrap_err();
    assert!(
        error.message().contains("- word_count, 88 in all: succeeded") && error.message().len() < 2000,
        "{error}"
    );
}

#[tokio::test]
async fn a_grant_that_is_taken_away_stops_a_running_call_from_using_it() {
    let host = Host::new(ALL).await;
    let mut calls = add_wait(&host.registry);
    let revoke = async {
        let waiting = calls.recv().await.unwrap();
        host.edit("[plugins.nesting]\ncalls = ['wait']").await;
        waiting.send(()).unwrap();
    };
    let (given, ()) = tokio::join!(host.steps(json!([call("wait", json!({})), count("a")])), revoke);
    assert_failed(&given[1], "not-allowed", "not granted this tool");
}

#[tokio::test]
async fn the_cache_does_not_carry_a_result_into_a_narrower_view() {
    let host =
        Host::new(&format!("{ALL}tools.steps.traits = {{ read_only = true, idempotent = true }}")).await;
    host.registry.cache_results(1 << 20, std::time::Duration::MAX);
    assert_eq!(host.steps(json!([count("a")])).await[0]["data"]["words"], 1);
    let narrow = host.registry.view(View::new().only(["steps"]));
    let given = run(&narrow, json!([count("a")]), &Context::new("chat")).await.unwrap().data.unwrap();
    assert_failed(&given[0], "not-allowed", "in this run");
}

#[tokio::test]
async fn a_plugin_asks_for_the_tools_that_it_calls() {
    let asking = Overrides::new().set_trait("steps", "needs", json!({"calls": ["word_count", "plugin:web"]}));
    let settings = PluginSettings::new().overrides(asking).grants(Grants::new().call("word_*").unwrap());
    let plugin = sandbox().load("p", std::fs::read(guest("nesting")).unwrap(), &settings).await.unwrap();
    assert_eq!(toolcrib::Need::section("p", &plugin.unmet_needs()), "[plugins.p]\ncalls = [\"plugin:web\"]");
    assert_has(Grants::new().call("plugn:web").unwrap_err().message(), &["did you mean `plugin:`"]);
}
