//! The `_meta` keys and trait names for data that has a field in only one of toolcrib and MCP.

// In a call's `_meta`.
pub const SESSION: &str = "toolcrib/session";
pub const TURN: &str = "toolcrib/turn";
pub const METADATA: &str = "toolcrib/metadata";

// In a result's `_meta`.
pub const STATUS: &str = "toolcrib/status";
pub const INSTRUCTION: &str = "toolcrib/instruction";
pub const AUDIO_URL: &str = "toolcrib/audio_url";
pub const USAGE: &str = "toolcrib/usage";
pub const EVENTS: &str = "toolcrib/events";
pub const EVENTS_DROPPED: &str = "toolcrib/events_dropped";
pub const ERROR: &str = "toolcrib/error";
pub const DATA: &str = "toolcrib/data";
pub const SKIP_CONTEXT_CHUNK: &str = "toolcrib/skip_context_chunk";
pub const PERSIST_CONTEXT: &str = "toolcrib/persist_context";

// In `structuredContent`, with `STATUS` and `INSTRUCTION`.
pub const MESSAGE: &str = "toolcrib/message";
/// Marks a kept result whose structured content had those keys. It is never sent.
pub const HAD_ADDED_KEYS: &str = "toolcrib/had_added_keys";

// In a content block's `_meta`.
/// Marks a text block that repeats a value from the result's `_meta`, because clients do not show
/// `_meta` to a model. Its value is the key that is repeated.
pub const REPEATS: &str = "toolcrib/repeats";
pub const ATTACHMENT: &str = "toolcrib/attachment";

// In a listed tool's `_meta`.
pub const PROVIDER: &str = "toolcrib/provider";
pub const SANDBOXED: &str = "toolcrib/sandboxed";
pub const TRAITS: &str = "toolcrib/traits";

// Among a tool's traits.
/// What is left of a listed tool, in a plugin that was built from a server. See `sandbox/shape/server.rs`.
pub const SERVER: &str = "toolcrib/server";
pub const TITLE_TRAIT: &str = "title";
pub const OPEN_WORLD_TRAIT: &str = "open_world";
/// Traits that are omitted from [`TRAITS`]: they have fields of their own in a listing, or concern only
/// the operator.
pub const UNLISTED_TRAITS: [&str; 5] = ["model_schema", "output_schema", "needs", "disabled", SERVER];
