//! Ranking tools, and `find_tools` and `call_tool`, which let a model search.

use toolcrib::{Context, Definition, ErrorKind, Registry, ToolCall, View, json};

use super::{Gate, call, echo, said, saying};

fn library() -> Registry {
    let tools = [
        ("get_weather", "Gives the forecast for a city.", json!({"routing_hint": "rain, umbrella"})),
        ("sendEmail", "Delivers a message, even in bad weather.", json!({"capabilities": ["write"]})),
        ("read_file", "Reads one of the files in a folder.", json!({"is_core": true})),
        ("translate", "翻訳する", json!({"deprecated": true, "model_schema": {"title": "Smaller"}})),
    ];
    let tools = tools.map(|(name, about, traits)| {
        echo(Definition::new(name, about, json!({})).with_traits(traits).unwrap())
    });
    Registry::from_tools(tools).unwrap()
}

fn found(registry: &Registry, query: &str) -> Vec<String> {
    registry.search(query, 3).iter().map(|tool| tool.name().to_owned()).collect()
}

#[test]
fn search_matches_name_description_and_hint() {
    let registry = library();
    assert_eq!(found(&registry, "weather"), ["get_weather", "sendEmail"]);
    for (query, name) in [
        ("FORECASTS", "get_weather"),
        ("need an umbrella?", "get_weather"),
        ("email", "sendEmail"),
        ("reading", "read_file"),
        ("transl", "translate"),
        ("翻訳", "translate"),
    ] {
        assert_eq!(found(&registry, query), [name], "{query}");
    }
    for query in ["", "the of", "zebra", "?!"] {
        assert!(found(&registry, query).is_empty(), "{query}");
    }
    assert_eq!(registry.search("weather", 1).len(), 1);
}

#[test]
fn search_follows_changes() {
    let registry = library();
    assert_eq!(found(&registry, "weather").len(), 2);
    registry.unregister("get_weather");
    registry.register(saying("weather", "")).unwrap();
    assert_eq!(found(&registry, "weather"), ["weather", "sendEmail"]);
}

#[test]
fn search_finds_one_tool_among_ten_thousand() {
    let registry = library();
    for n in 0..10_000 {
        let about = format!("Lists the records of table{n} for a city.");
        registry.register(echo(Definition::new(format!("list_{n}"), about, json!({})))).unwrap();
    }
    assert_eq!(found(&registry, "city forecast")[0], "get_weather");
    for n in (0..10_000).step_by(499) {
        assert_eq!(found(&registry, &format!("records in table{n}"))[0], format!("list_{n}"));
    }
}

#[tokio::test]
async fn a_model_is_offered_the_core_tools_and_search_tools_that_reach_the_rest() {
    let registry = library();
    let offered = registry.with_search();
    assert_eq!(offered.names(), ["read_file", "find_tools", "call_tool"]);

    let data = call(&offered, "find_tools", json!({"query": "translate"})).await.unwrap().data.unwrap();
    assert_eq!(
        data["tools"],
        json!([{"name": "translate", "description": "翻訳する", "schema": {"title": "Smaller"}, "deprecated": true}])
    );
    let data =
        call(&offered, "find_tools", json!({"query": "weather", "limit": "1"})).await.unwrap().data.unwrap();
    assert!(
        data["tools"][0]["rules"] == "When to use: rain, umbrella" && data["tools"].get(1).is_none(),
        "{data}"
    );

    let output = call(&offered, "call_tool", json!({"name": "get_weather", "arguments": {"city": "Oslo"}}))
        .await
        .unwrap();
    assert_eq!(output.data.unwrap(), json!({"city": "Oslo"}));
    registry.register(saying("late", "here")).unwrap();
    assert_eq!(said(&offered, "late").await, "here");
}

#[tokio::test]
async fn the_search_tools_stay_inside_the_view_in_either_order() {
    let view = || View::new().exclude(["write"]);
    for offered in [library().view(view()).with_search(), library().with_search().view(view())] {
        let data = call(&offered, "find_tools", json!({"query": "email"})).await.unwrap().data.unwrap();
        assert_eq!(data["tools"], json!([]));
        assert_eq!(
            call(&offered, "call_tool", json!({"name": "sendEmail"})).await.unwrap_err().kind(),
            ErrorKind::NotAllowed
        );
    }
}

#[tokio::test]
async fn a_misused_call_tool_says_what_is_wrong() {
    let offered = library().with_search();
    let nested = json!({"name": "call_tool", "arguments": {"name": "read_file"}});
    for (sent, words) in [
        (json!({}), "`name`: is required"),
        (json!({"name": "read_file", "path": "a"}), "`path`"),
        (nested, "must be a tool"),
    ] {
        let error = call(&offered, "call_tool", sent).await.unwrap_err();
        assert!(error.kind() == ErrorKind::InvalidArguments && error.message().contains(words), "{error}");
    }
}

#[tokio::test]
async fn a_batch_honours_the_traits_of_a_tool_behind_call_tool() {
    let mut gate = Gate::new();
    let registry =
        Registry::from_tools([gate.tool("a", json!({})), gate.tool("b", json!({"depends_on": "a"}))])
            .unwrap();
    let calls = ["b", "a"].map(|name| ToolCall::new(name, "call_tool", json!({"name": name})));
    let _batch = registry.with_search().batch(calls, &Context::default());
    gate.only(&["a"]).await;
    gate.only(&["b"]).await;
}
