//! A guest's access to granted directories, and the grants that the host refuses.

#![cfg(unix)]

use std::os::unix::fs::symlink;

use toolcrib::ErrorKind::{LimitExceeded, ToolError, Unavailable};
use toolcrib::{Dir, Folder, Grants, Registry, Sandbox, Secret, json};

use crate::support::scratch::Scratch;
use crate::support::{Loaded, assert_has, with_grants};

/// Loads a plugin that is granted `/ro` (read-only) and `/rw` (writable). Each contains a `file`. The file
/// `outside` is next to them, and is not granted.
async fn granted_folders() -> (Scratch, Loaded) {
    let scratch = Scratch::new();
    for name in ["ro/file", "rw/file", "outside"] {
        scratch.write(name, name);
    }
    let dir = |name: &str| Dir::new(scratch.path(name), format!("/{name}")).unwrap();
    let plugin =
        Loaded::guest("misbehaving", with_grants(Grants::new().dir(dir("ro")).dir(dir("rw").writable())))
            .await;
    (scratch, plugin)
}

#[tokio::test]
async fn a_directory_is_read_only_unless_writable() {
    let (scratch, plugin) = granted_folders().await;
    assert_eq!(plugin.text("read", json!({"path": "/ro/file"})).await, "ro/file");
    for (tool, arguments) in [
        ("write", json!({"path": "/ro/file", "text": "x"})),
        ("write", json!({"path": "/ro/new", "text": "x"})),
        ("remove", json!({"path": "/ro/file"})),
        ("rename", json!({"from": "/ro/file", "to": "/rw/taken"})),
        ("rename", json!({"from": "/rw/file", "to": "/ro/file"})),
    ] {
        plugin.fails(tool, arguments, ToolError, "not permitted").await;
    }
    plugin.call("write", json!({"path": "/rw/new", "text": "made"})).await.unwrap();
    plugin.call("rename", json!({"from": "/rw/new", "to": "/rw/moved"})).await.unwrap();
    assert_eq!([scratch.read("ro/file"), scratch.read("rw/moved")], ["ro/file", "made"]);
}

#[tokio::test]
async fn no_path_or_link_escapes_a_granted_directory() {
    let (scratch, plugin) = granted_folders().await;
    symlink("../outside", scratch.path("rw/up")).unwrap();
    symlink(scratch.path("outside"), scratch.path("rw/absolute")).unwrap();
    let outside = scratch.path("outside");
    for path in ["../outside", "up", "absolute", outside.to_str().unwrap()] {
        plugin.fails("read_at", json!({"folder": "/rw", "path": path}), ToolError, "").await;
        plugin.fails("write", json!({"path": format!("/rw/{path}"), "text": "x"}), ToolError, "").await;
    }
    plugin.fails("read", json!({"path": outside}), ToolError, "").await;
    assert_eq!(scratch.read("outside"), "outside");
}

#[tokio::test]
async fn a_guest_cannot_make_or_move_a_link() {
    let (scratch, plugin) = granted_folders().await;
    symlink("file", scratch.path("rw/existing")).unwrap();
    plugin.fails("symlink", json!({"target": "file", "path": "/rw/link"}), ToolError, "not permitted").await;
    plugin
        .fails("hard_link", json!({"target": "/rw/file", "path": "/rw/link"}), ToolError, "not permitted")
        .await;
    plugin
        .fails("rename", json!({"from": "/rw/existing", "to": "/rw/link"}), ToolError, "not permitted")
        .await;
    assert!(scratch.path("rw/link").symlink_metadata().is_err());
}

#[tokio::test]
async fn a_fifo_is_refused_even_through_a_link() {
    let (scratch, plugin) = granted_folders().await;
    assert!(scratch.program("mkfifo").arg("rw/pipe").status().unwrap().success());
    symlink("pipe", scratch.path("rw/link")).unwrap();
    for path in ["/rw/pipe", "/rw/link"] {
        plugin.fails("read", json!({"path": path}), ToolError, "not permitted").await;
        plugin.fails("write", json!({"path": path, "text": "x"}), ToolError, "not permitted").await;
    }
}

#[tokio::test]
async fn slow_bytes_written_files_created_and_files_open_are_capped() {
    let (scratch, plugin) = granted_folders().await;
    let (files, folders) = (scratch.dir("rw/files"), scratch.dir("rw/folders"));
    for (tool, arguments, limit) in [
        ("write_endlessly", json!({"path": "/rw/big"}), "256 MiB"),
        ("write_endlessly", json!({"path": "/rw/appended", "append": true}), "256 MiB"),
        ("set_len", json!({"path": "/rw/sparse", "bytes": (256 << 20) + 1}), "256 MiB"),
        ("write_at", json!({"path": "/rw/sparse"}), "256 MiB"),
        ("create_files", json!({"path": "/rw/files"}), "1024 new files"),
        ("create_folders", json!({"path": "/rw/folders"}), "1024 new files"),
        ("hoard_files", json!({"path": "/ro/file"}), "64 open files"),
    ] {
        plugin.fails(tool, arguments, LimitExceeded, limit).await;
    }
    assert!(
        ["big", "appended", "sparse"].iter().all(|name| scratch
            .path("rw")
            .join(name)
            .metadata()
            .unwrap()
            .len()
            <= 256 << 20)
    );
    assert_eq!([files, folders].map(|dir| dir.read_dir().unwrap().count()), [1024; 2]);
}

#[tokio::test]
async fn a_directory_that_became_a_link_is_not_followed() {
    let (scratch, plugin) = granted_folders().await;
    std::fs::remove_dir_all(scratch.path("ro")).unwrap();
    symlink(scratch.path(""), scratch.path("ro")).unwrap();
    let error = plugin.fails("read", json!({"path": "/ro/outside"}), Unavailable, "/ro").await;
    assert!(!error.message().contains(scratch.path("").to_str().unwrap()));
}

#[tokio::test]
async fn grants_that_reach_the_hosts_own_files_are_refused() {
    let scratch = Scratch::new();
    let sandbox = Sandbox::builder().cache_dir(scratch.dir("cache")).concurrency(1).build().unwrap();
    let secret =
        Secret::from_file(scratch.write("keys/token", "s3cret"), "api.example.com".parse().unwrap()).unwrap();
    symlink(scratch.dir("var/data"), scratch.path("shortcut")).unwrap();
    let folder = Folder::new(scratch.dir("plugins")).sandbox(sandbox).data_dir(scratch.path("var/data"));
    let folder = folder.plugin("keeper", with_grants(Grants::new().secret(secret)));
    let load = async |dir: Dir| {
        folder
            .clone()
            .plugin("greedy", with_grants(Grants::new().dir(dir)))
            .load(&Registry::new())
            .await
            .map(drop)
    };
    let dir = |name| Dir::new(scratch.dir(name), "/d").unwrap();
    for (dir, cause) in [
        (dir("var"), "expose the data directory"),
        (dir("var/data/inner"), "expose the data directory"),
        (dir("shortcut"), "expose the data directory"),
        (dir("keys"), "expose a secret's file"),
        (dir("plugins").writable(), "make the plugin folder writable"),
        (dir("cache/compiled").writable(), "make the compile cache writable"),
    ] {
        assert_has(load(dir).await.unwrap_err().message(), &["`greedy`", cause]);
    }
    load(dir("plugins")).await.unwrap();
}

#[tokio::test]
async fn a_link_in_the_path_to_a_plugin_cannot_be_made_writable() {
    let scratch = Scratch::new();
    scratch.write("release/plugins/t.wasm", crate::support::tiny::answering("t", "ok"));
    let writer = with_grants(Grants::new().dir(Dir::new(scratch.dir("app"), "/app").unwrap().writable()));
    symlink("../release", scratch.path("app/current")).unwrap();
    symlink("../app/current/plugins/t.wasm", scratch.dir("links").join("t.wasm")).unwrap();
    let registry = Registry::new();
    let load = |dir| {
        Folder::new(scratch.path(dir))
            .sandbox(crate::support::sandbox())
            .plugin("writer", writer.clone())
            .load(&registry)
    };

    assert_has(
        load("app/current/plugins").await.unwrap_err().message(),
        &["make the plugin folder writable"],
    );
    assert_has(
        load("links").await.unwrap().problems()[0].message(),
        &["t.wasm is a link to where plugin `writer` can write"],
    );
    assert!(registry.is_empty());
}
