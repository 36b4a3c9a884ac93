//! The place at which a listing or a search stopped, and its form in the `resume` argument.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use toolcrib_sdk::Result;

/// What is escaped in a path, so that a model can copy the text into JSON unchanged.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// The first thing that was not reported. It holds names, not counts, so it outlives changes to other files.
#[derive(Clone, Default)]
pub struct Position {
    /// The index of the folder at which the walk started.
    pub start: usize,
    /// The path from there, with a slash before each name. A slash at the end means inside that folder.
    pub path: String,
    /// In a search, the offset and first line of the window, and the first line that was not reported.
    pub within_file: [u64; 3],
    /// In a sorted listing, the size or time, and the path, before which everything was reported.
    pub rank: Option<(u64, String)>,
}

impl Position {
    pub fn from_argument(resume: Option<&str>) -> Result<Position> {
        match resume {
            None | Some("") => Ok(Position::default()),
            Some(text) => Position::parse(text)
                .ok_or_else(|| "`resume` is not valid; copy it from the last result".into()),
        }
    }

    fn parse(text: &str) -> Option<Position> {
        let unescape = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
        let fields: Vec<_> = text.split(':').collect();
        let [start, path, offset, first_line, next_line, ref rank @ ..] = fields[..] else { return None };
        Some(Position {
            start: start.parse().ok()?,
            path: unescape(path).filter(|path| path.is_empty() || path.starts_with('/'))?,
            within_file: [offset.parse().ok()?, first_line.parse().ok()?, next_line.parse().ok()?],
            rank: match rank {
                [] => None,
                [value, path] => Some((value.parse().ok()?, unescape(path)?)),
                _ => return None,
            },
        })
        .filter(|position| position.within_file.iter().all(|&number| number < 1 << 60))
    }
}

impl fmt::Display for Position {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let [offset, first_line, next_line] = self.within_file;
        let path = utf8_percent_encode(&self.path, ESCAPED);
        write!(formatter, "{}:{path}:{offset}:{first_line}:{next_line}", self.start)?;
        if let Some((value, path)) = &self.rank {
            write!(formatter, ":{value}:{}", utf8_percent_encode(path, ESCAPED))?;
        }
        Ok(())
    }
}
