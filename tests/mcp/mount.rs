//! Mounting toolcrib's own server over HTTP. Mounting a child process is tested in `interop`.

use std::time::Duration;

use tempfile::TempDir;
use toolcrib::mcp::{HttpOptions, Mount, Mounted, Server};
use toolcrib::{Context, Error, ErrorKind, Event, Output, ProblemKind, Registry, Value, json};

use super::harness::{Running, add_wait, basic_registry, definition, native, until};
use super::results::rich;
use crate::support::{context_with_events, soon};

pub struct Fixture {
    pub registry: Registry,
    pub mounted: Mounted,
    pub directory: TempDir,
}

impl Fixture {
    pub async fn new(mount: Mount) -> Fixture {
        let (registry, directory) = (Registry::new(), TempDir::new().unwrap());
        let mounted = mount.current_dir(directory.path()).start("other", &registry).unwrap();
        soon(registry.ready()).await;
        Fixture { registry, mounted, directory }
    }

    pub async fn call(&self, name: &str, arguments: Value) -> Result<Output, Error> {
        soon(self.registry.call(name, arguments, &Context::default())).await
    }

    pub async fn data(&self, name: &str) -> Value {
        self.call(name, json!({})).await.unwrap().data.unwrap()
    }

    pub fn problems(&self) -> String {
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
async fn a_definition_a_result_and_events_survive_the_trip_through_another_toolcrib() {
    let traits = json!({
        "read_only": true, "destructive": false, "capabilities": ["art"], "prompt_instruction": "Be kind.", "output_schema": {"type": "object"},
    });
    let mut original = definition("rich").with_traits(traits).unwrap();
    original.schema["properties"] = json!({});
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
    let (context, mut events) = context_with_events();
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
    // A stream ends at the limit, and rmcp does not pass on why.
    for (streamed, kind) in [(false, ErrorKind::LimitExceeded), (true, ErrorKind::Unavailable)] {
        let error = server.call("large", json!({"streamed": streamed})).await.unwrap_err();
        assert_eq!(error.kind(), kind, "{error}");
        server.data("whoami").await;
    }
}
