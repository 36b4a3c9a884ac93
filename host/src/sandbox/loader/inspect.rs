//! Explains why a file is not a plugin that can run here.

use std::error::Error;
use std::fmt;

use wasmparser::Parser;

use super::compiler::sections;
use crate::tool::{Problem, text};

/// The maximum size of a plugin. Compiling takes many times a file's size in memory.
pub(crate) const MAX_PLUGIN_SIZE: usize = 128 << 20;

/// What a file is, as far as its first bytes and its length show, when it is not a whole component.
#[derive(Clone, Copy, Debug, PartialEq)]
enum NotAComponent {
    Empty,
    Truncated,
    CoreModule,
    UnknownVersion,
    GitLfsPointer,
    Html,
    Archive,
    TextFormat,
    Other,
}

impl NotAComponent {
    fn recognise(bytes: &[u8]) -> Option<NotAComponent> {
        if Parser::is_component(bytes) {
            return sections(bytes).is_none().then_some(NotAComponent::Truncated);
        }
        let start = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(256)]).0.trim_start().to_lowercase();
        Some(match bytes {
            _ if Parser::is_core_wasm(bytes) => NotAComponent::CoreModule,
            [] => NotAComponent::Empty,
            _ if bytes.len() < 8 && bytes.iter().zip(b"\0asm").all(|(a, b)| a == b) => {
                NotAComponent::Truncated
            }
            [0, b'a', b's', b'm', ..] => NotAComponent::UnknownVersion,
            [0x1f, 0x8b, ..] | [b'P', b'K', 3, 4, ..] => NotAComponent::Archive,
            _ if start.starts_with("version https://git-lfs") => NotAComponent::GitLfsPointer,
            _ if start.starts_with('<') => NotAComponent::Html,
            _ if start.starts_with("(component") || start.starts_with("(module") => NotAComponent::TextFormat,
            _ => NotAComponent::Other,
        })
    }

    fn help(self) -> &'static str {
        match self {
            NotAComponent::Empty | NotAComponent::Truncated => "copy or download it again",
            NotAComponent::GitLfsPointer => "run `git lfs pull`",
            NotAComponent::Html => "download the raw file, not the page about it",
            NotAComponent::Archive => "unpack it, and use the .wasm file inside",
            NotAComponent::TextFormat => "convert it with `wasm-tools parse`",
            NotAComponent::CoreModule | NotAComponent::UnknownVersion | NotAComponent::Other => {
                "build it for wasm32-wasip2, or run `toolcrib build`"
            }
        }
    }
}

impl fmt::Display for NotAComponent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            NotAComponent::Empty => "is empty",
            NotAComponent::Truncated => "is cut off",
            NotAComponent::CoreModule => "is a core WebAssembly module, not a component",
            NotAComponent::UnknownVersion => {
                "is in a version of the WebAssembly format that this host does not know"
            }
            NotAComponent::GitLfsPointer => "is a Git LFS pointer, not the plugin itself",
            NotAComponent::Html => "is an HTML page, not WebAssembly",
            NotAComponent::Archive => "is an archive, not WebAssembly",
            NotAComponent::TextFormat => "is WebAssembly text, not a binary",
            NotAComponent::Other => "is not WebAssembly",
        })
    }
}

impl Error for NotAComponent {}

/// Checks, without compiling, that `bytes` look like a whole component.
pub(crate) fn check_file(bytes: &[u8]) -> Result<(), Problem> {
    if bytes.len() > MAX_PLUGIN_SIZE {
        return Err(too_large());
    }
    match NotAComponent::recognise(bytes) {
        Some(found) => Err(Problem::plugin(found, found.help()).with_source(found)),
        None => Ok(()),
    }
}

/// Whether the problem is that of a file which may still be being copied.
pub(crate) fn is_incomplete(problem: &Problem) -> bool {
    let found = problem.source().and_then(|source| source.downcast_ref());
    matches!(found, Some(NotAComponent::Empty | NotAComponent::Truncated))
}

pub(crate) fn too_large() -> Problem {
    Problem::plugin(
        format_args!("is larger than the limit of {}", text::size(MAX_PLUGIN_SIZE)),
        "build it in release mode, without debug information",
    )
}

/// Explains why code that has just been compiled could not be loaded. That step is where wasmtime
/// checks a component against the maximums of the pool.
pub(super) fn does_not_fit_pool(error: wasmtime::Error) -> Problem {
    let help = "build it with fewer or smaller memories and tables";
    Problem::plugin_caused_by("needs more than one instance may have", error, help)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_prefix_of_a_component_is_whole_or_incomplete() {
        let component = wat::parse_str("(component (core module (func)))").unwrap();
        let is_whole = |length: &usize| match check_file(&component[..*length]) {
            Ok(()) => true,
            Err(problem) => {
                assert!(is_incomplete(&problem.with_prefix("a.wasm")), "{length} bytes");
                false
            }
        };
        // The header alone is an empty component.
        assert_eq!((0..=component.len()).filter(is_whole).collect::<Vec<_>>(), [8, component.len()]);
    }

    #[test]
    fn a_problem_is_incomplete_by_its_type_and_not_by_its_words() {
        let empty = check_file(b"").unwrap_err();
        assert!(!is_incomplete(&Problem::plugin(empty.message(), empty.help().unwrap())));
        assert!(!is_incomplete(&check_file(b"\xef\xbb\xbf<html>").unwrap_err()));
    }
}
