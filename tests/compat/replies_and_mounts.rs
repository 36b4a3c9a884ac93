//! The API and the settings for reading replies, and for mounting and serving.

use toolcrib::formats::{Format, Gemini};
use toolcrib::mcp::{Mount, Server};
use toolcrib::{Network, Registry, Value, json, text};

use crate::support::scratch::Scratch;

#[test]
fn the_functions_keep_their_signatures() {
    let parsed: Value = text::parse_json("[25000000000000000001]").unwrap();
    assert_eq!(parsed, json!([{"toolcrib/number": "25000000000000000001"}]));
    let content = Gemini::default().results_for(&Registry::new(), &json!({}), &[]);
    assert_eq!(content["parts"], json!([]));
    Mount::url("https://tools.example").network(Network::new()).check().unwrap();
    let _: Server = Server::new(Registry::new()).named_sessions_only(true);
}

#[test]
fn the_settings_and_the_flag_are_still_accepted() {
    let scratch = Scratch::new();
    scratch.dir("plugins");
    scratch.write("token.txt", "sesame");
    let env = "{ A = 'a', B = { from_env = 'PATH' }, C = { from_file = 'token.txt', prefix = 'Bearer ' } }";
    scratch.write("c.toml", format!("[mcp.a]\ncommand = ['no-such-program']\nenv = {env}"));
    scratch.run(&["serve", "--named-sessions-only", "--config", "c.toml"]).exits(0);
}
