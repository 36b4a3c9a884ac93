//! Compiling in a worker process: its budget, its lifetime, and what waits for it.

use std::fs;
use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use toolcrib::{PluginSettings, ProblemKind, Sandbox, json};

use crate::mcp::client::{EARLIER, Piped, call, initialize};
use crate::mcp::harness::until;
use crate::support::heavy::{doubling, slow_to_compile};
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;
use crate::support::{Loaded, assert_has, sandbox, soon};

/// The parent of a process that is still running.
fn parent_of(pid: u32) -> Option<u32> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit_once(") ")?.1.split(' ');
    fields.next().filter(|state| *state != "Z").and(fields.next()?.parse().ok())
}

fn workers_of(server: &Piped) -> Vec<u32> {
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|pid| parent_of(*pid) == server.child.id()).collect()
}

/// A server that has loaded `quick.wasm`.
async fn serve(scratch: &Scratch) -> Piped {
    scratch.write("plugins/quick.wasm", answering("quick", "first"));
    let mut command = tokio::process::Command::from(scratch.command(&["serve", "--cache-dir", "cache"]));
    let mut server = Piped::start(command.stderr(Stdio::piped()).kill_on_drop(true));
    server.ask(initialize(EARLIER)).await;
    server.list().await;
    server
}

#[test]
fn a_compile_that_exceeds_its_time_or_memory_is_stopped_and_the_rest_load() {
    let scratch = Scratch::new();
    scratch.write("plugins/quick.wasm", answering("quick", "ok"));
    scratch.run(&["check"]).exits(0);
    scratch.write("plugins/slow.wasm", slow_to_compile("slow"));
    for (setting, cause, key) in [
        ("compile_timeout = '300ms'", "took longer than the limit of 300ms to compile", "`compile_timeout`"),
        ("compile_memory = '64MiB'", "needed more than the limit of 64 MiB to compile", "`compile_memory`"),
    ] {
        scratch.write("c.toml", setting);
        let checked = scratch.run(&["--config", "c.toml", "check"]).exits(1);
        assert_has(&checked.stderr, &[&format!("slow.wasm {cause}"), key]);
        assert_has(&checked.stdout, &["ok quick"]);
    }
}

#[tokio::test]
async fn a_component_that_doubles_at_each_level_is_refused_with_or_without_a_worker() {
    let (scratch, cause) = (Scratch::new(), "expands to more than 2000 instances");
    scratch.write("plugins/doubling.wasm", doubling());
    assert_has(&scratch.run(&["check"]).exits(1).stderr, &["doubling.wasm", cause]);
    assert_has(
        sandbox().load("a", doubling(), &PluginSettings::new()).await.unwrap_err().message(),
        &[cause],
    );
}

#[tokio::test]
async fn slow_files_are_logged_hold_up_no_reload_and_stop_compiling_when_they_go() {
    let scratch = Scratch::new();
    let mut server = serve(&scratch).await;
    let mut log = BufReader::new(server.child.stderr.take().unwrap()).lines();
    let mut logged =
        async |words: &str| while !soon(log.next_line()).await.unwrap().unwrap().contains(words) {};
    let answers = async |server: &mut Piped, tool, text: &str| {
        until(async || server.ask(call(1, tool, json!({}))).await["result"]["content"][0]["text"] == text)
            .await
    };

    // More than can compile at once.
    let names = ["a", "b", "c", "d", "e", "f"];
    for name in names {
        scratch.replace(&format!("plugins/{name}.wasm"), slow_to_compile(name));
    }
    logged("compiling a.wasm").await;
    let unknown = server.ask(call(1, "a", json!({}))).await;
    assert_has(unknown["error"]["message"].as_str().unwrap(), &["still loading", "`quick`"]);
    scratch.replace("plugins/quick.wasm", answering("quick", "second"));
    answers(&mut server, "quick", "second").await;

    scratch.replace("plugins/a.wasm", answering("a", "mended"));
    for name in &names[1..] {
        fs::remove_file(scratch.path(&format!("plugins/{name}.wasm"))).unwrap();
    }
    logged("stopped compiling a.wasm").await;
    answers(&mut server, "a", "mended").await;
    until(async || workers_of(&server).is_empty()).await;
    let unknown = server.ask(call(1, "b", json!({}))).await;
    assert_has(unknown["error"]["message"].as_str().unwrap(), &["there is no such tool; the nearest"]);
}

#[tokio::test]
async fn a_worker_ends_when_its_host_is_killed() {
    let scratch = Scratch::new();
    let mut server = serve(&scratch).await;
    scratch.replace("plugins/slow.wasm", slow_to_compile("slow"));
    // Once it has a second thread, it has read its input and does not end merely for the lack of it.
    let is_compiling = |pid: &u32| fs::read_dir(format!("/proc/{pid}/task")).is_ok_and(|it| it.count() > 1);
    until(async || workers_of(&server).iter().any(is_compiling)).await;
    let workers = workers_of(&server);
    server.child.kill().await.unwrap();
    until(async || workers.iter().all(|pid| parent_of(*pid).is_none())).await;
}

#[test]
fn a_call_waits_only_for_what_could_supply_its_name() {
    let scratch = Scratch::new();
    scratch.write("plugins/a-slow.wasm", slow_to_compile("slow"));
    scratch.write("plugins/quick.wasm", answering("quick", "ok"));
    let silent = "command = ['sleep', '600']\ntimeout = '10min'";
    scratch.write("c.toml", format!("plugins.a-slow.prefix = 'a_'\n[mcp.silent]\n{silent}\nprefix = 'b_'"));
    let call = |arguments: &[&str]| scratch.run(&[&["--cache-dir", "cache", "call"], arguments].concat());

    // The first call compiles its own plugin, and the second finds it in the cache.
    for _ in 0..2 {
        assert_eq!(call(&["quick"]).exits(0).stdout, "ok\n");
    }
    assert_has(&call(&["--config", "c.toml", "absent"]).exits(1).stderr, &["unknown-tool"]);
    scratch.write("c.toml", format!("[mcp.silent]\n{silent}"));
    let called = call(&["--config", "c.toml", "quick"]).exits(0);
    assert_eq!(called.stdout, "ok\n");
    assert_has(&called.stderr, &["server `silent` is still loading"]);
}

#[test]
fn a_call_waits_for_a_plugin_that_would_win_its_name() {
    let scratch = Scratch::new();
    scratch.write("plugins/dropped.wasm", answering("tool", "dropped"));
    scratch.run(&["--cache-dir", "cache", "check"]).exits(0);
    scratch.write("plugins/trusted.wasm", answering("tool", "trusted"));
    scratch.write("c.toml", "plugins.trusted.only = ['tool']");
    let called = scratch.run(&["--cache-dir", "cache", "--config", "c.toml", "call", "tool"]);
    assert_eq!(called.exits(0).stdout, "trusted\n");
}

#[tokio::test]
async fn the_library_uses_the_worker_that_it_is_given() {
    let with = |program| Sandbox::builder().no_cache().concurrency(1).compile_worker(program);
    let command = with(env!("CARGO_BIN_EXE_toolcrib"));
    let plugin =
        Loaded::bytes(&command.build().unwrap(), "a", answering("a", "ok"), PluginSettings::new()).await;
    assert_eq!(plugin.text("a", json!({})).await, "ok");

    for (program, kind, words) in [
        ("/absent", ProblemKind::System, "/absent did not start"),
        ("true", ProblemKind::Config, "true did not answer as a compile worker"),
    ] {
        let loaded =
            with(program).build().unwrap().load("a", answering("a", "ok"), &PluginSettings::new()).await;
        let problem = loaded.unwrap_err();
        assert_eq!(problem.kind(), kind);
        assert_has(problem.message(), &[words]);
    }
}

#[tokio::test]
async fn no_plugin_may_write_where_the_worker_is() {
    let scratch = Scratch::new();
    let sandbox =
        Sandbox::builder().no_cache().concurrency(1).compile_worker(scratch.write("bin/worker", ""));
    let grants =
        toolcrib::Grants::new().dir(toolcrib::Dir::new(scratch.path("bin"), "/bin").unwrap().writable());
    let loaded =
        sandbox.build().unwrap().load("a", answering("a", "ok"), &PluginSettings::new().grants(grants)).await;
    assert_has(loaded.unwrap_err().message(), &["the compile worker"]);
}

#[tokio::test]
async fn a_worker_gets_its_arguments_and_variables_and_no_plugin_may_replace_its_script() {
    let scratch = Scratch::new();
    let mut worker = std::process::Command::new("sh");
    worker.arg(scratch.write("bin/worker.sh", r#"exec "$PROGRAM" "$@""#));
    worker.env("PROGRAM", env!("CARGO_BIN_EXE_toolcrib"));
    let sandbox =
        Sandbox::builder().no_cache().concurrency(1).compile_worker_command(&worker).build().unwrap();
    let plugin = Loaded::bytes(&sandbox, "a", answering("a", "ok"), PluginSettings::new()).await;
    assert_eq!(plugin.text("a", json!({})).await, "ok");

    let grants =
        toolcrib::Grants::new().dir(toolcrib::Dir::new(scratch.path("bin"), "/bin").unwrap().writable());
    let loaded = sandbox.load("a", answering("a", "ok"), &PluginSettings::new().grants(grants)).await;
    assert_has(loaded.unwrap_err().message(), &["the compile worker"]);
}

#[test]
fn check_fails_if_the_cache_cannot_be_written_and_a_server_says_why_it_cannot_be_read() {
    use std::os::unix::fs::PermissionsExt;
    let scratch = Scratch::new();
    scratch.write("plugins/p.wasm", crate::support::tiny::answering("t", "a"));
    scratch.write("file", "");
    scratch.write("small.toml", "cache_size = 100");
    for flags in [&["--cache-dir", "file/cache"][..], &["--cache-dir", "cache", "--config", "small.toml"]] {
        let ran = scratch.run(&[&["check"], flags].concat()).exits(1);
        assert_has(&ran.stderr, &["error: plugin `p` could not be stored in the compile cache"]);
    }

    scratch.run(&["check", "--cache-dir", "cache"]).exits(0);
    let entry = std::fs::read_dir(scratch.path("cache/compiled")).unwrap().next().unwrap().unwrap().path();
    std::fs::set_permissions(entry, std::fs::Permissions::from_mode(0o666)).unwrap();
    scratch.write("only.toml", "precompiled_only = true");
    for (cache, cause) in [("cache", "others can write to it"), ("file/cache", "Not a directory")] {
        let ran = scratch.run(&["call", "t", "--cache-dir", cache, "--config", "only.toml"]).exits(1);
        assert_has(&ran.stderr, &["cannot be loaded from the compile cache", cause]);
    }
}
