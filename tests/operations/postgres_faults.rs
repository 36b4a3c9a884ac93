//! What calls see when the database, the network or another replica fails.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use toolcrib::storage::{CallFilter, Database};
use toolcrib::{ErrorKind, Registry, json};

use super::{Replica, USERS, count_in, increment};
use crate::mcp::client;
use crate::mcp::harness::until;
use crate::neighbours::{GATED, Gate, builder, call, kind_of, start, two_plugins};
use crate::support::assert_has;
use crate::support::postgres::{Postgres, connect};
use crate::support::scratch::Scratch;
use crate::support::stores::new_database;

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Open,
    /// Nothing passes, and nothing is closed.
    Cut,
    /// The connection closes in place of a commit's answer.
    LosesAnswers,
}

/// Returns the URL of the same database behind a link that the test controls.
async fn behind_a_link(url: &str) -> (String, watch::Sender<Link>) {
    let server = url.split(['@', '/']).nth(3).unwrap().to_owned();
    let (listener, control) =
        (TcpListener::bind("127.0.0.1:0").await.unwrap(), watch::Sender::new(Link::Open));
    let (proxied, link) =
        (url.replace(&server, &listener.local_addr().unwrap().to_string()), control.subscribe());
    tokio::spawn(async move {
        while let Ok((near, _)) = listener.accept().await {
            tokio::spawn(relay(near, TcpStream::connect(&server).await.unwrap(), link.clone()));
        }
    });
    (proxied, control)
}

async fn relay(mut near: TcpStream, mut far: TcpStream, mut link: watch::Receiver<Link>) -> Option<()> {
    let (mut sent, mut answered, mut is_saving) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
    loop {
        let (is_request, length) = tokio::select! {
            length = near.read(&mut sent) => (true, length),
            length = far.read(&mut answered) => (false, length),
        };
        let state = *link.wait_for(|link| *link != Link::Cut).await.ok()?;
        let length = length.ok().filter(|length| *length > 0)?;
        if is_request {
            is_saving = String::from_utf8_lossy(&sent[..length]).contains("toolcrib.save");
            far.write_all(&sent[..length]).await.ok()?;
        } else if is_saving && state == Link::LosesAnswers {
            return None;
        } else {
            near.write_all(&answered[..length]).await.ok()?;
        }
    }
}

async fn replica(url: &str) -> (Registry, Gate) {
    let (gate, settings) = Gate::new();
    (two_plugins(builder(), settings.state(Database::postgres(url, None).unwrap().state())).await, gate)
}

async fn count(registry: &Registry) -> toolcrib::Value {
    call(registry, "s", "increment", json!({"scope": "plugin"})).await.unwrap().data.unwrap()["count"].take()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replica_keeps_its_locks_while_it_lives_and_cannot_save_once_it_has_been_cut_off() {
    let url = new_database().await;
    let (linked, link) = behind_a_link(&url).await;
    let ((cut_off, mut gate), (other, _)) = (replica(&linked).await, replica(&url).await);
    let slow = start(&cut_off, "a", "increment_slowly", json!({"scopes": ["plugin"], "url": GATED}));
    let request = gate.arrival().await;
    let (database, lease) = (connect(&url).await, "SELECT max(expires)::text FROM toolcrib.locks");
    let expiry = async || database.query_typed_one(lease, &[]).await.unwrap().get::<_, String>(0);
    let first = expiry().await;
    until(async || expiry().await != first).await;

    link.send_replace(Link::Cut);
    assert_eq!([count(&other).await, count(&other).await], [1, 2]);
    link.send_replace(Link::Open);
    drop(request);
    assert_eq!(slow.await.unwrap().unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(count(&cut_off).await, 3);
}

#[tokio::test]
async fn a_commit_whose_answer_is_lost_says_so_and_is_not_repeated() {
    let (url, link) = behind_a_link(&new_database().await).await;
    let (registry, _gate) = replica(&url).await;
    link.send_replace(Link::LosesAnswers);
    let error = call(&registry, "s", "increment", json!({"scope": "plugin"})).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable);
    assert_has(error.message(), &["may or may not have been saved"]);
    link.send_replace(Link::Open);
    assert_eq!(count(&registry).await, 2);
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_that_run_or_wait_leave_one_connection_free_for_others() {
    let url = format!("{}?pool_size=1", new_database().await);
    let ((holder, mut gate), (waiter, _)) = (replica(&url).await, replica(&url).await);
    let on_each = |registry, tool, arguments: toolcrib::Value| {
        Vec::from_iter((0..20).map(|n| start(registry, &format!("{n}"), tool, arguments.clone())))
    };
    let running = on_each(&holder, "increment_slowly", json!({"scopes": ["session"], "url": GATED}));
    let mut requests = Vec::new();
    for _ in &running {
        requests.push(gate.arrival().await);
    }
    let waiting = on_each(&waiter, "increment", json!({"scope": "session"}));
    assert_eq!([count(&holder).await, count(&waiter).await], [1, 2]);
    drop(requests);
    assert!(join_all(running).await.into_iter().all(|outcome| outcome.unwrap().is_ok()));
    assert!(
        join_all(waiting)
            .await
            .into_iter()
            .all(|outcome| outcome.unwrap().unwrap().data.unwrap()["count"] == 2)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn while_the_database_is_down_only_calls_that_need_it_fail_and_then_all_recover() {
    let (mut database, mut scratch) =
        (Postgres::start(&["fsync=off"], None), Scratch::with(&["misbehaving"]));
    scratch.postgres = Some(database.url.clone());
    scratch.write("c.toml", format!("journal = true\n{USERS}limits.rate = '1000/h'"));
    database.order("stop");
    let server = Replica::start(&scratch).await;
    let bob = server.as_user("bob");
    for (round, fault) in (1..).zip(["stop", "crash"]) {
        server.until_ready_says("the database cannot be used").await;
        let refused = increment(&bob, "plugin").await;
        assert_eq!(kind_of(&refused), "unavailable");
        assert!(!refused.to_string().contains("127.0.0.1"));
        assert_eq!(kind_of(&bob.ask(client::call(1, "environment", json!({}))).await), "ok");
        assert_eq!(server.get("/health").await.0, 200);

        database.order("start");
        server.until_ready_says("ok").await;
        assert_eq!(count_in(&increment(&bob, "plugin").await), round);
        let (reader, all) = (scratch.database(), CallFilter::default());
        let ended = async || {
            reader.calls(&all, 100).await.unwrap().iter().filter(|it| it.micros.is_some()).count() as u64
        };
        until(async || ended().await == 3 * round).await;
        database.order(fault);
    }
    assert!(server.log.lock().unwrap().iter().all(|line| !line.contains("sesame")));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_users_rate_and_fuel_hold_for_all_replicas_together() {
    let scratch = Scratch::on_postgres().await.and(&["misbehaving"]);
    let limits = USERS.replace("[users.bob]", "limits.rate = '10/day'\n[users.bob]");
    scratch.write("c.toml", format!("{limits}limits.fuel = '1000/day'"));
    let replicas = Arc::new(join_all([(); 3].map(|()| Replica::start(&scratch))).await);
    let ask = async |index: usize, user| {
        replicas[index % 3].as_user(user).ask(client::call(1, "environment", json!({}))).await
    };
    for replica in &*replicas {
        replica.until_ready_says("ok").await;
    }
    let mut kinds = Vec::new();
    for round in 0..4 {
        kinds.extend(
            join_all((0..6).map(|index| ask(index + round, "ada")))
                .await
                .iter()
                .map(|it| kind_of(it).to_owned()),
        );
    }
    assert_eq!(kinds.iter().filter(|kind| *kind == "ok").count(), 10, "{kinds:?}");
    assert_has(&ask(0, "ada").await.to_string(), &["limit on calls", "try again in 2h"]);

    assert_eq!(kind_of(&ask(0, "bob").await), "ok");
    let database = connect(scratch.postgres.as_ref().unwrap()).await;
    until(async || {
        !database.query_typed("SELECT FROM toolcrib.meters WHERE fuel > 0", &[]).await.unwrap().is_empty()
    })
    .await;
    assert_has(&ask(1, "bob").await.to_string(), &["limit on fuel"]);
}
