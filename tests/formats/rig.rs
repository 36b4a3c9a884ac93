//! rig's tools in a registry, and a registry's tools in a rig agent with a scripted model.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use rig_agent::AgentBuilder;
use rig_core::http_client::{self, HttpClientExt, LazyBody, MultipartForm, StreamingResponse};
use rig_core::message::{DocumentSourceKind, Image, ImageMediaType, ToolName, ToolResultContent};
use rig_core::providers::openai::OpenAIConfig;
use rig_core::tool::{
    ContextValue, DynamicTool, PortableTool, ToolContext, ToolErrorKind, ToolExecutionError, ToolOutput,
};
use toolcrib::rig_0_44::Server;
use toolcrib::{Attachment, Context, ErrorKind, Output, Registry, Value, json, tools};

use super::{answering, echo, object};
use crate::support::soon;

struct Halve;

#[derive(serde::Deserialize)]
struct Number {
    n: i64,
}

impl PortableTool for Halve {
    const NAME: &'static str = "halve";
    type Args = Number;
    type Output = Value;
    type Error = std::io::Error;

    fn description(&self) -> String {
        "Halves an even number.".into()
    }

    fn parameters(&self) -> Value {
        object(json!({"n": {"type": "integer"}}), &["n"])
    }

    async fn call(&self, Number { n }: Number) -> Result<Value, std::io::Error> {
        if n % 2 == 0 {
            Ok(json!({"half": n / 2}))
        } else {
            Err(std::io::Error::other("for the operator only"))
        }
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
struct User(String);

impl ContextValue for User {
    const KEY: &'static str = "user";
}

struct WhoAmI;

impl rig_core::tool::Tool for WhoAmI {
    const NAME: &'static str = "whoami";
    type Args = Value;
    type Output = String;
    type Error = ToolExecutionError;

    fn description(&self) -> String {
        "Names the user.".into()
    }

    fn parameters(&self) -> Value {
        json!({})
    }

    async fn call(&self, context: &mut ToolContext, _: Value) -> Result<String, ToolExecutionError> {
        context
            .require::<User>()
            .map(|user| user.0)
            .map_err(|_| ToolExecutionError::other("nobody is signed in"))
    }
}

fn as_ada() -> ToolContext {
    let mut context = ToolContext::new();
    context.insert(User("Ada".into())).unwrap();
    context
}

/// Answers rig's OpenAI client from a script, in memory, and keeps each request.
#[derive(Clone, Default)]
struct Script {
    replies: Arc<Mutex<VecDeque<Value>>>,
    requests: Arc<Mutex<Vec<Value>>>,
}

impl Script {
    /// A model that makes these calls, one in each turn, and then says "Done."
    fn calling(calls: &[(&str, Value)]) -> Script {
        let choices = calls.iter().enumerate().map(|(turn, (name, arguments))| {
            let function = json!({"name": name, "arguments": arguments.to_string()});
            let call = json!({"id": format!("call_{turn}"), "type": "function", "function": function});
            json!({"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [call]}})
        });
        let last = json!({"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": "Done."}});
        let reply = |choice| json!({"id": "r", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]});
        Script {
            replies: Arc::new(Mutex::new(choices.chain([last]).map(reply).collect())),
            ..Script::default()
        }
    }

    fn agent(&self) -> AgentBuilder {
        AgentBuilder::new(OpenAIConfig::new("unused").connect(self.clone()).chat("m"))
    }

    /// The results that the model had read by its last turn.
    fn results(&self) -> Vec<Value> {
        let request = self.requests.lock().unwrap().last().cloned().unwrap();
        let results =
            request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| serde_json::from_str(message["content"].as_str().unwrap()).unwrap()).collect()
    }
}

impl HttpClientExt for Script {
    fn send<T, U>(
        &self,
        request: http::Request<T>,
    ) -> impl Future<Output = http_client::Result<http::Response<LazyBody<U>>>> + Send + 'static
    where
        T: Into<Bytes> + Send,
        U: From<Bytes> + Send + 'static,
    {
        self.requests.lock().unwrap().push(serde_json::from_slice(&request.into_body().into()).unwrap());
        let reply =
            Bytes::from(self.replies.lock().unwrap().pop_front().expect("the script has ended").to_string());
        let body: LazyBody<U> = Box::pin(async { Ok(U::from(reply)) });
        std::future::ready(Ok(http::Response::new(body)))
    }

    fn send_multipart<U>(
        &self,
        _: http::Request<MultipartForm>,
    ) -> impl Future<Output = http_client::Result<http::Response<LazyBody<U>>>> + Send + 'static
    where
        U: From<Bytes> + Send + 'static,
    {
        std::future::poll_fn(|_| panic!("the script has no uploads"))
    }

    async fn send_streaming<T: Into<Bytes> + Send>(
        &self,
        _: http::Request<T>,
    ) -> http_client::Result<StreamingResponse> {
        panic!("the script has no streams")
    }
}

#[tokio::test]
async fn rig_tools_register_as_they_are_and_get_repaired_arguments() {
    let registry = Registry::from_tools(tools![Halve, WhoAmI]).unwrap();
    assert_eq!(registry.get("halve").unwrap().definition().description, "Halves an even number.");
    let output = registry.call("halve", json!({"n": "8"}), &Context::default()).await.unwrap();
    assert_eq!(output.data, Some(json!({"half": 4})));
    let output = registry.call("whoami", "", &Context::default().with_value(as_ada())).await.unwrap();
    assert_eq!(output.message.unwrap(), "Ada");
}

#[tokio::test]
async fn a_rig_tools_error_shows_the_model_only_what_rig_would() {
    let registry = Registry::from_tools(tools![Halve, WhoAmI]).unwrap();
    let error = registry.call("halve", json!({"n": 7}), &Context::default()).await.unwrap_err();
    assert_eq!((error.kind(), error.message()), (ErrorKind::ToolError, "halve: the tool failed"));
    let error = registry.call("whoami", "", &Context::default()).await.unwrap_err();
    assert_eq!(error.message(), "whoami: nobody is signed in");
}

#[tokio::test]
async fn a_dynamic_tools_text_data_and_image_all_arrive() {
    let tool = DynamicTool::new(ToolName::new("plot").unwrap(), "Plots.", json!({"type": "object"}), |_| {
        let image = Image {
            data: DocumentSourceKind::Base64("AQID".into()),
            media_type: Some(ImageMediaType::PNG),
            ..Image::default()
        };
        let blocks = vec![
            ToolResultContent::text("A line."),
            ToolResultContent::json(json!([1])),
            ToolResultContent::Image(image),
        ];
        Box::pin(async { ToolOutput::content(blocks) })
    });
    let output = Registry::from_tools([tool]).unwrap().call("plot", "", &Context::default()).await.unwrap();
    assert_eq!(
        output,
        Output::text("A line.")
            .with_data(json!([1]))
            .with_attachment(Attachment::new("image/png", [1, 2, 3]))
    );
}

#[tokio::test]
async fn a_rig_agent_calls_a_registrys_tools_and_reads_their_errors() {
    let registry = Registry::from_tools(tools![
        echo("notes.add", object(json!({"n": {"type": "integer"}}), &["n"])),
        WhoAmI
    ])
    .unwrap();
    let tools = toolcrib::rig_0_44::tools(&registry, &Context::new("chat"));
    let alias = tools[0].name().to_string();
    assert!(alias.starts_with("notes_add_"), "{alias}");

    let script =
        Script::calling(&[(&alias, json!({"n": "x"})), (&alias, json!({"n": "7"})), ("whoami", json!({}))]);
    let agent = script.agent().dynamic_tools(tools).build();
    assert_eq!(agent.prompt("Go.").max_turns(5).tool_context(as_ada()).await.unwrap().output(), "Done.");
    let results = script.results();
    assert_eq!(results[0]["error"]["kind"], "invalid-arguments");
    assert_eq!(
        results[1..],
        [json!({"status": "success", "data": {"n": 7}}), json!({"status": "success", "message": "Ada"})]
    );
}

#[tokio::test]
async fn an_exported_tool_forwards_images_and_consults_the_live_registry() {
    let registry = Registry::from_tools([answering(
        "plot",
        Output::default().with_attachment(Attachment::new("image/png", [1, 2, 3])),
    )])
    .unwrap();
    let plot = toolcrib::rig_0_44::tools(&registry, &Context::default()).remove(0);
    let output = plot.execute(json!({})).await.unwrap();
    assert!(
        matches!(&output.as_content()[1], ToolResultContent::Image(image) if image.data == DocumentSourceKind::Base64("AQID".into()))
    );
    registry.unregister("plot");
    assert_eq!(plot.execute(json!({})).await.unwrap_err().kind(), ToolErrorKind::NotFound);
}

#[tokio::test]
async fn an_agent_on_a_server_gains_and_loses_tools_with_the_registry() {
    let registry = Registry::from_tools([echo("old", json!({}))]).unwrap();
    let server = Server::new(&registry, &Context::default());
    let script = Script::calling(&[("halve", json!({"n": 2}))]);
    let agent = script.agent().tool_server_handle(server.handle()).build();
    let names =
        || server.handle().static_tool_defs().iter().map(|tool| tool.name.to_string()).collect::<Vec<_>>();
    assert_eq!(names(), ["old"]);

    registry.register(Halve).unwrap();
    registry.unregister("old");
    let followed = async {
        while names() != ["halve"] {
            tokio::task::yield_now().await;
        }
    };
    soon(followed).await;
    agent.prompt("Go.").max_turns(3).await.unwrap();
    assert_eq!(script.results(), [json!({"status": "success", "data": {"half": 1}})]);
}
