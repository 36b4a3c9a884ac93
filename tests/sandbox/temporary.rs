//! A call's temporary directory.

use std::fs;
use std::sync::mpsc;

use toolcrib::ErrorKind::{LimitExceeded, ToolError};
use toolcrib::{Dir, Grants, PluginSettings, json};

use crate::support::scratch::{Scratch, run};
use crate::support::web::{Web, reply};
use crate::support::{Loaded, with_grants};

#[tokio::test]
async fn each_call_starts_with_an_empty_directory() {
    let plugin = Loaded::guest("bindings", PluginSettings::new()).await;
    for _ in 0..2 {
        assert_eq!(plugin.data("scribble", json!({"megabytes": 1})).await["size"], 1 << 20);
    }
    let found = plugin.data("look", json!({})).await;
    assert_eq!(found, json!({"directories": ["/tmp"], "is_directory": true, "entries": 0}));
}

#[tokio::test]
async fn a_plugin_that_does_not_import_it_sees_no_such_directory() {
    let plugin = Loaded::guest("misbehaving", PluginSettings::new()).await;
    plugin.fails("read_at", json!({"folder": "/tmp", "path": "a"}), ToolError, "no such grant").await;
}

#[tokio::test]
async fn it_comes_after_the_grants_and_never_hides_one() {
    let scratch = Scratch::new();
    scratch.write("plain/a", "");
    scratch.write("root/tmp/a", "");
    let cases = [
        ("plain", "/notes", json!(["/notes", "/tmp"]), 0),
        ("plain", "/", json!(["/", "/tmp"]), 0),
        ("plain", "/tmp", json!(["/tmp"]), 1),
        ("root", "/", json!(["/"]), 1),
    ];
    for (host, guest, directories, entries) in cases {
        let grants = Grants::new().dir(Dir::new(scratch.path(host), guest).unwrap());
        let found = Loaded::guest("bindings", with_grants(grants)).await.data("look", json!({})).await;
        assert_eq!((&found["directories"], &found["entries"]), (&directories, &json!(entries)), "{guest}");
    }
}

#[tokio::test]
async fn slow_it_counts_against_the_limit_on_writes() {
    let plugin = Loaded::guest("bindings", PluginSettings::new()).await;
    plugin.fails("scribble", json!({"megabytes": 257}), LimitExceeded, "writes to files").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_private_while_the_call_runs_and_gone_however_the_call_ends() {
    let scratch = Scratch::with(&["bindings"]);
    let parent = scratch.dir("temporary");
    let (report, seen) = mpsc::channel();
    let watched = parent.clone();
    let web = Web::start(move |_| {
        let folders = fs::read_dir(&watched).unwrap().map(|entry| entry.unwrap().path());
        let in_use = folders.filter(|folder| folder.join("folder/file").exists());
        report.send(Vec::from_iter(in_use.map(|folder| folder.metadata().unwrap().permissions()))).unwrap();
        reply(200, &[], "")
    })
    .await;
    scratch.write("c.toml", format!("[plugins.bindings]\nhosts = [{:?}]", web.url("")));

    let succeeding = json!({"megabytes": 1, "url": web.url("/")}).to_string();
    for (arguments, fuel, status) in [(&*succeeding, "1e9", 0), (r#"{"megabytes": 200}"#, "1e6", 1)] {
        let mut command =
            scratch.command(&["call", "--config", "c.toml", "--fuel", fuel, "scribble", arguments]);
        tokio::task::block_in_place(|| run(command.env("TMPDIR", &parent), b"")).exits(status);
        assert_eq!(fs::read_dir(&parent).unwrap().count(), 0);
    }
    let [permissions] = &seen.recv().unwrap()[..] else { panic!("the call had no directory of its own") };
    assert_eq!(std::os::unix::fs::PermissionsExt::mode(permissions) & 0o777, 0o700);
}
