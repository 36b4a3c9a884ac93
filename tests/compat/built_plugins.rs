//! Plugins that the first release built from its own `tests/fixtures/conformance`, one in each language.
//! They are too large to keep here, so `scripts/check-compat` builds them, and then runs this.

use toolcrib::json;

use crate::support::scratch::Scratch;

#[test]
#[ignore = "needs the plugins that scripts/check-compat builds"]
fn plugins_that_the_first_release_built_still_answer() {
    let built = std::env::var("RELEASED_PLUGINS").expect("run scripts/check-compat");
    for language in ["rust", "go", "js", "python"] {
        let scratch = Scratch::new();
        scratch.write("plugins/old.wasm", std::fs::read(format!("{built}/{language}.wasm")).unwrap());
        scratch.write("notes/a.txt", "café");
        scratch.write("c.toml", "plugins.old.dirs = [{ host = 'notes', guest = '/notes' }]");
        let call = |tool, arguments: toolcrib::Value| {
            scratch.run(&["--config", "c.toml", "call", tool, &arguments.to_string(), "--session", "s"])
        };
        assert_eq!(call("echo", json!({"text": "a 😀"})).exits(0).stdout, "a 😀\n", "{language}");
        assert_eq!(
            call("read_file", json!({"path": "/notes/a.txt"})).exits(0).stdout,
            "café\n",
            "{language}"
        );
        assert!(
            call("fail", json!({"message": "no"})).exits(1).stderr.contains("no [tool-error]"),
            "{language}"
        );
        assert!(
            call("crash", json!({"message": "it broke"})).exits(1).stderr.contains("it broke"),
            "{language}"
        );
        call("put", json!({"scope": "session", "key": "k", "value": "v"})).exits(0);
        assert_eq!(call("get", json!({"scope": "session", "key": "k"})).json()["value"], "v", "{language}");
        let [first, second] = [(); 2].map(|()| call("entropy", json!({})).exits(0).json());
        assert_ne!(first["random"], second["random"], "{language}");
    }
}
