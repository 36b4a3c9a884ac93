//! The limits on a schema: its size, its depth, how far its references expand, and its patterns.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Map, Value};

use super::measure::Measure;
use super::pattern::{MAX_CACHE_SIZE, backtracks, compiled_size, width};
use super::references::resolve;
use super::walk;
use crate::tool::text;

/// The maximum size of a schema, in bytes of JSON.
const MAX_SCHEMA_SIZE: usize = 1 << 20;
/// The maximum for the number of values in a schema times the length of its longest JSON pointer. The
/// validator stores a pointer to every keyword, so one long property name with many keywords nested in
/// it would otherwise take gigabytes.
const MAX_POINTERS_SIZE: usize = 64 << 20;
/// The maximum nesting depth of subschemas, following each `$ref`.
const MAX_SCHEMA_DEPTH: usize = 64;
/// The maximum length of a chain of `$ref`, `allOf` and other keywords that apply to the same value. A
/// recursive schema repeats the chain at every level of the value, and each link uses stack.
const MAX_CHAIN_LENGTH: usize = 24;
/// The maximum number of subschemas once each `$ref` is expanded. Thirty small definitions can expand to
/// a billion.
const MAX_EXPANSION: usize = 50_000;
/// The maximum number of distinct patterns. Compiling one can take milliseconds and megabytes.
const MAX_PATTERNS: usize = 256;
/// The maximum length of a pattern, in bytes.
const MAX_PATTERN_LENGTH: usize = 8 << 10;
/// The maximum memory for one compiled pattern.
const MAX_PATTERN_SIZE: usize = 2 << 20;
/// The maximum memory for all of a schema's compiled patterns. Each gets an equal share.
const MAX_TOTAL_PATTERN_SIZE: usize = 64 << 20;

/// Checks the limits on the schema as plain JSON. The error is a phrase to follow "its schema".
pub(super) fn check_size(schema: &Value) -> Result<(), String> {
    let measure = Measure::of(schema).map_err(|cause| format!("is {cause}"))?;
    if measure.bytes > MAX_SCHEMA_SIZE {
        return Err(format!("is larger than {}", text::size(MAX_SCHEMA_SIZE)));
    }
    if measure.nodes.saturating_mul(measure.longest_path) > MAX_POINTERS_SIZE {
        return Err(format!(
            "has a path of {} bytes, too long for a schema of its size",
            measure.longest_path
        ));
    }
    Ok(())
}

/// What a schema costs to compile and to run.
pub(super) struct Cost {
    /// The number of subschemas once each `$ref` is expanded.
    pub expansion: usize,
    /// Whether any pattern backtracks.
    pub backtracks: bool,
    /// The largest [`width`] of its patterns.
    pub max_pattern_width: usize,
    /// The memory that each compiled pattern may take.
    pub pattern_size: usize,
    /// The approximate memory of all its compiled patterns, with their caches.
    pub patterns_memory: usize,
    /// The sum of its patterns' widths, once each `$ref` is expanded.
    pub total_pattern_width: usize,
}

/// Checks the limits that need each `$ref` followed. Returns the cost of the schema, and each `$ref`
/// that validation may follow.
pub(super) fn check_expansion(root: &Value) -> Result<(Cost, BTreeSet<&str>), String> {
    let mut expansion = Expansion {
        root,
        extents: HashMap::new(),
        chain_lengths: HashMap::new(),
        patterns: HashSet::new(),
        references: BTreeSet::new(),
    };
    let Extent { size, pattern_width, .. } = expansion.extent(root, 1)?;
    let patterns = || expansion.patterns.iter().copied();
    // A pattern that backtracks is compiled in pieces, and the memory limit applies to each piece.
    let pieces = |pattern: &str| {
        1 + if backtracks(pattern) { 2 * pattern.matches(['(', '\\', '|']).count() } else { 0 }
    };
    let share = MAX_TOTAL_PATTERN_SIZE / patterns().map(pieces).sum::<usize>().max(1).next_power_of_two();
    let pattern_size = share.min(MAX_PATTERN_SIZE);
    // A pattern is compiled to run forwards and backwards, and each direction has a cache.
    let memory = |pattern| {
        compiled_size(pattern).min(2 * pattern_size * pieces(pattern)) + 2 * pattern_size.min(MAX_CACHE_SIZE)
    };
    let cost = Cost {
        expansion: size,
        backtracks: patterns().any(backtracks),
        max_pattern_width: patterns().map(width).max().unwrap_or(0),
        pattern_size,
        patterns_memory: patterns().map(memory).sum(),
        total_pattern_width: pattern_width,
    };
    Ok((cost, expansion.references))
}

fn patterns_of(schema: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let keys = schema.get("patternProperties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
    keys.map(String::as_str).chain(schema.get("pattern").and_then(Value::as_str))
}

type Address = *const Map<String, Value>;

/// The size of a subschema once each `$ref` in it is expanded.
#[derive(Clone, Copy)]
struct Extent {
    size: usize,
    depth: usize,
    pattern_width: usize,
}

impl Extent {
    const LEAF: Extent = Extent { size: 1, depth: 1, pattern_width: 0 };
}

/// Measures a schema as if each `$ref` were replaced by its target, but visits each subschema once.
struct Expansion<'a> {
    root: &'a Value,
    extents: HashMap<Address, Extent>,
    /// The longest in-place chain that starts at each subschema, or `None` while it is being measured.
    chain_lengths: HashMap<Address, Option<usize>>,
    patterns: HashSet<&'a str>,
    references: BTreeSet<&'a str>,
}

impl<'a> Expansion<'a> {
    fn extent(&mut self, schema: &'a Value, depth: usize) -> Result<Extent, String> {
        let Value::Object(object) = schema else { return Ok(Extent::LEAF) };
        let too_deep = || format!("is nested more than {MAX_SCHEMA_DEPTH} levels deep");
        if let Some(known) = self.extents.get(&(object as Address)) {
            return if depth + known.depth - 1 > MAX_SCHEMA_DEPTH { Err(too_deep()) } else { Ok(*known) };
        }
        if depth > MAX_SCHEMA_DEPTH {
            return Err(too_deep());
        }
        self.check_keywords(object)?;
        self.chain_length(schema, 1)?;
        // A recursive reference finds this placeholder, and so counts as one subschema.
        self.extents.insert(object, Extent::LEAF);
        let pattern_width = patterns_of(object).map(width).fold(0, usize::saturating_add);
        let mut extent = Extent { size: 1 + walk::enum_cost(object), depth: 1, pattern_width };
        let repeated = || walk::applied_in_place(self.root, object).chain(object.get("contains"));
        let again = (1..walk::applications(object)).flat_map(|_| repeated());
        let children = walk::applied_in_place(self.root, object).chain(walk::applied_to_parts(object));
        for child in children.chain(again).collect::<Vec<_>>() {
            let child = self.extent(child, depth + 1)?;
            extent.size += child.size;
            extent.pattern_width = extent.pattern_width.saturating_add(child.pattern_width);
            extent.depth = extent.depth.max(child.depth + 1);
            if extent.size > MAX_EXPANSION {
                return Err(format!("expands to more than {MAX_EXPANSION} subschemas"));
            }
        }
        self.extents.insert(object, extent);
        Ok(extent)
    }

    /// The length of the longest chain of in-place subschemas from `schema`, which is link number
    /// `position` of a chain itself.
    fn chain_length(&mut self, schema: &'a Value, position: usize) -> Result<usize, String> {
        let Value::Object(object) = schema else { return Ok(1) };
        let too_long =
            || format!("applies more than {MAX_CHAIN_LENGTH} levels of `$ref` and unions to one value");
        let chain = match self.chain_lengths.get(&(object as Address)) {
            Some(Some(known)) => *known,
            Some(None) => return Err("has a `$ref` that leads back to itself".into()),
            None if position > MAX_CHAIN_LENGTH => return Err(too_long()),
            None => {
                self.chain_lengths.insert(object, None);
                let mut children = walk::applied_in_place(self.root, object);
                1 + children.try_fold(0, |longest, child| {
                    self.chain_length(child, position + 1).map(|chain| chain.max(longest))
                })?
            }
        };
        self.chain_lengths.insert(object, Some(chain));
        if chain > MAX_CHAIN_LENGTH { Err(too_long()) } else { Ok(chain) }
    }

    fn check_keywords(&mut self, schema: &'a Map<String, Value>) -> Result<(), String> {
        // `localise` has removed these from every subschema, but a `$ref` can point into example data.
        let has_unresolved_keyword = ["$id", "id", "$dynamicRef", "$recursiveRef"]
            .iter()
            .any(|key| schema.get(*key).is_some_and(Value::is_string));
        let reference = schema.get("$ref").and_then(Value::as_str);
        if has_unresolved_keyword
            || reference.is_some_and(|reference| resolve(self.root, reference).is_none())
        {
            return Err("has a `$ref` to something that is not a schema".into());
        }
        self.references.extend(reference);
        for pattern in patterns_of(schema) {
            if pattern.len() > MAX_PATTERN_LENGTH {
                return Err(format!("has a pattern longer than {}", text::size(MAX_PATTERN_LENGTH)));
            }
            if self.patterns.insert(pattern) && self.patterns.len() > MAX_PATTERNS {
                return Err(format!("has more than {MAX_PATTERNS} patterns"));
            }
        }
        Ok(())
    }
}
