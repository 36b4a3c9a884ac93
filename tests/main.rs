//! End-to-end tests, with real components, folders, processes and clients. They are one binary, so that
//! wasmtime is linked once. All but `interop` need only Rust.

mod agent;
mod architecture;
mod command;
mod compat;
mod config;
mod docs;
mod folder;
mod formats;
mod interop;
mod mcp;
mod registry;
mod sandbox;
mod schema;
mod sdks;
mod support;
