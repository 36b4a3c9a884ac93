"""Adapts the MCP SDKs, and the parts of the standard library that servers expect more of than plugins do."""

import contextlib
import errno
import functools
import os
import time
from collections.abc import AsyncIterator
from typing import Any, NoReturn

from .. import adapters
from ..adapters import refusals, stand_ins
from ..mounts import DEPENDENCIES
from . import network, stand_in, transport, variables

_monotonic = time.monotonic
_clock_offset = 0.0


def install() -> None:
    time.monotonic = staticmethod(lambda: _monotonic() + _clock_offset)
    # WASI has no processes, users or permissions, but servers ask for their parent and protect their files.
    for name, result in {"fchmod": None, "getppid": 1, "register_at_fork": None, "umask": 0o022}.items():
        vars(os).setdefault(name, lambda *arguments, result=result, **options: result)
    # Libraries size their buffers by these while they are imported.
    vars(stand_ins.module("mmap")).update(PAGESIZE=4096, ALLOCATIONGRANULARITY=4096)
    adapters.add(
        {
            "fastmcp.server.server": _skip_task_queue,
            "fastmcp.utilities.cli": _hide_banner,
            "getpass": _name_user,
            "mcp.server.request_state": _defer_cipher,
            "mcp.server.session": _record_capability_checks,
            "mcp.server.stdio": transport.adapt,
            "pydantic_settings": variables.adapt_settings,
            "socket": network.adapt_socket,
            "subprocess": _refuse_subprocesses,
            "truststore": _keep_ssl_context,
            "urllib3": network.adapt_urllib3,
            "zoneinfo": _list_time_zones,
        }
    )


def continue_clock() -> None:
    """The monotonic clock starts from zero in each call, which would delay timers and confuse rate limits."""
    global _clock_offset
    _clock_offset = _monotonic()


def _hide_banner(module: Any) -> None:
    """Showing the banner also asks the registry for a newer version, and writes the answer to a file."""
    module.log_server_banner = lambda *arguments, **options: None


def _skip_task_queue(module: Any) -> None:
    """FastMCP 2.14 always starts a queue for tasks. It is native, and toolcrib asks for no tasks."""
    if not (original := vars(module.FastMCP).get("_docket_lifespan")):
        return

    @contextlib.asynccontextmanager
    async def without_queue(self: Any) -> AsyncIterator[None]:
        # A mounted server leaves the queue to its parent.
        was_mounted, self._is_mounted = getattr(self, "_is_mounted", False), True
        async with original(self):
            self._is_mounted = was_mounted
            yield

    module.FastMCP._docket_lifespan = without_queue


def _defer_cipher(module: Any) -> None:
    """Every high-level server makes this cipher, but only a later revision of MCP uses it."""
    if codec := getattr(module, "AESGCMRequestStateCodec", None):
        codec.__init__ = lambda *arguments, **options: None
        codec.seal = codec.unseal = stand_in.refusing("a request for more input", "elicitation")


def _record_capability_checks(module: Any) -> None:
    """A tool that finds no sampling in the client never sends the request that would be refused."""
    original = module.ServerSession.check_client_capability

    @functools.wraps(original)
    def check_client_capability(self: object, capability: object) -> Any:
        for need in ("sampling", "elicitation", "roots"):
            if getattr(capability, need, None) is not None:
                refusals.record(need)
        return original(self, capability)

    module.ServerSession.check_client_capability = check_client_capability


def _keep_ssl_context(truststore: Any) -> None:
    """The host verifies certificates, so the system's store is of no use."""
    truststore.inject_into_ssl = lambda: None


def _name_user(getpass: Any) -> None:
    getpass.getuser = lambda: os.environ.get("USER", "plugin")


def _refuse_subprocesses(subprocess: Any) -> None:
    def refuse(*arguments: object, **options: object) -> NoReturn:
        refusals.record(refusals.SUBPROCESS)
        # Code that can do without a program expects this error when it is not installed.
        raise FileNotFoundError(errno.ENOENT, "a plugin cannot start a subprocess")

    subprocess.Popen.__init__ = refuse
    vars(os).update(system=refuse, popen=refuse)


def _list_time_zones(zoneinfo: Any) -> None:
    """A server searches for zones and lists them once, but a plugin would in each call."""
    zoneinfo.reset_tzpath([f"{DEPENDENCIES}/tzdata/zoneinfo"])
    with open(f"{DEPENDENCIES}/tzdata/zones", encoding="utf-8") as stream:
        zones = frozenset(stream.read().split())
    zoneinfo.available_timezones = lambda: set(zones)
