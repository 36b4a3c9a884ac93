//! A server's Python packages, as `toolcrib.lock` has them: `NAME = { version, wheel, sha256 }`.

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::resolve::{PURE_WHEEL, Package, Source, WASM_WHEEL};
use crate::toolchain::Dependencies;

pub fn write(packages: &[Package]) -> Dependencies {
    let entry = |package: &Package| {
        let (kind, ending) = match package.source {
            Source::PureWheel => ("pure", PURE_WHEEL),
            Source::WasmWheel => ("wasm", WASM_WHEEL),
            Source::OtherPlatform { .. } => ("other", ".whl"),
            Source::Direct => return None,
        };
        let listed = package.wheels.iter().filter(|(name, hash)| name.ends_with(ending) && !hash.is_empty());
        let hashes =
            Vec::from_iter(listed.map(|(_, hash)| hash).chain(&package.required_hashes).map(String::as_str));
        let fields =
            [("version", package.version.as_str().into()), ("wheel", kind.into()), ("sha256", hashes.into())];
        Some((package.name.clone(), fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()))
    };
    packages.iter().filter_map(entry).collect()
}

pub fn read(locked: &Dependencies) -> Result<Vec<Package>> {
    let checked = |(name, entry): (&String, &Table)| {
        package(name, entry)
            .with_context(|| format!("toolcrib.lock has an invalid entry for the dependency {name:?}"))
    };
    locked.iter().map(checked).collect()
}

fn package(name: &str, entry: &Table) -> Option<Package> {
    let source = match entry.get("wheel")?.as_str()? {
        "pure" => Source::PureWheel,
        "wasm" => Source::WasmWheel,
        "other" => Source::OtherPlatform { with_wasm: None },
        _ => return None,
    };
    let hashes = entry.get("sha256")?.as_array()?.iter().map(|hash| word(Value::as_str(hash)?));
    Some(Package {
        name: word(name)?,
        version: word(entry.get("version")?.as_str()?)?,
        source,
        required_hashes: hashes.collect::<Option<_>>()?,
        wheels: Vec::new(),
    })
}

/// A lock may come from someone else, and uv would take other text for an option or a location.
fn word(text: &str) -> Option<String> {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+!".contains(c));
    is_word.then(|| text.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_cannot_pass_an_option_or_a_location_to_uv() {
        let line = |name: &str, version: &str, hash: &str| {
            let entry = toml::toml! { version = version wheel = "pure" sha256 = [hash] };
            read(&Dependencies::from([(name.to_owned(), entry)])).map(|packages| packages[0].line()).ok()
        };
        assert_eq!(line("a-b", "1!2.0+x", "ab").unwrap(), "a-b==1!2.0+x --hash=sha256:ab");
        for (name, version, hash) in
            [("-e", "1", "ab"), ("a @ ./b", "1", "ab"), ("a", "1\n-e .", "ab"), ("a", "1", "ab --no-binary")]
        {
            assert_eq!(line(name, version, hash), None);
        }
    }
}
