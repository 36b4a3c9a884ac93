//! Mounting: a fake server that misbehaves on request, and toolcrib's own server over HTTP.

use std::time::Duration;

use tempfile::TempDir;
use toolcrib::mcp::{HttpOptions, Mount, Mounted, Server};
use toolcrib::{Context, Error, ErrorKind, Event, Output, Overrides, ProblemKind, Registry, Value, json};

use super::client::{EARLIER, Http, call, names};
use super::harness::{Running, add_wait, basic_registry, definition, native, python, until};
use super::results::rich;
use crate::support::{overheard, soon};

/// The command line for the fake server, `servers/scripted.py`, in this mode.
pub fn scripted(mode: &str) -> Vec<String> {
    [python("mcp", "servers/scripted.py"), vec![mode.to_owned()]].concat()
}

/// Waits until each process has ended. A zombie counts as ended, because it might never be reaped.
#[cfg(target_os = "linux")]
pub async fn all_ended(pids: &Value) {
    for pid in pids.as_array().unwrap() {
        let state = || std::fs::read_to_string(format!("/proc/{pid}/stat")).ok();
        until(async || state().is_none_or(|state| state.contains(") Z "))).await;
    }
}

struct Fixture {
    registry: Registry,
    mounted: Mounted,
    directory: TempDir,
}

impl Fixture {
    async fn new(mount: Mount) -> Fixture {
        let (registry, directory) = (Registry::new(), TempDir::new().unwrap());
        let mounted = mount.current_dir(directory.path()).start("other", &registry).unwrap();
        soon(registry.ready()).await;
        Fixture { registry, mounted, directory }
    }

    async fn call(&self, name: &str, arguments: Value) -> Result<Output, Error> {
        soon(self.registry.call(name, arguments, &Context::default())).await
    }

    async fn data(&self, name: &str) -> Value {
        self.call(name, json!({})).await.unwrap().data.unwrap()
    }

    fn problems(&self) -> String {
        self.mounted.problems().iter().map(|problem| format!("{problem}\n")).collect()
    }
}

#[test]
fn wrong_settings_are_found_without_starting_and_secrets_stay_out_of_debug() {
    let wrong = [
        Mount::command([""; 0]),
        Mount::command(["a"]).header("x", "y"),
        Mount::command(["a"]).env("A=B", "c"),
        Mount::command(["a"]).timeout(Duration::ZERO),
        Mount::url("tools.example"),
        Mount::url("ftp://tools.example"),
        Mount::url("https://tools.example").env("A", "b"),
        Mount::url("https://tools.example").header("Accept", "y"),
        Mount::url("https://tools.example").header("x", "a\nb"),
    ];
    for mount in wrong {
        assert_eq!(mount.check().unwrap_err().kind(), ProblemKind::Config, "{mount:?}");
    }
    let with_secrets = [
        Mount::command(["a"]).env("KEY", "sesame"),
        Mount::url("https://u:sesame@tools.example/sesame?key=sesame").header("authorization", "sesame"),
    ];
    assert!(with_secrets.iter().all(|mount| mount.check().is_ok()));
    assert!(!format!("{with_secrets:?}").contains("sesame"));
    assert_eq!(with_secrets[0].start("a", &Registry::new()).unwrap_err().kind(), ProblemKind::System);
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
    let (context, mut events) = overheard();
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
        (json!({"error": "no"}), ErrorKind::InvalidOutput),
        (json!({"result": 7}), ErrorKind::InvalidOutput),
        (blocks(json!("text")), ErrorKind::InvalidOutput),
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

#[tokio::test]
async fn a_definition_a_result_and_events_survive_the_trip_through_another_toolcrib() {
    let traits = json!({
        "read_only": true, "destructive": false, "capabilities": ["art"], "output_schema": {"type": "object"},
    });
    let original = definition("rich").with_traits(traits).unwrap();
    let served = basic_registry();
    let make = |_, context: &Context| {
        context.progress(1.0, Some(2.0), Some("half"));
        context.emit(json!({"type": "step"}));
        Ok(rich())
    };
    served.register(native(original.clone(), make)).unwrap();
    served
        .register(native(definition("spin"), |_, _| Err(Error::new(ErrorKind::OutOfFuel, "ran dry"))))
        .unwrap();
    let running = Running::serving(&served).await;
    let server = Fixture::new(Mount::url(&running.url)).await;

    assert_eq!(*server.registry.get("rich").unwrap().definition(), original);
    let (context, mut events) = overheard();
    assert_eq!(server.registry.call("rich", json!({}), &context).await.unwrap(), rich());
    assert!(matches!(events.try_recv(), Ok(Event::Progress { done: 1.0, total: Some(2.0), .. })));
    assert_eq!(events.try_recv(), Ok(Event::Client(json!({"type": "step"}))));
    let error = server.call("spin", json!({})).await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::OutOfFuel, "spin: ran dry"));

    let session =
        async |name| server.registry.call("whoami", json!({}), &Context::new(name)).await.unwrap().data;
    assert_eq!(session("a").await, session("a").await);
    assert_ne!(session("a").await, session("b").await);

    let mut changes = server.registry.subscribe();
    served.unregister("spin");
    assert_eq!(soon(changes.next()).await.removed, ["spin"]);
}

#[tokio::test]
async fn headers_reach_a_remote_server_and_a_refusal_does_not_quote_the_url() {
    let running = Running::with(Server::new(basic_registry()), HttpOptions::default().token("sesame")).await;
    let mount = Mount::url(format!("{}?key=hidden", running.url));
    let problems = Fixture::new(mount.clone()).await.problems();
    assert!(problems.contains("it requires credentials") && !problems.contains("hidden"), "{problems}");
    assert_eq!(
        Fixture::new(mount.header("Authorization", "Bearer sesame")).await.registry.names(),
        ["echo", "whoami"]
    );
}

#[tokio::test]
async fn a_remote_call_is_cancelled_when_dropped_and_outlasts_its_mount() {
    let served = basic_registry();
    let mut calls = add_wait(&served);
    let running = Running::serving(&served).await;
    let Fixture { registry, mounted, .. } = Fixture::new(Mount::url(&running.url)).await;
    let wait = || {
        let registry = registry.clone();
        tokio::spawn(async move { registry.call("wait", json!({}), &Context::default()).await })
    };

    let dropped = wait();
    let mut at_server = soon(calls.recv()).await.unwrap();
    dropped.abort();
    soon(at_server.closed()).await;

    let kept = wait();
    let at_server = soon(calls.recv()).await.unwrap();
    drop(mounted);
    tokio::task::yield_now().await;
    at_server.send(()).unwrap();
    assert_eq!(kept.await.unwrap().unwrap().message.unwrap(), "released");
}

#[tokio::test]
async fn a_remote_server_that_fails_is_unavailable_until_it_returns() {
    // The test keeps the port bound while no server runs, and closes every connection to it.
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    port.set_nonblocking(true).unwrap();
    let listener = || tokio::net::TcpListener::from_std(port.try_clone().unwrap()).unwrap();
    let start = || Running::on(listener(), Server::new(basic_registry()), HttpOptions::default());
    let running = start();
    let server = Fixture::new(Mount::url(&running.url)).await;

    soon(running.shut_down()).await.unwrap().unwrap();
    let broken = listener();
    let hanging_up = tokio::spawn(async move { while broken.accept().await.is_ok() {} });
    assert_eq!(server.call("echo", json!({})).await.unwrap_err().kind(), ErrorKind::Unavailable);
    until(async || !server.problems().is_empty()).await;

    hanging_up.abort();
    let _running = start();
    until(async || server.call("echo", json!({})).await.is_ok()).await;
}

#[tokio::test]
async fn an_oversized_remote_result_is_refused_whether_or_not_it_is_streamed() {
    let served = basic_registry();
    let large = |arguments: Value, context: &Context| {
        if arguments["streamed"] == true {
            context.progress(1.0, None, None);
        }
        Ok("x".repeat(17 << 20).into())
    };
    served.register(native(definition("large"), large)).unwrap();
    let running = Running::serving(&served).await;
    let server = Fixture::new(Mount::url(&running.url).max_output(1 << 20)).await;
    // rmcp ends a stream at the limit without saying why.
    for (streamed, kind) in [(false, ErrorKind::LimitExceeded), (true, ErrorKind::Unavailable)] {
        let error = server.call("large", json!({"streamed": streamed})).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        server.data("whoami").await;
    }
}
