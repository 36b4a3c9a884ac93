//! Decides which session a call belongs to, and tracks each session's log level and running calls.
//!
//! Over HTTP a session is identified by a secret that its client sends. Nothing is stored when one
//! begins, so any replica can serve it. Plugins and the journal see only the secret's digest.
//! A user needs no secret, since the registry keeps users' sessions apart whatever their names.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::IndexMap;
use rmcp::model::RequestId;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

use crate::mcp::ids::random_hex;
use crate::tool::names::{digest_for, http_session};
use crate::tool::{Level, User, lock};

pub const SESSION_HEADER: &str = "toolcrib-session";
/// An `Mcp-Session-Id` starts with this if its client can show a question, since no replica remembers the handshake.
const CAN_ELICIT: char = 'q';
/// The minimum length of a session name from an anonymous HTTP client, where the name is the only
/// secret. It is the length of a UUID without its hyphens.
const MIN_SECRET_LENGTH: usize = 32;
/// The maximum number of sessions whose log level or end is remembered. The oldest is forgotten first.
const MAX_REMEMBERED: usize = 4096;

/// Who sent a request.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// The client on stdio, with the session that was generated for the connection.
    Local(String),
    /// An HTTP client with an `Mcp-Session-Id`, and the session that the id stands for.
    Identified { session: String, can_elicit: bool },
    /// Any other HTTP client.
    Anonymous,
}

impl Caller {
    pub fn local() -> Caller {
        Caller::Local(format!("stdio-{}", random_hex()))
    }

    /// A new `Mcp-Session-Id`. It ends in a checksum, to detect an id that is corrupted, or was not
    /// issued by toolcrib to this user.
    pub fn new_id(user: Option<&User>, can_elicit: bool) -> String {
        let mut secret = random_hex();
        if can_elicit {
            secret = format!("{CAN_ELICIT}{}", &secret[1..]);
        }
        format!("{secret}{}", &digest_for(&secret, user.map(User::id))[..8])
    }

    /// The caller that sent this `Mcp-Session-Id`, or `None` if its checksum is wrong.
    pub fn with_id(id: &str, user: Option<&User>) -> Option<Caller> {
        let (secret, checksum) = id.split_at_checked(32)?;
        (*checksum == digest_for(secret, user.map(User::id))[..8]).then(|| Caller::Identified {
            session: http_session(id, user.map(User::id)),
            can_elicit: id.starts_with(CAN_ELICIT),
        })
    }

    /// The session of its calls that name none.
    pub fn own_session(&self) -> Option<&str> {
        match self {
            Caller::Local(session) | Caller::Identified { session, .. } => Some(session),
            Caller::Anonymous => None,
        }
    }

    /// The session for a call, given the name in its `_meta`, if any. The error describes a valid name.
    pub fn session(&self, named: Option<String>) -> Result<Option<String>, String> {
        match (self, named) {
            (Caller::Local(_), Some(name)) => Ok(Some(name)),
            (Caller::Local(session) | Caller::Identified { session, .. }, None) => Ok(Some(session.clone())),
            (Caller::Identified { session, .. }, Some(name)) => Ok(Some(format!("{session}/{name}"))),
            (Caller::Anonymous, None) => Ok(None),
            (Caller::Anonymous, Some(name)) if name.len() >= MIN_SECRET_LENGTH => {
                Ok(Some(http_session(&name, None)))
            }
            (Caller::Anonymous, Some(_)) => Err(format!(
                "a random string of at least {MIN_SECRET_LENGTH} characters, such as a UUID, \
                 because over HTTP whoever knows it can use the session"
            )),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SessionState {
    Level(Level),
    Ended,
}

#[derive(Default)]
pub struct Sessions {
    states: Mutex<IndexMap<Caller, SessionState>>,
    running: Mutex<HashMap<(Caller, RequestId), CancellationToken>>,
    /// Changes when a call leaves `running`.
    call_ended: watch::Sender<()>,
}

impl Sessions {
    pub fn level(&self, caller: &Caller) -> Level {
        match lock(&self.states).get(caller) {
            Some(SessionState::Level(level)) => *level,
            _ => Level::Info,
        }
    }

    pub fn set_level(&self, caller: &Caller, level: Level) {
        self.remember(caller, SessionState::Level(level));
    }

    pub fn has_ended(&self, caller: &Caller) -> bool {
        lock(&self.states).get(caller) == Some(&SessionState::Ended)
    }

    /// Records that the session has ended, cancels its calls, and waits until they have stopped.
    pub async fn end(&self, caller: &Caller) {
        self.remember(caller, SessionState::Ended);
        for ((owner, _), call) in lock(&self.running).iter() {
            if owner == caller {
                call.cancel();
            }
        }
        let have_stopped = |(): &()| !lock(&self.running).keys().any(|(owner, _)| owner == caller);
        let _ = self.call_ended.subscribe().wait_for(have_stopped).await;
    }

    fn remember(&self, caller: &Caller, state: SessionState) {
        if *caller == Caller::Anonymous {
            return;
        }
        let mut states = lock(&self.states);
        states.insert(caller.clone(), state);
        if states.len() > MAX_REMEMBERED {
            states.shift_remove_index(0);
        }
    }

    /// Lets the same caller, and no other, cancel `call` until the returned guard is dropped.
    /// Anonymous callers cannot be distinguished, so their calls are not tracked.
    pub fn track(&self, caller: &Caller, id: &RequestId, call: &CancellationToken) -> Option<Tracked<'_>> {
        (*caller != Caller::Anonymous).then(|| {
            let key = (caller.clone(), id.clone());
            lock(&self.running).insert(key.clone(), call.clone());
            Tracked { sessions: self, key }
        })
    }

    pub fn cancel(&self, caller: Caller, id: RequestId) {
        if let Some(call) = lock(&self.running).get(&(caller, id)) {
            call.cancel();
        }
    }
}

pub struct Tracked<'a> {
    sessions: &'a Sessions,
    key: (Caller, RequestId),
}

impl Drop for Tracked<'_> {
    fn drop(&mut self) {
        lock(&self.sessions.running).remove(&self.key);
        self.sessions.call_ended.send_replace(());
    }
}
