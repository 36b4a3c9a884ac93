//! A server at a URL whose answers a test writes.

use toolcrib::mcp::Mount;
use toolcrib::{Value, json};

use super::mount::Fixture;
use crate::support::web::{Reply, Request, Web, reply};

/// Stands for half of a surrogate pair, which a Rust string cannot hold.
pub const HALF: &str = "<half>";

pub fn tool(name: &str) -> Value {
    json!({"name": name, "inputSchema": {"type": "object"}})
}

pub fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn answer(request: &Value, result: Value) -> Reply {
    let message = json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string();
    let headers = [("content-type", "application/json"), ("mcp-session-id", "s1")];
    reply(200, &headers, message.replace(HALF, r"\ud83d"))
}

/// The handler of a server of revision 2025-06-18. Unless `script` answers, it lists `tools`, and a call
/// returns its own arguments as the result.
pub fn handler(
    tools: Vec<Value>,
    script: impl Fn(&Value) -> Option<Reply> + Send + Sync + 'static,
) -> impl Fn(&Request) -> Reply + Send + Sync + 'static {
    move |request| {
        let Ok(message) = serde_json::from_slice::<Value>(&request.body) else { return reply(405, &[], "") };
        script(&message).unwrap_or_else(|| match message["method"].as_str().unwrap_or_default() {
            _ if message["id"].is_null() => reply(202, &[], ""),
            "initialize" => {
                answer(&message, json!({"protocolVersion": "2025-06-18", "instructions": "Search first."}))
            }
            "tools/list" => answer(&message, json!({"tools": tools})),
            "tools/call" => answer(&message, message["params"]["arguments"].clone()),
            _ => reply(400, &[], "unknown"),
        })
    }
}

pub async fn mount(
    tools: Vec<Value>,
    script: impl Fn(&Value) -> Option<Reply> + Send + Sync + 'static,
) -> (Fixture, Web) {
    let web = Web::start(handler(tools, script)).await;
    (Fixture::new(Mount::url(web.url("/mcp"))).await, web)
}

/// The JSON-RPC methods that the server has received since the last look.
pub fn methods(web: &Web) -> Vec<String> {
    let messages = web.take().into_iter().flat_map(|request| serde_json::from_slice::<Value>(&request.body));
    messages.filter_map(|message| message["method"].as_str().map(str::to_owned)).collect()
}
