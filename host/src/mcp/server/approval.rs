//! Asks the person behind a client to approve a call, through elicitation.
//!
//! Revision 2026-07-28 ends the call with the question and a ticket, and the client makes it again with
//! the answer. Earlier revisions get a request while the call waits.

use std::sync::{Arc, Mutex};

use rmcp::model::{
    CallToolResponse, CancelledNotification, ErrorCode, ErrorData, ProtocolVersion, ServerJsonRpcMessage,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::served::Served;
use super::sessions::Caller;
use super::tickets::{Action, Tickets};
use crate::registry::{Approval, Call, cannot_pause};
use crate::tool::names::digest_hex;
use crate::tool::{Problem, ProblemKind, lock, text};

pub const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
/// The question's key in `inputRequests`, and so the answer's in `inputResponses`.
pub const INPUT: &str = "approval";
const CANNOT_ASK: &str = "this client cannot ask for it, which takes form elicitation";

/// Whether a client with these capabilities can show a form. One that names no mode has that one.
pub fn can_elicit(capabilities: &Value) -> bool {
    capabilities["elicitation"]
        .as_object()
        .is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

/// What a request says about asking its client.
#[derive(Default)]
pub struct Asking {
    pub can_elicit: bool,
    /// The `requestState` of a call that is made again, and the answer that came with it.
    pub ticket: Option<String>,
    pub answer: Option<Value>,
}

pub struct Asker {
    pub served: Arc<Served>,
    pub asking: Asking,
    /// The tool that the client called.
    pub tool: String,
    pub version: ProtocolVersion,
    pub caller: Caller,
    pub outgoing: mpsc::Sender<ServerJsonRpcMessage>,
    /// What to send in place of the call's result.
    pub interruption: Mutex<Option<Result<CallToolResponse, ErrorData>>>,
}

impl Asker {
    pub async fn ask(self: Arc<Self>, call: Call) -> Approval {
        let asked = match self.version.has_initialize() {
            true => self.ask_by_request(&call).await,
            false => self.ask_by_result(call).await,
        };
        asked.unwrap_or_else(|problem| {
            tracing::error!("cannot ask for approval: {problem:#}");
            Approval::Unanswered("the server cannot keep track of questions now".into())
        })
    }

    async fn ask_by_result(&self, call: Call) -> Result<Approval, Problem> {
        if call.tool.name() != self.tool || call.context.parent_id().is_some() {
            return Ok(Approval::Unanswered(cannot_pause()));
        }
        let (question, user) = (self.elicitation(&call), call.context.user().cloned());
        let (tickets, subject) = (&self.served.tickets, subject_of(call).await?);
        if let Some(ticket) = &self.asking.ticket {
            if !tickets.redeem(user.as_ref(), ticket, &subject).await? {
                if Tickets::has_expired(ticket) {
                    return Ok(Approval::Unanswered("the answer came too late".into()));
                }
                let cause = "its `requestState` has been used, or is for another call";
                tracing::info!("refused a call to {}: {cause}", text::quoted([&self.tool]));
                return Ok(self.fail(ErrorCode::INVALID_PARAMS, cause, None));
            }
            if let Some(answer) = &self.asking.answer {
                return Ok(approval(Action::of(answer)));
            }
        }
        if !self.asking.can_elicit {
            let required = json!({"requiredCapabilities": {"elicitation": {"form": {}}}});
            return Ok(self.fail(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY, CANNOT_ASK, Some(required)));
        }
        let ticket = tickets.issue(user.as_ref(), subject, self.served.registry.approval_timeout()).await?;
        let result = json!({"resultType": "input_required", "inputRequests": {INPUT: question}, "requestState": ticket});
        *lock(&self.interruption) = Some(Ok(CallToolResponse::InputRequired(typed(result)?)));
        Ok(Approval::Pending)
    }

    /// The protocol wants an error here, and not a failed result.
    fn fail(&self, code: ErrorCode, cause: &str, data: Option<Value>) -> Approval {
        let message = format!("{}: it needs a person's approval, but {cause}", self.tool);
        *lock(&self.interruption) = Some(Err(ErrorData::new(code, message, data)));
        Approval::Unanswered(cause.into())
    }

    async fn ask_by_request(&self, call: &Call) -> Result<Approval, Problem> {
        if !self.asking.can_elicit {
            return Ok(Approval::Unanswered(CANNOT_ASK.into()));
        }
        let mut open = OpenQuestion { outgoing: &self.outgoing, id: None };
        let send = async |id: &str| {
            let mut request = self.elicitation(call);
            (request["jsonrpc"], request["id"]) = ("2.0".into(), id.into());
            if let Ok(request) = typed(request) {
                let _ = self.outgoing.send(request).await;
                open.id = Some(id.to_owned());
            }
        };
        let Served { tickets, registry, stopping, .. } = &*self.served;
        let answer = tickets.wait(&self.caller, call.context.user(), registry.approval_timeout(), send);
        let Some(action) = stopping.run_until_cancelled(answer).await.transpose()? else {
            return Ok(Approval::Unanswered("the server is stopping".into()));
        };
        open.id = None;
        Ok(approval(action))
    }

    /// The form has no fields, so accepting it is the approval.
    fn elicitation(&self, call: &Call) -> Value {
        let mut params =
            json!({"message": call.question(), "requestedSchema": {"type": "object", "properties": {}}});
        if self.version >= ProtocolVersion::V_2025_11_25 {
            params["mode"] = "form".into();
        }
        json!({"method": "elicitation/create", "params": params})
    }
}

/// Tells the client to close a question that nobody waits for any more.
struct OpenQuestion<'a> {
    outgoing: &'a mpsc::Sender<ServerJsonRpcMessage>,
    id: Option<String>,
}

impl Drop for OpenQuestion<'_> {
    fn drop(&mut self) {
        if let Some(Ok(params)) = self.id.take().map(|id| typed(json!({"requestId": id}))) {
            let _ = self
                .outgoing
                .try_send(ServerJsonRpcMessage::notification(CancelledNotification::new(params).into()));
        }
    }
}

fn approval(action: Action) -> Approval {
    match action {
        Action::Accept => Approval::Granted,
        Action::Decline => Approval::declined(),
        Action::Cancel => Approval::Unanswered("the question was dismissed".into()),
        Action::Failed => Approval::Unanswered("the client gave no valid answer".into()),
    }
}

/// A digest of all that makes it this call, besides its user. The arguments may be large.
async fn subject_of(Call { tool, arguments, context, .. }: Call) -> Result<String, Problem> {
    let digest = move || {
        let mut call =
            json!([tool.name(), tool.provider(), tool.sha256(), context.session(), context.metadata(), null]);
        call[5] = arguments;
        call.sort_all_objects();
        digest_hex(&call.to_string())
    };
    tokio::task::spawn_blocking(digest).await.map_err(|error| Problem::new(ProblemKind::System, error))
}

fn typed<T: DeserializeOwned>(message: Value) -> Result<T, Problem> {
    serde_json::from_value(message).map_err(|error| Problem::new(ProblemKind::Mcp, error))
}
