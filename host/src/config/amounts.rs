//! Deserializers for the amounts in a configuration, such as times, sizes and rates.

use std::time::Duration;

use serde::Deserialize;
use serde::de::{self, Deserializer};
use serde_json::Value;

use crate::admission::Rate;
use crate::registry::roles::Limit;
use crate::tool::{text, units};

/// Reads an amount, which may be written as a string or a number.
fn amount<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: impl FnOnce(&str) -> Result<T, units::ParseError>,
) -> Result<T, D::Error> {
    let text = match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        Value::Number(number) => number.to_string().trim_end_matches(".0").to_owned(),
        other => {
            return Err(de::Error::custom(format_args!(
                "found {}, but expected an amount",
                text::type_of(&other)
            )));
        }
    };
    parse(&text).map_err(|error| {
        de::Error::custom(error.to_string().replace(text.trim(), &text::without_secrets(text.trim())))
    })
}

fn limit<'de, D: Deserializer<'de>, T>(
    deserializer: D,
    parse: impl FnOnce(&str) -> Result<T, units::ParseError>,
) -> Result<Limit<T>, D::Error> {
    amount(deserializer, |text| match text.trim().eq_ignore_ascii_case("unlimited") {
        true => Ok(Limit::Unlimited),
        false => parse(text).map(Limit::AtMost),
    })
}

pub(super) fn rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Limit<Rate>, D::Error> {
    limit(deserializer, |text| units::parse_rate(text).map(|(amount, period)| Rate { amount, period }))
}

pub(super) fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Limit<usize>, D::Error> {
    limit(deserializer, |text| units::parse_fuel(text).map(|count| count.try_into().unwrap_or(usize::MAX)))
}

macro_rules! amounts {
    ($($name:ident: $type:ty = $parse:path;)*) => {$(
        pub(super) fn $name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<$type>, D::Error> {
            amount(deserializer, $parse).map(Some)
        }
    )*};
}

amounts! {
    fuel: u64 = units::parse_fuel;
    time: Duration = units::parse_time;
    memory: usize = units::parse_memory;
    size: usize = units::parse_size;
}
