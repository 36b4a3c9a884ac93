//! The paths that a directory grant excludes.

use std::os::unix::fs::symlink;

use toolcrib::ErrorKind::ToolError;
use toolcrib::{Dir, Grants, Value, json};

use crate::support::scratch::Scratch;
use crate::support::{Loaded, assert_has, with_grants};

const SECRETS: [&str; 4] = ["p/.env", "p/src/.env.local", "p/.git/config", "p/docs/private/plan"];

/// Grants `/p`, with exclusions, and `/open`, with none.
async fn project() -> (Scratch, Loaded) {
    let scratch = Scratch::new();
    for name in SECRETS.into_iter().chain(["p/src/main", "p/docs/public", "p/other/private/x"]) {
        scratch.write(name, name);
    }
    let dir = |name| Dir::new(scratch.dir(name), format!("/{name}")).unwrap().writable();
    let project = [".env*", ".git", "docs/private"].into_iter().try_fold(dir("p"), Dir::exclude).unwrap();
    let plugin = Loaded::guest("misbehaving", with_grants(Grants::new().dir(project).dir(dir("open")))).await;
    (scratch, plugin)
}

async fn allowed(plugin: &Loaded, through: &str, path: &str) -> Value {
    plugin.data("try_everything", json!({"folder": "/p", "through": through, "path": path})).await
}

#[tokio::test]
async fn no_function_reaches_an_excluded_path_however_it_is_written() {
    let (scratch, plugin) = project().await;
    symlink(".git", scratch.path("p/repository")).unwrap();
    symlink("../docs", scratch.path("p/src/manual")).unwrap();
    for (through, path) in [
        (".", ".env"),
        (".", ".ENV"),
        (".", ".env.absent"),
        (".", "./src//.env.local"),
        (".", ".git"),
        (".", ".git/"),
        (".", ".git/."),
        (".", ".git/config"),
        (".", ".git/../src/main"),
        (".", "src/../docs/private/plan"),
        (".", "other/private/../../docs/private"),
        (".", "repository/config"),
        (".", "src/manual/private/plan"),
        (".", "../p/.env"),
        ("src", ".env.local"),
        ("docs", "private/plan"),
        ("src/manual", "private/plan"),
        ("src/../docs/", "private"),
    ] {
        assert_eq!(allowed(&plugin, through, path).await, json!([]), "{through} {path}");
    }
    assert!(SECRETS.iter().all(|name| scratch.read(name) == *name));
    assert_eq!(allowed(&plugin, "other", "private/x").await.as_array().unwrap().len(), 11);
}

#[tokio::test]
async fn a_link_is_followed_unless_it_leads_to_what_is_excluded() {
    let (scratch, plugin) = project().await;
    let links = [
        ("main", "good"),
        ("good", "chain"),
        ("../.env", "bad"),
        ("../.env.new", "dangling"),
        ("loop", "loop"),
    ];
    links.iter().for_each(|(target, name)| symlink(target, scratch.path("p/src").join(name)).unwrap());
    symlink(scratch.path("p/src/main"), scratch.path("p/src/absolute")).unwrap();

    assert_eq!(plugin.text("read", json!({"path": "/p/src/chain"})).await, "p/src/main");
    for name in ["bad", "dangling", "absolute"] {
        let path = format!("/p/src/{name}");
        plugin.fails("read", json!({"path": path}), ToolError, "not permitted").await;
        plugin.fails("write", json!({"path": path, "text": "x"}), ToolError, "not permitted").await;
    }
    plugin.fails("read", json!({"path": "/p/src/loop"}), ToolError, "").await;
    plugin.fails("read_at", json!({"folder": "/p", "path": "src/main/"}), ToolError, "not-directory").await;
    plugin.call("remove", json!({"path": "/p/src/bad"})).await.unwrap();
    assert!(scratch.read("p/.env") == "p/.env" && !scratch.path("p/.env.new").exists());
}

#[tokio::test]
async fn a_listing_leaves_out_what_is_excluded() {
    let (scratch, plugin) = project().await;
    scratch.write("open/.env", "");
    for (path, names) in [
        ("/p", json!(["docs", "other", "src"])),
        ("/p/docs", json!(["public"])),
        ("/p/other", json!(["private"])),
        ("/open", json!([".env"])),
    ] {
        assert_eq!(plugin.data("list_folder", json!({"path": path})).await, names);
    }
}

#[tokio::test]
async fn a_move_cannot_uncover_or_plant_an_excluded_path() {
    let (scratch, plugin) = project().await;
    scratch.write("open/made/.env", "");
    let rename = |from, to| json!({"from": from, "to": to});
    for (from, to, cause) in [
        ("/p/docs", "/p/moved", "not permitted"),
        ("/p/other", "/p/docs", "not permitted"),
        ("/p/src/main", "/p/.env", "not permitted"),
        ("/p/src", "/open/src", "Cross-device"),
        ("/open/made", "/p/made", "Cross-device"),
    ] {
        plugin.fails("rename", rename(from, to), ToolError, cause).await;
    }
    plugin.call("rename", rename("/p/docs/public", "/p/public")).await.unwrap();
    plugin.call("rename", rename("/p/src", "/p/other/code")).await.unwrap();
    assert_eq!(plugin.data("list_folder", json!({"path": "/p/other/code"})).await, json!(["main"]));
}

#[test]
fn the_configuration_excludes_paths_and_so_may_grant_its_own_folder() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.write("deep/tools.toml", "");
    let check = |file: &str, host: &str, excluded: &str| {
        let dirs = format!("[{{ host = '{host}', guest = '/p', write = true, exclude = [{excluded}] }}]");
        scratch.write(file, format!("[plugins.misbehaving]\ndirs = {dirs}"));
        scratch.run(&["check", "--config", file])
    };
    let shown = check("c.toml", ".", "'*.toml', '/plugins', 'data'").exits(0).stdout;
    assert_has(&shown, &["writable, except *.toml, /plugins, data"]);
    let read = scratch.run(&["call", "read", r#"{"path": "/p/c.toml"}"#, "--config", "c.toml"]);
    assert_has(&read.exits(1).stderr, &["not permitted"]);

    for (file, host, excluded, cause) in [
        ("c.toml", ".", "'/plugins', 'data'", "configuration"),
        // The plugin could rename `deep`, and put another directory in its place.
        ("deep/tools.toml", "..", "'*.toml', '/plugins', 'data'", "configuration"),
        ("c.toml", "deep", "'*.{pem,key}'", "the only wildcards"),
        ("c.toml", "deep", "'/p/.env'", "must be relative"),
    ] {
        assert_has(&check(file, host, excluded).exits(2).stderr, &[cause]);
    }
}
