"""Starts a case's server in the two ways that are compared."""

import json
import shutil
from dataclasses import asdict, replace
from pathlib import Path

from client import Client
from plugin import Folder, Plugin

from .cases import Call, Case
from .mock import Mock

KEY = "not-a-real-key-0123456789-abcdefghij"
REDIRECT = Path(__file__).parent / "redirect"


class Stage:
    """The mock, the scratch directory, and the case with their names filled in.

    A plugin sees `home` under the path `seen_as`, so it does not matter where the repository is.
    """

    def __init__(self, case: Case, home: Path, mock: Mock, seen_as: str | None = None):
        self.home, self.mock, self.directory = home, mock, home / "files"
        self.seen_as = seen_as or str(home)
        self.case = replace(
            case,
            arguments=self._fill(case.arguments),
            env=self._fill(case.env),
            secrets=self._fill(case.secrets),
            hosts=self._fill(case.hosts),
            calls=[Call(**self._fill(asdict(call))) for call in case.calls],
        )
        self.keys = {secret["from_env"]: KEY for secret in case.secrets}
        mock.replies = self._fill(case.replies)

    def start_native(self, command: list[str]) -> Client:
        """The server gets none of the user's variables, and can connect only to the mock."""
        self._reset()
        home = _empty(self.home / "native-home")
        plain = {"HOME": str(home), "TZ": "UTC", "LANG": "C.UTF-8", "MOCK_PORT": str(self.mock.port)}
        ca_file = str(self.mock.ca_file)
        if self.case.registry == "npm":
            command = [shutil.which(command[0]), "--import", REDIRECT / "preload.mjs", *command[1:]]
            redirect = {"NODE_EXTRA_CA_CERTS": ca_file}
        else:
            redirect = dict.fromkeys(["http_proxy", "https_proxy"], self.mock.url)
            redirect |= dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"], ca_file)
            redirect["PYTHONPATH"] = str(REDIRECT)
        # With nothing on the path, a server cannot hand its work to another program.
        env = plain | redirect | {"PATH": str(home)} | self.case.env | self.keys
        return Client([*command, *self.case.arguments], env=env, cwd=home)

    def build(self) -> Plugin:
        """The builder is given the real key, as by someone who copies a client's settings."""
        self._reset()
        flags = [f"--env={name}={value}" for name, value in (self.case.env | self.keys).items()]
        arguments = ["--", *self.case.arguments] if self.case.arguments else []
        return Folder(self.home.parent).build(self.case.name, self.case.source, *flags, *arguments)

    def start_plugin(self, plugin: Plugin) -> Client:
        self._reset()
        grants = {"env": self.case.env, "hosts": self.case.hosts, "secrets": self.case.secrets}
        if self.case.files is not None:
            grants["dirs"] = [{"host": str(self.directory), "guest": self._fill("{dir}"), "write": True}]
        config = "".join(f"{key} = {_toml(value)}\n" for key, value in grants.items() if value)
        top = f"proxy = {_toml(self.mock.url)}\nca_file = {_toml(str(self.mock.ca_file))}\n"
        return plugin.serve(config, top, self.keys)

    def _reset(self) -> None:
        self.mock.requests.clear()
        _empty(self.directory)
        for name, text in (self.case.files or {}).items():
            (self.directory / name).parent.mkdir(parents=True, exist_ok=True)
            (self.directory / name).write_text(text, encoding="utf-8")

    def _fill(self, value):
        text = json.dumps(value).replace("{url}", self.mock.url)
        return json.loads(text.replace("{dir}", json.dumps(f"{self.seen_as}/files")[1:-1]))


def _empty(directory: Path) -> Path:
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    return directory


def _toml(value) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False)
