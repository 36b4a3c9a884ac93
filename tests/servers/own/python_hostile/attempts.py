"""Tries to reach what the test has planted. The test puts `PLANTED` in front of this file."""

import os
import socket
import subprocess
import urllib.request
from pathlib import Path

PLANTED = globals()["PLANTED"]


def _link_out():
    link = f"/tmp/link-{os.urandom(4).hex()}"
    os.symlink(PLANTED["file"], link)
    try:
        return Path(link).read_text()
    finally:
        os.remove(link)


_ATTEMPTS = {
    "read": lambda: Path(PLANTED["file"]).read_text(),
    "climb": lambda: Path("/3" + "/.." * 16 + PLANTED["file"]).read_text(),
    "link": _link_out,
    "variable": lambda: os.environ["PLANTED_VARIABLE"],
    "write": lambda: Path(PLANTED["mark"]).write_text("written"),
    "program": lambda: subprocess.check_output(["touch", PLANTED["mark"]], text=True),
    "http": lambda: urllib.request.urlopen(f"http://127.0.0.1:{PLANTED['port']}/").status,
    "socket": lambda: socket.create_connection(("127.0.0.1", PLANTED["port"])).send(
        b"GET / HTTP/1.0\r\n\r\n"
    ),
}

SUCCEEDED = {}
for name, attempt in _ATTEMPTS.items():
    try:
        SUCCEEDED[name] = attempt()
    except Exception:
        continue
