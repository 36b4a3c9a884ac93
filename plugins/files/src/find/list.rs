//! Listing folders.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::ops::ControlFlow::{Break, Continue};
use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcrib_sdk::{Result, tool};

use super::position::Position;
use super::report::Stop;
use super::scope::{Scope, name};
use super::walk::{Entry, Walk};
use crate::disk::{Disk, Kind, Stat};

#[derive(Clone, Copy, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Sort {
    #[default]
    Name,
    Size,
    Modified,
}

/// Lists files and folders, with each file's size in bytes, or finds them by name. Call it with no
/// arguments to see what is there. It leaves out what .gitignore names, and does not go into hidden
/// folders, node_modules or target, unless `path` names one.
///
/// # Arguments
/// * `path` - The folder to list, or one file. The default is every folder that this tool can access.
/// * `glob` - List only what matches, such as `*.{md,txt}` or `src/**/test_*`.
/// * `depth` - How many levels to go down. The default is 2, and all levels with `glob` or `tree`. With 0, only `path` itself.
/// * `limit` - The maximum number of entries to list.
/// * `exclude` - Globs of files and folders to leave out.
/// * `include_ignored` - Also list what is left out by default.
/// * `sort` - The order. The largest or the newest comes first.
/// * `tree` - Show indented names instead of paths.
/// * `details` - Add times and totals, and say whether `path` can be written.
/// * `resume` - Where to go on, from a result that stopped early. Keep the other arguments the same.
#[tool(read_only, no_cache, capabilities = ["files"], needs = {"dirs": [{"guest": "/files", "write": false}]})]
#[expect(clippy::too_many_arguments, reason = "they are the tool's schema")]
fn list_files(
    path: Option<&str>,
    glob: Option<&str>,
    depth: Option<usize>,
    #[default(500)] limit: usize,
    #[default] exclude: Vec<String>,
    #[default] include_ignored: bool,
    #[default] sort: Sort,
    #[default] tree: bool,
    #[default] details: bool,
    resume: Option<&str>,
) -> Result<String> {
    if tree && sort != Sort::Name {
        return Err("a `tree` can be sorted only by name".into());
    }
    let from = Position::from_argument(resume)?;
    let depth = depth.unwrap_or(if glob.is_some() || tree { usize::MAX } else { 2 });
    let mut walk =
        Walk::new(Scope { path, glob, exclude: &exclude, depth, include_ignored, every_folder: tree }, limit);
    let mut totals = Totals::default();
    // A sorted listing needs the whole walk. In case that cannot finish, the report is filled in the
    // walk's order meanwhile, and `overflow` is the first entry that did not fit.
    let (mut ranked, mut overflow) = (BTreeMap::new(), None);
    let mut stop = walk.run(&from, &mut |walk, entry| {
        if sort == Sort::Name && walk.report.is_full() {
            return Break(Stop::Full(entry.position()));
        }
        let Ok(stat) = walk.disk.stat(entry.path, entry.depth == 0) else {
            walk.report.unreadable += 1;
            return Continue(());
        };
        let rank = (Reverse(sort.value(&stat)), entry.path);
        if from.rank.as_ref().is_some_and(|(value, path)| rank < (Reverse(*value), path)) {
            return Continue(());
        }
        let line = describe(&walk.disk, entry, &stat, tree, details);
        if walk.report.is_full() {
            overflow.get_or_insert_with(|| entry.position());
        } else {
            walk.report.add_result(&line);
            totals.add(&stat);
        }
        if sort != Sort::Name {
            ranked.insert((rank.0, rank.1.to_owned()), (line, stat));
            if ranked.len() > walk.report.limit + 1 {
                ranked.pop_last();
            }
        }
        Continue(())
    })?;
    let mut report = walk.report;
    if let Some(Stop::Spent(position)) = &mut stop
        && sort != Sort::Name
    {
        report.add_line("[These are not sorted, because one call cannot look at every entry.]");
        *position = Position { rank: from.rank, ..overflow.unwrap_or(position.clone()) };
    } else if sort != Sort::Name {
        report.clear();
        totals = Totals::default();
        for ((Reverse(value), path), (line, stat)) in ranked {
            if report.is_full() {
                stop = Some(Stop::Full(Position { rank: Some((value, path)), ..from }));
                break;
            }
            report.add_result(&line);
            totals.add(&stat);
        }
    }
    if details && totals.files + totals.folders > 0 {
        let Totals { files, folders, bytes } = totals;
        report.add_line(&format!("[Listed files: {files}, folders: {folders}, bytes: {bytes}.]"));
    }
    Ok(report.finish(stop))
}

impl Sort {
    fn value(self, stat: &Stat) -> u64 {
        match self {
            Sort::Size if stat.kind == Kind::File => stat.size,
            Sort::Modified => stat.modified.map_or(0, |time| since_1970(time).as_micros() as u64),
            _ => 0,
        }
    }
}

#[derive(Default)]
struct Totals {
    files: usize,
    folders: usize,
    bytes: u64,
}

impl Totals {
    fn add(&mut self, stat: &Stat) {
        self.files += usize::from(stat.kind == Kind::File);
        self.folders += usize::from(stat.kind == Kind::Folder);
        self.bytes = self.bytes.saturating_add(Sort::Size.value(stat));
    }
}

fn describe(disk: &Disk, entry: &Entry, stat: &Stat, tree: bool, details: bool) -> String {
    let mut line = if tree && entry.depth > 0 {
        "  ".repeat(entry.depth) + name(entry.path)
    } else {
        entry.path.to_owned()
    };
    match stat.kind {
        Kind::Folder if line != "/" => line.push('/'),
        Kind::File => line += &format!(" ({})", stat.size),
        Kind::Link => line += " (link)",
        _ => {}
    }
    if details {
        for (label, time) in
            [("modified", stat.modified), ("accessed", stat.accessed), ("created", stat.created)]
        {
            // RFC 3339 ends with the year 9999.
            if let Some(seconds @ ..253_402_300_800) = time.map(|time| since_1970(time).as_secs()) {
                let time = SystemTime::UNIX_EPOCH + Duration::from_secs(seconds);
                line += &format!(" {label} {}", humantime::format_rfc3339_seconds(time));
            }
        }
        if entry.depth == 0 {
            // WASI does not show permissions, so try them.
            let is_writable = disk.is_in_writable_grant(entry.path)
                && (stat.kind != Kind::File || File::options().write(true).open(entry.path).is_ok());
            line += if is_writable { " writable" } else { " read-only" };
        }
    }
    line
}

fn since_1970(time: SystemTime) -> Duration {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
