//! A compiled schema, and the limits on validating one value against it.

use jsonschema::{Draft, Validator};
use serde_json::{Map, Value};

use super::drafts::draft_of;
use super::explain::invalid;
use super::measure::Measure;
use super::references::localise;
use super::walk::Pass;
use super::{bounds, explain, long_numbers, pattern, repair, validator, walk};
use crate::admission::HEAVY;
use crate::tool::{Error, ErrorKind, text};

/// The maximum number of strings in one value that backtracking patterns may apply to. Each string may
/// take up to [`pattern::MAX_BACKTRACKING_STEPS`].
const MAX_BACKTRACKED_STRINGS: usize = 1000;
/// The maximum total size of those strings, since one step may read to the end of its string.
const MAX_BACKTRACKED_SIZE: usize = 64 << 10;
/// The maximum work to match one value against patterns: the bytes of each string times the
/// [`pattern::width`] of each pattern that applies to it. Matching cannot be interrupted, and this much
/// takes several seconds at worst.
const MAX_MATCHING_STEPS: usize = 200_000_000;
/// The maximum number of repair rounds. Each decodes one more level of JSON that was sent as a string.
const MAX_REPAIR_ROUNDS: usize = 16;
/// The nanoseconds that one step of validating or matching takes at worst.
const STEP_COST: usize = 32;
/// The approximate memory for one value of a schema, as JSON and compiled, and for one listed error.
const NODE_MEMORY: usize = 512;
const ERROR_MEMORY: usize = 512;

/// A compiled schema.
pub(crate) struct Schema {
    /// The schema, with each `$ref` a pointer from the root.
    source: Value,
    validator: Validator,
    cost: bounds::Cost,
}

impl Schema {
    /// Checks `schema` against the limits and compiles it. The error is a phrase to follow "its schema".
    pub fn compile(schema: &Value) -> Result<Schema, String> {
        bounds::check_size(schema)?;
        let mut source = localise(schema)?;
        if let Some(root) = source.as_object_mut() {
            root.shift_remove("$schema");
        }
        let (cost, references) = bounds::check_expansion(&source)?;
        let validator = validator::build(&source, draft_of(schema), &references, cost.pattern_size)?;
        Ok(Schema { source, validator, cost })
    }

    /// Like [`Schema::compile`], for a schema that must describe an object.
    pub fn compile_for_arguments(schema: &Value) -> Result<Schema, String> {
        let is_object = |kind| walk::names_type(kind, "object");
        if !schema.as_object().is_some_and(|root| root.get("type").is_none_or(is_object)) {
            return Err(r#"must describe an object: its root needs `"type": "object"`"#.into());
        }
        Schema::compile(schema)
    }

    /// The approximate memory that `schema` takes once it is compiled. Compiling checks its limits.
    pub fn memory(schema: &Value) -> usize {
        let expanded = || {
            bounds::check_size(schema).ok()?;
            let cost = bounds::check_expansion(&localise(schema).ok()?).ok()?.0;
            Some(cost.patterns_memory + cost.expansion * NODE_MEMORY)
        };
        let Ok(measure) = Measure::of(schema) else { return 0 };
        measure.bytes + measure.nodes * (NODE_MEMORY + measure.longest_path) + expanded().unwrap_or(0)
    }

    /// The most nanoseconds that [`Schema::is_valid`] can take for such a value.
    pub fn cost(&self, measure: &Measure) -> usize {
        let matching = self.cost.total_pattern_width.saturating_mul(measure.bytes);
        if self.cost.backtracks {
            HEAVY
        } else {
            self.steps(measure).saturating_add(matching).saturating_mul(STEP_COST)
        }
    }

    /// The memory that listing such a value's errors may take.
    pub fn errors_memory(&self, measure: &Measure) -> usize {
        self.steps(measure).min(walk::error_budget(measure)) * ERROR_MEMORY
    }

    fn steps(&self, measure: &Measure) -> usize {
        self.cost.expansion.saturating_mul(walk::steps_per_subschema(measure))
    }

    /// Like [`Schema::accept`], but returns false for a value that is not valid as it is.
    pub fn accept_valid(&self, value: &mut Value, measure: &Measure) -> Result<bool, Error> {
        Ok(!measure.has_long_number
            && self.is_valid(value, measure)?
            && self.make_integers(value, measure).map(|()| true)?)
    }

    /// Repairs the mistakes in `value` that have only one possible fix, and validates it.
    pub fn accept(&self, value: &mut Value, mut measure: Measure) -> Result<(), Error> {
        let mut dropped = Vec::new();
        for round in 0.. {
            if measure.has_long_number {
                long_numbers::make_strings(&self.source, value, &measure).map_err(invalid)?;
            }
            if self.is_valid(value, &measure)? {
                break;
            }
            let errors = self.errors(value, &measure)?;
            let edits = if round < MAX_REPAIR_ROUNDS { repair::plan(&errors) } else { Vec::new() };
            if edits.is_empty() {
                return Err(invalid(explain::errors(&errors, &dropped)));
            }
            dropped.extend(explain::dropped(&errors, &edits));
            drop(errors);
            repair::apply(edits, value);
            measure = Measure::of(value).map_err(invalid)?;
        }
        self.make_integers(value, &measure)
    }

    fn make_integers(&self, value: &mut Value, measure: &Measure) -> Result<(), Error> {
        if measure.has_whole_float {
            // Draft 4 distinguishes `7.0` from `7`, so the integer may be invalid where the float is
            // valid.
            let original = (self.validator.draft() == Draft::Draft4).then(|| value.clone());
            repair::make_integers(&self.source, value, measure).map_err(invalid)?;
            if let Some(original) = original
                && !self.is_valid(value, measure)?
            {
                *value = original;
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

    /// The schemas of the top-level properties, including those in the branches of a union at the root.
    pub fn properties(&self) -> Map<String, Value> {
        let mut properties = Map::new();
        walk::visit_in_place(&self.source, &self.source, &mut |schema| {
            for (name, property) in schema.get("properties").and_then(Value::as_object).into_iter().flatten()
            {
                properties.entry(name).or_insert_with(|| property.clone());
            }
        });
        properties
    }

    pub fn is_valid(&self, value: &Value, measure: &Measure) -> Result<bool, Error> {
        self.check_cost(value, measure)?;
        Ok(self.validator.is_valid(value))
    }

    /// Refuses a value that would take too long to validate. Each check walks the value only if a
    /// cheap worst-case estimate cannot rule that out.
    fn check_cost(&self, value: &Value, measure: &Measure) -> Result<(), Error> {
        let exceeded = |cause: std::fmt::Arguments| Err(Error::new(ErrorKind::LimitExceeded, cause));
        let budget = walk::budget(measure);
        if self.steps(measure) > budget
            && !walk::is_within_budget(&self.source, value, budget, Pass::Validate)
        {
            return exceeded(format_args!(
                "checking this value against the schema takes more than {budget} steps"
            ));
        }
        let pattern_input = |weight| walk::pattern_input(&self.source, value, budget, weight);
        let at_worst =
            self.cost.max_pattern_width.saturating_mul(self.cost.expansion).saturating_mul(measure.bytes);
        if at_worst > MAX_MATCHING_STEPS && pattern_input(pattern::width).bytes > MAX_MATCHING_STEPS {
            return exceeded(format_args!(
                "matching this much text against the schema's patterns may take more than {MAX_MATCHING_STEPS} steps"
            ));
        }
        if !self.cost.backtracks {
            return Ok(());
        }
        let backtracked = pattern_input(|pattern| pattern::backtracks(pattern).into());
        let limit = if backtracked.strings > MAX_BACKTRACKED_STRINGS {
            format!("{MAX_BACKTRACKED_STRINGS} strings")
        } else if backtracked.bytes > MAX_BACKTRACKED_SIZE {
            text::size(MAX_BACKTRACKED_SIZE)
        } else {
            return Ok(());
        };
        exceeded(format_args!("more than {limit} would have to match a pattern that backtracks"))
    }

    fn errors<'a>(
        &'a self,
        value: &'a Value,
        measure: &Measure,
    ) -> Result<Vec<jsonschema::ValidationError<'a>>, Error> {
        // Unlike `is_valid`, listing errors visits every branch of every union and caches nothing.
        if !walk::is_within_budget(&self.source, value, walk::error_budget(measure), Pass::ListErrors) {
            return Err(invalid(
                "the value does not match the schema, and is too large or deep to list its errors",
            ));
        }
        Ok(self.validator.iter_errors(value).collect())
    }
}
