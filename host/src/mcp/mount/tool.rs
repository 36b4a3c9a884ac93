//! One call to a mounted server.

use std::sync::Arc;

use rmcp::model::{CallToolRequest, CallToolRequestParams, ErrorCode, RequestMetaObject, ServerResult};
use rmcp::service::{PeerRequestOptions, RequestHandle};
use rmcp::{RoleClient, ServiceError};
use serde_json::Value;

use super::link::Link;
use super::tap::Listener;
use super::{Target, child, outcome, remote};
use crate::mcp::{digest_hex, keys};
use crate::tool::{BoxFuture, Context, Error, ErrorKind, Execute, Executed, text};

pub struct MountedTool {
    pub link: Arc<Link>,
    /// The server's name for it, before any prefix.
    pub name: String,
}

impl Execute for MountedTool {
    fn execute<'a>(
        &'a self,
        arguments: Value,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Executed, Error>> {
        Box::pin(async move {
            let Link { mount, calls, recheck, .. } = &*self.link;
            let _running = calls.token();
            let Ok(answer) = tokio::time::timeout(mount.timeout, self.send(arguments, context)).await else {
                recheck.notify_one();
                return Err(Error::timed_out(mount.timeout));
            };
            outcome::read(serde_json::to_value(answer?)?, mount.max_output, context).map(Executed::from)
        })
    }

    fn max_arguments(&self) -> usize {
        self.link.mount.max_arguments
    }
}

impl MountedTool {
    async fn send(&self, arguments: Value, context: &Context) -> Result<ServerResult, Error> {
        let peer = self.link.peer.load_full().ok_or_else(|| self.unavailable("is not running"))?;
        let mut params = CallToolRequestParams::new(self.name.clone());
        if let Value::Object(arguments) = arguments {
            params.arguments = Some(arguments);
        }
        let listening = Arc::new(context.clone());
        let mut request = CallToolRequest::new(params);
        request.extensions.insert::<Listener>(Arc::downgrade(&listening));

        let options = PeerRequestOptions::no_options().with_meta(self.meta(context));
        let sent = peer.send_request_with_option(request.into(), options).await;
        let mut pending = Pending(Some(sent.map_err(|_| {
            self.link.recheck.notify_one();
            self.unavailable("is not running")
        })?));
        pending.answer().await.map_err(|error| self.failure(error))
    }

    fn meta(&self, context: &Context) -> RequestMetaObject {
        let mut meta = RequestMetaObject::new();
        if let Some(session) = context.session().filter(|session| !session.is_empty()) {
            let session = match self.link.mount.target {
                Target::Command(_) => session.to_owned(),
                // The server has other clients, whose sessions may have the same names.
                Target::Url(_) => digest_hex(&format!("{}{session}", self.link.salt)),
            };
            meta.insert(keys::SESSION.into(), session.into());
        }
        if context.turn() > 0 {
            meta.insert(keys::TURN.into(), context.turn().into());
        }
        if !context.metadata().is_empty() {
            meta.insert(keys::METADATA.into(), context.metadata().clone().into());
        }
        meta
    }

    fn failure(&self, error: ServiceError) -> Error {
        let too_large = || Error::too_large("the output", self.link.mount.max_output);
        match error {
            ServiceError::McpError(error) => {
                let kind = match error.code {
                    child::TOO_LARGE => return too_large(),
                    child::MALFORMED => ErrorKind::InvalidOutput,
                    ErrorCode::INVALID_PARAMS => ErrorKind::InvalidArguments,
                    _ => ErrorKind::ToolError,
                };
                Error::new(kind, text::clip(&error.message, 4096))
            }
            ServiceError::TransportSend(error) if remote::is_too_large(&*error.error) => too_large(),
            error => {
                if let ServiceError::TransportSend(error) = error {
                    self.link.log.write(&format!("a call failed: {}", remote::explain(&*error.error)));
                }
                self.link.recheck.notify_one();
                self.unavailable("gave no answer; the call may or may not have run")
            }
        }
    }

    fn unavailable(&self, cause: &str) -> Error {
        Error::new(
            ErrorKind::Unavailable,
            format_args!("the server `{}` {cause}", text::one_line(&self.link.id, 80)),
        )
    }
}

/// Tells the server to stop work on a request that is dropped before its answer.
struct Pending(Option<RequestHandle<RoleClient>>);

impl Pending {
    async fn answer(&mut self) -> Result<ServerResult, ServiceError> {
        let Some(request) = &mut self.0 else { return Err(ServiceError::TransportClosed) };
        let answer = (&mut request.rx).await;
        self.0 = None;
        answer.unwrap_or(Err(ServiceError::TransportClosed))
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        if let (Some(request), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(request.cancel(None));
        }
    }
}
