//! End-to-end tests, with real components, folders, processes and clients. They are one binary, so that
//! wasmtime is linked once. All need only Rust, except `interop` and those with `postgres` in their name.

mod agent;
mod architecture;
mod command;
mod compat;
// These are declared here, because `compat/mod.rs` is one of the files that never change.
#[path = "compat/artifacts.rs"]
mod compat_artifacts;
#[path = "compat/auto_traits.rs"]
mod compat_auto_traits;
#[path = "compat/budget_and_sessions.rs"]
mod compat_budget_and_sessions;
#[path = "compat/built_plugins.rs"]
mod compat_built_plugins;
#[path = "compat/calls_and_results.rs"]
mod compat_calls_and_results;
#[path = "compat/compile_worker.rs"]
mod compat_compile_worker;
#[path = "compat/databases.rs"]
mod compat_databases;
#[path = "compat/exclusions_and_standard.rs"]
mod compat_exclusions_and_standard;
#[path = "compat/locks.rs"]
mod compat_locks;
#[path = "compat/meta_and_tickets.rs"]
mod compat_meta_and_tickets;
#[path = "compat/needs_text_and_units.rs"]
mod compat_needs_text_and_units;
#[path = "compat/portable_and_settings.rs"]
mod compat_portable_and_settings;
#[path = "compat/remaining_and_parents.rs"]
mod compat_remaining_and_parents;
#[path = "compat/replies_and_mounts.rs"]
mod compat_replies_and_mounts;
#[path = "compat/requests_and_temporary.rs"]
mod compat_requests_and_temporary;
#[path = "compat/routes_and_flags.rs"]
mod compat_routes_and_flags;
#[path = "compat/server_plugin.rs"]
mod compat_server_plugin;
#[path = "compat/users_and_approval.rs"]
mod compat_users_and_approval;
mod config;
mod docs;
mod folder;
mod formats;
mod install;
mod interop;
mod mcp;
mod neighbours;
mod operations;
mod registry;
mod sandbox;
mod schema;
mod scripts;
mod sdks;
mod setup;
mod support;
mod users;
