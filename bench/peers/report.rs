//! The benchmark's results, as Markdown tables.

use std::fmt;

use crate::timing::Series;

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
    PerSecond,
    Times,
}

/// The target for a row. A ratio is toolcrib's figure divided by the other's, or the inverse in `Faster`.
#[derive(Clone, Copy)]
pub enum Goal {
    AtMost(f64),
    AtLeast(f64),
    Faster(f64),
    /// The maximum number of seconds by which toolcrib may be slower than the other.
    Within(f64),
    /// An upper limit on toolcrib's own figure.
    Under(f64),
    /// No target, for a ratio that is too small to show except as its inverse.
    Less,
    None,
}

#[derive(Default)]
pub struct Report {
    comparisons: Vec<String>,
    languages: Vec<String>,
    growth: Vec<String>,
}

impl Report {
    pub fn compare(
        &mut self,
        (work, own): (&str, &Series),
        (against, other): (&str, &Series),
        unit: Unit,
        goal: Goal,
    ) {
        let ratios = own.combine_with(other, |own, other| own / other);
        let (result, goal) = match goal {
            Goal::AtMost(max) => (
                Unit::Times.format_series(&ratios),
                Some((format!("at most {max}x"), ratios.median() <= max)),
            ),
            Goal::AtLeast(min) => (
                Unit::Times.format_series(&ratios),
                Some((format!("at least {min}x"), ratios.median() >= min)),
            ),
            Goal::Faster(min) => {
                let speedups = other.combine_with(own, |other, own| other / own);
                let goal = (format!("at least {min}x faster"), speedups.median() >= min);
                (format!("{} faster", Unit::Times.format_series(&speedups)), Some(goal))
            }
            Goal::Within(max) => {
                let excess = own.combine_with(other, |own, other| own - other);
                let goal = (format!("at most {} more", unit.format_value(max)), excess.median() <= max);
                (format!("{} more", unit.format_series(&excess)), Some(goal))
            }
            Goal::Under(max) => (
                Unit::Times.format_series(&ratios),
                Some((format!("under {}", unit.format_value(max)), own.median() < max)),
            ),
            Goal::Less => (
                format!(
                    "{} less",
                    Unit::Times.format_series(&other.combine_with(own, |other, own| other / own))
                ),
                None,
            ),
            Goal::None => (Unit::Times.format_series(&ratios), None),
        };
        self.add_row([work, &unit.format_series(own), against, &unit.format_series(other), &result], goal);
    }

    /// Adds a row that checks a figure against the maximum `max`, with no peer to compare it to.
    pub fn check_maximum(&mut self, work: &str, own: &Series, unit: Unit, max: f64) {
        let goal = (format!("at most {}", unit.format_value(max)), own.median() <= max);
        self.add_row([work, &unit.format_series(own), "", "", ""], Some(goal));
    }

    fn add_row(&mut self, cells: [&str; 5], goal: Option<(String, bool)>) {
        let goal =
            goal.map(|(goal, is_met)| format!("{goal}: {}", if is_met { "met" } else { "**falls short**" }));
        self.comparisons.push(format!("| {} | {} |", cells.join(" | "), goal.unwrap_or_default()));
    }

    /// Each pair is the figure at the usual size, and at ten times that.
    pub fn growth(&mut self, work: &str, seconds: [Series; 2], bytes: [Series; 2]) {
        let cells = |unit: Unit, [usual, tenfold]: [Series; 2]| {
            let ratios = tenfold.combine_with(&usual, |tenfold, usual| tenfold / usual);
            format!("{} | {}", unit.format_value(usual.median()), Unit::Times.format_series(&ratios))
        };
        self.growth.push(format!(
            "| {work} | {} | {} |",
            cells(Unit::Seconds, seconds),
            cells(Unit::Bytes, bytes)
        ));
    }

    pub fn language(&mut self, name: &str, bytes: usize, compile: f64, call: &Series) {
        let (size, compile) = (Unit::Bytes.format_value(bytes as f64), Unit::Seconds.format_value(compile));
        self.languages
            .push(format!("| {name} | {size} | {compile} | {} |", Unit::Seconds.format_series(call)));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables: [(&[&str], _); 3] = [
            (&["work", "toolcrib", "against", "its figure", "result", "goal"], &self.comparisons),
            (&["SDK", "plugin's size", "compile on load", "call"], &self.languages),
            (
                &["work", "time", "at ten times the size", "peak memory", "at ten times the size"],
                &self.growth,
            ),
        ];
        for (headings, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            writeln!(
                f,
                "| {} |\n|{}\n{}\n",
                headings.join(" | "),
                " --- |".repeat(headings.len()),
                rows.join("\n")
            )?;
        }
        Ok(())
    }
}

impl Unit {
    /// The factor and the suffix that suit `value`.
    fn scale(self, value: f64) -> (f64, &'static str) {
        match self {
            Unit::Seconds if value.abs() < 1e-3 => (1e6, " µs"),
            Unit::Seconds if value.abs() < 1.0 => (1e3, " ms"),
            Unit::Seconds => (1.0, " s"),
            Unit::Bytes if value < 1e6 => (1e-3, " KB"),
            Unit::Bytes => (1e-6, " MB"),
            Unit::PerSecond => (1e-3, "k/s"),
            Unit::Times => (1.0, "x"),
        }
    }

    fn format_value(self, value: f64) -> String {
        self.format_series(&Series(vec![value]))
    }

    /// The median, and the quartiles if there are several figures.
    fn format_series(self, series: &Series) -> String {
        let (factor, suffix) = self.scale(series.median());
        let [low, median, high] = [0.25, 0.5, 0.75].map(|fraction| series.quantile(fraction) * factor);
        let decimals = usize::from(median.abs() < 100.0) + usize::from(median.abs() < 10.0);
        match series.0.len() {
            1 => format!("{median:.decimals$}{suffix}"),
            _ => format!("{median:.decimals$}{suffix} ({low:.decimals$}–{high:.decimals$})"),
        }
    }
}
