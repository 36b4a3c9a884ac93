//! Reads a schema as a [`Shape`], within a budget.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::keywords::{ANNOTATIONS, Object, entries, is_never, list, target};
use super::layers::{find, is_of_type, keywords_of, tightest, types};
use super::shape::{Fields, Form, Kind, Shape};
use crate::schema::Measure;

/// The minimum work budget for one schema. Work is measured roughly in bytes of output. It needs a
/// budget because inlining references and combining unions both grow exponentially.
const MIN_BUDGET: usize = 256 << 10;
/// The maximum work budget for one schema.
const MAX_BUDGET: usize = 2 << 20;
/// How much each byte of the schema adds to the minimum budget.
const BUDGET_PER_BYTE: usize = 8;
const COST_OF_A_SCHEMA: usize = 16;
const COST_OF_A_FORM: usize = 96;

/// Keywords that make it matter whether a property is absent or null.
const PRESENCE_KEYWORDS: [&str; 7] =
    ["not", "if", "oneOf", "dependentRequired", "dependentSchemas", "minProperties", "maxProperties"];

/// The budget ran out, or a `$ref` that must be kept has other constraints next to it.
pub(super) struct TooComplex;

/// What to do with each `$ref`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum References {
    Inline,
    Keep,
}

/// Schemas that all apply to one value.
type Layers<'a> = Vec<&'a Object>;

pub(super) struct Reader<'a> {
    root: &'a Value,
    max_depth: usize,
    references: References,
    budget: usize,
    /// The layers of each array and object around the value being read.
    ancestors: Vec<Layers<'a>>,
}

impl<'a> Reader<'a> {
    /// `root` is an upgraded schema. Arrays and objects nest at most `max_depth` deep.
    pub fn new(root: &'a Value, max_depth: usize, references: References) -> Reader<'a> {
        let size = Measure::of(root).map_or(0, |measure| measure.bytes);
        let budget = (MIN_BUDGET + BUDGET_PER_BYTE * size).min(MAX_BUDGET);
        Reader { root, max_depth, references, budget, ancestors: Vec::new() }
    }

    /// The shape of a value that matches all of `schemas`.
    pub fn shape(&mut self, schemas: &[&'a Value]) -> Result<Shape, TooComplex> {
        let choices =
            schemas.iter().try_fold(vec![Layers::new()], |choices, schema| self.apply(choices, schema))?;
        let Some(first) = choices.first() else { return Ok(Shape::default()) };
        // The layers that all choices start with describe the whole shape. The rest describe one form.
        let shared_with =
            |other: &Layers| first.iter().zip(other).take_while(|(a, b)| std::ptr::eq(**a, **b)).count();
        let shared = choices.iter().map(shared_with).min().unwrap_or_default();
        let default = find(&first[..shared], "default").map(|default| self.copy(default)).transpose()?;
        let mut shape =
            Shape { description: self.description(&first[..shared])?, default, forms: Vec::new() };
        for layers in &choices {
            let mut description = self.description(&layers[shared..])?;
            for (kind, keywords) in self.forms(layers)? {
                self.spend(COST_OF_A_FORM)?;
                shape.add(Form { kind, keywords, description: description.take() });
            }
        }
        Ok(shape)
    }

    fn spend(&mut self, cost: usize) -> Result<(), TooComplex> {
        self.budget = self.budget.checked_sub(cost).ok_or(TooComplex)?;
        Ok(())
    }

    fn copy(&mut self, value: &Value) -> Result<Value, TooComplex> {
        self.spend(Measure::of(value).map_or(MAX_BUDGET, |measure| measure.bytes)).map(|()| value.clone())
    }

    fn description(&mut self, layers: &[&Object]) -> Result<Option<String>, TooComplex> {
        let text = find(layers, "description").and_then(Value::as_str);
        self.spend(text.map_or(0, str::len)).map(|()| text.map(str::to_owned))
    }

    /// Adds `schema` as a layer to each choice. A choice is one combination of union branches, so each
    /// union in `schema` multiplies the choices.
    fn apply(
        &mut self,
        mut choices: Vec<Layers<'a>>,
        schema: &'a Value,
    ) -> Result<Vec<Layers<'a>>, TooComplex> {
        self.spend(COST_OF_A_SCHEMA + choices.iter().map(|layers| 1 + layers.len()).sum::<usize>())?;
        let Value::Object(schema) = schema else { return Ok(choices) };
        if is_never(schema) {
            return Ok(Vec::new());
        }
        choices.iter_mut().for_each(|layers| layers.push(schema));
        let inlined = target(self.root, schema).filter(|_| self.references == References::Inline);
        for part in inlined.into_iter().chain(list(schema, "allOf")) {
            choices = self.apply(choices, part)?;
        }
        for branches in
            [list(schema, "anyOf"), list(schema, "oneOf")].into_iter().filter(|branches| !branches.is_empty())
        {
            let before = std::mem::take(&mut choices);
            for branch in branches {
                choices.extend(self.apply(before.clone(), branch)?);
            }
        }
        Ok(choices)
    }

    /// One form for each type that all of `layers` allow.
    fn forms(&mut self, layers: &[&'a Object]) -> Result<Vec<(Kind, Object)>, TooComplex> {
        if let Some(reference) =
            find(layers, "$ref").and_then(Value::as_str).filter(|_| self.references == References::Keep)
        {
            let is_rule =
                |keyword: &&String| !ANNOTATIONS.contains(&keyword.as_str()) && !keyword.ends_with("Of");
            let is_alone = layers.iter().flat_map(|layer| layer.keys()).filter(is_rule).nth(1).is_none();
            return if is_alone {
                Ok(vec![(Kind::Reference(reference.to_owned()), Object::new())])
            } else {
                Err(TooComplex)
            };
        }
        let values = self.values(layers)?;
        let Some(types) = types(layers, values.as_deref()) else {
            return Ok(vec![(Kind::Any, Object::new())]);
        };
        let mut forms = Vec::new();
        for name in types {
            let mut keywords = Object::new();
            if let Some(values) = values.as_ref().filter(|_| name != "null") {
                keywords.insert(
                    "enum".into(),
                    values
                        .iter()
                        .filter(|value| is_of_type(value, name))
                        .map(|value| (*value).clone())
                        .collect(),
                );
            }
            for keyword in keywords_of(name) {
                if let Some(value) = tightest(layers, keyword) {
                    keywords.insert((*keyword).to_owned(), self.copy(value)?);
                }
            }
            let kind = match name {
                "null" => Some(Kind::Null),
                "array" | "object" => self.container(name, layers)?,
                scalar => Some(Kind::Scalar(scalar)),
            };
            forms.extend(kind.map(|kind| (kind, keywords)));
        }
        Ok(forms)
    }

    /// The values that every `enum` and `const` allows, if there is any such keyword.
    fn values(&mut self, layers: &[&'a Object]) -> Result<Option<Vec<&'a Value>>, TooComplex> {
        let mut allowed: Option<IndexSet<&Value>> = None;
        for (keyword, content) in layers
            .iter()
            .flat_map(|layer| ["enum", "const"].map(|keyword| layer.get_key_value(keyword)))
            .flatten()
        {
            self.copy(content)?;
            let listed: IndexSet<_> = content
                .as_array()
                .filter(|_| keyword == "enum")
                .map_or_else(|| [content].into(), |all| all.iter().collect());
            allowed = Some(allowed.map_or_else(|| listed.clone(), |allowed| &allowed & &listed));
        }
        Ok(allowed.map(Vec::from_iter))
    }

    fn container(&mut self, name: &'static str, layers: &[&'a Object]) -> Result<Option<Kind>, TooComplex> {
        // To detect recursion, compare only the layers that declare properties or items. The others,
        // such as a bare `$ref`, differ from one visit to the next.
        let has_parts = |layer: &&Object| {
            ["properties", "additionalProperties", "items", "prefixItems"]
                .iter()
                .any(|key| layer.contains_key(*key))
        };
        let own: Layers = layers.iter().copied().filter(has_parts).collect();
        let is_same = |outer: &Layers| {
            outer.len() == own.len() && outer.iter().zip(&own).all(|(a, b)| std::ptr::eq(*a, *b))
        };
        if self.ancestors.len() >= self.max_depth || (!own.is_empty() && self.ancestors.iter().any(is_same)) {
            let names = own.iter().flat_map(|layer| entries(layer, "properties")).take(32);
            let names: Vec<_> = names.map(|(name, _)| name.clone()).collect();
            return self
                .spend(names.iter().map(String::len).sum())
                .map(|()| Some(Kind::Unexpanded { type_name: name, properties: names }));
        }
        self.ancestors.push(own);
        let kind = if name == "array" { self.array(layers).map(Some) } else { self.object(layers) };
        self.ancestors.pop();
        kind
    }

    fn array(&mut self, layers: &[&'a Object]) -> Result<Kind, TooComplex> {
        let rest: Vec<_> = layers.iter().filter_map(|layer| layer.get("items")).collect();
        let positions = find(layers, "prefixItems").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
        let mut items =
            if rest.is_empty() && !positions.is_empty() { Shape::default() } else { self.shape(&rest)? };
        for position in positions {
            let Shape { mut description, forms, .. } = self.shape(&[position])?;
            for form in forms {
                items.add(Form { description: description.take().or(form.description), ..form });
            }
        }
        Ok(Kind::Array { items, is_tuple: !positions.is_empty() })
    }

    /// Returns `None` if no object can match.
    fn object(&mut self, layers: &[&'a Object]) -> Result<Option<Kind>, TooComplex> {
        let (mut declared, mut required) = (IndexMap::<_, Vec<_>>::new(), IndexSet::new());
        for layer in layers {
            for (name, schema) in entries(layer, "properties") {
                self.spend(1 + name.len())?;
                declared.entry(name).or_default().push(schema);
            }
            for name in list(layer, "required").iter().filter_map(Value::as_str) {
                self.spend(1 + name.len())?;
                required.insert(name.to_owned());
            }
        }
        let mut properties = IndexMap::new();
        for (name, schemas) in declared {
            match self.shape(&schemas)? {
                shape if !shape.forms.is_empty() => drop(properties.insert(name.clone(), shape)),
                _ if required.contains(name) => return Ok(None),
                _ => {}
            }
        }
        let rest = find(layers, "additionalProperties").or(find(layers, "unevaluatedProperties"));
        let patterned =
            layers.iter().flat_map(|layer| entries(layer, "patternProperties")).map(|(_, schema)| schema);
        let others_schema = rest.filter(|rest| **rest != false).into_iter().chain(patterned).next();
        let others = others_schema
            .map(|schema| self.shape(&[schema]))
            .transpose()?
            .filter(|shape| !shape.forms.is_empty());
        let is_closed = rest.is_some() && others.is_none();
        let depends_on_presence = PRESENCE_KEYWORDS.iter().any(|keyword| find(layers, keyword).is_some());
        Ok(Some(Kind::Object(Fields { properties, required, is_closed, others, depends_on_presence })))
    }
}
