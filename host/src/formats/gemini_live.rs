//! Gemini's Live API.

use serde_json::{Value, json};

use super::gemini::{Gemini, read_calls, responses};
use super::media::Media;
use super::reply::{Source, field};
use super::{Declarations, Format};
use crate::registry::{Registry, ToolCall, ToolResult};
use crate::tool::Problem;

const SOURCE: Source = Source::GeminiLive;
/// The keys of the server's other messages, in the API's form and in the Python SDK's.
const OTHER_MESSAGES: [[&str; 2]; 8] = [
    ["serverContent", "server_content"],
    ["setupComplete", "setup_complete"],
    ["toolCallCancellation", "tool_call_cancellation"],
    ["usageMetadata", "usage_metadata"],
    ["goAway", "go_away"],
    ["sessionResumptionUpdate", "session_resumption_update"],
    ["voiceActivity", "voice_activity"],
    ["voiceActivityDetectionSignal", "voice_activity_detection_signal"],
];

/// Google's Gemini Live API, over a WebSocket.
///
/// Declarations and responses are as for [`Gemini`]. A reply is any message from the server, and results
/// are one `toolResponse` message. An attachment that is not text is described but not sent. To honour a
/// `toolCallCancellation`, run the calls as a [batch](Registry::batch) and pass the cancelled ids to the
/// [`Canceller`](crate::Canceller).
///
/// ```
/// use toolcrib::formats::{Format, GeminiLive};
/// use toolcrib::{Registry, json};
///
/// let message = json!({"toolCall": {"functionCalls": [{"id": "1", "name": "now"}]}});
/// assert_eq!(GeminiLive::default().calls(&Registry::new(), &message)?[0].id, "1");
/// # Ok::<(), toolcrib::Problem>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct GeminiLive {}

impl Format for GeminiLive {
    fn tools(&self, registry: &Registry) -> Declarations {
        Gemini::default().tools(registry)
    }

    fn calls(&self, registry: &Registry, reply: &Value) -> Result<Vec<ToolCall>, Problem> {
        SOURCE.check(reply)?;
        let tool_call = field(reply, &["toolCall", "tool_call"]);
        let container = tool_call.unwrap_or(reply);
        let calls: &[Value] = match field(container, &["functionCalls", "function_calls"])
            .unwrap_or(container)
        {
            Value::Array(calls) if calls.is_empty() || calls.iter().any(|call| call["name"].is_string()) => {
                calls
            }
            call if call["name"].is_string() => std::slice::from_ref(call),
            _ if tool_call == Some(&json!({})) || field(reply, OTHER_MESSAGES.as_flattened()).is_some() => {
                &[]
            }
            _ => return Err(SOURCE.unreadable("a server's message, its `toolCall`, or a list of calls")),
        };
        Ok(read_calls(registry, calls.iter()))
    }

    fn results(&self, registry: &Registry, results: &[ToolResult]) -> Value {
        json!({"toolResponse": {"functionResponses": responses(registry, results, Media::NONE)}})
    }
}
