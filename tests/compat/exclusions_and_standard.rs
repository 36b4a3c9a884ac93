//! Exclusions, a mount's values and `cwd`, the source `standard:`, and the flags of `init` and `import`.

use sha2::{Digest, Sha256};
use toolcrib::{Dir, Problem};

use crate::support::repository;
use crate::support::scratch::{Scratch, run};

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(repository().join("tests/compat").join(name)).unwrap()
}

#[test]
fn a_directory_takes_exclusions() -> Result<(), Problem> {
    let dir: Dir = Dir::new(std::env::temp_dir(), "/files")?.exclude(".git")?.writable();
    let excluded: &[String] = dir.excluded();
    assert_eq!(excluded, [".git"]);
    Ok(())
}

#[test]
fn the_keys_the_lock_and_the_flags_are_accepted() {
    let scratch = Scratch::new();
    let digest = Sha256::digest(fixture("tool.wasm"));
    let lock =
        format!("version = 1\n[plugins.notes]\nsource = 'standard:notes'\ndigest = 'sha256:{digest:x}'\n");
    scratch.write("plugins/toolcrib.lock", lock);
    scratch.write("package/notes.wasm", fixture("tool.wasm"));
    scratch.write("c.toml", fixture("exclusions-and-mounts.toml"));
    scratch.write("shared/list.json", r#"{"mcpServers": {"a": {"command": "absent-server"}}}"#);
    for line in [
        "sync --config c.toml",
        "add notes --config c.toml",
        "init home --files shared --write --host a.test --only notes --no-input",
        "import shared/list.json --only a --build --dry-run",
        "import shared/list.json --mount --config c.toml",
    ] {
        let mut command = scratch.command(&Vec::from_iter(line.split(' ')));
        run(command.env("TOOLCRIB_STANDARD_PLUGINS", "package"), b"").exits(0);
    }
    assert!(
        ["plugins/notes.wasm", "home/plugins/notes.wasm", "home/toolcrib.toml"]
            .iter()
            .all(|it| scratch.path(it).exists())
    );
}
