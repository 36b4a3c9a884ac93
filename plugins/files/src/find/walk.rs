//! Visiting the entries under a folder in the order of their names, within the call's budget.

use std::ops::ControlFlow::{self, Break, Continue};
use std::path::Path;

use shared::paths;
use toolcrib_sdk::Result;

use super::gitignore::Rules;
use super::position::Position;
use super::report::{Report, Stop};
use super::scope::Scope;
use crate::budget::Budget;
use crate::disk::{Disk, Kind};

/// The maximum depth of a walk, each level of which uses the stack.
const MAX_DEPTH: usize = 256;
/// About what it costs to sort one entry of a large folder.
const SORT_FUEL: u64 = 2000;

pub struct Entry<'a> {
    pub path: &'a str,
    pub kind: Kind,
    pub depth: usize,
    /// Whether this is the entry at which the last call stopped.
    pub is_resumed: bool,
    start: usize,
    relative: &'a str,
}

impl Entry<'_> {
    pub fn position(&self) -> Position {
        Position { start: self.start, path: self.relative.to_owned(), ..Position::default() }
    }
}

/// What a tool does with each entry.
pub type Visit<'a> = dyn FnMut(&mut Walk, &Entry) -> ControlFlow<Stop> + 'a;

pub struct Walk<'a> {
    pub disk: Disk,
    pub budget: Budget,
    pub report: Report,
    scope: Scope<'a>,
    rules: Rules,
    /// The index of the folder at which the walk started, and the length of its path.
    start: (usize, usize),
}

impl Walk<'_> {
    pub fn new(scope: Scope, limit: usize) -> Walk {
        let (disk, budget, report) = (Disk::new(), Budget::new(), Report::new(limit));
        Walk { disk, budget, report, scope, rules: Rules::default(), start: (0, 0) }
    }

    /// Visits the entries that the scope selects, starting at `from`.
    pub fn run(&mut self, from: &Position, visit: &mut Visit) -> Result<Option<Stop>> {
        let roots = paths::roots()?;
        for (index, start) in self.scope.starts()?.iter().enumerate().skip(from.start) {
            let path = &without_final_slash(start);
            let kind = self.disk.stat(path, true).map_err(|error| paths::explain(start, error))?.kind;
            if kind == Kind::Folder && !self.scope.include_ignored {
                let root = roots.iter().filter(|root| start.starts_with(root)).max().unwrap_or(start);
                self.rules = Rules::above(&mut self.disk, &without_final_slash(root), path);
            }
            self.start = (index, path.len());
            let names: Vec<_> = from.path.split('/').skip(1).collect();
            if let Break(stop) = self.entry(path, kind, 0, (index == from.start).then_some(&names), visit) {
                return Ok(Some(stop));
            }
        }
        Ok(None)
    }

    /// Visits an entry and what it contains. If the last call stopped at or below it, `resume` has the
    /// names that lead there.
    fn entry(
        &mut self,
        path: &str,
        kind: Kind,
        depth: usize,
        resume: Option<&[&str]>,
        visit: &mut Visit,
    ) -> ControlFlow<Stop> {
        let (start, relative) = (self.start.0, &path[self.start.1..]);
        let shown = if path.is_empty() { "/" } else { path };
        let entry = Entry { path: shown, kind, depth, is_resumed: resume.is_some(), start, relative };
        let resume_below = resume.and_then(<[_]>::split_first);
        if resume_below.is_none() {
            if self.budget.is_spent(0) {
                return Break(Stop::Spent(entry.position()));
            }
            let is_ignored = depth > 0 && self.rules.ignore(path, kind == Kind::Folder);
            let is_left_out = is_ignored || (depth > 0 && self.scope.excludes(path, relative));
            self.report.ignored += usize::from(is_ignored);
            if !is_left_out && self.scope.selects(path, relative, kind) {
                visit(self, &entry)?;
            }
            self.budget.has_progressed = true;
            if is_left_out {
                return Continue(());
            }
        }
        if kind != Kind::Folder || !self.scope.enters(path, depth) {
            return Continue(());
        }
        for (name, kind) in self.children(path, &entry, resume_below.map(|(name, _)| *name))? {
            let resume = resume_below.filter(|(first, _)| **first == name).map(|(_, rest)| rest);
            self.entry(&[path, &name].join("/"), kind, depth + 1, resume, visit)?;
        }
        self.rules.leave();
        Continue(())
    }

    /// Returns a folder's entries from the name `first` on, sorted, and adds its level to the rules.
    fn children(
        &mut self,
        path: &str,
        folder: &Entry,
        first: Option<&str>,
    ) -> ControlFlow<Stop, Vec<(String, Kind)>> {
        let listing = if folder.depth < MAX_DEPTH { self.disk.list(path).ok() } else { None };
        self.report.unreadable += usize::from(listing.is_none());
        let (mut children, mut unreadable, mut has_rules, mut is_repository) = (Vec::new(), 0, false, false);
        for (count, child) in (1..).zip(listing.into_iter().flatten()) {
            if count % 256 == 0 && self.budget.is_spent(count * SORT_FUEL) {
                let mut position = folder.position();
                position.path.push('/');
                return Break(Stop::Spent(position));
            }
            let Ok((name, kind)) = child else {
                unreadable += 1;
                continue;
            };
            has_rules |= name == ".gitignore" && kind == Kind::File && !self.scope.include_ignored;
            is_repository |= name == ".git";
            if first.is_none_or(|first| first <= name.as_str()) {
                children.push((name, kind));
            }
        }
        if first.is_none_or(str::is_empty) {
            self.report.unreadable += unreadable;
        }
        children.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        self.rules.enter(&mut self.disk, path, has_rules, is_repository);
        self.budget.forget_step();
        Continue(children)
    }
}

fn without_final_slash(path: &Path) -> String {
    path.to_string_lossy().trim_end_matches('/').to_owned()
}
