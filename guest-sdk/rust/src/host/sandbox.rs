//! Sends a test's call to `toolcrib test`, which runs it in the built plugin. A call has its own
//! connection, each message is a line of JSON, and bytes are Base64.

use std::error::Error as StdError;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, from_value, json};

use super::fake::{self, FakeHost, HOST};
use crate::http::Request;
use crate::log::Level;
use crate::{Attachment, Error, Output, Result};

/// Set by `toolcrib test`, to `ADDRESS/TOKEN`.
pub const VARIABLE: &str = "TOOLCRIB_TEST_HOST";

type Exchanged<T> = Result<T, Box<dyn StdError>>;

/// Panics if the command cannot be reached, since a test that expects an error would accept that one too.
pub fn call(sandbox: &str, name: &str, arguments: Value) -> Result<Output> {
    exchange(sandbox, name, arguments)
        .unwrap_or_else(|error| panic!("cannot call `{name}` through `toolcrib test` ({VARIABLE}): {error}"))
}

fn exchange(sandbox: &str, name: &str, arguments: Value) -> Exchanged<Result<Output>> {
    let (address, token) = sandbox.split_once('/').ok_or("the variable is not ADDRESS/TOKEN")?;
    let stream = TcpStream::connect(address)?;
    let mut lines = BufReader::new(&stream).lines();
    let mut outgoing = HOST.with_borrow(|host| {
        let context = &host.context;
        json!({
            "token": token,
            "tool": name,
            "arguments": arguments,
            "context": {
                "id": context.call_id,
                "session": context.session,
                "turn": context.turn,
                "metadata": context.metadata,
            },
            "state": export_state(host),
            "mock_http": host.server.is_some(),
        })
    });
    loop {
        (&stream).write_all(format!("{outgoing}\n").as_bytes())?;
        let incoming: Value = serde_json::from_str(&lines.next().ok_or("it closed the connection")??)?;
        if let Some(done) = incoming.get("done") {
            record(done)?;
            return outcome(name, &done["result"]);
        }
        outgoing = answer(&incoming["http"])?;
    }
}

fn export_state(host: &FakeHost) -> Vec<Value> {
    let entries =
        host.state.iter().flat_map(|(session, values)| values.iter().map(move |entry| (session, entry)));
    entries
        .map(|(session, (key, value))| json!({ "session": session, "key": key, "value": BASE64_STANDARD.encode(value) }))
        .collect()
}

fn answer(sent: &Value) -> Exchanged<Value> {
    let mut request =
        Request::new(required(&sent["method"])?, required(&sent["url"])?).body(bytes(&sent["body"])?);
    request.headers = from_value(sent["headers"].clone())?;
    Ok(match fake::send(request) {
        Ok(response) => {
            json!({ "status": response.status, "headers": response.headers, "body": BASE64_STANDARD.encode(response.body) })
        }
        Err(error) => json!({ "error": error.to_string() }),
    })
}

/// Gives the fake host what the call sent and stored.
fn record(done: &Value) -> Exchanged<()> {
    items(&done["events"]).cloned().for_each(fake::emit);
    for report in items(&done["progress"]) {
        fake::progress(
            from_value(report["done"].clone())?,
            report["total"].as_f64(),
            report["message"].as_str(),
        );
    }
    for entry in items(&done["logs"]) {
        let level = match required(&entry["level"])? {
            "debug" => Level::Debug,
            "warn" => Level::Warn,
            "error" => Level::Error,
            _ => Level::Info,
        };
        fake::log(level, required(&entry["message"])?);
    }
    HOST.with_borrow_mut(|host| {
        host.state.clear();
        for stored in items(&done["state"]) {
            let values = host.state.entry(text(&stored["session"])).or_default();
            values.insert(required(&stored["key"])?.to_owned(), bytes(&stored["value"])?);
        }
        Ok(())
    })
}

/// Converts what `toolcrib call --json` prints to what a native call of the tool returns.
fn outcome(name: &str, result: &Value) -> Exchanged<Result<Output>> {
    let data = result.get("data").map(Value::to_string);
    let mut output = Output { message: text(&result["message"]), data, ..Output::default() };
    for file in items(&result["attachments"]) {
        let attachment = Attachment::new(required(&file["mime_type"])?, bytes(&file["data"])?);
        let (uri, name) = (text(&file["uri"]), text(&file["metadata"]["name"]));
        output.attachments.push(Attachment { uri, name, ..attachment });
    }
    let own_status = result.get("status").filter(|status| *status != "success" && *status != "error");
    let metadata = [
        ("instruction", result.get("instruction")),
        ("client_event", result["events"].get(0)),
        ("audio_url", result.get("audio_url")),
        ("status", own_status),
    ];
    output
        .metadata
        .extend(metadata.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.clone()))));

    let Some(message) = result["error"]["message"].as_str() else { return Ok(Ok(output)) };
    output.message = Some(message.strip_prefix(&format!("{name}: ")).unwrap_or(message).to_owned());
    Ok(Err(Error::from_output(output)))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn required(value: &Value) -> Exchanged<&str> {
    Ok(value.as_str().ok_or_else(|| format!("it sent {value} in place of a string"))?)
}

fn bytes(value: &Value) -> Exchanged<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(required(value)?)?)
}
