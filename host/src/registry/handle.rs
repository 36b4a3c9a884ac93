//! [`Registry`], the public handle. Its methods for running calls are in `call` and `batch`, those about
//! users and approval are in `access`, and `subscribe` is in `changes`.

use std::fmt;
use std::future::Future;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::cache::ResultCache;
use super::catalog::Catalog;
use super::execute::Execute;
use super::finder::{self, Reach, SearchTools};
use super::hooks::{ApprovalHook, Cap};
use super::loading::{Loading, Pending};
use super::shared::Shared;
use super::table::{Rank, Scope, Snapshot};
use super::{AnyTool, Call, IntoProvider, IntoTool, Note, Observer, Provider, View, marked, prompt};
use crate::tool::{Definition, Problem, User};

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
    catalog: Catalog,
    /// Set on a handle from [`Registry::with_search`] or [`Registry::with_scripts`].
    search_tools: Option<Arc<SearchTools>>,
}

impl Registry {
    /// Creates an empty registry.
    pub fn new() -> Registry {
        Registry::default()
    }

    /// Creates a registry with these tools. [`tools!`](crate::tools) makes a list of mixed kinds.
    ///
    /// # Errors
    /// As for [`register`](Registry::register).
    pub fn from_tools<M>(tools: impl IntoIterator<Item = impl IntoTool<M>>) -> Result<Registry, Problem> {
        let registry = Registry::new();
        registry.register_all(tools).map(|()| registry)
    }

    /// Adds a tool. It replaces a tool of the same name that was registered from code, and hides one
    /// from a plugin or a server.
    ///
    /// # Errors
    /// [`Definition`](crate::ProblemKind::Definition) if the tool's name, description, schemas or traits
    /// are invalid or exceed a limit, or if a function is not marked with `#[tool]`.
    pub fn register<M>(&self, tool: impl IntoTool<M>) -> Result<(), Problem> {
        self.register_all([tool])
    }

    /// Adds all these tools atomically.
    ///
    /// # Errors
    /// As for [`register`](Registry::register). If one tool is invalid, none is added.
    pub fn register_all<M>(&self, tools: impl IntoIterator<Item = impl IntoTool<M>>) -> Result<(), Problem> {
        let tools = tools.into_iter().map(IntoTool::into_tool).collect::<Result<Vec<_>, _>>()?;
        self.shared().change(|table| tools.into_iter().for_each(|tool| table.add_tool(tool)));
        Ok(())
    }

    /// Adds every function in the program that is marked `#[tool(auto)]`.
    ///
    /// # Errors
    /// As for [`register_all`](Registry::register_all).
    pub fn register_auto(&self) -> Result<(), Problem> {
        self.register_all(marked::automatic())
    }

    /// Removes the tool named `name`, and returns it. If it was hiding another tool of that name, that
    /// tool becomes available.
    pub fn unregister(&self, name: &str) -> Option<AnyTool> {
        self.shared().change(|table| table.remove_tool(name))
    }

    /// Adds a named group of tools atomically. It replaces any group that this method added under the
    /// same id.
    ///
    /// # Errors
    /// [`Definition`](crate::ProblemKind::Definition) if the provider's id is empty or one of its tools
    /// is invalid.
    pub fn add_provider<M>(&self, provider: impl IntoProvider<M>) -> Result<(), Problem> {
        let provider = provider.into_provider()?;
        self.shared().change(|table| table.set_provider(Scope::CODE, provider, Rank::Code));
        Ok(())
    }

    /// Removes a group that [`add_provider`](Registry::add_provider) added, and returns whether there
    /// was one.
    pub fn remove_provider(&self, id: &str) -> bool {
        self.shared().change(|table| table.remove_provider(Scope::CODE, id))
    }

    /// The ids of all providers, plugins and servers included.
    pub fn providers(&self) -> Vec<String> {
        self.shared().table().providers()
    }

    /// The tool that a call to `name` would run.
    pub fn get(&self, name: &str) -> Option<AnyTool> {
        let built_in = self.search_tools().find(|tool| tool.name() == name);
        built_in.or(self.shared().snapshot().tools.get(name).filter(|tool| self.allows(tool))).cloned()
    }

    /// Whether a call to `name` would find a tool.
    pub fn contains(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    /// The tools to offer a model, in the order of registration. A folder's are in the order of
    /// its plugins' ids.
    pub fn tools(&self) -> Vec<AnyTool> {
        self.listed(&self.shared().snapshot()).cloned().collect()
    }

    /// The names of [`tools`](Registry::tools).
    pub fn names(&self) -> Vec<String> {
        self.listed(&self.shared().snapshot()).map(|tool| tool.name().to_owned()).collect()
    }

    /// The number of [`tools`](Registry::tools).
    pub fn len(&self) -> usize {
        self.listed(&self.shared().snapshot()).count()
    }

    /// Whether there are no [`tools`](Registry::tools).
    pub fn is_empty(&self) -> bool {
        self.listed(&self.shared().snapshot()).next().is_none()
    }

    /// Returns a handle that lists and runs only the tools that `view` allows, and still sees later
    /// changes. A view of a view allows only the tools that both allow.
    ///
    /// Everything else is shared: registering, removing, observers, approval and the result cache act on
    /// the whole registry, whichever handle sets them.
    #[must_use = "the handle that it is called on still allows every tool"]
    pub fn view(&self, view: View) -> Registry {
        let narrowed = Registry { catalog: self.catalog.narrowed(view), search_tools: None };
        match &self.search_tools {
            Some(search) => narrowed.reaching_by(search.reach),
            None => narrowed,
        }
    }

    /// Returns a handle that lists only the tools of `user`'s roles, and makes every call as that user. A
    /// change to the roles in the configuration holds from the next listing or call.
    ///
    /// The handle stays this user's. A call or a further `for_user` with the same id can add secrets and claims, but no
    /// role, and one with another id gets no tool.
    ///
    /// ```
    /// use toolcrib::formats::{Format, OpenAi};
    /// use toolcrib::{Registry, User};
    ///
    /// # let registry = Registry::new();
    /// let adas = registry.for_user(User::new("ada").with_roles(["staff"]));
    /// let declarations = OpenAi::default().tools(&adas);
    /// ```
    #[must_use = "the handle that it is called on still has no user"]
    pub fn for_user(&self, user: impl Into<User>) -> Registry {
        Registry { catalog: self.catalog.for_user(user.into()), search_tools: self.search_tools.clone() }
    }

    /// The user of a handle from [`for_user`](Registry::for_user).
    pub fn user(&self) -> Option<&User> {
        self.catalog.user.as_ref()
    }

    /// Returns up to `limit` tools for a task, the best first. They are ranked by their names,
    /// descriptions and routing hints. A tool that shares no word with `query` is left out.
    pub fn search(&self, query: &str, limit: usize) -> Vec<AnyTool> {
        self.catalog.search(query, limit)
    }

    /// Returns a handle that lists only the `is_core` tools, plus `find_tools` and `call_tool`. Through
    /// those two a model reaches every other allowed tool, even one that is added later.
    #[must_use]
    pub fn with_search(&self) -> Registry {
        self.reaching_by(Reach::CallTool)
    }

    /// Returns a handle that lists only the `is_core` tools, `find_tools`, and the tools with the capability
    /// `script`, such as `run_python`. A model reaches the rest from its scripts.
    ///
    /// It also lists `call_tool` while some tool is out of a script's reach, because the script's plugin is not
    /// [granted](crate::Grants::call) it or because it needs approval.
    #[must_use]
    pub fn with_scripts(&self) -> Registry {
        self.reaching_by(Reach::Scripts)
    }

    fn reaching_by(&self, reach: Reach) -> Registry {
        let search_tools = Some(Arc::new(SearchTools::new(self.catalog.clone(), reach)));
        Registry { catalog: self.catalog.clone(), search_tools }
    }

    /// The listed tools' instructions under the header `[ACTIVE TOOLS & USAGE RULES]`, one line for
    /// each tool that has any. It is empty if none has.
    pub fn prompt(&self) -> String {
        self.prompt_under("[ACTIVE TOOLS & USAGE RULES]")
    }

    /// Like [`prompt`](Registry::prompt), with a header of your choice.
    pub fn prompt_under(&self, header: &str) -> String {
        prompt::block(header, &self.tools())
    }

    /// Waits until each folder has been scanned once, and each mounted server has answered or failed once.
    pub async fn ready(&self) {
        self.shared().ready().await;
    }

    /// Like [`ready`](Registry::ready), but waits only for the plugins and servers that could supply
    /// the tool `name`, as far as their `prefix` and `only` show.
    ///
    /// Once there is such a tool, it waits only for a source that would win the name. Unless that
    /// source's settings mention the name, it waits for at most 2 s.
    pub async fn ready_for(&self, name: &str) {
        self.shared().ready_for(name).await;
    }

    /// The latest 1,024 notes about name conflicts, the oldest first.
    pub fn notes(&self) -> Vec<Note> {
        self.shared().notes()
    }

    /// Calls `callback` with each of the current [`notes`](Registry::notes), and then with each new one.
    pub fn on_note(&self, callback: impl Fn(&Note) + Send + Sync + 'static) {
        self.shared().on_note(Arc::new(callback));
    }

    /// Turns on the result cache for tools that are both `read_only` and `idempotent`, and not
    /// `no_cache`. It keeps up to about `max_bytes` of results, each for `lifetime`.
    ///
    /// A result is reused only for calls by the same user in the same session, to the same version of the tool, with the
    /// same hidden arguments. A call with no session is never cached, nor is one to a plugin that may call tools.
    pub fn cache_results(&self, max_bytes: usize, lifetime: Duration) {
        let cache = Arc::new(ResultCache::new(max_bytes, lifetime));
        self.shared().edit_hooks(|hooks| hooks.cache = Some(cache.clone()));
    }

    /// Adds an observer of every call, whichever handle the call is made through.
    pub fn observe(&self, observer: impl Observer) {
        let observer: Arc<dyn Observer> = Arc::new(observer);
        self.shared().edit_hooks(|hooks| hooks.observers.push(observer.clone()));
    }

    /// Asks `hook` before each call runs, whichever handle the call is made through. If it returns an
    /// error, the call fails as `not-allowed` and the model reads the reason. If there are several
    /// hooks, all must approve. They are asked before any [person](crate::Context::with_approver) is, and do not
    /// stand in for one.
    ///
    /// ```
    /// toolcrib::Registry::new().require_approval(|call| async move {
    ///     if call.tool.definition().traits.read_only { Ok(()) } else { Err("this agent only reads".into()) }
    /// });
    /// ```
    pub fn require_approval<F>(&self, hook: impl Fn(Call) -> F + Send + Sync + 'static)
    where
        F: Future<Output = Result<(), String>> + Send + 'static,
    {
        let hook: ApprovalHook = Arc::new(move |call| Box::pin(hook(call)));
        self.shared().edit_hooks(|hooks| hooks.approvals.push(hook.clone()));
    }

    /// Like [`Registry::observe`], for an observer that [`Registry::stop_observing`] will remove. One that
    /// `only_counts` gets null in place of the arguments, unless another observer reads them.
    #[cfg(any(feature = "mcp", feature = "storage"))]
    pub(crate) fn observe_shared<O: Observer>(&self, observer: &Arc<O>, only_counts: bool) {
        self.shared().edit_hooks(|hooks| {
            hooks.observers.push(observer.clone());
            hooks.counters += usize::from(only_counts);
        });
    }

    /// Undoes [`Registry::observe_shared`].
    #[cfg(any(feature = "mcp", feature = "storage"))]
    pub(crate) fn stop_observing<O: Observer>(&self, observer: &Arc<O>, only_counts: bool) {
        self.shared().edit_hooks(|hooks| {
            hooks.observers.retain(|other| !std::ptr::addr_eq(Arc::as_ptr(other), Arc::as_ptr(observer)));
            hooks.counters -= usize::from(only_counts);
        });
    }

    /// Deletes the state of a session that has ended, from the store of every tool, in any view.
    #[cfg(feature = "mcp")]
    pub(crate) async fn end_session(&self, session: &str) -> Result<(), Problem> {
        let snapshot = self.shared().snapshot();
        let tools = snapshot.tools.values();
        let stores: std::collections::HashMap<_, _> =
            tools.filter_map(|tool| tool.executor().end_session(session)).collect();
        futures_util::future::join_all(stores.into_values()).await.into_iter().collect()
    }

    /// Sets the cap on results, with the tool that reads the rest of them, or removes both.
    pub(crate) fn set_cap(&self, reader: Definition, cap: Option<Arc<impl Cap + Execute>>) {
        self.shared().change(|table| match &cap {
            Some(cap) => table.add_tool(AnyTool::reader(reader, cap.clone())),
            None if self.caps_results() => drop(table.remove_tool(&reader.name)),
            None => {}
        });
        self.shared().edit_hooks(|hooks| hooks.cap = cap.clone().map(|cap| cap as _));
    }

    pub(crate) fn caps_results(&self) -> bool {
        self.shared().hooks().cap.is_some()
    }

    /// Undoes [`Registry::with_search`].
    pub(crate) fn without_search(&self) -> Registry {
        Registry { catalog: self.catalog.clone(), search_tools: None }
    }

    /// Makes [`Registry::ready`] wait until the returned value is dropped.
    pub(crate) fn begin_loading(&self, pending: Pending) -> Loading {
        self.shared().begin_loading(pending)
    }

    /// Every tool that a call could reach, including those that [`Registry::with_search`] does not list.
    pub(crate) fn callable(&self) -> Vec<AnyTool> {
        let snapshot = self.shared().snapshot();
        let allowed = snapshot.tools.values().filter(|tool| self.allows(tool));
        allowed.chain(self.search_tools()).cloned().collect()
    }

    /// The name of every tool, whether or not this handle allows it.
    pub(crate) fn all_names(&self) -> Vec<String> {
        self.shared().snapshot().tools.keys().cloned().collect()
    }

    /// Creates a namespace for the providers of one folder or one server.
    pub(crate) fn new_scope(&self) -> Scope {
        self.shared().table().new_scope()
    }

    /// Removes a scope's providers. Later updates to the scope are ignored.
    #[cfg(feature = "mcp")]
    pub(crate) fn close_scope(&self, scope: Scope) {
        self.shared().change(|table| table.close_scope(scope));
    }

    /// Records the folder that a scope's providers come from, and whether it is still watched. An
    /// unwatched scope is closed if the same folder has a watched scope or a newer one. Otherwise its
    /// tools, with their outdated grants, could win their names.
    pub(crate) fn set_origin(&self, scope: Scope, folder: &Path, is_watched: bool) {
        self.shared().change(|table| table.set_origin(scope, folder, is_watched));
    }

    /// Replaces and removes providers of one scope, atomically.
    pub(crate) fn update(&self, scope: Scope, set: Vec<(Provider, Rank)>, remove: &[String]) {
        self.shared().change(|table| {
            if !table.is_open(scope) {
                return;
            }
            for id in remove {
                table.remove_provider(scope, id);
            }
            for (provider, rank) in set {
                table.set_provider(scope, provider, rank);
            }
        });
    }

    pub(super) fn shared(&self) -> &Shared {
        &self.catalog.shared
    }

    pub(super) fn allows(&self, tool: &AnyTool) -> bool {
        self.catalog.allows(tool)
    }

    /// The tools to offer a model.
    pub(super) fn listed<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = &'a AnyTool> {
        let search = self.search_tools.as_deref();
        let is_offered = move |tool: &&AnyTool| search.is_none_or(|search| search.offers(tool));
        let registered = snapshot.tools.values().filter(|tool| self.allows(tool)).filter(is_offered);
        let is_needed = |tool: &&AnyTool| tool.name() != finder::CALL || self.needs_call_tool(snapshot);
        registered.chain(self.search_tools().filter(is_needed))
    }

    /// Whether a model could not reach every tool without `call_tool`. Not every client can be asked for approval
    /// in the middle of a script.
    fn needs_call_tool(&self, snapshot: &Snapshot) -> bool {
        let Some(search) = self.search_tools.as_ref().filter(|search| search.reach == Reach::Scripts) else {
            return true;
        };
        let allowed = snapshot.tools.values().filter(|tool| self.allows(tool));
        let (offered, others): (Vec<_>, Vec<_>) = allowed.partition(|tool| search.offers(tool));
        let scripts = offered.into_iter().filter(|tool| finder::runs_scripts(tool));
        let (grants, hooks) =
            (Vec::from_iter(scripts.flat_map(|tool| tool.executor().calls())), self.shared().hooks());
        others.iter().any(|tool| {
            hooks.approval_rule.applies_to(tool) || !grants.iter().any(|grant| grant.matches(tool))
        })
    }

    /// Whether `name` is `call_tool`, and this handle offers that tool.
    pub(super) fn is_call_tool(&self, name: &str) -> bool {
        self.search_tools.is_some() && name == finder::CALL
    }

    /// `find_tools` and `call_tool`, if this handle offers them.
    fn search_tools(&self) -> impl Iterator<Item = &AnyTool> {
        self.search_tools.iter().flat_map(|search| search.tools())
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Registry").field(&self.names()).finish()
    }
}
