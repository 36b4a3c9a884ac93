//! Mutates JSON so that it stays valid JSON. Few random changes to its bytes would get past the parser.

use std::sync::LazyLock;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

static MEMBERS: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_str(include_str!("../members.json")).unwrap());

pub fn json(input: &[u8], group: &str, seed: u32) -> Option<Vec<u8>> {
    let mut root: Value = serde_json::from_slice(input).ok()?;
    let random = &mut SmallRng::seed_from_u64(seed.into());
    let group = if random.random_ratio(1, 4) { "values" } else { group };
    let donor = MEMBERS[group].as_array()?.choose(random)?.as_object()?;
    let (key, member) = donor.iter().nth(random.random_range(..donor.len()))?;
    let copy = part(&mut root, random).clone();
    match (random.random_range(0..10), part(&mut root, random)) {
        (0, target) => *target = copy,
        (1, target) => *target = target.to_string().into(),
        (2, target) => *target = json!({key: target}),
        (3, Value::Object(fields)) => fields.retain(|_, _| random.random_ratio(2, 3)),
        (3, Value::Array(items)) => drop(items.pop()),
        (4, Value::Object(fields)) => drop(fields.insert(key.clone(), copy)),
        (_, Value::Object(fields)) => drop(fields.insert(key.clone(), member.clone())),
        (_, Value::Array(items)) => items.push(copy),
        (_, target) => *target = member.clone(),
    }
    serde_json::to_vec(&root).ok()
}

fn part<'a>(value: &'a mut Value, random: &mut SmallRng) -> &'a mut Value {
    let count =
        value.as_array().map(Vec::len).or(value.as_object().map(|fields| fields.len())).unwrap_or_default();
    if count == 0 || random.random_ratio(1, 4) {
        return value;
    }
    let place = random.random_range(..count);
    match value {
        Value::Array(items) => part(&mut items[place], random),
        Value::Object(fields) => part(fields.values_mut().nth(place).unwrap(), random),
        scalar => scalar,
    }
}
