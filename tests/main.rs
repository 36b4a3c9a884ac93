//! End-to-end tests, with real components, folders, processes and clients. `scripts/test` installs
//! what they need.

mod agent;
mod command;
mod compat;
mod config;
mod docs;
mod folder;
mod formats;
mod mcp;
mod registry;
mod sandbox;
mod schema;
mod sdks;
mod support;
