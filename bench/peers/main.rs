//! Compares toolcrib with its peers on the same workload. `scripts/bench` installs them and runs this.

mod bare;
mod client;
#[path = "../common/mod.rs"]
mod common;
#[path = "../../host/src/sandbox/engine.rs"]
mod engine;
mod extism;
mod fleet;
mod http_client;
#[path = "../../tests/users/issuer.rs"]
mod issuer;
#[path = "../../tests/support/oci.rs"]
mod oci;
#[path = "../../tests/support/postgres.rs"]
#[allow(dead_code, reason = "the tests share this file")]
mod postgres;
mod probe;
mod project;
mod report;
mod rows;
mod setup;
mod timing;

use anyhow::{Context, Result, bail};
use serde_json::json;

use report::Report;
use rows::growth;
use setup::Setup;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    // `cargo test --all-targets` runs this program too, without the variable.
    let Some(dir) = std::env::var_os("TOOLCRIB_BENCH_DIR") else {
        println!("peers: not run; use scripts/bench");
        return Ok(());
    };
    let setup = Setup::new(dir.into())?;
    let probed = match &arguments[..] {
        [flag, count] if flag == fleet::PROBE_FLAG => {
            Some(json!(fleet::probe_in_this_process(&setup, count.parse()?)?))
        }
        [flag, case, size] if flag == growth::PROBE_FLAG => {
            Some(json!(growth::probe_in_this_process(&setup, case.parse()?, size.parse()?)?))
        }
        _ => None,
    };
    if let Some(figures) = probed {
        println!("{figures}");
        return Ok(());
    }
    let names = rows::ALL.map(|(name, _)| name);
    if let Some(unknown) = arguments.iter().find(|argument| !names.contains(&argument.as_str())) {
        bail!("there is no row `{unknown}`; the rows are {}", names.join(", "));
    }

    let mut report = Report::default();
    let mut chosen = rows::ALL
        .iter()
        .filter(|(name, _)| arguments.is_empty() || arguments.iter().any(|argument| argument == name));
    let outcome = chosen.try_for_each(|(name, run)| {
        eprintln!("measuring `{name}`");
        run(&setup, &mut report).with_context(|| format!("row `{name}`"))
    });
    print!("{report}");
    outcome
}
