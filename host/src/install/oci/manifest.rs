//! Manifests and indexes, and where the plugin is in one.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::folder::lock::Digest;
use crate::tool::{Problem, text};

pub(super) const MANIFEST_TYPE: &str = "application/vnd.oci.image.manifest.v1+json";
pub(super) const WASM_TYPE: &str = "application/wasm";
pub(super) const TITLE: &str = "org.opencontainers.image.title";
const IMAGE_CONFIG_TYPES: [&str; 2] =
    ["application/vnd.oci.image.config.v1+json", "application/vnd.docker.container.image.v1+json"];

/// A manifest has layers, and an index has manifests. Go writes an empty list as `null`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Manifest {
    config: Option<Descriptor>,
    layers: Option<Vec<Descriptor>>,
    manifests: Option<Vec<Descriptor>>,
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Descriptor {
    pub(super) media_type: String,
    pub(super) artifact_type: Option<String>,
    digest: String,
    pub size: u64,
    annotations: Option<BTreeMap<String, String>>,
    platform: Option<Platform>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Platform {
    architecture: String,
    os: String,
}

impl Descriptor {
    pub fn digest(&self) -> Result<Digest, Problem> {
        Digest::parse(&self.digest).ok_or_else(|| {
            let message = format_args!(
                "its manifest has the digest {}, which is not SHA-256",
                text::quoted([&self.digest])
            );
            Problem::plugin(message, "publish it again with SHA-256 digests")
        })
    }

    pub(super) fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.as_ref()?.get(name).map(String::as_str)
    }
}

impl Manifest {
    pub fn parse(json: &[u8]) -> Result<Manifest, Problem> {
        serde_json::from_slice(json).map_err(|error| {
            Problem::plugin_caused_by(
                "its manifest is invalid",
                error,
                "check that the host is an OCI registry",
            )
        })
    }

    pub fn layers(&self) -> &[Descriptor] {
        self.layers.as_deref().unwrap_or_default()
    }

    pub fn manifests(&self) -> &[Descriptor] {
        self.manifests.as_deref().unwrap_or_default()
    }

    /// The entry of an index that is for WebAssembly. It is `None` if this is not an index.
    pub fn wasm_entry(&self) -> Result<Option<&Descriptor>, Problem> {
        let find = |test: fn(&Platform) -> bool| {
            self.manifests().iter().find(|it| it.platform.as_ref().is_some_and(test))
        };
        match (find(|it| it.os == "wasip2").or(find(|it| it.architecture == "wasm")), self.manifests()) {
            (Some(entry), _) => Ok(Some(entry)),
            (None, []) => Ok(None),
            (None, [only]) => Ok(Some(only)),
            (None, _) if find(|_| true).is_some() => Err(container_image()),
            (None, _) => {
                Err(Problem::plugin("it is an index of several artifacts", "name one of them by its digest"))
            }
        }
    }

    /// Other layers, such as a policy or a licence, are ignored.
    pub fn wasm_layer(&self) -> Result<&Descriptor, Problem> {
        let matching = |test: fn(&&Descriptor) -> bool| Vec::from_iter(self.layers().iter().filter(test));
        let mut found =
            matching(|layer| layer.media_type == WASM_TYPE || layer.media_type.ends_with("+wasm"));
        if found.is_empty() {
            // `oras push` gives every file the type of a tar archive, unless it is told another.
            found = matching(|layer| {
                layer.annotation(TITLE).is_some_and(|name| name.to_lowercase().ends_with(".wasm"))
            });
        }
        match found[..] {
            [layer] => Ok(layer),
            [] if self.config.as_ref().is_some_and(|it| IMAGE_CONFIG_TYPES.contains(&&*it.media_type)) => {
                Err(container_image())
            }
            [] => Err(Problem::plugin(
                format_args!(
                    "it has no WebAssembly layer, only [{}]",
                    text::quoted(self.layers().iter().take(4).map(|layer| &layer.media_type))
                ),
                "name an artifact that `toolcrib publish` or `wkg oci push` made",
            )),
            _ => Err(Problem::plugin(
                format_args!("it has {} WebAssembly layers, and a plugin is one file", found.len()),
                "publish each component by itself",
            )),
        }
    }
}

fn container_image() -> Problem {
    Problem::plugin(
        "it is a container image, not a WebAssembly plugin",
        "if it holds an MCP server, add the server's pypi: or npm: package, or mount the container under [mcp.NAME]",
    )
}
