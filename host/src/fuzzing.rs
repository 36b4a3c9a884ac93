//! The private parsers that the targets in `fuzz/` exercise. None of this is a stable interface.

#![allow(missing_docs, clippy::missing_errors_doc)]

use std::path::Path;

use serde_json::Value;

pub use crate::install::oci::signature::read_for_fuzzing as read_signature;
pub use crate::sandbox::blocks::{read_blocks, write_blocks};
pub use crate::sandbox::split_for_fuzzing as split;

use crate::config::{edit, parse};
use crate::folder::lock;
use crate::install::oci::manifest::Manifest;
use crate::install::{Digest, Lock, Source, clients, store};
use crate::mcp::{Oidc, user_for_fuzzing};
use crate::mcp_json::{listed, result};
use crate::sandbox::{Dir, HostGrant};
use crate::schema::{self, Measure};
use crate::storage::{self, Address};
use crate::tool::units;
use crate::tool::{Context, Definition, Error, Output, Problem, User, text};

pub struct Schema(schema::Schema);

impl Schema {
    pub fn compile(source: &Value) -> Option<Schema> {
        schema::Schema::compile(source).ok().map(Schema)
    }

    pub fn compile_for_arguments(source: &Value) -> Option<Schema> {
        schema::Schema::compile_for_arguments(source).ok().map(Schema)
    }

    pub fn check(&self, value: &Value) -> Result<(), String> {
        self.0.check(value)
    }

    /// Repairs and validates `value`. Returns `None` if it is nested too deeply to try.
    pub fn accept(&self, value: &mut Value) -> Option<Result<(), Error>> {
        let measure = Measure::of(value).ok()?;
        Some(self.0.accept(value, measure))
    }
}

pub fn parse_arguments(arguments: Value) -> Option<Value> {
    schema::parse_arguments(arguments).ok()
}

pub fn references_resolve(source: &Value) -> bool {
    schema::localise(source).is_ok()
}

pub fn upgraded_schema(source: &Value) -> Value {
    crate::formats::upgrade(source).into()
}

pub fn mcp_output_schema(source: &Value) -> Value {
    crate::formats::mcp_output_schema(source)
}

pub fn covers(wider: &HostGrant, narrower: &HostGrant) -> bool {
    wider.covers(narrower)
}

pub fn parse_config(toml: &str) -> Result<(), Problem> {
    parse::parse(toml).map(drop)
}

pub fn with_grant(config: &str, id: &str, key: &str, item: &toml::Value) -> Option<String> {
    edit::with_grant(config, id, key, item)
}

pub fn parse_lock(text: &str) -> Option<Lock> {
    lock::parse_lock(text, Path::new("")).ok()
}

pub fn render_lock(lock: &Lock) -> Option<String> {
    store::render(lock).ok()
}

pub fn parse_source(text: &str) -> Option<Source> {
    Source::parse_in(text, Path::new("")).ok()
}

pub fn parse_list(text: &str) -> Option<clients::List> {
    clients::parse_list(text, None, Path::new("/absent"), &|_| None).ok()
}

pub fn parse_size(text: &str) -> Option<usize> {
    units::parse_size(text).ok()
}

pub fn format_size(bytes: usize) -> String {
    text::size(bytes)
}

pub fn id_of_message(message: &[u8]) -> Option<Value> {
    serde_json::to_value(crate::mcp::Outline::of(message).id()?).ok()
}

pub fn read_tool(mut tool: Value) -> Definition {
    listed::definition("tool".into(), String::new(), tool["inputSchema"].clone(), &mut tool, "server")
}

pub fn read_result(sent: Value) -> Result<Output, Error> {
    result::read(sent, result::Origin::Mount, "tool", 1 << 20, &Context::default())
}

pub fn normalise_pattern(pattern: &str) -> String {
    schema::normalise_pattern(pattern)
}

/// Returns `None` if the pattern is refused.
pub fn is_excluded(pattern: &str, names: &[&str]) -> Option<bool> {
    Some(Dir::new(".", "/").and_then(|dir| dir.exclude(pattern)).ok()?.excludes(names))
}

pub fn plugin_layer(manifest: &[u8]) -> Option<Digest> {
    let manifest = Manifest::parse(manifest).ok()?;
    manifest.wasm_entry().ok()?.or_else(|| manifest.wasm_layer().ok())?.digest().ok()
}

/// What a message would say of the database at `url`, or of the URL.
pub fn describe_database(url: &str) -> String {
    Address::parse(url, None).map_or_else(|problem| format!("{problem:#}"), |address| address.to_string())
}

pub fn is_export(input: &[u8]) -> bool {
    storage::is_export(input)
}

/// The user of a JWT and its expiry, on a server that has `url` as its issuer and its audience.
pub fn read_token(url: &str, key: jsonwebtoken::DecodingKey, token: &str) -> Option<(User, u64)> {
    let oidc = Oidc {
        issuer: url.into(),
        resource: url.into(),
        resource_url: url.parse().ok()?,
        audience: vec![url.into()],
        scopes: vec!["tools".into()],
        user_claim: "sub".into(),
        roles_claim: "realm.roles".into(),
        jwks_url: None,
        key_refresh: Default::default(),
        network: Default::default(),
    };
    user_for_fuzzing(oidc, key, token)
}
