//! Which tools a user has.

use toolcrib::formats::OpenAi;
use toolcrib::{Context, ErrorKind, FolderEvent, Registry, ToolCall, User, json};

use super::{Host, OPEN, assert_refused};
use crate::mcp::client::{EARLIER, Http, call, names};
use crate::mcp::harness::{definition, native};
use crate::support::scratch::Scratch;
use crate::support::{assert_has, soon};

const STAFF: &str =
    "[users.ada]\ntoken = 'ada-token'\nroles = ['staff']\n[roles.staff]\ntools = ['recall', 'remember']\n";

#[tokio::test]
async fn a_role_selects_by_name_pattern_plugin_capability_and_trait() {
    let roles = [
        ("tools = ['recall', 'tool:forget']", "recall forget"),
        ("tools = ['re*']", "remember recall"),
        ("tools = ['plugin:Notes']\nexcept = ['forget']", "remember recall"),
        ("tools = ['mcp:notes']", ""),
        ("tools = ['capability:memory']\nexcept = ['trait:read_only']", "remember forget"),
        ("tools = ['trait:read_only']\nexcept = ['plugin:calc*']", "recall"),
    ];
    let toml = roles.iter().enumerate().map(|(index, (role, _))| format!("[roles.r{index}]\n{role}\n"));
    let host = Host::new(&["calculator", "notes"], &toml.collect::<String>()).await;
    let listed = |roles: &[String]| {
        let mut names = host.registry.for_user(User::new("ada").with_roles(roles)).names();
        names.sort();
        names
    };
    for (index, (role, expected)) in roles.into_iter().enumerate() {
        let mut expected: Vec<_> = expected.split_whitespace().collect();
        expected.sort();
        assert_eq!(listed(&[format!("r{index}")]), expected, "{role}");
    }
    assert_eq!(listed(&["r2".into(), "r4".into(), "undefined".into()]), ["forget", "recall", "remember"]);
}

#[tokio::test]
async fn no_route_reaches_or_names_a_tool_outside_the_roles() {
    let host = Host::new(&["notes"], STAFF).await;
    let (ada, title) = (Context::default().with_user("ada"), json!({"title": "a"}));
    let outside = ["forget", "roles of user `ada`"];
    let searching = host.registry.with_search();
    assert_refused(host.registry.call("forget", title.clone(), &ada).await, &outside);
    assert_refused(
        searching.call("call_tool", json!({"name": "forget", "arguments": title}), &ada).await,
        &outside,
    );
    let through_handle = searching.for_user("ada").call("forget", title.clone(), &Context::default()).await;
    assert_refused(through_handle, &outside);
    let batch = host.registry.batch([ToolCall::new("1", "forget", title.clone())], &ada).in_order().await;
    assert_refused(batch[0].outcome.clone(), &outside);

    let found = searching.call("find_tools", json!({"query": "delete a saved note"}), &ada).await.unwrap();
    let found = found.data.unwrap()["tools"].take();
    assert!(found.as_array().unwrap().iter().all(|tool| tool["name"] != "forget") && found[0].is_object());
    let misspelled = host.registry.call("forgot", json!({}), &ada).await.unwrap_err();
    assert!(misspelled.kind() == ErrorKind::UnknownTool && !misspelled.message().contains("forget"));
    let own = host.registry.for_user("ada");
    assert_eq!(OpenAi::default().tools(&own).tools.as_array().unwrap().len(), 2);
    assert!(own.search("forget", 5).iter().all(|tool| tool.name() != "forget"));

    let server = host.serve().await;
    let client = Http::new(&server.url).with_token("ada-token");
    let listing = client.list().await;
    assert_eq!(names(&listing), own.names());
    assert_eq!(listing["result"]["cacheScope"], "private");
    assert_eq!(client.ask(call(1, "forget", title)).await["error"]["data"]["kind"], "not-allowed");
}

#[tokio::test]
async fn a_call_needs_one_valid_user_once_there_are_users() {
    let host = Host::new(&["notes"], STAFF).await;
    let recall = async |context: Context| host.registry.call("recall", json!({}), &context).await;
    assert_refused(recall(Context::default().with_metadata("user", "ada")).await, &["has no user"]);
    assert_refused(recall(Context::default().with_user("Ada")).await, &["`Ada` has no role"]);
    for id in ["", " ", "a\nb", &"a".repeat(257)] {
        assert_refused(
            recall(Context::default().with_user(User::new(id).with_roles(["staff"]))).await,
            &["a user's id"],
        );
    }
    let as_bob = Context::default().with_user(User::new("bob").with_roles(["staff"]));
    assert_refused(
        host.registry.for_user("ada").call("recall", json!({}), &as_bob).await,
        &["another user's"],
    );
    recall(as_bob).await.unwrap();
    let misspelled = Context::default().with_user(User::new("bob").with_roles(["staf"]));
    assert_refused(recall(misspelled).await, &["does not define `staf`"]);
}

#[tokio::test]
async fn a_users_view_gains_no_role_and_becomes_nobody_elses() {
    let host = Host::new(&["notes"], &format!("{STAFF}[roles.admin]\ntools = ['*']")).await;
    let (bobs, admin) = (
        host.registry.for_user(User::new("bob").with_roles(["staff"])),
        User::new("bob").with_roles(["admin"]),
    );
    assert!(bobs.for_user("ada").is_empty() && !bobs.for_user(admin.clone()).contains("forget"));
    let call = async |tool, user: User| bobs.call(tool, json!({}), &Context::default().with_user(user)).await;
    assert_refused(call("forget", admin).await, &["do not include"]);
    call("recall", User::new("bob").with_secret("api", "added")).await.unwrap();
}

#[tokio::test]
async fn a_prefix_lifts_no_restriction_and_gives_no_tool() {
    let toml = format!(
        "{OPEN}except = ['remember']\n[roles.own]\ntools = ['remember']\n[approval]\ntools = ['forget']\n[plugins.notes]\nprefix = 'n_'"
    );
    let host = Host::new(&["notes"], &toml).await;
    let own = host.registry.for_user(User::new("ada").with_roles(["own"]));
    assert!(own.needs_approval("n_forget", &json!({})) && !own.contains("n_remember"));
}

#[tokio::test]
async fn a_running_host_warns_of_an_entry_that_matches_no_tool() {
    let (scratch, (sender, mut warnings)) =
        (Scratch::with(&["notes"]), tokio::sync::mpsc::unbounded_channel());
    scratch.write("c.toml", "[approval]\ntools = ['forgett']");
    let config = super::config(&scratch).on_event(move |event| {
        if let FolderEvent::Warning { problem, .. } = event {
            sender.send(problem.to_string()).unwrap();
        }
    });
    let _applied = config.watch(&Registry::new()).await.unwrap();
    assert_eq!(soon(warnings.recv()).await.unwrap(), "[approval]: `forgett` matches no tool");
    scratch.replace("c.toml", "[approval]\ntools = ['forgett', 'recal']");
    assert_eq!(soon(warnings.recv()).await.unwrap(), "[approval]: `recal` matches no tool");
}

#[tokio::test]
async fn a_role_that_is_taken_away_holds_from_the_next_call_and_is_announced() {
    let host = Host::new(&["notes"], STAFF).await;
    let server = host.serve().await;
    let client = Http::new(&server.url).with_token("ada-token");
    let earlier = client.clone().initialized(EARLIER, json!({})).await;
    let (mut stream, mut earlier_stream) = (client.changes().await, earlier.changes().await);
    let (own, mut changes) = (host.registry.for_user("ada"), host.registry.for_user("ada").subscribe());

    // A tool that keeps its caller's context must not keep the caller's roles with it.
    let (sender, contexts) = std::sync::mpsc::channel();
    let keep = move |_, context: &Context| Ok(sender.send(context.clone()).map(|()| "kept").unwrap().into());
    host.edit(&STAFF.replace("'recall'", "'recall', 'keep'")).await.unwrap();
    host.registry.register(native(definition("keep"), keep)).unwrap();
    host.call("ada", "keep", json!({})).await.unwrap();
    let kept = contexts.recv().unwrap();
    assert_eq!(Vec::from_iter(kept.user().unwrap().roles()), ["staff"]);
    host.registry.unregister("keep");

    host.edit(&STAFF.replace("roles = ['staff']", "")).await.unwrap();
    assert_eq!(soon(changes.next()).await.removed, ["recall", "remember"]);
    for stream in [&mut stream, &mut earlier_stream] {
        assert_eq!(stream.next().await.unwrap()["method"], "notifications/tools/list_changed");
    }
    assert!(own.is_empty() && names(&earlier.list().await).is_empty());
    assert_refused(host.registry.call("recall", json!({}), &kept).await, &["has no role"]);
    assert_eq!(earlier.ask(call(1, "recall", json!({}))).await["error"]["data"]["kind"], "not-allowed");
}

#[tokio::test]
async fn deleting_a_role_that_a_user_still_lists_takes_it_away() {
    let host = Host::new(&["notes"], STAFF).await;
    let without = STAFF.replace("[roles.staff]", "[roles.stuff]");
    let words = ["[users.ada]", "no role `staff`", "nearest is `stuff`"];
    assert_has(&format!("{:#}", host.edit(&without).await.unwrap_err()), &words);
    assert_refused(host.call("ada", "recall", json!({})).await, &["has no role"]);
    assert_has(&format!("{:#}", Host::within(Scratch::new(), &without).await.err().unwrap()), &words);
}

#[tokio::test]
async fn a_running_server_closes_when_it_gets_users_and_stays_closed_when_it_loses_them() {
    let host = Host::new(&["notes"], "").await;
    let server = host.serve().await;
    let status =
        async |client: &Http| client.post(call(1, "recall", json!({}))).send().await.unwrap().status();
    let (anyone, ada) = (Http::new(&server.url), Http::new(&server.url).with_token("ada-token"));
    assert_eq!(status(&anyone).await, 200);
    host.edit(STAFF).await.unwrap();
    assert_eq!([status(&anyone).await, status(&ada).await], [401, 200]);
    assert_has(host.edit("").await.unwrap_err().message(), &["no longer has any users"]);
    assert_eq!([status(&anyone).await, status(&ada).await], [401, 401]);
    assert_refused(host.registry.call("recall", json!({}), &Context::default()).await, &["has no user"]);
}

#[tokio::test]
async fn a_mistake_in_these_sections_names_its_cause() {
    let oidc = "[auth.oidc]\nresource = 'https://a.test/mcp'\n";
    let cases: [(&str, &[&str]); 17] = [
        ("[roles.a]\ntools = ['plugins:notes']", &["line 2", "did you mean `plugin:`"]),
        ("[roles.a]\ntools = ['a, b']", &["line 2", "its own quotes"]),
        ("[roles.a]\nplugins = ['notes']", &["line 2", "\"plugin:web\""]),
        ("[approval]\ntools = ['trait:dangerous']", &["line 2", "`destructive`"]),
        ("[roles.a]\nrate = '5/s'", &["line 2", "`limits` table"]),
        ("[roles.a]\nlimits = { rate = 60 }", &["line 2", "\"60/min\""]),
        ("[roles.a]\nlimits = { concurrency = 0 }", &["line 2", "above zero"]),
        ("[plugins.p.tools.t]\nfrom_user = { owner = 'email' }", &["line 2", "\"claims.email\""]),
        ("[roles.a]\nexcept = ['forget']", &["[roles.a]", "the role's own `tools`"]),
        ("[users.ada@example.com]", &["line 1", "needs quotes"]),
        ("[users.ada.lovelace]", &["line 1", "needs quotes"]),
        ("[users.'']", &["must not be empty"]),
        ("user_secrets = 'missing'\n[users.a]", &["missing", "not a directory"]),
        (&format!("{oidc}issuer = 'http://id.test'"), &["[auth.oidc]", "`issuer` must be an https URL"]),
        (&format!("{oidc}issuer = 'https://id.test/.well-known/openid-configuration'"), &["leave out"]),
        ("[auth.proxy]\nuser_header = 'X-User'", &["[auth.proxy]", "any client could send"]),
        ("[auth.proxy]\nuser_header = 'X-User'\naddresses = ['nginx']", &["`nginx` is not an IP address"]),
    ];
    for (toml, words) in cases {
        assert_has(&format!("{:#}", Host::within(Scratch::new(), toml).await.err().expect(toml)), words);
    }
    let host =
        Host::new(&["notes"], &format!("{OPEN}except = ['notes']\n[approval]\ntools = ['froget']")).await;
    let warnings = format!("{:?}", host.applied.warnings());
    assert_has(
        &warnings,
        &["[roles.all]: `notes` matches no tool", "[approval]: `froget`", "nearest tool is `forget`"],
    );
}
