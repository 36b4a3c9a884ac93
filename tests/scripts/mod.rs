//! Plugins that call other tools, the listing for scripts, and the cap on results. `tests/libraries` has the
//! plugins that run scripts.

mod approval;
mod calls;
mod listing;
mod places;
mod results;
mod routes;

use toolcrib::{Applied, Config, Context, Error, Output, Registry, Value, json};

use crate::mcp::harness::basic_registry;
use crate::support::scratch::Scratch;
use crate::support::{guest, shared_cache, soon};

const ALL: &str = "[plugins.nesting]\ncalls = ['*']\n";
/// A second copy of the plugin, whose tool is `other_steps`.
const OTHER: &str = "[plugins.other]\nprefix = 'other_'\ncalls = ['*']\n";
const USERS: &str = "[roles.all]\neveryone = true\ntools = ['*']\n";

/// The native tools `echo` and `whoami`, and the plugins `text` and `nesting`.
struct Host {
    scratch: Scratch,
    registry: Registry,
    applied: Applied,
}

impl Host {
    async fn new(toml: &str) -> Host {
        Host::within(Scratch::new(), toml).await
    }

    async fn within(scratch: Scratch, toml: &str) -> Host {
        let (scratch, registry) = (scratch.and(&["nesting", "text"]), basic_registry());
        if toml.contains(OTHER) {
            scratch.write("plugins/other.wasm", std::fs::read(guest("nesting")).unwrap());
        }
        scratch.write("c.toml", toml);
        Host { applied: config(&scratch).load(&registry).await.unwrap(), scratch, registry }
    }

    async fn edit(&self, toml: &str) {
        self.scratch.write("c.toml", toml);
        self.applied.reload().await.unwrap();
    }

    async fn steps(&self, steps: Value) -> Value {
        run(&self.registry, steps, &Context::new("chat")).await.unwrap().data.unwrap()
    }
}

fn config(scratch: &Scratch) -> Config {
    let config = Config::new().file(scratch.path("c.toml")).dir(scratch.path("plugins"));
    let config = config.cache_dir(shared_cache()).data_dir(scratch.path("data"));
    scratch.postgres.iter().fold(config, Config::database)
}

async fn run(registry: &Registry, steps: Value, context: &Context) -> Result<Output, Error> {
    soon(registry.call("steps", json!({"steps": steps}), context)).await
}

fn call(tool: &str, arguments: Value) -> Value {
    json!({"call": [tool, arguments]})
}

fn start(tool: &str, arguments: Value) -> Value {
    json!({"start": [tool, arguments]})
}

fn count(text: &str) -> Value {
    call("word_count", json!({"text": text}))
}

/// A step that has `tool` take further steps.
fn nested(tool: &str, steps: Value) -> Value {
    call(tool, json!({"steps": steps}))
}

#[track_caller]
fn assert_failed(outcome: &Value, kind: &str, words: &str) {
    assert_eq!(outcome["kind"], kind, "{outcome}");
    assert!(outcome["message"].as_str().unwrap().contains(words), "`{words}` is not in {outcome}");
}
