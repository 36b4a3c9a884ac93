//! A note, as it is stored in the state and returned to the model.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize, Serialize, JsonSchema)]
pub struct Note {
    pub title: String,
    pub text: String,
    pub tags: Vec<String>,
    /// When it was last written, in RFC 3339 and UTC.
    pub updated: String,
}
