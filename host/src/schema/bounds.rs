//! How large a schema or a value may be.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::{Map, Value};

use super::walk;
use crate::tool::text;

/// Deepest nesting of a value. Parsing, validating and dropping one all recurse.
const MAX_VALUE_DEPTH: usize = 128;
/// Largest schema, in bytes of JSON.
const MAX_SCHEMA_SIZE: usize = 1 << 20;
/// Most bytes if each value in a schema had its longest pointer. The validator keeps a pointer to
/// every keyword, so one long name above many would otherwise take gigabytes.
const MAX_POINTERS_SIZE: usize = 64 << 20;
/// Deepest nesting of subschemas, through `$ref` too.
const MAX_SCHEMA_DEPTH: usize = 64;
/// Longest run of `$ref`, `allOf` and the like on one value. A recursive schema repeats it at every
/// level of the value, on the stack.
const MAX_IN_PLACE: usize = 24;
/// Most subschemas once each `$ref` is expanded. Thirty small definitions can expand to a billion.
const MAX_EXPANSION: usize = 50_000;
/// Most distinct patterns, and the longest. Each costs milliseconds and megabytes at worst.
const MAX_PATTERNS: usize = 256;
const MAX_PATTERN_LENGTH: usize = 8 << 10;
/// Most memory for one compiled pattern, and what all of a schema's share.
const MAX_PATTERN_SIZE: usize = 2 << 20;
const ALL_PATTERNS_SIZE: usize = 64 << 20;

/// What one pass over a value finds.
#[derive(Default)]
pub(crate) struct Measure {
    /// No more than its length as JSON text.
    pub bytes: usize,
    pub nodes: usize,
    /// About the length of the longest JSON pointer into it.
    pub longest_path: usize,
    /// Whether it holds a number such as `7.0`.
    pub has_whole_float: bool,
}

impl Measure {
    pub fn of(value: &Value) -> Result<Measure, String> {
        let mut measure = Measure::default();
        measure.add(value, 1, 0).ok_or_else(|| format!("nested more than {MAX_VALUE_DEPTH} levels deep"))?;
        Ok(measure)
    }

    fn add(&mut self, value: &Value, depth: usize, path: usize) -> Option<()> {
        self.longest_path = self.longest_path.max(path);
        self.nodes += 1;
        self.bytes += 1;
        match value {
            Value::Array(_) | Value::Object(_) if depth > MAX_VALUE_DEPTH => return None,
            Value::Array(items) => items.iter().try_for_each(|item| self.add(item, depth + 1, path + 2))?,
            Value::Object(fields) => fields.iter().try_for_each(|(key, field)| {
                self.bytes += key.len() + 3;
                self.add(field, depth + 1, path + 1 + key.len())
            })?,
            Value::String(text) => self.bytes += text.len() + 1,
            Value::Number(_) => self.has_whole_float |= whole_float(value).is_some(),
            Value::Null | Value::Bool(_) => self.bytes += 3,
        }
        Some(())
    }
}

pub(super) fn whole_float(value: &Value) -> Option<f64> {
    value.as_f64().filter(|number| value.is_f64() && number.fract() == 0.0)
}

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

/// Whether a pattern has look-around or a back-reference. The others run in linear time.
pub(super) fn backtracks(pattern: &str) -> bool {
    ["(?=", "(?!", "(?<=", "(?<!", "(?>", "\\k"].iter().any(|mark| pattern.contains(mark))
        || pattern.split('\\').skip(1).any(|escaped| escaped.starts_with(|c| matches!(c, '1'..='9')))
}

/// About how many characters and classes a pattern has once its counted repeats are written out.
/// At worst, matching tracks them all at every byte.
pub(super) fn width(pattern: &str) -> usize {
    let (mut outer, mut total, mut last) = (Vec::new(), 0_usize, 0_usize);
    let mut rest = pattern.chars();
    while let Some(next) = rest.next() {
        let repeats = rest.as_str().split_once('}').filter(|_| next == '{');
        let repeats = repeats.and_then(|(counts, after)| {
            Some((
                counts.trim_end_matches([',', ' ']).rsplit(',').next()?.trim().parse::<usize>().ok()?,
                after,
            ))
        });
        last = match (next, repeats) {
            (_, Some((times, after))) => {
                (rest, total) = (after.chars(), total - last);
                last.saturating_mul(times.max(1))
            }
            ('(', _) => {
                outer.push(std::mem::take(&mut total));
                0
            }
            (')', _) => std::mem::replace(&mut total, outer.pop().unwrap_or(0)),
            ('*' | '+' | '?', _) => continue,
            ('\\', _) => rest.next().map_or(0, |_| 1),
            ('[', _) => {
                while rest
                    .next()
                    .is_some_and(|member| member != ']' && (member != '\\' || rest.next().is_some()))
                {
                }
                1
            }
            _ => 1,
        };
        total = total.saturating_add(last);
    }
    outer.into_iter().fold(total, usize::saturating_add)
}

/// What a schema costs to compile and to run.
pub(super) struct Cost {
    /// Subschemas once each `$ref` is expanded.
    pub expansion: usize,
    /// Whether any pattern backtracks.
    pub backtracks: bool,
    /// The largest [`width`] of its patterns.
    pub widest: usize,
    /// The memory that each compiled pattern may take.
    pub pattern_size: usize,
}

/// Also returns each `$ref` that validation may follow.
pub(super) fn check_expansion(root: &Value) -> Result<(Cost, BTreeSet<&str>), String> {
    let mut expansion = Expansion {
        root,
        sizes: HashMap::new(),
        runs: HashMap::new(),
        patterns: HashSet::new(),
        references: BTreeSet::new(),
    };
    let size = expansion.size(root, 1)?.0;
    let patterns = || expansion.patterns.iter().copied();
    // A pattern that backtracks is compiled in pieces, each with its own allowance.
    let pieces = |pattern: &str| {
        1 + if backtracks(pattern) { 2 * pattern.matches(['(', '\\', '|']).count() } else { 0 }
    };
    let share = ALL_PATTERNS_SIZE / patterns().map(pieces).sum::<usize>().max(1).next_power_of_two();
    let cost = Cost {
        expansion: size,
        backtracks: patterns().any(backtracks),
        widest: patterns().map(width).max().unwrap_or(0),
        pattern_size: share.min(MAX_PATTERN_SIZE),
    };
    Ok((cost, expansion.references))
}

type Address = *const Map<String, Value>;

struct Expansion<'a> {
    root: &'a Value,
    /// Each subschema's expanded size and depth.
    sizes: HashMap<Address, (usize, usize)>,
    /// Each subschema's longest run in place, or `None` while it is being measured.
    runs: HashMap<Address, Option<usize>>,
    patterns: HashSet<&'a str>,
    references: BTreeSet<&'a str>,
}

impl<'a> Expansion<'a> {
    fn size(&mut self, schema: &'a Value, depth: usize) -> Result<(usize, usize), String> {
        let Value::Object(object) = schema else { return Ok((1, 1)) };
        let too_deep = || format!("is nested more than {MAX_SCHEMA_DEPTH} levels deep");
        if let Some(known) = self.sizes.get(&(object as Address)) {
            return if depth + known.1 - 1 > MAX_SCHEMA_DEPTH { Err(too_deep()) } else { Ok(*known) };
        }
        if depth > MAX_SCHEMA_DEPTH {
            return Err(too_deep());
        }
        self.check_keywords(object)?;
        self.run(schema, 1)?;
        // A recursive reference finds this, and counts as one.
        self.sizes.insert(object, (1, 1));
        let (mut size, mut below) = (1 + walk::scan_cost(object), 0);
        let repeated = || walk::applied_in_place(self.root, object).chain(object.get("contains"));
        let again = (1..walk::passes(object)).flat_map(|_| repeated());
        let children = walk::applied_in_place(self.root, object).chain(walk::applied_to_parts(object));
        for child in children.chain(again).collect::<Vec<_>>() {
            let (child_size, child_depth) = self.size(child, depth + 1)?;
            (size, below) = (size + child_size, below.max(child_depth));
            if size > MAX_EXPANSION {
                return Err(format!("expands to more than {MAX_EXPANSION} subschemas"));
            }
        }
        self.sizes.insert(object, (size, below + 1));
        Ok((size, below + 1))
    }

    fn run(&mut self, schema: &'a Value, length: usize) -> Result<usize, String> {
        let Value::Object(object) = schema else { return Ok(1) };
        let too_long =
            || format!("applies more than {MAX_IN_PLACE} levels of `$ref` and unions to one value");
        let run = match self.runs.get(&(object as Address)) {
            Some(Some(known)) => *known,
            Some(None) => return Err("has a `$ref` that leads back to itself".into()),
            None if length > MAX_IN_PLACE => return Err(too_long()),
            None => {
                self.runs.insert(object, None);
                let mut children = walk::applied_in_place(self.root, object);
                1 + children
                    .try_fold(0, |longest, child| self.run(child, length + 1).map(|run| run.max(longest)))?
            }
        };
        self.runs.insert(object, Some(run));
        if run > MAX_IN_PLACE { Err(too_long()) } else { Ok(run) }
    }

    fn check_keywords(&mut self, schema: &'a Map<String, Value>) -> Result<(), String> {
        // `localise` has removed these from every subschema, but a `$ref` can point into example data.
        let unseen = ["$id", "id", "$dynamicRef", "$recursiveRef"]
            .iter()
            .any(|key| schema.get(*key).is_some_and(Value::is_string));
        let reference = schema.get("$ref").and_then(Value::as_str);
        if unseen || reference.is_some_and(|reference| super::resolve(self.root, reference).is_none()) {
            return Err("has a `$ref` to something that is not a schema".into());
        }
        self.references.extend(reference);
        let keys = schema.get("patternProperties").and_then(Value::as_object).into_iter().flat_map(Map::keys);
        for pattern in keys.map(String::as_str).chain(schema.get("pattern").and_then(Value::as_str)) {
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
