//! Turns the reason that a guest stopped into an error for a model. The backtrace goes only to the
//! operator's log.

use wasmtime::Trap;
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::I32Exit;
use wasmtime_wasi_http::FieldMapError;

use super::capability::contract::PluginInfo;
use super::capability::http::{MAX_BODY, MAX_HEADERS};
use super::capability::wasi::MAX_RANDOM_BYTES;
use super::guest::{Guest, MAX_HANDLES, MAX_RESOURCES};
use super::limits::Limits;
use crate::tool::{Error, ErrorKind, text};

/// The maximum number of characters shown of a panic's message.
const MAX_PANIC_MESSAGE: usize = 2000;

pub(super) fn explain(error: &wasmtime::Error, guest: &Guest) -> Error {
    let plugin = &guest.policy.plugin;
    let details = || text::printable(&plugin.mask.text(&format!("{error:?}"))).into_owned();
    tracing::debug!("plugin `{}` stopped: {}", plugin.id, details());

    // One of the capabilities ended the call, and has already said why.
    if let Some(error) = error.downcast_ref::<Error>() {
        return error.clone();
    }
    let known = match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => {
            Some(Error::new(ErrorKind::OutOfFuel, ran_out(plugin, "fuel", &plugin.limits.fuel.to_string())))
        }
        Some(_) => None,
        None => exceeded_wasmtime_limit(error, &plugin.limits),
    };
    match known {
        Some(error) => error,
        None if guest.memory.was_refused => out_of_memory(plugin),
        None => Error::new(ErrorKind::Trap, describe_crash(error, guest)),
    }
}

pub(super) fn out_of_memory(plugin: &PluginInfo) -> Error {
    Error::new(ErrorKind::OutOfMemory, ran_out(plugin, "memory", &text::size(plugin.limits.memory)))
}

/// `setting` is the limit's name in the configuration and on the command line.
fn ran_out(plugin: &PluginInfo, setting: &str, limit: &str) -> String {
    format!(
        "ran out of {setting}: the limit is {limit}; to raise it, set `limits.{setting}` for the plugin `{}` in \
         the configuration, or pass --{setting}",
        plugin.id
    )
}

/// Recognises the limits that wasmtime enforces for us.
fn exceeded_wasmtime_limit(error: &wasmtime::Error, limits: &Limits) -> Option<Error> {
    if let Some(ResourceTableError::Full) = error.downcast_ref() {
        return Some(Error::too_many("resources held at once", MAX_RESOURCES));
    }
    if let Some(FieldMapError::TooManyFields | FieldMapError::TotalSizeTooBig) = error.downcast_ref() {
        return Some(Error::too_large("a set of header fields", MAX_HEADERS));
    }
    // wasmtime has no public error type for these three, so their text is all there is to go by. A
    // test exceeds each of them, and fails if an upgrade changes the wording.
    let cause = error.root_cause().to_string();
    if cause.contains("handle limit exceeded") {
        Some(Error::too_many("handles held at once", MAX_HANDLES))
    } else if cause.starts_with("requested len") {
        Some(Error::too_large("a request for random bytes", MAX_RANDOM_BYTES))
    } else if cause.contains("too much data is being copied") {
        let (output, body) = (text::size(limits.output), text::size(MAX_BODY));
        let message = format_args!("the output exceeded {output}, or a request's body exceeded {body}");
        Some(Error::new(ErrorKind::LimitExceeded, message))
    } else {
        None
    }
}

fn describe_crash(error: &wasmtime::Error, guest: &Guest) -> String {
    let mask = &guest.policy.plugin.mask;
    let last_words = guest.capabilities.stdio.last_words().map(|text| mask.text(&text).into_owned());
    if let Some(message) = last_words.iter().find_map(|text| panic_message(text)) {
        return format!("panicked: {}", text::printable(&text::clip(message, MAX_PANIC_MESSAGE)));
    }
    if let Some(I32Exit(status)) = error.downcast_ref() {
        return format!("exited with status {status} instead of returning a result");
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::StackOverflow) => "overflowed its stack".to_owned(),
        // Compilers lay out their own stack so that overflowing it goes out of bounds.
        Some(Trap::MemoryOutOfBounds) => {
            "crashed: out of bounds memory access, as after a stack overflow".to_owned()
        }
        Some(trap) => format!("crashed: {}", trap.to_string().trim_start_matches("wasm trap: ")),
        None => format!("crashed: {}", text::one_line(&mask.text(&error.root_cause().to_string()), 300)),
    }
}

/// Finds the message of a Rust or Go panic in a guest's standard error, without its source location
/// or its stack trace.
fn panic_message(stderr: &str) -> Option<&str> {
    let of_rust = || {
        let (_location, rest) = stderr.rsplit_once(" panicked at ")?.1.split_once('\n')?;
        rest.split("\nnote: run with").next()?.split("\nstack backtrace:").next()
    };
    let of_go = || {
        let (_, rest) = stderr.split_once("panic: ").or_else(|| stderr.split_once("fatal error: "))?;
        rest.split("\n\n").next()
    };
    of_rust().or_else(of_go).map(str::trim)
}

#[cfg(test)]
mod tests {
    use super::panic_message;

    #[test]
    fn a_panics_message_comes_without_its_location_or_stack() {
        let rust =
            "log\nthread 'main' panicked at src/lib.rs:3:5:\ntwo\nlines\nnote: run with `RUST_BACKTRACE=1`";
        assert_eq!(panic_message(rust), Some("two\nlines"));
        assert_eq!(panic_message("panic: no key\n\ngoroutine 1 [running]:\nmain.go:7"), Some("no key"));
        assert_eq!(panic_message("an ordinary line\n"), None);
    }
}
