//! No plugin, session or client can hurt another.

#[cfg(target_os = "linux")]
mod blocking;
#[cfg(target_os = "linux")]
mod budget;
mod locks;
mod revocation;
mod sessions;
mod turns;

use std::pin::Pin;

use futures_util::FutureExt;
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;
use toolcrib::{
    Context, Error, Grants, Network, Output, Overrides, PluginSettings, Registry, Sandbox, SandboxBuilder,
    Value, json,
};

use crate::mcp::client::Http;
use crate::mcp::harness::{Folder, listening};
use crate::support::{guest, shared_cache, soon, with_grants};

type Outcome = Result<Output, Error>;

/// The address whose requests a [`Gate`] holds.
pub const GATED: &str = "https://gate.test/";

/// Stands for a slow web server. Each request waits until the test drops the sender that it gets here.
pub struct Gate(mpsc::UnboundedReceiver<oneshot::Sender<()>>);

impl Gate {
    /// Also returns settings, with a long timeout, under which a plugin's requests come to the gate.
    pub fn new() -> (Gate, PluginSettings) {
        let (arrivals, arrived) = mpsc::unbounded_channel();
        let network = Network::new().mock(move |_| {
            let (release, released) = oneshot::channel::<()>();
            drop(arrivals.send(release));
            released.map(|_| Ok(http::Response::default()))
        });
        (Gate(arrived), with_grants(Grants::new().host("gate.test".parse().unwrap())).network(network))
    }

    pub async fn arrival(&mut self) -> oneshot::Sender<()> {
        soon(self.0.recv()).await.unwrap()
    }
}

pub fn builder() -> SandboxBuilder {
    Sandbox::builder().cache_dir(shared_cache())
}

/// Loads the misbehaving guest twice: as the plugin `p`, and as `q`, whose tools' names start with `q_`.
pub async fn two_plugins(sandbox: SandboxBuilder, settings: PluginSettings) -> Registry {
    let (sandbox, registry) = (sandbox.build().unwrap(), Registry::new());
    let prefixed = settings.clone().overrides(Overrides::new().prefix("q_"));
    for (id, settings) in [("p", settings), ("q", prefixed)] {
        let plugin = sandbox.load(id, std::fs::read(guest("misbehaving")).unwrap(), &settings).await.unwrap();
        registry.add_provider(plugin).unwrap();
    }
    // Later calls then reach the queue when they are first polled.
    for tool in ["environment", "q_environment"] {
        call(&registry, "", tool, json!({})).await.unwrap();
    }
    registry
}

pub fn call(
    registry: &Registry,
    session: &str,
    tool: &str,
    arguments: Value,
) -> Pin<Box<impl Future<Output = Outcome> + use<>>> {
    let (registry, context, tool) = (registry.clone(), Context::new(session), tool.to_owned());
    Box::pin(async move { soon(registry.call(&tool, arguments, &context)).await })
}

/// Starts a call that cannot end yet. When this returns, the call is running or waiting.
pub fn start(registry: &Registry, session: &str, tool: &str, arguments: Value) -> AbortOnDropHandle<Outcome> {
    let mut call = Box::pin(tokio::task::unconstrained(call(registry, session, tool, arguments)));
    let outcome = call.as_mut().now_or_never();
    assert!(outcome.is_none(), "{outcome:?}");
    AbortOnDropHandle::new(tokio::spawn(call))
}

/// `toolcrib serve --http`, with the misbehaving guest.
struct Served {
    folder: Folder,
    child: tokio::process::Child,
    client: Http,
}

impl Served {
    async fn with(toml: &str) -> Served {
        let folder = Folder::with(&["misbehaving"]);
        folder.configure(toml);
        Served::from(folder, "").await
    }

    /// `prelude` is a shell command that runs first.
    async fn from(folder: Folder, prelude: &str) -> Served {
        let shell = ["sh", "-c", &format!("{prelude}\nexec \"$@\""), "sh"].map(str::to_owned);
        let argv = [&shell[..], &folder.argv(&["serve", "--http", "0"])].concat();
        let (child, url) = listening(crate::mcp::harness::command(&argv).env_remove("TOOLCRIB_TOKEN")).await;
        Served { folder, child, client: Http::new(&url) }
    }
}

/// The kind of error in an answer, or "ok".
pub fn kind_of(answer: &Value) -> &str {
    let of_call = answer["result"]["_meta"]["toolcrib/error"]["kind"].as_str();
    match of_call.or(answer["error"]["data"]["kind"].as_str()) {
        Some(kind) => kind,
        None if answer["result"].is_object() => "ok",
        None => panic!("{answer}"),
    }
}
