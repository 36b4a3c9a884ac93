"""The parts of the command that differ between systems and processors.

It tests the `toolcrib` that is installed beside this Python. TOOLCRIB_COMMAND names another, such as
`wine toolcrib.exe`. Every path is relative, so that it means the same under an emulator.
"""

import json
import os
import shlex
import subprocess
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import install

INSTALLED = [Path(sysconfig.get_path("scripts"), "toolcrib")]
PROGRAM = shlex.split(os.environ.get("TOOLCRIB_COMMAND", "")) or INSTALLED
COMMAND = [*PROGRAM, "--config", "c.toml", "--cache-dir", "cache", "--data-dir", "data"]
# Each call that may run at once reserves address space, and qemu uses real memory to keep track of it.
FEW_CALLS = "limits.concurrency = 2\n"
SETTINGS = """
journal = true
[plugins.misbehaving]
limits = { memory = "32MiB", fuel = 100_000_000 }
dirs = [{ host = "notes", guest = "/notes", write = true }]
hosts = ["http://127.0.0.1:PORT"]
allow_private = true
"""


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-length: 5\r\n\r\nhello")


@pytest.fixture(scope="module")
def web():
    with HTTPServer(("127.0.0.1", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def folder(tmp_path_factory, web):
    folder = tmp_path_factory.mktemp("platform")
    install(folder, "misbehaving", "bindings")
    (folder / "notes").mkdir()
    (folder / "c.toml").write_text(FEW_CALLS + SETTINGS.replace("PORT", str(web)))
    return folder


def run(folder, *arguments):
    done = subprocess.run([*COMMAND, *arguments], cwd=folder, capture_output=True, encoding="utf-8")
    assert done.stdout, f"status {done.returncode}: {done.stderr}"
    return done.stdout


def call(folder, tool, **arguments):
    return json.loads(run(folder, "call", "--json", tool, json.dumps(arguments)))


@pytest.mark.parametrize(
    ("tool", "kind"),
    [("spin", "out-of-fuel"), ("hog", "out-of-memory"), ("recurse", "trap"), ("panic", "trap")],
)
def test_a_misbehaving_plugin_ends_only_its_call(folder, tool, kind):
    assert call(folder, tool)["error"]["kind"] == kind


def test_state_and_the_journal_outlive_the_process(folder):
    counts = [call(folder, "increment", scope="plugin")["data"]["count"] for _ in range(2)]
    assert counts == [1, 2]
    assert run(folder, "calls").count("increment") == 2


def test_files_are_reached_only_inside_a_grant(folder):
    assert "error" not in call(folder, "write", path="/notes/blåbær.txt", text="sweet")
    assert (folder / "notes/blåbær.txt").read_text() == "sweet"
    assert call(folder, "read", path="/notes/blåbær.txt")["message"] == "sweet"
    for path in ["/notes/../c.toml", "/notes/..\\c.toml", "c.toml"]:
        assert call(folder, "read", path=path)["error"]["kind"] == "tool-error"


def test_each_call_has_an_empty_temporary_directory(folder):
    assert call(folder, "scribble", megabytes=1)["data"]["size"] == 1 << 20
    assert call(folder, "look")["data"]["entries"] == 0


def test_a_request_reaches_a_granted_host(folder, web):
    assert call(folder, "fetch", url=f"http://127.0.0.1:{web}/")["data"]["body"] == "hello"


def test_a_mounted_server_is_found_on_the_path_as_npm_installs_one(tmp_path):
    install(tmp_path, "conformance")
    serve = f'"{PROGRAM[-1]}" serve --config inner.toml --cache-dir cache --data-dir inner\n'
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/inner.cmd").write_text(f"@{serve}")
    (tmp_path / "bin/inner").write_text(
        f"#!/bin/sh\nQEMU_LD_PREFIX={os.getenv('QEMU_LD_PREFIX')} exec {serve}"
    )
    (tmp_path / "bin/inner").chmod(0o755)
    (tmp_path / "inner.toml").write_text(FEW_CALLS)
    mount = "[mcp.a]\ncommand = ['inner']\nenv = { PATH = 'bin' }\nprefix = 'a_'"
    (tmp_path / "c.toml").write_text(FEW_CALLS + mount)
    assert call(tmp_path, "a_echo", text="hi")["message"] == "hi"


def test_the_server_follows_its_folder_and_ends_with_its_input(folder):
    def send(method, params, **others):
        message = {"jsonrpc": "2.0", "method": method, "params": params, **others}
        print(json.dumps(message), file=server.stdin, flush=True)

    def receive(key):
        return next(message for message in map(json.loads, server.stdout) if key in message)[key]

    def call_echo(number):
        send("tools/call", {"name": "echo", "arguments": {"text": "hi"}}, id=number)

    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "serve"], cwd=folder, encoding="utf-8", **pipes) as server:
        client = {"name": "test", "version": "1"}
        send("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}, id=1)
        assert receive("result")["serverInfo"]["name"] == "toolcrib"
        send("notifications/initialized", {})
        send("tools/list", {}, id=2)
        assert "echo" not in [tool["name"] for tool in receive("result")["tools"]]

        install(folder, "conformance")
        assert receive("method") == "notifications/tools/list_changed"
        call_echo(3)
        assert receive("result")["content"] == [{"type": "text", "text": "hi"}]

        (folder / "plugins/conformance.wasm").unlink()
        assert receive("method") == "notifications/tools/list_changed"
        call_echo(4)
        assert "echo" in receive("error")["message"]
        server.stdin.close()
        assert server.wait() == 0
