//! The registry with native tools.

mod batches;
mod cache;
mod calling;
mod hidden_arguments;
mod kinds;
mod listing;
mod observers;
mod search;
mod traits;

use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot};
use toolcrib::{Context, Definition, Error, Output, Registry, Tool, Value, from_async_fn, json};

use crate::support::soon;

fn defined(name: &str, traits: Value) -> Definition {
    Definition::new(name, "A tool.", json!({"type": "object"})).with_traits(traits).unwrap()
}

/// A tool that answers with `text`.
fn saying(name: &str, text: &'static str) -> impl Tool + use<> {
    from_async_fn(defined(name, json!({})), move |_: Value, _| async move { Ok(text) })
}

/// A tool whose data is its arguments.
pub fn echo(definition: Definition) -> impl Tool {
    from_async_fn(definition, |arguments: Value, _| async { Ok(arguments) })
}

async fn call(registry: &Registry, name: &str, arguments: Value) -> Result<Output, Error> {
    soon(registry.call(name, arguments, &Context::new("chat"))).await
}

/// Calls a tool with no arguments, and returns its message.
async fn said(registry: &Registry, name: &str) -> String {
    call(registry, name, json!({})).await.unwrap().message.unwrap()
}

/// Lines that callbacks write and a test reads.
#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<String>>>);

impl Log {
    fn push(&self, line: impl ToString) {
        self.0.lock().unwrap().push(line.to_string());
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// Makes tools whose calls run until the test lets them end.
struct Gate {
    arrive: mpsc::UnboundedSender<Held>,
    arrivals: mpsc::UnboundedReceiver<Held>,
}

/// A running call. It ends when this is dropped.
struct Held {
    id: String,
    release: oneshot::Sender<()>,
}

impl Gate {
    fn new() -> Gate {
        let (arrive, arrivals) = mpsc::unbounded_channel();
        Gate { arrive, arrivals }
    }

    fn tool(&self, name: &str, traits: Value) -> impl Tool + use<> {
        let arrive = self.arrive.clone();
        from_async_fn(defined(name, traits), move |_: Value, context| {
            let (release, released) = oneshot::channel();
            let _ = arrive.send(Held { id: context.call_id().to_owned(), release });
            async {
                let _ = released.await;
                Ok("released")
            }
        })
    }

    async fn next(&mut self) -> Held {
        soon(self.arrivals.recv()).await.unwrap()
    }

    /// Waits for these calls to start, and checks that no other call does. On a single-threaded runtime,
    /// yielding runs every task that is ready, so this needs no timer.
    async fn only(&mut self, ids: &[&str]) -> Vec<Held> {
        let mut held = Vec::new();
        while held.len() < ids.len() {
            held.push(self.next().await);
        }
        for _ in 0..32 {
            tokio::task::yield_now().await;
        }
        held.extend(std::iter::from_fn(|| self.arrivals.try_recv().ok()));
        held.sort_by(|a, b| a.id.cmp(&b.id));
        assert_eq!(held.iter().map(|call| &call.id).collect::<Vec<_>>(), ids);
        held
    }
}
