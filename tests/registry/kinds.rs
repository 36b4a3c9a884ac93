//! Every kind of native tool.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Barrier};

use toolcrib::{
    Context, Definition, Error, ErrorKind, Output, Registry, Tool, ToolCall, Value, from_fn, json, tool,
    tools,
};

use super::{call, defined, said, saying};
use crate::support::soon;

/// Repeats a word.
///
/// # Arguments
///
/// * `word` - What to repeat.
#[tool(read_only, capabilities = ["text"])]
fn repeat(word: &str, #[default(2)] times: usize, between: Option<String>) -> String {
    vec![word; times].join(&between.unwrap_or_default())
}

/// Divides.
#[tool(name = "math.divide")]
async fn divide(a: i32, b: i32) -> Result<i32, String> {
    a.checked_div(b).ok_or_else(|| "cannot divide by zero".to_owned())
}

/// Registers itself.
#[tool(auto)]
fn found_without_a_list() -> &'static str {
    "found"
}

/// Fails.
#[tool]
fn crash() {
    panic!("on a thread");
}

/// Fails.
#[tool]
async fn crash_async() {
    panic!("in a task");
}

struct Motto;

impl Tool for Motto {
    fn definition(&self) -> Definition {
        defined("motto", json!({}))
    }

    async fn call(&self, _: Value, _: &Context) -> Result<Output, Error> {
        Ok("Measure twice.".into())
    }
}

#[derive(Default)]
struct Counter(AtomicU32);

#[tool(name = "counter")]
impl Counter {
    /// Adds to the count.
    #[tool]
    fn add(&self, n: u32) {
        self.0.fetch_add(n, Ordering::SeqCst);
    }

    /// Reads the count.
    #[tool(read_only)]
    async fn read(&self) -> u32 {
        self.peek()
    }

    fn peek(&self) -> u32 {
        self.0.load(Ordering::SeqCst)
    }
}

#[tokio::test]
async fn functions_closures_and_types_share_one_registry() {
    let blocking = from_fn(defined("blocking", json!({})), |_: Value, _| Ok("from a thread"));
    let registry =
        Registry::from_tools(tools![repeat, divide, blocking, saying("closure", "from a task"), Motto])
            .unwrap();
    assert_eq!(registry.names(), ["repeat", "math.divide", "blocking", "closure", "motto"]);
    assert_eq!(call(&registry, "repeat", json!({"word": "ha"})).await.unwrap(), Output::text("haha"));
    assert_eq!(call(&registry, "math.divide", json!({"a": 6, "b": "3"})).await.unwrap().data, Some(json!(2)));
    for (name, text) in
        [("blocking", "from a thread"), ("closure", "from a task"), ("motto", "Measure twice.")]
    {
        assert_eq!(said(&registry, name).await, text);
    }
    assert!(registry.tools().iter().all(|tool| !tool.is_sandboxed() && tool.provider().is_none()));
}

#[test]
fn a_marked_function_is_described_by_its_signature_and_stays_a_function() {
    let tool = Registry::from_tools([repeat]).unwrap().get("repeat").unwrap();
    let Definition { description, schema, traits, .. } = tool.definition();
    assert_eq!(description, "Repeats a word.");
    assert_eq!(schema["properties"]["word"], json!({"type": "string", "description": "What to repeat."}));
    assert_eq!(
        (&schema["required"], &schema["properties"]["times"]["default"]),
        (&json!(["word"]), &json!(2))
    );
    assert!(traits.read_only && traits.capabilities == ["text"]);
    assert_eq!(repeat("a", 2, Some("-".into())), "a-a");
}

#[test]
fn a_function_that_is_not_marked_is_refused_with_advice() {
    fn unmarked() {}
    assert!(Registry::new().register(unmarked).unwrap_err().help().unwrap().contains("#[tool]"));
}

#[tokio::test]
async fn a_functions_error_and_an_argument_too_large_for_its_type_are_results() {
    let registry = Registry::from_tools([divide]).unwrap();
    let error = call(&registry, "math.divide", json!({"a": 1, "b": 0})).await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::ToolError, "math.divide: cannot divide by zero"));
    let error = call(&registry, "math.divide", json!({"a": i64::MAX, "b": 1})).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidArguments);
}

#[tokio::test]
async fn marked_methods_make_a_provider_that_shares_its_state() {
    let (registry, counter) = (Registry::new(), Arc::new(Counter::default()));
    registry.add_provider(counter.clone()).unwrap();
    assert_eq!(registry.names(), ["add", "read"]);
    assert_eq!(registry.get("add").unwrap().provider(), Some("counter"));
    call(&registry, "add", json!({"n": 3})).await.unwrap();
    assert_eq!((call(&registry, "read", json!({})).await.unwrap().data, counter.peek()), (Some(json!(3)), 3));
}

#[tokio::test]
async fn auto_registration_is_opt_in_on_both_sides() {
    let registry = Registry::new();
    assert!(registry.is_empty());
    registry.register_auto().unwrap();
    assert_eq!(said(&registry, "found_without_a_list").await, "found");
    assert!(!registry.contains("repeat"));
}

#[tokio::test]
async fn a_panic_is_a_trap_and_the_registry_goes_on() {
    let registry = Registry::from_tools(tools![crash, crash_async, Motto]).unwrap();
    for (name, message) in
        [("crash", "crash: panicked: on a thread"), ("crash_async", "crash_async: panicked: in a task")]
    {
        let error = call(&registry, name, json!({})).await.unwrap_err();
        assert_eq!((error.kind(), error.message()), (ErrorKind::Trap, message));
    }
    assert_eq!(said(&registry, "motto").await, "Measure twice.");
}

struct Meeting(Barrier);

#[tool(name = "meeting")]
impl Meeting {
    /// Blocks until another call arrives.
    #[tool]
    fn meet(&self) {
        self.0.wait();
    }
}

#[tokio::test]
async fn a_blocking_tool_does_not_stall_other_calls_even_on_one_thread() {
    let registry = Registry::from_tools([Motto]).unwrap();
    registry.add_provider(Meeting(Barrier::new(2))).unwrap();
    let calls = ["meet", "motto"].map(|name| ToolCall::new(name, name, ""));
    let mut batch = registry.batch(calls, &Context::default());
    assert_eq!(soon(batch.next()).await.unwrap().id, "motto");
    call(&registry, "meet", json!({})).await.unwrap();
    assert!(soon(batch.next()).await.unwrap().outcome.is_ok());
}
