//! The official clients sign in through a loopback provider, and approve a call.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use toolcrib::json;

use super::{node_script, python};
use crate::mcp::client::{CURRENT, EARLIER, Http};
use crate::mcp::harness::{Folder, command, json_from, listening, until};
use crate::support::soon;

async fn sign_in_and_approve(client: impl Fn() -> Command) {
    let mut provider =
        node_script(include_str!("servers/issuer.mjs")).stdout(Stdio::piped()).spawn().unwrap();
    let issuer =
        soon(BufReader::new(provider.stdout.take().unwrap()).lines().next_line()).await.unwrap().unwrap();
    let folder = Folder::with(&["notes"]);
    let configure = |resource: &str| {
        folder.configure(&format!(
            "[auth.oidc]\nissuer = '{issuer}'\nresource = '{resource}'\nscopes = ['tools']\n\
             [roles.staff]\ntools = ['remember', 'forget']\n[plugins.notes]\ntools.forget.approval = true"
        ));
    };
    // The server's port is known only once it listens.
    configure("http://127.0.0.1:1/mcp");
    let (_server, url) = listening(&mut folder.toolcrib(&["serve", "--http", "0"])).await;
    configure(&url);
    let metadata =
        || Http::new(&url).route(reqwest::Method::GET, "/.well-known/oauth-protected-resource").send();
    until(async || metadata().await.unwrap().text().await.unwrap().contains(&url)).await;

    for version in [CURRENT, EARLIER] {
        let plan = json!({"url": url, "current": version == CURRENT}).to_string();
        let question = "Run the tool `forget` of `notes` with these arguments?\n{\n  \"title\": \"12\"\n}";
        let expected = json!({
            "tools": ["forget", "remember"],
            "questions": [question, question],
            "results": ["forget: the call was refused: the user declined it", "Deleted the note \"12\"."],
        });
        assert_eq!(json_from(client().env("PLAN", plan)).await, expected, "{version}");
    }
}

#[tokio::test]
async fn the_typescript_clients_sign_in_and_approve_in_both_revisions() {
    sign_in_and_approve(|| node_script(include_str!("clients/login.mjs"))).await;
}

#[tokio::test]
async fn the_python_client_signs_in_and_approves_in_both_revisions() {
    sign_in_and_approve(|| command(&python("mcp", "clients/login.py"))).await;
}
