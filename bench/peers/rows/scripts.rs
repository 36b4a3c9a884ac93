//! What a model's script costs in time, and what it saves the model in bytes.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use toolcrib::formats::{Anthropic, Format};
use toolcrib::{Definition, Error, Grants, Registry, from_async_fn};

use super::bindings::embedder;
use crate::report::{Goal, Report, Unit};
use crate::setup::{ColdSandbox, Setup};
use crate::timing::{self, ROUNDS, Series, interleave};

const TRIVIAL: (&str, u64) = ("1 + 1", 2);
const CALLS: (&str, u64) =
    (r#"sum([(await tools.word_count(text="a b c"))["words"] for _ in range(100)])"#, 300);
const TABLE_BYTES: usize = 5_000_000;
const QUERY: &str =
    "SELECT region, sum(cents) FROM t WHERE status = 'refunded' GROUP BY region ORDER BY region";

fn registry_of(setup: &Setup, cold: &ColdSandbox, guests: &[&str]) -> Result<Registry> {
    let registry = Registry::new();
    for name in guests {
        let grants = if *name == "python" { Grants::new().call("*")? } else { Grants::new() };
        setup.add_guest(&registry, cold, name, grants)?;
    }
    Ok(registry)
}

pub fn interpreters(setup: &Setup, report: &mut Report) -> Result<()> {
    let cold = setup.cold_sandbox()?;
    let (native, sandboxed) =
        (registry_of(setup, &cold, &["python"])?, registry_of(setup, &cold, &["python", "rust-sdk-1"])?);
    let definition = sandboxed.get("word_count").context("no word_count")?.definition().clone();
    native.register(from_async_fn(definition, async |arguments: Value, _: toolcrib::Context| {
        Ok::<_, Error>(
            json!({"words": arguments["text"].as_str().unwrap_or_default().split_whitespace().count()}),
        )
    }))?;

    let own = |registry: &Registry, (code, expected): (&'static str, u64)| {
        let registry = registry.clone();
        timing::repeated(&setup.runtime, async move || {
            let output = registry.call("run_python", json!({"code": code}), &setup.context).await?;
            ensure!(output.data == Some(expected.into()), "the script gave {output:?}");
            Ok(())
        })
    };
    let peer = |way, (code, expected): (&str, u64)| {
        let mut command = Command::new(setup.dir.join("interpreters/bin/python"));
        embedder(command.arg(setup.dir.join("interpreters.py")).args([way, code, &expected.to_string()]))
    };
    let [trivial, eryx, monty] =
        interleave(ROUNDS, [own(&native, TRIVIAL), peer("eryx", TRIVIAL)?, peer("monty", TRIVIAL)?])?;
    let trivial = ("a trivial script in a new sandbox", &trivial);
    report.compare(trivial, ("eryx", &eryx), Unit::Seconds, Goal::Faster(2.0));
    report.compare(trivial, ("Monty", &monty), Unit::Seconds, Goal::None);

    let contenders =
        [own(&native, CALLS), own(&sandboxed, CALLS), peer("eryx", CALLS)?, peer("monty", CALLS)?];
    let [to_native, to_plugin, eryx, monty] = interleave(ROUNDS, contenders)?;
    let to_native = ("a script of 100 calls to a native tool", &to_native);
    for own in [to_native, ("a script of 100 calls to a plugin", &to_plugin)] {
        report.compare(own, ("Monty", &monty), Unit::Seconds, Goal::AtMost(2.0));
    }
    report.compare(to_native, ("eryx", &eryx), Unit::Seconds, Goal::None);
    task_bytes(setup, &cold, report)
}

/// A table of orders as CSV, and the refunded cents in each region.
fn orders() -> (String, Value) {
    let (mut table, mut refunds) =
        ("id,day,customer,region,product,status,cents\n".to_owned(), BTreeMap::new());
    for id in 0_usize.. {
        if table.len() >= TABLE_BYTES {
            break;
        }
        let (region, cents) = (["east", "north", "south", "west"][id * 7 % 4], id * 7919 % 50_000);
        let status = ["shipped", "shipped", "open", "shipped", "refunded"][id % 5];
        let (month, day, customer, product) = (1 + id % 12, 1 + id % 28, id * 31 % 9000, id % 400);
        table += &format!(
            "{id},2026-{month:02}-{day:02},customer-{customer}@example.com,{region},Spare part no. {product},{status},{cents}\n"
        );
        *refunds.entry(region).or_insert(0) += if status == "refunded" { cents } else { 0 };
    }
    (table, json!(Vec::from_iter(refunds)))
}

/// The bytes of one conversation, in Anthropic's format. Each is counted once, though a provider reads it every turn.
struct Conversation<'a> {
    setup: &'a Setup,
    registry: Registry,
    read: usize,
    written: usize,
}

impl Conversation<'_> {
    fn new(setup: &Setup, registry: Registry) -> Conversation<'_> {
        let read = Anthropic::default().tools(&registry).tools.to_string().len();
        Conversation { setup, registry, read, written: 0 }
    }

    fn call(&mut self, name: &str, input: Value) -> Result<Value> {
        let reply = json!({"content": [{"type": "tool_use", "id": "1", "name": name, "input": input}]});
        let (format, Setup { runtime, context, .. }) = (Anthropic::default(), self.setup);
        let call = format.calls(&self.registry, &reply)?.remove(0);
        let results = [runtime.block_on(self.registry.dispatch(call, context))];
        self.written += reply.to_string().len();
        self.read += format.results(&self.registry, &results).to_string().len();
        let [result] = results;
        Ok(result.outcome?.to_json())
    }
}

/// The task is to total the refunds by region, in a table that one tool exports and another can query.
fn task_bytes(setup: &Setup, cold: &ColdSandbox, report: &mut Report) -> Result<()> {
    let ((table, refunds), registry) = (orders(), registry_of(setup, cold, &["python", "tables"])?);
    let export = Definition::new("export_orders", "Exports all orders as CSV.", json!({"type": "object"}));
    registry.register(from_async_fn(export, move |_: Value, _: toolcrib::Context| {
        std::future::ready(Ok::<_, Error>(table.clone()))
    }))?;

    let mut direct = Conversation::new(setup, registry.view(toolcrib::View::new().exclude(["script"])));
    let table = direct.call("export_orders", json!({}))?["message"].take();
    let answer = direct.call("query_tables", json!({"sql": QUERY, "tables": [{"text": table}]}))?;
    ensure!(answer["data"]["rows"] == refunds, "{answer}");

    let mut scripted = Conversation::new(setup, registry.with_scripts());
    scripted.call("find_tools", json!({"query": "export orders, query a table"}))?;
    scripted.call("run_python", json!({"code": "(await tools.export_orders())[:300]"}))?;
    let code = format!(
        "table = await tools.export_orders()\nawait tools.query_tables(sql={QUERY:?}, tables=[{{'text': table}}])"
    );
    let answer = scripted.call("run_python", json!({"code": code}))?;
    ensure!(answer["data"]["rows"] == refunds, "{answer}");

    for (verb, own, other) in
        [("reads", scripted.read, direct.read), ("writes", scripted.written, direct.written)]
    {
        let [own, other] = [own, other].map(|bytes| Series(vec![bytes as f64]));
        let work = format!("what a model {verb} to total a 5 MB table, with scripts");
        report.compare((&work, &own), ("without", &other), Unit::Bytes, Goal::Less);
    }
    Ok(())
}
