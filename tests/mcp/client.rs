//! Minimal MCP clients, for HTTP and stdio, that expose the raw JSON-RPC messages.

use std::process::{ExitStatus, Stdio};

use reqwest::{Method, RequestBuilder, Response};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStdin, ChildStdout, Command};
use toolcrib::{Value, json};

use crate::support::soon;

pub const CURRENT: &str = "2026-07-28";
pub const EARLIER: &str = "2025-11-25";

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// Adds the `_meta` keys that the current revision requires on every request.
pub fn current(mut request: Value) -> Value {
    request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = CURRENT.into();
    let capabilities = &mut request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    if capabilities.is_null() {
        *capabilities = json!({});
    }
    request
}

pub fn call(id: u64, name: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": name, "arguments": arguments}))
}

pub fn with_meta(mut request: Value, meta: Value) -> Value {
    request["params"]["_meta"] = meta;
    request
}

pub fn initialize(version: &str) -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(0, "initialize", json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}))
}

pub fn listen(id: u64) -> Value {
    current(request(id, "subscriptions/listen", json!({"notifications": {"toolsListChanged": true}})))
}

pub fn cancel(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

pub fn names(listing: &Value) -> Vec<&str> {
    let tools = listing["result"]["tools"].as_array().unwrap_or_else(|| panic!("no tools in {listing}"));
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[derive(Clone)]
pub struct Http {
    pub url: String,
    pub version: &'static str,
    pub session: Option<String>,
    headers: Vec<(&'static str, String)>,
    client: reqwest::Client,
}

impl Http {
    pub fn new(url: &str) -> Http {
        #[allow(deprecated, reason = "ring is the provider in this build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        Http { url: url.to_owned(), version: CURRENT, session: None, headers: Vec::new(), client }
    }

    /// A client of a revision with sessions, after its handshake.
    pub async fn session(url: &str, version: &'static str) -> Http {
        Http::new(url).initialized(version, json!({})).await
    }

    pub async fn initialized(self, version: &'static str, capabilities: Value) -> Http {
        let (mut client, mut handshake) = (Http { version, ..self }, initialize(version));
        handshake["params"]["capabilities"] = capabilities;
        let response = client.post(handshake).send().await.unwrap();
        client.session = Some(response.headers()["mcp-session-id"].to_str().unwrap().to_owned());
        assert_eq!(Events::of(response).last().await["result"]["protocolVersion"], version);
        client
    }

    /// The same client, which sends this header with every request.
    pub fn with(&self, name: &'static str, value: impl Into<String>) -> Http {
        let mut client = self.clone();
        client.headers.retain(|(other, _)| *other != name);
        client.headers.push((name, value.into()));
        client
    }

    pub fn with_token(&self, token: &str) -> Http {
        self.with("authorization", format!("Bearer {token}"))
    }

    /// The same client and session, pointed at another server.
    pub fn at(&self, url: &str) -> Http {
        Http { url: url.to_owned(), ..self.clone() }
    }

    pub fn route(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, self.url.replace("/mcp", path));
        let request = request.header("accept", "application/json, text/event-stream");
        let mut request =
            request.header("content-type", "application/json").header("mcp-protocol-version", self.version);
        if let Some(id) = &self.session {
            request = request.header("mcp-session-id", id);
        }
        self.headers.iter().fold(request, |request, (name, value)| request.header(*name, value.as_bytes()))
    }

    pub fn post(&self, message: Value) -> RequestBuilder {
        let mut request = self.route(Method::POST, "/mcp");
        if self.version != CURRENT {
            return request.json(&message);
        }
        if let Some(name) = message["params"]["name"].as_str() {
            request = request.header("mcp-name", name);
        }
        request.header("mcp-method", message["method"].as_str().unwrap()).json(&current(message))
    }

    pub async fn open(&self, message: Value) -> Events {
        Events::of(soon(self.post(message).send()).await.unwrap())
    }

    pub async fn ask(&self, message: Value) -> Value {
        self.open(message).await.last().await
    }

    pub async fn list(&self) -> Value {
        self.ask(request(1, "tools/list", json!({}))).await
    }

    /// Opens the stream that notifies this revision's clients of changes to the tools.
    pub async fn changes(&self) -> Events {
        if self.version != CURRENT {
            return Events::of(self.route(Method::GET, "/mcp").send().await.unwrap());
        }
        let mut events = self.open(listen(9)).await;
        assert_eq!(events.next().await.unwrap()["method"], "notifications/subscriptions/acknowledged");
        events
    }

    pub async fn metric(&self, name: &str) -> f64 {
        let text = self.route(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("toolcrib_{name} ")));
        value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
    }
}

pub async fn status(request: RequestBuilder) -> u16 {
    soon(request.send()).await.unwrap().status().as_u16()
}

/// The messages of a response, whether it is JSON or a stream.
pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    pub fn of(response: Response) -> Events {
        Events { response, unread: Vec::new() }
    }

    pub async fn next(&mut self) -> Option<Value> {
        let is_stream = self.response.headers()["content-type"] == "text/event-stream";
        loop {
            if is_stream && let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                match self.unread.drain(..=end).as_slice().strip_prefix(b"data: ") {
                    Some(json) => return Some(serde_json::from_slice(json).unwrap()),
                    None => continue,
                }
            }
            let Some(chunk) = soon(self.response.chunk()).await.unwrap() else {
                let rest = String::from_utf8(std::mem::take(&mut self.unread)).unwrap();
                return (!rest.is_empty()).then(|| serde_json::from_str(&rest).expect(&rest));
            };
            self.unread.extend(chunk);
        }
    }

    pub async fn all(mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.next().await {
            messages.push(message);
        }
        messages
    }

    pub async fn last(self) -> Value {
        self.all().await.pop().expect("an answer")
    }
}

/// A server on pipes. Each line that it prints must be a JSON-RPC message.
pub struct Piped {
    pub child: Child,
    pub input: Option<ChildStdin>,
    pub output: Lines<BufReader<ChildStdout>>,
    /// The notifications that `answer` skipped.
    pub notifications: Vec<Value>,
}

impl Piped {
    pub fn start(command: &mut Command) -> Piped {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (input, output) = (child.stdin.take(), BufReader::new(child.stdout.take().unwrap()).lines());
        Piped { child, input, output, notifications: Vec::new() }
    }

    pub async fn send(&mut self, line: impl ToString) {
        let line = line.to_string() + "\n";
        soon(self.input.as_mut().unwrap().write_all(line.as_bytes())).await.unwrap();
    }

    pub async fn next(&mut self) -> Option<Value> {
        let line = soon(self.output.next_line()).await.unwrap()?;
        let message: Value = serde_json::from_str(&line).expect(&line);
        assert_eq!(message["jsonrpc"], "2.0");
        Some(message)
    }

    pub async fn answer(&mut self) -> Value {
        loop {
            match self.next().await.expect("an answer") {
                notification if notification.get("method").is_some() => self.notifications.push(notification),
                answer => return answer,
            }
        }
    }

    pub async fn ask(&mut self, line: impl ToString) -> Value {
        self.send(line).await;
        self.answer().await
    }

    pub async fn list(&mut self) -> Value {
        self.ask(request(1, "tools/list", json!({}))).await
    }

    /// Waits for the server to exit, and returns its remaining answers and its exit status.
    pub async fn ended(mut self) -> (Vec<Value>, ExitStatus) {
        let mut answers = Vec::new();
        while let Some(message) = self.next().await {
            if message.get("method").is_none() {
                answers.push(message);
            }
        }
        (answers, soon(self.child.wait()).await.unwrap())
    }
}
