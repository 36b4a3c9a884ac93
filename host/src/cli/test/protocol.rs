//! What an SDK's test host and this program say to each other. It is private to one release, since every
//! build restores the project's SDK.
//!
//! Each call has a TCP connection of its own, on which each message is a line of JSON, with bytes in
//! Base64. The test host sends a [`Call`]. If it mocks HTTP, it then answers each `{"http": …}` with an
//! [`Answer`]. The last message is `{"done": …}`.

use anyhow::{Context as _, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use toolcrib::{Context, Error, Event, Map, Output, Value, json};

use super::store::Values;

/// The maximum size of a message.
const MAX_MESSAGE: u64 = 256 << 20;

#[derive(Deserialize)]
pub struct Call {
    pub token: String,
    pub tool: String,
    /// It includes the hidden ones.
    pub arguments: Value,
    context: Caller,
    /// Everything in the test host's store.
    state: Vec<Entry>,
    pub mock_http: bool,
}

#[derive(Deserialize)]
struct Caller {
    id: String,
    session: Option<String>,
    turn: u32,
    metadata: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
struct Entry {
    session: Option<String>,
    key: String,
    value: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answer {
    Response { status: u16, headers: Vec<(String, String)>, body: String },
    Failure { error: String },
}

impl Call {
    pub fn context(&self) -> Context {
        let Caller { id, session, turn, metadata } = &self.context;
        let context =
            session.as_ref().map(Context::new).unwrap_or_default().with_turn(*turn).with_call_id(id);
        metadata
            .iter()
            .flatten()
            .fold(context, |context, (key, value)| context.with_metadata(key, value.clone()))
    }

    pub fn state(&self) -> Result<Values> {
        let decode =
            |it: &Entry| Ok(((it.session.clone(), it.key.clone()), BASE64_STANDARD.decode(&it.value)?));
        self.state.iter().map(decode).collect()
    }
}

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub fn new(stream: TcpStream) -> Connection {
        Connection(BufReader::new(stream))
    }

    pub async fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut line = String::new();
        (&mut self.0).take(MAX_MESSAGE).read_line(&mut line).await?;
        ensure!(line.ends_with('\n'), "the test host's message is cut short or larger than 256 MiB");
        toolcrib::text::parse_json(&line)
            .and_then(serde_json::from_value)
            .context("the test host's message is invalid")
    }

    async fn send(&mut self, message: Value) -> Result<()> {
        Ok(self.0.write_all(format!("{message}\n").as_bytes()).await?)
    }

    /// Has the test's mock answer a request.
    pub async fn ask(&mut self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
        let headers = request.headers().iter();
        let headers: Vec<_> =
            headers.map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes()))).collect();
        let (method, url) = (request.method().as_str(), request.uri().to_string());
        let body = BASE64_STANDARD.encode(request.body());
        self.send(json!({"http": {"method": method, "url": url, "headers": headers, "body": body}})).await?;
        match self.receive().await? {
            Answer::Failure { error } => Err(anyhow!(error)),
            Answer::Response { status, headers, body } => {
                let response = http::Response::builder().status(status);
                let response = headers.into_iter().fold(response, |it, (name, value)| it.header(name, value));
                Ok(response.body(BASE64_STANDARD.decode(body)?)?)
            }
        }
    }

    pub async fn finish(
        &mut self,
        outcome: Result<Output, Error>,
        sent: Vec<Event>,
        state: Values,
    ) -> Result<()> {
        let (mut events, mut progress, mut logs) = (Vec::new(), Vec::new(), Vec::new());
        for event in sent {
            match event {
                Event::Client(event) => events.push(event),
                Event::Progress { done, total, message, .. } => {
                    progress.push(json!({"done": done, "total": total, "message": message}))
                }
                Event::Log { level, message, .. } => {
                    logs.push(json!({"level": format!("{level:?}").to_lowercase(), "message": message}))
                }
                _ => {}
            }
        }
        let mut result = outcome.as_ref().map_or_else(Error::to_json, Output::to_json);
        // The registry sends a result's own event last.
        if outcome.is_ok_and(|output| output.client_event.is_some()) {
            result["events"] = Vec::from_iter(events.pop()).into();
        }
        let entry = |((session, key), value)| json!({"session": session, "key": key, "value": BASE64_STANDARD.encode::<Vec<u8>>(value)});
        let state: Vec<_> = state.into_iter().map(entry).collect();
        let done =
            json!({"result": result, "events": events, "progress": progress, "logs": logs, "state": state});
        self.send(json!({"done": done})).await
    }
}
