//! `nesting.wasm` uses the WIT's `tools` interface. `journal-3.db` and `results-state.db` were written by one call to
//! it as `ada`, with one inner call, whose result was capped.

use std::time::Duration;

use toolcrib::storage::Journal;
use toolcrib::{Config, Context, Grants, Need, Registry, ResultCap, json};

use crate::support::scratch::Scratch;
use crate::support::{repository, shared_cache};

#[tokio::test]
async fn a_compiled_plugin_calls_tools_and_a_stored_result_opens() {
    let (scratch, registry) = (Scratch::new(), Registry::new());
    for (from, to) in [
        ("nesting.wasm", "plugins/nesting.wasm"),
        ("calls-and-results.toml", "c.toml"),
        ("journal-3.db", "data/journal.db"),
        ("results-state.db", "data/state.db"),
    ] {
        scratch.write(to, std::fs::read(repository().join("tests/compat").join(from)).unwrap());
    }
    let calls = Journal::read(scratch.path("data/journal.db"), None, 10).unwrap();
    assert_eq!((&calls[0].parent, calls[1].parent.as_ref()), (&None, Some(&calls[0].id)));

    let config = Config::new().file(scratch.path("c.toml")).dir(scratch.path("plugins"));
    let applied =
        config.cache_dir(shared_cache()).data_dir(scratch.path("data")).load(&registry).await.unwrap();
    let (scripts, context) = (registry.with_scripts(), Context::new("chat").with_user("ada"));
    let page = json!({"handle": "rcbc1147185b306fe", "path": "/data/0/data", "offset": 1499});
    let steps = json!({"steps": [
        {"call": ["read_result", page]},
        {"start": ["steps", {"steps": ["fail"]}]},
        "wait",
        "cancel",
        {"search": "steps"},
    ]});
    let given =
        scripts.call("steps", steps, &context.clone().with_whole_results()).await.unwrap().data.unwrap();
    for (key, value) in
        json!({"items": 1500, "offset": 1499, "next": null, "content": [true]}).as_object().unwrap()
    {
        assert_eq!(given[0]["data"][key], *value);
    }
    assert_eq!((&given[1]["kind"], &given[2]["first"][0]), (&json!("tool-error"), &json!("steps")));
    assert_eq!(context.parent_id(), None);

    let cap = ResultCap::new(4096, applied.state().unwrap()).unwrap();
    registry.cap_results(Some(cap.expiry(Duration::from_secs(1)).quota(1 << 20)));
    assert_eq!(Vec::from_iter(Grants::new().call("*").unwrap().calls()), ["*"]);
    let _ = |need: Need| if let Need::Call { tools, .. } = need { tools } else { String::new() };
}
