//! Reads the escapes of JSON, JavaScript, URLs and HTML, so that a secret is found in any mix of them.

/// How many times a text may have been escaped, as JSON inside a URL inside JSON is.
pub(super) const MAX_DEPTH: usize = 3;
/// The most bytes that one character of a secret is expected to take.
pub(super) const MAX_LENGTH: usize = 64;

/// What the start of a text stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Unit {
    bytes: [u8; 4],
    count: usize,
    /// How much of the text it takes.
    pub length: usize,
}

impl Unit {
    fn byte(byte: u8, length: usize) -> Unit {
        Unit { bytes: [byte, 0, 0, 0], count: 1, length }
    }

    fn char(code: u32, length: usize) -> Option<Unit> {
        let mut bytes = [0; 4];
        let count = char::from_u32(code)?.encode_utf8(&mut bytes).len();
        Some(Unit { bytes, count, length })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.count]
    }
}

pub(super) fn starts_escape(byte: u8) -> bool {
    matches!(byte, b'\\' | b'%' | b'&' | b'+')
}

/// Reads the start of `text`, and undoes up to `depth` layers of escapes.
pub(super) fn read(text: &[u8], depth: usize) -> Option<Unit> {
    let first = *text.first()?;
    if depth == 0 || !starts_escape(first) {
        return Some(Unit::byte(first, 1));
    }
    let lead = read(text, depth - 1)?;
    let mut rest = Rest { text, depth: depth - 1, length: lead.length };
    let escaped = match lead.bytes() {
        b"\\" => rest.after_backslash(),
        b"%" => rest.hex(2).map(|byte| Unit::byte(byte as u8, rest.length)),
        b"&" => rest.entity(),
        b"+" => Some(Unit::byte(b' ', lead.length)),
        _ => None,
    };
    escaped.or(Some(lead))
}

/// The characters of an escape after its first, which may themselves be escaped.
struct Rest<'a> {
    text: &'a [u8],
    depth: usize,
    length: usize,
}

impl Rest<'_> {
    fn next(&mut self) -> Option<u8> {
        let unit = read(&self.text[self.length..], self.depth).filter(|unit| unit.count == 1)?;
        self.length += unit.length;
        Some(unit.bytes[0])
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        (0..digits).try_fold(0, |number, _| Some(number << 4 | char::from(self.next()?).to_digit(16)?))
    }

    fn after_backslash(&mut self) -> Option<Unit> {
        let code = match self.next()? {
            b'u' => match self.hex(4)? {
                high @ 0xd800..0xdc00 if [self.next()?, self.next()?] == *b"\\u" => {
                    0x10000 + ((high - 0xd800) << 10) + self.hex(4)?.checked_sub(0xdc00)?
                }
                code => code,
            },
            b'x' => self.hex(2)?,
            other if other.is_ascii_punctuation() => other.into(),
            _ => return None,
        };
        Unit::char(code, self.length)
    }

    fn entity(&mut self) -> Option<Unit> {
        let (mut name, mut count) = ([0; 9], 0);
        loop {
            match self.next()? {
                b';' => break,
                byte if byte == b'#' || byte.is_ascii_alphanumeric() => {
                    *name.get_mut(count)? = byte.to_ascii_lowercase()
                }
                _ => return None,
            }
            count += 1;
        }
        let number = |digits, radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
        let code = match &name[..count] {
            [b'#', b'x', digits @ ..] => number(digits, 16)?,
            [b'#', digits @ ..] => number(digits, 10)?,
            b"amp" => '&'.into(),
            b"lt" => '<'.into(),
            b"gt" => '>'.into(),
            b"quot" => '"'.into(),
            b"apos" => '\''.into(),
            _ => return None,
        };
        Unit::char(code, self.length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_escape_is_read_whole_at_its_own_depth() {
        for (text, depth, meaning) in [
            (r"\u002B", 1, "+"),
            (r"\ud83d\uDE00", 1, "😀"),
            (r"\/", 1, "/"),
            ("%2b", 1, "+"),
            ("&#x2B;", 1, "+"),
            (r"\\\/", 2, "/"),
            ("%252B", 2, "+"),
            (r"\u0026quot;", 2, "\""),
            ("%5C%5Cu002B", 3, "+"),
        ] {
            let unit = read(text.as_bytes(), depth).unwrap();
            assert_eq!((unit.bytes(), unit.length), (meaning.as_bytes(), text.len()), "{text}");
        }
    }

    #[test]
    fn a_broken_escape_is_its_first_byte() {
        for text in [r"\", r"\u00", r"\ud800\u0041", "%2", "%zz", "&amp", "&#99999999;", "&#43 "] {
            assert_eq!(read(text.as_bytes(), 1), Some(Unit::byte(text.as_bytes()[0], 1)), "{text}");
        }
    }
}
