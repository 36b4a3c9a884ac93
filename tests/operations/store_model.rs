//! Each store behaves as a map does, whatever the keys and values.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng};
use toolcrib::storage::Selection;
use toolcrib::{StateAccess, StateWrite};

use crate::support::scratch::Scratch;
use crate::support::stores::on_both_stores;

on_both_stores!(
    random_writes_give_the_same_keys_and_sizes_as_a_map,
    slow_one_call_can_save_its_full_allowance_of_keys
);

async fn random_writes_give_the_same_keys_and_sizes_as_a_map(scratch: Scratch) {
    const SESSIONS: [&str; 6] = ["", "a", "a/b", "a0", "é\0", "'; DROP TABLE scopes; --"];
    const KEYS: [&str; 7] = ["", "a", "a\0", "ab", "a\u{10ffff}", "A", "%_"];
    let (store, mut random) = (scratch.database().state(), rand::rngs::StdRng::seed_from_u64(21));
    let mut model = BTreeMap::<(Option<&str>, &str), Vec<u8>>::new();
    for _ in 0..300 {
        let session = SESSIONS[random.random_range(0..SESSIONS.len())];
        if random.random_ratio(1, 12) {
            store.end_session(session).await.unwrap();
            model.retain(|(name, _), _| {
                name.is_none_or(|name| name != session && !name.starts_with(&format!("{session}/")))
            });
        }
        let mut transaction = store.begin_call(&StateAccess::new("p", Some(session))).await.unwrap();
        transaction.lock_plugin_scope().await.unwrap();
        let names: usize = std::collections::BTreeSet::from_iter(model.keys().filter_map(|(name, _)| *name))
            .iter()
            .map(|it| it.len())
            .sum();
        let size = |wanted: &dyn Fn(Option<&str>) -> bool| {
            model
                .iter()
                .filter(|((name, _), _)| wanted(*name))
                .map(|((_, key), value)| (64 + key.len() + value.len()) as u64)
                .sum::<u64>()
        };
        assert_eq!(transaction.size().await.unwrap(), size(&|_| true) + names as u64);
        assert_eq!(transaction.session_size(session).await.unwrap(), size(&|name| name == Some(session)));

        let mut writes = BTreeMap::new();
        for _ in 0..random.random_range(1..6) {
            let (scope, key) =
                (Some(session).filter(|_| random.random()), KEYS[random.random_range(0..KEYS.len())]);
            assert_eq!(transaction.get(scope, key).await.unwrap().as_ref(), model.get(&(scope, key)));
            let with_prefix = model.keys().filter(|(name, it)| *name == scope && it.starts_with(key));
            assert_eq!(
                transaction.keys(scope, key).await.unwrap(),
                Vec::from_iter(with_prefix.map(|(_, key)| *key))
            );
            writes.insert(
                (scope, key),
                random
                    .random_bool(0.5)
                    .then(|| vec![random.random(); [0, 1, 2, 3000][random.random_range(0..4)]]),
            );
        }
        let batch = writes.iter().map(|((scope, key), value)| StateWrite::new(*scope, *key, value.clone()));
        transaction.commit(batch.collect()).await.unwrap();
        for (place, value) in writes {
            if let Some(value) = value {
                model.insert(place, value)
            } else {
                model.remove(&place)
            };
        }
    }
    let listed = scratch.database().list(&Selection::default()).await.unwrap();
    assert_eq!(listed.iter().map(|scope| scope.keys).sum::<u64>(), model.len() as u64);
    assert!(listed.iter().all(|scope| scope.keys > 0));
}

async fn slow_one_call_can_save_its_full_allowance_of_keys(scratch: Scratch) {
    let store = scratch.database().state();
    let writes = (0..100_000).map(|n| StateWrite::new(None, format!("{n:06}"), Some(vec![1])));
    store.begin("p").await.unwrap().commit(writes.collect()).await.unwrap();
    assert_eq!(store.begin("p").await.unwrap().size().await.unwrap(), 100_000 * 71);
}
