//! Arguments that a model neither sees nor sets.

use toolcrib::{Context, Definition, ErrorKind, Overrides, Provider, Registry, Value, json, tool};

use super::{call, echo};
use crate::formats::{Dialect, object};
use crate::support::assert_has;

fn find_tool() -> Definition {
    let full = json!({"q": {"type": "string"}, "tenant": {"type": "string", "default": "public"}, "key": {"type": "string"}});
    let offered = object(json!({"q": {"type": "string", "maxLength": 5}}), &["q"]);
    Definition::new("find", "", object(full, &["q", "tenant"]))
        .with_traits(json!({"model_schema": offered}))
        .unwrap()
}

fn configured(definition: Definition, name: &str, value: &str) -> Registry {
    let (registry, overrides) = (Registry::new(), Overrides::new().argument(&definition.name, name, value));
    registry.add_provider(overrides.apply(Provider::new("p", [echo(definition)]).unwrap()).unwrap()).unwrap();
    registry
}

#[tokio::test]
async fn a_hidden_argument_comes_from_the_embedder_then_the_configuration_then_its_default() {
    let received = async |registry: &Registry, context| {
        registry.call("find", json!({"q": "x"}), &context).await.unwrap().data.unwrap()
    };
    let (bare, configured) =
        (Registry::from_tools([echo(find_tool())]).unwrap(), configured(find_tool(), "tenant", "acme"));
    assert_eq!(received(&bare, Context::default()).await, json!({"q": "x", "tenant": "public"}));
    assert_eq!(received(&configured, Context::default()).await, json!({"q": "x", "tenant": "acme"}));
    let context = Context::default()
        .with_argument("tenant", "ada")
        .with_argument("q", "visible")
        .with_argument("unrelated", 1);
    assert_eq!(received(&configured, context).await, json!({"q": "x", "tenant": "ada"}));
}

#[tokio::test]
async fn a_model_can_neither_set_a_hidden_argument_nor_exceed_the_model_schema() {
    let registry = Registry::from_tools([echo(find_tool())]).unwrap();
    let twice_encoded = Value::from(r#"{"q": "x", "tenant": "other"}"#).to_string();
    for sent in [
        json!({"q": "x", "tenant": "other"}),
        json!({"q": "x", "key": null}),
        twice_encoded.into(),
        json!({"q": "too long"}),
    ] {
        assert_eq!(call(&registry, "find", sent).await.unwrap_err().kind(), ErrorKind::InvalidArguments);
    }
}

#[tokio::test]
async fn a_configured_argument_is_hidden_wherever_the_schema_declares_it() {
    let plain = object(json!({"root": {"type": "string"}, "path": {"type": "string"}}), &["root", "path"]);
    let schemas =
        [plain.clone(), json!({"$ref": "#/$defs/A", "$defs": {"A": plain}}), json!({"anyOf": [plain]})];
    for schema in schemas {
        let registry = configured(Definition::new("read", "", schema), "root", "/notes");
        for dialect in Dialect::ALL {
            assert!(!dialect.declared(&registry)[0].to_string().contains("root"), "{dialect:?}");
        }
        assert_eq!(
            call(&registry, "read", json!({"path": "a"})).await.unwrap().data.unwrap(),
            json!({"path": "a", "root": "/notes"})
        );
        assert!(call(&registry, "read", json!({"path": "a", "root": "/"})).await.is_err());
    }
}

#[tokio::test]
async fn hiding_an_argument_is_refused_once_its_copies_make_the_schema_too_large() {
    let mut part = object(json!({"root": {"type": "string"}}), &["root"]);
    part["description"] = "x".repeat(100_000).into();
    let referring = |times: usize| {
        let schema = json!({"allOf": vec![json!({"$ref": "#/$defs/A"}); times], "$defs": {"A": part}});
        Definition::new("read", "", schema)
    };
    let registry = configured(referring(9), "root", "/notes");
    assert_eq!(call(&registry, "read", json!({})).await.unwrap().data.unwrap(), json!({"root": "/notes"}));

    let provider = Provider::new("p", [echo(referring(10))]).unwrap();
    let problem = Overrides::new().argument("read", "root", "/notes").apply(provider).map(drop).unwrap_err();
    assert_has(problem.message(), &["`read`", "its model_schema is larger than 1 MiB"]);
}

#[test]
fn a_hidden_argument_that_is_most_of_its_schema_is_never_left_visible() {
    let part = object(json!({"root": {"type": "string", "description": "x".repeat(300_000)}}), &["root"]);
    let schema = json!({"allOf": vec![json!({"$ref": "#/$defs/A"}); 5], "$defs": {"A": part}});
    let provider = Provider::new("p", [echo(Definition::new("read", "", schema))]).unwrap();
    let overrides = Overrides::new().argument("read", "root", "/private");
    assert_has(
        overrides.apply(provider).unwrap_err().message(),
        &["larger than 1 MiB with each `$ref` copied"],
    );
    assert!(!format!("{overrides:?}").contains("/private"));
}

/// Greets the user.
#[tool]
fn greet(greeting: String, #[hidden] user: String) -> String {
    format!("{greeting}, {user}")
}

#[tokio::test]
async fn a_function_can_hide_a_parameter() {
    let registry = Registry::from_tools([greet]).unwrap();
    assert!(registry.get("greet").unwrap().definition().model_schema()["properties"].get("user").is_none());
    let output = registry
        .call("greet", json!({"greeting": "Hi"}), &Context::default().with_argument("user", "Ada"))
        .await;
    assert_eq!(output.unwrap().message.unwrap(), "Hi, Ada");
    let missing = call(&registry, "greet", json!({"greeting": "Hi"})).await.unwrap_err();
    assert!(
        missing.message().contains("`user` is hidden from the model, and the host gave no value"),
        "{missing}"
    );
}
