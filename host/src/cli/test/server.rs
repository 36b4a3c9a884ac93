//! Runs the calls that a project's tests send, one at a time.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};

use anyhow::{Context as _, Result, ensure};
use subtle::ConstantTimeEq;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio_util::task::AbortOnDropHandle;
use toolcrib::{
    Context, Dir, Grants, Need, Network, Overrides, Plugin, Registry, Sandbox, Secret, User, Value,
};

use super::protocol::{Call, Connection};
use super::store::{Store, USER};
use crate::terminal;

pub struct Server {
    shared: Arc<Shared>,
    address: String,
    _task: AbortOnDropHandle<()>,
}

struct Shared {
    /// Keeps the machine's other users out, since the plugin may have real grants.
    token: String,
    /// The plugin as the configuration has it, and the same with its requests sent to the test.
    real: Plugin,
    mocked: Plugin,
    store: Store,
    /// Held for the whole of a call.
    running: Mutex<()>,
    /// The running call's connection, which its requests use.
    connection: Arc<Mutex<Option<Connection>>>,
    calls: AtomicUsize,
}

impl Server {
    pub async fn start(sandbox: &Sandbox, plugin: &Plugin, component: &[u8]) -> Result<Server> {
        let (store, connection) = (Store::default(), Arc::<Mutex<Option<Connection>>>::default());
        // Tests know a tool as its author wrote it, so the operator's overrides do not apply.
        let settings = plugin.settings().clone().overrides(Overrides::new()).state(Arc::new(store.clone()));
        let mock = mock(connection.clone());
        let real = sandbox.load(plugin.id(), component, &settings).await?;
        let settings = settings.network(mock).grants(with_any_host(plugin)?);
        let mocked = sandbox.load(plugin.id(), component, &settings).await?;

        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let token = format!("{:032x}", rand::random::<u128>());
        let address = format!("{}/{token}", listener.local_addr()?);
        let (running, calls) = Default::default();
        let shared = Arc::new(Shared { token, real, mocked, store, running, connection, calls });
        let task = tokio::spawn(accept(listener, shared.clone()));
        Ok(Server { shared, address, _task: AbortOnDropHandle::new(task) })
    }

    /// `HOST:PORT/TOKEN`
    pub fn address(&self) -> &str {
        &self.address
    }

    pub fn calls(&self) -> usize {
        self.shared.calls.load(Ordering::Relaxed)
    }
}

fn mock(connection: Arc<Mutex<Option<Connection>>>) -> Network {
    Network::new().mock(move |request| {
        let connection = connection.clone();
        // Its own task, so that a request that times out leaves no answer unread on the connection.
        let asking = tokio::spawn(async move {
            connection.lock().await.as_mut().context("the call has ended")?.ask(request).await
        });
        async { asking.await.map_err(Into::into).flatten().map_err(|error| format!("{error:#}")) }
    })
}

/// A mocked request goes nowhere, so it needs no grant. `*` covers only the usual ports.
fn with_any_host(plugin: &Plugin) -> Result<Grants> {
    let mut grants = plugin.grants().clone().host("*".parse()?).host("http://*".parse()?);
    for need in plugin.needs() {
        if let Need::Host { host, .. } = need
            && let Ok(host) = host.parse()
        {
            grants = grants.host(host);
        }
    }
    Ok(grants)
}

async fn accept(listener: TcpListener, shared: Arc<Shared>) {
    while let Ok((stream, _)) = listener.accept().await {
        let shared = shared.clone();
        tokio::spawn(async move {
            if let Err(error) = shared.serve(stream).await {
                terminal::warning(&format!("a test's call was lost: {error:#}"));
            }
        });
    }
}

impl Shared {
    async fn serve(&self, stream: TcpStream) -> Result<()> {
        let mut connection = Connection::new(stream);
        let mut call: Call = connection.receive().await?;
        ensure!(bool::from(call.token.as_bytes().ct_eq(self.token.as_bytes())), "its token is wrong");
        let _running = self.running.lock().await;
        self.calls.fetch_add(1, Ordering::Relaxed);
        *self.store.values() = call.state()?;
        *self.connection.lock().await = Some(connection);

        // A new registry has no cached result from another test.
        let registry = Registry::new();
        registry.add_provider(if call.mock_http { &self.mocked } else { &self.real }.clone())?;
        let (sender, events) = mpsc::channel();
        let context = call.context().with_emitter(move |_, event| Ok(sender.send(event)?));
        let context = with_user(self.real.grants(), context);
        let context = supply_hidden(&registry, &call.tool, &mut call.arguments, context);
        let outcome = registry.call(&call.tool, call.arguments, &context).await;

        let mut connection = self.connection.lock().await.take().context("its connection is gone")?;
        let (events, state) = (events.try_iter().collect(), self.store.values().clone());
        connection.finish(outcome, events, state).await
    }
}

/// Grants that are each user's own need a user. Its secrets are placeholders.
fn with_user(grants: &Grants, context: Context) -> Context {
    let secrets: Vec<_> = grants.secrets().iter().filter_map(Secret::name_for_users).collect();
    if secrets.is_empty() && !grants.dirs().iter().any(Dir::is_per_user) {
        return context;
    }
    context.with_user(
        secrets.into_iter().fold(User::new(USER), |user, name| user.with_secret(name, "test-placeholder")),
    )
}

/// Moves the tool's hidden arguments to the context, which is how an embedder supplies them.
fn supply_hidden(registry: &Registry, tool: &str, arguments: &mut Value, mut context: Context) -> Context {
    let (Some(tool), Some(arguments)) = (registry.get(tool), arguments.as_object_mut()) else {
        return context;
    };
    let has = |schema: &Value, name: &str| schema["properties"].get(name).is_some();
    for (name, value) in std::mem::take(arguments) {
        if has(&tool.definition().schema, &name) && !has(tool.definition().model_schema(), &name) {
            context = context.with_argument(name, value);
        } else {
            arguments.insert(name, value);
        }
    }
    context
}
