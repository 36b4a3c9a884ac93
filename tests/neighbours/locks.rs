//! Which calls wait for each other's state, and that their results are as if they ran in some order.

use std::sync::Arc;

use futures_util::future::join_all;
use rand::{RngExt, SeedableRng};
use toolcrib::{
    BoxFuture, ErrorKind, Problem, StateAccess, StateStore, StateTransaction, StateWrite, Value, json,
};

use super::{GATED, Gate, builder, call, start, two_plugins};
use crate::support::scratch::Scratch;
use crate::support::stores::on_both_stores;
use crate::support::{assert_has, soon, with_limits};

on_both_stores!(
    sessions_that_use_only_their_own_state_run_at_once,
    calls_that_take_both_scopes_in_any_order_run_once_and_as_if_in_turn,
    calls_that_wait_for_a_lock_hold_no_running_place,
    a_store_that_locks_the_whole_plugin_shares_a_file_with_one_that_does_not,
    sessions_that_write_at_once_cannot_exceed_the_quota_together,
);

fn store(scratch: &Scratch) -> Arc<dyn StateStore> {
    scratch.database().state()
}

fn gated(scopes: &[&str]) -> Value {
    json!({"scopes": scopes, "url": GATED})
}

async fn sessions_that_use_only_their_own_state_run_at_once(scratch: Scratch) {
    let (mut gate, settings) = Gate::new();
    // Two stores on one database lock each other out as two processes do.
    let first = two_plugins(builder(), settings.clone().state(store(&scratch))).await;
    let second = two_plugins(builder(), settings.state(store(&scratch))).await;
    let of_plugin = start(&first, "other", "increment_slowly", gated(&["plugin"]));
    let start_one =
        |n: usize| start([&first, &second][n % 2], &format!("{n}"), "increment_slowly", gated(&["session"]));
    let calls: Vec<_> = (0..20).map(start_one).chain([of_plugin]).collect();
    let mut requests = Vec::new();
    for _ in &calls {
        requests.push(gate.arrival().await);
    }
    drop(requests);
    for outcome in join_all(calls).await {
        assert_eq!(outcome.unwrap().unwrap().data.unwrap()["counts"], json!([1]));
    }
    if scratch.postgres.is_none() {
        let locks = std::fs::read_dir(scratch.path("data/state.db.locks")).unwrap();
        assert_eq!(locks.count(), 4, "a session's lock file outlived its call");
    }
}

async fn calls_that_take_both_scopes_in_any_order_run_once_and_as_if_in_turn(scratch: Scratch) {
    let (gate, settings) = Gate::new();
    let first = two_plugins(builder().concurrency(2), settings.clone().state(store(&scratch))).await;
    let second = two_plugins(builder(), settings.state(store(&scratch))).await;
    let mut random = rand::rngs::StdRng::seed_from_u64(18);
    let orders = [&["session"][..], &["plugin"], &["session", "plugin"], &["plugin", "session"]];
    let plans: Vec<_> =
        (0..120).map(|_| (random.random_range(0..4), orders[random.random_range(0..4)])).collect();
    let run = |(index, (session, scopes)): (usize, &(u8, &[&str]))| {
        let arguments = json!({"scopes": scopes, "millis": index % 3});
        tokio::spawn(call([&first, &second][index % 2], &format!("{session}"), "increment_slowly", arguments))
    };
    let outcomes = join_all(plans.iter().enumerate().map(run)).await;
    drop(gate);

    // For each session and for the plugin, the counts that calls saw, with the other scope's.
    let mut seen = std::collections::BTreeMap::<_, Vec<_>>::new();
    for ((session, scopes), outcome) in plans.iter().zip(outcomes) {
        let counts = outcome.unwrap().unwrap().data.unwrap()["counts"].take();
        let count =
            |scope| scopes.iter().position(|it| *it == scope).map(|index| counts[index].as_u64().unwrap());
        seen.entry(Some(session)).or_default().extend(count("session").map(|own| (own, count("plugin"))));
        seen.entry(None).or_default().extend(count("plugin").map(|own| (own, None)));
    }
    for counts in seen.values_mut() {
        counts.sort();
        assert!(counts.iter().map(|(own, _)| *own).eq(1..=counts.len() as u64), "{counts:?}");
        assert!(counts.iter().filter_map(|(_, other)| *other).is_sorted(), "two orders: {counts:?}");
    }
}

async fn calls_that_wait_for_a_lock_hold_no_running_place(scratch: Scratch) {
    let (_gate, settings) = Gate::new();
    let registry = two_plugins(builder().concurrency(1), settings.state(store(&scratch))).await;
    let holder = store(&scratch);
    let held = holder.begin("p").await.unwrap();
    let waiting: Vec<_> =
        (0..30).map(|_| start(&registry, "noisy", "increment", json!({"scope": "plugin"}))).collect();
    for _ in 0..30 {
        call(&registry, "quiet", "q_increment", json!({"scope": "plugin"})).await.unwrap();
        call(&registry, "quiet", "environment", json!({})).await.unwrap();
    }
    assert!(waiting.iter().all(|call| !call.is_finished()));
    drop(held);
    assert!(join_all(waiting).await.into_iter().all(|outcome| outcome.unwrap().is_ok()));
}

/// Has only the methods that the first release had.
struct Wrapper(Arc<dyn StateStore>);

impl StateStore for Wrapper {
    fn begin<'a>(&'a self, plugin: &'a str) -> BoxFuture<'a, Result<Box<dyn StateTransaction>, Problem>> {
        self.0.begin(plugin)
    }

    fn delete_session<'a>(&'a self, session: &'a str) -> BoxFuture<'a, Result<(), Problem>> {
        self.0.delete_session(session)
    }
}

async fn a_store_that_locks_the_whole_plugin_shares_a_file_with_one_that_does_not(scratch: Scratch) {
    let (_gate, settings) = Gate::new();
    let whole = two_plugins(builder(), settings.clone().state(Arc::new(Wrapper(store(&scratch))))).await;
    let finer = two_plugins(builder(), settings.state(store(&scratch))).await;
    let arguments = json!({"scopes": ["session"], "millis": 2});
    let calls = [&whole, &finer]
        .repeat(15)
        .into_iter()
        .map(|it| call(it, "a", "increment_slowly", arguments.clone()));
    let counts = join_all(calls).await.into_iter().map(|it| it.unwrap().data.unwrap()["counts"][0].as_u64());
    assert_eq!(counts.max(), Some(Some(30)));
}

async fn sessions_that_write_at_once_cannot_exceed_the_quota_together(scratch: Scratch) {
    let store = store(&scratch);
    let mut transactions = Vec::new();
    for session in ["a", "b"] {
        let mut access = StateAccess::new("p", Some(session));
        access.quota = 1000;
        let mut transaction = soon(store.begin_call(&access)).await.unwrap();
        assert_eq!(transaction.size().await.unwrap(), 0);
        transactions.push((transaction, vec![StateWrite::new(Some(session), "k", Some(vec![0; 600]))]));
    }
    let outcomes =
        join_all(transactions.into_iter().map(|(transaction, writes)| transaction.commit(writes))).await;
    assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1);
    // SQLite commits in the order of asking. PostgreSQL's connections race.
    assert!(outcomes[0].is_ok() || scratch.postgres.is_some());

    // Only the commit counts a new session's name.
    let registry = two_plugins(builder(), with_limits(|limits| limits.state = 1000).state(store)).await;
    let error = call(&registry, &"s".repeat(256), "store", json!({"bytes": 200})).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::LimitExceeded);
    assert_has(error.message(), &["writes were not saved", "limit of 1000 bytes"]);
}

#[cfg(unix)]
#[tokio::test]
async fn no_write_is_acknowledged_and_lost_when_the_data_is_deleted_or_replaced() {
    use std::fs;
    let (scratch, backup, (mut gate, settings)) = (Scratch::new(), Scratch::new(), Gate::new());
    let old = store(&backup).begin("p").await.unwrap();
    old.commit(vec![StateWrite::new(None, "count", Some(b"100".into()))]).await.unwrap();
    let restore = |name| fs::copy(backup.path("data/state.db"), scratch.path(name)).unwrap();
    let registry = two_plugins(builder(), settings.state(store(&scratch))).await;
    let increment =
        async || call(&registry, "a", "increment", json!({"scope": "plugin"})).await.unwrap().data.unwrap();

    let changes: [(&dyn Fn(), u64); 4] = [
        (&|| fs::remove_dir_all(scratch.path("data")).unwrap(), 1),
        (&|| fs::remove_file(scratch.path("data/state.db")).unwrap(), 1),
        (
            &|| {
                fs::rename(scratch.path("data"), scratch.path("moved")).unwrap();
                scratch.dir("data");
                restore("data/state.db");
            },
            101,
        ),
        (
            &|| {
                restore("data/new");
                fs::rename(scratch.path("data/new"), scratch.path("data/state.db")).unwrap();
            },
            101,
        ),
    ];
    for (change, next) in changes {
        increment().await;
        let under_way = start(&registry, "a", "increment_slowly", gated(&["plugin"]));
        let request = gate.arrival().await;
        change();
        drop(request);
        assert_has(under_way.await.unwrap().unwrap_err().message(), &["the state store cannot be used now"]);
        assert_eq!(increment().await["count"], next);
        let stored = store(&scratch).begin("p").await.unwrap().get(None, "count").await.unwrap();
        assert_eq!(stored.unwrap(), next.to_string().as_bytes());
    }
}
