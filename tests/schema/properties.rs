//! Repair, on generated schemas and values.

use toolcrib::{Context, ErrorKind, Registry, json};

use super::generate::{any_json, any_schema, block_on, check, check_most, with_value};
use super::receive;
use crate::formats::{echo, object_with_v};

#[test]
fn garbled_arguments_are_restored_and_good_ones_left_alone() {
    check(200, with_value(), |case| {
        let schema = object_with_v(case.schema);
        for sent in [&case.value, &case.with_nulls, &case.with_text] {
            assert_eq!(receive(&schema, json!({"v": sent}).to_string()).unwrap(), json!({"v": case.value}));
        }
    });
}

#[test]
fn no_prefix_of_good_arguments_runs_the_tool() {
    check(30, with_value(), |case| {
        let (registry, text) =
            (crate::formats::registry_of(&object_with_v(case.schema)), json!({"v": case.value}).to_string());
        for (end, _) in text.char_indices().skip(1) {
            let error = block_on(registry.call("tool", &text[..end], &Context::default())).unwrap_err();
            assert!(error.message().contains("cut off"), "{error}");
        }
    });
}

#[test]
fn a_tool_receives_only_what_matches_its_schema_and_repair_is_idempotent() {
    check_most(200, (any_schema(), proptest::collection::vec(any_json(), 8)), |(schema, values)| {
        let registry = Registry::from_tools([echo("tool", schema.clone())]).ok()?;
        let validator = jsonschema::draft202012::new(&schema).unwrap();
        let call = |sent| {
            block_on(registry.call("tool", sent, &Context::default())).map(|output| output.data.unwrap())
        };
        for value in values {
            let sent = json!({"a": value});
            match call(sent.clone()) {
                Ok(received) => {
                    assert!(validator.is_valid(&received), "{received}");
                    assert_eq!(call(received.clone()).unwrap(), received);
                }
                Err(error) => {
                    assert_eq!(error.kind(), ErrorKind::InvalidArguments);
                    assert!(!validator.is_valid(&sent) || error.message().contains("64 bits"), "{error}");
                }
            }
        }
        Some(())
    });
}

#[test]
#[should_panic(expected = "only 0 of 10 cases ran; 10 were skipped")]
fn a_property_test_that_skips_its_cases_fails() {
    check_most(10, any_json(), |_| None);
}
