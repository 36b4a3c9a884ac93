//! A program that uses the budget, the limits on waiting and on sessions, and a store's finer locks. It must
//! keep compiling and passing in every later release, and the store in format 2 must keep opening.

use std::time::Duration;

use toolcrib::storage::SqliteState;
use toolcrib::{BoxFuture, Budget, Config, Limits, Observer, Plugin, Problem, StateAccess, StateStore, json};

use crate::support::scratch::Scratch;

struct NeverBehind;

impl Observer for NeverBehind {
    fn catch_up(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }
}

#[test]
fn the_budget_and_the_limits_are_set_from_code_and_from_a_file() -> Result<(), Problem> {
    let _: fn(&Plugin) -> bool = Plugin::is_cached;
    toolcrib::Registry::new().observe(NeverBehind);
    let Budget { memory, descriptors, .. } = Budget::in_use();
    let _: [usize; 2] = [memory, descriptors];
    Budget::current().apply()?;
    let mut limits = Limits::default();
    (limits.wait, limits.session_expiry) = (Some(Duration::from_secs(5)), Some(Duration::from_secs(60)));
    limits.session_state = Some(1 << 20);
    drop(toolcrib::PluginSettings::new().limits(limits));

    let limits = json!({"wait": "5s", "session_expiry": "30days", "session_state": "1MiB"});
    let budget = json!({"memory": "2GiB", "descriptors": 4096});
    let settings = json!({"budget": budget, "limits": limits, "plugins": {"a": {"limits": limits}}});
    Config::new().settings(settings).places().map(drop)
}

#[tokio::test]
async fn a_store_in_either_format_opens_whole() -> Result<(), Problem> {
    for file in [&include_bytes!("state.db")[..], include_bytes!("state-2.db")] {
        let scratch = Scratch::new();
        let store = SqliteState::new(scratch.write("state.db", file));
        let mut access = StateAccess::new("toolset", Some("chat"));
        (access.quota, access.session_expiry) = (1 << 20, Some(Duration::from_secs(1 << 40)));
        let mut call = store.begin_call(&access).await?;
        call.lock_plugin_scope().await?;
        assert_eq!(call.get(Some("chat"), "k").await?.unwrap(), br#""of the session""#);
        assert_eq!(call.get(None, "ké").await?.unwrap(), br#""of the plugin""#);
        assert_eq!((call.session_size("chat").await?, call.size().await?), (81, 81 + 82 + 4));
        drop(call);

        store.end_session("chat").await?;
        assert_eq!(store.begin("toolset").await?.size().await?, 82);
    }
    Ok(())
}
