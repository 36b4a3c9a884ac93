//! `toolcrib import`, for servers that are mounted.

use toolcrib::json;

use super::{as_client, settings, toolcrib, with_package};
use crate::mcp::harness::{Folder, listening};
use crate::support::assert_has;
use crate::support::scratch::{Scratch, run};

const TOKEN: &str = "s3same-9f8e7d6c5b4a";

#[cfg(unix)]
#[tokio::test(flavor = "multi_thread")]
async fn imported_servers_answer_once_the_named_variables_have_the_tokens() {
    let remote = Folder::with(&["calculator"]);
    let mut serve = remote.toolcrib(&["serve", "--http", "127.0.0.1:0"]);
    let (_server, url) = listening(serve.env("TOOLCRIB_TOKEN", TOKEN)).await;

    // The local server starts only with its folder, its argument and both of its variables.
    let scratch = Scratch::new();
    scratch.write("app/tools/t.wasm", crate::support::tiny::answering("local", "here"));
    scratch.write("app/.env", format!("# keys\r\nFROM_FILE={TOKEN}\r\nMODE=\"two words\"\r\n"));
    scratch.write(
        "app/start.sh",
        format!(
            r#"[ "$1 $FROM_FILE $MODE" = "--key={TOKEN} {TOKEN} two words" ] && exec "$T" serve --dir tools"#
        ),
    );
    let env = json!({"T": env!("CARGO_BIN_EXE_toolcrib"), "TOOLCRIB_CACHE_DIR": crate::support::shared_cache(), "TOOLCRIB_DATA_DIR": "data"});
    let list = format!(
        r#"{{ // mine
          "servers": {{
            "Remote Sums": {{ "type": "http", "url": "{url}", "headers": {{ "Authorization": "Bearer {TOKEN}" }} }},
            "local": {{ "command": "/bin/sh", "args": ["start.sh", "--key={TOKEN}",], "env": {env}, "envFile": "${{workspaceFolder}}/.env" }},
            "old": {{ "type": "sse", "url": "http://127.0.0.1:1/sse" }},
          }}, }}"#
    );
    scratch.write("app/.vscode/mcp.json", list);

    let ran = scratch.run(&["import", "app/.vscode/mcp.json", "--config", "new/c.toml"]).exits(0);
    assert_has(
        &ran.stdout,
        &["remote-sums  NOT sandboxed", "local        NOT sandboxed", "old          skipped"],
    );
    assert!([&ran.stdout, &ran.stderr, &scratch.read("new/c.toml")].iter().all(|text| !text.contains(TOKEN)));
    let settings = settings(&ran);
    let names = Vec::from_iter(settings["env"].as_object().unwrap().keys());
    assert_eq!(names, ["LOCAL_FROM_FILE", "LOCAL_KEY", "REMOTE_SUMS_AUTHORIZATION"]);

    let call = |arguments: &[&str]| {
        run(as_client(&settings, arguments).envs(names.iter().map(|name| (name, TOKEN))), b"")
    };
    assert_eq!(call(&["call", "local"]).exits(0).stdout, "here\n");
    assert_eq!(call(&["call", "calculate", r#"{"expression": "6 * 7"}"#]).exits(0).stdout, "42\n");
    assert_has(&run(&mut as_client(&settings, &["list"]), b"").exits(2).stderr, &["LOCAL_KEY"]);
}

#[test]
fn a_configuration_keeps_its_text_and_a_second_import_adds_nothing() {
    let scratch = with_package();
    toolcrib(&scratch, &["add", "files"]).exits(0);
    let before = "# Ours.\r\n[mcp.wiki]\r\nurl = 'https://wiki.test/mcp'\r\n";
    scratch.write("c.toml", before);
    let servers = json!({
        "files": {"command": "npx", "args": ["-y", "files-server", "C:\\My \"Files\"\n[x]"]},
        "wiki": {"url": "https://other.test/mcp"},
        "zapier": {"url": format!("https://a.test/s/{TOKEN}/mcp")},
    });
    // As Windows PowerShell saves it.
    let text = format!("\u{feff}{:#}", json!({"mcpServers": servers})).replace('\n', "\r\n");
    scratch.write("list.json", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let import = |flag| scratch.run(&["import", "list.json", "--config", "c.toml", flag]).exits(0).stdout;

    assert_has(
        &import("--dry-run"),
        &["from npm:files-server, as the plugin `files-server`", "already mounts", "ZAPIER_URL"],
    );
    assert_eq!(scratch.read("c.toml"), before);
    assert_has(&import("--mount"), &["mounted as [mcp.files-server]", "already mounts"]);
    let after = scratch.read("c.toml");
    let mounts = after.parse::<toml::Table>().unwrap()["mcp"].clone();
    assert!(
        after.starts_with(before) && after.matches('\n').count() == after.matches("\r\n").count(),
        "{after}"
    );
    assert_eq!(mounts["files-server"]["command"][3].as_str(), servers["files"]["args"][2].as_str());
    assert_eq!(mounts["zapier"]["url"]["from_env"].as_str(), Some("ZAPIER_URL"));
    assert_has(&import("--mount"), &[r#""ZAPIER_URL": """#]);
    assert_eq!(scratch.read("c.toml"), after);
}

#[test]
fn a_dry_run_fails_where_the_import_would() {
    for (server, lock, status) in [
        (json!({"command": "a"}), None, 0),
        (json!({"command": "a"}), Some("<<<<<<< HEAD"), 1),
        (json!({"url": "127.0.0.1:1/mcp"}), None, 1),
        (json!({"url": "https://a.test/", "headers": {"content-length": "1"}}), None, 1),
    ] {
        let scratch = Scratch::new();
        scratch.write("list.json", json!({"mcpServers": {"a": server}}).to_string());
        lock.map(|lock| scratch.write("plugins/toolcrib.lock", lock));
        let [planned, done] = ["--dry-run", "--mount"]
            .map(|flag| scratch.run(&["import", "list.json", flag]).exits(status).stdout);
        let fails = status == 1;
        assert_eq!([planned.contains("failed"), done.contains("failed")], [fails; 2], "{server}");
        assert_eq!(done.contains("mcpServers"), !fails, "{done}");
    }
}

#[test]
fn a_list_that_cannot_be_read_says_why_and_changes_nothing() {
    let scratch = Scratch::new();
    let valid = r#"{"mcpServers": {"a": {"command": "a"}}}"#;
    for (list, flags, cause) in [
        (format!("{{\n\"mcpServers\": {{\n\"a\": {TOKEN} {TOKEN}"), &[][..], "line 3"),
        ("[".repeat(100_000), &[], "depth"),
        ("```json".to_owned(), &[], "line 1"),
        (String::new(), &[], "lists no servers"),
        (valid.replace("mcpServers", "mcp_servers"), &[], "`mcpServers`"),
        (valid.to_owned(), &["--only", "b"], "the list has a"),
    ] {
        scratch.write("list.json", list);
        let ran = scratch.run(&[&["import", "list.json"], flags].concat()).exits(2);
        assert_has(&ran.stderr, &[cause]);
        assert!(!ran.stderr.contains("9f8e7d") && !scratch.path("toolcrib.toml").exists());
    }
}
