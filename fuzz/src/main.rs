//! Fuzz targets for the host's parsers, run by `scripts/fuzz`. `FUZZ_TARGET` picks one.

#![no_main]

mod documents;
mod mutate;
mod rewriters;
mod targets;
mod tokens;

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

struct Target {
    run: fn(&[u8]) -> Option<()>,
    /// For a target that reads JSON, the group in `members.json` that mutations draw on.
    members: Option<&'static str>,
}

static TARGET: LazyLock<Target> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("arguments") => Target { run: targets::arguments, members: Some("schemas") },
    Ok("schemas") => Target { run: targets::schemas, members: Some("schemas") },
    Ok("replies") => Target { run: targets::replies, members: Some("replies") },
    Ok("grants") => Target { run: targets::grants, members: None },
    Ok("config") => Target { run: targets::config, members: None },
    Ok("edits") => Target { run: targets::edits, members: None },
    Ok("locks") => Target { run: targets::locks, members: None },
    Ok("lists") => Target { run: targets::lists, members: None },
    Ok("cache") => Target { run: targets::cache, members: None },
    Ok("messages") => Target { run: documents::messages, members: None },
    Ok("servers") => Target { run: documents::servers, members: Some("schemas") },
    Ok("patterns") => Target { run: documents::patterns, members: None },
    Ok("exclusions") => Target { run: documents::exclusions, members: None },
    Ok("artifacts") => Target { run: documents::artifacts, members: None },
    Ok("addresses") => Target { run: documents::addresses, members: None },
    Ok("exports") => Target { run: documents::exports, members: None },
    Ok("tokens") => Target { run: tokens::tokens, members: None },
    Ok("components") => Target { run: rewriters::components, members: None },
    Ok("handlers") => Target { run: rewriters::handlers, members: None },
    Ok("libraries") => Target { run: rewriters::libraries, members: None },
    other => panic!("FUZZ_TARGET names no target: {other:?}"),
});

fuzz_target!(|input: &[u8]| {
    (TARGET.run)(input);
});

fuzz_mutator!(|input: &mut [u8], size: usize, max_size: usize, seed: u32| {
    // Seeds of WebAssembly are text, but changing a byte of a binary is far more likely to give something valid.
    if (input.starts_with(b"(component") || input.starts_with(b"(module"))
        && let Some(binary) =
            wat::parse_bytes(&input[..size]).ok().map(Vec::from).filter(|it| it.len() <= max_size)
    {
        input[..binary.len()].copy_from_slice(&binary);
        return fuzzer_mutate(input, binary.len(), max_size);
    }
    let members = TARGET.members.filter(|_| !seed.is_multiple_of(4));
    match members.and_then(|members| mutate::json(&input[..size], members, seed)) {
        Some(json) if json.len() <= max_size => {
            input[..json.len()].copy_from_slice(&json);
            json.len()
        }
        _ => fuzzer_mutate(input, size, max_size),
    }
});
