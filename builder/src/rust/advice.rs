//! Explains the things that Rust code commonly expects and a plugin lacks. Their own errors name no cure.

const USE_HOST_HTTP: &str = "for HTTP, use `toolcrib_sdk::http` or a wasi:http client such as wstd";

/// The crates under native HTTP clients that do not compile for WASI, or need a C compiler for it.
const NATIVE_NETWORK_CRATES: [&str; 6] = ["aws-lc-sys", "mio", "openssl-sys", "ring", "socket2", "tokio"];

/// Adds the likely cause if `error` is Cargo's failure to compile one of those crates.
pub fn explain(error: anyhow::Error) -> anyhow::Error {
    let text = error.to_string();
    let failed = |name: &&str| {
        text.contains(&format!("could not compile `{name}`"))
            || text.contains(&format!("custom build command for `{name} "))
    };
    let Some(name) = NATIVE_NETWORK_CRATES.into_iter().find(failed) else { return error };
    anyhow::anyhow!(
        "{text}\n  help: `cargo tree --invert {name}` shows what needs `{name}`. A plugin has no sockets, so \
         clients such as reqwest and ureq cannot work; {USE_HOST_HTTP}"
    )
}

/// Returns a note for each thing that `component` can reach and that fails when it does. They are not
/// errors, because the code may never run.
pub fn notes(component: &[u8]) -> Vec<String> {
    let text = String::from_utf8_lossy(component);
    let mut notes = Vec::new();
    // Every use of a socket or of DNS starts with this import.
    if text.contains("wasi:sockets/instance-network") {
        notes.push(format!(
            "the code uses sockets, but a plugin has no sockets, so each connection and look-up will fail; \
             {USE_HOST_HTTP}"
        ));
    }
    // The message that the function panics with.
    if text.contains("no filesystem on wasm") {
        notes.push(
            "the code uses `std::env::temp_dir`, which panics on WASI; use `toolcrib_sdk::temp_dir`, and \
             pass it to any crate that makes temporary files"
                .to_owned(),
        );
    }
    notes
}
