//! Which tool is served when several have the same name.

use toolcrib::{Definition, PluginSettings, Value, from_fn, json};

use super::{Watched, folder};
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;

#[tokio::test]
async fn a_name_clash_is_decided_by_rank_then_id_and_removing_the_winner_restores_the_next() {
    for order in [["a", "b", "named"], ["named", "b", "a"], ["b", "named", "a"]] {
        let scratch = Scratch::new();
        scratch.dir("plugins");
        let watched = Watched::start(folder(&scratch).plugin("named", PluginSettings::new())).await;
        let registry = &watched.tools.0;
        registry
            .register(from_fn(Definition::new("t", "Native.", json!({})), |_: Value, _| Ok("code")))
            .unwrap();
        for id in order {
            scratch.replace(&format!("plugins/{id}.wasm"), answering("t", id));
            watched.watch.rescan().await;
        }
        assert_eq!(watched.answer("t").await, "code");
        assert_eq!(
            registry.notes()[0].to_string(),
            format!("tool `t` from code replaces the one from plugin `{}`", order[0])
        );
        registry.unregister("t").unwrap();
        // A plugin that has settings outranks the others, which are ordered by id.
        for winner in ["named", "a", "b"] {
            assert_eq!(watched.answer("t").await, winner);
            std::fs::remove_file(scratch.path(&format!("plugins/{winner}.wasm"))).unwrap();
            watched.watch.rescan().await;
        }
        assert!(registry.is_empty());
    }
}
