//! Why a guest stopped, in words for a model. The backtrace goes to the operator's log.

use wasmtime::Trap;
use wasmtime::component::ResourceTableError;
use wasmtime_wasi::I32Exit;

use super::capability::http::{MAX_BODY, MAX_HEADERS};
use super::instance::{Guest, MAX_HANDLES, MAX_RANDOM_BYTES, MAX_RESOURCES};
use crate::tool::{Error, ErrorKind, text};

/// Most characters of a panic's message.
const MAX_MESSAGE: usize = 2000;

pub(super) fn explain(error: &wasmtime::Error, guest: &Guest) -> Error {
    let policy = &guest.policy;
    tracing::debug!(
        "plugin `{}` stopped: {}",
        policy.id,
        text::printable(&policy.mask.text(&format!("{error:?}")))
    );
    if let Some(refusal) = error.downcast_ref::<Error>() {
        return refusal.clone();
    }
    let trap = error.downcast_ref::<Trap>();
    if trap == Some(&Trap::OutOfFuel) {
        return Error::new(
            ErrorKind::OutOfFuel,
            format_args!("ran out of fuel: the limit is {}", policy.limits.fuel),
        );
    }
    let cause = error.root_cause().to_string();
    if let Some(limit) = trap.is_none().then(|| host_limit(error, &cause, guest)).flatten() {
        return limit;
    }
    if guest.memory.was_refused {
        return out_of_memory(guest);
    }
    let cause =
        match (last_words(&policy.mask.text(&guest.stdio.stderr())), error.downcast_ref::<I32Exit>(), trap) {
            (Some(message), _, _) => {
                format!("panicked: {}", text::printable(&text::clip(&message, MAX_MESSAGE)))
            }
            (None, Some(I32Exit(status)), _) => {
                format!("exited with status {status} instead of returning a result")
            }
            (None, _, Some(Trap::StackOverflow)) => "overflowed its stack".to_owned(),
            // Compilers put their own stack below address zero, so that overflowing it does this.
            (None, _, Some(Trap::MemoryOutOfBounds)) => {
                "crashed: out of bounds memory access, as after a stack overflow".to_owned()
            }
            (None, _, Some(trap)) => {
                format!("crashed: {}", trap.to_string().trim_start_matches("wasm trap: "))
            }
            (None, None, None) => format!("crashed: {}", text::one_line(&policy.mask.text(&cause), 300)),
        };
    Error::new(ErrorKind::Trap, cause)
}

pub(super) fn out_of_memory(guest: &Guest) -> Error {
    Error::new(
        ErrorKind::OutOfMemory,
        format_args!("ran out of memory: the limit is {}", text::size(guest.policy.limits.memory)),
    )
}

/// wasmtime reports most of its own caps only as text. A test meets each of them.
fn host_limit(error: &wasmtime::Error, cause: &str, guest: &Guest) -> Option<Error> {
    let too_many = |what: &str, limit: usize| {
        Error::new(ErrorKind::LimitExceeded, format_args!("exceeded the limit of {limit} {what}"))
    };
    Some(match cause {
        _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => {
            too_many("resources held at once", MAX_RESOURCES)
        }
        _ if cause.contains("handle limit exceeded") => too_many("handles held at once", MAX_HANDLES),
        _ if cause.contains("too much data is being copied") => {
            let (output, body) = (text::size(guest.policy.limits.output), text::size(MAX_BODY));
            Error::new(
                ErrorKind::LimitExceeded,
                format_args!("the output exceeded the limit of {output}, or a request's body that of {body}"),
            )
        }
        _ if cause.starts_with("requested len") => {
            Error::too_large("a request for random bytes", MAX_RANDOM_BYTES)
        }
        _ if cause.contains("size of fields") || cause.contains("too many fields") => {
            Error::too_large("a set of header fields", MAX_HEADERS)
        }
        _ => return None,
    })
}

/// The message of a Rust or Go panic, without the place in the source or the stack.
fn last_words(stderr: &str) -> Option<String> {
    let of_rust = || {
        let (_, message) = stderr.rsplit_once(" panicked at ")?.1.split_once('\n')?;
        ["\nnote: run with", "\nstack backtrace:"]
            .iter()
            .try_fold(message, |message, end| message.split(end).next())
    };
    let of_go = || {
        let starts = ["panic: ", "fatal error: "].into_iter().filter_map(|start| stderr.split_once(start));
        starts.map(|(_, message)| message).next()?.split("\n\n").next()
    };
    of_rust().or_else(of_go).map(|message| message.trim().to_owned())
}
