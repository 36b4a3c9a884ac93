//! Property tests of the formats, on generated schemas and replies.

use std::cell::Cell;

use proptest::prelude::*;
use toolcrib::{Registry, Value, json};

use super::Dialect::{self, *};
use super::{echo, object_with_v, registry_of};
use crate::schema::generate::{any_json, any_schema, block_on, check, check_most, with_value};

#[test]
fn any_schema_is_declared_within_each_providers_rules_or_left_out() {
    const CASES: u32 = 150;
    let dialects = [Chat, ChatStrict, Claude, ClaudeStrict, Google];
    let declared_counts = dialects.map(|_| Cell::new(0));
    check_most(CASES, any_schema(), |schema| {
        // Which schemas are refused at registration is tested in `schema::hostile`.
        let registry = Registry::from_tools([echo("tool", schema)]).ok()?;
        for (dialect, count) in dialects.into_iter().zip(&declared_counts) {
            let declarations = dialect.format().tools(&registry);
            assert_eq!(dialect.declared(&registry).len() + declarations.left_out.len(), 1);
            assert_eq!(declarations, dialect.format().tools(&registry));
            count.set(count.get() + u32::from(declarations.left_out.is_empty()));
        }
        Some(())
    });
    // A provider's rules are checked only for a tool that is declared.
    for (dialect, count) in dialects.into_iter().zip(declared_counts.map(Cell::into_inner)) {
        assert!(count > CASES / 2, "{dialect:?} declared only {count} of {CASES} schemas");
    }
}

#[test]
fn a_value_that_matches_a_schema_matches_its_export() {
    check(150, with_value(), |case| {
        let (schema, arguments) = (object_with_v(case.schema), json!({"v": case.value}));
        for dialect in [Chat, Claude, ClaudeStrict] {
            let exported = dialect.export(&schema);
            assert!(jsonschema::draft202012::is_valid(&exported, &arguments), "{dialect:?}: {exported}");
        }
    });
}

#[test]
fn what_a_strict_openai_model_sends_reaches_the_tool_without_its_placeholders() {
    check(150, with_value(), |case| {
        let (schema, sent) = (object_with_v(case.schema), json!({"v": case.with_nulls}));
        assert!(ChatStrict.is_strict(&schema));
        assert!(jsonschema::draft202012::is_valid(&ChatStrict.export(&schema), &sent));
        assert_eq!(
            block_on(ChatStrict.send(&registry_of(&schema), "tool", sent)).unwrap(),
            json!({"v": case.value})
        );
    });
}

#[test]
fn good_arguments_pass_through_every_format_unchanged() {
    check(100, with_value(), |case| {
        let (registry, arguments) = (registry_of(&object_with_v(case.schema)), json!({"v": case.value}));
        for dialect in Dialect::PROVIDERS {
            assert_eq!(block_on(dialect.send(&registry, "tool", arguments.clone())).unwrap(), arguments);
        }
    });
}

#[test]
fn a_reply_with_any_part_replaced_is_read_or_refused() {
    fn replace(value: &mut Value, steps: &[prop::sample::Index], with: Value) {
        let parts: Vec<_> = match value {
            Value::Array(items) => items.iter_mut().collect(),
            Value::Object(fields) => fields.values_mut().collect(),
            _ => Vec::new(),
        };
        match steps.split_first().filter(|_| !parts.is_empty()) {
            Some((step, rest)) => {
                let index = step.index(parts.len());
                replace(parts.into_iter().nth(index).unwrap(), rest, with);
            }
            None => *value = with,
        }
    }
    let registry = registry_of(&object_with_v(json!({})));
    let (read, refused) = (Cell::new(0), Cell::new(0));
    check(500, (prop::collection::vec(any::<prop::sample::Index>(), 0..8), any_json()), |(steps, with)| {
        for dialect in Dialect::PROVIDERS {
            let mut reply = dialect.reply(&[("tool", json!({"v": 1}))]);
            replace(&mut reply, &steps, with.clone());
            match dialect.format().calls(&registry, &reply) {
                Ok(_) => read.set(read.get() + 1),
                Err(problem) => {
                    assert!(problem.message().starts_with("the reply "), "{problem}");
                    refused.set(refused.get() + 1);
                }
            }
        }
    });
    let (read, refused) = (read.get(), refused.get());
    assert!(read > 0 && refused > 0, "{read} replies were read and {refused} were refused");
}
