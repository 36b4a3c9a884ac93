//! What is each user's own: state, sessions, directories, secrets and hidden arguments.

use toolcrib::{Context, ErrorKind, User, json};

use super::{Host, OPEN, assert_refused, text_of};
use crate::mcp::client::{EARLIER, Http, call, status, with_meta};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::web::{Web, reply};

const TWO: &str = "[users.ada]\ntoken = 'a'\n[users.bob]\ntoken = 'b'\n";

#[tokio::test]
async fn one_user_neither_recalls_nor_forgets_anothers_note() {
    let host = Host::new(&["notes"], "").await;
    let anonymous = Context::default();
    host.registry.call("remember", json!({"title": "old", "text": "Text."}), &anonymous).await.unwrap();
    host.edit(OPEN).await.unwrap();
    host.remember("ada", "plans").await;
    assert_eq!(host.note_count("bob").await, 0);
    assert!(host.call("bob", "forget", json!({"title": "plans"})).await.is_err());
    assert_eq!(host.note_count("ada").await, 1);

    host.edit(&format!("{OPEN}[plugins.notes]\nshared_state = true")).await.unwrap();
    host.remember("ada", "for all").await;
    assert_eq!(host.note_count("bob").await, 2);
}

#[tokio::test]
async fn each_user_has_a_whole_quota() {
    let host = Host::new(&["conformance"], &format!("{OPEN}[limits]\nstate = '1KiB'")).await;
    let put = |key: &str| json!({"scope": "plugin", "key": key, "value": "x".repeat(600)});
    for user in ["ada", "bob"] {
        host.call(user, "put", put("first")).await.unwrap();
        assert_has(host.call(user, "put", put("second")).await.unwrap_err().message(), &["limit of 1 KiB"]);
    }
}

#[tokio::test]
async fn a_session_is_its_users_own_even_where_state_is_shared_and_is_deleted_alone() {
    let host =
        Host::new(&["conformance"], &format!("{OPEN}[plugins.conformance]\nshared_state = true")).await;
    let get = async |user| {
        host.call(user, "get", json!({"scope": "session", "key": "k"})).await.unwrap().data.unwrap()
    };
    for user in ["ada", "bob"] {
        host.call(user, "put", json!({"scope": "session", "key": "k", "value": user})).await.unwrap();
    }
    let store = host.applied.state().unwrap();
    store.delete_session("chat").await.unwrap();
    assert_eq!(get("ada").await["value"], "ada");
    store.delete_session(&User::new("ada").stored_session("chat")).await.unwrap();
    assert_eq!([&get("ada").await["value"], &get("bob").await["value"]], [&json!(null), &json!("bob")]);
    assert_eq!(host.call("ada", "whoami", json!({})).await.unwrap().data.unwrap()["session"], "chat");
}

#[tokio::test]
async fn a_header_names_a_session_across_connections_and_an_id_serves_only_its_user() {
    let host = Host::new(&["conformance"], &format!("{OPEN}{TWO}")).await;
    let server = host.serve().await;
    let ada = Http::new(&server.url).with_token("a");
    let first = ada.with("toolcrib-session", "chat").initialized(EARLIER, json!({})).await;
    first.ask(call(1, "put", json!({"scope": "session", "key": "k", "value": "v"}))).await;
    let get = || call(2, "get", json!({"scope": "session", "key": "k"}));
    assert_has(text_of(&ada.with("toolcrib-session", "chat").ask(get()).await), &[r#""value":"v""#]);
    let in_meta = with_meta(get(), json!({"toolcrib/session": "chat"}));
    assert_has(text_of(&ada.with("toolcrib-session", "other").ask(in_meta).await), &[r#""value":"v""#]);
    assert_has(text_of(&ada.with_token("b").with("toolcrib-session", "chat").ask(get()).await), &["null"]);

    let stolen = first.with_token("b");
    assert_eq!(status(stolen.post(get())).await, 404);
    assert_eq!(status(stolen.route(reqwest::Method::DELETE, "/mcp")).await, 404);

    // Ending a session frees its state, which is stored under its user's name.
    let unnamed = ada.initialized(EARLIER, json!({})).await;
    unnamed.ask(call(1, "put", json!({"scope": "session", "key": "k", "value": "v"}))).await;
    let session =
        unnamed.ask(call(2, "whoami", json!({}))).await["result"]["structuredContent"]["session"].take();
    let context = Context::new(session.as_str().unwrap()).with_user("ada");
    let stored =
        async || host.registry.call("get", json!({"scope": "session", "key": "k"}), &context).await.unwrap();
    assert_eq!(stored().await.data.unwrap()["value"], "v");
    assert_eq!(status(unnamed.route(reqwest::Method::DELETE, "/mcp")).await, 200);
    assert_eq!(stored().await.data.unwrap()["value"], json!(null));
}

#[tokio::test]
async fn without_users_the_header_is_a_secret() {
    let host = Host::new(&["conformance"], "").await;
    let server = host.serve().await;
    let session = async |client: Http| client.ask(call(1, "whoami", json!({}))).await;
    let short = session(Http::new(&server.url).with("toolcrib-session", "chat")).await;
    assert_has(short["error"]["message"].as_str().unwrap(), &["`Toolcrib-Session`", "at least 32"]);
    let client = Http::new(&server.url).with("toolcrib-session", "0123456789abcdef".repeat(2));
    let [direct, connected] = [client.clone(), client.initialized(EARLIER, json!({})).await].map(session);
    let name = direct.await["result"]["structuredContent"]["session"].take();
    assert!(name.as_str().unwrap().starts_with("http-"));
    assert_eq!(connected.await["result"]["structuredContent"]["session"], name);
}

const HOMES: &str =
    "[plugins.misbehaving]\ndirs = [{ host = 'homes', guest = '/home', write = true, per_user = true }]\n";

#[tokio::test]
async fn whatever_a_users_name_their_directory_is_their_own_and_inside_the_parent() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.dir("homes");
    let host = Host::within(scratch, &format!("{OPEN}{HOMES}")).await.unwrap();
    let long = "é".repeat(127);
    let ids = [
        "ada",
        "Ada",
        ".",
        "..",
        "../ada",
        "/etc",
        "ada/",
        "ada.",
        "a\\b",
        "%41da",
        "nul",
        &long,
        &format!("{long}a"),
    ];
    for id in ids {
        host.call(id, "write", json!({"path": "/home/me", "text": id})).await.unwrap();
    }
    for id in ids {
        assert_eq!(host.call(id, "read", json!({"path": "/home/me"})).await.unwrap().message.unwrap(), id);
        assert_eq!(host.scratch.read(&format!("homes/{}/me", User::new(id).storage_name())), id);
        assert!(host.call(id, "read", json!({"path": "/home/../ada/me"})).await.is_err());
    }
    assert_eq!(std::fs::read_dir(host.scratch.path("homes")).unwrap().count(), ids.len());

    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("ada", host.scratch.path("homes/eve")).unwrap();
        let linked = host.call("eve", "read", json!({"path": "/home/me"})).await;
        assert_eq!(linked.unwrap_err().kind(), ErrorKind::Unavailable);
    }
}

#[tokio::test]
async fn a_directory_for_each_user_is_never_granted_whole() {
    let scratch = Scratch::with(&["misbehaving"]);
    scratch.write("homes/ada/me", "private");
    let host = Host::within(scratch, HOMES).await.unwrap();
    let anonymous = host.registry.call("read", json!({"path": "/home/ada/me"}), &Context::default()).await;
    assert_refused(anonymous, &["has no user"]);
    let nested =
        format!("{HOMES}[plugins.other]\ndirs = [{{ host = 'homes/ada', guest = '/a', per_user = true }}]");
    assert_has(host.edit(&nested).await.unwrap_err().message(), &["for each user too"]);
    let exposed = format!("user_secrets = 'homes/ada'\n{OPEN}{HOMES}");
    assert_has(host.edit(&exposed).await.unwrap_err().message(), &["expose the users' secrets"]);
}

#[tokio::test]
async fn a_secret_comes_from_the_call_the_users_section_or_their_file_and_is_masked() {
    let web = Web::start(|request| reply(200, &[], request.header("x-key").unwrap_or_default())).await;
    let scratch = Scratch::with(&["conformance"]);
    scratch.write("secrets/ada/api", "from-adas-file\r\n");
    scratch.write("secrets/bob/api", "\u{feff}from-bobs-file\r\n");
    let toml = format!(
        "user_secrets = 'secrets'\njournal = true\n{OPEN}[users.ada]\nsecrets.api = 'from-the-section'\n[plugins.conformance]\n\
         hosts = ['{0}']\nsecrets = [{{ from_user = 'api', host = '{0}', header = 'X-Key' }}]",
        web.url("")
    );
    let host = Host::within(scratch, &toml).await.unwrap();
    let users = [
        (User::new("ada").with_secret("api", "from-the-call"), "from-the-call"),
        (User::new("ada"), "from-the-section"),
        (User::new("bob"), "from-bobs-file"),
    ];
    for (user, secret) in users {
        let output = host.call(user, "post", json!({"url": web.url("/"), "body": secret})).await.unwrap();
        assert_eq!(output.data.unwrap()["body"], "[redacted]");
        assert_eq!(web.take()[0].header("x-key"), Some(secret));
    }
    for user in [User::new("eve"), User::new("eve").with_secret("api", "two\nlines")] {
        let denied = host.call(user, "post", json!({"url": web.url("/"), "body": ""})).await.unwrap_err();
        assert_has(denied.message(), &["the user's secret `api`"]);
    }
    assert!(web.take().is_empty());
    drop(host.applied);
    let journal = toolcrib::storage::Journal::read(host.scratch.path("data/journal.db"), None, 9).unwrap();
    assert!(journal.len() == 5 && !format!("{journal:?}").contains("from-"), "{journal:?}");
}

#[tokio::test]
async fn a_hidden_argument_comes_from_the_user_and_from_nobody_else() {
    let hidden = "[plugins.conformance.tools]\necho.from_user = { text = 'id' }\nshapes.from_user = { count = 'claims.org.size' }\n";
    let host =
        Host::new(&["conformance"], &format!("{OPEN}[users.ada]\nclaims.org.size = 7\n{hidden}")).await;
    let context = Context::default().with_user("ada").with_argument("text", "bob");
    assert_eq!(host.registry.call("echo", json!({}), &context).await.unwrap().message.unwrap(), "ada");
    assert_eq!(
        host.call("ada", "echo", json!({"text": "bob"})).await.unwrap_err().kind(),
        ErrorKind::InvalidArguments
    );

    let shapes = json!({"at": {"x": 1, "y": 2}, "tags": [], "unit": "feet"});
    let count = async |user: User| host.call(user, "shapes", shapes.clone()).await;
    assert_eq!(count("ada".into()).await.unwrap().data.unwrap()["count"], 7);
    assert_eq!(
        count(User::new("bob").with_claim("org", json!({"size": 9}))).await.unwrap().data.unwrap()["count"],
        9
    );
    // The argument has a default, which must not stand in for the claim.
    assert_refused(count("bob".into()).await, &["claim `org.size`"]);
}

#[tokio::test]
async fn a_plugin_does_not_load_if_a_guard_names_a_tool_or_an_argument_that_it_lacks() {
    let cases = [
        ("forget.from_user.titel = 'id'", "no argument `titel`"),
        ("forgot.from_user.title = 'id'", "no tool named `forgot`"),
        ("forgot.approval = true", "no tool named `forgot`"),
    ];
    for (line, cause) in cases {
        let host = Host::new(&["notes"], &format!("[plugins.notes.tools]\n{line}")).await;
        assert_has(&format!("{:?}", host.applied.problems()), &[cause]);
        assert!(host.registry.is_empty());
    }
}
