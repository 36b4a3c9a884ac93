//! A server's notifications, taken as they arrive. rmcp gives each to a task of its own, where
//! progress would lose its order and fall behind the result.

// Revision 2026-07-28 deprecates logging, and keeps it.
#![expect(deprecated)]

use std::collections::HashMap;
use std::sync::Arc;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, GetExtensions, GetMeta, JsonRpcMessage, ProgressToken, ServerJsonRpcMessage,
    ServerNotification,
};
use rmcp::transport::Transport;

use super::link::Link;
use super::log::MAX_LINE;
use crate::tool::{Context, text};

/// Goes with a call, in its extensions. It is weak so that nothing reaches a caller who has left.
pub type Listener = std::sync::Weak<Context>;

pub struct Tap<T> {
    inner: T,
    link: Arc<Link>,
    listeners: HashMap<ProgressToken, Listener>,
}

impl<T> Tap<T> {
    pub fn new(inner: T, link: &Arc<Link>) -> Tap<T> {
        Tap { inner, link: link.clone(), listeners: HashMap::new() }
    }

    fn hear(&self, notification: &ServerNotification) {
        match notification {
            ServerNotification::ProgressNotification(progress) => {
                let progress = &progress.params;
                let listener = self.listeners.get(&progress.progress_token);
                if let Some(context) = listener.and_then(Listener::upgrade) {
                    let message = progress.message.as_deref().map(|message| text::clip(message, MAX_LINE));
                    context.progress(progress.progress, progress.total, message.as_deref());
                }
            }
            // Nothing says which call a line is about, and to guess could show it to another session.
            ServerNotification::LoggingMessageNotification(line) => match line.params.data.as_str() {
                Some(line) => self.link.log.write(line),
                None => self.link.log.write(&line.params.data.to_string()),
            },
            ServerNotification::ToolListChangedNotification(_) => self.link.recheck.notify_one(),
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
            self.hear(&received.notification);
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
