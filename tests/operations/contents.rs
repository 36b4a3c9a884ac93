//! `toolcrib state` and `toolcrib calls`.

use toolcrib::storage::Selection;
use toolcrib::{ErrorKind, StateWrite, Value, json};

use super::{Replica, USERS, count_in, increment, toolcrib};
use crate::mcp::client::{EARLIER, Http, call, with_meta};
use crate::mcp::harness::until;
use crate::neighbours::{self, GATED, Gate, builder, two_plugins};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::stores::on_both_stores;

on_both_stores!(
    erasing_a_user_leaves_nothing_of_theirs_and_all_of_anothers,
    an_export_imports_whole_however_it_was_saved_and_a_bad_one_changes_nothing,
    calls_are_found_by_each_filter_and_by_the_names_that_clients_used,
    a_call_cannot_bring_back_what_was_erased_while_it_ran,
);

/// The values of `keys` in each object of a JSON array, with a dash for null.
fn columns(scratch: &Scratch, words: &str, keys: &[&str]) -> Vec<String> {
    let show = |value: &Value| value.as_str().map_or(value.to_string().replace("null", "-"), str::to_owned);
    let row = |row: &Value| Vec::from_iter(keys.iter().map(|key| show(&row[key]))).join(" ");
    toolcrib(scratch, &format!("{words} --json"))
        .exits(0)
        .json()
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect()
}

async fn erasing_a_user_leaves_nothing_of_theirs_and_all_of_anothers(scratch: Scratch) {
    let scratch = scratch.and(&["conformance", "misbehaving"]);
    scratch.write(
        "c.toml",
        format!("journal = true\n{USERS}[plugins.misbehaving]\nshared_state = true\nonly = ['increment']"),
    );
    let serving = Replica::start(&scratch).await;
    for (user, scope) in [("Ada", "plugin"), ("Ada", "session"), ("bob", "plugin"), ("bob", "session")] {
        let put = json!({"scope": scope, "key": "k", "value": format!("secret-of-{user}")});
        toolcrib(&scratch, &format!("call put {put} --user {user} --session chat")).exits(0);
        toolcrib(
            &scratch,
            &format!("call increment {} --user {user} --session chat", json!({"scope": scope})),
        )
        .exits(0);
    }
    let list =
        |flags| columns(&scratch, &format!("state list{flags}"), &["plugin", "user", "session", "keys"]);
    assert_eq!(
        list(" --user Ada"),
        ["conformance Ada - 1", "conformance Ada chat 1", "misbehaving Ada chat 1"]
    );
    assert_eq!(
        list(" --plugin Misbehaving --session chat"),
        ["misbehaving Ada chat 1", "misbehaving bob chat 1"]
    );
    assert_eq!(list(" --user ada"), [""; 0]);
    assert_has(&toolcrib(&scratch, "state list").stdout, &["PLUGIN", "BYTES", "conformance  bob"]);

    assert_has(&toolcrib(&scratch, "state erase").exits(2).stderr, &["--user"]);
    assert_has(&toolcrib(&scratch, "state erase --user Ada").exits(0).stdout, &["3 keys and 4 calls"]);
    assert_eq!(
        list(""),
        ["conformance bob - 1", "conformance bob chat 1", "misbehaving - - 1", "misbehaving bob chat 1"]
    );
    assert_eq!(columns(&scratch, "calls", &["user"]), ["bob"; 4]);
    if scratch.postgres.is_none() {
        let files = std::fs::read_dir(scratch.path("data"))
            .unwrap()
            .flat_map(|file| std::fs::read(file.unwrap().path()));
        let bytes = String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).into_owned();
        assert!(bytes.contains("secret-of-bob") && !bytes.contains("Ada") && !bytes.contains("%41da"));
    }
    assert_eq!(count_in(&increment(&serving.as_user("bob"), "plugin").await), 3);
    assert_has(&toolcrib(&scratch, "state erase --session chat").exits(0).stdout, &["2 keys and 0 calls"]);
}

async fn an_export_imports_whole_however_it_was_saved_and_a_bad_one_changes_nothing(scratch: Scratch) {
    scratch.write("c.toml", "");
    let store = scratch.database().state();
    for (plugin, session, value) in [
        ("p", None, &b"\xff\0"[..]),
        ("p", Some(""), b""),
        ("p", Some("user:%41da/s"), "é\u{1b}\u{202e}".as_bytes()),
        ("p/user:bob", Some("user:bob/s"), b"1"),
        ("toolcrib/approvals", None, b"[]"),
    ] {
        let writes = vec![StateWrite::new(session, "k\0", Some(value.into()))];
        store.begin(plugin).await.unwrap().commit(writes).await.unwrap();
    }
    let export = || {
        let mut lines =
            Vec::from_iter(toolcrib(&scratch, "state export").exits(0).stdout.lines().map(String::from));
        lines.sort();
        lines.join("\n")
    };
    let (whole, size) = (export(), store.begin("p").await.unwrap().size().await.unwrap());
    assert_has(
        &whole,
        &[r#""base64":"/wA=""#, r#""user":"Ada","session":"s","shared":true"#, r"é\u001b\u202e"],
    );
    assert_eq!(whole.lines().count(), 4);

    let utf_16 = format!("\u{feff}{whole}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let indented =
        whole.lines().map(|line| format!("{:#}\n\n", line.parse::<Value>().unwrap())).collect::<String>();
    for saved in
        [format!("\u{feff}{}", whole.replace('\n', "\r\n")).into_bytes(), utf_16, indented.into_bytes()]
    {
        scratch.write("in.jsonl", saved);
        toolcrib(&scratch, "state erase --plugin p").exits(0);
        assert_has(
            &toolcrib(&scratch, "state import in.jsonl --user bob").exits(0).stdout,
            &["imported 1 key "],
        );
        assert_has(
            &toolcrib(&scratch, "state import in.jsonl").exits(1).stderr,
            &["user `bob`", "--replace"],
        );
        toolcrib(&scratch, "state import in.jsonl --replace").exits(0);
        assert_eq!((export(), store.begin("p").await.unwrap().size().await.unwrap()), (whole.clone(), size));
    }

    let good = r#"{"plugin": "new", "key": "k", "value": "1"}"#;
    for (bad, cause) in [
        (good, "the key `k` comes twice"),
        (&good[..20], "entry 2"),
        (r#"{"plugin": "p", "key": "k"}"#, "exactly one of"),
        (r#"{"plugin": "p", "key": "k", "value": 1}"#, "expected a string"),
        (r#"{"plugin": "p", "usr": "ada", "key": "k", "value": ""}"#, "unknown field `usr`"),
        (r#"{"plugin": "toolcrib/approvals", "key": "k", "value": ""}"#, "not a plugin's id"),
    ] {
        scratch.write("in.jsonl", format!("{good}\n{bad}"));
        assert_has(
            &toolcrib(&scratch, "state import in.jsonl --replace").exits(1).stderr,
            &["nothing was imported", cause],
        );
    }
    assert_eq!(export(), whole);
}

async fn calls_are_found_by_each_filter_and_by_the_names_that_clients_used(scratch: Scratch) {
    let scratch = scratch.and(&["misbehaving"]);
    scratch.write("c.toml", "journal = true\njournal_keep = 6");
    let (open, secret) = (Replica::start(&scratch).await, "0b6f3a52-7c1e-4d09-9a44-5e2f8c7d1b30");
    increment(&open.client, "plugin").await;
    increment(&open.client.with("toolcrib-session", secret), "session").await;
    let earlier = Http::session(&open.client.url, EARLIER).await;
    earlier
        .ask(with_meta(call(1, "fail", json!({"message": "a\0b"})), json!({"toolcrib/session": "inner"})))
        .await;
    increment(&earlier, "session").await;
    until(async || columns(&scratch, "calls --outcome success", &["tool"]).len() == 3).await;
    drop(open);
    scratch.write("c.toml", format!("journal = true\njournal_keep = 6\n{USERS}"));
    let closed = Replica::start(&scratch).await;
    let ada = closed.as_user("ada").initialized(EARLIER, json!({})).await;
    increment(&ada, "session").await;
    closed.as_user("bob").ask(call(1, "absent", json!({}))).await;
    closed.as_user("bob").ask(call(1, "environment", json!({}))).await;
    until(async || columns(&scratch, "calls --tool environment", &["status"]) == ["success"]).await;

    let calls = |flags: &str| columns(&scratch, &format!("calls {flags}"), &["tool", "user"]);
    let [of_earlier, of_ada] = [earlier, ada].map(|client| client.session.unwrap());
    let started = columns(&scratch, "calls --user ada", &["started"]).remove(0);
    for (flags, expected) in [
        (format!("--session {secret}"), &["increment -"][..]),
        (format!("--session {of_earlier}"), &["fail -", "increment -"]),
        (format!("--session {of_ada}"), &["increment ada"]),
        ("--session inner".into(), &["fail -"]),
        ("--user bob".into(), &["absent bob", "environment bob"]),
        ("--outcome error".into(), &["fail -", "absent bob"]),
        ("--outcome unknown_tool --since 1h".into(), &["absent bob"]),
        ("--plugin misbehaving --tool increment --limit 2".into(), &["increment -", "increment ada"]),
        (format!("--until {started}"), &["increment -", "fail -", "increment -"]),
        (format!("--since {started}"), &["increment ada", "absent bob", "environment bob"]),
    ] {
        assert_eq!(calls(&flags), expected, "{flags}");
    }
    assert_has(&toolcrib(&scratch, "calls --until 1h").exits(0).stderr, &["no calls that match"]);
    for session in [secret, &of_earlier, &of_ada] {
        assert_has(
            &toolcrib(&scratch, &format!("state erase --session {session}")).stdout,
            &["erased 1 key "],
        );
    }
}

async fn a_call_cannot_bring_back_what_was_erased_while_it_ran(scratch: Scratch) {
    let (mut gate, settings) = Gate::new();
    let registry = two_plugins(builder(), settings.state(scratch.database().state())).await;
    neighbours::call(&registry, "a", "increment", json!({"scope": "plugin"})).await.unwrap();
    let under_way =
        neighbours::start(&registry, "a", "increment_slowly", json!({"scopes": ["plugin"], "url": GATED}));
    let request = gate.arrival().await;
    assert_eq!(scratch.database().erase(&Selection::default()).await.unwrap().keys, 1);
    drop(request);
    let error = under_way.await.unwrap().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::ToolError), "{error}");
    assert_eq!(scratch.database().list(&Selection::default()).await.unwrap(), []);
}
