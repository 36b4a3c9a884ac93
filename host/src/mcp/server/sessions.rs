//! Whose session a call is in, and the little that a process remembers about one.
//!
//! Over HTTP a session is a secret that its client holds. Nothing is stored when one begins, so any
//! replica can serve it. Plugins and the journal see only its digest.

use std::collections::HashMap;
use std::sync::Mutex;

use indexmap::IndexMap;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

use crate::mcp::{digest_hex, random_hex};
use crate::tool::{Level, lock};

/// Shortest name that may stand alone as a session over HTTP: a UUID without its hyphens.
const MIN_SECRET: usize = 32;
/// Most sessions whose log level or end is remembered. The oldest goes first.
const MAX_REMEMBERED: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Caller {
    /// The program that started this one, with the connection's own session.
    Local(String),
    /// An HTTP client with an `Mcp-Session-Id`, and the session that the id stands for.
    Known(String),
    /// Any other HTTP client.
    Unknown,
}

impl Caller {
    pub fn local() -> Caller {
        Caller::Local(format!("stdio-{}", random_hex()))
    }

    /// A new `Mcp-Session-Id`. Its checksum tells it from a mangled one, or another server's.
    pub fn new_id() -> String {
        let secret = random_hex();
        format!("{secret}{}", &digest_hex(&secret)[..8])
    }

    pub fn with_id(id: &str) -> Option<Caller> {
        let (secret, checksum) = id.split_at_checked(32)?;
        (*checksum == digest_hex(secret)[..8]).then(|| Caller::Known(session_of(id)))
    }

    /// The session for a call that may have `named` one. The error says what the name must be.
    pub fn session(&self, named: Option<String>) -> Result<Option<String>, String> {
        match (self, named) {
            (Caller::Local(_), Some(name)) => Ok(Some(name)),
            (Caller::Local(own) | Caller::Known(own), None) => Ok(Some(own.clone())),
            (Caller::Known(own), Some(name)) => Ok(Some(format!("{own}/{name}"))),
            (Caller::Unknown, None) => Ok(None),
            (Caller::Unknown, Some(name)) if name.len() >= MIN_SECRET => Ok(Some(session_of(&name))),
            (Caller::Unknown, Some(_)) => Err(format!(
                "a random string of at least {MIN_SECRET} characters, such as a UUID, \
                 because over HTTP whoever knows it can use the session"
            )),
        }
    }
}

fn session_of(secret: &str) -> String {
    format!("http-{}", digest_hex(secret))
}

#[derive(Clone, Copy, PartialEq)]
enum Fact {
    Level(Level),
    Ended,
}

#[derive(Default)]
pub struct Sessions {
    facts: Mutex<IndexMap<Caller, Fact>>,
    running: Mutex<HashMap<(Caller, RequestId), CancellationToken>>,
}

impl Sessions {
    pub fn level(&self, caller: &Caller) -> Level {
        match lock(&self.facts).get(caller) {
            Some(Fact::Level(level)) => *level,
            _ => Level::Info,
        }
    }

    pub fn set_level(&self, caller: &Caller, level: Level) {
        self.remember(caller, Fact::Level(level));
    }

    pub fn has_ended(&self, caller: &Caller) -> bool {
        lock(&self.facts).get(caller) == Some(&Fact::Ended)
    }

    pub fn end(&self, caller: &Caller) {
        self.remember(caller, Fact::Ended);
        lock(&self.running).iter().filter(|((own, _), _)| own == caller).for_each(|(_, call)| call.cancel());
    }

    fn remember(&self, caller: &Caller, fact: Fact) {
        let mut facts = lock(&self.facts);
        if *caller != Caller::Unknown
            && facts.insert(caller.clone(), fact).is_none()
            && facts.len() > MAX_REMEMBERED
        {
            facts.shift_remove_index(0);
        }
    }

    /// Lets the same caller, and no other, cancel `call` for as long as the guard lives.
    pub fn track(&self, caller: &Caller, id: &RequestId, call: &CancellationToken) -> Option<Tracked<'_>> {
        (*caller != Caller::Unknown).then(|| {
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
    }
}
