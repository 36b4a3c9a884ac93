//! Wraps a transport to handle the server's notifications in the order in which they arrive. rmcp
//! spawns a task for each, so progress could be reordered, or be delivered after the result.

// Revision 2026-07-28 deprecates logging but still supports it.
#![expect(deprecated)]

use std::collections::HashMap;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage, ProgressToken, ServerJsonRpcMessage,
    ServerNotification,
};
use rmcp::transport::Transport;

use super::log::MAX_LINE;
use super::shared::Shared;
use crate::tool::{Context, text};

/// The context that receives a call's progress. It travels in the request's extensions, and is weak so
/// that no progress is reported after the call has ended.
pub type Listener = std::sync::Weak<Context>;

pub struct Tap<T> {
    inner: T,
    shared: Arc<Shared>,
    listeners: HashMap<ProgressToken, Listener>,
}

impl<T> Tap<T> {
    pub fn new(inner: T, shared: &Arc<Shared>) -> Tap<T> {
        Tap { inner, shared: shared.clone(), listeners: HashMap::new() }
    }

    fn handle(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ProgressNotification(progress) => {
                let progress = &progress.params;
                let listener = self.listeners.get(&progress.progress_token);
                if let Some(context) = listener.and_then(Listener::upgrade) {
                    let message = progress.message.as_deref().map(|message| text::clip(message, MAX_LINE));
                    context.progress(progress.progress, progress.total, message.as_deref());
                }
            }
            // A log message does not identify its call, and a guess could leak it to another session.
            ServerNotification::LoggingMessageNotification(line) => match line.params.data.as_str() {
                Some(line) => self.shared.log.write(line),
                None => self.shared.log.write(&line.params.data.to_string()),
            },
            ServerNotification::ToolListChangedNotification(_) => self.shared.recheck.notify_one(),
            _ => {}
        }
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        if let JsonRpcMessage::Request(sent) = &message {
            self.listeners.retain(|_, listener| listener.strong_count() > 0);
            let listener = sent.request.extensions().get::<Listener>().cloned();
            self.listeners.extend(sent.request.get_meta().get_progress_token().zip(listener));
        }
        self.inner.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        let message = self.inner.receive().await?;
        if let JsonRpcMessage::Notification(received) = &message {
            self.handle(&received.notification);
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
