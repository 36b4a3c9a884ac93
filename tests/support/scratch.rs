//! A temporary folder, and helpers that run the real `toolcrib` binary in it.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use toolcrib::Value;
use toolcrib::storage::Database;

/// A temporary folder that is deleted on drop. Its methods take paths relative to it.
pub struct Scratch {
    dir: tempfile::TempDir,
    /// Where its commands keep their data, if not in `data`.
    pub postgres: Option<String>,
}

/// The result of a process that has ended.
#[derive(Debug)]
pub struct Ran {
    /// The exit code, or -1 if a signal ended the process.
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Scratch {
        Scratch { dir: tempfile::tempdir().unwrap(), postgres: None }
    }

    pub async fn on_postgres() -> Scratch {
        Scratch { postgres: Some(super::stores::new_database().await), ..Scratch::new() }
    }

    /// Each handle shares as little with another as two processes do.
    pub fn database(&self) -> Database {
        self.postgres
            .as_ref()
            .map_or_else(|| Database::sqlite(self.path("data")), |url| Database::postgres(url, None).unwrap())
    }

    /// A folder whose `plugins` directory contains these compiled guests.
    pub fn with(guests: &[&str]) -> Scratch {
        Scratch::new().and(guests)
    }

    pub fn and(self, guests: &[&str]) -> Scratch {
        for name in guests {
            self.write(&format!("plugins/{name}.wasm"), fs::read(super::guest(name)).unwrap());
        }
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// Creates a directory, and returns its path.
    pub fn dir(&self, name: &str) -> PathBuf {
        fs::create_dir_all(self.path(name)).unwrap();
        self.path(name)
    }

    /// Writes a file in place, creating its parent directories, and returns its path.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Writes a file atomically, by renaming a temporary file over it.
    pub fn replace(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::rename(self.write(".incoming", content), self.path(name)).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A command that runs `program` in this folder. The user's `TOOLCRIB_*` variables are removed, and
    /// the cache, the data and the credentials for registries are the tests' own.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for (name, _) in std::env::vars().filter(|(name, _)| {
            name.starts_with("TOOLCRIB_") || name.starts_with("OTEL_") || name == "PGPASSWORD"
        }) {
            command.env_remove(name);
        }
        command
            .current_dir(self.path(""))
            .env("TOOLCRIB_CACHE_DIR", super::shared_cache())
            .env("TOOLCRIB_DATA_DIR", self.path("data"))
            .env("DOCKER_CONFIG", self.path("docker"))
            .envs(self.postgres.iter().map(|url| ("TOOLCRIB_DATABASE", url)));
        command
    }

    /// A command that runs `toolcrib` in this folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_toolcrib"));
        command.args(arguments);
        command
    }

    /// Runs `toolcrib` with empty standard input, and waits for it to end.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        run(&mut self.command(arguments), b"")
    }
}

/// Runs `command` with `input` as its standard input, and waits for it to end.
pub fn run(command: &mut Command, input: &[u8]) -> Ran {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Ran {
        status: output.status.code().unwrap_or(-1),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

impl Ran {
    /// Asserts that the exit code is `status`.
    #[track_caller]
    pub fn exits(self, status: i32) -> Ran {
        assert_eq!(self.status, status, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Parses standard output as JSON.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
