//! The paths that a directory grant excludes, matched one name at a time.

use std::fmt;
use std::sync::{Arc, Mutex};

use unicode_normalization::UnicodeNormalization;
use wildmatch::WildMatch;

/// The maximum number of patterns in one grant, and of bytes in each. Every name on every path is
/// compared with them.
const MAX_PATTERNS: usize = 256;
const MAX_PATTERN_BYTES: usize = 256;

#[derive(Clone)]
enum Step {
    /// `**`, which matches any number of directories.
    AnyDepth,
    Name(WildMatch),
    /// The end of a pattern.
    Excluded,
}

/// The patterns of one grant.
#[derive(Default)]
pub(super) struct Exclusions {
    pub patterns: Vec<String>,
    /// The steps of every pattern, one pattern after another.
    steps: Vec<Step>,
    /// Held while a rename is checked and made, so that another call cannot put a directory in a file's place.
    pub renaming: Mutex<()>,
}

impl Exclusions {
    /// These patterns and one more.
    pub fn with(&self, pattern: &str) -> Result<Exclusions, String> {
        if self.patterns.len() == MAX_PATTERNS {
            return Err(format!("a directory can have at most {MAX_PATTERNS} patterns"));
        }
        Ok(Exclusions {
            patterns: [&self.patterns[..], &[pattern.to_owned()]].concat(),
            steps: [self.steps.clone(), parse(pattern)?].concat(),
            renaming: Mutex::default(),
        })
    }

    /// The position of the granted directory itself, unless nothing is excluded.
    pub fn start(self: &Arc<Self>) -> Option<Position> {
        let is_first = |index: &usize| *index == 0 || matches!(self.steps[index - 1], Step::Excluded);
        (!self.steps.is_empty()).then(|| Position::new(self, (0..self.steps.len()).filter(is_first)))
    }
}

impl PartialEq for Exclusions {
    fn eq(&self, other: &Exclusions) -> bool {
        self.patterns == other.patterns
    }
}

impl Eq for Exclusions {}

impl fmt::Debug for Exclusions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.patterns.fmt(f)
    }
}

/// How far each pattern has matched on the way to a directory, which decides what is excluded inside it.
#[derive(Clone)]
pub(super) struct Position {
    pub exclusions: Arc<Exclusions>,
    /// The indexes of the steps that the next name is compared with, in order.
    next: Vec<usize>,
}

impl Position {
    fn new(exclusions: &Arc<Exclusions>, reached: impl Iterator<Item = usize>) -> Position {
        let mut next = Vec::new();
        for index in reached {
            next.push(index);
            if matches!(exclusions.steps[index], Step::AnyDepth) {
                next.push(index + 1);
            }
        }
        next.sort_unstable();
        next.dedup();
        Position { exclusions: exclusions.clone(), next }
    }

    /// The position inside the entry `name`, or `None` if that entry is excluded.
    pub fn enter(&self, name: &str) -> Option<Position> {
        if cfg!(windows) && is_windows_alias(name) {
            return None;
        }
        let (name, steps) = (fold(name), &self.exclusions.steps);
        let reached = self.next.iter().filter_map(|&index| match &steps[index] {
            Step::AnyDepth => Some(index),
            Step::Name(pattern) if pattern.matches(&name) => Some(index + 1),
            Step::Name(_) | Step::Excluded => None,
        });
        let inside = Position::new(&self.exclusions, reached);
        inside.next.iter().all(|&index| !matches!(steps[index], Step::Excluded)).then_some(inside)
    }

    pub fn is_in_same_grant(&self, other: &Position) -> bool {
        Arc::ptr_eq(&self.exclusions, &other.exclusions)
    }

    /// Whether the same paths are excluded below both positions of one grant.
    pub fn is_like(&self, other: &Position) -> bool {
        self.next == other.next
    }
}

/// Reads a pattern as `.gitignore` does. Syntax that is not supported is refused, since taking it
/// literally would leave a file exposed.
fn parse(pattern: &str) -> Result<Vec<Step>, String> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return Err(format!("it is longer than {MAX_PATTERN_BYTES} bytes"));
    } else if pattern.starts_with('!') || pattern.contains(['[', '{']) {
        return Err("the only wildcards are `*`, `?` and `**`".into());
    }
    let pattern = pattern.trim().replace('\\', "/");
    let mut names: Vec<_> = pattern.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if !pattern.trim_end_matches('/').contains('/') && !names.is_empty() {
        names.insert(0, "**");
    }
    names.dedup_by(|a, b| *a == "**" && *b == "**");
    match names.last() {
        None => return Err("it names nothing".into()),
        Some(&"**") => names.push("*"),
        Some(_) => {}
    }
    if names.iter().any(|name| *name == ".." || name.ends_with(':')) || names[0] == "~" {
        return Err("it must be relative to the granted directory, and stay inside it".into());
    }
    let step = |name| if name == "**" { Step::AnyDepth } else { Step::Name(WildMatch::new(&fold(name))) };
    Ok(names.into_iter().map(step).chain([Step::Excluded]).collect())
}

/// Gives one form to the spellings that a filesystem may take for the same name: any case, composed or
/// decomposed accents, and the invisible characters that HFS+ ignores.
fn fold(name: &str) -> String {
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    let is_ignored = |c: &char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let visible = name.nfd().filter(|c| !is_ignored(c));
    visible
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
        .collect()
}

/// Whether Windows may take `name` for a file of another name, as it does `GIT~1`, `.env.` and `.env::$DATA`.
fn is_windows_alias(name: &str) -> bool {
    name.contains([':', '\\'])
        || name.ends_with(['.', ' '])
        || name.split('~').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn position(pattern: &str, path: &str) -> Option<Position> {
        let start = Arc::new(Exclusions::default().with("other").unwrap().with(pattern).unwrap()).start();
        path.split('/').try_fold(start.unwrap(), |position, name| position.enter(name))
    }

    #[test]
    fn patterns_mean_what_they_do_in_gitignore() {
        for (pattern, excluded, visible) in [
            (".git", ".git a/b/.git .git/config", ".github a.git"),
            (".git/", "a/.git/config", "git"),
            ("*.pem", "a.pem a/.pem", "a.pem.txt"),
            ("/build", "build/a", "a/build"),
            ("./build", "build", "a/build"),
            (r"docs\private", "docs/private/a", "docs private a/docs/private"),
            ("keys/**", "keys/a keys/a/b", "keys"),
            ("**/keys/k?y", "keys/key a/b/keys/key", "key keys/a/key"),
            ("a/**/**/b", "a/b a/x/y/b", "b a/x"),
        ] {
            assert!(excluded.split(' ').all(|path| position(pattern, path).is_none()), "{pattern}");
            assert!(visible.split(' ').all(|path| position(pattern, path).is_some()), "{pattern}");
        }
    }

    #[test]
    fn every_spelling_that_a_filesystem_may_accept_is_excluded() {
        for (pattern, name) in [
            (".env", ".ENV"),
            (".ssh", ".ſsh"),
            ("cl\u{e9}", "CLE\u{301}"),
            (".git", ".g\u{200c}it"),
            ("ss", "ẞ"),
        ] {
            assert!(position(pattern, name).is_none(), "{name}");
        }
        assert!(["GIT~1", ".env.", ".env ", ".env::$DATA", r"a\.env"].into_iter().all(is_windows_alias));
        assert!(!is_windows_alias("notes.txt~"));
    }

    #[test]
    fn a_pattern_that_would_not_do_what_it_seems_to_is_refused() {
        for pattern in ["", " ", "/", "!.env.example", "*.{pem,key}", "[ab]", "../a", "~/.ssh", r"C:\keys"] {
            assert!(Exclusions::default().with(pattern).is_err(), "{pattern}");
        }
    }
}
