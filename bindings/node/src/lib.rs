//! The npm package's addon, which only passes JSON text. `lib/native.ts` documents it.

use std::sync::Arc;
use std::time::Duration;

use napi::bindgen_prelude::Function;
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi::{Error, Result, Status};
use napi_derive::napi;
use toolcrib_bindings::serde_json::json;
use toolcrib_bindings::{Message, Value};

fn text(Message(kind, value): Message) -> String {
    format!("[\"{kind}\",{value}]")
}

/// The error's text is a message.
fn refusal(failure: Message) -> Error {
    Error::from_reason(text(failure))
}

fn parse(json: &str) -> Result<Value> {
    toolcrib_bindings::parse_json(json).map_err(|error| {
        refusal(Message("invalid", json!(format!("a value cannot be sent as JSON: {error}"))))
    })
}

#[napi]
pub struct Handle(toolcrib_bindings::Handle);

#[napi]
impl Handle {
    #[napi(constructor)]
    pub fn new() -> Result<Handle> {
        toolcrib_bindings::Handle::new().map(Handle).map_err(refusal)
    }

    #[napi]
    pub fn view(&self, filter: String) -> Result<Handle> {
        self.0.view(&parse(&filter)?).map(Handle).map_err(refusal)
    }

    #[napi]
    pub fn query(&self, query: String) -> Result<String> {
        self.0.query(&parse(&query)?).map(|answer| answer.to_string()).map_err(refusal)
    }

    #[napi]
    pub fn start(&self, work: String) -> Result<Job> {
        self.0.start(&parse(&work)?).map(Job).map_err(refusal)
    }

    /// The arguments stay text, so that another thread parses them.
    #[napi]
    pub fn call(&self, name: String, arguments: String, options: String) -> Result<Job> {
        self.0.call(name, arguments.into(), &parse(&options)?).map(Job).map_err(refusal)
    }

    #[napi]
    pub fn close(&self) -> Job {
        Job(self.0.close())
    }
}

/// Calls a function on the event loop, from any thread. It does not keep the process alive.
#[napi]
pub struct Bell(Arc<ThreadsafeFunction<u32, (), u32, Status, false, true>>);

#[napi]
impl Bell {
    #[napi(constructor)]
    pub fn new(on_ring: Function<u32, ()>) -> Result<Bell> {
        Ok(Bell(Arc::new(on_ring.build_threadsafe_function().weak::<true>().build()?)))
    }
}

#[napi]
pub struct Job(toolcrib_bindings::Job);

#[napi]
impl Job {
    #[napi]
    pub fn take(&self, bell: &Bell, ticket: u32) -> Option<String> {
        let on_ring = bell.0.clone();
        // A call fails only if the loop is gone.
        self.0.take(move || _ = on_ring.call(ticket, ThreadsafeFunctionCallMode::NonBlocking)).map(text)
    }

    #[napi]
    pub fn wait(&self, milliseconds: u32) -> Option<String> {
        self.0.wait(Duration::from_millis(milliseconds.into())).map(text)
    }

    #[napi]
    pub fn answer(&self, number: u32, answer: String) -> Result<()> {
        self.0.answer(number, parse(&answer)?);
        Ok(())
    }

    #[napi]
    pub fn add_event(&self, event: String) -> Result<()> {
        self.0.add_event(parse(&event)?);
        Ok(())
    }

    #[napi]
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

#[napi]
pub fn take_log() -> String {
    toolcrib_bindings::take_log().to_string()
}

#[napi]
pub fn run_compile_worker() {
    toolcrib_bindings::run_compile_worker()
}
