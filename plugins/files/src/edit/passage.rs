//! Finding a passage in a text, and replacing it.

use std::ops::Range;

use shared::content::MAX_FILE_BYTES;

use super::endings::View;

pub struct Replaced {
    pub text: String,
    pub count: usize,
    /// Whether the passage matched only without the spaces around its lines.
    pub is_reindented: bool,
}

/// Replaces `old` with `new`. An error's text follows the file's name.
pub fn replace(text: &str, old: &str, new: &str, all: bool) -> Result<Replaced, String> {
    if old.is_empty() {
        return Err("was not changed: `old` is empty; to add to a file, use write_file with `append`".into());
    }
    let mut view = View::new(text);
    if old.contains('\r') && text.contains(old) && (view.is_mixed() || view.adapt(old).contains('\r')) {
        view = View::exact(text);
    }
    let (old, new) = (view.adapt(old), view.adapt(new));
    let count = view.text.matches(&old).count();
    // Occurrences that overlap count as one, yet leave it open which is meant.
    if !all && view.text.find(&old) != view.text.rfind(&old) {
        return Err(format!("contains `old` {} times; give a longer passage, or set `all`", count.max(2)));
    } else if text.len() as u64 + count as u64 * new.len().saturating_sub(old.len()) as u64
        > MAX_FILE_BYTES * 2
    {
        return Err(format!("would grow beyond {} MiB", (MAX_FILE_BYTES * 2) >> 20));
    } else if count > 0 {
        let ranges = view.text.match_indices(&old).map(|(at, _)| at..at + old.len());
        return Ok(Replaced { text: view.replace(ranges, &new), count, is_reindented: false });
    }
    let mut similar = similar_lines(&view.text, &old);
    if let (Some(range), None) = (similar.next(), similar.next())
        && let Some(new) = reindent(&new, &old, &view.text[range.clone()])
    {
        return Ok(Replaced { text: view.replace([range].into_iter(), &new), count: 1, is_reindented: true });
    }
    Err("does not contain `old`; read it again, and copy the passage exactly".into())
}

/// Finds the runs of whole lines that differ from `old` only in the spaces around each line.
fn similar_lines(text: &str, old: &str) -> impl Iterator<Item = Range<usize>> {
    let wanted: Vec<_> = old.lines().map(str::trim).collect();
    let first = text.len() - text.trim_start_matches('\u{feff}').len();
    let starts = [first].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    starts.filter(|_| !old.trim().is_empty()).filter_map(move |start| {
        let (mut lines, mut end) = (text[start..].split_inclusive('\n'), start);
        for wanted in &wanted {
            end += lines.next().filter(|line| line.trim() == *wanted)?.len();
        }
        Some(start..end - usize::from(!old.ends_with('\n') && text[..end].ends_with('\n')))
    })
}

/// Changes the indentation of `new` as `found` differs from `old`. Returns `None` if that is ambiguous,
/// because a wrong guess would change the meaning of Python or YAML.
fn reindent(new: &str, old: &str, found: &str) -> Option<String> {
    let pairs = old.lines().zip(found.lines()).filter(|(line, _)| !line.trim().is_empty());
    let mut pairs: Vec<_> = pairs.map(|(old, found)| (indentation(old), indentation(found))).collect();
    pairs.sort_unstable();
    pairs.dedup();
    if pairs.windows(2).any(|two| two[0].0 == two[1].0) {
        return None;
    }
    let lines = new.split_inclusive('\n').map(|line| {
        if line.trim().is_empty() {
            return Some(line.to_owned());
        }
        pairs.iter().rev().find_map(|(from, to)| Some([to, line.strip_prefix(from)?].concat()))
    });
    lines.collect()
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}
