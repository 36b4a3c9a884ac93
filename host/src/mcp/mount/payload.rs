//! The large parts of a call. The call owns them, and the transport only borrows them, so a
//! server that has stopped reading keeps nothing of a call that has ended.

use std::sync::{Mutex, Weak};

use serde_json::Value;

use crate::admission::{Account, Charge, Held};

/// It travels in the request's extensions.
pub type Borrowed = Weak<Payload>;

pub struct Payload {
    pub account: Account,
    /// The transport takes these when it is about to write the request.
    pub arguments: Mutex<Option<Held<Value>>>,
    /// The memory of the answer, once that has been read.
    pub answer: Mutex<Option<Charge>>,
}
