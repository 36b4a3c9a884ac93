//! What a tool's author relies on, through the public interface and the fake host.

mod arguments;
mod definitions;
mod host;
mod results;
mod tools;

use toolcrib_sdk::{Value, testing};

fn definition(name: &str) -> Value {
    testing::definitions().into_iter().find(|tool| tool["name"] == name).expect("a tool of this name")
}
