//! The standard plugins on a day's data, compared with the native programs that people would use.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use toolcrib::{Dir, Grants, Registry, Value, json};

use crate::report::{Goal, Report, Unit};
use crate::setup::{ColdSandbox, Setup};
use crate::timing::{Contender, interleave};

const FILES: usize = 20_000;
/// One file in this many has the word that is searched for.
const MATCHING: usize = 400;
const ROWS: usize = 1_000_000;
const WORDS: [&str; 8] = ["let", "value", "return", "self", "count", "index", "result", "error"];
const REGIONS: [&str; 4] = ["east", "north", "south", "west"];
/// The plugin loads only the columns that a query reads.
const QUERIES: [(&str, &str); 2] = [
    ("3 of 6 columns", "SELECT region, count(*), sum(quantity), round(avg(price), 2) FROM t GROUP BY region"),
    (
        "all 6 columns",
        "SELECT region, max(id), min(day), max(product), sum(quantity), round(avg(price), 2) FROM t GROUP BY region",
    ),
];
const SQLITE: &str = "
import csv, json, sqlite3, sys
database = sqlite3.connect(':memory:')
database.execute('CREATE TABLE t (id INTEGER, day TEXT, region TEXT, product TEXT, quantity INTEGER, price REAL)')
rows = csv.reader(open('sales.csv', newline=''))
next(rows)
database.executemany('INSERT INTO t VALUES (?, ?, ?, ?, ?, ?)', rows)
print(json.dumps(database.execute(sys.argv[1]).fetchall()))
";

pub fn search(setup: &Setup, report: &mut Report) -> Result<()> {
    let (folder, mut random) = (tempfile::tempdir()?, StdRng::seed_from_u64(1));
    for number in 0..FILES {
        let mut text = String::new();
        for word in 1..=random.random_range(100..1200) {
            text.extend([WORDS[random.random_range(0..WORDS.len())], if word % 8 == 0 { "\n" } else { " " }]);
        }
        text += if number % MATCHING == 0 { "needle_42\n" } else { "\n" };
        let dir = folder.path().join(format!("p{}/m{}", number / 500, number / 20));
        fs::create_dir_all(&dir)?;
        fs::write(dir.join(format!("f{number}.rs")), text)?;
    }
    // ripgrep reads .gitignore only in a repository.
    fs::create_dir(folder.path().join(".git"))?;
    fs::write(folder.path().join(".gitignore"), "*.log\n/build/\n")?;

    let (cold, pattern) = (setup.cold_sandbox()?, r"needle_\d+");
    let registry = load(setup, &cold, "files", folder.path())?;
    let check = |found: &str| {
        ensure!(found.matches("needle_42").count() == FILES / MATCHING, "the search found:\n{found}");
        Ok(())
    };
    let own = timer(|| {
        let call = registry.call("search_files", json!({"pattern": pattern}), &setup.context);
        check(&setup.runtime.block_on(call)?.message.unwrap_or_default())
    });
    let ripgrep =
        timer(|| check(&output("rg", &["--threads=1", "--line-number", pattern, "."], folder.path())?));
    let [own, ripgrep] = interleave(15, [own, ripgrep])?;
    let work = "`search_files` on 20,000 files";
    report.compare((work, &own), ("ripgrep, one thread", &ripgrep), Unit::Seconds, Goal::AtMost(5.0));
    Ok(())
}

pub fn query(setup: &Setup, report: &mut Report) -> Result<()> {
    let (folder, mut random) = (tempfile::tempdir()?, StdRng::seed_from_u64(1));
    let mut table = "id,day,region,product,quantity,price\n".to_owned();
    for id in 1..=ROWS {
        let [month, day, product, quantity, cents] =
            [12, 28, 5000, 50, 99_999].map(|max| random.random_range(1..=max));
        let (region, price) = (REGIONS[random.random_range(0..REGIONS.len())], f64::from(cents) / 100.0);
        writeln!(table, "{id},2026-{month:02}-{day:02},{region},item {product},{quantity},{price:.2}")?;
    }
    fs::write(folder.path().join("sales.csv"), table)?;

    let cold = setup.cold_sandbox()?;
    let registry = load(setup, &cold, "tables", folder.path())?;
    for (reads, sql) in QUERIES {
        let natively = || output("python3", &["-c", SQLITE, sql], folder.path());
        let expected: Value = serde_json::from_str(&natively()?)?;
        let own = timer(|| {
            let arguments = json!({"sql": sql, "tables": [{"path": "sales.csv"}]});
            let data = setup.runtime.block_on(registry.call("query_tables", arguments, &setup.context))?.data;
            ensure!(data.as_ref().is_some_and(|data| data["rows"] == expected), "{data:?} is not {expected}");
            Ok(())
        });
        let [own, python] = interleave(7, [own, timer(|| natively().map(drop))])?;
        let work = &format!("`query_tables` on a million rows, {reads}");
        report.compare((work, &own), ("Python's csv and sqlite3", &python), Unit::Seconds, Goal::AtMost(5.0));
    }
    Ok(())
}

/// Loads a plugin at the default limits, with `folder` granted as `toolcrib init` would.
fn load(setup: &Setup, cold: &ColdSandbox, name: &str, folder: &Path) -> Result<Registry> {
    let dir = Dir::new(folder, "/files")?.exclude(".git")?.exclude(".env*")?.exclude(".ssh")?;
    let registry = Registry::new();
    setup.add_guest(&registry, cold, name, Grants::new().dir(dir))?;
    Ok(registry)
}

fn timer<'a>(work: impl Fn() -> Result<()> + 'a) -> Contender<'a> {
    Box::new(move || {
        let started = Instant::now();
        work().map(|()| started.elapsed().as_secs_f64())
    })
}

fn output(program: &str, arguments: &[&str], folder: &Path) -> Result<String> {
    let output = Command::new(program).args(arguments).current_dir(folder).output()?;
    ensure!(output.status.success(), "{program} failed: {output:?}");
    Ok(String::from_utf8(output.stdout)?)
}
