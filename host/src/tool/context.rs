//! What a call knows about its caller, and how it sends events to the client.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value};

use super::user::User;

type Emitter = Arc<dyn Fn(&str, Event) -> Result<(), Box<dyn std::error::Error + Send + Sync>> + Send + Sync>;

/// The caller's user, session, metadata and event handler. It is cheap to clone, and one context can serve
/// every call in a conversation's turn.
///
/// ```
/// use toolcrib::Context;
///
/// struct Account(u64);
///
/// let context = Context::new("chat-7")
///     .with_user("ada")
///     .with_turn(3)
///     .with_metadata("phase", "planning")
///     .with_value(Account(42))
///     .with_emitter(|call_id, event| Ok(println!("{call_id}: {event:?}")));
/// assert_eq!(context.value::<Account>().unwrap().0, 42);
/// ```
#[derive(Clone, Default)]
pub struct Context {
    shared: Arc<Shared>,
    // These are set for each call, which then need not copy the rest.
    call_id: Option<Arc<str>>,
    user: Option<User>,
}

/// Whose turns and share of the budget a call uses. All of a user's sessions have one share.
#[derive(Clone, Copy, Hash)]
pub(crate) enum Owner<'a> {
    User(&'a str),
    Session(Option<&'a str>),
}

#[derive(Clone, Default)]
struct Shared {
    session: Option<String>,
    turn: u32,
    metadata: Map<String, Value>,
    arguments: Map<String, Value>,
    values: http::Extensions,
    timeout: Option<Duration>,
    emitter: Option<Emitter>,
    trace: Option<TraceParent>,
    parent_id: Option<Arc<str>>,
    wants_whole_results: bool,
}

/// A span to continue from, as the two headers of W3C Trace Context.
#[derive(Clone)]
pub(crate) struct TraceParent {
    pub parent: String,
    pub state: String,
}

impl TraceParent {
    pub const PARENT: &str = "traceparent";
    pub const STATE: &str = "tracestate";

    /// The names and values, which are the same in headers and in `_meta`.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [(Self::PARENT, &*self.parent), (Self::STATE, &self.state)]
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
    }
}

/// Something that a tool sends to the client while it runs. The model does not see it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A JSON object for the client's user interface.
    Client(Value),
    /// The call's progress.
    #[non_exhaustive]
    Progress {
        /// The work done, in the tool's own unit.
        done: f64,
        /// The total amount of work, if it is known.
        total: Option<f64>,
        /// What is happening.
        message: Option<String>,
    },
    /// A line of the tool's log.
    #[non_exhaustive]
    Log {
        /// Its severity.
        level: Level,
        /// The text.
        message: String,
    },
}

/// The severity of a log message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Level {
    /// Detail for the tool's author.
    Debug,
    /// Routine information.
    Info,
    /// Something is wrong, but the call continues.
    Warn,
    /// Something failed.
    Error,
}

impl Context {
    /// Creates a context for `session`. Session state and cached results are kept separately for each
    /// session. `Context::default()` has no session.
    pub fn new(session: impl Into<String>) -> Context {
        Context::default().with(|shared| shared.session = Some(session.into()))
    }

    /// Says who is calling. The session is then one of this user's own.
    pub fn with_user(self, user: impl Into<User>) -> Context {
        Context { user: Some(user.into()), ..self }
    }

    /// Sets the conversation's turn.
    pub fn with_turn(self, turn: u32) -> Context {
        self.with(|shared| shared.turn = turn)
    }

    /// Sets the call's id. Without one, an observer or the registry supplies it.
    pub fn with_call_id(self, id: impl AsRef<str>) -> Context {
        Context { call_id: Some(id.as_ref().into()), ..self }
    }

    /// Adds metadata. Every tool can read it, plugins included.
    pub fn with_metadata(self, key: impl Into<String>, value: impl Into<Value>) -> Context {
        self.with(|shared| drop(shared.metadata.insert(key.into(), value.into())))
    }

    /// Supplies an argument to every tool whose `model_schema` hides one of this name.
    pub fn with_argument(self, name: impl Into<String>, value: impl Into<Value>) -> Context {
        self.with(|shared| drop(shared.arguments.insert(name.into(), value.into())))
    }

    /// Adds a value that native tools can ask for by its type.
    pub fn with_value<T: Send + Sync + 'static>(self, value: T) -> Context {
        self.with(|shared| drop(shared.values.insert(Arc::new(value))))
    }

    /// Gives each call a deadline, whatever kind of tool it runs. A plugin's own limit still applies.
    /// Time spent waiting for approval or saving state does not count.
    pub fn with_timeout(self, timeout: Duration) -> Context {
        self.with(|shared| shared.timeout = Some(timeout))
    }

    /// Exempts the calls from a [`ResultCap`](crate::ResultCap), because a program reads their results and not a model.
    pub fn with_whole_results(self) -> Context {
        self.with(|shared| shared.wants_whole_results = true)
    }

    /// Makes each call's span a child of the one in these W3C headers, if traces are on. `tracestate` may be
    /// empty. An invalid `traceparent` starts a new trace.
    pub fn with_trace_parent(self, traceparent: impl Into<String>, tracestate: impl Into<String>) -> Context {
        let trace = TraceParent { parent: traceparent.into(), state: tracestate.into() };
        self.with(|shared| shared.trace = Some(trace))
    }

    /// Sends each event, with its call's id, to `emitter`, which must not block. Its error or
    /// panic is logged and never fails a call.
    pub fn with_emitter(
        self,
        emitter: impl Fn(&str, Event) -> Result<(), Box<dyn std::error::Error + Send + Sync>>
        + Send
        + Sync
        + 'static,
    ) -> Context {
        self.with(|shared| shared.emitter = Some(Arc::new(emitter)))
    }

    fn with(mut self, change: impl FnOnce(&mut Shared)) -> Context {
        change(Arc::make_mut(&mut self.shared));
        self
    }

    /// The session, if there is one.
    pub fn session(&self) -> Option<&str> {
        self.shared.session.as_deref()
    }

    /// Who is calling, if that is known.
    pub fn user(&self) -> Option<&User> {
        self.user.as_ref()
    }

    /// The conversation's turn.
    pub fn turn(&self) -> u32 {
        self.shared.turn
    }

    /// The call's id. Outside a call it is empty unless one was set.
    pub fn call_id(&self) -> &str {
        self.call_id.as_deref().unwrap_or_default()
    }

    /// For a call that a plugin makes, the id of the call that the plugin is running.
    pub fn parent_id(&self) -> Option<&str> {
        self.shared.parent_id.as_deref()
    }

    /// The embedder's metadata.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.shared.metadata
    }

    /// The value of this type that the embedder added.
    pub fn value<T: Send + Sync + 'static>(&self) -> Option<&T> {
        self.shared_value().map(Arc::as_ref)
    }

    /// Sends a JSON object to the client's user interface.
    pub fn emit(&self, event: Value) {
        self.send(Event::Client(event));
    }

    /// Reports the call's progress to the client. That of a call which a plugin makes is dropped, because the
    /// client would take it for the outer call's.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<&str>) {
        if self.parent_id().is_none() {
            self.send(Event::Progress { done, total, message: message.map(str::to_owned) });
        }
    }

    /// Sends a log message to the client.
    pub fn log(&self, level: Level, message: impl Into<String>) {
        self.send(Event::Log { level, message: message.into() });
    }

    fn send(&self, event: Event) {
        let Some(emitter) = &self.shared.emitter else { return };
        if let Some(Err(error)) = super::shielded("an emitter", || emitter(self.call_id(), event)) {
            tracing::warn!("an event was not delivered: {error}");
        }
    }

    /// The same caller, for the calls that this call makes.
    pub(crate) fn for_inner_calls(&self) -> Context {
        Context { call_id: None, ..self.clone() }.with(|shared| shared.parent_id = self.call_id.clone())
    }

    /// Like [`Context::value`], for keeping beyond a borrow of the context.
    pub(crate) fn shared_value<T: Send + Sync + 'static>(&self) -> Option<&Arc<T>> {
        self.shared.values.get()
    }

    pub(crate) fn wants_whole_results(&self) -> bool {
        self.shared.wants_whole_results
    }

    pub(crate) fn owner(&self) -> Owner<'_> {
        self.user().map_or(Owner::Session(self.session()), |user| Owner::User(user.id()))
    }

    /// The session, by a name that no other user's session has.
    pub(crate) fn stored_session(&self) -> Option<Cow<'_, str>> {
        let session = self.session()?;
        Some(self.user().map_or(session.into(), |user| user.stored_session(session).into()))
    }

    pub(crate) fn argument(&self, name: &str) -> Option<&Value> {
        self.shared.arguments.get(name)
    }

    pub(crate) fn trace_parent(&self) -> Option<&TraceParent> {
        self.shared.trace.as_ref()
    }

    pub(crate) fn timeout(&self) -> Option<Duration> {
        self.shared.timeout
    }
}

// Hidden arguments and typed values stay out of logs.
impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("user", &self.user())
            .field("session", &self.session())
            .field("turn", &self.turn())
            .field("call_id", &self.call_id())
            .field("metadata", self.metadata())
            .finish_non_exhaustive()
    }
}
