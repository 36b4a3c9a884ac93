//! Amounts and paths as people type them, in the file and on the command line.

use std::path::{Path, PathBuf};
use std::time::Duration;

/// One page of WebAssembly memory. A smaller bare number was surely meant in another unit.
const PAGE: usize = 64 << 10;

/// A count above zero, such as `10_000_000` or `1e9`.
pub fn parse_fuel(text: &str) -> Result<u64, String> {
    let digits = text.trim().replace('_', "");
    let scientific = || {
        digits
            .parse::<f64>()
            .ok()
            .filter(|number| digits.contains(['e', 'E']) && number.fract() == 0.0 && *number < 1e19)
    };
    let fuel = digits.parse().ok().or_else(|| Some(scientific()? as u64));
    fuel.filter(|fuel| *fuel > 0)
        .ok_or_else(|| format!("`{text}` is not a whole number above zero, such as 10_000_000"))
}

/// A time above zero with its unit, such as `10 s`.
pub fn parse_time(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(&text.trim().to_lowercase()) {
        _ if text.trim().parse::<f64>().is_ok() => {
            Err(format!("`{text}` has no unit: write \"{0}s\" or \"{0}ms\"", text.trim()))
        }
        Ok(Duration::ZERO) => Err("a time limit must be above zero".into()),
        Ok(time) => Ok(time),
        Err(_) => Err(format!("`{text}` is not a time, such as \"30s\" or \"500ms\"")),
    }
}

/// Bytes, or an amount with its unit. `MB` counts in thousands, and `MiB` in 1,024s.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let size = text
        .trim()
        .replace('_', "")
        .parse::<bytesize::ByteSize>()
        .ok()
        .and_then(|size| usize::try_from(size.0).ok());
    // The parser gives the largest number for one that overflows.
    size.filter(|size| *size < usize::MAX)
        .ok_or_else(|| format!("`{text}` is not a size, such as \"256MiB\""))
}

/// A size that can hold an instance.
pub fn parse_memory(text: &str) -> Result<usize, String> {
    match parse_size(text)? {
        bytes if bytes < PAGE => Err(format!(
            "`{text}` is {bytes} bytes, less than one page of 64 KiB: write it with a unit, such as \"256MiB\""
        )),
        bytes => Ok(bytes),
    }
}

/// `path` with a leading `~` replaced by the user's home.
pub fn expand_home(path: &Path) -> PathBuf {
    path.strip_prefix("~")
        .ok()
        .zip(dirs::home_dir())
        .map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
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
    fn ambiguous_amounts_are_refused() {
        assert!(parse_time("30").unwrap_err().contains("no unit"));
        assert!(parse_memory("256").unwrap_err().contains("with a unit"));
        assert!(
            ["1,5GB", "-1", "lots", "", "99EiB", "18446744073709551616"]
                .map(parse_size)
                .iter()
                .all(Result::is_err)
        );
        assert!(["1.000", "1,000", "0", "-1e3", "1e30"].map(parse_fuel).iter().all(Result::is_err));
    }
}
