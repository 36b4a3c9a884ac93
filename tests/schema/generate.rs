//! Seeded generators of schemas and values.

use std::cell::Cell;
use std::fmt::Debug;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use toolcrib::{Value, json};

fn runner(cases: u32) -> TestRunner {
    // The seed is fixed so that runs repeat. Set PROPTEST_RNG_SEED to try other inputs.
    let mut config = Config { cases, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(7);
    }
    TestRunner::new(config)
}

/// Runs `test` on `cases` generated inputs.
pub fn check<T: Debug>(cases: u32, inputs: impl Strategy<Value = T>, test: impl Fn(T)) {
    let outcome = runner(cases).run(&inputs, |input| {
        test(input);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
}

/// Like [`check`], for a test that returns `None` to skip an input, such as a schema that does not
/// register. Fails unless more than half of the cases ran, so that skipping them all cannot pass.
#[track_caller]
pub fn check_most<T: Debug>(cases: u32, inputs: impl Strategy<Value = T>, test: impl Fn(T) -> Option<()>) {
    let ran = Cell::new(0);
    check(cases, inputs, |input| {
        if test(input).is_some() {
            ran.set(ran.get() + 1);
        }
    });
    let ran = ran.get();
    assert!(ran > cases / 2, "only {ran} of {cases} cases ran; {} were skipped", cases - ran);
}

pub fn samples<T: Debug>(count: u32, inputs: impl Strategy<Value = T>) -> Vec<T> {
    let mut runner = runner(count);
    (0..count).map(|_| inputs.new_tree(&mut runner).unwrap().current()).collect()
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(future)
}

fn one_of(values: Value) -> impl Strategy<Value = Value> {
    prop::sample::select(values.as_array().unwrap().clone())
}

fn key() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["a", "b", "c", "0", "type", "properties", "$ref", "x/y~z", "größe", ""][..])
}

pub fn any_json() -> impl Strategy<Value = Value> {
    let leaves = json!([
        null,
        true,
        0,
        -7,
        2.0,
        1.5,
        1e300,
        u64::MAX,
        "",
        "a",
        "7",
        "true",
        "null",
        "[1]",
        "{}",
        "{\"a\":",
        "\u{0}é"
    ]);
    one_of(leaves).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// An argument schema that mixes keywords freely, sensible or not.
pub fn any_schema() -> impl Strategy<Value = Value> {
    let leaves = json!([
        true, false, {}, {"type": "null"}, {"type": "boolean", "default": true}, {"type": "object"}, {"type": "array"},
        {"type": "string", "format": "uri", "description": "Text."}, {"pattern": "^(?!x)", "maxLength": 3},
        {"type": "integer", "format": "uint8", "exclusiveMinimum": 0}, {"type": ["number", "string", "null"], "multipleOf": 0.5},
        {"enum": ["a", "", 1, 1.5, null, [1]]}, {"enum": ["a", "b"]}, {"const": {"a": 1}}, {"const": 7}, {"required": ["a"]},
        {"$ref": "#/$defs/d"}, {"$ref": "#/$defs/d", "description": "Again.", "minProperties": 1},
    ]);
    let schema = one_of(leaves).prop_recursive(3, 16, 3, |inner| {
        let many = prop::sample::select(&["anyOf", "oneOf", "allOf", "prefixItems"][..]);
        let single = prop::sample::select(
            &["items", "items", "additionalProperties", "not", "if", "then", "contains"][..],
        );
        let part = prop_oneof![
            (many, prop::collection::vec(inner.clone(), 1..4))
                .prop_map(|(keyword, schemas)| (keyword, schemas.into())),
            (single, inner.clone()),
            prop::collection::vec((key(), inner), 0..4)
                .prop_map(|fields| ("properties", Value::from_iter(fields))),
            prop::collection::btree_set(key(), 0..2).prop_map(|names| ("required", Value::from_iter(names))),
        ];
        prop::collection::vec(part, 1..3).prop_map(Value::from_iter)
    });
    (schema.clone(), schema.clone(), prop::option::weighted(0.3, schema)).prop_map(
        |(a, definition, branch)| {
            let definition = json!({"type": "object", "properties": {"b": definition}});
            let mut root = json!({"type": "object", "properties": {"a": a}, "$defs": {"d": definition}});
            if let Some(branch) = branch {
                root["anyOf"] = json!([branch, {"required": ["a"]}]);
            }
            root
        },
    )
}

/// An unambiguous schema, a value that matches it, and that value with the mistakes that models make.
#[derive(Clone, Debug)]
pub struct Case {
    pub schema: Value,
    pub value: Value,
    /// With null for each property that is absent.
    pub with_nulls: Value,
    /// With some parts as JSON text.
    pub with_text: Value,
}

pub fn with_value() -> impl Strategy<Value = Case> {
    let leaf = |schema: Value, value: Value| Case {
        schema,
        with_nulls: value.clone(),
        with_text: value.clone(),
        value,
    };
    let leaves = prop_oneof![
        any::<i64>().prop_map(move |n| leaf(json!({"type": "integer"}), n.into())),
        (-1000..1000).prop_map(move |n| leaf(
            json!({"type": "number", "maximum": 1000}),
            (f64::from(n) + 0.25).into()
        )),
        any::<bool>().prop_map(move |flag| leaf(json!({"type": "boolean"}), flag.into())),
        one_of(json!(["", "0042", "[1]", "null", "true", "é"]))
            .prop_map(move |text| leaf(json!({"type": "string"}), text)),
        one_of(json!([16, 32, "auto"])).prop_map(move |one| leaf(json!({"enum": [16, 32, "auto"]}), one)),
        one_of(json!([3, false]))
            .prop_map(move |one| leaf(json!({"oneOf": [{"type": "integer"}, {"type": "boolean"}]}), one)),
    ];
    leaves.prop_recursive(4, 24, 4, |inner| {
        let inner = (inner, any::<bool>()).prop_map(|(mut case, is_garbled): (Case, bool)| {
            if is_garbled && !case.value.is_string() {
                case.with_text = case.with_text.to_string().into();
            }
            case
        });
        let field = (inner.clone(), 0..3);
        prop_oneof![
            (inner, 0..3_usize).prop_map(array_of),
            prop::collection::vec(field, 1..4).prop_map(object_of)
        ]
    })
}

fn array_of((item, length): (Case, usize)) -> Case {
    let [value, with_nulls, with_text] =
        [item.value, item.with_nulls, item.with_text].map(|one| vec![one; length].into());
    Case { schema: json!({"type": "array", "items": item.schema}), value, with_nulls, with_text }
}

/// Each field's number means: 0 is required, 1 is optional and present, 2 is optional and absent.
fn object_of(fields: Vec<(Case, i32)>) -> Case {
    let schema = json!({"type": "object", "properties": {}, "required": []});
    let mut all = Case { schema, value: json!({}), with_nulls: json!({}), with_text: json!({}) };
    for ((field, presence), name) in fields.into_iter().zip(["a", "properties", "c"]) {
        all.schema["properties"][name] = field.schema;
        all.with_nulls[name] = Value::Null;
        if presence == 0 {
            all.schema["required"].as_array_mut().unwrap().push(name.into());
        }
        if presence < 2 {
            all.value[name] = field.value;
            all.with_nulls[name] = field.with_nulls;
            all.with_text[name] = field.with_text;
        }
    }
    all
}
