//! A command that is killed, and commands that run at once.

use std::process::Stdio;
use std::sync::mpsc;

use super::mock::Mock;
use super::{LOCK, answer, contents};
use crate::support::assert_has;
use crate::support::scratch::Scratch;
use crate::support::tiny::answering;

#[cfg(target_os = "linux")]
#[test]
fn a_download_streams_and_a_kill_leaves_nothing_of_it() {
    use std::io::Write;

    let (scratch, listener) = (Scratch::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    scratch.write("tiny.wasm", answering("tiny", "1"));
    scratch.run(&["add", "tiny.wasm"]).exits(0);
    let (before, url) = (contents(&scratch), format!("http://{}/tiny.wasm", listener.local_addr().unwrap()));
    let mut child =
        scratch.command(&["add", &url, "--replace"]).env("TMPDIR", scratch.dir("tmp")).spawn().unwrap();
    let (mut stream, _) = listener.accept().unwrap();
    std::io::Read::read_exact(&mut stream, &mut [0; 4]).unwrap();
    stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
    let mut peak_kib_after = |mebibytes| {
        (0..mebibytes).for_each(|_| stream.write_all(&[0; 1 << 20]).unwrap());
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap()
    };
    let (early, late) = (peak_kib_after(20), peak_kib_after(100));
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(late < early + (16 << 10), "{early} KiB, and then {late} KiB");
    assert_eq!((contents(&scratch), scratch.path("tmp").read_dir().unwrap().count()), (before, 0));
}

/// The states are those between the steps that `install/store.rs` lists.
#[test]
fn after_a_kill_between_the_renames_one_whole_version_serves_and_is_locked() {
    let [old, new] = ["old", "new"].map(|version| {
        let scratch = Scratch::new();
        scratch.write("tiny.wasm", answering("tiny", version));
        scratch.run(&["add", "tiny.wasm"]).exits(0);
        (scratch.read(LOCK), contents(&scratch))
    });
    for (version, lock, expected) in
        [("old", &old.0, &old.1), ("new", &old.0, &new.1), ("new", &new.0, &new.1)]
    {
        let scratch = Scratch::new();
        scratch.write("plugins/tiny.wasm", answering("tiny", version));
        scratch.write(LOCK, lock);
        scratch.write("plugins/.toolcrib-local/pending.lock", &new.0);
        scratch.write("plugins/.toolcrib-local/plugin.new", "half");
        assert_eq!(answer(&scratch), version);
        scratch.run(&["sync"]).exits(0);
        assert_eq!(&contents(&scratch), expected);
    }
}

#[test]
fn after_a_kill_inside_remove_the_plugin_is_wholly_there_or_wholly_gone() {
    for is_deleted in [false, true] {
        let scratch = Scratch::new();
        scratch.write("tiny.wasm", answering("tiny", "1"));
        scratch.run(&["add", "tiny.wasm"]).exits(0);
        scratch.write("plugins/.toolcrib-local/pending.lock", scratch.read(LOCK));
        if is_deleted {
            std::fs::remove_file(scratch.path("plugins/tiny.wasm")).unwrap();
        }
        scratch.run(&["check"]).exits(0);
        scratch.run(&["sync"]).exits(0);
        assert_eq!(
            [scratch.path("plugins/tiny.wasm").exists(), scratch.read(LOCK).contains("tiny")],
            [!is_deleted; 2]
        );
    }
}

#[test]
fn commands_at_once_each_keep_their_entry() {
    let (scratch, names) = (Scratch::new(), ["a", "b", "c", "d", "e", "f"]);
    names.iter().for_each(|name| drop(scratch.write(&format!("{name}.wasm"), answering(name, "1"))));
    let start = |arguments: &[&str]| scratch.command(arguments).stdout(Stdio::null()).spawn().unwrap();
    scratch.run(&["add", "a.wasm"]).exits(0);
    let adding = names[1..].iter().chain(&["f"]).map(|name| start(&["add", &format!("{name}.wasm")]));
    let children = Vec::from_iter(adding.chain([start(&["remove", "a"])]));
    children.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(scratch.run(&["sync"]).exits(0).stdout, "5 plugins in plugins match the lock\n");
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_commands_for_one_name_the_later_fails() {
    let (scratch, registry) = (Scratch::new(), Mock::start().await);
    let source = registry.plugin("tiny", &answering("tiny", "slow"));
    let ((arrived, has_arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
    registry.intercept(move |request| {
        if request.target.contains("blobs") {
            arrived.send(()).unwrap();
            released.recv().unwrap()
        }
        None
    });
    let slow = scratch.command(&["add", &source]).stderr(Stdio::piped()).spawn().unwrap();
    has_arrived.recv().unwrap();
    scratch.write("tiny.wasm", answering("tiny", "quick"));
    scratch.run(&["add", "tiny.wasm"]).exits(0);
    release.send(()).unwrap();
    assert_has(
        &String::from_utf8(slow.wait_with_output().unwrap().stderr).unwrap(),
        &["changed by something else"],
    );
    assert_eq!(answer(&scratch), "quick");
}
