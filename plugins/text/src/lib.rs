//! Text tools for what a model does unreliably by itself: counting, comparing, sorting and matching.
//!
//! The simplest example of the SDK: start with `count.rs`. Each `#[tool]` function is one tool, and
//! its parameters are the tool's arguments. The model reads the function's doc comment as the tool's
//! description, and the `# Arguments` list as the descriptions of the arguments.

mod case;
mod count;
mod diff;
mod layout;
mod lines;
mod numeric;
mod pattern;
