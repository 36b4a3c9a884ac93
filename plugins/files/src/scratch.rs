//! A temporary folder in which the unit tests call tools.

use std::fs;
use std::path::PathBuf;

use toolcrib_sdk::{Output, Result, Value, testing};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new<B: AsRef<[u8]>>(files: &[(&str, B)]) -> Scratch {
        let scratch = Scratch(tempfile::tempdir().unwrap());
        for (name, bytes) in files {
            fs::create_dir_all(scratch.path(name).parent().unwrap()).unwrap();
            fs::write(scratch.path(name), bytes).unwrap();
        }
        scratch
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Calls a tool. Its paths start at this folder, which is also the default `path`.
    pub fn call(&self, tool: &str, mut arguments: Value) -> Result<Output> {
        let keys: &[&str] = if tool == "move_file" { &["source", "destination"] } else { &["path"] };
        for &key in keys {
            let paths = match &mut arguments[key] {
                Value::Array(paths) => paths.as_mut_slice(),
                path => std::slice::from_mut(path),
            };
            for path in paths {
                *path = self.path(path.as_str().unwrap_or_default()).to_str().into();
            }
        }
        testing::call(tool, arguments)
    }

    /// The message of a call that must succeed, without this folder's path.
    pub fn text(&self, tool: &str, arguments: Value) -> String {
        self.shorten(&self.call(tool, arguments).unwrap().message.unwrap())
    }

    fn shorten(&self, text: &str) -> String {
        text.replace(self.0.path().to_str().unwrap(), "")
    }

    pub fn error(&self, tool: &str, arguments: Value) -> String {
        self.call(tool, arguments).unwrap_err().message().to_owned()
    }

    /// Resumes a listing or a search until it ends. Returns its lines without notices, and the number of calls.
    pub fn pages(&self, tool: &str, mut arguments: Value) -> (Vec<String>, usize) {
        let mut lines = Vec::new();
        for calls in 1.. {
            let page = self.call(tool, arguments.clone()).unwrap().message.unwrap();
            lines.extend(page.lines().filter(|line| !line.starts_with('[')).map(|line| self.shorten(line)));
            let Some((_, rest)) = page.split_once("with resume \"") else { return (lines, calls) };
            let resume = Value::from(rest.split('"').next());
            assert_ne!(arguments["resume"], resume, "no progress");
            arguments["resume"] = resume;
        }
        unreachable!()
    }
}

/// Encodes `text` as Notepad's "UTF-16 LE" does.
pub fn utf16(text: &str) -> Vec<u8> {
    "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect()
}
