//! When a cached result may be reused for a later call.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use toolcrib::{Context, Definition, ErrorKind, Registry, Tool, Value, from_fn, json};

use super::call;

const LONG: Duration = Duration::from_secs(3600);

/// A tool that returns how many times it has run. Its argument `tenant` is hidden.
fn counting(more_traits: Value) -> impl Tool {
    let runs = AtomicU64::new(0);
    let traits = json!({"read_only": true, "idempotent": true, "model_schema": {"properties": {"q": {}, "trace": {}}}});
    let definition = Definition::new("t", "", json!({"properties": {"q": {}, "trace": {}, "tenant": {}}}));
    from_fn(
        definition.with_traits(traits).unwrap().with_traits(more_traits).unwrap(),
        move |arguments: Value, _| {
            let run = runs.fetch_add(1, Ordering::SeqCst) + 1;
            if arguments["q"] == "fail" { Err(run.to_string().into()) } else { Ok(json!(run)) }
        },
    )
}

fn caching(traits: Value) -> Registry {
    let registry = Registry::from_tools([counting(traits)]).unwrap();
    registry.cache_results(1 << 20, LONG);
    registry
}

async fn is_cached(registry: &Registry, arguments: Value) -> bool {
    call(registry, "t", arguments).await.unwrap().cached
}

#[tokio::test]
async fn a_repeated_call_is_answered_from_the_cache_whatever_the_order_of_its_keys() {
    let registry = caching(json!({}));
    assert!(!is_cached(&registry, json!({"q": {"a": 1, "b": 2}, "trace": 1})).await);
    let output = call(&registry, "t", json!({"trace": 1, "q": {"b": 2, "a": 1}})).await.unwrap();
    assert_eq!((output.cached, output.data), (true, Some(json!(1))));
    assert!(!is_cached(&registry, json!({"q": {"a": 1, "b": 2}, "trace": 2})).await);
}

#[tokio::test]
async fn nothing_is_cached_unless_the_embedder_and_the_tool_both_allow_it() {
    let uncacheable =
        [json!({"read_only": false}), json!({"idempotent": false}), json!({"no_cache": true})].map(caching);
    let without_cache = Registry::from_tools([counting(json!({}))]).unwrap();
    for registry in uncacheable.into_iter().chain([without_cache]) {
        assert!(!is_cached(&registry, json!({})).await && !is_cached(&registry, json!({})).await);
    }
}

#[tokio::test]
async fn a_result_never_answers_another_session_or_other_hidden_arguments() {
    let registry = caching(json!({"cache_key_args": ["q"]}));
    let tenant = |name: &str| Context::new("a").with_argument("tenant", name);
    let contexts = [Context::new("a"), Context::new("b"), tenant("x"), tenant("y"), Context::default()];
    let mut runs = Vec::new();
    for context in contexts.iter().chain(&contexts) {
        runs.push(registry.call("t", "", context).await.unwrap().data.unwrap());
    }
    // A call with no session is never cached.
    assert_eq!(runs, [1, 2, 3, 4, 5, 1, 2, 3, 4, 6]);
}

#[tokio::test]
async fn a_result_never_answers_for_another_version() {
    let registry = caching(json!({}));
    is_cached(&registry, json!({})).await;
    registry.register(counting(json!({}))).unwrap();
    assert!(!is_cached(&registry, json!({})).await);
}

#[tokio::test]
async fn only_the_key_arguments_tell_results_apart() {
    let registry = caching(json!({"cache_key_args": ["q"]}));
    is_cached(&registry, json!({"q": 1, "trace": 1})).await;
    assert!(is_cached(&registry, json!({"q": 1, "trace": 2})).await);
    assert!(!is_cached(&registry, json!({"q": 2, "trace": 1})).await);
}

#[tokio::test]
async fn errors_are_not_cached_and_a_cached_result_still_needs_approval() {
    let registry = caching(json!({}));
    for run in ["1", "2"] {
        assert_eq!(call(&registry, "t", json!({"q": "fail"})).await.unwrap_err().reason(), run);
    }
    is_cached(&registry, json!({})).await;
    registry.require_approval(|_| async { Err("no".to_owned()) });
    assert_eq!(call(&registry, "t", json!({})).await.unwrap_err().kind(), ErrorKind::NotAllowed);
}

#[tokio::test]
async fn the_cache_is_bounded_in_size_and_in_time() {
    let registry = caching(json!({}));
    registry.cache_results(4096, LONG);
    for q in 0..100 {
        is_cached(&registry, json!({"q": q})).await;
    }
    assert!(is_cached(&registry, json!({"q": 99})).await && !is_cached(&registry, json!({"q": 0})).await);
    registry.cache_results(4096, Duration::ZERO);
    assert!(!is_cached(&registry, json!({})).await && !is_cached(&registry, json!({})).await);
}
