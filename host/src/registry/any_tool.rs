//! A tool of any kind, in the form that the registry stores.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value};

use super::arguments::Checks;
use crate::tool::{Definition, Execute, Problem};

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
}

struct Inner {
    /// Unique to this version of this tool, within the process.
    version: u64,
    definition: Definition,
    executor: Arc<dyn Execute>,
    /// Values that the operator gave for hidden arguments.
    configured: Map<String, Value>,
    checks: OnceLock<Box<Result<Checks, Problem>>>,
}

impl AnyTool {
    /// Checks the definition and compiles its schemas.
    pub(crate) fn new(definition: Definition, executor: Arc<dyn Execute>) -> Result<AnyTool, Problem> {
        AnyTool::build(definition, executor, Map::new()).checked()
    }

    /// For a definition that [`AnyTool::check`] has validated. Its schemas are compiled on the first
    /// call, so an idle plugin uses no memory for validators.
    pub(crate) fn already_checked(definition: Definition, executor: Arc<dyn Execute>) -> AnyTool {
        AnyTool::build(definition, executor, Map::new())
    }

    /// Validates a definition and its schemas, without keeping the compiled schemas.
    pub(crate) fn check(definition: &Definition) -> Result<(), Problem> {
        definition.check()?;
        Checks::compile(definition, &Map::new()).map(drop)
    }

    /// The same executor with another definition. `arguments` are further values for hidden arguments.
    pub(super) fn redefined(
        &self,
        definition: Definition,
        arguments: &Map<String, Value>,
    ) -> Result<AnyTool, Problem> {
        let configured =
            self.inner.configured.iter().chain(arguments).map(|(k, v)| (k.clone(), v.clone())).collect();
        AnyTool::build(definition, self.inner.executor.clone(), configured).checked()
    }

    fn build(definition: Definition, executor: Arc<dyn Execute>, configured: Map<String, Value>) -> AnyTool {
        static VERSIONS: AtomicU64 = AtomicU64::new(0);
        let version = VERSIONS.fetch_add(1, Ordering::Relaxed);
        AnyTool {
            inner: Arc::new(Inner { version, definition, executor, configured, checks: OnceLock::new() }),
            provider: None,
        }
    }

    fn checked(self) -> Result<AnyTool, Problem> {
        self.definition().check()?;
        self.checks().map_err(Problem::clone)?;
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
        AnyTool { provider, ..self }
    }

    pub(crate) fn version(&self) -> u64 {
        self.inner.version
    }

    pub(super) fn executor(&self) -> &dyn Execute {
        &*self.inner.executor
    }

    pub(super) fn checks(&self) -> Result<&Checks, &Problem> {
        let Inner { checks, definition, configured, .. } = &*self.inner;
        Result::as_ref(checks.get_or_init(|| Box::new(Checks::compile(definition, configured))))
    }
}

impl fmt::Debug for AnyTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AnyTool").field("name", &self.name()).field("provider", &self.provider()).finish()
    }
}
