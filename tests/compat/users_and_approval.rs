//! Users, roles and approval: their keys, their API, and what is stored for a user. `users-state.db` and
//! `journal-2.db` were written by one approved `put` as `Ada/1`.

use std::time::Duration;

use toolcrib::mcp::HttpOptions;
use toolcrib::storage::Journal;
use toolcrib::{
    Approval, Call, Config, Context, Dir, Overrides, PluginSettings, Registry, Secret, User, json,
};

use crate::support::scratch::Scratch;
use crate::support::{repository, shared_cache};

fn installed() -> Scratch {
    let scratch = Scratch::new();
    let files = [
        ("toolset.wasm", "plugins/conformance.wasm"),
        ("users.toml", "c.toml"),
        ("token.txt", "token.txt"),
        ("users-state.db", "data/state.db"),
        ("journal-2.db", "data/journal.db"),
    ];
    for (fixture, name) in files {
        scratch.write(name, std::fs::read(repository().join("tests/compat").join(fixture)).unwrap());
    }
    scratch.dir("notes");
    scratch.dir("homes");
    scratch
}

#[tokio::test]
async fn a_users_state_and_journal_open_whole_under_every_key() {
    let (scratch, registry) = (installed(), Registry::new());
    let entry = Journal::read(scratch.path("data/journal.db"), None, 9).unwrap().remove(0);
    assert_eq!([entry.user.unwrap(), entry.approval.unwrap()], ["Ada/1", "granted"]);
    assert_eq!(entry.sha256.unwrap().len(), 64);

    let config = Config::new().file(scratch.path("c.toml")).dir(scratch.path("plugins"));
    let applied =
        config.cache_dir(shared_cache()).data_dir(scratch.path("data")).load(&registry).await.unwrap();
    HttpOptions::default().configuration(&applied).check(([0, 0, 0, 0], 0).into()).unwrap();
    let user = User::new("Ada/1").with_roles(["staff"]).with_claim("a", 1).with_secret("api", "s");
    assert_eq!([user.storage_name(), user.stored_session("chat")], ["%41da%2F1", "user:%41da%2F1/chat"]);
    let context = Context::new("chat").with_user(user.clone());
    let stored = registry.call("get", json!({"scope": "session", "key": "k"}), &context).await.unwrap();
    assert_eq!(stored.data.unwrap()["value"], "kept");

    let own = registry.for_user(user);
    assert!(own.needs_approval("put", &json!({})) && own.unsupplied_arguments("echo").is_empty());
    let refusing = context.with_approver(|call: Call| async move {
        assert!(call.approval == Some(Approval::Pending) && call.question().contains("put"));
        Approval::declined()
    });
    let refused = own.call("put", json!({"scope": "plugin", "key": "k", "value": "v"}), &refusing).await;
    assert_eq!(refused.unwrap_err().retry_after(), None::<Duration>);
}

#[test]
fn the_command_takes_a_user_and_their_roles() {
    let arguments = ["call", "echo", "--config", "c.toml", "--user", "bob", "--role", "staff", "--json"];
    assert_eq!(installed().run(&arguments).exits(0).json()["message"], "bob");
}

#[test]
fn the_settings_can_be_made_in_code() {
    assert!(Dir::new(std::env::temp_dir(), "/home").unwrap().per_user().is_per_user());
    let secret = Secret::from_user("api", "api.example.com".parse().unwrap()).unwrap();
    assert_eq!(secret.name_for_users(), Some("api"));
    let overrides = Overrides::new()
        .approval("a", true)
        .argument_from_user_id("a", "b")
        .argument_from_claim("a", "c", "d");
    assert_ne!(PluginSettings::new().overrides(overrides).shared_state(true), PluginSettings::new());
    let outcomes = [
        Approval::Granted,
        Approval::Refused("a".into()),
        Approval::Pending,
        Approval::Unanswered("a".into()),
    ];
    assert_eq!(outcomes.each_ref().map(Approval::as_str), ["granted", "refused", "pending", "unanswered"]);
}
