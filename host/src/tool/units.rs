//! Parses limits and paths as people type them, by the same rules as the configuration file and the
//! command's flags.
//!
//! ```
//! use toolcrib::{Config, units};
//!
//! let config = Config::new().timeout(units::parse_time("10 s")?).memory(units::parse_memory("64MiB")?);
//! assert!(units::parse_time("10").is_err());
//! # Ok::<(), units::ParseError>(())
//! ```

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// One page of WebAssembly memory. Someone who writes a smaller limit has left out the unit.
const PAGE: usize = 64 << 10;

/// Text that is not a valid amount. Its message quotes the text and says how to write one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParseError {
    text: String,
    cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    NotFuel,
    NotATime,
    TimeWithoutUnit,
    ZeroTime,
    NotASize,
    NotARate,
    LessThanAPage { bytes: usize },
}

impl Cause {
    fn of(self, text: &str) -> ParseError {
        ParseError { text: text.trim().to_owned(), cause: self }
    }
}

impl fmt::Display for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = &self.text;
        match self.cause {
            Cause::NotFuel => write!(f, "`{text}` is not a whole number above zero, such as 10_000_000"),
            Cause::NotATime => write!(f, "`{text}` is not a time, such as \"30s\" or \"500ms\""),
            Cause::TimeWithoutUnit => write!(f, "`{text}` has no unit: write \"{text}s\" or \"{text}ms\""),
            Cause::ZeroTime => write!(f, "a time limit must be above zero"),
            Cause::NotASize => write!(f, "`{text}` is not a size, such as \"256MiB\""),
            Cause::NotARate => {
                write!(f, "`{text}` is not an amount for each period, such as \"60/min\" or \"1e12/day\"")
            }
            Cause::LessThanAPage { bytes } => write!(
                f,
                "`{text}` is {bytes} bytes, less than one page of 64 KiB: write it with a unit, such as \"256MiB\""
            ),
        }
    }
}

impl std::error::Error for ParseError {}

/// Parses an amount of fuel, such as `10_000_000` or `1e9`.
///
/// # Errors
///
/// If `text` is not a whole number above zero.
pub fn parse_fuel(text: &str) -> Result<u64, ParseError> {
    let digits = text.trim().replace('_', "");
    let scientific = || {
        let number = digits.parse::<f64>().ok().filter(|_| digits.contains(['e', 'E']))?;
        (number.fract() == 0.0 && number < 1e19).then_some(number as u64)
    };
    digits.parse().ok().or_else(scientific).filter(|fuel| *fuel > 0).ok_or_else(|| Cause::NotFuel.of(text))
}

/// Parses a time with its unit, such as `10 s` or `500ms`.
///
/// # Errors
///
/// If `text` is not a time, has no unit, or is zero.
pub fn parse_time(text: &str) -> Result<Duration, ParseError> {
    match text.trim().parse::<f64>() {
        Ok(0.0) => return Err(Cause::ZeroTime.of(text)),
        Ok(number) if number.is_finite() && number > 0.0 => return Err(Cause::TimeWithoutUnit.of(text)),
        _ => {}
    }
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        Ok(Duration::ZERO) => Err(Cause::ZeroTime.of(text)),
        Ok(time) => Ok(time),
        Err(_) => Err(Cause::NotATime.of(text)),
    }
}

/// Parses an amount and its period, such as `60/min`, `1e12 per day` or `5/10s`.
pub(crate) fn parse_rate(text: &str) -> Result<(u64, Duration), ParseError> {
    let lower = text.to_lowercase();
    let parse = |(amount, period): (&str, &str)| {
        let count = if period.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
        Some((parse_fuel(amount).ok()?, parse_time(&format!("{count}{}", period.trim())).ok()?))
    };
    let parts = lower.split_once('/').or_else(|| lower.split_once(" per "));
    parts.and_then(parse).ok_or_else(|| Cause::NotARate.of(text))
}

/// Parses a number of bytes, with or without a unit.
pub(crate) fn parse_size(text: &str) -> Result<usize, ParseError> {
    let size = text.trim().replace('_', "").parse::<bytesize::ByteSize>().ok();
    // bytesize saturates on overflow, so the largest number means that the size was too large.
    size.and_then(|size| usize::try_from(size.0).ok())
        .filter(|bytes| *bytes < usize::MAX)
        .ok_or_else(|| Cause::NotASize.of(text))
}

/// Parses a memory limit, such as `256MiB`, and returns it in bytes. A `KB` is 1,000 bytes and a
/// `KiB` is 1,024.
///
/// # Errors
///
/// If `text` is not a size, or is less than the 64 KiB of one WebAssembly page.
pub fn parse_memory(text: &str) -> Result<usize, ParseError> {
    match parse_size(text)? {
        bytes if bytes < PAGE => Err(Cause::LessThanAPage { bytes }.of(text)),
        bytes => Ok(bytes),
    }
}

/// Replaces a leading `~` with the user's home directory, if the user has one.
pub fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_people_type_them() {
        assert_eq!(
            ["10 s", "10s", "10 Seconds", "10000ms"].map(parse_time),
            [const { Ok(Duration::from_secs(10)) }; 4]
        );
        assert_eq!(
            ["256MiB", "256 mib", "256mb", "1_000"].map(parse_size),
            [Ok(256 << 20), Ok(256 << 20), Ok(256_000_000), Ok(1000)]
        );
        assert_eq!(["1_000", " 1000", "1e3"].map(parse_fuel), [const { Ok(1000) }; 3]);
    }

    #[test]
    fn a_rate_needs_an_amount_and_a_period() {
        for rate in ["60/min", "60 / Minute", "60 per minute", "6e1/60s", "60/1m"] {
            assert_eq!(parse_rate(rate), Ok((60, Duration::from_secs(60))), "{rate}");
        }
        for rate in ["60", "60/", "/min", "0/min", "60/0s", "60/10", "1,000/day", "1.5/s"] {
            assert_eq!(parse_rate(rate), Err(Cause::NotARate.of(rate)));
        }
    }

    #[test]
    fn ambiguous_amounts_are_refused() {
        assert_eq!(parse_time("30").unwrap_err().cause, Cause::TimeWithoutUnit);
        assert_eq!(["0s", "0"].map(|time| parse_time(time).unwrap_err().cause), [Cause::ZeroTime; 2]);
        assert_eq!(
            ["inf", "nan", "-1"].map(|time| parse_time(time).unwrap_err().cause),
            [Cause::NotATime; 3]
        );
        assert_eq!(parse_memory("256").unwrap_err().cause, Cause::LessThanAPage { bytes: 256 });
        for size in ["1,5GB", "-1", "lots", "", "99EiB", "18446744073709551616"] {
            assert_eq!(parse_size(size), Err(Cause::NotASize.of(size)));
        }
        for fuel in ["1.000", "1,000", "0", "-1e3", "1e30"] {
            assert_eq!(parse_fuel(fuel), Err(Cause::NotFuel.of(fuel)));
        }
    }
}
