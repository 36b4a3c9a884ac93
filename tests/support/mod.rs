//! Helpers that the tests share: compiled guests, a temporary folder in which to run `toolcrib`, tiny
//! components, and a web server, a database and an OCI registry on loopback.

pub mod heavy;
pub mod oci;
pub mod postgres;
pub mod scratch;
pub mod server_plugin;
pub mod stores;
pub mod tiny;
pub mod web;

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Once};
use std::time::Duration;

use tokio::sync::mpsc;
use toolcrib::{
    Context, Error, ErrorKind, Event, Grants, Limits, Output, PluginSettings, Registry, Sandbox, Value,
};

/// The repository's root directory.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A compile cache for all tests that are not about the cache.
pub fn shared_cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// The `.wasm` file of a crate in `plugins/` or `tests/fixtures/`. The first call builds them all.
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

/// The sandbox that the tests share, which has the default settings.
pub fn sandbox() -> Sandbox {
    static SANDBOX: LazyLock<Sandbox> =
        LazyLock::new(|| Sandbox::builder().cache_dir(shared_cache()).build().unwrap());
    SANDBOX.clone()
}

/// How long a test waits before it treats a hang as a failure. It is not a performance requirement.
pub const HANG_TIMEOUT: Duration = Duration::from_secs(180);

/// Awaits `future`, and panics if that takes longer than [`HANG_TIMEOUT`].
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(HANG_TIMEOUT, future).await.expect("the test timed out while waiting")
}

/// A context, and a receiver for the events of the calls that are made with it.
pub fn context_with_events() -> (Context, mpsc::UnboundedReceiver<Event>) {
    let (sender, events) = mpsc::unbounded_channel();
    (Context::new("test").with_emitter(move |_, event| Ok(sender.send(event)?)), events)
}

/// Settings with the default limits, as modified by `change`.
pub fn with_limits(change: impl FnOnce(&mut Limits)) -> PluginSettings {
    let mut limits = Limits::default();
    change(&mut limits);
    PluginSettings::new().limits(limits)
}

/// Settings with these grants. The timeout is long, so that even a slow machine reaches the limit under
/// test before the deadline.
pub fn with_grants(grants: Grants) -> PluginSettings {
    with_limits(|limits| limits.timeout = Duration::from_secs(600)).grants(grants)
}

/// A registry, usually of one plugin, with shortcuts for calling its tools.
#[derive(Clone)]
pub struct Loaded(pub Registry);

impl Loaded {
    /// Loads the compiled [`guest`] called `name` in the shared sandbox.
    pub async fn guest(name: &str, settings: PluginSettings) -> Loaded {
        Loaded::bytes(&sandbox(), name, std::fs::read(guest(name)).unwrap(), settings).await
    }

    /// Loads the component in `bytes` as the plugin `id`.
    pub async fn bytes(sandbox: &Sandbox, id: &str, bytes: Vec<u8>, settings: PluginSettings) -> Loaded {
        let registry = Registry::new();
        registry.add_provider(sandbox.load(id, bytes, &settings).await.unwrap()).unwrap();
        Loaded(registry)
    }

    pub async fn call(&self, tool: &str, arguments: Value) -> Result<Output, Error> {
        self.0.call(tool, arguments, &Context::new("test")).await
    }

    /// Makes a call that must succeed, and returns its message.
    pub async fn text(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).await.unwrap().message.unwrap()
    }

    /// Makes a call that must succeed, and returns its data.
    pub async fn data(&self, tool: &str, arguments: Value) -> Value {
        self.call(tool, arguments).await.unwrap().data.unwrap()
    }

    /// Asserts that a call fails with `kind`, and that its message starts with the tool's name and
    /// contains `words`.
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

/// Asserts that `text` contains each of `words`.
#[track_caller]
pub fn assert_has(text: &str, words: &[&str]) {
    for word in words {
        assert!(text.contains(word), "`{word}` is not in:\n{text}");
    }
}
