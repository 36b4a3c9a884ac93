//! A real OCI registry on loopback, and the programs that `scripts/setup-oci` installs. The benchmark uses it too.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

/// The path of `registry`, `oras` or `cosign`.
pub fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/oci").join(name)
}

/// The server ends when this is dropped.
pub struct Distribution {
    /// Its address and port.
    pub host: String,
    server: Child,
    _storage: tempfile::TempDir,
}

impl Distribution {
    /// `tls` and `auth` are those sections of the server's configuration, or null.
    pub fn start(tls: Value, auth: Value) -> Distribution {
        let storage = tempfile::tempdir().unwrap();
        let config = json!({
            "version": "0.1",
            "log": {"accesslog": {"disabled": true}},
            "storage": {"filesystem": {"rootdirectory": storage.path()}},
            "http": {"addr": "127.0.0.1:0", "tls": tls},
            "auth": auth,
        });
        let file = storage.path().join("config.yml");
        std::fs::write(&file, config.to_string()).unwrap();
        let mut command = Command::new(program("registry"));
        // Version 3 would send traces to a collector on this machine.
        command.arg("serve").arg(file).env("OTEL_TRACES_EXPORTER", "none");
        let mut server = command.stderr(Stdio::piped()).spawn().expect("run scripts/setup-oci");
        let mut log = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
        let address =
            |line: String| Some(line.split_once("listening on ")?.1.split([',', '"']).next()?.to_owned());
        let host = log.find_map(address).expect("the registry did not start");
        std::thread::spawn(|| log.count());
        Distribution { host, server, _storage: storage }
    }

    pub fn open() -> Distribution {
        Distribution::start(Value::Null, Value::Null)
    }
}

impl Drop for Distribution {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
