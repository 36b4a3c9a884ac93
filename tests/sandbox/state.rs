//! Plugins' persistent state: its isolation, quota and durability.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use toolcrib::ErrorKind::ToolError;
use toolcrib::{Context, Grants, PluginSettings, StateStore, Value, json};

use crate::mcp::client::{call, initialize};
use crate::support::scratch::{Scratch, run};
use crate::support::stores::on_both_stores;
use crate::support::{Loaded, assert_has, guest, sandbox, with_grants, with_limits};

on_both_stores!(
    state_is_isolated_by_session_plugin_and_tenant,
    writes_are_discarded_if_the_output_is_refused,
    the_quota_applies_across_calls_and_deleting_a_key_frees_space,
    concurrent_updates_from_tasks_and_processes_are_each_applied_exactly_once,
    writes_are_durable_and_atomic_when_the_host_is_killed,
);

fn store(scratch: &Scratch) -> Arc<dyn StateStore> {
    scratch.database().state()
}

/// Loads the guest `name` with a state store in `scratch`.
async fn load_with_state(name: &str, scratch: &Scratch) -> Loaded {
    Loaded::guest(name, PluginSettings::new().state(store(scratch))).await
}

/// Adds one to the stored counter, and returns its new value.
async fn increment(plugin: &Loaded, scope: &str, session: &str) -> Value {
    plugin.0.call("increment", json!({"scope": scope}), &Context::new(session)).await.unwrap().data.unwrap()["count"].take()
}

async fn state_is_isolated_by_session_plugin_and_tenant(scratch: Scratch) {
    let tenant = Scratch::new();
    let plugin = load_with_state("misbehaving", &scratch).await;
    for (scope, session, expected) in [
        ("session", "a", 1),
        ("session", "a", 2),
        ("session", "b", 1),
        ("session", "", 1),
        ("plugin", "a", 1),
        ("plugin", "b", 2),
    ] {
        assert_eq!(increment(&plugin, scope, session).await, expected, "{scope} {session}");
    }
    let same_code_other_id = Loaded::bytes(
        &sandbox(),
        "twin",
        fs::read(guest("misbehaving")).unwrap(),
        PluginSettings::new().state(store(&scratch)),
    )
    .await;
    assert_eq!(increment(&same_code_other_id, "plugin", "a").await, 1);
    assert_eq!(increment(&load_with_state("misbehaving", &tenant).await, "plugin", "a").await, 1);

    store(&scratch).delete_session("a").await.unwrap();
    assert_eq!(
        [
            increment(&plugin, "session", "a").await,
            increment(&plugin, "session", "b").await,
            increment(&plugin, "plugin", "a").await
        ],
        [1, 2, 3]
    );
}

#[tokio::test]
async fn state_needs_a_store_and_session_state_needs_a_session() {
    let scratch = Scratch::new();
    Loaded::guest("misbehaving", PluginSettings::new())
        .await
        .fails("read_pair", json!({}), ToolError, "keeps no state")
        .await;
    let plugin = load_with_state("misbehaving", &scratch).await;
    let error =
        plugin.0.call("increment", json!({"scope": "session"}), &Context::default()).await.unwrap_err();
    assert_has(error.message(), &["no session"]);
    plugin.call("environment", json!({})).await.unwrap();
    assert!(!scratch.path("data").exists(), "calls that touch no state open no database");
}

async fn writes_are_discarded_if_the_output_is_refused(scratch: Scratch) {
    let overrides =
        toolcrib::Overrides::new().set_trait("increment", "output_schema", json!({"required": ["absent"]}));
    let strict =
        Loaded::guest("misbehaving", PluginSettings::new().state(store(&scratch)).overrides(overrides)).await;
    strict.fails("increment", json!({"scope": "plugin"}), toolcrib::ErrorKind::InvalidOutput, "absent").await;
    assert_eq!(increment(&load_with_state("misbehaving", &scratch).await, "plugin", "a").await, 1);
}

async fn the_quota_applies_across_calls_and_deleting_a_key_frees_space(scratch: Scratch) {
    let settings = with_limits(|limits| limits.state = 1000).state(store(&scratch));
    let plugin = Loaded::guest("conformance", settings.clone()).await;
    let put = |scope, key| json!({"scope": scope, "key": key, "value": "x".repeat(600)});
    plugin.call("put", put("plugin", "a")).await.unwrap();
    plugin.call("put", put("plugin", "a")).await.unwrap();
    plugin.fails("put", put("session", "b"), ToolError, "limit of 1000 bytes").await;
    plugin.call("forget", json!({"scope": "plugin", "key": "a"})).await.unwrap();
    plugin.call("put", put("session", "b")).await.unwrap();

    let greedy = Loaded::guest("misbehaving", settings).await;
    greedy.fails("fill_state", json!({"bytes": 100}), ToolError, "limit of 1000 bytes").await;
    greedy.fails("huge_state_key", json!({"bytes": 1025}), ToolError, "1024 bytes").await;
}

#[tokio::test]
async fn slow_the_number_of_keys_that_one_call_writes_is_capped() {
    let scratch = Scratch::new();
    let plugin = Loaded::guest("misbehaving", with_grants(Grants::new()).state(store(&scratch))).await;
    plugin.fails("fill_state", json!({"bytes": 0}), ToolError, "100000 keys").await;
}

async fn concurrent_updates_from_tasks_and_processes_are_each_applied_exactly_once(scratch: Scratch) {
    let scratch = Arc::new(scratch.and(&["misbehaving"]));
    let plugin = load_with_state("misbehaving", &scratch).await;
    let mut calls = tokio::task::JoinSet::new();
    for _ in 0..100 {
        let plugin = plugin.clone();
        calls.spawn(async move { increment(&plugin, "plugin", "a").await });
    }
    for _ in 0..12 {
        let scratch = scratch.clone();
        calls.spawn_blocking(move || {
            scratch.run(&["call", "increment", r#"{"scope": "plugin"}"#]).exits(0).json()["count"].take()
        });
    }
    let mut counts: Vec<_> = calls.join_all().await.iter().map(|count| count.as_u64().unwrap()).collect();
    counts.sort();
    assert_eq!(counts, (1..=112).collect::<Vec<_>>());
}

async fn writes_are_durable_and_atomic_when_the_host_is_killed(scratch: Scratch) {
    let (scratch, mut random) = (scratch.and(&["misbehaving"]), rand::rngs::StdRng::seed_from_u64(7));
    let mut sent = 0;
    // On PostgreSQL, each kill may leave a lease to wait out.
    for _ in 0..if scratch.postgres.is_some() { 3 } else { 25 } {
        let mut host =
            scratch.command(&["serve"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut output) =
            (host.stdin.take().unwrap(), BufReader::new(host.stdout.take().unwrap()).lines());
        let mut send = |message: Value| writeln!(input, "{message}").unwrap();
        let mut next_reply = || {
            output
                .by_ref()
                .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap())
                .find(|reply| reply["id"].is_number())
                .unwrap()
        };
        send(initialize("2025-06-18"));
        next_reply();
        let mut write_next = || {
            sent += 1;
            send(call(1, "write_pair", json!({"n": sent})));
        };
        for _ in 0..random.random_range(1..5) {
            write_next();
            let reply = next_reply();
            assert!(reply["result"].is_object() && reply["result"]["isError"] != true, "{reply}");
        }
        write_next();
        // This sleep waits for nothing. It only varies the moment at which the host is killed.
        std::thread::sleep(std::time::Duration::from_micros(random.random_range(0..6000)));
        host.kill().unwrap();
        host.wait().unwrap();

        let pair = scratch.run(&["call", "read_pair"]).exits(0).json();
        assert!(
            pair["a"] == pair["b"] && (pair["a"] == sent || pair["a"] == sent - 1),
            "{pair} after {sent}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_full_disk_gives_an_error_and_destroys_nothing() {
    let scratch = Scratch::with(&["conformance"]);
    let put = |value: String| json!({"scope": "plugin", "key": "k", "value": value}).to_string();
    scratch.run(&["call", "put", &put("kept".into())]).exits(0);
    // A limit on file size makes a write fail, as a full disk would.
    let script = r#"trap '' XFSZ; ulimit -f 1024; exec "$0" call put - --json"#;
    let full = run(
        scratch.program("bash").args(["-c", script, env!("CARGO_BIN_EXE_toolcrib")]),
        put("x".repeat(3 << 20)).as_bytes(),
    )
    .exits(1);
    assert_eq!(full.json()["error"]["kind"], "unavailable");
    assert_has(&full.stderr, &["state.db", "the disk is full", "free some disk space"]);
    assert!(!full.stdout.contains("state.db"));
    assert_eq!(
        scratch.run(&["call", "get", r#"{"scope": "plugin", "key": "k"}"#]).exits(0).json()["value"],
        "kept"
    );
}

#[test]
fn a_corrupt_newer_or_unrelated_database_is_refused_and_left_unchanged() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.run(&["call", "write_pair", r#"{"n": 1}"#]).exits(0);
    let (path, good) = (scratch.path("data/state.db"), fs::read(scratch.path("data/state.db")).unwrap());
    let patched =
        |offset: usize, bytes: &[u8]| [&good[..offset], bytes, &good[offset + bytes.len()..]].concat();
    // SQLite's header has the user version at offset 60 and the application id at 68. Page 2 starts at 4096.
    for (content, cause) in [
        (patched(0, b"not a database"), "not a database"),
        (patched(4096, &vec![0xff; good.len() - 4096]), "malformed"),
        (patched(60, &99_u32.to_be_bytes()), "format 99, from a newer release"),
        (patched(68, b"else"), "another program's"),
    ] {
        fs::write(&path, &content).unwrap();
        assert_has(
            &scratch.run(&["call", "write_pair", r#"{"n": 2}"#]).exits(1).stderr,
            &["state.db", cause],
        );
        assert!(fs::read(&path).unwrap() == content, "{cause}");
        scratch.run(&["call", "environment"]).exits(0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn by_default_each_plugin_folder_has_private_data_that_outlives_it() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    let increment = |dir: &str| {
        fs::remove_dir_all(scratch.dir(dir)).unwrap();
        scratch.write(&format!("{dir}/counter.wasm"), fs::read(guest("misbehaving")).unwrap());
        let mut call = scratch.command(&["--dir", dir, "call", "increment", r#"{"scope": "plugin"}"#]);
        run(call.env_remove("TOOLCRIB_DATA_DIR").env("XDG_DATA_HOME", scratch.path("home")), b"")
            .exits(0)
            .json()["count"]
            .take()
    };
    assert_eq!([increment("a"), increment("b"), increment("./b/../a")], [1, 1, 2]);
    let folders: Vec<_> = fs::read_dir(scratch.path("home/toolcrib"))
        .unwrap()
        .map(|entry| entry.unwrap().metadata().unwrap())
        .collect();
    assert_eq!(
        folders.iter().map(|folder| folder.permissions().mode() & 0o777).collect::<Vec<_>>(),
        [0o700; 2]
    );
}
