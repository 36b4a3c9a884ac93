//! Arithmetic that stays exact for as long as it can.

use std::fmt;

use Number::{Real, Whole};

pub type Outcome = Result<Number, String>;

#[derive(Clone, Copy)]
pub enum Number {
    Whole(i128),
    /// Always finite.
    Real(f64),
}

impl Number {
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

    pub fn to_whole(self) -> Result<i128, String> {
        match self {
            Whole(value) => Ok(value),
            Real(value) if value.fract() == 0.0 && value.abs() < 1e15 => Ok(value as i128),
            Real(_) => Err(format!("{self} is not an exact whole number")),
        }
    }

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

    fn as_divisor(self) -> Outcome {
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

    pub fn over(self, other: Number) -> Outcome {
        self.combine(other.as_divisor()?, |a, b| (a.checked_rem(b)? == 0).then(|| a / b), |a, b| a / b)
    }

    pub fn modulo(self, other: Number) -> Outcome {
        self.combine(other.as_divisor()?, i128::checked_rem_euclid, f64::rem_euclid)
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

/// Rounds to 15 digits, which an `f64` always holds, so that 0.1 + 0.2 is 0.3.
pub fn without_noise(value: f64) -> f64 {
    format!("{value:.14e}").parse().ok().filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value)
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Whole(value) => write!(f, "{value}"),
            Real(0.0) => f.write_str("0"),
            Real(value) if (1e-6..1e15).contains(&value.abs()) => write!(f, "{}", without_noise(value)),
            Real(value) => write!(f, "{:e}", without_noise(value)),
        }
    }
}
