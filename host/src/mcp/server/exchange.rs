//! The large parts of one request and its answer, which go around rmcp. rmcp would copy and serialize
//! them on the runtime's threads, and could not keep them counted until the client has read them.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use rmcp::model::{CallToolResult, ContentBlock};
use serde_json::Value;

use super::message::Message;
use crate::admission::{Account, Charge, Held};
use crate::mcp::ids::random_hex;
use crate::tool::lock;

/// The transport keeps this until the answer has been written.
#[derive(Clone, Default)]
pub struct Exchange(Arc<Mutex<Parts>>);

#[derive(Default)]
struct Parts {
    arguments: Option<Held<Value>>,
    charges: Vec<Charge>,
    _account: Option<Account>,
    /// The whole JSON-RPC response, and the text of the result that stands in for it.
    answer: Option<(Bytes, String)>,
    is_busy: bool,
}

impl Exchange {
    pub fn of(message: &mut Message) -> Exchange {
        let (arguments, charges) = (message.arguments.take(), Vec::from_iter(message.charge.take()));
        Exchange(Arc::new(Mutex::new(Parts { arguments, charges, ..Parts::default() })))
    }

    /// The call's arguments. `inline` is what the message itself has.
    pub fn arguments(&self, inline: Value) -> Held<Value> {
        lock(&self.0).arguments.take().unwrap_or_else(|| Held::new(inline, None))
    }

    pub fn hold(&self, charge: Charge) {
        lock(&self.0).charges.push(charge);
    }

    /// Keeps a call's output counted.
    pub fn hold_account(&self, account: Account) {
        lock(&self.0)._account = Some(account);
    }

    pub fn set_busy(&self) {
        lock(&self.0).is_busy = true;
    }

    /// Whether the call has failed for lack of room.
    pub fn is_busy(&self) -> bool {
        lock(&self.0).is_busy
    }

    /// Stores a response that is serialized already, and returns the result to send in its place.
    pub fn set_answer(&self, response: Bytes) -> CallToolResult {
        CallToolResult::success(vec![ContentBlock::text(self.stand_in_for(response))])
    }

    /// Stores a message, and returns a mark. The next message that contains the mark is replaced by it.
    pub fn stand_in_for(&self, message: Bytes) -> String {
        let mark = random_hex();
        lock(&self.0).answer = Some((message, mark.clone()));
        mark
    }

    pub fn take_answer(&self) -> Option<Bytes> {
        lock(&self.0).answer.take().map(|(response, _)| response)
    }

    /// Like [`Exchange::take_answer`], if `written` has the result that stands in for it.
    pub fn take_answer_for(&self, written: &[u8]) -> Option<Bytes> {
        let is_marked =
            |(_, mark): &mut (Bytes, String)| memchr::memmem::find(written, mark.as_bytes()).is_some();
        lock(&self.0).answer.take_if(is_marked).map(|(response, _)| response)
    }
}
