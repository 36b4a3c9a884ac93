//! The named functions.

use crate::number::Number::{self, Whole};
use crate::number::{Outcome, without_noise};

type RealFunction = fn(f64) -> f64;

const REAL: [(&str, RealFunction); 13] = [
    ("sqrt", f64::sqrt),
    ("cbrt", f64::cbrt),
    ("exp", f64::exp),
    ("ln", f64::ln),
    ("log2", f64::log2),
    ("sin", f64::sin),
    ("cos", f64::cos),
    ("tan", f64::tan),
    ("asin", f64::asin),
    ("acos", f64::acos),
    ("atan", f64::atan),
    ("radians", f64::to_radians),
    ("degrees", f64::to_degrees),
];

const OTHERS: [&str; 11] = [
    "log(x, base = 10)",
    "pow(x, y)",
    "round(x, places = 0)",
    "floor",
    "ceil",
    "abs",
    "gcd(a, b)",
    "min(…)",
    "max(…)",
    "sum(…)",
    "mean(…)",
];

pub fn names() -> Vec<&'static str> {
    REAL.iter().map(|(name, _)| *name).chain(OTHERS).collect()
}

pub fn apply(name: &str, arguments: &[Number]) -> Outcome {
    let sum = || arguments.iter().copied().try_fold(Whole(0), Number::plus);
    match (name, arguments) {
        (_, [x]) if let Some((_, function)) = REAL.iter().find(|(known, _)| *known == name) => {
            Number::real(function(x.to_f64()))
        }
        ("log" | "log10", [x]) => Number::real(x.to_f64().log10()),
        ("log", [x, base]) => Number::real(x.to_f64().log(base.to_f64())),
        ("pow", &[x, y]) => x.power(y),
        ("round" | "floor" | "ceil", &[whole @ Whole(_)]) => Ok(whole),
        ("round", &[x]) => round(x, Whole(0)),
        ("round", &[x, places]) => round(x, places),
        ("floor", [x]) => Number::real(without_noise(x.to_f64()).floor()),
        ("ceil", [x]) => Number::real(without_noise(x.to_f64()).ceil()),
        ("abs", &[x]) if x.to_f64() < 0.0 => Whole(0).minus(x),
        ("abs", &[x]) => Ok(x),
        ("gcd", [a, b]) => apply("abs", &[Whole(gcd(a.to_whole()?, b.to_whole()?))]),
        ("min", [first, rest @ ..]) => Ok(rest.iter().fold(*first, |a, &b| if less(b, a) { b } else { a })),
        ("max", [first, rest @ ..]) => Ok(rest.iter().fold(*first, |a, &b| if less(a, b) { b } else { a })),
        ("sum", _) => sum(),
        ("mean", _) => sum()?.over(Whole(arguments.len() as i128)),
        _ if names().iter().any(|known| known.split('(').next() == Some(name)) => {
            Err(format!("`{name}` does not take {} arguments", arguments.len()))
        }
        _ => Err(format!("unknown function `{name}`; there are {}", names().join(", "))),
    }
}

fn less(a: Number, b: Number) -> bool {
    match (a, b) {
        (Whole(a), Whole(b)) => a < b,
        _ => a.to_f64() < b.to_f64(),
    }
}

/// Halves go away from zero, as they are written in decimal: 1.005 rounds to 1.01.
fn round(x: Number, places: Number) -> Outcome {
    let places = places.to_whole()?.clamp(-300, 300) as i32;
    let scale = 10_f64.powi(places);
    let scaled = x.to_f64() * scale;
    if places >= 0 && (matches!(x, Whole(_)) || scaled.abs() >= 1e15) {
        return Ok(x);
    }
    Number::real(without_noise(scaled).round() / scale)
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a.wrapping_rem(b)) }
}
