//! A fake of each provider's side of its format, so that one test can cover them all.

use toolcrib::formats::{Anthropic, Format, Gemini, GeminiLive, OpenAi, OpenAiResponses};
use toolcrib::{Context, Error, Registry, Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Chat,
    ChatStrict,
    Responses,
    ResponsesStrict,
    Claude,
    ClaudeStrict,
    Google,
    Live,
}

use Dialect::*;

impl Dialect {
    pub const ALL: [Dialect; 8] =
        [Chat, ChatStrict, Responses, ResponsesStrict, Claude, ClaudeStrict, Google, Live];
    pub const PROVIDERS: [Dialect; 5] = [Chat, Responses, Claude, Google, Live];

    pub fn format(self) -> Box<dyn Format> {
        match self {
            Chat => Box::new(OpenAi::default()),
            ChatStrict => Box::new(OpenAi::default().strict()),
            Responses => Box::new(OpenAiResponses::default()),
            ResponsesStrict => Box::new(OpenAiResponses::default().strict()),
            Claude => Box::new(Anthropic::default()),
            ClaudeStrict => Box::new(Anthropic::default().strict()),
            Google => Box::new(Gemini::default()),
            Live => Box::new(GeminiLive::default()),
        }
    }

    /// Each tool's declaration without the provider's wrapper. Asserts that it follows the provider's
    /// rules.
    pub fn declared(self, registry: &Registry) -> Vec<Value> {
        let tools = self.format().tools(registry).tools.as_array().unwrap().clone();
        let declared: Vec<_> = match self {
            Chat | ChatStrict => tools.iter().map(|tool| tool["function"].clone()).collect(),
            Google | Live => tools
                .iter()
                .flat_map(|tool| tool["functionDeclarations"].as_array().unwrap().clone())
                .collect(),
            _ => tools,
        };
        declared.iter().for_each(|tool| super::rules::check(self, tool));
        declared
    }

    pub fn names(self, registry: &Registry) -> Vec<String> {
        self.declared(registry).iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub fn schema_in(self, declaration: &Value) -> &Value {
        &declaration[if matches!(self, Claude | ClaudeStrict) { "input_schema" } else { "parameters" }]
    }

    /// `schema` as it is declared to the provider.
    pub fn export(self, schema: &Value) -> Value {
        self.schema_in(&self.declared(&super::registry_of(schema))[0]).clone()
    }

    pub fn is_strict(self, schema: &Value) -> bool {
        self.declared(&super::registry_of(schema))[0]["strict"] == true
    }

    /// A whole response with some text and these calls, whose ids are `c0`, `c1` and so on.
    pub fn reply(self, calls: &[(&str, Value)]) -> Value {
        let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
            let (id, text) = (format!("c{index}"), arguments.to_string());
            match self {
                Chat | ChatStrict => json!({"id": id, "type": "function", "function": {"name": name, "arguments": text}}),
                Responses | ResponsesStrict => json!({"type": "function_call", "id": "fc", "call_id": id, "name": name, "arguments": text}),
                Claude | ClaudeStrict => json!({"type": "tool_use", "id": id, "name": name, "input": arguments}),
                Google => json!({"functionCall": {"id": id, "name": name, "args": arguments}}),
                Live => json!({"id": id, "name": name, "args": arguments}),
            }
        });
        let calls: Vec<_> = calls.collect();
        let after = |first: Value| [vec![first], calls.clone()].concat();
        match self {
            Chat | ChatStrict => {
                let message = json!({"role": "assistant", "content": "On it.", "tool_calls": calls});
                let choice = json!({"index": 0, "finish_reason": "tool_calls", "message": message});
                json!({"id": "r", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]})
            }
            Responses | ResponsesStrict => json!({
                "id": "r", "object": "response", "created_at": 0, "model": "m", "error": null, "tools": [], "tool_choice": "auto",
                "parallel_tool_calls": true, "output": after(json!({"type": "reasoning", "id": "rs", "summary": []})),
            }),
            Claude | ClaudeStrict => json!({
                "id": "r", "type": "message", "role": "assistant", "model": "m", "stop_reason": "tool_use",
                "usage": {"input_tokens": 1, "output_tokens": 1}, "content": after(json!({"type": "text", "text": "On it."})),
            }),
            Google => {
                json!({"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": after(json!({"text": "On it."}))}}]})
            }
            Live => json!({"toolCall": {"functionCalls": calls}}),
        }
    }

    /// The list of results in what `dispatch` returned.
    pub fn results_in(self, answer: &Value) -> &[Value] {
        let list = match self {
            Claude | ClaudeStrict => &answer["content"],
            Google => &answer["parts"],
            Live => &answer["toolResponse"]["functionResponses"],
            _ => answer,
        };
        list.as_array().unwrap()
    }

    /// The arguments that an `echo` receives when this provider's model calls it.
    pub async fn send(self, registry: &Registry, name: &str, arguments: Value) -> Result<Value, Error> {
        let call = self.format().calls(registry, &self.reply(&[(name, arguments)])).unwrap().remove(0);
        registry.dispatch(call, &Context::default()).await.outcome.map(|output| output.data.unwrap())
    }
}
