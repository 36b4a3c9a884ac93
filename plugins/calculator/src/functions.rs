//! The functions that an expression can call, such as `sqrt` and `round`.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, ToPrimitive, Zero};

use crate::number::{MAX_DIGITS, Number, Outcome, power_of_ten};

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
    let sum = || arguments.iter().cloned().try_fold(Number::whole(0), Number::plus);
    match (name, arguments) {
        (_, [x]) if let Some((_, function)) = REAL_FUNCTIONS.iter().find(|(known, _)| *known == name) => {
            Number::real(function(x.to_f64()?))
        }
        ("log" | "log10", [x]) => Number::real(x.to_f64()?.log10()),
        ("log", [x, base]) => Number::real(x.to_f64()?.log(base.to_f64()?)),
        ("pow", [x, y]) => x.clone().power(y.clone()),
        ("round", [x]) => round(x, 0, BigRational::round),
        ("round", [x, places]) => {
            let places =
                places.to_whole()?.to_i32().filter(|places| places.unsigned_abs() as usize <= MAX_DIGITS);
            round(x, places.ok_or(format!("`round` takes at most {MAX_DIGITS} places"))?, BigRational::round)
        }
        ("floor", [x]) => round(x, 0, BigRational::floor),
        ("ceil", [x]) => round(x, 0, BigRational::ceil),
        ("abs", [x]) if x.to_fraction().is_negative() => Number::whole(0).minus(x.clone()),
        ("abs", [x]) => Ok(x.clone()),
        ("gcd", [a, b]) => Ok(Number::whole(gcd(a.to_whole()?, b.to_whole()?))),
        ("min", _) if let Some(least) = arguments.iter().min_by_key(|x| x.to_fraction()) => Ok(least.clone()),
        ("max", _) if let Some(most) = arguments.iter().max_by_key(|x| x.to_fraction()) => Ok(most.clone()),
        ("sum", _) => sum(),
        ("mean", _) => sum()?.divided_by(Number::whole(arguments.len())),
        _ if names().iter().any(|known| known.split('(').next() == Some(name)) => {
            Err(format!("`{name}` does not take {} arguments", arguments.len()))
        }
        _ => Err(format!("unknown function `{name}`; the functions are {}", names().join(", "))),
    }
}

/// Rounds to `places` decimal places, in the direction that `to_integer` has.
fn round(x: &Number, places: i32, to_integer: fn(&BigRational) -> BigRational) -> Outcome {
    let scale = power_of_ten(places);
    let rounded = Number::exact(to_integer(&(x.to_fraction() * &scale)) / scale)?;
    // The zeros after a large `Real`'s 15 digits must not pass for exact digits.
    if x.has_exact_units() { Ok(rounded) } else { Number::real(rounded.to_f64()?) }
}

fn gcd(mut a: BigInt, mut b: BigInt) -> BigInt {
    while !b.is_zero() {
        (a, b) = (b.clone(), a % b);
    }
    a.abs()
}
