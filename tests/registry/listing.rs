//! Adding, replacing and removing tools, and filtering them with views.

use toolcrib::{ErrorKind, ProblemKind, Provider, Registry, View, json};

use super::{Gate, Log, call, defined, echo, said, saying};
use crate::support::soon;

fn group(id: &str, names: &[&str], text: &'static str) -> Provider {
    Provider::new(id, names.iter().map(|name| saying(name, text))).unwrap()
}

#[test]
fn tools_are_listed_in_the_order_of_registration() {
    let registry = Registry::from_tools([saying("z", ""), saying("a", "")]).unwrap();
    registry.add_provider(group("late", &["y", "b"], "")).unwrap();
    registry.register(saying("m", "")).unwrap();
    registry.add_provider(group("early", &[], "")).unwrap();
    registry.register_all([saying("x", ""), saying("c", "")]).unwrap();
    assert_eq!(registry.names(), ["z", "a", "y", "b", "m", "x", "c"]);
    assert_eq!(registry.tools().iter().map(|tool| tool.name()).collect::<Vec<_>>(), registry.names());
    assert_eq!(registry.providers(), ["late", "early"]);
    assert!(registry.len() == 7 && !registry.is_empty());
    assert!(registry.contains("y") && !registry.contains("Y") && registry.get("late").is_none());
}

#[tokio::test]
async fn unregister_returns_a_tool_that_can_be_registered_elsewhere() {
    let registry = Registry::from_tools([saying("a", "moved")]).unwrap();
    let tool = registry.unregister("a").unwrap();
    assert!(registry.is_empty() && registry.unregister("a").is_none());
    assert_eq!(said(&Registry::from_tools([tool]).unwrap(), "a").await, "moved");
}

#[test]
fn a_bad_name_is_an_error_and_registers_nothing_of_its_list() {
    let registry = Registry::new();
    for (name, words) in [
        ("", "empty name"),
        ("  ", "empty name"),
        ("a\nb", "control character"),
        (&"n".repeat(257), "256 bytes"),
    ] {
        let problem = registry.register_all([saying("fine", ""), saying(name, "")]).unwrap_err();
        assert!(problem.kind() == ProblemKind::Definition && problem.message().contains(words), "{problem}");
    }
    assert!(registry.is_empty());
    assert!(Provider::new("", [saying("fine", "")]).is_err());
}

#[tokio::test]
async fn a_provider_is_replaced_and_removed_as_one() {
    let registry = Registry::new();
    registry.add_provider(group("shop", &["buy", "sell"], "old")).unwrap();
    registry.register(saying("other", "")).unwrap();
    registry.add_provider(group("shop", &["buy", "rent"], "new")).unwrap();
    assert_eq!(registry.names(), ["buy", "rent", "other"]);
    assert_eq!(said(&registry, "buy").await, "new");
    assert!(registry.notes().is_empty());
    assert!(registry.remove_provider("shop") && !registry.remove_provider("shop"));
    assert_eq!((registry.names(), registry.providers()), (vec!["other".to_owned()], vec![]));
}

#[tokio::test]
async fn a_duplicate_replaces_the_earlier_tool_at_its_position() {
    let registry =
        Registry::from_tools([saying("a", "first"), saying("b", ""), saying("a", "second")]).unwrap();
    assert_eq!(registry.names(), ["a", "b"]);
    assert_eq!(said(&registry, "a").await, "second");
    registry.add_provider(group("shop", &["a"], "third")).unwrap();
    registry.register(saying("a", "fourth")).unwrap();
    registry.remove_provider("shop");
    assert_eq!(said(&registry, "a").await, "fourth");
    let notes: Vec<_> =
        registry.notes().into_iter().map(|note| format!("{} over {}", note.winner, note.loser)).collect();
    assert_eq!(notes, ["code over code", "provider `shop` over code", "code over provider `shop`"]);
}

#[test]
fn a_callback_gets_each_note_once_including_those_from_before_it_was_added() {
    let (registry, log) = (Registry::from_tools([saying("a", ""), saying("a", "")]).unwrap(), Log::default());
    registry.on_note(|_| panic!("a bad callback"));
    // A callback may use the registry.
    let (handle, lines) = (registry.clone(), log.clone());
    registry.on_note(move |note| lines.push(format!("{} of {}", note.name, handle.len())));
    registry.register_all([saying("b", ""), saying("b", "")]).unwrap();
    assert_eq!(log.take(), ["a of 1", "b of 2"]);
}

#[test]
fn only_the_latest_notes_are_kept() {
    let registry = Registry::from_tools([saying("old", ""), saying("old", ""), saying("new", "")]).unwrap();
    registry.register_all(vec![registry.get("new").unwrap(); 1024]).unwrap();
    assert!(registry.notes().len() == 1024 && registry.notes().iter().all(|note| note.name == "new"));
}

#[tokio::test]
async fn a_running_call_keeps_its_tool_and_the_next_sees_the_change() {
    let mut gate = Gate::new();
    let registry = Registry::from_tools([gate.tool("a", json!({}))]).unwrap();
    let (running, ()) = tokio::join!(said(&registry, "a"), async {
        let _held = gate.next().await;
        registry.register(saying("a", "new")).unwrap();
        assert_eq!(said(&registry, "a").await, "new");
        registry.unregister("a");
    });
    assert_eq!(running, "released");
    assert_eq!(call(&registry, "a", json!({})).await.unwrap_err().kind(), ErrorKind::UnknownTool);
}

#[tokio::test]
async fn no_call_sees_a_provider_half_replaced() {
    let registry = Registry::new();
    let versions = [group("p", &["a", "b"], "one"), group("p", &["a", "c"], "two")];
    registry.add_provider(versions[0].clone()).unwrap();
    let handle = registry.clone();
    // The writer waits for the reader before each burst, so it cannot finish before any call has run.
    let (signal, signals) = std::sync::mpsc::sync_channel(0);
    let writer = std::thread::spawn(move || {
        for () in signals.iter().take(20) {
            for version in versions.iter().cycle().take(100) {
                handle.add_provider(version.clone()).unwrap();
            }
        }
    });
    while !writer.is_finished() {
        let _ = signal.try_send(());
        assert!(["one", "two"].contains(&said(&registry, "a").await.as_str()));
        assert_eq!(registry.len(), 2);
    }
    writer.join().unwrap();
    assert_eq!(registry.names(), ["a", "c"]);
}

#[tokio::test]
async fn a_subscriber_gets_the_net_change_in_its_view() {
    let registry = Registry::from_tools([saying("kept", ""), saying("gone", "")]).unwrap();
    let mut changes = registry.view(View::new().only(["kept", "gone", "new", "brief"])).subscribe();
    registry.register_all(["kept", "new", "brief", "unseen"].map(|name| saying(name, ""))).unwrap();
    registry.unregister("gone");
    registry.unregister("brief");
    let change = soon(changes.next()).await;
    assert_eq!([change.added, change.updated, change.removed], [["new"], ["kept"], ["gone"]]);
}

fn registry_with_capabilities() -> Registry {
    let tools = [("fetch", "web"), ("post", "web, write"), ("save", "write"), ("plain", "")];
    Registry::from_tools(
        tools.map(|(name, has)| echo(defined(name, json!({"capabilities": has, "routing_hint": "Always."})))),
    )
    .unwrap()
}

#[test]
fn a_view_filters_by_name_and_by_capability() {
    let names = |view| registry_with_capabilities().view(view).names();
    assert_eq!(names(View::new()).len(), 4);
    assert_eq!(names(View::new().only(["save", "absent"])), ["save"]);
    assert_eq!(names(View::new().include(["web"])), ["fetch", "post"]);
    assert_eq!(names(View::new().exclude(["write"])), ["fetch", "plain"]);
    assert_eq!(names(View::new().include(["web"]).exclude(["write"])), ["fetch"]);
    assert!(names(View::new().only([""; 0])).is_empty());
    assert_eq!(
        registry_with_capabilities()
            .view(View::new().include(["web"]))
            .view(View::new().only(["post", "save"]))
            .names(),
        ["post"]
    );
}

#[tokio::test]
async fn a_tool_outside_the_view_is_neither_shown_nor_run() {
    let registry = registry_with_capabilities();
    let view = registry.view(View::new().exclude(["write"]));
    assert_eq!(call(&view, "save", json!({})).await.unwrap_err().kind(), ErrorKind::NotAllowed);
    assert!(!view.contains("save") && view.search("save", 5).is_empty() && !view.prompt().contains("save"));
    assert!(!call(&view, "sav", json!({})).await.unwrap_err().message().contains("save"));
    assert!(call(&registry, "save", json!({})).await.is_ok());

    registry.register(saying("later", "seen")).unwrap();
    assert_eq!(said(&view, "later").await, "seen");
}
