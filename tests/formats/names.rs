//! Aliases, order and the number of tools.

use toolcrib::{ErrorKind, Output, Provider, Registry, Value, View, json};

use super::Dialect::{self, *};
use super::{answering, echo, object, object_with_v, registry_of};

/// Each tool answers with its own name.
fn named<T: AsRef<str>>(names: impl IntoIterator<Item = T>) -> Registry {
    let tool = |name: &str| answering(name, Output::default().with_data(name.into()));
    Registry::from_tools(names.into_iter().map(|name| tool(name.as_ref()))).unwrap()
}

#[tokio::test]
async fn forbidden_names_get_distinct_aliases_that_route_back() {
    let long = |length: usize, end: &str| "n".repeat(length) + end;
    let mut names = vec![long(70, "_a"), long(70, "_b"), long(200, "a"), long(200, "b")];
    names.extend(
        ["notes.add", "notes/add", "notes add", "notes_add", "2fa", "-x", "天気", "予報"].map(String::from),
    );
    names.sort();
    let registry = named(&names);
    for dialect in Dialect::PROVIDERS {
        let mut reached = Vec::new();
        for alias in dialect.names(&registry) {
            reached
                .push(dialect.send(&registry, &alias, json!({})).await.unwrap().as_str().unwrap().to_owned());
        }
        reached.sort();
        assert_eq!(reached, names, "{dialect:?}");
    }
}

#[test]
fn a_name_that_the_provider_allows_is_kept() {
    assert_eq!(Google.names(&named(["notes.add"])), ["notes.add"]);
    assert_eq!(Chat.names(&named(["2fa", "a-b"])), ["2fa", "a-b"]);
    assert_eq!(Claude.names(&named(["n".repeat(128)])), ["n".repeat(128)]);
}

#[test]
fn an_alias_is_the_same_in_every_release_and_beside_any_tool() {
    assert_eq!(Chat.names(&named(["notes.add"])), ["notes_add_e1253ccd"]);
    assert_eq!(Chat.names(&named(["notes_add", "notes.add"])), ["notes_add", "notes_add_e1253ccd"]);
}

#[tokio::test]
async fn a_tool_named_like_an_alias_cannot_take_its_calls() {
    let alias = Chat.names(&named(["notes.add"])).remove(0);
    let registry = named([&alias, "notes.add"]);
    let declared = Chat.names(&registry);
    assert_eq!(Chat.send(&registry, &alias, json!({})).await.unwrap(), "notes.add");
    let other = declared.iter().find(|name| **name != alias).unwrap();
    assert_eq!(Chat.send(&registry, other, json!({})).await.unwrap(), alias);
}

#[tokio::test]
async fn an_alias_outside_the_view_is_not_allowed() {
    let registry = named(["notes.add"]);
    let error = Chat
        .send(&registry.view(View::new().only(["other"])), &Chat.names(&registry)[0], json!({}))
        .await
        .unwrap_err();
    assert_eq!(error.kind(), ErrorKind::NotAllowed);
}

#[tokio::test]
async fn gemini_is_answered_under_the_name_that_it_called() {
    let registry = named(["2fa"]);
    let alias = Live.names(&registry).remove(0);
    let reply = Live.reply(&[(&alias, json!({})), ("no such", json!({}))]);
    let answer = Live.format().dispatch(&registry, &reply, &Default::default()).await.unwrap();
    assert_eq!(
        Live.results_in(&answer).iter().map(|result| &result["name"]).collect::<Vec<_>>(),
        [&alias, "no such"]
    );
}

#[tokio::test]
async fn forbidden_property_names_get_aliases_that_route_back_at_any_depth() {
    let keys = ["sort[by]", "sort_by_", "$filter", "größe", "", &"k".repeat(65)];
    let flat = object(
        keys.iter().map(|key| (*key, json!({"type": "string", "description": format!("<{key}>")}))).collect(),
        &keys,
    );
    let expected: Value = keys.iter().map(|key| (*key, format!("<{key}>"))).collect();
    for dialect in [Claude, ClaudeStrict, Google, Live] {
        let exported = dialect.export(&flat);
        let aliases = exported["required"].as_array().unwrap().iter().map(|alias| alias.as_str().unwrap());
        let sent: Value =
            aliases.map(|alias| (alias, exported["properties"][alias]["description"].clone())).collect();
        assert_eq!(dialect.send(&registry_of(&flat), "tool", sent.clone()).await.unwrap(), expected);
        let nested = registry_of(&object_with_v(json!({"type": "array", "items": flat})));
        assert_eq!(
            dialect.send(&nested, "tool", json!({"v": [sent]})).await.unwrap(),
            json!({"v": [expected]})
        );
    }
}

#[test]
fn declarations_do_not_depend_on_the_order_of_registration() {
    for dialect in Dialect::ALL {
        let [one, other] = [["b", "a", "c"], ["c", "b", "a"]]
            .map(|names| dialect.format().tools(&named(names)).tools.to_string());
        assert_eq!(one, other);
        assert_eq!(dialect.names(&named(["b", "a", "c"])), ["a", "b", "c"]);
    }
}

#[test]
fn a_name_from_two_providers_is_declared_once() {
    let registry = Registry::new();
    for id in ["first", "second"] {
        registry.add_provider(Provider::new(id, [echo("lookup", json!({}))]).unwrap()).unwrap();
    }
    assert_eq!(
        registry.notes()[0].to_string(),
        "tool `lookup` from provider `second` replaces the one from provider `first`"
    );
    for dialect in Dialect::ALL {
        assert_eq!(dialect.names(&registry), ["lookup"]);
    }
}

#[test]
fn too_many_tools_are_reported_and_all_still_declared() {
    for (dialect, limit) in [(Chat, 128), (Google, 512), (Live, 512)] {
        let registry = named((0..limit).map(|n| format!("t{n}")));
        assert_eq!(dialect.format().tools(&registry).too_many, None);
        registry.register(echo("extra", json!({}))).unwrap();
        let problem = dialect.format().tools(&registry).too_many.unwrap();
        assert!(
            problem.message().ends_with(&format!("takes at most {limit} tools, and there are {}", limit + 1)),
            "{problem}"
        );
        assert_eq!(dialect.names(&registry).len(), limit + 1);
    }
}
