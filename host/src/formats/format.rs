//! The trait that each provider's format implements.

use serde_json::Value;

use super::Declarations;
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::{BoxFuture, Context, Problem};

/// How one provider declares tools, requests calls and receives their results.
///
/// A format keeps no state, so one value serves any number of registries and conversations.
///
/// ```
/// use toolcrib::formats::{Anthropic, Format};
/// use toolcrib::{Context, Registry, json};
///
/// # #[tokio::main] async fn main() -> Result<(), toolcrib::Problem> {
/// # let registry = Registry::new();
/// let format = Anthropic::default();
/// let reply = json!({"content": [{"type": "tool_use", "id": "toolu_1", "name": "now", "input": {}}]});
///
/// // These three steps are what `dispatch` does.
/// let calls = format.calls(&registry, &reply)?;
/// let results = registry.batch(calls, &Context::new("chat-7")).in_order().await;
/// let message = format.results_for(&registry, &reply, &results);
/// assert_eq!(message["content"][0]["tool_use_id"], "toolu_1");
/// # Ok(()) }
/// ```
pub trait Format: Send + Sync {
    /// Declares the tools that `registry` lists, with each schema in the provider's dialect.
    fn tools(&self, registry: &Registry) -> Declarations;

    /// Reads the calls in a model's reply, and converts aliases back to the registry's names.
    ///
    /// `reply` is the provider's whole response, its message, or its list of calls or blocks. Prefer the
    /// whole response, which says why the model stopped. A call that must not run then gets arguments that
    /// always fail, so that it still has a result. Calls to a toolset or a namespace are left out.
    ///
    /// # Errors
    /// [`Format`](crate::ProblemKind::Format) if `reply` has any other shape, is from another provider,
    /// or reports the provider's own failure. An unknown name or invalid arguments are not an error here:
    /// running the call reports them.
    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem>;

    /// Writes the results as the message to send back to the model. Each format documents its shape.
    fn results(&self, registry: &Registry, results: &[ToolResult]) -> Value;

    /// Like [`results`](Format::results), for the `reply` that made the calls. It can tell a format which
    /// model will read them.
    fn results_for(&self, registry: &Registry, _reply: &Value, results: &[ToolResult]) -> Value {
        self.results(registry, results)
    }

    /// Runs the [`calls`](Format::calls) in `reply` as one [batch](Registry::batch), and returns their
    /// [`results`](Format::results) in order. If there are no calls, its list of results is empty.
    ///
    /// # Errors
    /// As for [`calls`](Format::calls). A call that fails is reported in its result.
    fn dispatch<'a>(
        &'a self,
        registry: &'a Registry,
        reply: &'a Value,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Value, Problem>> {
        Box::pin(async move {
            let results = registry.batch(self.calls(registry, reply)?, context).in_order().await;
            Ok(self.results_for(registry, reply, &results))
        })
    }
}
