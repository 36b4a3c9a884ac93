//! An in-memory host for native tests. Each thread, and so each test, has its own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value;

use super::{Cause, HostError};
use crate::http::{Request, Response};
use crate::log::Level;
use crate::tools::{CallError, Definition};
use crate::{Context, Output, State};

type Values = BTreeMap<String, Vec<u8>>;
type Server = dyn Fn(Request) -> Result<Response, String>;
type Tool = dyn Fn(Value) -> Result<Output, CallError>;

/// Something that a tool sent to the host during a call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Sent {
    Event(Value),
    Progress { done: f64, total: Option<f64>, message: Option<String> },
    Log(Level, String),
}

pub struct FakeHost {
    pub context: Context,
    pub sent: Vec<Sent>,
    pub server: Option<Rc<Server>>,
    /// The stored values, keyed by session. The key `None` is the plugin's scope.
    pub state: BTreeMap<Option<String>, Values>,
    pub tools: BTreeMap<String, (Definition, Rc<Tool>)>,
}

thread_local! {
    pub static HOST: RefCell<FakeHost> = RefCell::new(FakeHost {
        context: Context { call_id: "test".into(), session: Some("test".into()), ..Context::default() },
        sent: Vec::new(),
        server: None,
        state: BTreeMap::new(),
        tools: BTreeMap::new(),
    });
}

pub fn current() -> Context {
    HOST.with_borrow(|host| host.context.clone())
}

fn record(sent: Sent) {
    HOST.with_borrow_mut(|host| host.sent.push(sent));
}

pub fn emit(event: Value) {
    record(Sent::Event(event));
}

pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    record(Sent::Progress { done, total, message: message.map(str::to_owned) });
}

pub fn log(level: Level, message: &str) {
    record(Sent::Log(level, message.to_owned()));
}

pub fn send(request: Request) -> Result<Response, HostError> {
    let answer = match HOST.with_borrow(|host| host.server.clone()) {
        Some(server) => server(request),
        None => Err("a native test has no network: answer requests with testing::on_http".into()),
    };
    answer.map_err(|message| HostError { cause: cause_of(&message), message })
}

pub use std::env::temp_dir;

pub fn millis_left() -> u64 {
    u64::MAX
}

pub fn fuel_left() -> u64 {
    u64::MAX
}

/// Recognises the real host's wording, so that a test can give a tool either failure.
fn cause_of(message: &str) -> Cause {
    if message.starts_with("request denied") {
        Cause::Denied
    } else if message.starts_with("the request timed out") {
        Cause::Timeout
    } else {
        Cause::Other
    }
}

fn with_values<T>(scope: State, action: impl FnOnce(&mut Values) -> T) -> Result<T, String> {
    HOST.with_borrow_mut(|host| {
        let session = match scope {
            State::Session => Some(host.context.session.clone().ok_or("this call has no session")?),
            State::Plugin => None,
        };
        Ok(action(host.state.entry(session).or_default()))
    })
}

pub fn get(scope: State, key: &str) -> Result<Option<Vec<u8>>, String> {
    with_values(scope, |values| values.get(key).cloned())
}

pub fn set(scope: State, key: &str, value: &[u8]) -> Result<(), String> {
    with_values(scope, |values| drop(values.insert(key.to_owned(), value.to_vec())))
}

pub fn delete(scope: State, key: &str) -> Result<(), String> {
    with_values(scope, |values| drop(values.remove(key)))
}

pub fn keys(scope: State, prefix: &str) -> Result<Vec<String>, String> {
    with_values(scope, |values| values.keys().filter(|key| key.starts_with(prefix)).cloned().collect())
}
