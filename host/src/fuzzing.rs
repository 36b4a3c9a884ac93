//! The private parsers that the targets in `fuzz/` exercise. None of this is a stable interface.

#![allow(missing_docs, clippy::missing_errors_doc)]

use std::path::Path;

use serde_json::Value;

pub use crate::sandbox::blocks::{read_blocks, write_blocks};

use crate::config::{edit, parse};
use crate::folder::lock;
use crate::install::{Lock, Source, clients, store};
use crate::sandbox::HostGrant;
use crate::schema::{self, Measure};
use crate::tool::units;
use crate::tool::{Error, Problem, text};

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
