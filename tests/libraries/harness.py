"""Builds projects with the `toolcrib` command, calls their tools, and serves HTTP on loopback."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

REPOSITORY = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", REPOSITORY / "target"))
COMMAND = os.environ.get("TOOLCRIB_UNDER_TEST", TARGET / "debug/toolcrib")
# The host's tests use the same cache, so each interpreter is prepared and compiled once.
CACHE = os.environ.get("TOOLCRIB_CACHE_DIR", TARGET / "tmp/cache")
PROJECTS = Path(__file__).parent / "projects"


def first_block(page, language):
    """The first code block in this language on a page of the manual."""
    return (REPOSITORY / page).read_text(encoding="utf-8").split(f"```{language}\n")[1].split("```")[0]


class BuildError(Exception):
    """A build failed. The text is what the command printed."""


class Workshop:
    """A scratch folder in which projects are built."""

    def __init__(self, folder):
        self.folder = Path(folder)

    def project(self, name, files=None):
        """Copies `projects/NAME` if it exists, and adds `files`, a dict from paths to text."""
        home = self.folder / name
        source = home / name
        if (PROJECTS / name).is_dir():
            shutil.copytree(PROJECTS / name, source, dirs_exist_ok=True)
        for path, text in (files or {}).items():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (source / path).write_text(text, encoding="utf-8")
        return Project(home, source)

    def build(self, name, files=None):
        return self.project(name, files).build()


class Project:
    def __init__(self, home, source):
        self.home, self.source = home, source

    def run(self, *arguments, config=""):
        """Runs the command. `config` is TOML for the plugin's own section of the configuration."""
        file = self.home / "toolcrib.toml"
        file.write_text(f"[plugins.{self.source.name}]\n{config}" if config else "", encoding="utf-8")
        places = ["--dir", self.home / "plugins", "--data-dir", self.home / "data", "--cache-dir", CACHE]
        command = [COMMAND, *places, "--config", file, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)

    def build(self):
        done = self.run("build", self.source)
        if done.returncode != 0:
            raise BuildError(done.stderr)
        self.build_log = done.stderr
        return self

    def answer(self, tool, arguments=None, config=""):
        """Returns what `call --json` prints, with its standard error under `log`."""
        done = self.run("call", "--json", tool, json.dumps(arguments or {}), config=config)
        assert done.stdout, done.stderr
        return json.loads(done.stdout) | {"log": done.stderr}

    def call(self, tool, arguments=None, config=""):
        """Returns the data, or else the message, of a call that must succeed."""
        answer = self.answer(tool, arguments, config)
        assert answer["status"] != "error", f"{answer['error']}\n{answer['log']}"
        return answer.get("data", answer.get("message"))

    def failure(self, tool, arguments=None, config=""):
        """Returns the message of a call that must fail."""
        answer = self.answer(tool, arguments, config)
        assert answer["status"] == "error", answer
        return answer["error"]["message"]


class Web:
    """A server whose `routes` map a path to a function.

    The function takes the request, which has `command`, `path`, `headers` and `body`. It returns a
    status, a list of header pairs and a body, or None to hang up. To answer late, it can wait for the
    `closing` event.
    """

    def __init__(self):
        self.routes, self.requests, self.closing = {}, [], threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.web = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.grant = f'hosts = ["{self.url}"]\n'

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self):
        web = self.server.web
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = SimpleNamespace(command=self.command, path=self.path, headers=self.headers, body=body)
        web.requests.append(request)
        route = web.routes.get(self.path.partition("?")[0], lambda _: (404, [], b"no such route"))
        if (answer := route(request)) is None:
            self.close_connection = True
            return
        status, headers, body = answer
        # A client that gave up has closed the connection.
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in [*headers, ("Content-Length", len(body))]:
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = answer

    def log_message(self, *_):
        """Keeps the tests' output clean."""
