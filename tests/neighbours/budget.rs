//! The process stays within its budget of memory and descriptors. Each test has a process of its own,
//! because there is one budget for a process.

use futures_util::future::join_all;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use toolcrib::{Value, json};

use super::{Served, kind_of};
use crate::mcp::client::{EARLIER, Events, Http, Piped, call, current, request, status, with_meta};
use crate::mcp::harness::{Folder, command, until};
use crate::support::tiny::{Tiny, answering};
use crate::support::web::{Web, reply};
use crate::support::{assert_has, soon};

const BUDGET_MIB: u64 = 340;
/// Calls get three quarters of it, which is 255 MiB.
const SETTINGS: &str = "[budget]\nmemory = '340MiB'\n[limits]\ntimeout = '10min'\n";

/// Follows a process's resident memory, from a moment at which it is idle.
struct Memory {
    pid: u32,
    idle: u64,
}

impl Memory {
    fn of(child: &tokio::process::Child) -> Memory {
        let pid = child.id().unwrap();
        // This resets the peak.
        std::fs::write(format!("/proc/{pid}/clear_refs"), "5").unwrap();
        Memory { pid, idle: Memory { pid, idle: 0 }.growth("VmRSS:") }
    }

    /// In mebibytes.
    fn growth(&self, key: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        let kibibytes = status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
        (kibibytes.unwrap().parse::<u64>().unwrap() >> 10).saturating_sub(self.idle)
    }

    #[track_caller]
    fn assert_peak_below(&self, mebibytes: u64) {
        assert!(self.growth("VmHWM:") < mebibytes, "it grew by {} MiB", self.growth("VmHWM:"));
    }
}

async fn on_stdio(toml: &str) -> (Folder, Piped, Memory) {
    let folder = Folder::with(&["misbehaving"]);
    folder.configure(toml);
    let mut server = Piped::start(&mut folder.toolcrib(&["serve"]));
    assert_eq!(kind_of(&server.ask(call(0, "environment", json!({}))).await), "ok");
    let memory = Memory::of(&server.child);
    (folder, server, memory)
}

impl Served {
    async fn warmed_up(&self) -> Memory {
        self.assert_quiet_call_succeeds().await;
        Memory::of(&self.child)
    }

    async fn assert_quiet_call_succeeds(&self) {
        let quiet = with_meta(
            call(0, "allocate", json!({"megabytes": 4})),
            json!({"toolcrib/session": "q".repeat(32)}),
        );
        assert_eq!(kind_of(&self.client.ask(quiet).await), "ok");
    }

    async fn in_use(&self, resource: &str) -> f64 {
        self.client.metric(&format!("budget_in_use{{resource=\"{resource}\"}}")).await
    }

    async fn until_memory_is_returned(&self) {
        until(async || self.in_use("memory").await < 1e6).await;
    }
}

/// A call whose arguments have this many bytes of `[0],`, which take a hundred times as much once parsed.
fn dense_call(id: u64, tool: &str, bytes: usize, as_text: bool) -> String {
    let items = format!("[{}0]", "[0],".repeat(bytes / 4));
    let items = if as_text { format!("\"{items}\"") } else { items };
    current(call(id, tool, json!({"items": null, "millis": 1}))).to_string().replace("null", &items)
}

/// The misbehaving guest refuses unknown arguments, so this plugin takes the dense ones.
fn add_list_plugin(folder: &Folder, on_execute: &str) {
    let schema = json!({"type": "object", "properties": {"items": {"type": "array"}}}).to_string();
    let plugin = Tiny { name: "list".into(), schema, on_execute: on_execute.into(), ..Tiny::default() };
    std::fs::write(folder.path("plugins/list.wasm"), plugin.build()).unwrap();
}

#[tokio::test]
async fn a_message_that_cannot_fit_is_refused_before_it_is_parsed() {
    let (_folder, mut server, memory) = on_stdio(SETTINGS).await;
    let answer = server.ask(dense_call(7, "environment", 15 << 20, false)).await;
    assert_eq!((kind_of(&answer), &answer["id"]), ("limit-exceeded", &json!(7)));
    assert_has(&answer.to_string(), &["budget of 340 MiB", "`budget.memory`"]);
    memory.assert_peak_below(64);

    let folder = Folder::with(&["misbehaving"]);
    folder.configure(SETTINGS);
    add_list_plugin(&folder, "");
    let server = Served::from(folder, "").await;
    let memory = server.warmed_up().await;
    // As text, the items are small until a repair decodes them.
    for (as_text, expected) in [(false, 413), (true, 200)] {
        let post =
            server.client.post(call(7, "list", json!({}))).body(dense_call(7, "list", 15 << 20, as_text));
        let response = soon(post.send()).await.unwrap();
        assert_eq!(response.status(), expected);
        assert_eq!(kind_of(&Events::of(response).last().await), "limit-exceeded");
    }
    memory.assert_peak_below(128);
}

#[tokio::test]
async fn a_message_has_a_limit_on_values_outside_its_arguments() {
    let server = Served::with("").await;
    let crowded =
        with_meta(call(1, "environment", json!({})), json!({"toolcrib/metadata": {"a": vec![0; 100_000]}}));
    let answer = server.client.ask(crowded).await;
    assert_has(answer["error"]["message"].as_str().unwrap(), &["at most 100000 JSON values"]);
}

#[tokio::test]
async fn slow_waiting_calls_hold_only_the_text_of_their_arguments() {
    let folder = Folder::with(&["misbehaving"]);
    folder.configure(&format!("{SETTINGS}concurrency = 1"));
    add_list_plugin(&folder, "");
    let server = Served::from(folder, "").await;
    let memory = server.warmed_up().await;
    let blocker = tokio::spawn(server.client.post(call(0, "long_sleep", json!({}))).send());
    until(async || server.client.metric("calls_in_progress").await == 1.0).await;
    let mut waiting = Vec::new();
    for id in 1..=24 {
        let post =
            server.client.post(call(id, "list", json!({}))).body(dense_call(id, "list", 512 << 10, false));
        waiting.push(tokio::spawn(async { Events::of(post.send().await.unwrap()).last().await }));
        until(async || server.client.metric("calls_in_progress").await == (1 + id) as f64).await;
    }
    until(async || server.in_use("memory").await < 16e6).await;
    blocker.abort();
    for answer in join_all(waiting).await {
        assert_eq!(kind_of(&answer.unwrap()), "ok");
    }
    memory.assert_peak_below(BUDGET_MIB);
}

#[tokio::test]
async fn slow_guests_wait_for_memory_and_one_that_can_never_fit_says_so() {
    let server = Served::with(SETTINGS).await;
    let memory = server.warmed_up().await;
    let hold =
        |megabytes| server.client.ask(call(1, "hold_memory", json!({"megabytes": megabytes, "millis": 200})));
    let (answers, ()) = tokio::join!(join_all([20; 40].map(hold)), server.assert_quiet_call_succeeds());
    assert!(answers.iter().all(|answer| kind_of(answer) == "ok"), "{answers:?}");
    // These cannot all finish, because each keeps what it has while it waits.
    let answers = join_all([120; 8].map(hold)).await;
    let kinds: std::collections::BTreeSet<_> = answers.iter().map(kind_of).collect();
    assert!(kinds.contains("ok") && kinds.iter().all(|kind| ["ok", "busy"].contains(kind)), "{kinds:?}");
    assert_eq!(kind_of(&hold(240).await), "limit-exceeded");
    memory.assert_peak_below(BUDGET_MIB);
    server.until_memory_is_returned().await;
}

#[tokio::test]
async fn a_call_whose_time_ends_while_it_waits_for_memory_is_busy() {
    let folder = Folder::with(&["misbehaving"]);
    folder.configure(&format!("{SETTINGS}[plugins.list.limits]\ntimeout = '100ms'"));
    add_list_plugin(&folder, "(drop (memory.grow (i32.const 1600)))");
    let server = Served::from(folder, "").await;
    let hog = call(1, "hold_memory", json!({"megabytes": 180, "millis": 500_000}));
    let _hog = tokio::spawn(server.client.post(hog).send());
    until(async || server.in_use("memory").await > 180e6).await;
    let answer = server.client.ask(call(2, "list", json!({}))).await;
    assert_eq!(kind_of(&answer), "busy");
    assert_has(&answer.to_string(), &["other work is using the host's memory"]);
    server.assert_quiet_call_succeeds().await;
}

#[tokio::test]
async fn what_a_guest_makes_the_host_hold_is_counted() {
    let web = Web::start(|_| reply(200, &[], vec![b'x'; 20 << 20])).await;
    let toml = format!("[budget]\nmemory = '16MiB'\n[plugins.misbehaving]\nhosts = ['{}']", web.url(""));
    let (_folder, mut server, _) = on_stdio(&toml).await;
    for (tool, arguments) in [
        ("hoard_headers", json!({"bytes": 30_000})),
        ("fill_state", json!({})),
        ("fetch", json!({"url": web.url("/")})),
        ("wasi_fetch", json!({"url": web.url("/")})),
    ] {
        // A response grows in parts of any size. Its last one exceeds either the budget, or only what the compiled
        // schemas have left of it, and each has its own message.
        let answer = server.ask(call(1, tool, arguments)).await.to_string();
        assert!(answer.contains("budget of 16 MiB") || answer.contains("budget is 16 MiB"), "{answer}");
    }
}

#[tokio::test]
async fn slow_on_stdio_calls_do_not_start_while_their_client_reads_no_answers() {
    // The default budget has room for all of these answers.
    let (_folder, mut server, memory) =
        on_stdio("[limits]\nconcurrency = 4\nwait = '10min'\ntimeout = '10min'").await;
    let blockers = (100..104).map(|id| call(id, "sleep", json!({"millis": 500})));
    for request in blockers.chain((0..100).map(|id| call(id, "huge_output", json!({"megabytes": 4})))) {
        server.send(request).await;
    }
    // There is no event for a call that does not start. If they did, they would all have by now.
    tokio::time::sleep(std::time::Duration::from_secs(6)).await;
    for _ in 0..104 {
        assert_eq!(kind_of(&server.answer().await), "ok");
    }
    memory.assert_peak_below(200);
}

#[tokio::test]
async fn over_http_unread_answers_stay_within_the_budget() {
    let server = Served::with(&format!("{SETTINGS}wait = '1s'")).await;
    let memory = server.warmed_up().await;
    let body = call(1, "huge_output", json!({"megabytes": 15})).to_string();
    let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream";
    let mut unread = Vec::new();
    for _ in 0..24 {
        let mut stream = TcpStream::connect(server.client.url.split('/').nth(2).unwrap()).await.unwrap();
        stream
            .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .await
            .unwrap();
        unread.push(stream);
    }
    for stream in &unread {
        soon(stream.peek(&mut [0])).await.unwrap();
    }
    assert!(server.in_use("memory").await > 15e6);
    server.assert_quiet_call_succeeds().await;
    memory.assert_peak_below(BUDGET_MIB);
    drop(unread);
    server.until_memory_is_returned().await;
}

#[tokio::test]
async fn a_large_answer_is_the_same_on_every_route() {
    let server = Served::with("").await;
    let large = || call(9, "huge_output", json!({"megabytes": 1}));
    let (_folder, mut piped, _) = on_stdio("").await;
    let earlier = Http::session(&server.client.url, EARLIER).await;
    // Null for `_meta` takes a call through rmcp on stdio.
    for answer in [
        server.client.ask(large()).await,
        earlier.ask(large()).await,
        piped.ask(large()).await,
        piped.ask(with_meta(large(), Value::Null)).await,
    ] {
        assert_eq!(
            (&answer["id"], answer["result"]["content"][0]["text"].as_str().unwrap().len()),
            (&json!(9), 1 << 20)
        );
    }
}

#[tokio::test]
async fn slow_compiled_schemas_are_dropped_when_they_take_too_much() {
    let folder = Folder::with(&["misbehaving"]);
    folder.configure(SETTINGS);
    let property =
        |n: usize| (format!("p{n}"), json!({"type": "string", "pattern": format!(r"^{n}\p{{L}}{{30}}$")}));
    for tool in 0..16 {
        let schema =
            json!({"type": "object", "properties": (0..8).map(property).collect::<Value>()}).to_string();
        let plugin = Tiny { name: format!("t{tool}"), schema, ..Tiny::default() };
        std::fs::write(folder.path(&format!("plugins/t{tool}.wasm")), plugin.build()).unwrap();
    }
    assert!(soon(folder.toolcrib(&["check"]).output()).await.unwrap().status.success());
    let server = Served::from(folder, "").await;
    server.client.list().await;
    let memory = server.warmed_up().await;
    for tool in (0..16).chain([0]) {
        let ask = |text: String| server.client.ask(call(1, format!("t{tool}").leak(), json!({"p0": text})));
        assert_eq!(kind_of(&ask(format!("0{}", "é".repeat(30))).await), "ok");
    }
    assert!(server.in_use("memory").await <= f64::from(340 << 17));
    // Kept, they would take about 190 MiB.
    memory.assert_peak_below(100);
}

#[tokio::test]
async fn slow_a_hung_mounted_server_keeps_nothing_of_the_calls_that_timed_out() {
    let (inner, folder) = (Folder::with(&["misbehaving"]), Folder::with(&["misbehaving"]));
    let shell = ["sh", "-c", "echo $$ > pid; exec \"$@\"", "sh"].map(str::to_owned);
    let command = Value::from([&shell[..], &inner.argv(&["serve"])].concat());
    folder
        .configure(&format!("{SETTINGS}[mcp.inner]\ncommand = {command}\nprefix = 'inner_'\ntimeout = '1s'"));
    let server = Served::from(folder, "").await;
    until(async || {
        server.client.ask(call(1, "inner_environment", json!({}))).await["result"]["isError"] == false
    })
    .await;
    let memory = server.warmed_up().await;
    let stop = format!("kill -s STOP $(cat {})", server.folder.path("pid").display());
    assert!(std::process::Command::new("sh").args(["-c", &stop]).status().unwrap().success());

    let large = call(1, "inner_fail", json!({"message": "x".repeat(4 << 20)}));
    for _ in 0..6 {
        for answer in join_all((0..8).map(|_| server.client.ask(large.clone()))).await {
            assert!(["timeout", "unavailable"].contains(&kind_of(&answer)), "{answer}");
        }
    }
    until(async || server.in_use("memory").await < 6e6).await;
    memory.assert_peak_below(160);
}

#[tokio::test]
async fn calls_that_hold_many_files_wait_for_them_and_leave_others_some() {
    let folder = Folder::with(&["misbehaving"]);
    std::fs::create_dir(folder.path("files")).unwrap();
    std::fs::write(folder.path("files/a"), "").unwrap();
    folder.configure(
        "[limits]\ntimeout = '10min'\n[plugins.misbehaving]\ndirs = [{ host = 'files', guest = '/' }]",
    );
    let server = Served::from(folder, "ulimit -n 1024").await;
    let hold = |millis| call(1, "hold_files", json!({"path": "/a", "count": 60, "millis": millis}));
    let holders: Vec<_> = (0..24).map(|_| tokio::spawn(server.client.post(hold(500_000)).send())).collect();
    until(async || server.in_use("descriptors").await > 400.0).await;

    let quiet = Http::session(&server.client.url, EARLIER).await;
    assert_eq!(kind_of(&quiet.ask(call(1, "increment", json!({"scope": "plugin"}))).await), "ok");
    add_list_plugin(&server.folder, "");
    until(async || quiet.ask(call(1, "list", json!({}))).await["result"]["isError"] == false).await;
    assert!(holders.iter().all(|holder| !holder.is_finished()));

    holders.iter().for_each(|holder| holder.abort());
    for answer in join_all((0..17).map(|_| server.client.ask(hold(50)))).await {
        assert_eq!(kind_of(&answer), "ok", "{answer}");
    }
}

#[tokio::test]
async fn a_flood_whose_calls_hold_descriptors_leaves_others_some_to_connect_with() {
    let folder = Folder::with(&["misbehaving"]);
    std::fs::create_dir(folder.path("files")).unwrap();
    folder.configure(
        "budget.descriptors = 128\nlimits.timeout = '10min'\n\
         plugins.misbehaving.dirs = [{ host = 'files', guest = '/' }]",
    );
    let (server, mut sleeping) = (Served::from(folder, "").await, Vec::new());
    server.assert_quiet_call_succeeds().await;
    let refusal = loop {
        let (noisy, started) = (Http::new(&server.client.url), (sleeping.len() + 1) as f64);
        let mut request = tokio::spawn(async move { noisy.ask(call(1, "long_sleep", json!({}))).await });
        tokio::select! {
            answer = &mut request => break answer.unwrap(),
            () = until(async || server.client.metric("calls_in_progress").await == started) => sleeping.push(request),
        }
    };
    assert_eq!(kind_of(&refusal), "busy");
    assert_eq!(status(Http::new(&server.client.url).route(reqwest::Method::GET, "/health")).await, 200);
}

#[tokio::test]
async fn the_budget_changes_with_the_configuration() {
    let server = Served::with(SETTINGS).await;
    let budget = async || server.client.metric("budget{resource=\"memory\"}").await;
    assert_eq!(budget().await, f64::from(340 << 20));
    server.folder.configure("budget.memory = '64 MiB'");
    until(async || budget().await == f64::from(64 << 20)).await;
    server.folder.configure("# the default");
    until(async || budget().await == toolcrib::Budget::default().memory as f64).await;
    assert_eq!(status(server.client.post(request(1, "tools/list", json!({})))).await, 200);
}

#[tokio::test]
async fn plugins_that_keep_being_called_stay_loaded_if_there_are_descriptors_for_them() {
    const PLUGINS: usize = 140;
    let folder = Folder::with(&[]);
    for number in 0..PLUGINS {
        let name = format!("t{number}");
        std::fs::write(folder.path(&format!("plugins/{name}.wasm")), answering(&name, "ok")).unwrap();
    }
    // Of 1,024 descriptors, the default budget leaves the host none to spare.
    for (toml, kept) in [("", 128), ("budget.descriptors = 64", PLUGINS)] {
        folder.configure(toml);
        let argv = [
            &["sh", "-c", "ulimit -n 1024; exec \"$@\"", "sh"].map(str::to_owned)[..],
            &folder.argv(&["serve"]),
        ];
        let mut server = Piped::start(&mut command(&argv.concat()));
        let descriptors = format!("/proc/{}/fd", server.child.id().unwrap());
        // Each loaded plugin has one file in memory, with its data.
        let is_image = |link: &std::path::PathBuf| link.to_string_lossy().contains("wasm-memory-image");
        let loaded = || {
            std::fs::read_dir(&descriptors)
                .unwrap()
                .flat_map(|it| it?.path().read_link())
                .filter(is_image)
                .count()
        };
        for expected in [128, kept] {
            for number in 0..PLUGINS {
                assert_eq!(kind_of(&server.ask(call(1, &format!("t{number}"), json!({}))).await), "ok");
            }
            assert_eq!(loaded(), expected, "{toml}");
        }
    }
}
