//! What `toolcrib build` refuses before it installs a server. `tests/servers` builds real ones.

use crate::support::assert_has;
use crate::support::scratch::Scratch;

#[test]
fn wrong_usage_names_its_cause() {
    let scratch = Scratch::new();
    scratch.write("rust/Cargo.toml", "[package]");
    for (arguments, cause) in [
        (&["pypi:x @ git+https://a.test/x"][..], "write pypi:NAME"),
        (&["npm:user/repository"], "write npm:NAME"),
        (&["mcp-server-time"], "pypi:NAME or npm:NAME"),
        (&["pypi:a", "npm:b", "--name", "c"], "for one plugin"),
        (&["pypi:a", "npm:@acme/a"], "would both build a.wasm"),
        (&["pypi:a", "--name", "../a"], "start with a letter"),
        (&["pypi:a", "--env", "A B=1"], "a variable's name"),
        (&["npm:a", "/notes"], "put `--` before it"),
        (&["rust", "--", "--stdio"], "not an MCP server"),
    ] {
        assert_has(&scratch.run(&[&["build"], arguments].concat()).exits(2).stderr, &[cause]);
    }
}

#[test]
fn a_python_folder_whose_dependencies_would_run_code_is_refused_and_left_unchanged() {
    for (file, text, cause) in [
        ("pyproject.toml", "[project]\ndependencies = ['mcp', 'a @ file:///a']", "could run its code"),
        ("pyproject.toml", "[project]\ndependencies = ['--no-binary :all:']", "could run its code"),
        ("requirements.txt", "\u{feff}mcp\r\n./vendored\r\n", "could run its code"),
        ("requirements.txt", "-e ../other", "has the option `-e ../other`"),
        ("setup.py", "setup(install_requires=['mcp'])", "lists no dependencies"),
    ] {
        let scratch = Scratch::new();
        scratch.write("server/server.py", "import mcp");
        scratch.write(&format!("server/{file}"), text);
        scratch.write("plugins/server.wasm", "the last good one");
        assert_has(&scratch.run(&["build", "server"]).exits(1).stderr, &[cause]);
        assert_eq!(scratch.read("plugins/server.wasm"), "the last good one");
        let count = |folder| std::fs::read_dir(scratch.path(folder)).unwrap().count();
        assert_eq!([count("plugins"), count("server")], [1, 2]);
    }
}
