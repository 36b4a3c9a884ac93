//! Real work in a guest, compared with the same source as a native program.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use toolcrib::{Value, json};

use super::bindings::EndsOnDrop;
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, interleave};

/// Enough calls for Node to have optimised the code.
const WARM_UP_CALLS: usize = 10;

pub fn against_native(setup: &Setup, report: &mut Report) -> Result<()> {
    let arguments = json!({"page": fs::read_to_string(setup.dir.join("page.html"))?}).to_string();
    let native = |name| setup.dir.join("native").join(name).display().to_string();
    let cases: [(_, _, &[_], _, _); 4] = [
        ("html5ever in Rust", "rust-work", &[native("rust-work")], 21, 1.5),
        ("encoding/xml in Go", "go-work", &[native("go-work")], 21, 3.0),
        (
            "html.parser in Python",
            "python-work",
            &["python3".into(), native("python-work/tools.py")],
            21,
            2.0,
        ),
        ("cheerio in JavaScript", "js-work", &["node".into(), native("js-work/native.js")], 5, 10.0),
    ];
    for (work, guest, command, rounds, most) in cases {
        let (cold, mut natively) = (setup.cold_sandbox()?, program(command, &arguments)?);
        let (registry, _) = setup.load(&cold, setup.guest(guest)?)?;
        let expected = (1..WARM_UP_CALLS).try_fold(natively()?, |_, _| natively())?;
        let in_guest = || {
            // In a task, as a server's calls are.
            let (registry, arguments, context) = (registry.clone(), arguments.clone(), setup.context.clone());
            let call =
                setup.runtime.spawn(async move { registry.call("read_page", arguments, &context).await });
            Ok(setup.runtime.block_on(call)??.data.unwrap_or_default())
        };
        let [own, native] = interleave(rounds, [timer(in_guest, &expected), timer(natively, &expected)])?;
        let own = (&*format!("{work}, on a page of 455 KB"), &own);
        report.compare(own, ("natively", &native), Unit::Seconds, Goal::AtMost(most));
    }
    Ok(())
}

/// Starts a program that answers each line of arguments, and returns the way to call it.
fn program<'a>(command: &[String], arguments: &'a str) -> Result<impl FnMut() -> Result<Value> + use<'a>> {
    let spawned =
        Command::new(&command[0]).args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut program = EndsOnDrop(spawned.with_context(|| format!("cannot start {command:?}"))?);
    let mut answers = BufReader::new(program.0.stdout.take().context("no pipe")?).lines();
    Ok(move || {
        let EndsOnDrop(child) = &mut program;
        writeln!(child.stdin.as_ref().context("no pipe")?, "{arguments}")?;
        Ok(serde_json::from_str(&answers.next().context("the program has ended")??)?)
    })
}

fn timer<'a>(mut call: impl FnMut() -> Result<Value> + 'a, expected: &'a Value) -> Contender<'a> {
    Box::new(move || {
        let (started, answer) = (Instant::now(), call()?);
        ensure!(answer == *expected, "{answer} is not {expected}");
        Ok(started.elapsed().as_secs_f64())
    })
}
