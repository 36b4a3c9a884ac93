//! A tool of any kind, in the form that the registry stores.

use std::fmt;
use std::hash::Hash;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::arguments::{Checks, Configured};
use super::compiled::Slot;
use super::execute::Execute;
use crate::admission::{Account, Charge, Key, LIGHT, Party, Patience, json, rarely};
use crate::tool::{Definition, Error, ErrorKind, Problem};

/// The nanoseconds that compiling a schema takes for each byte of its memory.
const COMPILING_COST: usize = 8;

/// A tool of any kind, with a definition that has been checked. It is cheap to clone, and can be
/// registered in another registry. To run it, call a registry that contains it.
///
/// ```
/// use toolcrib::{Registry, tool};
///
/// /// Answers.
/// #[tool]
/// fn ping() -> &'static str {
///     "pong"
/// }
///
/// let tool = Registry::from_tools([ping])?.get("ping").unwrap();
/// assert_eq!(tool.definition().description, "Answers.");
/// Registry::new().register(tool)?;
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone)]
pub struct AnyTool {
    inner: Arc<Inner>,
    provider: Option<Arc<str>>,
    /// What its calls count against besides their session: its provider, or else itself.
    share: Key,
}

struct Inner {
    /// Unique to this version of this tool, within the process.
    version: u64,
    definition: Definition,
    executor: Arc<dyn Execute>,
    configured: Configured,
    checks: Arc<Slot>,
}

impl AnyTool {
    /// Checks the definition and compiles its schemas.
    pub(crate) fn new(definition: Definition, executor: Arc<dyn Execute>) -> Result<AnyTool, Problem> {
        AnyTool::build(definition, executor, Configured::default()).checked()
    }

    /// For a definition that [`AnyTool::check`] has validated. Its schemas are compiled on the first
    /// call, so an idle plugin uses no memory for validators.
    pub(crate) fn already_checked(definition: Definition, executor: Arc<dyn Execute>) -> AnyTool {
        AnyTool::build(definition, executor, Configured::default())
    }

    /// One of the registry's own tools, which no approval rule covers.
    pub(super) fn built_in(definition: Definition, executor: Arc<dyn Execute>) -> AnyTool {
        AnyTool::build(definition, executor, Configured { approval: Some(false), ..Configured::default() })
    }

    /// The built-in tool that reads the rest of a capped result.
    pub(super) fn reader(definition: Definition, executor: Arc<dyn Execute>) -> AnyTool {
        let configured = Configured { approval: Some(false), is_reader: true, ..Configured::default() };
        AnyTool::build(definition, executor, configured)
    }

    /// Validates a definition and its schemas, without keeping the compiled schemas.
    pub(crate) fn check(definition: &Definition) -> Result<(), Problem> {
        definition.check()?;
        Checks::compile(definition, &Configured::default()).map(drop)
    }

    /// The same executor with another definition. `changes` are added to what was configured before.
    pub(super) fn redefined(&self, definition: Definition, changes: Configured) -> Result<AnyTool, Problem> {
        let mut configured = self.configured().clone();
        configured.arguments.extend(changes.arguments);
        configured.own_name = configured.own_name.or(changes.own_name);
        configured.approval = changes.approval.or(configured.approval);
        AnyTool::build(definition, self.inner.executor.clone(), configured).checked()
    }

    fn build(definition: Definition, executor: Arc<dyn Execute>, configured: Configured) -> AnyTool {
        static VERSIONS: AtomicU64 = AtomicU64::new(0);
        let version = VERSIONS.fetch_add(1, Ordering::Relaxed);
        AnyTool {
            share: Key::of(&definition.name),
            inner: Arc::new(Inner { version, definition, executor, configured, checks: Arc::default() }),
            provider: None,
        }
    }

    fn checked(self) -> Result<AnyTool, Problem> {
        self.definition().check()?;
        let mut charge = self.own_account(Patience::default()).memory();
        charge.force(Checks::memory(self.definition()));
        self.compile(charge)?;
        Ok(self)
    }

    /// The name that a model calls.
    pub fn name(&self) -> &str {
        &self.inner.definition.name
    }

    /// Its name, description, schema and traits.
    pub fn definition(&self) -> &Definition {
        &self.inner.definition
    }

    /// The id of the plugin, server or other provider that it came with.
    pub fn provider(&self) -> Option<&str> {
        self.provider.as_deref()
    }

    /// Whether it runs in a sandbox. Native tools and mounted servers do not.
    pub fn is_sandboxed(&self) -> bool {
        self.inner.executor.is_sandboxed()
    }

    pub(super) fn provided_by(self, provider: Option<Arc<str>>) -> AnyTool {
        AnyTool { share: Key::of(provider.as_deref().unwrap_or(self.name())), provider, ..self }
    }

    pub(crate) fn version(&self) -> u64 {
        self.inner.version
    }

    #[cfg(any(feature = "mcp", feature = "storage"))]
    pub(crate) fn sha256(&self) -> Option<String> {
        self.executor().sha256()
    }

    pub(super) fn configured(&self) -> &Configured {
        &self.inner.configured
    }

    pub(super) fn executor(&self) -> &dyn Execute {
        &*self.inner.executor
    }

    /// The compiled schemas. If they must be compiled, `account` waits for that.
    pub(super) async fn checks(&self, account: &Account) -> Result<Arc<Checks>, Error> {
        match self.inner.checks.get() {
            Some(checks) => Ok(checks),
            None => rarely(|| self.compile_for(account)).await,
        }
    }

    async fn compile_for(&self, account: &Account) -> Result<Arc<Checks>, Error> {
        let mut latest =
            account.wait_in_line("its schemas to be compiled", self.inner.checks.latest.lock()).await?;
        if let Some(checks) = self.inner.checks.get().or_else(|| latest.upgrade()) {
            return Ok(checks);
        }
        let size: usize = Checks::schemas(self.definition()).map(|schema| json::size(schema, LIGHT)).sum();
        let tool = self.clone();
        let memory =
            account.untimed_work(size * COMPILING_COST, move || Checks::memory(tool.definition())).await?;
        let (tool, mut charge) = (self.clone(), self.own_account(self.executor().patience()).memory());
        charge.resize(memory).await?;
        let checks = account.untimed_work(memory * COMPILING_COST, move || tool.compile(charge)).await?;
        let checks = checks.map_err(|problem| Error::new(ErrorKind::Unavailable, problem.message()))?;
        *latest = Arc::downgrade(&checks);
        Ok(checks)
    }

    fn compile(&self, charge: Charge) -> Result<Arc<Checks>, Problem> {
        let mut checks = Checks::compile(self.definition(), &self.inner.configured)?;
        checks.charge = Some(charge);
        let checks = Arc::new(checks);
        self.inner.checks.fill(&checks);
        Ok(checks)
    }

    /// Compiled schemas serve every session, so they count against none.
    fn own_account(&self, patience: Patience) -> Account {
        Account::new(self.party(self.version()), patience, None)
    }

    pub(crate) fn party(&self, session: impl Hash) -> Party {
        Party { session: Key::of(session), provider: self.share }
    }
}

impl fmt::Debug for AnyTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyTool").field("name", &self.name()).field("provider", &self.provider()).finish()
    }
}
