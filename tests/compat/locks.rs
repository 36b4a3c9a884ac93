//! `toolcrib-1.lock` is format 1 of the lock, with a signed artifact, a file, and a server from each of PyPI and npm.
//! `time.built` makes `server.wasm` stand for this machine's build of one. `scripts/check-compat` builds both again.

use crate::support::scratch::Scratch;
use crate::support::{assert_has, repository};

#[test]
fn a_lock_of_format_1_is_obeyed_synced_and_kept_whole() {
    let scratch = Scratch::new();
    for (from, to) in [
        ("toolcrib-1.lock", "plugins/toolcrib.lock"),
        ("time.built", "plugins/.toolcrib-local/time.built"),
        ("server.wasm", "plugins/time.wasm"),
        ("tool.wasm", "plugins/tool.wasm"),
        ("tool.wasm", "plugins/toolset.wasm"),
        ("toolset.wasm", "vendor/toolset.wasm"),
        ("sources.toml", "c.toml"),
        ("signer.pub", "signer.pub"),
    ] {
        scratch.write(to, std::fs::read(repository().join("tests/compat").join(from)).unwrap());
    }
    // If the signed plugin were taken to need its registry, the request would end here.
    let config = format!("proxy = 'http://127.0.0.1:1'\n{}", scratch.read("c.toml"));
    scratch.write("c.toml", config);
    let run = |line: &str| scratch.run(&Vec::from_iter(line.split(' ').chain(["--config", "c.toml"])));
    let entries = || scratch.read("plugins/toolcrib.lock").parse::<toml::Table>().unwrap()["plugins"].clone();
    let before = entries();

    assert_has(&run("check").exits(1).stderr, &["toolset.wasm"]);
    run("sync time tool toolset").exits(0);
    run("add vendor/toolset.wasm --name copy --replace --accept-needs").exits(0);
    run("update copy --dry-run --accept-needs").exits(0);
    run("remove copy").exits(0);
    assert_eq!(entries(), before);
    run("remove server-memory").exits(0);
    assert_has(&run("check").exits(0).stdout, &["ok time", "ok tool\n", "ok toolset"]);
}
