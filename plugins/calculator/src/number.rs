//! Arithmetic that uses exact fractions where it can, and floating point otherwise.

use std::fmt;

use Number::{Exact, Real};
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Pow, Signed, ToPrimitive, Zero};

/// The maximum number of digits in an exact number's numerator or denominator. It bounds each operation's time.
pub const MAX_DIGITS: usize = 1000;
/// The number of bits that holds [`MAX_DIGITS`] digits.
const MAX_BITS: u64 = 3322;
/// A fraction is shown in full if it ends within this many decimal places.
const MAX_PLACES: u32 = 40;

/// A number, or an error message for the model.
pub type Outcome = Result<Number, String>;

/// A value in an expression. An operation fails if its result is undefined or is not finite.
#[derive(Clone)]
pub enum Number {
    Exact(BigRational),
    /// Always finite.
    Real(f64),
}

impl Number {
    pub fn whole(value: impl Into<BigInt>) -> Number {
        Exact(BigRational::from_integer(value.into()))
    }

    /// Wraps a fraction, or its floating-point value if it has too many digits.
    ///
    /// # Errors
    /// Fails if that value is out of range.
    pub fn exact(value: BigRational) -> Outcome {
        if bits(&value) <= MAX_BITS { Ok(Exact(value)) } else { Number::real(Exact(value).to_f64()?) }
    }

    /// Wraps a floating-point value.
    ///
    /// # Errors
    /// Fails if `value` is NaN or infinite.
    pub fn real(value: f64) -> Outcome {
        match value {
            _ if value.is_nan() => Err("the result is not a real number".to_owned()),
            _ if value.is_infinite() => Err("the result is infinite or too large".to_owned()),
            _ => Ok(Real(value)),
        }
    }

    /// # Errors
    /// Fails for a number that would become infinite, or zero.
    pub fn to_f64(&self) -> Result<f64, String> {
        match self {
            Exact(value) => (value.to_f64().filter(|real| real.is_normal() || value.is_zero()))
                .ok_or_else(|| "a number is too large or too small".to_owned()),
            Real(value) => Ok(*value),
        }
    }

    /// The value as a fraction. A `Real` gives the 15 digits that are shown for it.
    pub fn to_fraction(&self) -> BigRational {
        match self {
            Exact(value) => value.clone(),
            Real(value) => {
                let text = format!("{value:.14e}").replace('.', "");
                let (digits, exponent) = text.split_once('e').unwrap_or_default();
                power_of_ten(exponent.parse().unwrap_or(0) - 14)
                    * digits.parse::<BigInt>().unwrap_or_default()
            }
        }
    }

    /// Converts to an integer.
    ///
    /// # Errors
    /// Fails for a fraction, and for a `Real` that is too large for all its digits to be exact.
    pub fn to_whole(&self) -> Result<BigInt, String> {
        match self.to_fraction() {
            value if value.is_integer() && self.has_exact_units() => Ok(value.to_integer()),
            _ => Err(format!("{self} is not an exact whole number")),
        }
    }

    /// Whether all the digits before the point are known.
    pub fn has_exact_units(&self) -> bool {
        !matches!(self, Real(value) if value.abs() >= 1e15)
    }

    /// Applies `exact` if both numbers are exact, and `rounded` otherwise.
    fn combine(
        self,
        other: Number,
        exact: fn(BigRational, BigRational) -> BigRational,
        rounded: fn(f64, f64) -> f64,
    ) -> Outcome {
        match (self, other) {
            (Exact(a), Exact(b)) => Number::exact(exact(a, b)),
            (a, b) => Number::real(rounded(a.to_f64()?, b.to_f64()?)),
        }
    }

    fn require_nonzero(self) -> Outcome {
        if self.to_fraction().is_zero() { Err("division by zero".to_owned()) } else { Ok(self) }
    }

    pub fn plus(self, other: Number) -> Outcome {
        self.combine(other, |a, b| a + b, |a, b| a + b)
    }

    pub fn minus(self, other: Number) -> Outcome {
        self.combine(other, |a, b| a - b, |a, b| a - b)
    }

    pub fn times(self, other: Number) -> Outcome {
        self.combine(other, |a, b| a * b, |a, b| a * b)
    }

    pub fn divided_by(self, other: Number) -> Outcome {
        self.combine(other.require_nonzero()?, |a, b| a / b, |a, b| a / b)
    }

    /// The remainder, which is never negative.
    pub fn modulo(self, other: Number) -> Outcome {
        if !self.has_exact_units() {
            return Err(format!("{self} is rounded, so its remainder is unknown"));
        }
        self.combine(other.require_nonzero()?, |a, b| &a - (&a / b.abs()).floor() * b.abs(), f64::rem_euclid)
    }

    pub fn power(self, other: Number) -> Outcome {
        if let (Exact(base), Exact(exponent)) = (&self, &other)
            && let Some(exponent) = exponent.to_i32().filter(|_| exponent.is_integer() && !base.is_zero())
            && (bits(base) - 1) * u64::from(exponent.unsigned_abs()) <= MAX_BITS
        {
            return Number::exact(base.pow(exponent));
        }
        match (self.to_f64()?, other.to_f64()?) {
            (base, exponent) if base != 0.0 && base.powf(exponent) == 0.0 => {
                Err("the result is too small".to_owned())
            }
            (base, exponent) => Number::real(base.powf(exponent)),
        }
    }

    pub fn factorial(self) -> Outcome {
        match self.to_whole()? {
            last if last.is_negative() => Err("a negative number has no factorial".to_owned()),
            last => (2..=last.to_u32().unwrap_or(u32::MAX))
                .map(Number::whole)
                .try_fold(Number::whole(1), Number::times),
        }
    }
}

pub fn power_of_ten(exponent: i32) -> BigRational {
    BigRational::from_integer(10.into()).pow(exponent)
}

fn bits(value: &BigRational) -> u64 {
    value.numer().bits().max(value.denom().bits())
}

/// Shows an exact number in full if its decimal places end soon enough, and any other with 15 digits.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.to_fraction();
        if value.is_zero() {
            return f.write_str("0");
        }
        let size = value.abs();
        let in_full = matches!(self, Exact(_)) && (&size * power_of_ten(MAX_PLACES as i32)).is_integer();
        // The power of ten of the first digit.
        let mut exponent = size.numer().to_string().len() as i32 - size.denom().to_string().len() as i32;
        exponent -= i32::from(size < power_of_ten(exponent));
        let places = if in_full { MAX_PLACES as i32 } else { 14 - exponent };
        let digits = (size * power_of_ten(places)).round().to_integer().to_string();
        // Rounding may have added a digit.
        let exponent = digits.len() as i32 - places - 1;

        let is_plain = exponent >= -6 && (in_full || exponent < 15);
        let padded = "0".repeat(if is_plain { (-exponent).max(0) as usize } else { 0 }) + &digits;
        let (whole, fraction) = padded.split_at(if is_plain { exponent.max(0) as usize + 1 } else { 1 });
        let fraction = fraction.trim_end_matches('0');
        let (sign, point) =
            (if value.is_negative() { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
        write!(f, "{sign}{whole}{point}{fraction}")?;
        if is_plain { Ok(()) } else { write!(f, "e{exponent}") }
    }
}
