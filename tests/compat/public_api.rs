//! A program written against the first release's public API.

use std::collections::HashMap;
use std::future::Future;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolcrib::formats::{Anthropic, Format, Gemini, GeminiLive, OpenAi, OpenAiResponses};
use toolcrib::mcp::{HttpOptions, Mount, Server};
use toolcrib::storage::{Journal, SqliteState};
use toolcrib::*;

use super::{fixture, installed};

/// Greets the user.
#[tool(is_core, read_only, idempotent, capabilities = ["social"], prompt_instruction = "Greet once.")]
async fn greet(
    #[hidden] user: String,
    #[default("Hello")] word: &str,
    context: &Context,
) -> Result<String, Error> {
    context.emit(json!({"type": "wave"}));
    Ok(format!("{word}, {user}!"))
}

struct Shop(u32);

#[tool(name = "shop")]
impl Shop {
    /// Counts the stock.
    #[tool]
    fn stock(&self) -> u32 {
        self.0
    }
}

struct Chart;

impl Tool for Chart {
    fn definition(&self) -> Definition {
        Definition::new("chart", "Draws a chart.", json!({"type": "object"}))
    }

    async fn call(&self, _: Value, _: &Context) -> Result<Output, Error> {
        Ok(Output::text("drawn")
            .with_status("queued")
            .with_attachment(Attachment::new("image/png", [1]).with_name("a.png")))
    }
}

#[derive(Default)]
struct Finished(Mutex<Vec<String>>);

impl Observer for Finished {
    fn complete(&self, call: &Call, _: &Output) {
        self.0.lock().unwrap().push(call.tool.name().to_owned());
    }
}

type Answer<'a, T> = Pin<Box<dyn Future<Output = Result<T, Problem>> + Send + 'a>>;
type Values = HashMap<(Option<String>, String), Vec<u8>>;

/// An embedder's own store, for one plugin.
#[derive(Default)]
struct InMemory(Arc<tokio::sync::Mutex<Values>>);
struct Held(tokio::sync::OwnedMutexGuard<Values>);

impl StateStore for InMemory {
    fn begin<'a>(&'a self, _: &'a str) -> Answer<'a, Box<dyn StateTransaction>> {
        Box::pin(async { Ok(Box::new(Held(self.0.clone().lock_owned().await)) as Box<dyn StateTransaction>) })
    }

    fn delete_session<'a>(&'a self, session: &'a str) -> Answer<'a, ()> {
        Box::pin(async move {
            self.0.lock().await.retain(|(other, _), _| other.as_deref() != Some(session));
            Ok(())
        })
    }
}

impl StateTransaction for Held {
    fn get<'a>(&'a mut self, session: Option<&'a str>, key: &'a str) -> Answer<'a, Option<Vec<u8>>> {
        Box::pin(async move { Ok(self.0.get(&(session.map(Into::into), key.into())).cloned()) })
    }

    fn keys<'a>(&'a mut self, session: Option<&'a str>, prefix: &'a str) -> Answer<'a, Vec<String>> {
        let matching =
            self.0.keys().filter(|(other, key)| other.as_deref() == session && key.starts_with(prefix));
        Box::pin(std::future::ready(Ok(matching.map(|(_, key)| key.clone()).collect())))
    }

    fn size(&mut self) -> Answer<'_, u64> {
        Box::pin(async {
            Ok(self.0.iter().map(|((_, key), value)| (key.len() + value.len() + 64) as u64).sum())
        })
    }

    fn commit(mut self: Box<Self>, writes: Vec<StateWrite>) -> Answer<'static, ()> {
        for write in writes {
            match write.value {
                Some(value) => self.0.insert((write.session, write.key), value),
                None => self.0.remove(&(write.session, write.key)),
            };
        }
        Box::pin(async { Ok(()) })
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_agent_written_for_the_first_release_still_runs() -> Result<(), Box<dyn std::error::Error>> {
    let scratch = installed();
    let closure = from_fn(Definition::new("now", "Tells the time.", json!({})), |_: Value, _| Ok("noon"));
    let registry = Registry::from_tools(tools![greet, Chart, closure])?;
    registry.add_provider(Shop(3))?;
    let (finished, journal) =
        (Arc::new(Finished::default()), Arc::new(Journal::open(scratch.path("own.db"), 100)?));
    registry.observe(finished.clone());
    registry.observe(journal.clone());
    registry.require_approval(|call| async move {
        if call.tool.name() == "spin" { Err("too slow".into()) } else { Ok(()) }
    });
    registry.cache_results(1 << 20, Duration::from_secs(600));

    let sandbox =
        Sandbox::builder().cache_dir(crate::support::shared_cache()).concurrency(4).queue(16).build()?;
    let host: HostGrant = "api.example.com".parse()?;
    let grants = Grants::new()
        .dir(Dir::new(scratch.path("plugins/notes"), "/notes")?)
        .host(host.clone().methods(["GET"])?)
        .env("LANG", "en");
    let grants = grants.secret(Secret::new("a-token", host)?.in_header("Authorization", "Bearer ")?);
    let mut limits = Limits::default();
    limits.timeout = Duration::from_secs(60);
    let mut changes = registry.subscribe();
    let folder =
        Folder::new(scratch.path("plugins")).sandbox(sandbox.clone()).limits(limits).network(Network::new());
    let folder = folder
        .state(Arc::new(SqliteState::new(scratch.path("data/state.db"))))
        .plugin("toolset", PluginSettings::new().grants(grants));
    let watch = folder.watch(&registry).await?;
    assert!(changes.next().await.added.contains(&"calculate".into()) && watch.problems().is_empty());

    let context =
        Context::new("chat").with_turn(1).with_metadata("phase", "work").with_argument("user", "Ada");
    assert_eq!(registry.call("greet", "", &context).await?.message.as_deref(), Some("Hello, Ada!"));
    assert!(registry.call("greet", "", &context).await?.cached);
    assert_eq!(
        registry.call("get", json!({"scope": "session", "key": "k"}), &context).await?.data.unwrap()["value"],
        "of the session"
    );
    assert_eq!(registry.call("spin", json!({}), &context).await.unwrap_err().kind(), ErrorKind::NotAllowed);
    let calls = [
        ToolCall::new("1", "stock", json!({})),
        ToolCall::new("2", "read_file", json!({"path": "/notes/note.txt"})),
    ];
    assert!(registry.batch(calls, &context).in_order().await.iter().all(|result| result.outcome.is_ok()));
    journal.flush();
    assert_eq!(
        (finished.0.lock().unwrap().len(), Journal::read(scratch.path("own.db"), Some("chat"), 100)?.len()),
        (5, 6)
    );

    let social = registry.view(View::new().include(["social"]));
    assert_eq!(
        (social.names(), social.prompt()),
        (vec!["greet".to_owned()], "[ACTIVE TOOLS & USAGE RULES]\n- greet: Greet once.".to_owned())
    );
    assert_eq!(registry.with_search().names(), ["greet", "find_tools", "call_tool"]);
    assert_eq!(registry.search("draw a chart", 1)[0].name(), "chart");
    let formats: [&dyn Format; 5] = [
        &OpenAi::default().strict(),
        &OpenAiResponses::default(),
        &Anthropic::default(),
        &Gemini::default(),
        &GeminiLive::default(),
    ];
    assert!(formats.iter().all(|format| format.tools(&social).tools.to_string().contains("greet")));

    let tenant = Registry::new();
    let settings =
        PluginSettings::new().state(Arc::new(InMemory::default())).overrides(Overrides::new().prefix("my_"));
    tenant.add_provider(sandbox.load("toolset", fixture("toolset.wasm"), &settings).await?)?;
    tenant.call("my_put", json!({"scope": "plugin", "key": "k", "value": "mine"}), &context).await?;

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/mcp", listener.local_addr()?);
    tokio::spawn(async move {
        Server::new(tenant).http(listener, HttpOptions::default(), std::future::pending()).await
    });
    let _mounted = Mount::url(url).start("tenant", &registry)?;
    registry.ready().await;
    assert_eq!(
        registry.call("my_get", json!({"scope": "plugin", "key": "k"}), &context).await?.data.unwrap()["value"],
        "mine"
    );
    Ok(())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_configured_host_written_for_the_first_release_still_runs() -> Result<(), Box<dyn std::error::Error>>
{
    let (scratch, registry, loaded) = (installed(), Registry::new(), Arc::new(Mutex::new(Vec::new())));
    let heard = loaded.clone();
    let config = Config::new()
        .dir(scratch.path("plugins"))
        .cache_dir(crate::support::shared_cache())
        .data_dir(scratch.path("data"))
        .state(Arc::new(InMemory::default()))
        .timeout(Duration::from_secs(60))
        .on_event(move |event| match event {
            FolderEvent::Loaded { plugin, .. } => heard.lock().unwrap().push(plugin.id().to_owned()),
            FolderEvent::Problem { problem, .. } => heard.lock().unwrap().push(problem.message().to_owned()),
            _ => {}
        });
    let places: Places = config.places()?;
    assert_eq!(places.journal(), Some(scratch.path("data/journal.db")));
    let applied: Applied = config.watch(&registry).await?;
    loaded.lock().unwrap().sort();
    assert_eq!(*loaded.lock().unwrap(), ["tool", "toolset"]);

    let (store, key) = (applied.state().unwrap(), json!({"scope": "session", "key": "k"}));
    store
        .begin("toolset")
        .await?
        .commit(vec![StateWrite::new(Some("chat"), "k", Some(r#""seeded""#.into()))])
        .await?;
    let context = Context::new("chat");
    assert_eq!(registry.call("get", key.clone(), &context).await?.data.unwrap()["value"], "seeded");
    let deleting: BoxFuture<_> = store.delete_session("chat");
    deleting.await?;
    assert_ne!(registry.call("get", key, &context).await?.data.unwrap()["value"], "seeded");

    let wait = from_async_fn(
        Definition::new("wait", "Waits.", json!({})),
        |_: Map<String, Value>, context: Context| async move {
            context.progress(1.0, None, None);
            std::future::pending::<Result<Output, Error>>().await
        },
    );
    registry.add_provider(Provider::new("slow", [wait])?)?;
    let (sender, mut events) = tokio::sync::mpsc::unbounded_channel();
    let context = context.with_emitter(move |_, event| Ok(sender.send(event)?));
    let mut batch: Batch = registry.batch([ToolCall::new("1", "wait", "")], &context);
    assert!(matches!(events.recv().await, Some(Event::Progress { total: None, .. })));
    let canceller: Canceller = batch.canceller();
    assert!(canceller.cancel("1"));
    let error = batch.next().await.unwrap().outcome.unwrap_err();
    assert_eq!((error.kind(), error.reason()), (ErrorKind::Cancelled, "the call was cancelled"));

    let finished = Finished::default();
    finished.complete(&Call::new(registry.get("wait").unwrap(), json!({}), context), &Output::default());
    assert_eq!(*finished.0.lock().unwrap(), ["wait"]);
    assert_eq!(Error::from_output(Output::text("no")).kind(), ErrorKind::ToolError);
    assert!(toolcrib::formats::Declarations::new(json!([])).left_out.is_empty());
    applied.stop().await;
    Ok(())
}

const fn is_shareable<T: Send + Sync + 'static>() {}
const _: () = {
    is_shareable::<(Registry, AnyTool, Provider, Context, Output, Error, Problem, Batch, Changes)>();
    is_shareable::<(Sandbox, Plugin, PluginSettings, Folder, Watch, Config, Applied, Server, Mount, Journal)>(
    );
};
