//! Stands in for `recording` without the `otel` feature. No span can exist.

use crate::tool::TraceParent;

pub(super) enum Kind {
    Internal,
    #[cfg(feature = "mcp")]
    Server,
    Client,
}

pub(super) enum Recording {}

pub(super) fn is_on() -> bool {
    false
}

impl Recording {
    pub fn start(_: Kind, _: &'static str, _: Option<&TraceParent>) -> Option<Recording> {
        None
    }

    pub fn set_text(&mut self, _: &'static str, _: String) {
        match *self {}
    }

    pub fn set_number(&mut self, _: &'static str, _: i64) {
        match *self {}
    }

    pub fn rename(&mut self, _: String) {
        match *self {}
    }

    pub fn fail(&mut self) {
        match *self {}
    }

    pub fn as_parent(&self) -> TraceParent {
        match *self {}
    }
}
