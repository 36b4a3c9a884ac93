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
        let ratios = own.with(other, |own, other| own / other);
        let (result, goal) = match goal {
            Goal::AtMost(most) => {
                (Unit::Times.spread(&ratios), Some((format!("at most {most}x"), ratios.median() <= most)))
            }
            Goal::AtLeast(least) => {
                (Unit::Times.spread(&ratios), Some((format!("at least {least}x"), ratios.median() >= least)))
            }
            Goal::Faster(least) => {
                let gains = other.with(own, |other, own| other / own);
                let goal = (format!("at least {least}x faster"), gains.median() >= least);
                (format!("{} faster", Unit::Times.spread(&gains)), Some(goal))
            }
            Goal::Within(most) => {
                let excess = own.with(other, |own, other| own - other);
                let goal = (format!("at most {} more", unit.one(most)), excess.median() <= most);
                (format!("{} more", unit.spread(&excess)), Some(goal))
            }
            Goal::Under(most) => (
                Unit::Times.spread(&ratios),
                Some((format!("under {}", unit.one(most)), own.median() < most)),
            ),
            Goal::None => (Unit::Times.spread(&ratios), None),
        };
        self.add([work, &unit.spread(own), against, &unit.spread(other), &result], goal);
    }

    /// Adds a row that checks a figure against the maximum `most`, with no peer to compare it to.
    pub fn bound(&mut self, work: &str, own: &Series, unit: Unit, most: f64) {
        let goal = (format!("at most {}", unit.one(most)), own.median() <= most);
        self.add([work, &unit.spread(own), "", "", ""], Some(goal));
    }

    fn add(&mut self, cells: [&str; 5], goal: Option<(String, bool)>) {
        let goal =
            goal.map(|(goal, is_met)| format!("{goal}: {}", if is_met { "met" } else { "**falls short**" }));
        self.comparisons.push(format!("| {} | {} |", cells.join(" | "), goal.unwrap_or_default()));
    }

    /// Each pair is the figure at the usual size, and at ten times that.
    pub fn growth(&mut self, work: &str, seconds: [Series; 2], bytes: [Series; 2]) {
        let cells = |unit: Unit, [usual, tenfold]: [Series; 2]| {
            let ratios = tenfold.with(&usual, |tenfold, usual| tenfold / usual);
            format!("{} | {}", unit.one(usual.median()), Unit::Times.spread(&ratios))
        };
        self.growth.push(format!(
            "| {work} | {} | {} |",
            cells(Unit::Seconds, seconds),
            cells(Unit::Bytes, bytes)
        ));
    }

    pub fn language(&mut self, name: &str, bytes: usize, compile: f64, call: &Series) {
        let (size, compile) = (Unit::Bytes.one(bytes as f64), Unit::Seconds.one(compile));
        self.languages.push(format!("| {name} | {size} | {compile} | {} |", Unit::Seconds.spread(call)));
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
        for (heads, rows) in tables.into_iter().filter(|(_, rows)| !rows.is_empty()) {
            writeln!(
                f,
                "| {} |\n|{}\n{}\n",
                heads.join(" | "),
                " --- |".repeat(heads.len()),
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

    fn one(self, value: f64) -> String {
        self.spread(&Series(vec![value]))
    }

    /// The median, and the quartiles if there are several figures.
    fn spread(self, series: &Series) -> String {
        let (factor, suffix) = self.scale(series.median());
        let [low, median, high] = [0.25, 0.5, 0.75].map(|share| series.quantile(share) * factor);
        let places = usize::from(median.abs() < 100.0) + usize::from(median.abs() < 10.0);
        match series.0.len() {
            1 => format!("{median:.places$}{suffix}"),
            _ => format!("{median:.places$}{suffix} ({low:.places$}–{high:.places$})"),
        }
    }
}
