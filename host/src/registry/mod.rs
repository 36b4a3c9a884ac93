//! Names to tools. [`Registry`] is the handle, `table` decides which tool holds a name, and `call`
//! is the one path that every call takes.

mod any_tool;
mod arguments;
mod batch;
mod cache;
mod call;
mod changes;
mod finder;
mod native;
mod observer;
mod overrides;
mod prompt;
mod provider;
mod search;
mod table;
mod view;

use std::collections::VecDeque;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex};

use arc_swap::{ArcSwap, ArcSwapOption};
use tokio::sync::watch;

pub use any_tool::AnyTool;
pub use batch::{Batch, Canceller};
pub use call::{ToolCall, ToolResult};
pub(crate) use changes::Loading;
pub use changes::{Change, Changes, Note};
pub use native::{IntoTool, from_async_fn, from_fn, marked};
pub use observer::{Call, Observer};
pub use overrides::Overrides;
pub use provider::{IntoProvider, Provider};
pub(crate) use table::{Rank, Scope};
pub use view::View;

use crate::tool::{Problem, lock};
use table::{Snapshot, Table};

/// Every tool that an agent has, whatever its source. A clone is a handle to the same tools, which
/// may change while calls run.
///
/// ```
/// use toolcrib::{Context, Registry, json, tool};
///
/// /// Adds two numbers.
/// #[tool]
/// fn add(a: i64, b: i64) -> i64 {
///     a + b
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let registry = Registry::new();
/// registry.register(add)?;
/// let output = registry.call("add", json!({"a": 2, "b": "3"}), &Context::new("chat-7")).await?;
/// assert_eq!(output.data, Some(json!(5)));
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
pub struct Registry {
    shared: Arc<Shared>,
    /// A tool must pass them all.
    views: Arc<[View]>,
    finder: Option<Arc<finder::Pair>>,
}

#[derive(Default)]
struct Shared {
    table: Mutex<Table>,
    /// Made from the table when first needed, so that registering tools one by one stays linear.
    snapshot: ArcSwapOption<Snapshot>,
    changed: watch::Sender<()>,
    /// Sources that have yet to give their first tools.
    loading: watch::Sender<usize>,
    hooks: ArcSwap<observer::Hooks>,
    notes: Mutex<VecDeque<Note>>,
    /// One for each `sequential_only` name in use. A reload keeps it, since it goes by name.
    turns: Mutex<crate::tool::KeyedLocks>,
}

impl Registry {
    /// An empty registry.
    pub fn new() -> Registry {
        Registry::default()
    }

    /// A registry of these tools. [`tools!`](crate::tools) makes a list of mixed kinds.
    pub fn from_tools<M>(tools: impl IntoIterator<Item = impl IntoTool<M>>) -> Result<Registry, Problem> {
        let registry = Registry::new();
        registry.register_all(tools).map(|()| registry)
    }

    /// Adds a tool. It replaces one of the same name from code, and hides one from any other source.
    pub fn register<M>(&self, tool: impl IntoTool<M>) -> Result<(), Problem> {
        self.register_all([tool])
    }

    /// Adds all these tools in one step, or none if one is invalid.
    pub fn register_all<M>(&self, tools: impl IntoIterator<Item = impl IntoTool<M>>) -> Result<(), Problem> {
        let tools = tools.into_iter().map(IntoTool::into_tool).collect::<Result<Vec<_>, _>>()?;
        self.change(|table| tools.into_iter().for_each(|tool| table.add_tool(tool)));
        Ok(())
    }

    /// Adds every function in the program that is marked `#[tool(auto)]`.
    pub fn register_auto(&self) -> Result<(), Problem> {
        self.register_all(marked::automatic())
    }

    /// Removes the tool that holds `name`, and returns it. A tool that it hid takes its place.
    pub fn unregister(&self, name: &str) -> Option<AnyTool> {
        self.change(|table| table.remove_tool(name))
    }

    /// Adds a named group of tools in one step, in place of any that code added under the same id.
    pub fn add_provider<M>(&self, provider: impl IntoProvider<M>) -> Result<(), Problem> {
        let provider = provider.into_provider()?;
        self.change(|table| table.set_provider(Scope::CODE, provider, Rank::Code));
        Ok(())
    }

    /// Removes a group that [`add_provider`](Registry::add_provider) added, and says whether there was one.
    pub fn remove_provider(&self, id: &str) -> bool {
        self.change(|table| table.remove_provider(Scope::CODE, id))
    }

    /// The ids of all providers, plugins and servers included.
    pub fn providers(&self) -> Vec<String> {
        lock(&self.shared.table).providers()
    }

    /// The tool that a call to `name` would run.
    pub fn get(&self, name: &str) -> Option<AnyTool> {
        let of_pair = self.finder.iter().flat_map(|pair| pair.tools()).find(|tool| tool.name() == name);
        of_pair.or(self.snapshot().tools.get(name).filter(|tool| self.allows(tool))).cloned()
    }

    /// Whether a call to `name` would find a tool.
    pub fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The tools to offer a model, in the order of registration. A folder's are in the order of
    /// its plugins' ids.
    pub fn tools(&self) -> Vec<AnyTool> {
        self.listed(&self.snapshot()).cloned().collect()
    }

    /// The names of [`tools`](Registry::tools).
    pub fn names(&self) -> Vec<String> {
        self.listed(&self.snapshot()).map(|tool| tool.name().to_owned()).collect()
    }

    /// The number of [`tools`](Registry::tools).
    pub fn len(&self) -> usize {
        self.listed(&self.snapshot()).count()
    }

    /// Whether there are no [`tools`](Registry::tools).
    pub fn is_empty(&self) -> bool {
        self.listed(&self.snapshot()).next().is_none()
    }

    /// A handle that lists and runs only what `view` allows, and still follows every change. A view
    /// of a view allows what both do.
    ///
    /// All else is shared: registering, removing, observers, approval and the result cache act on
    /// the whole registry, whichever handle sets them.
    #[must_use = "the handle that it is called on still allows every tool"]
    pub fn view(&self, view: View) -> Registry {
        let views = self.views.iter().cloned().chain([view]).collect();
        let narrowed = Registry { shared: self.shared.clone(), views, finder: None };
        if self.finder.is_some() { narrowed.with_search() } else { narrowed }
    }

    /// Every tool that a call could reach, those that search leaves unlisted included.
    pub(crate) fn callable(&self) -> Vec<AnyTool> {
        let snapshot = self.snapshot();
        let allowed = snapshot.tools.values().filter(|tool| self.allows(tool));
        allowed.chain(self.finder.iter().flat_map(|pair| pair.tools())).cloned().collect()
    }

    /// The name of every tool, whether or not this handle allows it.
    pub(crate) fn every_name(&self) -> Vec<String> {
        self.snapshot().tools.keys().cloned().collect()
    }

    /// A name space for one folder's or one server's providers.
    pub(crate) fn new_scope(&self) -> Scope {
        lock(&self.shared.table).new_scope()
    }

    /// Removes a scope's providers, and takes no more for it.
    #[cfg(feature = "mcp")]
    pub(crate) fn close_scope(&self, scope: Scope) {
        self.change(|table| table.close_scope(scope));
    }

    /// Says where a scope's providers come from, and whether anyone still keeps them current. A scope
    /// that nobody keeps is closed if its place has a kept or a later one, or its old grants could win.
    pub(crate) fn set_origin(&self, scope: Scope, place: &Path, is_kept: bool) {
        self.change(|table| table.set_origin(scope, place, is_kept));
    }

    /// Replaces and removes providers of one scope, all in one step.
    pub(crate) fn update(&self, scope: Scope, set: Vec<(Provider, Rank)>, remove: &[String]) {
        self.change(|table| {
            if !table.is_open(scope) {
                return;
            }
            for id in remove {
                table.remove_provider(scope, id);
            }
            set.into_iter().for_each(|(provider, rank)| table.set_provider(scope, provider, rank));
        });
    }

    fn allows(&self, tool: &AnyTool) -> bool {
        !tool.definition().traits.disabled && self.views.iter().all(|view| view.allows(tool.definition()))
    }

    fn listed<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a AnyTool> {
        let is_offered = |tool: &AnyTool| match &self.finder {
            Some(pair) => {
                tool.definition().traits.is_core && pair.tools().all(|own| own.name() != tool.name())
            }
            None => true,
        };
        let own = snapshot.tools.values().filter(move |tool| self.allows(tool) && is_offered(tool));
        own.chain(self.finder.iter().flat_map(|pair| pair.tools()))
    }

    fn snapshot(&self) -> Arc<Snapshot> {
        self.shared.snapshot.load_full().unwrap_or_else(|| {
            // Stored under the lock, so that no change can come between making and storing it.
            let table = lock(&self.shared.table);
            let snapshot = self.shared.snapshot.load_full().unwrap_or_else(|| Arc::new(table.snapshot()));
            self.shared.snapshot.store(Some(snapshot.clone()));
            snapshot
        })
    }

    fn change<T>(&self, change: impl FnOnce(&mut Table) -> T) -> T {
        let mut table = lock(&self.shared.table);
        let outcome = change(&mut table);
        let (notes, retired) = table.take_effects();
        let stale = self.shared.snapshot.swap(None);
        drop(table);
        // A tool's destructor is an embedder's code, and may use the registry.
        drop((stale, retired));
        self.shared.changed.send_replace(());
        notes.into_iter().for_each(|note| self.publish(note));
        outcome
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registry").field(&self.names()).finish()
    }
}
