//! The keys of a definition's `metadata`. Values are read leniently: `"yes"` is true, and `"a, b"` is a list.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Problem, ProblemKind, text};

macro_rules! traits {
    ($($(#[$doc:meta])* $key:ident: $type:ty = $read:expr,)*) => {
        /// How a tool is to be offered and run. All are optional. Nothing checks that a plugin's
        /// traits are true, and [`Overrides`](crate::Overrides) can replace them.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(try_from = "Value", into = "Value")]
        #[non_exhaustive]
        pub struct Traits {
            $($(#[$doc])* pub $key: $type,)*
            /// The keys that toolcrib does not know, such as an embedder's own. A later release
            /// may give any key a meaning, except one that starts with `x_`.
            pub extra: Map<String, Value>,
        }

        impl Traits {
            /// As in MCP, a tool counts as destructive unless it is read-only or says that it is not.
            pub(crate) fn is_destructive(&self) -> bool {
                self.destructive.unwrap_or(!self.read_only)
            }

            fn set_one(&mut self, key: String, value: Value) -> Result<(), String> {
                match key.as_str() {
                    $(stringify!($key) => self.$key = if value.is_null() { Default::default() } else { $read(value)? },)*
                    _ => drop(self.extra.insert(key, value)),
                }
                Ok(())
            }
        }

        impl From<Traits> for Value {
            fn from(traits: Traits) -> Value {
                let mut object = Map::new();
                $(if traits.$key != <$type>::default() {
                    object.insert(stringify!($key).to_owned(), traits.$key.into());
                })*
                object.extend(traits.extra);
                Value::Object(object)
            }
        }
    };
}

traits! {
    /// Category names, by which a [`View`](crate::View) includes or excludes tools.
    capabilities: Vec<String> = names,
    /// How to use the tool. It goes into [`Registry::prompt`](crate::Registry::prompt).
    prompt_instruction: Option<String> = sentence,
    /// When to use the tool. It goes into the prompt, and search matches it.
    routing_hint: Option<String> = sentence,
    /// What not to do with the tool. It goes into the prompt.
    anti_patterns: Vec<String> = sentences,
    /// Tools that are useful in the same batch. They go into the prompt.
    parallel_with: Vec<String> = names,
    /// The smaller schema that a model sees. The other arguments come from
    /// [`Context::with_argument`](crate::Context::with_argument), then the configuration, then defaults.
    model_schema: Option<Value> = object,
    /// A schema that a result's `data` must match.
    output_schema: Option<Value> = object,
    /// The tool is always listed, even in a view that leaves the others to be found by search.
    is_core: bool = flag,
    /// The tool changes nothing.
    read_only: bool = flag,
    /// The tool may destroy something. If this is unset, MCP assumes it of any tool that is not read-only.
    destructive: Option<bool> = |value| flag(value).map(Some),
    /// A second call with the same arguments has no further effect.
    idempotent: bool = flag,
    /// The tool's results are never cached.
    no_cache: bool = flag,
    /// The arguments that identify a cached result. By default, all of them do.
    cache_key_args: Option<Vec<String>> = |value| names(value).map(Some),
    /// The tool never runs at the same time as another call in its batch, or as another call to itself.
    sequential_only: bool = flag,
    /// In a batch, the tool runs after these tools.
    depends_on: Vec<String> = names,
    /// The tool is marked as deprecated in listings, and a call to it is logged.
    deprecated: bool = flag,
    /// The tool is not listed, and calls to it are refused.
    disabled: bool = flag,
    /// A flag for the embedder, which is copied to each [`Output`](crate::Output). toolcrib does not act on it.
    skip_context_chunk: bool = flag,
    /// A flag for the embedder, which is copied to each [`Output`](crate::Output). toolcrib does not act on it.
    persist_context: bool = flag,
    /// The grants and limits that a plugin asks for. See [`Need`](crate::Need).
    needs: Option<Value> = object,
}

impl Traits {
    /// Sets each key of a JSON object, and leaves the other traits unchanged. Null restores a default.
    pub(crate) fn set(&mut self, traits: Value) -> Result<(), String> {
        let Value::Object(traits) = traits else {
            return Err(format!("its traits must be a JSON object, not {}", text::type_of(&traits)));
        };
        traits.into_iter().try_for_each(|(key, value)| {
            let (name, given) = (text::one_line(&key, 40), text::one_line(&value.to_string(), 40));
            self.set_one(key, value).map_err(|expected| {
                format!("trait `{name}` must be {expected}, not {}", text::without_secrets(&given))
            })
        })
    }
}

impl TryFrom<Value> for Traits {
    type Error = Problem;

    fn try_from(value: Value) -> Result<Traits, Problem> {
        let mut traits = Traits::default();
        traits.set(value).map(|()| traits).map_err(|cause| Problem::new(ProblemKind::Definition, cause))
    }
}

fn flag(value: Value) -> Result<bool, String> {
    let word = value.as_str().map_or_else(|| value.to_string(), |word| word.trim().to_lowercase());
    match word.as_str() {
        "true" | "yes" | "y" | "on" | "1" => Ok(true),
        "false" | "no" | "n" | "off" | "0" => Ok(false),
        _ => Err("true or false".into()),
    }
}

fn sentence(value: Value) -> Result<Option<String>, String> {
    let text = value.as_str().ok_or("text")?.trim();
    Ok((!text.is_empty()).then(|| text.to_owned()))
}

fn sentences(value: Value) -> Result<Vec<String>, String> {
    let items = match value {
        Value::Array(items) => items,
        one => vec![one],
    };
    let read: Result<Vec<_>, _> = items.into_iter().map(sentence).collect();
    Ok(read.map_err(|_| "a list of strings")?.into_iter().flatten().collect())
}

fn names(value: Value) -> Result<Vec<String>, String> {
    match value {
        Value::String(list) => sentences(list.split(',').collect()),
        other => sentences(other),
    }
}

fn object(value: Value) -> Result<Option<Value>, String> {
    let value = match value {
        Value::String(json) => serde_json::from_str(&json).unwrap_or_default(),
        other => other,
    };
    if value.is_object() { Ok(Some(value)) } else { Err("a JSON object".into()) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn lenient_values_are_understood_and_unknown_keys_kept() {
        let written = json!({"is_core": " Yes", "destructive": 0, "depends_on": "a, b", "anti_patterns": "a, b", "role": 7});
        let read = json!({"anti_patterns": ["a, b"], "is_core": true, "destructive": false, "depends_on": ["a", "b"], "role": 7});
        assert_eq!(Value::from(Traits::try_from(written).unwrap()), read);
    }

    #[test]
    fn a_wrong_value_names_its_key() {
        let error = Traits::try_from(json!({"read_only": "maybe"})).unwrap_err();
        assert_eq!(error.message(), r#"trait `read_only` must be true or false, not "maybe""#);
        for wrong in [
            json!({"capabilities": [1]}),
            json!({"routing_hint": 1}),
            json!({"model_schema": "x"}),
            json!([]),
        ] {
            assert!(Traits::try_from(wrong).is_err());
        }
    }
}
