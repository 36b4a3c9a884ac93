//! Groups of tools that are added and removed together.

use std::sync::Arc;

use super::{AnyTool, IntoTool};
use crate::tool::{Problem, ProblemKind};

/// A named group of tools that is added, replaced and removed as one.
///
/// `#[tool]` on an `impl` block makes one from a type's `&self` methods:
///
/// ```
/// use toolcrib::{Registry, tool};
///
/// struct Shop {
///     stock: u32,
/// }
///
/// #[tool(name = "shop")]
/// impl Shop {
///     /// Counts the items in stock.
///     #[tool(read_only)]
///     async fn stock(&self) -> u32 {
///         self.stock
///     }
/// }
///
/// let registry = Registry::new();
/// registry.add_provider(Shop { stock: 3 })?;
/// assert_eq!(registry.providers(), ["shop"]);
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug)]
pub struct Provider {
    pub(super) id: Arc<str>,
    pub(super) tools: Vec<AnyTool>,
}

impl Provider {
    /// Creates a group of these tools.
    ///
    /// # Errors
    /// [`Definition`](crate::ProblemKind::Definition) if the id is empty or a tool is invalid.
    pub fn new<M>(
        id: impl AsRef<str>,
        tools: impl IntoIterator<Item = impl IntoTool<M>>,
    ) -> Result<Provider, Problem> {
        if id.as_ref().trim().is_empty() {
            return Err(Problem::new(ProblemKind::Definition, "a provider has an empty id"));
        }
        let tools = tools.into_iter().map(IntoTool::into_tool).collect::<Result<_, _>>()?;
        Ok(Provider { id: id.as_ref().into(), tools })
    }

    /// The group's name.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Its tools.
    pub fn tools(&self) -> &[AnyTool] {
        &self.tools
    }
}

/// What [`Registry::add_provider`](crate::Registry::add_provider) takes: a [`Provider`], a
/// [`Plugin`](crate::Plugin), or a value (or an `Arc` of one) whose `impl` block is marked `#[tool]`.
///
/// `Marker` only keeps the implementations apart, and is always inferred.
pub trait IntoProvider<Marker> {
    /// Converts the value into a provider.
    ///
    /// # Errors
    /// [`Definition`](crate::ProblemKind::Definition) if the provider's id is empty or one of its tools
    /// is invalid.
    fn into_provider(self) -> Result<Provider, Problem>;
}

impl IntoProvider<Provider> for Provider {
    fn into_provider(self) -> Result<Provider, Problem> {
        Ok(self)
    }
}
