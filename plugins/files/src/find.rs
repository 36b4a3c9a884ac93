//! Listing and searching folders.

use std::fs;
use std::path::Path;

use regex::RegexBuilder;
use toolcrib_sdk::{Result, tool};
use walkdir::{DirEntry, WalkDir};

use shared::{content, paths};

/// Folders of generated files. They are not entered, because their many files would hide the rest.
const GENERATED_FOLDERS: [&str; 3] = ["node_modules", "target", "__pycache__"];
/// The number of bytes of a matching line that are shown on each side of the match's start.
const EXCERPT_BYTES: usize = 150;

/// Lists files and folders, with each file's size in bytes. Call it with no arguments to see what
/// is there. It does not go into hidden folders, node_modules or target unless `path` names one.
///
/// # Arguments
/// * `path` - The folder to list. The default is every folder that this tool can access.
/// * `glob` - List only what matches, such as `*.{md,txt}` or `src/**/test_*`.
/// * `depth` - How many levels to go down. The default is 2, and all levels with a glob.
/// * `limit` - The maximum number of entries to list.
#[tool(read_only, no_cache, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": false}]})]
fn list_files(
    path: Option<&str>,
    glob: Option<&str>,
    depth: Option<usize>,
    #[default(500)] limit: usize,
) -> Result<String> {
    let mut report = Report::new(limit);
    let depth = depth.unwrap_or(if glob.is_some() { usize::MAX } else { 2 });
    for entry in walk(path, glob, depth)? {
        let Ok(entry) = entry else {
            report.unreadable += 1;
            continue;
        };
        let suffix = match entry.metadata() {
            Ok(metadata) if metadata.is_dir() => "/".to_owned(),
            Ok(metadata) if metadata.is_file() => format!(" ({})", metadata.len()),
            Ok(metadata) if metadata.is_symlink() => " (link)".to_owned(),
            _ => String::new(),
        };
        if !report.add(format!("{}{suffix}", entry.path().display())) {
            break;
        }
    }
    Ok(report.finish())
}

/// Searches text files for a regular expression, and gives each matching line as path:number: text.
/// It does not follow links, or go into hidden folders, node_modules or target unless `path` names one.
///
/// # Arguments
/// * `pattern` - A regular expression without look-around or backreferences.
/// * `path` - The folder or file to search. The default is every folder that this tool can access.
/// * `glob` - Search only files that match, such as `*.{md,txt}` or `src/**/test_*`.
/// * `ignore_case` - Match capital and small letters alike.
/// * `limit` - The maximum number of lines to return.
#[tool(read_only, no_cache, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": false}]})]
fn search_files(
    pattern: &str,
    path: Option<&str>,
    glob: Option<&str>,
    #[default] ignore_case: bool,
    #[default(100)] limit: usize,
) -> Result<String> {
    let regex = RegexBuilder::new(pattern).case_insensitive(ignore_case).build()?;
    let mut report = Report::new(limit);
    for entry in walk(path, glob, usize::MAX)? {
        let Ok(entry) = entry else {
            report.unreadable += 1;
            continue;
        };
        if !entry.file_type().is_file() {
            continue;
        }
        let Ok(bytes) = content::load(entry.path()) else {
            report.unreadable += 1;
            continue;
        };
        for (number, line) in (1..).zip(content::decode(&bytes).unwrap_or_default().lines()) {
            let Some(found) = regex.find(line) else { continue };
            let excerpt = excerpt(line, found.start());
            if !report.add(format!("{}:{number}: {excerpt}", entry.path().display())) {
                return Ok(report.finish());
            }
        }
    }
    Ok(report.finish())
}

/// Yields the entries that match `glob` under `path`, or under every granted folder, sorted by name.
/// A hidden or generated folder is yielded itself, but its contents are not.
fn walk(
    path: Option<&str>,
    glob: Option<&str>,
    depth: usize,
) -> Result<impl Iterator<Item = Result<DirEntry, walkdir::Error>>> {
    if let Some(glob) = glob {
        fast_glob::validate(glob).map_err(|error| format!("`glob` is not valid: {error}"))?;
    }
    let starts = match path {
        None | Some("/") => paths::roots()?,
        Some(path) => vec![paths::resolve(path)?],
    };
    for start in &starts {
        fs::metadata(start).map_err(|error| paths::explain(start, error))?;
    }
    Ok(starts.into_iter().flat_map(move |start| {
        let mut entries = WalkDir::new(&start).max_depth(depth).sort_by_file_name().into_iter();
        let pruned = std::iter::from_fn(move || {
            let entry = entries.next()?;
            if entry.as_ref().is_ok_and(is_skipped_folder) {
                entries.skip_current_dir();
            }
            Some(entry)
        });
        pruned.filter(move |entry| match (entry, glob) {
            (Ok(entry), Some(glob)) => matches_glob(glob, &start, entry),
            _ => true,
        })
    }))
}

fn is_skipped_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() > 0
        && entry.file_type().is_dir()
        && (name.starts_with('.') || GENERATED_FOLDERS.contains(&&*name))
}

/// As in `.gitignore`, a glob without a slash matches names at any depth. One that starts with a
/// slash matches the absolute path, and any other matches the path relative to `start`.
fn matches_glob(glob: &str, start: &Path, entry: &DirEntry) -> bool {
    let subject = match glob.find('/') {
        None => entry.file_name(),
        Some(0) => entry.path().as_os_str(),
        Some(_) => entry.path().strip_prefix(start).unwrap_or(entry.path()).as_os_str(),
    };
    fast_glob::glob_match(glob.trim_start_matches("./"), subject.as_encoded_bytes())
}

/// Returns the part of `line` around a match, with an ellipsis wherever it was cut.
fn excerpt(line: &str, match_start: usize) -> String {
    let start = line.floor_char_boundary(match_start.saturating_sub(EXCERPT_BYTES));
    let end = line.ceil_char_boundary(start + 2 * EXCERPT_BYTES);
    let ellipsis = |cut: bool| if cut { "…" } else { "" };
    format!("{}{}{}", ellipsis(start > 0), line[start..end].trim(), ellipsis(end < line.len()))
}

/// The lines of a tool's result. If anything was left out, the last lines say so.
struct Report {
    lines: Vec<String>,
    limit: usize,
    /// The number of entries that could not be read, or were too large.
    unreadable: usize,
}

impl Report {
    fn new(limit: usize) -> Report {
        Report { lines: Vec::new(), limit, unreadable: 0 }
    }

    /// Adds `line`, or a notice if the limit has been reached. Returns whether the line was added.
    fn add(&mut self, line: String) -> bool {
        let fits = self.lines.len() < self.limit;
        self.lines.push(if fits { line } else { format!("[There are more than these {}.]", self.limit) });
        fits
    }

    fn finish(mut self) -> String {
        if self.lines.is_empty() {
            self.lines.push("[Nothing was found.]".to_owned());
        }
        if self.unreadable > 0 {
            self.lines.push(format!("[Left out as unreadable or too large: {}.]", self.unreadable));
        }
        self.lines.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch;

    const PROJECT: [(&str, &[u8]); 6] = [
        (".git/config", b"tea"),
        ("a.md", b"# Tea\r\n  green tea\r\n"),
        ("blob", b"\0tea"),
        ("src/deep/b.txt", b"tea"),
        ("src/node_modules/c.txt", b"tea"),
        ("src/z.txt", b""),
    ];

    fn in_project(call: impl Fn(&str) -> Result<String>) -> String {
        let (_folder, path) = scratch(&PROJECT);
        call(&path).unwrap().replace(&path, "").replace('\\', "/")
    }

    #[test]
    fn a_listing_is_sorted_and_shows_the_folders_that_it_does_not_enter() {
        let listing = in_project(|path| list_files(Some(path), None, None, 99));
        assert_eq!(
            listing,
            "/\n/.git/\n/a.md (20)\n/blob (4)\n/src/\n/src/deep/\n/src/node_modules/\n/src/z.txt (0)"
        );
    }

    #[test]
    fn a_glob_matches_names_or_else_paths() {
        let list = |glob| in_project(|path| list_files(Some(path), Some(glob), None, 99));
        assert_eq!(list("*.{md,txt}"), "/a.md (20)\n/src/deep/b.txt (3)\n/src/z.txt (0)");
        assert_eq!(list("./src/*.txt"), "/src/z.txt (0)");
        assert_eq!(list("*.rs"), "[Nothing was found.]");
    }

    #[test]
    fn a_search_skips_binary_hidden_and_generated_files_unless_asked() {
        let found = in_project(|path| search_files("tea$", Some(path), None, true, 99));
        assert_eq!(found, "/a.md:1: # Tea\n/a.md:2: green tea\n/src/deep/b.txt:1: tea");
        let found = in_project(|path| search_files("tea", Some(&format!("{path}/.git")), None, false, 99));
        assert_eq!(found, "/.git/config:1: tea");
    }

    #[test]
    fn the_limit_is_mentioned_only_when_it_is_exceeded() {
        let search = |limit| in_project(|path| search_files("tea", Some(path), None, false, limit));
        assert_eq!(search(1), "/a.md:2: green tea\n[There are more than these 1.]");
        assert!(!search(2).contains("more"));
    }

    #[test]
    fn a_long_line_is_shown_around_its_match() {
        let shown = excerpt(&format!("{0}needle{0}", "é".repeat(1000)), 2000);
        assert!(
            shown.len() < 320 && shown.starts_with('…') && shown.contains("needle") && shown.ends_with('…')
        );
    }

    #[test]
    fn a_missing_folder_and_a_broken_glob_are_errors() {
        let (_folder, path) = scratch(&[]);
        let error =
            |path: &str, glob| list_files(Some(path), glob, None, 9).unwrap_err().message().to_owned();
        assert!(error(&format!("{path}/none"), None).contains("no such file"));
        assert!(error(&path, Some("*.{md")).starts_with("`glob` is not valid"));
    }
}
