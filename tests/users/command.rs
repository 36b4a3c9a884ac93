//! Users and approval in the `toolcrib` command.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use toolcrib::json;

use crate::mcp::client::{Http, call, names, status};
use crate::support::scratch::{Scratch, run};
use crate::support::{assert_has, soon};

const SUPPORT: &str = r#"
journal = true

[users.support]
token = { from_env = "SUPPORT_TOKEN" }
roles = ["staff"]

[roles.staff]
tools = ["recall", "remember"]

[roles.admin]
tools = ["*"]

[plugins.notes]
tools.forget = { approval = true }
"#;

fn scratch() -> Scratch {
    let scratch = Scratch::with(&["notes"]);
    scratch.write("c.toml", SUPPORT);
    scratch
}

fn words(line: &str) -> Vec<&str> {
    line.split(' ').chain(["--config", "c.toml"]).collect()
}

#[test]
fn each_command_acts_as_its_user_and_needs_no_token() {
    let scratch = scratch();
    let toolcrib = |line: &str| scratch.run(&words(line));
    assert_eq!(toolcrib("list --user support --format json").exits(0).json().as_array().unwrap().len(), 2);
    assert!(!toolcrib("search forget a note --user support").exits(0).stdout.contains("Deletes"));
    assert_eq!(toolcrib(r#"call remember {"title":"a","text":"b"} --user support"#).exits(0).stderr, "");
    assert_has(&toolcrib("call recall --user support").exits(0).stdout, &[r#""count":1"#]);
    assert_has(&toolcrib("call recall --user ada --role staff").exits(0).stdout, &[r#""count":0"#]);
    assert_has(&toolcrib("list --user suport").exits(0).stderr, &["`suport` has no role"]);
    assert_has(&toolcrib("call recall").exits(1).stderr, &["has no user"]);
    assert_has(&toolcrib("serve").exits(2).stderr, &["--user"]);
    assert_has(&toolcrib("serve --http 0").exits(2).stderr, &["[users.support]", "SUPPORT_TOKEN is not set"]);
    toolcrib("serve --http 0 --user support").exits(2);

    let forget = words(r#"call forget {"title":"a"} --user support --role admin"#);
    assert_has(&run(&mut scratch.command(&forget), b"y\n").exits(1).stderr, &["no terminal"]);
    assert_has(&toolcrib("calls").exits(0).stdout, &["USER", "support", "APPROVAL", "unanswered"]);
}

#[test]
fn check_reports_what_nothing_supplies_and_what_needs_approval() {
    let scratch = scratch();
    let hidden = "[plugins.notes]\ntools.forget = { approval = true, from_user.title = 'id' }\n\
                  tools.remember.traits.model_schema = { type = 'object', properties.text = {} }\n";
    scratch.write("c.toml", hidden);
    let checked = scratch.run(&words("check")).exits(0);
    assert_has(&checked.stdout, &["needs approval: forget"]);
    assert_has(
        &checked.stderr,
        &["argument `title` of tool `forget`", "argument `title` of tool `remember`"],
    );
    assert_eq!(checked.stderr.matches("warning").count(), 2, "{}", checked.stderr);

    scratch.write("c.toml", format!("{hidden}tools.remember.arguments.title = 'a'\n[users.ada]"));
    assert_eq!(scratch.run(&words("check")).exits(0).stderr, "");
}

#[tokio::test]
async fn the_server_logs_each_refusal_without_the_token() {
    let scratch = scratch();
    scratch.run(&words("check")).exits(0);
    let mut serve = tokio::process::Command::from(scratch.command(&words("serve --http 0")));
    serve.env("SUPPORT_TOKEN", "right-token").stderr(Stdio::piped()).kill_on_drop(true);
    let mut server = serve.spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let mut next_line = async || soon(log.next_line()).await.unwrap().unwrap();
    let client = Http::new(next_line().await.strip_prefix("listening on ").unwrap());

    assert_eq!(status(client.with_token("wrong-token").post(call(1, "recall", json!({})))).await, 401);
    let expected = "info: refused a request from 127.0.0.1 (invalid-credentials): the token is not valid";
    assert_eq!(next_line().await, expected);
    let support = client.with_token("right-token");
    assert_eq!(names(&support.list().await).len(), 2);
    support.ask(call(1, "forget", json!({"title": "a"}))).await;
    let expected = "info: refused a call by user `support`: forget: the roles of user `support` do not include this tool";
    assert_eq!(next_line().await, expected);
    assert_eq!(support.metric(r#"errors_total{kind="not-allowed"}"#).await, 1.0);
}
