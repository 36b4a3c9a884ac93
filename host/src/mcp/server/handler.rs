//! The MCP methods, as rmcp's `ServerHandler`. rmcp itself negotiates the revision, checks each
//! request's version and manages subscriptions.

// Revision 2026-07-28 deprecates logging but still supports it.
#![expect(deprecated)]

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CustomNotification, DiscoverResult, ErrorData,
    InitializeRequestParams, InitializeResult, JsonRpcMessage, ListToolsResult, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig, SetLevelRequestParams, SubscriptionFilter, Tool,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{RoleServer, ServerHandler};
use serde_json::json;
use tokio::sync::mpsc;

use super::approval::{self, Asking};
use super::call::{self, Request};
use super::exchange::Exchange;
use super::listing;
use super::served::Served;
use super::sessions::{Caller, Sessions};
use crate::admission::{Account, Party};
use crate::registry::{Changes, Registry};
use crate::tool::{TraceParent, User};

#[derive(Clone)]
pub struct Handler {
    pub served: Arc<Served>,
    pub sessions: Arc<Sessions>,
    /// The default caller. An HTTP request carries its own, in its extensions.
    pub caller: Caller,
}

impl Handler {
    pub fn new(served: Served, caller: Caller) -> Handler {
        Handler { served: Arc::new(served), sessions: Arc::default(), caller }
    }

    fn caller(&self, context: &RequestContext<RoleServer>) -> Caller {
        extension::<Sender>(context).map_or(&self.caller, |sender| &sender.caller).clone()
    }
}

/// What an HTTP request's headers say about who sent it.
#[derive(Clone)]
pub struct Sender {
    pub caller: Caller,
    pub user: Option<User>,
    pub session_name: Option<String>,
    pub trace: Option<TraceParent>,
}

fn user(context: &RequestContext<RoleServer>) -> Option<&User> {
    extension::<Sender>(context)?.user.as_ref()
}

/// Finds what either transport has added to a request.
fn extension<T: Send + Sync + 'static>(context: &RequestContext<RoleServer>) -> Option<&T> {
    context.extensions.get().or_else(|| context.extensions.get::<http::request::Parts>()?.extensions.get())
}

/// Marks a request whose answer must be one JSON message, with no notification before it.
#[derive(Clone)]
pub struct WithoutNotifications;

/// The changes to the tools since a `subscriptions/listen` request arrived. The transport creates it,
/// because rmcp acknowledges the request before it calls `listen`, and a change between the two must
/// not be lost.
#[derive(Clone)]
pub struct Subscription(Arc<tokio::sync::Mutex<Changes>>);

impl Subscription {
    pub const METHOD: &str = "subscriptions/listen";

    pub fn from_now(registry: &Registry) -> Subscription {
        Subscription(Arc::new(registry.subscribe().into()))
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_logging().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.build()).with_server_info(crate::mcp::ids::identity())
    }

    async fn initialize(
        &self,
        mut request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut result = self.negotiate_initialize(&request)?;
        result.instructions = self.served.instructions(user(&context)).await;
        request.protocol_version = result.protocol_version.clone();
        context.peer.set_peer_info(request);
        Ok(result)
    }

    async fn discover(&self, context: RequestContext<RoleServer>) -> Result<DiscoverResult, ErrorData> {
        let mut info = self.get_info();
        info.instructions = self.served.instructions(user(&context)).await;
        Ok(DiscoverResult::from_server_info(self.supported_protocol_versions().into_owned(), info))
    }

    async fn set_level(
        &self,
        request: SetLevelRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<(), ErrorData> {
        self.sessions.set_level(&self.caller(&context), call::minimum_level(request.level));
        Ok(())
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        context.ct.run_until_cancelled(self.served.wait_for_all()).await;
        let registry = self.served.registry_for(user(&context));
        if let Some(lack) = registry.lack_of_roles() {
            tracing::info!("{lack}");
        }
        let (tools, are_capped) = (registry.tools(), registry.caps_results());
        let cursor = request.and_then(|request| request.cursor);
        let party = match user(&context) {
            Some(user) => Party::new(user.id(), "tools/list"),
            None => Party::new(self.caller(&context), "tools/list"),
        };
        let (account, size) = (Account::of(party), listing::page_size(&tools));
        let page = async {
            let mut charge = account.memory();
            charge.resize(size).await?;
            extension::<Exchange>(&context).cloned().unwrap_or_default().hold(charge);
            account.work(size, move || listing::page(&tools, cursor.as_deref(), are_capped)).await
        };
        page.await.map_err(|error| {
            ErrorData::internal_error(error.to_string(), Some(json!({"kind": error.kind().as_str()})))
        })?
    }

    // rmcp reads only the schema, to check `Mcp-Param-*` headers against the arguments.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        Some(Tool::new(name.to_owned(), "", listing::input_schema(&self.served.registry.get(name)?)))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let caller = self.caller(&context);
        let _tracked = self.sessions.track(&caller, &context.id, &context.ct);
        let takes_notifications = extension::<WithoutNotifications>(&context).is_none();
        let exchange = extension::<Exchange>(&context).cloned().unwrap_or_default();
        let request = Request {
            id: context.id.clone(),
            exchange: exchange.clone(),
            user: user(&context).cloned(),
            session_name: extension::<Sender>(&context).and_then(|sender| sender.session_name.clone()),
            trace: extension::<Sender>(&context).and_then(|sender| sender.trace.clone()),
            asking: Asking {
                can_elicit: takes_notifications
                    && matches!(caller, Caller::Identified { can_elicit: true, .. }),
                ticket: request.request_state,
                answer: request.input_responses.and_then(|mut answers| answers.remove(approval::INPUT)),
            },
            name: request.name.into_owned(),
            arguments: request.arguments.unwrap_or_default().into(),
            version: context.protocol_version().unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE),
            meta: context.meta,
            session_level: self.sessions.level(&caller),
            caller,
        };
        let (outgoing, mut queued) = mpsc::channel(call::MAX_QUEUED);
        // `outgoing` may never close, because a native tool can keep its context. This channel does.
        let (done, mut is_done) = tokio::sync::oneshot::channel::<()>();
        let run = async {
            let _done = done;
            request.run(&self.served, outgoing).await
        };
        let forward = async {
            loop {
                let message = tokio::select! {
                    biased;
                    message = queued.recv() => message,
                    _ = &mut is_done => None,
                };
                let notification = match message {
                    Some(JsonRpcMessage::Notification(message)) => message.notification,
                    // rmcp would give a request an id of its own, by which no replica could find this call.
                    Some(request) => {
                        let request = serde_json::to_vec(&request).unwrap_or_default();
                        CustomNotification::new(exchange.stand_in_for(request.into()), None).into()
                    }
                    None => return,
                };
                if takes_notifications {
                    let _ = context.peer.send_notification(notification).await;
                }
            }
        };
        match context.ct.run_until_cancelled(async { tokio::join!(run, forward).0 }).await {
            Some(result) => result,
            None => Err(ErrorData::internal_error("the call was cancelled", None)),
        }
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp narrows it to the capabilities above.
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let subscription = extension(context.request_context()).cloned();
        let Subscription(changes) =
            subscription.unwrap_or_else(|| Subscription::from_now(&self.served.registry));
        let notify = async {
            let mut changes = changes.lock().await;
            loop {
                changes.next().await;
                // This fails, harmlessly, if the client's filter does not include tool changes.
                let _ = context.sink().notify_tool_list_changed().await;
            }
        };
        tokio::select! {
            () = context.cancelled() => {}
            () = self.served.stopping.cancelled() => {}
            () = notify => {}
        }
        Ok(())
    }
}
