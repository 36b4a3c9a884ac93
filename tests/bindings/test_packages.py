"""Installs each package by itself, from its file, outside the checkout and with no Rust on the PATH."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import CACHE, REPOSITORY, install

DIST = Path(os.environ["TOOLCRIB_DIST"]).absolute()
VERSION = tomllib.loads((REPOSITORY / "host/Cargo.toml").read_text())["package"]["version"]
NODE = Path(shutil.which("node")).parent
INITIALIZE = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}


class Machine:
    def __init__(self, folder):
        self.folder = folder
        programs = [folder / "venv/bin", folder / "node_modules/.bin", NODE, Path(sys.base_prefix) / "bin"]
        others = [path for path in os.get_exec_path() if not shutil.which("cargo", path=path)]
        self.variables = os.environ | {
            "PATH": os.pathsep.join(
                map(str, programs + [path for path in others if str(REPOSITORY) not in path])
            ),
            # The builder's own downloads are shared with the other tests, to save minutes.
            "TOOLCRIB_CACHE_DIR": str(CACHE),
            "XDG_DATA_HOME": str(folder / "data"),
        }

    def start(self, *command):
        pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
        return subprocess.Popen(command, cwd=self.folder, env=self.variables, text=True, **pipes)

    def run(self, *command, status=0):
        with self.start(*command) as process:
            output, _ = process.communicate()
        assert process.returncode == status, output
        return output

    def pip_install(self, name):
        self.run(sys.executable, "-m", "venv", "--without-pip", "venv")
        [wheel] = DIST.glob(f"{name}-{VERSION}-*{os.uname().machine}.whl")
        self.run(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", "--no-index", wheel)

    def npm_install(self, name):
        (self.folder / "package.json").write_text("{}")
        self.run(
            "npm", "install", "--offline", "--ignore-scripts", "--no-audit", DIST / f"{name}-{VERSION}.tgz"
        )


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    assert not shutil.which("cargo", path=machine.variables["PATH"])
    assert REPOSITORY not in tmp_path.parents
    return machine


@pytest.mark.parametrize(
    ("install_with", "language", "import_sdk"),
    [
        (Machine.pip_install, "python", ["python", "-c", "from toolcrib.testing import Host; print(Host)"]),
        (Machine.npm_install, "js", ["node", "-e", "import('toolcrib/testing').then(console.log)"]),
    ],
)
def test_the_command_builds_calls_and_serves_a_plugin(machine, install_with, language, import_sdk):
    install_with(machine, "toolcrib")
    assert "Host" in machine.run(*import_sdk)
    assert machine.run("toolcrib", "--version") == f"toolcrib {VERSION}\n"
    machine.run("toolcrib", "new", "hello", "--lang", language)
    machine.run("toolcrib", "build", "hello")
    assert machine.run("toolcrib", "call", "greet", '{"name": "Ada"}') == "Hello, Ada!\n"
    machine.run("toolcrib", "call", "greet", "{}", status=1)

    with machine.start("toolcrib", "serve") as server:
        request = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": INITIALIZE}
        print(json.dumps(request), file=server.stdin, flush=True)
        assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "toolcrib"
        server.send_signal(signal.SIGTERM)
        # Its output ends only once the real server has gone, and not just a launcher.
        assert server.stdout.read() == ""


@pytest.mark.parametrize("install_with", [Machine.pip_install, Machine.npm_install])
def test_init_gives_a_client_every_standard_plugin(machine, install_with):
    install_with(machine, "toolcrib")
    machine.run("toolcrib", "add", "text", "--dir", "one")
    assert (
        json.loads(machine.run("toolcrib", "call", "word_count", '{"text": "a b"}', "--dir", "one"))["words"]
        == 2
    )

    (machine.folder / "documents").mkdir()
    (machine.folder / "documents/sales.csv").write_text("total\n2\n3\n")
    printed = machine.run("toolcrib", "init", "home", "--files", "documents", "--host", "example.com")
    settings = json.loads(printed)["mcpServers"]["toolcrib"]
    built = {it.name for it in (REPOSITORY / "plugins").glob("[!.]*") if it.is_dir()} - {"shared"}
    assert {file.stem for file in (machine.folder / "home/plugins").glob("*.wasm")} == built

    query = {"sql": "SELECT sum(total) FROM t", "tables": [{"path": "sales.csv"}]}
    requests = [("initialize", INITIALIZE), ("tools/call", {"name": "query_tables", "arguments": query})]
    with machine.start(settings["command"], *settings["args"], "--precompiled-only") as server:
        for number, (method, params) in enumerate(requests):
            request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            print(json.dumps(request), file=server.stdin, flush=True)
            answer = next(it for it in map(json.loads, server.stdout) if it.get("id") == number)
        assert answer["result"]["structuredContent"]["rows"] == [[5]]


@pytest.mark.parametrize(
    ("install_with", "name", "libraries"),
    [
        (Machine.pip_install, "toolcrib", ["wasmtime", "ring", "marked", "openpyxl", "regex"]),
        (Machine.npm_install, "toolcrib", ["wasmtime", "ring", "marked", "openpyxl", "regex"]),
        (Machine.pip_install, "toolcrib_host", ["wasmtime", "pyo3"]),
        (Machine.npm_install, "toolcrib-host", ["wasmtime"]),
    ],
)
def test_a_package_carries_the_licences_of_others_code(machine, install_with, name, libraries):
    install_with(machine, name)
    notices = "".join(file.read_text() for file in machine.folder.rglob("LICENSE-THIRD-PARTY"))
    headings = " ".join(part.partition("\n")[0] for part in notices.split("=" * 80 + "\n")[1:])
    assert set(libraries) <= set(headings.split())
    assert "proptest" not in notices and str(REPOSITORY) not in notices


PYTHON_PROGRAM = """
import sys, toolcrib_host
print(toolcrib_host.Registry(dir="plugins", cache_dir="cache").call("echo", {"text": "hello"}).message)
assert not {"toolcrib", "pydantic"} & sys.modules.keys()
"""
NODE_PROGRAM = """
import { Registry } from "toolcrib-host";
const registry = await Registry.open({ dir: "plugins", cacheDir: "cache" });
console.log((await registry.call("echo", { text: "hello" })).message);
"""


@pytest.mark.parametrize(
    ("install_with", "name", "program"),
    [
        (Machine.pip_install, "toolcrib_host", ["python", "-c", PYTHON_PROGRAM]),
        (Machine.npm_install, "toolcrib-host", ["node", "--input-type=module", "-e", NODE_PROGRAM]),
    ],
)
def test_the_binding_compiles_and_calls_a_plugin_with_nothing_else_installed(
    machine, install_with, name, program
):
    install_with(machine, name)
    install(machine.folder, "conformance")
    assert machine.run(*program) == "hello\n"
