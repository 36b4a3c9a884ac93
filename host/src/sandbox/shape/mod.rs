//! What a component may export. There are four shapes: the `tool` interface, the `toolset` interface, an
//! MCP `server` behind that interface, and the plain functions of a `foreign` component. Each converts to
//! the host's definitions and outputs.
//!
//! [`Shape`] chooses among them. `manifest` uses it once, when a plugin is compiled, and `execute` on
//! every call. The shapes share the checks in `definitions` and `call`, and the look-ups in `link`.

mod call;
mod definitions;
mod execute;
mod foreign;
mod link;
mod manifest;
mod server;
mod tool;
mod toolset;
mod value_count;

use serde::{Deserialize, Serialize};
use wasmtime::component::{Component, InstancePre, Linker};

pub(super) use call::Call;
pub(super) use execute::{execute, prepare};
pub(super) use foreign::Docs;
pub(super) use link::Linked;
pub(super) use manifest::{Manifest, describe};
pub(super) use server::Server;

use super::guest::Guest;
use super::instance::Run;
use super::thread::on_own_thread;
use crate::tool::Problem;
use definitions::Tools;

/// How one component offers its tools. It is stored in the compile cache, as part of the manifest.
#[derive(Serialize, Deserialize)]
pub(super) enum Shape {
    Tool,
    Toolset,
    Server(Server),
    /// The function behind each tool.
    Foreign(Vec<foreign::Export>),
}

impl Shape {
    /// Finds out which shape `code` has, and asks it for its tools.
    async fn detect(run: &mut Run, code: &InstancePre<Guest>, docs: Docs) -> Result<(Shape, Tools), Problem> {
        let exports = |interface| code.component().get_export_index(None, interface).is_some();
        if exports(toolset::INTERFACE) {
            let tools = toolset::describe(run, code).await?;
            if !server::is_server(&tools) {
                return Ok((Shape::Toolset, tools));
            }
            let (server, tools) = on_own_thread(move || server::describe(tools)).await?;
            Ok((Shape::Server(server), tools))
        } else if exports(tool::INTERFACE) {
            Ok((Shape::Tool, tool::describe(run, code).await?))
        } else {
            let component = code.component().clone();
            let (exports, tools) = on_own_thread(move || foreign::describe(&component, &docs)).await?;
            Ok((Shape::Foreign(exports), tools))
        }
    }

    pub fn server(&self) -> Option<&Server> {
        if let Shape::Server(server) = self { Some(server) } else { None }
    }

    /// Links the component's imports, and looks up the functions that calls will run.
    pub fn link(&self, linker: &Linker<Guest>, component: &Component) -> wasmtime::Result<Linked> {
        let functions = match self {
            Shape::Tool => vec![link::export(component, Some(tool::INTERFACE), "execute")?],
            Shape::Toolset | Shape::Server(_) => {
                vec![link::export(component, Some(toolset::INTERFACE), "execute")?]
            }
            Shape::Foreign(exports) => exports
                .iter()
                .map(|(interface, name)| link::export(component, interface.as_deref(), name))
                .collect::<Result<_, _>>()?,
        };
        Ok(Linked { instance: linker.instantiate_pre(component)?, functions })
    }
}
