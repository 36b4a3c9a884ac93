//! Traits that a type gets from its private fields, and so can lose unnoticed. `scripts/check-semver` covers every type.

use std::panic::catch_unwind;

use toolcrib::mcp::Mount;

#[test]
fn a_mount_can_be_used_inside_catch_unwind() {
    let mount = Mount::url("https://a.test/mcp");
    let copy = catch_unwind(|| mount.clone()).unwrap();
    assert!(catch_unwind(move || copy).unwrap() == mount);
}
