//! What a fleet costs: a stateful call on PostgreSQL, and traces.

use std::net::TcpListener;

use anyhow::{Result, ensure};
use serde_json::json;
use tokio_postgres::types::Type;
use toolcrib::storage::Database;
use toolcrib::{PluginSettings, Registry, Traces};

use crate::common::work::Work;
use crate::postgres::{Postgres, connect};
use crate::report::{Goal, Report, Unit};
use crate::setup::Setup;
use crate::timing::{Contender, ROUNDS, interleave, repeated};

/// There are two peers: the statements that the call sends, with no host around them, and the transaction that a
/// program would write for one row of its own.
pub fn postgres(setup: &Setup, report: &mut Report) -> Result<()> {
    let (server, cold, registry) = (Postgres::start(&[], None), setup.cold_sandbox()?, Registry::new());
    let stateful = PluginSettings::new().state(Database::postgres(&server.url, None)?.state());
    registry.add_provider(setup.runtime.block_on(cold.sandbox.load(
        "guest",
        setup.guest("misbehaving")?,
        &stateful,
    ))?)?;
    let own = async || {
        Ok(registry.call("increment", json!({"scope": "session"}), &setup.context).await.map(drop)?)
    };

    let client = setup.runtime.block_on(connect(&server.url));
    let same_statements = async || {
        let holder: i64 = rand::random();
        let lock = "SELECT * FROM toolcrib.acquire('bare', $1, 0, '{:s}', 5000, NULL, ':s')";
        let seen = Vec::from_iter(
            client.query_typed_one(lock, &[(&holder, Type::INT8)]).await?.get::<_, Option<i64>>(1),
        );
        let save = "SELECT toolcrib.save('bare', $1, 1, '{:s}', $2, '{:s}', '{count}', ARRAY[int8send($1)], 1000, NULL)";
        Ok(client.query_typed(save, &[(&holder, Type::INT8), (&seen, Type::INT8_ARRAY)]).await.map(drop)?)
    };
    let (select, update) = setup.runtime.block_on(async {
        client.batch_execute("CREATE TABLE counters (key text PRIMARY KEY, value bigint); INSERT INTO counters VALUES ('k', 0)").await?;
        let select = client.prepare("SELECT value FROM counters WHERE key = $1 FOR UPDATE").await?;
        anyhow::Ok((select, client.prepare("UPDATE counters SET value = $2 WHERE key = $1").await?))
    })?;
    let by_hand = async || {
        client.batch_execute("BEGIN").await?;
        let value: i64 = client.query_one(&select, &[&"k"]).await?.get(0);
        ensure!(client.execute(&update, &[&"k", &(value + 1)]).await? == 1);
        Ok(client.batch_execute("COMMIT").await?)
    };
    let runtime = &setup.runtime;
    let [own, same, by_hand] = interleave(
        4 * ROUNDS,
        [repeated(runtime, own), repeated(runtime, same_statements), repeated(runtime, by_hand)],
    )?;
    for other in [("its two statements alone", &same), ("a prepared transaction on one row", &by_hand)] {
        report.compare(("a stateful call on PostgreSQL", &own), other, Unit::Seconds, Goal::AtMost(1.5));
    }
    Ok(())
}

pub fn traces(setup: &Setup, report: &mut Report) -> Result<()> {
    let (cold, work, silent) = (setup.cold_sandbox()?, Work::small(), TcpListener::bind("127.0.0.1:0")?);
    let (registry, _) = setup.load(&cold, setup.guest("rust-bare")?)?;
    // SAFETY: no other thread reads the environment, since the runtime is idle between rows.
    unsafe {
        std::env::set_var("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", format!("http://{}", silent.local_addr()?))
    };
    let mut traced = setup.caller(&registry, &work);
    let on: Contender = Box::new(move || {
        let traces = Traces::from_env()?;
        ensure!(traces.is_some(), "an OTEL_ variable has turned traces off");
        traced()
    });
    let timed = interleave(ROUNDS / 4, [on, setup.caller(&registry, &work)]);
    // SAFETY: as above. The exporters' threads read their settings before they started.
    unsafe { std::env::remove_var("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") };
    let [on, off] = timed?;
    report.compare(
        ("a small call, traced to a collector that never answers", &on),
        ("traces off", &off),
        Unit::Seconds,
        Goal::None,
    );
    Ok(())
}
