//! What the tests share: built guests, a scratch folder with the command in it, tiny components
//! and a loopback web server.

pub mod scratch;
pub mod tiny;
pub mod web;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use tokio::sync::mpsc;
use toolcrib::{
    Context, Error, ErrorKind, Event, Grants, Limits, Output, PluginSettings, Registry, Sandbox, Value,
};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A compile cache for all tests that are not about the cache.
pub fn shared_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// The built plugin of a crate in `plugins/` or `tests/fixtures/`.
pub fn guest(name: &str) -> PathBuf {
    static BUILD: Once = Once::new();
    let target = repository().join("target/guests");
    BUILD.call_once(|| {
        for workspace in ["plugins", "tests/fixtures"] {
            let mut cargo = std::process::Command::new("cargo");
            cargo
                .args(["build", "--quiet", "--release", "--target", "wasm32-wasip2", "--target-dir"])
                .arg(&target);
            assert!(
                cargo.current_dir(repository().join(workspace)).status().unwrap().success(),
                "{workspace} did not build"
            );
        }
    });
    target.join(format!("wasm32-wasip2/release/{name}.wasm"))
}

pub fn sandbox() -> Sandbox {
    static SANDBOX: LazyLock<Sandbox> =
        LazyLock::new(|| Sandbox::builder().cache_dir(shared_cache()).build().unwrap());
    SANDBOX.clone()
}

/// Turns a hang into a failure. It is no claim about speed.
pub const PATIENCE: Duration = Duration::from_secs(180);

pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.expect("it never happened")
}

/// A context, and the events of the calls that are made with it.
pub fn overheard() -> (Context, mpsc::UnboundedReceiver<Event>) {
    let (heard, events) = mpsc::unbounded_channel();
    (Context::new("test").with_emitter(move |_, event| Ok(heard.send(event)?)), events)
}

pub fn limited(change: impl FnOnce(&mut Limits)) -> PluginSettings {
    let mut limits = Limits::default();
    change(&mut limits);
    PluginSettings::new().limits(limits)
}

/// With a long deadline, so that a slow machine meets the limit under test first.
pub fn granted(grants: Grants) -> PluginSettings {
    limited(|limits| limits.timeout = Duration::from_secs(600)).grants(grants)
}

/// A registry with one plugin, and short ways to call it.
#[derive(Clone)]
pub struct Loaded(pub Registry);

impl Loaded {
    pub async fn guest(name: &str, settings: PluginSettings) -> Loaded {
        Loaded::bytes(&sandbox(), name, std::fs::read(guest(name)).unwrap(), settings).await
    }

    pub async fn bytes(sandbox: &Sandbox, id: &str, bytes: Vec<u8>, settings: PluginSettings) -> Loaded {
        let registry = Registry::new();
        registry.add_provider(sandbox.load(id, bytes, &settings).await.unwrap()).unwrap();
        Loaded(registry)
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Output, Error> {
        self.0.call(tool, arguments, &Context::new("test")).await
    }

    pub async fn text(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.unwrap().message.unwrap()
    }

    pub async fn data(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).await.unwrap().data.unwrap()
    }

    /// Asserts that a call fails in this way, and that its message names the tool and has `words`.
    pub async fn fails(&self, tool: &str, arguments: Value, kind: ErrorKind, words: &str) -> Error {
        let error = self.call(tool, arguments.clone()).await.expect_err(&format!("{tool} {arguments}"));
        assert_eq!(error.kind(), kind, "{error}");
        assert!(
            error.message().starts_with(tool) && error.message().contains(words),
            "`{words}` is not in: {error}"
        );
        error
    }
}

#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}
