//! Which calls need approval, and what the library does while it waits for one.

use std::future::{pending, ready};
use std::sync::{Arc, Mutex};

use tokio::sync::{mpsc, oneshot};
use toolcrib::formats::{Format, OpenAi};
use toolcrib::storage::Journal;
use toolcrib::{Approval, Call, Context, Value, View, json};

use super::{Host, OPEN, assert_refused};
use crate::support::{assert_has, soon};

pub const ASK_TO_FORGET: &str = "[plugins.notes]\ntools.forget = { approval = true }\n";

type Question = (Call, oneshot::Sender<Approval>);

fn asking(user: &str) -> (Context, mpsc::UnboundedReceiver<Question>) {
    let (sender, questions) = mpsc::unbounded_channel();
    let context = Context::new("chat").with_user(user).with_approver(move |call| {
        let (answer, answered) = oneshot::channel();
        sender.send((call, answer)).unwrap();
        async { answered.await.unwrap() }
    });
    (context, questions)
}

#[tokio::test]
async fn a_tool_needs_approval_by_name_or_by_trait_unless_its_own_section_says_otherwise() {
    let host = Host::new(&["notes"], "").await;
    let cases = [
        (ASK_TO_FORGET, vec!["forget"]),
        ("[approval]\ntools = ['re*']\nexcept = ['recall']", vec!["remember"]),
        // A tool that says nothing of itself may be destructive.
        ("[approval]\ntools = ['trait:destructive']", vec!["forget", "remember"]),
        (
            "[approval]\ntools = ['*']\n[plugins.notes]\ntools.remember.approval = false",
            vec!["forget", "recall"],
        ),
        ("", vec![]),
    ];
    let searching = host.registry.with_search();
    for (toml, expected) in cases {
        host.edit(toml).await.unwrap();
        let mut names = vec!["call_tool", "find_tools", "forget", "recall", "remember"];
        names.retain(|name| searching.needs_approval(name, &Value::Null));
        assert_eq!(names, expected, "{toml}");
        assert_eq!(
            searching.needs_approval("call_tool", &r#"{"name": "forget"}"#.into()),
            expected.contains(&"forget")
        );
    }
}

#[tokio::test]
async fn only_a_granted_call_runs_and_the_journal_says_who_what_and_why() {
    let host =
        Host::new(&["notes"], &format!("journal = true\n{OPEN}{ASK_TO_FORGET}[approval]\ntimeout = '50ms'"))
            .await;
    host.remember("ada", "12").await;
    // A hook that lets everything through is not a person.
    host.registry.require_approval(|_| ready(Ok(())));
    let ada = || Context::new("chat").with_user("ada");
    let forget = async |context: Context| host.registry.call("forget", json!({"title": 12}), &context).await;
    assert_refused(forget(ada()).await, &["needs a person's approval", "nobody to ask"]);
    assert_refused(forget(ada().with_approver(|_| pending())).await, &["no answer came within 50ms"]);
    assert_refused(
        forget(ada().with_approver(|_| ready(Approval::Refused("not today".into())))).await,
        &["not today"],
    );
    assert_refused(forget(ada().with_approver(|_| ready(Approval::Pending))).await, &["waits for"]);
    assert_eq!(host.note_count("ada").await, 1);
    let grant = |call: Call| {
        assert_has(&call.question(), &["`forget` of `notes`", r#""title": "12""#]);
        ready(Approval::Granted)
    };
    forget(ada().with_approver(grant)).await.unwrap();
    assert_eq!(host.note_count("ada").await, 0);

    let sha256 = host.applied.plugins()[0].sha256();
    drop(host.applied);
    let mut entries = Journal::read(host.scratch.path("data/journal.db"), None, 99).unwrap();
    assert!(
        entries.iter().all(|it| it.user.as_deref() == Some("ada") && it.sha256.as_ref() == Some(&sha256))
    );
    entries.retain(|entry| entry.approval.is_some());
    let outcomes: Vec<_> =
        entries.iter().map(|it| format!("{} {}", it.approval.as_ref().unwrap(), it.status)).collect();
    assert_eq!(
        outcomes,
        ["unanswered error", "unanswered error", "refused error", "pending error", "granted success"]
    );
}

#[tokio::test]
async fn no_indirect_route_or_cached_result_gets_round_it() {
    let host =
        Host::new(&["conformance"], "[plugins.conformance]\nprefix = 'x.'\ntools.echo.approval = true").await;
    host.registry.cache_results(1 << 20, std::time::Duration::from_secs(600));
    let asked = Arc::new(Mutex::new(Vec::new()));
    let record = asked.clone();
    let context = Context::new("chat").with_approver(move |call| {
        let mut asked = record.lock().unwrap();
        asked.push(call.tool.name().to_owned());
        ready(if asked.len() == 1 { Approval::Granted } else { Approval::declined() })
    });
    let (searching, text) = (host.registry.with_search(), json!({"text": "a"}));
    searching.call("x.echo", text.clone(), &context).await.unwrap();
    let wrapped = json!({"name": "x.echo", "arguments": text});
    for (name, arguments) in
        [("x.echo", text.clone()), ("call_tool", wrapped.clone()), ("call_tool", wrapped.to_string().into())]
    {
        assert_refused(searching.call(name, arguments, &context).await, &["declined"]);
    }
    assert!(
        searching
            .call("call_tool", json!({"name": "call_tool", "arguments": wrapped}), &context)
            .await
            .is_err()
    );
    let declared = OpenAi::default().tools(&host.registry.view(View::new().only(["x.echo"]))).tools;
    let alias = &declared[0]["function"]["name"];
    let by_alias =
        json!([{"id": "1", "type": "function", "function": {"name": alias, "arguments": text.to_string()}}]);
    assert_has(
        &OpenAi::default().dispatch(&host.registry, &by_alias, &context).await.unwrap().to_string(),
        &["declined"],
    );
    assert_eq!(*asked.lock().unwrap(), ["x.echo"; 5]);
}

#[tokio::test]
async fn a_call_that_waits_for_a_person_holds_no_place_and_loses_a_role_that_is_taken_away() {
    let toml = format!("{OPEN}limits.concurrency = 1\n[limits]\nconcurrency = 1\nqueue = 0\n{ASK_TO_FORGET}");
    let host = Host::new(&["notes"], &toml).await;
    let (context, mut questions) = asking("ada");
    let forget = async || host.registry.call("forget", json!({"title": "a"}), &context).await;

    let remember_and_grant = async {
        let (_, answer) = soon(questions.recv()).await.unwrap();
        host.remember("ada", "a").await;
        answer.send(Approval::Granted).unwrap();
    };
    tokio::join!(forget(), remember_and_grant).0.unwrap();

    let revoke_and_grant = async {
        let (_, answer) = soon(questions.recv()).await.unwrap();
        host.edit(&toml.replace("['*']", "['re*']")).await.unwrap();
        answer.send(Approval::Granted).unwrap();
    };
    assert_refused(tokio::join!(forget(), revoke_and_grant).0, &["do not include this tool"]);
}

#[tokio::test]
async fn a_call_that_is_made_again_with_its_answer_counts_once() {
    let host =
        Host::new(&["notes"], &format!("{OPEN}limits.rate = '1/day'\n[approval]\ntools = ['recall']")).await;
    let recall = async |answer: Approval| {
        let context = Context::default().with_user("ada").with_approver(move |_| ready(answer.clone()));
        host.registry.call("recall", json!({}), &context).await
    };
    assert_refused(recall(Approval::Pending).await, &["waits for"]);
    recall(Approval::Granted).await.unwrap();
    assert!(recall(Approval::Granted).await.unwrap_err().retry_after().is_some());
}
