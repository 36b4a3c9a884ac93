"""Builds servers into plugins with the `toolcrib` command, and serves them."""

import os
import subprocess
from pathlib import Path

from client import Client
from harness import CACHE, COMMAND, BuildError

# The servers that were written for these tests.
OWN = Path(__file__).parent / "own"


class Folder:
    """A scratch folder, in which each plugin has a plugin folder of its own."""

    def __init__(self, path):
        self.path = Path(path)

    def build(self, name, source, *flags, env=None):
        """`flags` follow the source on the command line, and `env` is added to the command's variables."""
        plugin = Plugin(self.path / name)
        done = plugin.run("build", "--name", name, source, *flags, env=env)
        if done.returncode != 0:
            raise BuildError(done.stderr)
        plugin.build_log = done.stderr
        return plugin


class Plugin:
    def __init__(self, home):
        self.home, self.file = home, home / "plugins" / f"{home.name}.wasm"
        home.mkdir(parents=True, exist_ok=True)

    def run(self, *arguments, config="", top="", env=None, stdin=""):
        """Runs the command. `config` is TOML for the plugin's own section, and `top` for the top level."""
        command, env = self._command(arguments, config, top), os.environ | (env or {})
        return subprocess.run(
            command, env=env, input=stdin, capture_output=True, encoding="utf-8", check=False
        )

    def serve(self, config="", top="", env=None):
        """Returns a client of `toolcrib serve`."""
        return Client(self._command(["serve"], config, top), env=os.environ | (env or {}))

    def _command(self, arguments, config, top):
        file = self.home / "toolcrib.toml"
        section = f"[plugins.{self.home.name}]\n{config}" if config else ""
        file.write_text(f"{top}\n{section}", encoding="utf-8")
        places = ["--dir", self.home / "plugins", "--data-dir", self.home / "data", "--cache-dir", CACHE]
        return [COMMAND, *places, "--config", file, *arguments]


def granting(*directories, write="true"):
    """Each directory is a pair of paths: the host's and the plugin's."""
    listed = (f'{{ host = "{host}", guest = "{guest}", write = {write} }}' for host, guest in directories)
    return f"dirs = [{', '.join(listed)}]\n"
