//! Arithmetic that uses exact integers where it can, and floating point otherwise.

use std::fmt;

use Number::{Real, Whole};

/// A number, or an error message for the model.
pub type Outcome = Result<Number, String>;

/// A value in an expression. An operation fails if its result is undefined or is not finite.
#[derive(Clone, Copy)]
pub enum Number {
    Whole(i128),
    /// Always finite.
    Real(f64),
}

impl Number {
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

    pub fn to_f64(self) -> f64 {
        match self {
            Whole(value) => value as f64,
            Real(value) => value,
        }
    }

    /// Converts to an integer.
    ///
    /// # Errors
    /// Fails for a `Real` that has a fraction, or is too large for all its digits to be exact.
    pub fn to_whole(self) -> Result<i128, String> {
        match self {
            Whole(value) => Ok(value),
            Real(value) if value.fract() == 0.0 && value.abs() < 1e15 => Ok(value as i128),
            Real(_) => Err(format!("{self} is not an exact whole number")),
        }
    }

    /// Applies `exact` if both numbers are whole and it gives a result, and `rounded` otherwise.
    fn combine(
        self,
        other: Number,
        exact: fn(i128, i128) -> Option<i128>,
        rounded: fn(f64, f64) -> f64,
    ) -> Outcome {
        match (self, other) {
            (Whole(a), Whole(b)) if let Some(value) = exact(a, b) => Ok(Whole(value)),
            _ => Number::real(rounded(self.to_f64(), other.to_f64())),
        }
    }

    fn require_nonzero(self) -> Outcome {
        if self.to_f64() == 0.0 { Err("division by zero".to_owned()) } else { Ok(self) }
    }

    pub fn plus(self, other: Number) -> Outcome {
        self.combine(other, i128::checked_add, |a, b| a + b)
    }

    pub fn minus(self, other: Number) -> Outcome {
        self.combine(other, i128::checked_sub, |a, b| a - b)
    }

    pub fn times(self, other: Number) -> Outcome {
        self.combine(other, i128::checked_mul, |a, b| a * b)
    }

    pub fn divided_by(self, other: Number) -> Outcome {
        self.combine(other.require_nonzero()?, |a, b| (a.checked_rem(b)? == 0).then(|| a / b), |a, b| a / b)
    }

    pub fn modulo(self, other: Number) -> Outcome {
        self.combine(other.require_nonzero()?, i128::checked_rem_euclid, f64::rem_euclid)
    }

    pub fn power(self, other: Number) -> Outcome {
        self.combine(other, |a, b| a.checked_pow(b.try_into().ok()?), f64::powf)
    }

    pub fn factorial(self) -> Outcome {
        match self.to_whole()? {
            ..0 => Err("a negative number has no factorial".to_owned()),
            last => (2..=last).map(Whole).try_fold(Whole(1), Number::times),
        }
    }
}

/// Rounds to the 15 significant digits that an `f64` always preserves. This hides floating-point
/// error, so that 0.1 + 0.2 is 0.3.
pub fn round_to_15_digits(value: f64) -> f64 {
    format!("{value:.14e}").parse().ok().filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value)
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Whole(value) => write!(f, "{value}"),
            Real(0.0) => f.write_str("0"),
            Real(value) if (1e-6..1e15).contains(&value.abs()) => write!(f, "{}", round_to_15_digits(value)),
            Real(value) => write!(f, "{:e}", round_to_15_digits(value)),
        }
    }
}
