//! Notices a comma among a function's arguments that may be part of a number, as in `sum(1,234.50, 2)`.

/// The kinds of comma that one call has had so far.
#[derive(Default)]
pub struct Commas {
    /// The first two numbers with only a comma between them.
    tight: Option<String>,
    has_spaced: bool,
}

impl Commas {
    /// Takes the text on each side of the call's next comma.
    ///
    /// # Errors
    /// Fails if a comma between digits looks unlike a separator: the call's others have a space after them,
    /// or it comes before digits such as `000`, `05` or `234.50`.
    pub fn check(&mut self, before: &str, after: &str) -> Result<(), String> {
        let is_in_number = |c: char| c.is_ascii_digit() || c == '.';
        let left = &before[before.trim_end_matches(is_in_number).len()..];
        let right = &after[..after.len() - after.trim_start_matches(is_in_number).len()];
        self.has_spaced |= after.starts_with(char::is_whitespace);
        let mut is_doubtful = self.has_spaced;
        if !left.is_empty() && !right.is_empty() {
            let (whole, fraction) = right.split_once('.').unwrap_or((right, ""));
            let follows_thousands = left.len() <= 3 && !left.contains('.') && whole.len() == 3;
            is_doubtful |=
                whole.len() > 1 && whole.starts_with('0') || follows_thousands && !fraction.is_empty();
            if is_doubtful || self.tight.is_none() {
                self.tight = Some(format!("{left},{right}"));
            }
        }
        match &self.tight {
            Some(pair) if is_doubtful => Err(format!(
                "`{pair}` may be one number or two: write numbers without commas, and put a space after each \
                 comma between arguments"
            )),
            _ => Ok(()),
        }
    }
}
