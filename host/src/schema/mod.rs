//! JSON Schema for untrusted schemas and untrusted values. [`Schema::compile`] bounds the first,
//! and [`Schema::accept`] repairs and validates the second.

mod bounds;
mod drafts;
mod explain;
mod references;
mod repair;
mod walk;

use jsonschema::{Draft, Validator};
use serde_json::{Map, Value};

pub(crate) use bounds::Measure;
pub(crate) use drafts::draft_of;
pub(crate) use references::{localise, resolve};
pub(crate) use repair::parse_arguments;

use crate::tool::{Error, ErrorKind, text};

/// Steps that a pattern with look-around or back-references may take on one string. Other patterns
/// run in linear time.
const MAX_BACKTRACKING: usize = 100_000;
/// Most strings in one value that such patterns may apply to, since each may take all those steps.
const MAX_BACKTRACKED: usize = 1000;
/// Most bytes in those strings together, since one step may read to the end of its string.
const MAX_BACKTRACKED_SIZE: usize = 64 << 10;
/// Bytes of text times the width of the patterns that they meet. Matching cannot be stopped, and
/// this is a second or two at worst.
const MAX_MATCHING: usize = 200_000_000;
/// Rounds of repair. Each decodes one more level of JSON held in strings.
const MAX_ROUNDS: usize = 16;

/// A compiled schema.
pub(crate) struct Schema {
    /// The schema, with each `$ref` a pointer from the root.
    source: Value,
    validator: Validator,
    cost: bounds::Cost,
}

impl Schema {
    /// The error completes "its schema ...".
    pub fn compile(schema: &Value) -> Result<Schema, String> {
        bounds::check_size(schema)?;
        let mut source = localise(schema)?;
        source.as_object_mut().and_then(|root| root.shift_remove("$schema"));
        let (cost, references) = bounds::check_expansion(&source)?;
        let validator = drafts::build(&source, draft_of(schema), &references, cost.pattern_size)?;
        Ok(Schema { source, validator, cost })
    }

    /// Like [`Schema::compile`], for a schema that must describe an object.
    pub fn compile_for_arguments(schema: &Value) -> Result<Schema, String> {
        let is_object = |kind: &Value| {
            kind == "object" || kind.as_array().is_some_and(|kinds| kinds.contains(&"object".into()))
        };
        if !schema.as_object().is_some_and(|root| root.get("type").is_none_or(is_object)) {
            return Err(r#"must describe an object: its root needs `"type": "object"`"#.into());
        }
        Schema::compile(schema)
    }

    /// Repairs `value` where the schema leaves no doubt, and validates it.
    pub fn accept(&self, value: &mut Value, mut measure: Measure) -> Result<(), Error> {
        let mut dropped = Vec::new();
        for round in 0.. {
            if self.is_valid(value, &measure)? {
                break;
            }
            let errors = self.errors(value, &measure)?;
            let edits = if round < MAX_ROUNDS { repair::plan(&errors) } else { Vec::new() };
            if edits.is_empty() {
                return Err(invalid(explain::errors(&errors, &dropped)));
            }
            dropped.extend(explain::dropped(&errors, &edits));
            drop(errors);
            repair::apply(edits, value);
            measure = Measure::of(value).map_err(invalid)?;
        }
        if measure.has_whole_float {
            // Draft 4 tells `7.0` from `7`, so there the integer may not fit where the float does.
            let fitting = (self.validator.draft() == Draft::Draft4).then(|| value.clone());
            repair::make_integers(&self.source, value, &measure).map_err(invalid)?;
            if let Some(fitting) = fitting
                && !self.is_valid(value, &measure)?
            {
                *value = fitting;
            }
        }
        Ok(())
    }

    /// Validates without repair. The error names each bad path.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let measure = Measure::of(value)?;
        let cause = |error: Error| error.reason().to_owned();
        if self.is_valid(value, &measure).map_err(cause)? {
            return Ok(());
        }
        Err(explain::errors(&self.errors(value, &measure).map_err(cause)?, &[]))
    }

    /// The schemas of the top-level properties, those of a root union's branches included.
    pub fn properties(&self) -> Map<String, Value> {
        let mut properties = Map::new();
        walk::in_place(&self.source, &self.source, &mut |schema| {
            for (name, property) in schema.get("properties").and_then(Value::as_object).into_iter().flatten()
            {
                properties.entry(name).or_insert_with(|| property.clone());
            }
        });
        properties
    }

    fn is_valid(&self, value: &Value, measure: &Measure) -> Result<bool, Error> {
        let budget = walk::budget(measure);
        if self.cost.expansion.saturating_mul(walk::weight(measure)) > budget
            && !walk::fits(&self.source, value, budget, true)
        {
            let cause = format_args!("checking this value against the schema takes more than {budget} steps");
            return Err(Error::new(ErrorKind::LimitExceeded, cause));
        }
        let matched = |weight| walk::matched(&self.source, value, budget, weight);
        let at_worst = self.cost.widest.saturating_mul(self.cost.expansion).saturating_mul(measure.bytes);
        if at_worst > MAX_MATCHING && matched(bounds::width).1 > MAX_MATCHING {
            let cause = format_args!(
                "matching so much text against so long a pattern may take more than {MAX_MATCHING} steps"
            );
            return Err(Error::new(ErrorKind::LimitExceeded, cause));
        }
        let limit = match self.cost.backtracks.then(|| matched(|pattern| bounds::backtracks(pattern).into()))
        {
            Some((strings, _)) if strings > MAX_BACKTRACKED => format!("{MAX_BACKTRACKED} strings"),
            Some((_, bytes)) if bytes > MAX_BACKTRACKED_SIZE => text::size(MAX_BACKTRACKED_SIZE),
            _ => return Ok(self.validator.is_valid(value)),
        };
        let cause = format_args!("more than {limit} would have to match a pattern that backtracks");
        Err(Error::new(ErrorKind::LimitExceeded, cause))
    }

    fn errors<'a>(
        &'a self,
        value: &'a Value,
        measure: &Measure,
    ) -> Result<Vec<jsonschema::ValidationError<'a>>, Error> {
        // Unlike `is_valid`, listing errors visits every branch of every union, each time anew.
        if !walk::fits(&self.source, value, walk::error_budget(measure), false) {
            return Err(invalid("the value does not fit the schema, and is too large or deep to say where"));
        }
        Ok(self.validator.iter_errors(value).collect())
    }
}

pub(crate) fn invalid(cause: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::InvalidArguments,
        format_args!("invalid arguments: {}", text::printable(&cause.to_string())),
    )
}
