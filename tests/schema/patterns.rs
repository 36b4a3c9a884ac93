//! Patterns as JavaScript reads them, and as they go out to providers.

use toolcrib::json;

use super::receive;
use crate::formats::{Dialect, object_with_v};

#[test]
fn a_pattern_that_javascript_accepts_matches_as_it_does_there() {
    for (pattern, matching, other) in [
        (r"^[\w-.]+$", "a-b.c", "a b"),
        ("^{.*}$", "{a}", "a"),
        (r"[\uD800-\uDFFF]", "a😀", "a"),
        (r"^[^\uD800-\uDFFF<]*$", "aé", "a<"),
        (r"^(?:\uD83D[\uDE00-\uDE4F])+$", "😀😀", "a"),
        (r"^[\u0020-\uD7FF\uD800\uDC00-\uDBFF\uDFFF]*$", "a😀", "\t"),
        ("^[a[b]+$", "a[b", "c"),
        (r"^\<\_\>[^]$", "<_>\n", "_"),
        (r"^(?!\.)[\w-.]{2,}$", "a.", ".a"),
        ("(?i)^abc$", "ABC", "abd"),
    ] {
        let schema = object_with_v(json!({"type": "string", "pattern": pattern}));
        assert!(receive(&schema, json!({"v": matching})).is_ok(), "{pattern}");
        assert!(receive(&schema, json!({"v": other})).is_err(), "{pattern}");
    }
    let keyed = json!({"patternProperties": {r"^[\w-.]$": {"minimum": 1}, r"^[\w\-.]$": {"maximum": 2}}});
    let is_valid = |number| receive(&keyed, json!({"-": number})).is_ok();
    assert_eq!([0, 1, 3].map(is_valid), [false, true, false]);
}

#[test]
fn a_provider_gets_a_pattern_in_plain_form_or_in_the_description() {
    for dialect in Dialect::ALL {
        let exported = |pattern| {
            dialect.export(&object_with_v(json!({"type": "string", "pattern": pattern})))["properties"]["v"]
                .take()
        };
        assert_eq!(exported(r"^[\w-.[]+$")["pattern"], r"^[\w\-.\[]+$", "{dialect:?}");
        for unportable in ["(?i)^abc$", r"[\uD800-\uDFFF]", "^a++$"] {
            let schema = exported(unportable);
            assert!(
                schema["pattern"].is_null() && schema["description"].is_string(),
                "{dialect:?}: {schema}"
            );
        }
    }
}
