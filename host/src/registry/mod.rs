//! The set of tools that an agent has, and the one path that every call takes. Start at [`Registry`].
//!
//! Each file uses only those in its own row and below.
//!
//! | file | its job |
//! | --- | --- |
//! | `inner_call` | a call that a plugin makes |
//! | `call`, `batch`, `changes` | what runs on top of a handle: one call, a batch of calls, a subscription |
//! | `access`, `nest` | who is calling, and whether a person must approve; what one call needs in order to make others |
//! | `handle` | [`Registry`] itself: registering, listing and settings |
//! | `finder`, `prompt` | the tools `find_tools` and `call_tool`; the text for a system prompt |
//! | `catalog`, `view` | the tools that one handle allows |
//! | `shared` | the state that all handles share |
//! | `table`, `search` | which tool wins each name; the search index |
//! | `hooks` | what the embedder and the configuration have set, and how a call invokes it |
//! | `roles`, `approval` | users' tools and limits; which calls a person must approve, and the question |
//! | `lineage`, `errand` | the limits that the calls inside one call share; running one of those on the outer call's task |
//! | `selection`, `observer`, `note`, `cache` | picking tools by name or trait; observers; reports of name conflicts; the result cache |
//! | `marked`, `closure` | tools from `#[tool]` and from closures |
//! | `overrides`, `hide` | the operator's changes to tools; hiding arguments from the model |
//! | `provider`, `into_tool` | groups of tools; what counts as a tool |
//! | `any_tool`, `execute` | a registered tool, and what runs it |
//! | `compiled`, `arguments` | its compiled schemas: keeping them, and applying them |
//! | `reading`, `selector` | parses a call's arguments; parses an entry that picks tools |

mod access;
mod any_tool;
mod approval;
mod arguments;
mod batch;
mod cache;
mod call;
mod catalog;
mod changes;
mod closure;
mod compiled;
mod errand;
mod execute;
mod finder;
mod handle;
mod hide;
mod hooks;
mod inner_call;
mod into_tool;
mod lineage;
mod loading;
pub mod marked;
mod nest;
mod note;
mod observer;
mod overrides;
mod prompt;
mod provider;
mod reading;
pub(crate) mod roles;
mod search;
mod selection;
mod selector;
mod shared;
mod table;
mod view;

pub use any_tool::AnyTool;
pub(crate) use approval::ApprovalRule;
pub use batch::{Batch, Canceller};
#[cfg(feature = "mcp")]
pub(crate) use call::Delivery;
pub use call::{ToolCall, ToolResult};
pub use changes::{Change, Changes};
pub use closure::{from_async_fn, from_fn};
pub(crate) use execute::{Execute, Executed};
pub use handle::Registry;
pub(crate) use hooks::Cap;
#[cfg(feature = "mcp")]
pub(crate) use hooks::with_call_id;
pub use into_tool::IntoTool;
pub(crate) use lineage::MAX_DEPTH;
#[cfg(feature = "mcp")]
pub(crate) use lineage::cannot_pause;
pub(crate) use loading::{Loading, Pending};
pub(crate) use nest::Nest;
pub use note::Note;
pub use observer::{Approval, Call, Observer};
pub use overrides::Overrides;
#[cfg(feature = "mcp")]
pub(crate) use prompt::{rules, server_instructions};
pub use provider::{IntoProvider, Provider};
pub(crate) use selection::Selection;
pub(crate) use selector::Selector;
pub(crate) use table::{Rank, Scope};
pub use view::View;
