//! The answers that one client has yet to read. While they are too many, its calls do not start.

use tokio::sync::watch;

/// The limit, in bytes, on the transport's buffer and on large answers.
pub(crate) const MAX_BACKLOG: usize = 32 << 20;

#[derive(Clone, Default)]
pub(crate) struct Backlog(watch::Sender<Unread>);

#[derive(Default)]
struct Unread {
    /// The bytes of large answers, from the end of their calls until they have been written.
    answers: usize,
    is_buffer_full: bool,
}

impl Unread {
    fn is_full(&self) -> bool {
        self.is_buffer_full || self.answers >= MAX_BACKLOG
    }
}

impl Backlog {
    #[cfg(feature = "mcp")]
    pub fn set_buffer_full(&self, is_full: bool) {
        self.change(|unread| unread.is_buffer_full = is_full);
    }

    pub(super) fn change_answers(&self, change: impl FnOnce(usize) -> usize) {
        self.change(|unread| unread.answers = change(unread.answers));
    }

    pub(super) fn is_full(&self) -> bool {
        self.0.borrow().is_full()
    }

    pub(super) async fn room(&self) {
        drop(self.0.subscribe().wait_for(|unread| !unread.is_full()).await);
    }

    fn change(&self, change: impl FnOnce(&mut Unread)) {
        self.0.send_if_modified(|unread| {
            let was_full = unread.is_full();
            change(unread);
            was_full != unread.is_full()
        });
    }
}
