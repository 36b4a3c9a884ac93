//! The conversion of anything that can be registered into an [`AnyTool`].

use std::sync::Arc;

use super::AnyTool;
use crate::tool::{Problem, Tool};

/// Anything that a registry accepts as a tool: a function marked [`#[tool]`](macro@crate::tool), a
/// [`Tool`], or an [`AnyTool`].
///
/// `Marker` only keeps the implementations apart, and is always inferred.
#[diagnostic::on_unimplemented(
    note = "mark a function with #[tool], wrap a closure in `from_fn`, or implement `Tool`"
)]
pub trait IntoTool<Marker> {
    /// Checks the definition and compiles its schemas.
    ///
    /// # Errors
    /// [`Definition`](crate::ProblemKind::Definition) if the tool's name, description, schemas or traits
    /// are invalid or exceed a limit, or if a function is not marked with `#[tool]`.
    fn into_tool(self) -> Result<AnyTool, Problem>;
}

impl<T: Tool> IntoTool<()> for T {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        AnyTool::new(self.definition(), Arc::new(self))
    }
}

impl IntoTool<AnyTool> for AnyTool {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        Ok(self)
    }
}

impl IntoTool<Problem> for Result<AnyTool, Problem> {
    fn into_tool(self) -> Result<AnyTool, Problem> {
        self
    }
}

/// A list of tools of mixed kinds, for [`Registry::from_tools`](crate::Registry::from_tools),
/// [`Registry::register_all`](crate::Registry::register_all) and [`Provider::new`](crate::Provider::new).
///
/// ```
/// use toolcrib::{Registry, tool, tools};
///
/// /// Shouts.
/// #[tool]
/// fn shout(text: &str) -> String { text.to_uppercase() }
///
/// /// Answers.
/// #[tool]
/// async fn ping() -> &'static str { "pong" }
///
/// assert_eq!(Registry::from_tools(tools![shout, ping])?.names(), ["shout", "ping"]);
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[macro_export]
macro_rules! tools {
    ($($tool:expr),+ $(,)?) => { [$($crate::IntoTool::into_tool($tool)),+] };
}
