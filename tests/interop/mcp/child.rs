//! Mounting a child process: a fake server that misbehaves on request.

use std::time::Duration;

use tempfile::TempDir;
use toolcrib::mcp::Mount;
use toolcrib::{Context, ErrorKind, Event, Output, Overrides, Registry, Value, json};

use super::python;
use crate::mcp::client::{EARLIER, Http, Piped, call, initialize, names, request};
use crate::mcp::harness::{Folder, Running, basic_registry, until};
use crate::mcp::mount::Fixture;
use crate::support::{context_with_events, soon};

/// The command line for the fake server, `servers/scripted.py`, in this mode.
fn scripted(mode: &str) -> Vec<String> {
    [python("mcp", "servers/scripted.py"), vec![mode.to_owned()]].concat()
}

/// Waits until each process has ended. A zombie counts as ended, because it might never be reaped.
#[cfg(target_os = "linux")]
async fn all_ended(pids: &Value) {
    for pid in pids.as_array().unwrap() {
        let state = || std::fs::read_to_string(format!("/proc/{pid}/stat")).ok();
        until(async || state().is_none_or(|state| state.contains(") Z "))).await;
    }
}

#[tokio::test]
async fn every_page_of_tools_joins_the_registry_and_its_arguments_are_repaired_and_checked() {
    let server = Fixture::new(Mount::command(scripted("plain")).max_arguments(100)).await;
    assert_eq!((server.registry.len(), server.problems()), (9, String::new()));
    let add = server.registry.get("add").unwrap();
    assert_eq!((add.provider(), add.is_sandboxed()), (Some("other"), false));
    assert_eq!(server.call("add", json!({"a": "2", "b": 3})).await.unwrap().data, Some(json!({"sum": 5})));
    assert_eq!(
        server.call("add", json!({"a": "two"})).await.unwrap_err().kind(),
        ErrorKind::InvalidArguments
    );
    assert_eq!(
        server.call("add", json!({"c": "x".repeat(200)})).await.unwrap_err().kind(),
        ErrorKind::LimitExceeded
    );
}

#[tokio::test]
async fn overrides_apply_and_one_that_matches_nothing_is_a_problem() {
    let overrides = Overrides::new().prefix("x_").only(["add", "subtract"]).argument("add", "b", 10);
    let server = Fixture::new(Mount::command(scripted("plain")).overrides(overrides)).await;
    assert_eq!(server.registry.names(), ["x_add"]);
    assert_eq!(server.call("x_add", json!({"a": 1})).await.unwrap().data, Some(json!({"sum": 11})));
    assert!(server.problems().contains("no tool named `subtract`"), "{}", server.problems());
}

#[tokio::test]
async fn a_bad_tool_is_left_out_with_a_reason_and_the_rest_serve() {
    let server = Fixture::new(Mount::command(scripted("bad"))).await;
    let problems = server.problems();
    assert_eq!((server.registry.len(), problems.lines().count()), (9, 5), "{problems}");
    for reason in
        ["server `other`: left out tool `bad_schema`", "control character", "listed twice", "has no name"]
    {
        assert!(problems.contains(reason), "{problems}");
    }
}

#[tokio::test]
async fn an_endless_list_is_truncated() {
    let server = Fixture::new(Mount::command(scripted("endless"))).await;
    assert_eq!(server.registry.len(), 4096);
    assert!(server.problems().contains("the rest is left out"));
}

#[tokio::test]
async fn a_list_of_too_many_bytes_is_truncated() {
    // The server's 256 descriptions alone add up to 16 MiB.
    let server = Fixture::new(Mount::command(scripted("wordy"))).await;
    assert_eq!(server.registry.len(), 255);
    assert!(server.problems().contains("16 MiB; the rest is left out"), "{}", server.problems());
}

#[tokio::test]
async fn a_change_to_the_list_is_followed() {
    let server = Fixture::new(Mount::command(scripted("plain"))).await;
    let mut changes = server.registry.subscribe();
    server.data("grow").await;
    assert_eq!(soon(changes.next()).await.added, ["grown"]);
}

#[tokio::test]
async fn a_server_that_exits_at_an_unknown_first_request_is_still_reached() {
    let server = Fixture::new(Mount::command(scripted("strict"))).await;
    assert_eq!((server.registry.len(), server.problems()), (9, String::new()));
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let missing = Fixture::new(Mount::command(["./no-such-program"])).await.problems();
    assert!(missing.starts_with("server `other`: cannot run `./no-such-program`"), "{missing}");
    let broken = Fixture::new(Mount::command(scripted("broken"))).await.problems();
    assert!(broken.contains("exit status: 1") && broken.contains("TRACKER_TOKEN is not set"), "{broken}");
}

#[tokio::test]
async fn a_server_that_never_starts_times_out_and_a_listing_goes_ahead_without_it() {
    let short_timeout = Fixture::new(Mount::command(scripted("slow")).timeout(Duration::from_secs(1)));

    let (registry, directory) = (basic_registry(), TempDir::new().unwrap());
    let patient = Mount::command(scripted("slow")).timeout(Duration::from_secs(3600));
    let patient = patient.current_dir(directory.path()).start("patient", &registry).unwrap();
    let server = Running::serving(&registry).await;
    let client = Http::session(&server.url, EARLIER).await;

    let (short_timeout, listing) = tokio::join!(short_timeout, soon(client.list()));
    assert_eq!(short_timeout.problems(), "server `other`: did not start: no answer within 30s\n");
    assert_eq!(names(&listing), ["echo", "whoami"]);
    assert_eq!(patient.problems()[0].to_string(), "server `patient`: has not answered yet");
}

#[tokio::test]
async fn a_slow_server_delays_only_the_calls_to_its_own_tools() {
    let (registry, directory) = (Registry::new(), TempDir::new().unwrap());
    let mount = |mode: &str| {
        let overrides = Overrides::new().prefix(format!("{mode}_"));
        Mount::command(scripted(mode))
            .current_dir(directory.path())
            .overrides(overrides)
            .start(mode, &registry)
    };
    let (slow, _plain) = (mount("slow").unwrap(), mount("plain").unwrap());
    let server = Running::serving(&registry.with_search()).await;
    let client = Http::session(&server.url, EARLIER).await;
    let add = |name| client.ask(call(1, "call_tool", json!({"name": name, "arguments": {"a": 1, "b": 2}})));

    let meanwhile = async {
        assert_eq!(add("plain_add").await["result"]["structuredContent"]["sum"], 3);
        assert_eq!(slow.problems()[0].message(), "server `slow`: has not answered yet");
        std::fs::write(directory.path().join("go"), "").unwrap();
    };
    assert_eq!(tokio::join!(add("slow_add"), meanwhile).0["result"]["structuredContent"]["sum"], 3);
}

#[tokio::test]
async fn a_server_that_dies_is_unavailable_then_restarted_and_the_call_is_not_sent_again() {
    let server = Fixture::new(Mount::command(scripted("plain"))).await;
    let first = server.data("whoami").await["pid"].take();
    assert_eq!(server.call("die", json!({})).await.unwrap_err().kind(), ErrorKind::Unavailable);
    until(async || match server.call("whoami", json!({})).await {
        Ok(output) => output.data.unwrap()["pid"] != first,
        Err(error) => {
            assert_eq!(error.kind(), ErrorKind::Unavailable);
            false
        }
    })
    .await;
    until(async || server.problems().is_empty()).await;
    assert_eq!(std::fs::read_to_string(server.directory.path().join("deaths")).unwrap(), "x");
}

#[tokio::test]
async fn a_call_that_is_dropped_or_too_slow_is_cancelled_at_the_server() {
    let server = Fixture::new(Mount::command(scripted("plain"))).await;
    let (context, mut events) = context_with_events();
    tokio::select! {
        outcome = server.registry.call("hang", json!({}), &context) => panic!("{outcome:?}"),
        event = soon(events.recv()) => assert!(matches!(event, Some(Event::Progress { done: 1.0, .. }))),
    }
    until(async || server.data("cancelled").await["count"] == 1).await;

    let short_timeout =
        Fixture::new(Mount::command(scripted("plain")).timeout(Duration::from_millis(200))).await;
    assert_eq!(
        short_timeout.call("hang", json!({})).await.unwrap_err().message(),
        "hang: did not finish within 200ms"
    );
    let was_cancelled = |output: Output| output.data.unwrap()["count"] != 0;
    until(async || short_timeout.call("cancelled", json!({})).await.is_ok_and(was_cancelled)).await;
}

#[tokio::test]
async fn an_oversized_result_fails_only_its_own_call() {
    let server = Fixture::new(Mount::command(scripted("plain")).max_output(1 << 20)).await;
    let pid = server.data("whoami").await["pid"].take();
    for size in [2 << 20, 17 << 20] {
        let error = server.call("large", json!({"size": size})).await.unwrap_err();
        assert_eq!(error.message(), "large: the output exceeded the limit of 1 MiB");
    }
    assert_eq!(server.data("whoami").await["pid"], pid);
}

#[tokio::test]
async fn malformed_answers_become_errors_and_unknown_blocks_are_skipped() {
    let server = Fixture::new(Mount::command(scripted("plain"))).await;
    let blocks = |blocks: Value| json!({"result": {"content": blocks}});
    let failures = [
        (
            json!({"result": {"content": [{"type": "text", "text": "no"}], "isError": true}}),
            ErrorKind::ToolError,
        ),
        (json!({"error": {"code": -32603, "message": "no"}}), ErrorKind::ToolError),
        (json!({"error": {"code": -32602, "message": "no"}}), ErrorKind::InvalidArguments),
        (json!({"result": {"resultType": "input_required", "requestState": "s"}}), ErrorKind::ToolError),
        (json!({"error": "no"}), ErrorKind::ToolError),
        (json!({"result": 7}), ErrorKind::InvalidOutput),
        (blocks(json!(7)), ErrorKind::InvalidOutput),
        (blocks(json!([{"type": "text"}])), ErrorKind::InvalidOutput),
        (blocks(json!([{"type": "image", "data": "?", "mimeType": "image/png"}])), ErrorKind::InvalidOutput),
        (blocks(vec![json!({"type": "text", "text": ""}); 4097].into()), ErrorKind::LimitExceeded),
    ];
    for (answer, kind) in failures {
        assert_eq!(
            server.call("answer", answer.clone()).await.map_err(|error| error.kind()),
            Err(kind),
            "{answer}"
        );
    }
    let mixed = blocks(json!([{"type": "text", "text": "kept"}, {"type": "smell"}]));
    let message = server.call("answer", mixed).await.unwrap().message.unwrap();
    assert_eq!(message, "kept\n[content of type `smell` left out]");
    assert_eq!(server.call("answer", json!({"result": {}})).await.unwrap(), Output::default());
}

#[tokio::test]
async fn a_child_gets_a_minimal_environment_its_own_variables_and_the_context() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some(), "cargo sets what the child must not see");
    let server = Fixture::new(Mount::command(scripted("plain")).env("PROJECT", "acme")).await;
    let context = Context::new("chat-7").with_turn(3).with_metadata("phase", "plan");
    let seen = server.registry.call("whoami", json!({}), &context).await.unwrap().data.unwrap();
    assert_eq!((&seen["env"]["PROJECT"], seen["env"].get("CARGO_MANIFEST_DIR")), (&json!("acme"), None));
    assert_eq!(seen["env"]["PATH"], std::env::var("PATH").unwrap());
    let forwarded =
        ["session", "turn", "metadata"].map(|key| seen["meta"][format!("toolcrib/{key}")].clone());
    assert_eq!(forwarded, [json!("chat-7"), json!(3), json!({"phase": "plan"})]);
}

#[tokio::test]
async fn stopping_lets_a_child_clean_up() {
    let Fixture { registry, mounted, directory } = Fixture::new(Mount::command(scripted("plain"))).await;
    soon(mounted.stop()).await;
    assert!(registry.is_empty() && directory.path().join("tidied").exists());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn dropping_removes_the_tools_and_ends_even_a_stubborn_child_and_its_children() {
    let server = Fixture::new(Mount::command(scripted("stubborn"))).await;
    let pids = server.data("spawn").await["pids"].take();
    drop(server.mounted);
    assert!(server.registry.is_empty() && server.registry.providers().is_empty());
    all_ended(&pids).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_mounted_server_and_its_children_do_not_outlive_a_killed_host() {
    let folder = Folder::with(&[]);
    folder.configure(&format!("[mcp.other]\ncommand = {:?}", scripted("stubborn")));
    let mut host = Piped::start(&mut folder.toolcrib(&["serve"]));
    let answer = host.ask(call(1, "spawn", json!({}))).await;
    host.child.kill().await.unwrap();
    all_ended(&answer["result"]["structuredContent"]["pids"]).await;
}

#[tokio::test]
async fn a_mounted_servers_output_is_escaped_and_rate_limited_in_the_log() {
    let folder = Folder::with(&[]);
    folder.configure(&format!("[mcp.other]\ncommand = {:?}", scripted("noisy")));
    let mut host = Piped::start(folder.toolcrib(&["serve"]).stderr(std::process::Stdio::piped()));
    assert!(names(&host.list().await).contains(&"add"));
    host.input = None;
    let log = String::from_utf8(soon(host.child.wait_with_output()).await.unwrap().stderr).unwrap();
    assert!((1..=200).contains(&log.matches(r"server `other`: \u{1b}[2Jnoise").count()), "{log}");
    assert!(log.contains("the rest are dropped") && !log.contains('\x1b'), "{log}");
    assert!(folder.path("tidied").exists(), "the server had time to end by itself");
}

#[tokio::test]
async fn the_handshake_does_not_wait_for_the_first_scan_and_the_listing_does() {
    let folder = Folder::with(&["text"]);
    folder.configure(&format!("[mcp.slow]\ncommand = {:?}", scripted("slow")));
    let mut server = Piped::start(folder.toolcrib(&["serve"]).current_dir(folder.path("")));
    server.ask(initialize(EARLIER)).await;
    server.send(request(1, "tools/list", json!({}))).await;
    assert_eq!(server.ask(request(2, "ping", json!({}))).await["id"], 2);
    std::fs::write(folder.path("go"), "").unwrap();
    let listing = server.answer().await;
    assert!(["word_count", "add"].iter().all(|name| names(&listing).contains(name)), "{listing}");
}

#[tokio::test]
async fn output_with_no_line_break_does_not_hide_an_answer() {
    let server = Fixture::new(Mount::command(scripted("chatty"))).await;
    assert_eq!(server.call("add", json!({"a": 2, "b": 3})).await.unwrap().data, Some(json!({"sum": 5})));
}

#[tokio::test]
async fn a_child_gets_the_proxy_and_certificate_variables_and_values_from_elsewhere() {
    let folder = Folder::with(&[]);
    let env = "{ TOKEN = { from_env = 'OUTER' }, HTTP_PROXY = 'own' }";
    folder.configure(&format!("[mcp.s]\ncommand = {}\nenv = {env}", json!(scripted("plain"))));
    let mut whoami = folder.toolcrib(&["call", "--json", "whoami"]);
    whoami.envs([
        ("https_proxy", "p"),
        ("http_proxy", "p"),
        ("NODE_EXTRA_CA_CERTS", "c"),
        ("OUTER", "sesame"),
    ]);
    let seen = crate::mcp::harness::json_from(&mut whoami).await["data"]["env"].take();
    let names = ["https_proxy", "NODE_EXTRA_CA_CERTS", "TOKEN", "HTTP_PROXY", "http_proxy", "OUTER"];
    assert_eq!(
        names.map(|name| seen[name].as_str()),
        [Some("p"), Some("c"), Some("sesame"), Some("own"), None, None]
    );
}
