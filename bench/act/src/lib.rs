//! The benchmark's `word_count` tool as an ACT component.

#![cfg(target_family = "wasm")]

use act_sdk::prelude::*;

#[derive(serde::Serialize)]
struct Count {
    words: usize,
}

#[act_component]
mod component {
    use super::*;

    #[act_tool(description = "Counts the words in a text.")]
    fn word_count(text: String) -> ActResult<Json<Count>> {
        Ok(Json(Count { words: text.split_whitespace().count() }))
    }
}
