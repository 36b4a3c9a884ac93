//! Rewriting, on generated schemas and replies.

use proptest::prelude::*;
use toolcrib::{Registry, Value, json};

use super::Dialect::{self, *};
use super::{echo, holding, registry_of};
use crate::schema::generate::{any_json, any_schema, block_on, check, with_value};

#[test]
fn any_schema_is_declared_within_each_providers_rules_or_left_out() {
    check(150, any_schema(), |schema| {
        // A reference that leads only to itself is refused, which is another test's subject.
        let Ok(registry) = Registry::from_tools([echo("tool", schema)]) else { return };
        for dialect in [Chat, ChatStrict, Claude, ClaudeStrict, Google] {
            let declarations = dialect.format().tools(&registry);
            assert_eq!(dialect.declared(&registry).len() + declarations.left_out.len(), 1);
            assert_eq!(declarations, dialect.format().tools(&registry));
        }
    });
}

#[test]
fn what_fits_a_schema_fits_its_export() {
    check(150, with_value(), |case| {
        let (schema, arguments) = (holding(case.schema), json!({"v": case.value}));
        for dialect in [Chat, Claude, ClaudeStrict] {
            let exported = dialect.export(&schema);
            assert!(jsonschema::draft202012::is_valid(&exported, &arguments), "{dialect:?}: {exported}");
        }
    });
}

#[test]
fn what_a_strict_openai_model_sends_reaches_the_tool_without_its_placeholders() {
    check(150, with_value(), |case| {
        let (schema, sent) = (holding(case.schema), json!({"v": case.with_nulls}));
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
        let (registry, arguments) = (registry_of(&holding(case.schema)), json!({"v": case.value}));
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
                let place = step.index(parts.len());
                replace(parts.into_iter().nth(place).unwrap(), rest, with);
            }
            None => *value = with,
        }
    }
    let registry = registry_of(&holding(json!({})));
    check(500, (prop::collection::vec(any::<prop::sample::Index>(), 0..8), any_json()), |(steps, with)| {
        for dialect in Dialect::PROVIDERS {
            let mut reply = dialect.reply(&[("tool", json!({"v": 1}))]);
            replace(&mut reply, &steps, with.clone());
            if let Err(problem) = dialect.format().calls(&registry, &reply) {
                assert!(problem.message().starts_with("the reply "), "{problem}");
            }
        }
    });
}
