//! The command on a pseudo-terminal, which Python provides.

use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};

#[test]
fn a_terminal_sees_a_compiles_progress_and_no_colour_when_asked() {
    let scratch = Scratch::with(&["calculator"]);
    let on_terminal = |arguments: &[&str]| {
        let script = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        run(
            scratch
                .program("python3")
                .args(["-c", script, env!("CARGO_BIN_EXE_toolcrib")])
                .args(arguments)
                .env("TERM", "xterm")
                .env("NO_COLOR", "1"),
            b"",
        )
        .exits(0)
        .stdout
    };
    assert_has(&on_terminal(&["--cache-dir", "cold", "list"]), &["compiling calculator.wasm"]);
    assert!(!on_terminal(&["--help"]).contains('\x1b'));
    assert_eq!(scratch.run(&["--cache-dir", "colder", "list"]).exits(0).stderr, "");
}
