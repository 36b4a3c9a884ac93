//! Approval of a call that a plugin makes.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use toolcrib::{Approval, Context, ErrorKind, Value, json};

use super::{ALL, Host, assert_failed, call, count, run};
use crate::mcp::client::{self, EARLIER, Http, with_meta};
use crate::mcp::harness::{Running, add_wait, definition, native};
use crate::support::assert_has;

const ASK: &str = "[approval]\ntools = ['word_count']\n";

/// Also returns the list of the questions.
fn answering(answer: Approval, delay: Duration) -> (Context, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let list = asked.clone();
    let context = Context::new("chat").with_approver(move |call| {
        list.lock().unwrap().push(call.question());
        let answer = answer.clone();
        async move {
            tokio::time::sleep(delay).await;
            answer
        }
    });
    (context, asked)
}

#[tokio::test]
async fn the_time_that_a_person_takes_does_not_count_and_the_rest_does() {
    let host = Host::new(&format!("{ASK}{ALL}limits = {{ timeout = '2s' }}")).await;
    host.steps(json!([])).await;
    let (context, asked) = answering(Approval::Granted, Duration::from_millis(2200));
    let context = context.with_timeout(Duration::from_secs(2));
    let _calls = add_wait(&host.registry);
    let (approved, stuck) = tokio::join!(
        run(&host.registry, json!([count("a b")]), &context),
        run(&host.registry, json!([count("a b"), call("wait", json!({}))]), &context)
    );
    assert_eq!(approved.unwrap().data.unwrap()[0]["data"]["words"], 2);
    assert_has(&asked.lock().unwrap()[0], &["`word_count`", "a b"]);
    let stuck = stuck.unwrap_err();
    assert!(stuck.kind() == ErrorKind::Timeout && stuck.message().contains(": succeeded"), "{stuck}");
}

#[tokio::test]
async fn each_call_is_asked_about_until_a_question_gets_no_answer() {
    let host = Host::new(&format!("{ASK}{ALL}")).await;
    for (answer, words, questions) in [
        (Approval::declined(), "declined", 2),
        (Approval::Unanswered("nobody is there".into()), "nobody is there", 1),
        (Approval::Pending, "call this tool directly", 1),
    ] {
        let (context, asked) = answering(answer, Duration::ZERO);
        let given =
            run(&host.registry, json!([count("a"), count("b")]), &context).await.unwrap().data.unwrap();
        given.as_array().unwrap().iter().for_each(|outcome| assert_failed(outcome, "not-allowed", words));
        assert_eq!(asked.lock().unwrap().len(), questions);
    }
}

#[tokio::test]
async fn no_revision_of_mcp_repeats_an_earlier_call() {
    let (host, runs) = (Host::new(&format!("{ASK}{ALL}")).await, Arc::new(Mutex::new(0)));
    let counter = runs.clone();
    let send = move |_, _: &Context| {
        *counter.lock().unwrap() += 1;
        Ok("sent".into())
    };
    host.registry.register(native(definition("send"), send)).unwrap();
    let (server, eliciting) = (Running::serving(&host.registry).await, json!({"elicitation": {}}));
    let request = client::call(1, "steps", json!({"steps": [call("send", json!({})), count("a b")]}));
    let second = |response: Value| {
        response["result"]["content"][0]["text"].as_str().unwrap().parse::<Value>().unwrap()[1].take()
    };

    let capable =
        with_meta(request.clone(), json!({"io.modelcontextprotocol/clientCapabilities": eliciting}));
    assert_failed(
        &second(Http::new(&server.url).ask(capable).await),
        "not-allowed",
        "call this tool directly",
    );

    let earlier = Http::new(&server.url).initialized(EARLIER, eliciting).await;
    let mut stream = earlier.open(request).await;
    let question = stream.next().await.unwrap();
    assert_has(question["params"]["message"].as_str().unwrap(), &["`word_count`"]);
    client::status(
        earlier.post(json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept"}})),
    )
    .await;
    assert_eq!(second(stream.next().await.unwrap())["data"]["words"], 2);
    assert_eq!(*runs.lock().unwrap(), 2);
}
