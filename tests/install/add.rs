//! What `add` installs and says, and which names it may take.

use toolcrib::json;

use super::mock::Mock;
use super::{LOCK, answer, asking, clone_of, contents, digest, refused};
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::web::{Web, reply};
use crate::support::{assert_has, guest};

#[test]
fn a_file_is_installed_and_described_and_is_granted_nothing() {
    let scratch = Scratch::new();
    let config = "# mine\n[limits]\nfuel = 9_000_000\n";
    scratch.write("c.toml", config);
    scratch.write(
        "vendor/Weather.WASM",
        asking(json!({"hosts": ["*", "аpi.test"], "dirs": "/n", "calls": "a\u{1b}[2J"})),
    );
    let ran = scratch.run(&["add", "vendor/Weather.WASM", "--config", "c.toml"]).exits(0);
    assert_has(
        &ran.stdout,
        &[
            "added weather",
            "ask  Asks.",
            "ANY HOST",
            "xn--pi-6kc.test",
            "a directory to read",
            "[plugins.weather]",
        ],
    );
    assert!(!ran.stdout.contains('\x1b'));
    assert_eq!(scratch.read("c.toml"), config);
    assert_has(
        &scratch.run(&["check", "--config", "c.toml"]).exits(0).stdout,
        &["ok weather", "has       nothing"],
    );

    let before = contents(&scratch);
    assert_has(
        &scratch.run(&["add", "./vendor/../vendor/Weather.WASM"]).exits(0).stdout,
        &["already have weather"],
    );
    assert_eq!(contents(&scratch), before);
}

#[test]
fn a_relative_file_is_found_from_the_folder_in_another_clone() {
    let scratch = Scratch::new();
    scratch.write("vendor/tiny.wasm", answering("tiny", "1"));
    scratch.run(&["add", "vendor/tiny.wasm"]).exits(0);
    assert_has(&scratch.read(LOCK), &[r#"source = "file:../vendor/tiny.wasm""#]);

    let clone = clone_of(&scratch);
    clone.write("vendor/tiny.wasm", answering("tiny", "1"));
    scratch.run(&["sync", "--dir", clone.path("plugins").to_str().unwrap()]).exits(0);
    assert_eq!(answer(&clone), "1");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_url_is_fetched_over_tls_and_held_to_its_digest() {
    let (scratch, wasm) = (Scratch::new(), answering("tiny", "1"));
    let pin = digest(&wasm).replace(':', "=");
    let (web, authority) = Web::secure_with(move |request| match request.target.starts_with("/v1/") {
        true => reply(302, &[("location", "/assets/3")], ""),
        false => reply(200, &[], &wasm),
    })
    .await;
    scratch.write("ca.pem", authority);
    scratch.write("c.toml", "ca_file = 'ca.pem'");
    let url = web.url("/v1/tiny.wasm?token=t0ps3cret");
    refused(&scratch, &["add", &url], &["certificate", "ca_file"]);
    refused(
        &scratch,
        &["add", "--config=c.toml", &format!("{url}#sha256={}", "0".repeat(64))],
        &["wrong digest"],
    );
    let ran = scratch.run(&["add", "--config=c.toml", &format!("{url}#{pin}")]).exits(0);
    assert_has(&ran.stderr, &["records the URL with its query"]);
    assert!(!format!("{ran:?}").contains("t0ps3cret"));

    let clone = clone_of(&scratch);
    clone.run(&["sync", "--config", scratch.path("c.toml").to_str().unwrap()]).exits(0);
    assert_eq!(answer(&clone), "1");
}

#[test]
fn what_does_not_load_is_not_installed() {
    let scratch = Scratch::new();
    for (bytes, cause) in [
        (b"<!doctype html>".to_vec(), "HTML page"),
        (wat::parse_str("(module)").unwrap(), "core WebAssembly module"),
        (wat::parse_str("(component (import \"a:b/c\" (func)))").unwrap(), "plugin `a`"),
    ] {
        scratch.write("a.wasm", bytes);
        refused(&scratch, &["add", "a.wasm"], &[cause]);
    }
}

#[test]
fn several_sources_are_installed_together_or_not_at_all() {
    let scratch = Scratch::new();
    for (file, wasm) in
        [("a.wasm", answering("tiny", "a")), ("other/a.wasm", Vec::new()), ("b.wasm", Vec::new())]
    {
        scratch.write(file, wasm);
    }
    refused(&scratch, &["add", "a.wasm", "b.wasm"], &["b.wasm", "is empty"]);
    assert_has(&scratch.run(&["add", "a.wasm", "other/a.wasm"]).exits(2).stderr, &["both be named `a`"]);
    assert_eq!(contents(&scratch), None);
}

#[test]
fn a_tool_that_would_hide_anothers_is_pointed_out() {
    let scratch = Scratch::new();
    ["a", "b"].iter().for_each(|name| drop(scratch.write(&format!("{name}.wasm"), answering("tiny", name))));
    assert_eq!(scratch.run(&["add", "b.wasm"]).exits(0).stderr, "");
    assert_has(&scratch.run(&["add", "a.wasm"]).exits(0).stderr, &["`a` and `b` both have tiny"]);
    scratch.write("c.toml", "plugins.a.prefix = 'a_'");
    assert_eq!(scratch.run(&["add", "a.wasm", "--config=c.toml"]).exits(0).stderr, "");
}

#[test]
fn a_file_that_is_locked_where_it_lies_outlives_its_entry() {
    let scratch = Scratch::new();
    scratch.write("plugins/tiny.wasm", answering("tiny", "1"));
    scratch.run(&["add", "plugins/tiny.wasm"]).exits(0);
    assert_has(&scratch.run(&["remove", "tiny"]).exits(0).stdout, &["unlocked tiny"]);
    assert!(!scratch.read(LOCK).contains("tiny"));
    assert_eq!(answer(&scratch), "1");
}

#[test]
fn a_mistyped_source_is_a_usage_error_that_shows_no_password() {
    let scratch = Scratch::new();
    for (source, cause) in [
        ("127.0.0.1:1/acme/text:1", "oci://REGISTRY"),
        ("oci://127.0.0.1:1/Acme/text", "lower-case"),
        ("oci://127.0.0.1:1/text@sha256:12", "64 hexadecimal digits"),
        ("oci://ada:hunter2@127.0.0.1:1/text", "docker login"),
        ("https://ada:hunter2@127.0.0.1:1/a.wasm", "password"),
        ("https://127.0.0.1:1/a.wasm#md5=1", "sha256="),
        ("https://127.0.0.1:1/a%20b.wasm", "--name"),
        ("ftp://127.0.0.1:1/a.wasm", "scheme"),
        ("npm:user/repo", "not the name of a package"),
        (".", "toolcrib build"),
    ] {
        let stderr = scratch.run(&["add", source]).exits(2).stderr;
        assert!(stderr.contains(cause) && !stderr.contains("hunter2"), "{stderr}");
    }
    assert_eq!(contents(&scratch), None);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_plugins_name_is_taken_only_on_request() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let [ours, theirs] =
        ["ours", "theirs"].map(|owner| registry.plugin(&format!("{owner}/tiny"), &answering("tiny", owner)));
    scratch.write("plugins/Tiny.WASM", answering("tiny", "by hand"));
    refused(&scratch, &["add", &ours], &["Tiny.WASM is another plugin", "--name", "--replace"]);
    scratch.run(&["add", &ours, "--replace"]).exits(0);
    assert_eq!(answer(&scratch), "ours");

    std::fs::remove_file(scratch.path("plugins/Tiny.WASM")).unwrap();
    refused(&scratch, &["add", &theirs], &["is the name of a plugin from", "ours/tiny"]);
    refused(&scratch, &["add", "pypi:tiny"], &["is the name of a plugin from"]);
    scratch.run(&["add", &theirs, "--name", "other"]).exits(0);
    assert_has(&scratch.read(LOCK), &["[plugins.other]", "[plugins.tiny]"]);

    scratch.run(&["new", "tiny", "--lang", "python"]).exits(0);
    assert_has(
        &scratch.run(&["build", "tiny"]).exits(2).stderr,
        &["toolcrib.lock has another plugin named `tiny`"],
    );
}

#[test]
fn a_name_with_grants_is_free_only_for_the_bytes_that_it_pins() {
    let (scratch, wasm) = (Scratch::new(), answering("tiny", "1"));
    scratch.write("tiny.wasm", &wasm);
    let add = ["add", "tiny.wasm", "--config", "c.toml"];
    // Whoever installs need not have the secret.
    let section =
        "[plugins.Tiny]\nsecrets = [{ from_env = 'UNSET_IN_TESTS', host = 'a.test', header = 'k' }]\n";
    scratch.write("c.toml", section);
    refused(&scratch, &add, &["already has grants"]);
    scratch.write("c.toml", format!("{section}sha256 = '{}'", digest(b"")));
    refused(&scratch, &[&add[..], &["--replace"]].concat(), &["would not serve", "sha256"]);
    scratch.write("c.toml", format!("{section}sha256 = '{}'", digest(&wasm)));
    scratch.run(&add).exits(0);
}

#[test]
fn a_removed_plugins_state_does_not_pass_silently_to_the_next() {
    let scratch = Scratch::new();
    scratch.run(&["add", guest("notes").to_str().unwrap()]).exits(0);
    scratch.run(&["call", "remember", r#"{"title": "pin", "text": "1234"}"#]).exits(0);
    scratch.write("plugins/mine.wasm", answering("tiny", "mine"));
    assert_has(&scratch.run(&["remove", "mine"]).exits(2).stderr, &["no plugin `mine`"]);
    assert_has(&scratch.run(&["remove", "Notes"]).exits(0).stderr, &["state erase --plugin notes"]);
    assert!(!scratch.path("plugins/notes.wasm").exists() && !scratch.read(LOCK).contains("notes"));
    assert_eq!(answer(&scratch), "mine");

    scratch.write("notes.wasm", answering("other", "1"));
    refused(&scratch, &["add", "notes.wasm"], &["has left its state"]);
    scratch.run(&["state", "erase", "--plugin", "notes"]).exits(0);
    scratch.run(&["add", "notes.wasm"]).exits(0);
}

#[test]
fn a_section_for_sources_is_checked_and_refuses_what_cannot_be_signed() {
    let scratch = Scratch::new();
    scratch.write("tiny.wasm", answering("tiny", "1"));
    let key = rcgen::KeyPair::generate().unwrap();
    scratch.write("keys/a.pub", key.public_key_pem());
    scratch.write("keys/a.key", key.serialize_pem());
    for (config, cause) in [
        ("[sources.'r.test/acme']\nsigned_by = ['keys/a.pub']", "not the start of a source"),
        ("[sources.'*']\nsigned_by = ['keys/a.key']", "not one public key"),
        ("[sources.'*']\nsigned_by = ['keys/b.pub']", "cannot read the key"),
        (
            "[sources.'*']\nsigned_by = ['keys/a.pub']\n[plugins.p]\ndirs = [{ host = 'keys', guest = '/k', write = true }]",
            "writable",
        ),
    ] {
        scratch.write("c.toml", config);
        assert_has(&scratch.run(&["check", "--config=c.toml"]).exits(2).stderr, &[cause]);
    }
    let config = "[sources.'*']\nsigned_by = ['keys/a.pub']\n";
    scratch.write("c.toml", config);
    for source in ["tiny.wasm", "http://127.0.0.1:1/a.wasm", "pypi:a", "npm:a"] {
        refused(&scratch, &["add", source, "--config=c.toml"], &["must be signed"]);
    }
    scratch.write("c.toml", format!("{config}[sources.'file:']\nsigned_by = []"));
    scratch.run(&["add", "tiny.wasm", "--config=c.toml"]).exits(0);
}
