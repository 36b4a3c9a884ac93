//! Servers and folders for the tests.

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Mutex;
use std::time::Duration;

use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;
use toolcrib::mcp::{HttpOptions, Server};
use toolcrib::{Context, Definition, Error, Output, Problem, Registry, Tool, Value, from_async_fn, json};

use crate::support::soon;

/// Polls until `condition` is true. Use it only where there is no event to wait for.
pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    soon(async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub fn command(argv: &[String]) -> Command {
    let mut command = Command::new(&argv[0]);
    command.args(&argv[1..]).env("NO_PROXY", "*").env("no_proxy", "*").kill_on_drop(true);
    command
}

/// Runs a program that must succeed and print JSON.
pub async fn json_from(command: &mut Command) -> Value {
    let output = soon(command.stdin(Stdio::null()).output()).await.unwrap();
    let (printed, errors) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success(), "{}\n{printed}\n{errors}", output.status);
    serde_json::from_str(&printed).unwrap_or_else(|error| panic!("{error}: {printed}\n{errors}"))
}

/// Starts a program that prints `listening on URL` on standard error, and returns the URL.
pub async fn listening(command: &mut Command) -> (Child, String) {
    let mut child = command.stdin(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    let mut seen = String::new();
    let url = loop {
        let line =
            soon(lines.next_line()).await.unwrap().unwrap_or_else(|| panic!("it never listened:\n{seen}"));
        match line.split_once("listening on ") {
            Some((_, url)) => break url.trim().to_owned(),
            None => seen += &format!("{line}\n"),
        }
    };
    tokio::spawn(async move {
        while let Ok(Some(line)) = lines.next_line().await {
            eprintln!("{line}");
        }
    });
    (child, url)
}

#[cfg(unix)]
pub async fn terminate(child: &Child) {
    let sent =
        Command::new("sh").args(["-c", &format!("kill -s TERM {}", child.id().unwrap())]).status().await;
    assert!(sent.unwrap().success());
}

/// Compiles a plugin into the tests' cache, and returns its path. The server waits only 20 s for its
/// first scan, and on a busy machine a compile can take longer.
pub fn compiled(plugin: &str) -> PathBuf {
    static CACHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    let path = crate::support::guest(plugin);
    let mut cached = CACHED.lock().unwrap();
    if !cached.contains(&path) {
        let checked =
            Folder::with(&[]).toolcrib(&["check", path.to_str().unwrap()]).into_std().output().unwrap();
        assert!(checked.status.success(), "{checked:?}");
        cached.push(path.clone());
    }
    path
}

/// A plugin folder with its own data and configuration.
pub struct Folder(TempDir);

impl Folder {
    pub fn with(plugins: &[&str]) -> Folder {
        let folder = Folder(TempDir::new().unwrap());
        std::fs::create_dir(folder.path("plugins")).unwrap();
        folder.configure("");
        for name in plugins {
            folder.add(name);
        }
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn add(&self, plugin: &str) {
        std::fs::copy(compiled(plugin), self.path("incoming")).unwrap();
        std::fs::rename(self.path("incoming"), self.path(&format!("plugins/{plugin}.wasm"))).unwrap();
    }

    pub fn configure(&self, toml: &str) {
        std::fs::write(self.path("toolcrib.toml"), toml).unwrap();
    }

    pub fn argv(&self, words: &[&str]) -> Vec<String> {
        let mut argv = vec![env!("CARGO_BIN_EXE_toolcrib").to_owned()];
        argv.extend(words.iter().map(|word| word.to_string()));
        argv.extend(["--cache-dir", concat!(env!("CARGO_TARGET_TMPDIR"), "/mcp-cache")].map(str::to_owned));
        let paths = [("--dir", "plugins"), ("--data-dir", "data"), ("--config", "toolcrib.toml")];
        for (flag, name) in paths {
            argv.extend([flag.to_owned(), self.path(name).to_str().unwrap().to_owned()]);
        }
        argv
    }

    pub fn toolcrib(&self, words: &[&str]) -> Command {
        let mut command = command(&self.argv(words));
        command.env_remove("TOOLCRIB_TOKEN");
        command
    }
}

/// The library's HTTP server on a loopback port. Dropping it shuts the server down.
pub struct Running {
    pub url: String,
    shutdown: oneshot::Sender<()>,
    task: JoinHandle<Result<(), Problem>>,
}

impl Running {
    pub async fn serving(registry: &Registry) -> Running {
        Running::with(Server::new(registry.clone()), HttpOptions::default()).await
    }

    pub async fn with(server: Server, options: HttpOptions) -> Running {
        Running::on(TcpListener::bind("127.0.0.1:0").await.unwrap(), server, options)
    }

    pub fn on(listener: TcpListener, server: Server, options: HttpOptions) -> Running {
        let url = format!("http://{}/mcp", listener.local_addr().unwrap());
        let (shutdown, requested) = oneshot::channel();
        let task =
            tokio::spawn(
                async move { server.http(listener, options, async { drop(requested.await) }).await },
            );
        Running { url, shutdown, task }
    }

    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://").trim_end_matches("/mcp")
    }

    pub fn shut_down(self) -> JoinHandle<Result<(), Problem>> {
        drop(self.shutdown);
        self.task
    }
}

pub fn definition(name: &str) -> Definition {
    Definition::new(name, "A tool for a test.", json!({"type": "object"}))
}

pub fn native(
    definition: Definition,
    run: impl Fn(Value, &Context) -> Result<Output, Error> + Send + Sync + 'static,
) -> impl Tool {
    from_async_fn(definition, move |arguments, context| std::future::ready(run(arguments, &context)))
}

/// A registry with `echo`, which returns its arguments, and `whoami`, which returns its context.
pub fn basic_registry() -> Registry {
    let registry = Registry::new();
    registry.register(native(definition("echo"), |arguments, _| Ok(arguments.into()))).unwrap();
    let whoami = |_, context: &Context| {
        Ok(json!({"session": context.session(), "turn": context.turn(), "metadata": context.metadata()})
            .into())
    };
    registry.register(native(definition("whoami"), whoami)).unwrap();
    registry
}

/// Registers the tool `wait`, which blocks until the test releases it. Each call puts a sender on the
/// returned channel. Sending on it ends the call, and it closes if the call is cancelled.
pub fn add_wait(registry: &Registry) -> mpsc::UnboundedReceiver<oneshot::Sender<()>> {
    let (started, calls) = mpsc::unbounded_channel();
    let wait = from_async_fn(definition("wait"), move |_: Value, context: toolcrib::Context| {
        context.progress(0.0, None, None);
        let (release, released) = oneshot::channel::<()>();
        started.send(release).unwrap();
        async { released.await.map(|()| "released").map_err(Error::tool) }
    });
    registry.register(wait).unwrap();
    calls
}
