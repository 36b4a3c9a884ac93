//! The functions that an expression can call, such as `sqrt` and `round`.

use crate::number::Number::{self, Whole};
use crate::number::{Outcome, round_to_15_digits};

type RealFunction = fn(f64) -> f64;

/// The functions that take one number and map directly to an `f64` method.
const REAL_FUNCTIONS: [(&str, RealFunction); 13] = [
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

/// The other functions, as they are shown to the model. [`apply`] implements them.
const OTHER_FUNCTIONS: [&str; 11] = [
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

/// Lists every function, with its parameters where they are not obvious.
pub fn names() -> Vec<&'static str> {
    REAL_FUNCTIONS.iter().map(|(name, _)| *name).chain(OTHER_FUNCTIONS).collect()
}

/// Calls the function `name`.
///
/// # Errors
/// Fails if the function is unknown, the arguments do not suit it, or the result is not finite.
pub fn apply(name: &str, arguments: &[Number]) -> Outcome {
    let sum = || arguments.iter().copied().try_fold(Whole(0), Number::plus);
    match (name, arguments) {
        (_, [x]) if let Some((_, function)) = REAL_FUNCTIONS.iter().find(|(known, _)| *known == name) => {
            Number::real(function(x.to_f64()))
        }
        ("log" | "log10", [x]) => Number::real(x.to_f64().log10()),
        ("log", [x, base]) => Number::real(x.to_f64().log(base.to_f64())),
        ("pow", &[x, y]) => x.power(y),
        ("round" | "floor" | "ceil", &[whole @ Whole(_)]) => Ok(whole),
        ("round", &[x]) => round(x, Whole(0)),
        ("round", &[x, places]) => round(x, places),
        ("floor", [x]) => Number::real(round_to_15_digits(x.to_f64()).floor()),
        ("ceil", [x]) => Number::real(round_to_15_digits(x.to_f64()).ceil()),
        ("abs", &[x]) if x.to_f64() < 0.0 => Whole(0).minus(x),
        ("abs", &[x]) => Ok(x),
        ("gcd", [a, b]) => apply("abs", &[Whole(gcd(a.to_whole()?, b.to_whole()?))]),
        ("min", [first, rest @ ..]) => {
            Ok(rest.iter().fold(*first, |a, &b| if is_less(b, a) { b } else { a }))
        }
        ("max", [first, rest @ ..]) => {
            Ok(rest.iter().fold(*first, |a, &b| if is_less(a, b) { b } else { a }))
        }
        ("sum", _) => sum(),
        ("mean", _) => sum()?.divided_by(Whole(arguments.len() as i128)),
        _ if names().iter().any(|known| known.split('(').next() == Some(name)) => {
            Err(format!("`{name}` does not take {} arguments", arguments.len()))
        }
        _ => Err(format!("unknown function `{name}`; the functions are {}", names().join(", "))),
    }
}

fn is_less(a: Number, b: Number) -> bool {
    match (a, b) {
        (Whole(a), Whole(b)) => a < b,
        _ => a.to_f64() < b.to_f64(),
    }
}

/// Rounds to `places` decimal places, with halves rounded away from zero. It goes by the decimal
/// form of `x`, so 1.005 rounds to 1.01 although the nearest `f64` is slightly below 1.005.
fn round(x: Number, places: Number) -> Outcome {
    let places = places.to_whole()?.clamp(-300, 300) as i32;
    let scale = 10_f64.powi(places);
    let scaled = x.to_f64() * scale;
    if places >= 0 && (matches!(x, Whole(_)) || scaled.abs() >= 1e15) {
        return Ok(x);
    }
    Number::real(round_to_15_digits(scaled).round() / scale)
}

fn gcd(a: i128, b: i128) -> i128 {
    if b == 0 { a } else { gcd(b, a.wrapping_rem(b)) }
}
