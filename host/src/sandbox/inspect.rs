//! Says what a file is, when it is not a plugin that can run here. Each problem completes a sentence
//! that starts with the file's name.

use wasmparser::Parser;

use crate::tool::{Problem, ProblemKind, text};

/// Largest plugin. Compiling takes many times a file's size in memory, and cannot be stopped.
pub(crate) const MAX_PLUGIN_SIZE: usize = 128 << 20;

const COPY_AGAIN: &str = "copy or download it again";
const BUILD: &str = "build it for wasm32-wasip2, or run `toolcrib build`";
const OWN_PACKAGE: &str = "toolcrib:plugin/";

pub(super) fn problem(cause: impl std::fmt::Display, help: impl Into<String>) -> Problem {
    Problem::new(ProblemKind::Plugin, cause).with_help(help)
}

pub(crate) fn too_large() -> Problem {
    problem(
        format_args!("is larger than the limit of {}", text::size(MAX_PLUGIN_SIZE)),
        "build it in release mode, without debug information",
    )
}

/// Whether the file may only be on its way.
pub(crate) fn is_incomplete(problem: &Problem) -> bool {
    problem.help() == Some(COPY_AGAIN)
}

pub(crate) fn check_header(bytes: &[u8]) -> Result<(), Problem> {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(256)]).to_lowercase();
    let start = start.trim_start_matches('\u{feff}').trim_start();
    let (cause, help) = match bytes {
        _ if bytes.len() > MAX_PLUGIN_SIZE => return Err(too_large()),
        _ if Parser::is_component(bytes) && is_cut_off(bytes) => ("is cut off", COPY_AGAIN),
        _ if Parser::is_component(bytes) => return Ok(()),
        _ if Parser::is_core_wasm(bytes) => ("is a core WebAssembly module, not a component", BUILD),
        [] => ("is empty", COPY_AGAIN),
        _ if bytes.len() < 8 && bytes.iter().zip(b"\0asm").all(|(a, b)| a == b) => ("is cut off", COPY_AGAIN),
        [0, b'a', b's', b'm', ..] => {
            ("is in a version of the WebAssembly format that this host does not know", BUILD)
        }
        _ if start.starts_with("version https://git-lfs") => {
            ("is a Git LFS pointer, not the plugin itself", "run `git lfs pull`")
        }
        _ if start.starts_with('<') => {
            ("is an HTML page, not WebAssembly", "download the raw file, not the page about it")
        }
        [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => {
            ("is an archive, not WebAssembly", "unpack it, and use the .wasm file inside")
        }
        _ if start.starts_with("(component") || start.starts_with("(module") => {
            ("is WebAssembly text, not a binary", "convert it with `wasm-tools parse`")
        }
        _ => ("is not WebAssembly", BUILD),
    };
    Err(problem(cause, help))
}

pub(super) fn not_compiled(error: &wasmtime::Error) -> Problem {
    let cause = text::one_line(&format!("{error:#}"), 400);
    let mentions = |words: &[&str]| words.iter().any(|word| cause.contains(word));
    if mentions(&["async", "`stream`", "`future`"]) {
        problem(
            format_args!(
                "uses async functions, streams or futures (WASI 0.3), which this host lacks: {cause}"
            ),
            "build it with synchronous exports, for WASI 0.2",
        )
    } else if mentions(&["not enabled", "must be enabled", "feature", "requires"]) {
        problem(
            format_args!("uses a WebAssembly feature that is off here: {cause}"),
            "build it without GC, threads, exceptions and 64-bit memory",
        )
    } else if mentions(&["pooling", "exceeds"]) {
        problem(
            format_args!("needs more than one instance may have: {cause}"),
            "build it with fewer or smaller memories and tables",
        )
    } else {
        problem(format_args!("is not a valid component: {cause}"), format!("{COPY_AGAIN}, or rebuild it"))
    }
}

/// Whether the last of the top-level sections runs past the end.
fn is_cut_off(bytes: &[u8]) -> bool {
    let mut reader = wasmparser::BinaryReader::new(bytes.get(8..).unwrap_or_default(), 0);
    while !reader.eof() {
        if reader
            .read_u8()
            .and_then(|_| reader.read_var_u32())
            .and_then(|size| reader.read_bytes(size as usize))
            .is_err()
        {
            return true;
        }
    }
    false
}

/// Refuses a component that names toolcrib's interfaces at a version that this host lacks.
pub(super) fn check_version<'a>(mut names: impl Iterator<Item = &'a String>) -> Result<(), Problem> {
    let is_ours = |name: &str| {
        name.split_once("@0.1.").is_some_and(|(_, patch)| patch.bytes().all(|byte| byte.is_ascii_digit()))
    };
    match names.find(|name| name.starts_with(OWN_PACKAGE) && !is_ours(name)) {
        Some(name) => Err(problem(
            format_args!(
                "uses `{}`, an incompatible version of the interface: this host has 0.1",
                text::one_line(name, 100)
            ),
            "rebuild it with this release's SDK or WIT, or upgrade toolcrib",
        )),
        None => Ok(()),
    }
}

pub(super) fn not_linked(imports: &[String], error: &wasmtime::Error) -> Problem {
    let wasi = ["cli", "clocks", "filesystem", "http", "io", "random", "sockets", "config", "logging"];
    let is_provided = |name: &str| {
        let package = name.strip_prefix("wasi:").and_then(|rest| rest.split('/').next());
        name.starts_with(OWN_PACKAGE)
            || (package.is_some_and(|package| wasi.contains(&package)) && !name.contains("@0.3"))
    };
    let help = "a plugin may import WASI 0.2 and toolcrib:plugin@0.1; rebuild it without the rest, or use the host that it was made for";
    match text::quoted(imports.iter().filter(|name| !is_provided(name)).take(10)) {
        missing if !missing.is_empty() => {
            problem(format_args!("imports {missing}, which this host does not provide"), help)
        }
        _ => problem(
            format_args!(
                "has an import that this host does not provide: {}",
                text::one_line(&format!("{error:#}"), 400)
            ),
            help,
        ),
    }
}
