//! Components built with stock toolchains, and no toolcrib SDK or WIT.

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use toolcrib::ErrorKind::{InvalidArguments, OutOfFuel, ToolError};
use toolcrib::{Event, Grants, Overrides, PluginSettings, Value, json};

use crate::support::{
    Loaded, assert_has, context_with_events, guest, repository, sandbox, with_grants, with_limits,
};

async fn foreign() -> Loaded {
    Loaded::guest("foreign", PluginSettings::new()).await
}

#[tokio::test]
async fn each_function_is_a_tool_and_only_clashing_names_get_a_prefix() {
    let plugin = foreign().await;
    assert_eq!(plugin.text("shout", json!({"text": "a"})).await, "A");
    assert_eq!(plugin.text("words_reverse", json!({"text": "ab"})).await, "ba");
    assert_eq!(plugin.data("numbers_reverse", json!({"values": [1, 2]})).await, json!([2, 1]));
    assert_has(&plugin.text("greet", json!({"name": "Ada"})).await, &["Hello", "Ada"]);
    assert_eq!(plugin.call("do_nothing", json!({})).await.unwrap().data, None);
    assert_eq!(plugin.data("divide", json!({"dividend": 6, "divisor": "3"})).await, 2);
    plugin.fails("divide", json!({"dividend": 6, "divisor": 0}), ToolError, "zero").await;
    Loaded::guest("foreign", with_limits(|limits| limits.fuel = 10))
        .await
        .fails("shout", json!({"text": "a"}), OutOfFuel, "10")
        .await;
}

#[tokio::test]
async fn functions_of_a_resource_are_skipped_with_a_warning() {
    let plugin = sandbox()
        .load("foreign", std::fs::read(guest("foreign")).unwrap(), &PluginSettings::new())
        .await
        .unwrap();
    assert_eq!(plugin.warnings().len(), 2);
    assert_has(plugin.warnings()[1].message(), &["counter.increment", "resource"]);
}

#[tokio::test]
async fn a_description_comes_from_the_operator_then_the_docs_then_the_signature() {
    let describe = |plugin: &Loaded, tool: &str| plugin.0.get(tool).unwrap().definition().description.clone();
    assert_eq!(
        describe(&foreign().await, "divide"),
        "Calls divide(dividend: u32, divisor: u32) -> result<u32, string>"
    );

    let mut resolve = wit_parser::Resolve::default();
    let (package, _) = resolve.push_dir(repository().join("tests/fixtures/foreign/rust/wit")).unwrap();
    let docs = wit_parser::PackageMetadata::extract(&resolve, package).encode().unwrap();
    let escaped: String = docs.iter().map(|byte| format!("\\{byte:02x}")).collect();
    let section = wat::parse_str(format!(r#"(component (@custom "package-docs" "{escaped}"))"#)).unwrap();
    // Append the custom section, without the 8-byte header of the component around it.
    let bytes = [&std::fs::read(guest("foreign")).unwrap(), &section[8..]].concat();
    let plugin = Loaded::bytes(
        &sandbox(),
        "foreign",
        bytes,
        PluginSettings::new().overrides(Overrides::new().description("sum", "Mine.")),
    )
    .await;
    assert_eq!(describe(&plugin, "divide"), "Divides one whole number by another, and fails on zero.");
    assert_eq!(describe(&plugin, "numbers_reverse"), "Puts the last number first.");
    assert_eq!(describe(&plugin, "sum"), "Mine.");
}

#[tokio::test]
async fn wit_values_map_to_json_as_documented() {
    let plugin = foreign().await;
    for (tool, good, bad) in [
        ("echo_u8", json!(255), json!(256)),
        ("echo_s8", json!(-128), json!(-129)),
        ("echo_u64", json!(u64::MAX), json!(-1)),
        ("echo_u64", json!(9_007_199_254_740_993_u64), json!(1.8446744073709552e19)),
        ("echo_s64", json!(i64::MIN), json!(i64::MAX as u64 + 1)),
        ("echo_f32", json!(0.1), json!(1e39)),
        ("echo_char", json!("🦀"), json!("ab")),
        ("echo_bytes", json!([0, 255]), json!([256])),
        ("echo_tuple", json!([1, "a", true]), json!([1, "a"])),
        ("echo_record", json!({"full_name": "Ada", "age": null}), json!({"age": 3})),
        ("echo_nested_option", json!({"some": null}), json!(3)),
        ("echo_nested_option", json!(null), json!({})),
        ("echo_variant", json!("point"), json!("circle")),
        ("echo_variant", json!({"rounded-box": [1, 2]}), json!({"circle": 1, "point": null})),
        ("echo_enum", json!("sky-blue"), json!("pink")),
        ("echo_flags", json!(["read", "run-as-owner"]), json!(["fly"])),
    ] {
        assert_eq!(plugin.data(tool, json!({"value": good})).await, good);
        plugin.fails(tool, json!({"value": bad}), InvalidArguments, "value").await;
    }
    plugin.fails("echo_result", json!({"value": {"err": "no"}}), ToolError, "no").await;

    let ratio = r#"(component
        (core module $m (func (export "f") (param f64 f64) (result f64) (f64.div (local.get 0) (local.get 1))))
        (core instance $i (instantiate $m))
        (func (export "ratio") (param "a" f64) (param "b" f64) (result f64) (canon lift (core func $i "f"))))"#;
    let plugin =
        Loaded::bytes(&sandbox(), "ratio", wat::parse_str(ratio).unwrap(), PluginSettings::new()).await;
    for (a, encoded) in [(0, "NaN"), (1, "Infinity"), (-1, "-Infinity")] {
        assert_eq!(plugin.data("ratio", json!({"a": a, "b": 0})).await, encoded);
    }
}

#[tokio::test]
async fn a_result_or_type_that_expands_too_much_in_the_host_is_refused() {
    let cases: String = (0..10_000).map(|case| format!(r#""c{case}" "#)).collect();
    let component = format!(
        r#"(component
        (core module $m (memory (export "memory") 40)
            (func (export "f") (param i32) (result i32) (i32.store (i32.const 4) (local.get 0)) (i32.const 0))
            (func (export "g") (result i32) (i32.const 0)))
        (core instance $i (instantiate $m))
        (type $cases (enum {cases})) (export $wide "wide" (type $cases))
        (func (export "bytes") (param "n" u32) (result (list u8)) (canon lift (core func $i "f") (memory (core memory $i "memory"))))
        (func (export "swell") (result (tuple $wide $wide $wide)) (canon lift (core func $i "g") (memory (core memory $i "memory")))))"#
    );
    let plugin =
        sandbox().load("large", wat::parse_str(component).unwrap(), &PluginSettings::new()).await.unwrap();
    assert_has(plugin.warnings()[0].message(), &["`swell`", "20000 nested types and names"]);
    let tools = Loaded(toolcrib::Registry::new());
    tools.0.add_provider(plugin).unwrap();
    assert_eq!(tools.data("bytes", json!({"n": 1000})).await.as_array().unwrap().len(), 1000);
    tools
        .fails("bytes", json!({"n": 2_000_001}), toolcrib::ErrorKind::LimitExceeded, "2000000 JSON values")
        .await;
}

/// A random value that matches a generated schema, in the form in which the host returns it.
fn random_value(schema: &Value, random: &mut StdRng) -> Value {
    if let Some(options) = schema["enum"].as_array() {
        return options.choose(random).unwrap().clone();
    }
    if let Some(branches) = schema["anyOf"].as_array() {
        return random_value(branches.choose(random).unwrap(), random);
    }
    let kind = schema["type"].as_array().map_or(&schema["type"], |kinds| kinds.choose(random).unwrap());
    match (kind.as_str().unwrap(), &schema["items"]) {
        ("null", _) => Value::Null,
        ("boolean", _) => random.random::<bool>().into(),
        ("integer", _) => {
            let [min, max] =
                ["minimum", "maximum"].map(|bound| schema[bound].as_number().unwrap().as_i128().unwrap());
            json!([min, max, random.random_range(min..=max)].choose(random))
        }
        ("number", _) => (f64::from(random.random::<i16>()) / 4.0).into(),
        ("string", _) => (0..schema["maxLength"].as_u64().unwrap_or(random.random_range(0..8)))
            .map(|_| random.random::<char>())
            .collect::<String>()
            .into(),
        ("array", Value::Null) => {
            schema["prefixItems"].as_array().unwrap().iter().map(|item| random_value(item, random)).collect()
        }
        // WIT flags, which the host returns in their declared order.
        ("array", items) if items["enum"].is_array() => {
            items["enum"].as_array().unwrap().iter().filter(|_| random.random()).cloned().collect()
        }
        ("array", items) => (0..random.random_range(0..4)).map(|_| random_value(items, random)).collect(),
        _ => schema["properties"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, property)| (name.clone(), random_value(property, random)))
            .collect(),
    }
}

#[tokio::test]
async fn random_nested_values_round_trip_and_match_the_schemas() {
    let (plugin, mut random) = (foreign().await, StdRng::seed_from_u64(7));
    let tool = plugin.0.get("echo_nested").unwrap();
    let output_schema =
        jsonschema::validator_for(tool.definition().traits.output_schema.as_ref().unwrap()).unwrap();
    for _ in 0..300 {
        let arguments = random_value(&tool.definition().schema, &mut random);
        let returned = plugin.data("echo_nested", arguments.clone()).await;
        assert_eq!(returned, arguments["value"]);
        assert!(output_schema.is_valid(&returned));
    }
}

#[tokio::test]
async fn wasi_config_and_logging_are_provided() {
    let plugin = Loaded::guest("foreign", with_grants(Grants::new().env("REGION", "north"))).await;
    assert_eq!(plugin.data("settings", json!({})).await, json!([["REGION", "north"]]));
    assert_eq!(
        [
            plugin.data("setting", json!({"key": "REGION"})).await,
            plugin.data("setting", json!({"key": "PATH"})).await
        ],
        [json!("north"), json!(null)]
    );
    let (context, mut events) = context_with_events();
    plugin.0.call("log_line", json!({"text": "hello"}), &context).await.unwrap();
    assert!(matches!(events.try_recv(), Ok(Event::Log { message, .. }) if message.ends_with("hello")));
}
