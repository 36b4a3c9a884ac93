//! A plugin that uses HTTP, a temporary file and a variable, and two things that a plugin lacks.

use std::sync::LazyLock;
use std::time::Duration;

use toolcrib_sdk::{Attachment, Context, Output, Result, State, Value, http, json, log, tool};

static GREETING: LazyLock<String> = LazyLock::new(|| std::env::var("GREETING").unwrap_or_default());

/// Returns a variable.
#[tool(needs = {"env": ["GREETING"], "limits": {"fuel": 1_000_000_000_000_u64, "timeout": "2min"}})]
fn greeting() -> String {
    GREETING.clone()
}

/// Sends a request.
#[tool]
fn get(url: &str, timeout_ms: Option<u64>, #[default(true)] follow: bool) -> Value {
    let mut request = http::get(url).follow_redirects(follow);
    if let Some(timeout_ms) = timeout_ms {
        request = request.timeout(Duration::from_millis(timeout_ms));
    }
    match request.send() {
        Ok(page) => {
            json!({ "status": page.status, "cookie": page.header("set-cookie"), "body": page.text() })
        }
        Err(error) => json!({ "timeout": error.is_timeout(), "denied": error.is_denied() }),
    }
}

/// Writes a temporary file that must not exist yet, and reads it back.
#[tool]
fn temporary() -> Result<String> {
    let path = toolcrib_sdk::temp_dir().join("note");
    std::fs::File::create_new(&path)?;
    std::fs::write(&path, "kept")?;
    Ok(format!("{} {}", path.display(), std::fs::read_to_string(&path)?))
}

/// Uses a socket, and then the standard library's temporary directory.
#[tool]
fn lacking(address: &str) -> Result<String> {
    std::net::TcpStream::connect(address)?;
    Ok(std::env::temp_dir().display().to_string())
}

/// Uses each part of the host that a test can see.
#[tool]
fn remember(context: &Context, url: &str) -> Result<Output> {
    let count = State::Session.get("count")?.unwrap_or(0) + 1;
    State::Session.set("count", &count)?;
    context.emit(json!({ "turn": context.turn }));
    context.progress(1.0, Some(2.0), Some("half"));
    log::warn("careful");
    let page = http::get(url).send()?.success()?;
    Ok(Output::text(page.text())
        .with_data(json!(count))
        .with_status("queued")
        .with_client_event(json!({ "saved": true }))
        .with_attachment(Attachment::new("image/png", [0xff]).with_name("a.png")))
}

#[test]
fn the_test_host_sees_what_a_call_did() {
    use toolcrib_sdk::testing::{self, Sent};

    testing::update_context(|context| context.turn = 4);
    testing::on_http(|request| {
        Ok(http::Response::new(if request.url.ends_with("page") { 200 } else { 404 }, "mocked"))
    });
    State::Session.set("count", &6).unwrap();

    let arguments = json!({ "url": "https://mocked.invalid/page" });
    let sandboxed = testing::call("remember", arguments).unwrap();
    let sent = testing::take_sent();
    assert_eq!(sent.len(), 3);
    assert_eq!(sent[2], Sent::Log(log::Level::Warn, "careful".into()));

    // A direct call of the function runs natively.
    State::Session.set("count", &6).unwrap();
    assert_eq!(sandboxed, remember(&Context::current(), "https://mocked.invalid/page").unwrap());
    assert_eq!(sent, testing::take_sent());

    let failure = testing::call("remember", json!({ "url": "https://mocked.invalid/absent" })).unwrap_err();
    assert_eq!(failure.message(), "the server answered with status 404: mocked");
    assert_eq!(State::Session.get("count").unwrap(), Some(7));
}
