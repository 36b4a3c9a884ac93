//! The set of tools that an agent has, and the one path that every call takes. Start at [`Registry`].
//!
//! Each file uses only those in its own row and below.
//!
//! | file | its job |
//! | --- | --- |
//! | `call`, `batch`, `changes` | what runs on top of a handle: one call, a batch of calls, a subscription |
//! | `handle` | [`Registry`] itself: registering, listing and settings |
//! | `finder`, `prompt` | the tools `find_tools` and `call_tool`; the text for a system prompt |
//! | `catalog`, `view` | the tools that one handle allows |
//! | `shared` | the state that all handles share |
//! | `table`, `search` | which tool wins each name; the search index |
//! | `hooks`, `observer`, `note`, `cache` | observers, approval, reports of name conflicts, the result cache |
//! | `marked`, `closure` | tools from `#[tool]` and from closures |
//! | `overrides`, `hide` | the operator's changes to tools; hiding arguments from the model |
//! | `provider`, `into_tool` | groups of tools; what counts as a tool |
//! | `any_tool`, `execute` | a registered tool, and what runs it |
//! | `compiled`, `arguments` | its compiled schemas: keeping them, and applying them |
//! | `reading` | parses a call's arguments |

mod any_tool;
mod arguments;
mod batch;
mod cache;
mod call;
mod catalog;
mod changes;
mod closure;
mod compiled;
mod execute;
mod finder;
mod handle;
mod hide;
mod hooks;
mod into_tool;
mod loading;
pub mod marked;
mod note;
mod observer;
mod overrides;
mod prompt;
mod provider;
mod reading;
mod search;
mod shared;
mod table;
mod view;

pub use any_tool::AnyTool;
pub use batch::{Batch, Canceller};
#[cfg(feature = "mcp")]
pub(crate) use call::Delivery;
pub use call::{ToolCall, ToolResult};
pub use changes::{Change, Changes};
pub use closure::{from_async_fn, from_fn};
pub(crate) use execute::{Execute, Executed};
pub use handle::Registry;
pub use into_tool::IntoTool;
pub(crate) use loading::{Loading, Pending};
pub use note::Note;
pub use observer::{Call, Observer};
pub use overrides::Overrides;
#[cfg(feature = "mcp")]
pub(crate) use prompt::{rules, server_instructions};
pub use provider::{IntoProvider, Provider};
pub(crate) use table::{Rank, Scope};
pub use view::View;
