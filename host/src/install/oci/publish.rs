//! Writes a plugin to a registry, in the CNCF's layout for WebAssembly artifacts.

use std::time::SystemTime;

use bytes::Bytes;
use serde_json::{Map, Value, json};
use wasmparser::{Parser, Payload};

use super::manifest::{Descriptor, MANIFEST_TYPE, Manifest, TITLE, WASM_TYPE};
use super::reference::Reference;
use super::repository::Repository;
use crate::folder::lock::Digest;
use crate::registry::AnyTool;
use crate::sandbox::{Hash, Need, Plugin};
use crate::tool::{Problem, text};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const TOOLS: &str = "toolcrib.tools";
/// The maximum number of characters of a description in an annotation. It keeps the manifest small.
const MAX_SUMMARY: usize = 200;

/// What [`Installer::publish`](crate::install::Installer::publish) did.
pub struct Published {
    /// The artifact, with its digest.
    pub reference: Reference,
    /// What the tag named before, if that was something else.
    pub replaced: Option<Digest>,
}

/// `plugin` was loaded from `component`. The same component and time give the same digest.
pub async fn publish(
    repository: &Repository<'_>,
    reference: &Reference,
    plugin: &Plugin,
    component: Bytes,
    created: SystemTime,
) -> Result<Published, Problem> {
    let created = humantime::format_rfc3339_seconds(created).to_string();
    let config = json!({
        "created": created,
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [Digest(plugin.hash())],
        "component": {"exports": exports(&component), "imports": plugin.imports()},
    });
    let config = Bytes::from(config.to_string());
    let title = format!("{}.wasm", plugin.id());
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST_TYPE,
        "config": {"mediaType": CONFIG_TYPE, "digest": Digest(Hash::of(&config)), "size": config.len()},
        "layers": [{
            "mediaType": WASM_TYPE,
            "digest": Digest(plugin.hash()),
            "size": component.len(),
            // `oras pull` writes only the layers that have a title.
            "annotations": {TITLE: title},
        }],
        "annotations": {
            "org.opencontainers.image.created": created,
            TOOLS: Value::from_iter(plugin.tools().iter().map(summary)).to_string(),
            "toolcrib.needs": needs(plugin).to_string(),
        },
    });
    let manifest = Bytes::from(manifest.to_string());
    let tag = reference.version();
    let published = |digest, replaced| Published {
        reference: Reference { tag: Some(tag.clone()), digest: Some(digest), ..reference.clone() },
        replaced,
    };

    // If the tag cannot be read, the upload will say why.
    let earlier = repository.manifest(&tag).await.ok().flatten();
    if let Some((digest, _)) = earlier.as_ref().filter(|(_, manifest)| is_artifact_of(manifest, plugin)) {
        return Ok(published(*digest, None));
    }
    repository.push_blob(component).await?;
    repository.push_blob(config).await?;
    let digest = Digest(Hash::of(&manifest));
    repository.push_manifest(&tag, manifest).await?;
    Ok(published(digest, earlier.map(|(digest, _)| digest)))
}

/// Such a manifest is left as it is. A new one would differ only in its time, and would lack its signatures.
fn is_artifact_of(manifest: &Manifest, plugin: &Plugin) -> bool {
    manifest.annotations.as_ref().is_some_and(|annotations| annotations.contains_key(TOOLS))
        && manifest.wasm_layer().and_then(Descriptor::digest) == Ok(Digest(plugin.hash()))
}

fn exports(component: &[u8]) -> Vec<String> {
    let (mut names, mut depth) = (Vec::new(), 0);
    for payload in Parser::new(0).parse_all(component).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentExportSection(exports) if depth == 1 => {
                names.extend(exports.into_iter().flatten().map(|export| export.name.name.to_owned()));
            }
            _ => {}
        }
    }
    names
}

fn summary(tool: &AnyTool) -> Value {
    json!({"name": tool.name(), "description": text::one_line(&tool.definition().description, MAX_SUMMARY)})
}

/// In the form of a tool's `needs` trait.
fn needs(plugin: &Plugin) -> Value {
    let (mut lists, mut limits) = (Map::new(), Map::new());
    for need in plugin.needs() {
        let (key, mut item) = match need {
            Need::Host { host, methods, paths } => {
                ("hosts", json!({"host": host, "methods": methods, "paths": paths}))
            }
            Need::Dir { guest, write } => ("dirs", json!({"guest": guest, "write": write})),
            Need::Secret { from_env, host, header, query, prefix } => (
                "secrets",
                json!({"from_env": from_env, "host": host, "header": header, "query": query, "prefix": prefix}),
            ),
            Need::Variable { name } => ("env", name.into()),
            Need::Call { tools } => ("calls", tools.into()),
            Need::Limit { name, amount } => {
                limits.insert(name, amount.into());
                continue;
            }
        };
        if let Value::Object(fields) = &mut item {
            fields.retain(|_, value| !value.is_null());
        }
        if let Value::Array(items) = lists.entry(key).or_insert(json!([])) {
            items.push(item);
        }
    }
    lists.extend((!limits.is_empty()).then(|| ("limits".to_owned(), limits.into())));
    lists.into()
}
