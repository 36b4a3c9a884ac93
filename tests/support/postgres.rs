//! A real PostgreSQL server on loopback, from `scripts/postgres`. The benchmark and the soak test use it too.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

/// The server ends when this is dropped, or when the process ends.
pub struct Postgres {
    /// With the password.
    pub url: String,
    script: Child,
    answers: BufReader<ChildStdout>,
}

impl Postgres {
    /// `settings` are the server's, such as `fsync=off`. `tls` is a folder with a `server.crt` and a `server.key`.
    pub fn start(settings: &[&str], tls: Option<&Path>) -> Postgres {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/postgres"));
        command
            .args(settings.iter().flat_map(|setting| ["-c", setting]))
            .env("TLS_DIR", tls.unwrap_or(Path::new("")));
        let mut script = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(script.stdout.take().unwrap());
        let mut server = Postgres { url: String::new(), script, answers };
        server.url = server.answer();
        server
    }

    /// Blocks until `stop`, `crash` or `start` has been carried out.
    pub fn order(&mut self, command: &str) {
        writeln!(self.script.stdin.as_ref().unwrap(), "{command}").unwrap();
        self.answer();
    }

    fn answer(&mut self) -> String {
        (&mut self.answers).lines().next().expect("scripts/postgres failed").unwrap()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.script.wait();
    }
}

pub async fn connect(url: &str) -> tokio_postgres::Client {
    let (client, driver) = tokio_postgres::connect(url, tokio_postgres::NoTls).await.unwrap();
    tokio::spawn(driver);
    client
}
