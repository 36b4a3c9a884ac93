//! The command on a pseudo-terminal, which Python provides.

use crate::support::scratch::{Ran, Scratch, run};
use crate::support::{assert_has, tiny};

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
    // Without a terminal, only a compile that turns out slow is mentioned.
    scratch.write("small/tiny.wasm", tiny::answering("tiny", "ok"));
    assert_eq!(scratch.run(&["--dir", "small", "--cache-dir", "colder", "list"]).exits(0).stderr, "");
}

/// Runs a shell command on a terminal, and types the next answer at each match of a question's pattern.
const ANSWERING: &str = r#"
import os, pty, re, sys
command, question, *answers = sys.argv[1:]
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("sh", ["sh", "-c", command])
shown, answered = b"", 0
try:
    while read := os.read(terminal, 4096):
        shown += read
        if len(re.findall(question.encode(), shown)) > answered:
            os.write(terminal, answers[answered].encode() + b"\n")
            answered += 1
except OSError:
    pass
sys.stdout.buffer.write(shown)
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
"#;

/// In `command`, `$T` is toolcrib.
pub fn answering(scratch: &Scratch, command: &str, question: &str, answers: &[&str]) -> Ran {
    let mut python = scratch.program("python3");
    python.env("T", env!("CARGO_BIN_EXE_toolcrib")).env("TERM", "xterm");
    run(python.args(["-c", ANSWERING, command, question]).args(answers), b"")
}

#[test]
fn a_call_that_needs_approval_asks_at_the_terminal_even_if_its_arguments_are_piped() {
    let scratch = Scratch::with(&["conformance"]);
    scratch.write("c.toml", "[plugins.conformance]\ntools.echo.approval = true");
    let typing = |command: &str, answers: &[&str]| {
        answering(&scratch, &format!("export TOOLCRIB_CONFIG=c.toml; {command}"), "to run it:", answers)
    };
    let echo = r#""$T" call echo '{"text": 12}' --json"#;
    assert_has(&typing(echo, &["Y"]).exits(0).stdout, &["`echo`", r#""text": "12""#, r#""message":"12""#]);
    for answer in ["n", "", "yes, but"] {
        assert_has(&typing(echo, &[answer]).exits(1).stdout, &["declined"]);
    }
    let block =
        |id| format!(r#"{{"type": "tool_use", "id": "{id}", "name": "echo", "input": {{"text": "a"}}}}"#);
    let dispatch = format!(r#"echo '[{}, {}]' | "$T" dispatch --format anthropic"#, block(1), block(2));
    assert_has(&typing(&dispatch, &["y", "n"]).exits(0).stdout, &["success", "declined"]);
}
