//! The questions that `init` and `import` ask at a terminal.

use super::terminal::answering;
use crate::setup::{toolcrib, with_package};
use crate::support::assert_has;
use crate::support::scratch::Scratch;

#[test]
fn init_asks_until_it_has_answers_that_it_can_grant() {
    let scratch = with_package();
    scratch.dir("my notes");
    scratch.dir("data");
    let answers = ["absent", "data", r"my\ notes", "y", "no/host", "y", "a.test, *.b.test"];
    let command = r#"TOOLCRIB_STANDARD_PLUGINS=package "$T" init --cache-dir cold"#;
    let shown = answering(&scratch, command, r"read\? |\[y/N\] |public one\? ", &answers).exits(0).stdout;
    assert_has(&shown, &["cannot grant absent", "the data directory", "compiling", "[=", "mcpServers"]);
    let checked = toolcrib(&scratch, &["check", "--config", "toolcrib.toml"]).exits(0).stdout;
    assert_has(&checked, &["my notes as /files, writable", "host a.test", "host *.b.test"]);
}

#[test]
fn import_mounts_a_server_that_the_user_declines_to_build() {
    let scratch = Scratch::new();
    scratch.write("list.json", r#"{"mcpServers": {"time": {"command": "uvx", "args": ["time-server"]}}}"#);
    let shown = answering(&scratch, r#""$T" import list.json"#, r"\[Y/n\] ", &["n"]).exits(0).stdout;
    assert_has(&shown, &["from pypi:time-server", "NOT sandboxed"]);
    assert_has(&scratch.read("toolcrib.toml"), &[r#"command = ["uvx", "time-server"]"#]);
}
