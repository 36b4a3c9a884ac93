//! An OCI registry in memory, for what the real one lacks: bearer tokens, the referrers API, and faults.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use toolcrib::{Value, json};

use super::digest;
use crate::support::web::{Reply, Request, Web, reply};

type Hook = Box<dyn Fn(&Request) -> Option<Reply> + Send>;

#[derive(Default)]
struct State {
    /// Bodies by path.
    content: HashMap<String, Vec<u8>>,
    hook: Option<Hook>,
}

pub struct Mock {
    pub web: Web,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub async fn start() -> Mock {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        Mock { web: Web::start(move |request| shared.lock().unwrap().answer(request)).await, state }
    }

    /// `path` is a repository, with a tag or a digest.
    pub fn source(&self, path: &str) -> String {
        format!("oci://127.0.0.1:{}/{path}", self.web.port)
    }

    /// `hook` sees each request first, and may answer it.
    pub fn intercept(&self, hook: impl Fn(&Request) -> Option<Reply> + Send + 'static) {
        self.state.lock().unwrap().hook = Some(Box::new(hook));
    }

    pub fn put(&self, path: &str, body: impl Into<Vec<u8>>) {
        self.state.lock().unwrap().content.insert(format!("/v2/{path}"), body.into());
    }

    /// Stores a blob, and returns its descriptor.
    pub fn blob(&self, repository: &str, media_type: &str, bytes: &[u8]) -> Value {
        self.put(&format!("{repository}/blobs/{}", digest(bytes)), bytes);
        json!({"mediaType": media_type, "digest": digest(bytes), "size": bytes.len()})
    }

    /// Stores a manifest under `tag` and under its digest, and returns the digest.
    pub fn manifest(&self, repository: &str, tag: &str, manifest: Value) -> String {
        let text = manifest.to_string();
        for version in [tag, &digest(text.as_bytes())] {
            self.put(&format!("{repository}/manifests/{version}"), text.as_str());
        }
        digest(text.as_bytes())
    }

    /// Stores a plugin under the tag `1`, and returns its source.
    pub fn plugin(&self, repository: &str, wasm: &[u8]) -> String {
        self.manifest(repository, "1", json!({"layers": [self.blob(repository, "application/wasm", wasm)]}));
        self.source(&format!("{repository}:1"))
    }
}

impl State {
    fn answer(&mut self, request: &Request) -> Reply {
        if let Some(reply) = self.hook.as_ref().and_then(|hook| hook(request)) {
            return reply;
        }
        let Request { method, target, body, .. } = request;
        match (method.as_str(), self.content.get(target)) {
            ("GET", Some(content)) => reply(200, &[], content),
            ("HEAD", Some(_)) => reply(200, &[], ""),
            ("POST", _) => reply(202, &[("location", &format!("{target}1?state=a"))], ""),
            ("PUT", _) => {
                let (before, _) = target.split_once("uploads/").unwrap_or(target.rsplit_once('/').unwrap());
                for path in [target.clone(), format!("{}/{}", before.trim_end_matches('/'), digest(body))] {
                    self.content.insert(path, body.clone());
                }
                reply(201, &[], "")
            }
            _ => reply(404, &[], ""),
        }
    }
}
