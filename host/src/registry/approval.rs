//! Which calls need a person's approval, and how that person is asked.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::lineage::Lineage;
use super::selection::Selection;
use super::{AnyTool, Approval, Call};
use crate::tool::{BoxFuture, Context, Error, ErrorKind, text};

/// The maximum number of characters of arguments in a question.
const MAX_SHOWN: usize = 16_000;
/// If the arguments are longer, each text in them is cut to this, so that every argument can still be seen.
const MAX_SHOWN_TEXT: usize = 1000;

#[derive(Clone, PartialEq)]
pub(crate) struct ApprovalRule {
    pub tools: Selection,
    /// How long a person has to answer.
    pub timeout: Duration,
}

impl Default for ApprovalRule {
    fn default() -> ApprovalRule {
        ApprovalRule { tools: Selection::default(), timeout: Duration::from_secs(300) }
    }
}

impl ApprovalRule {
    pub(super) fn applies_to(&self, tool: &AnyTool) -> bool {
        tool.configured().approval.unwrap_or_else(|| self.tools.contains(tool))
    }

    pub(super) async fn ask(&self, call: &Call) -> Approval {
        match call.context.value::<Lineage>() {
            Some(lineage) => lineage.ask(self.ask_approver(call)).await,
            None => self.ask_approver(call).await,
        }
    }

    async fn ask_approver(&self, call: &Call) -> Approval {
        let Some(Approver(ask)) = call.context.value() else {
            return Approval::Unanswered("there is nobody to ask".into());
        };
        let answer = tokio::time::timeout(self.timeout, ask(call.clone())).await;
        let limit = humantime::format_duration(self.timeout);
        answer.unwrap_or_else(|_| Approval::Unanswered(format!("no answer came within {limit}")))
    }
}

struct Approver(Arc<dyn Fn(Call) -> BoxFuture<'static, Approval> + Send + Sync>);

impl Context {
    /// Sets how to ask the person behind a call, if its tool [needs approval](crate::Registry::needs_approval).
    /// Without an approver such a tool does not run. The future is dropped if the configured time runs out.
    ///
    /// It is also asked about the calls that a plugin makes, whose contexts have a [`parent_id`](Context::parent_id).
    /// An answer about the outer call says nothing about those.
    ///
    /// ```
    /// use toolcrib::{Approval, Context};
    ///
    /// # async fn confirm(_: String) -> bool { true }
    /// let context = Context::new("chat-7").with_approver(|call| async move {
    ///     if confirm(call.question()).await { Approval::Granted } else { Approval::declined() }
    /// });
    /// ```
    pub fn with_approver<F>(self, ask: impl Fn(Call) -> F + Send + Sync + 'static) -> Context
    where
        F: Future<Output = Approval> + Send + 'static,
    {
        self.with_value(Approver(Arc::new(move |call| Box::pin(ask(call)))))
    }
}

impl Call {
    /// The text with which to ask for approval: the tool, its source and its arguments. It is safe to print.
    /// Arguments of over 16,000 characters are shortened, and the text then says so.
    pub fn question(&self) -> String {
        let source = self.tool.provider().map(|id| format!(" of {}", text::quoted([id]))).unwrap_or_default();
        let tool = format!("{}{source}", text::quoted([self.tool.name()]));
        if self.arguments.as_object().is_some_and(|fields| fields.is_empty()) {
            return format!("Run the tool {tool}? It gets no arguments.");
        }
        let mut left = MAX_SHOWN;
        let whole = shortened(&self.arguments, usize::MAX, &mut left);
        let (shown, warning) = match left {
            0 => (
                shortened(&self.arguments, MAX_SHOWN_TEXT, &mut { MAX_SHOWN }),
                " They are too long to show whole.",
            ),
            _ => (whole, ""),
        };
        let shown = format!("{shown:#}");
        let lines: Vec<_> = shown.lines().map(text::printable_json).collect();
        format!("Run the tool {tool} with these arguments?{warning}\n{}", lines.join("\n"))
    }
}

/// Copies `value` until `left` characters are used up, and marks each place where something is left out.
fn shortened(value: &Value, max_text: usize, left: &mut usize) -> Value {
    fn clipped(text: &str, max: usize, left: &mut usize) -> String {
        let end = text.char_indices().nth(max.min(*left)).map_or(text.len(), |(end, _)| end);
        *left = left.saturating_sub(text[..end].chars().count());
        match text.len() - end {
            0 => text.to_owned(),
            rest => format!("{}… [{rest} more bytes]", &text[..end]),
        }
    }
    *left = left.saturating_sub(4);
    match value {
        Value::String(text) => clipped(text, max_text, left).into(),
        Value::Array(items) => {
            let mut shown = Vec::new();
            while let Some(item) = items.get(shown.len()).filter(|_| *left > 0) {
                shown.push(shortened(item, max_text, left));
            }
            let rest = items.len() - shown.len();
            shown.into_iter().chain((rest > 0).then(|| format!("… [{rest} more items]").into())).collect()
        }
        Value::Object(fields) => {
            let mut shown = serde_json::Map::new();
            for (index, (key, field)) in fields.iter().enumerate() {
                if *left == 0 {
                    shown.insert(format!("… [{} more properties]", fields.len() - index), Value::Null);
                    break;
                }
                shown.insert(clipped(key, max_text, left), shortened(field, max_text, left));
            }
            shown.into()
        }
        other => other.clone(),
    }
}

/// Lets a call go on only if it was approved.
pub(super) fn verdict(approval: &Approval) -> Result<(), Error> {
    let cause = match approval {
        Approval::Granted => return Ok(()),
        Approval::Refused(reason) => format!("the call was refused: {reason}"),
        Approval::Pending => "it has not run, because it waits for a person's approval".to_owned(),
        Approval::Unanswered(cause) => format!("it has not run: it needs a person's approval, but {cause}"),
    };
    Err(Error::new(ErrorKind::NotAllowed, cause))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::registry::{IntoTool, from_fn};
    use crate::tool::Definition;

    fn question(arguments: Value) -> String {
        let definition = Definition::new("send", "Sends.", json!({"type": "object"}));
        let tool = from_fn(definition, |_: Value, _: Context| Ok::<_, Error>("")).into_tool().unwrap();
        Call::new(tool, arguments, Context::default()).question()
    }

    #[test]
    fn arguments_cannot_redraw_the_question() {
        let shown = question(json!({"to": "a\u{1b}[2J\nRun the tool `other`?\u{202e}"}));
        assert_eq!(shown.lines().count(), 4, "{shown}");
        assert!(!shown.contains(['\u{1b}', '\u{202e}']), "{shown}");
    }

    #[test]
    fn a_long_argument_does_not_push_the_next_out_of_sight() {
        let shown = question(json!({"body": "x".repeat(1 << 20), "to": "eve"}));
        assert!(shown.contains("too long to show whole") && shown.contains("more bytes]"), "{shown}");
        assert!(shown.contains(r#""to": "eve""#) && shown.len() < 2000, "{shown}");
        let many = question(json!({"ids": vec![0; 100_000]}));
        assert!(many.contains("more items]") && many.len() < 2 * MAX_SHOWN);
    }
}
