"""The client's side of MCP, for one running server."""

import json
from collections.abc import Callable
from typing import Any, TypeAlias

from .. import connection
from ..adapters import refusals
from . import loop, transport

Json: TypeAlias = dict[str, Any]

_REVISION = "2025-11-25"
# The maximum number of pages of tools. A server could give a next page forever.
_MAX_PAGES = 1000
# The maximum number of rounds in which the loop may finish what an answer left to do.
_MAX_SETTLING_ROUNDS = 1000
_METHOD_NOT_FOUND = -32601
_NEEDS = ("sampling", "elicitation", "roots")
# MCP's levels as those of `logging`. The others are errors or worse.
_LEVELS = {"debug": 10, "info": 20, "notice": 20, "warning": 30}
_ERROR = 40


class ServerError(Exception):
    """The server refused a request that it must answer, or ended."""


class Client:
    def __init__(self, run_server: Callable[[], None]) -> None:
        """Runs the server until it waits for a request, and shakes hands."""
        self._pipe, self._last_id = transport.new_pipe(), 0
        # A build has nobody to pass notifications to.
        self.is_in_call = False
        if not (loop.run_until_parked(run_server) and self._pipe.loop):
            raise ServerError("it ended without serving MCP through the SDK's stdio transport")
        self.loop = self._pipe.loop
        about = {"name": "toolcrib", "version": "1"}
        self.server = self._ask("initialize", protocolVersion=_REVISION, capabilities={}, clientInfo=about)
        self._send(method="notifications/initialized")
        if "logging" in self.server.get("capabilities", {}):
            self._request("logging/setLevel", '{"level":"debug"}')
        loop.end_start()

    def list_tools(self) -> list[Json]:
        tools: list[Json] = []
        page: Json = {}
        for _ in range(_MAX_PAGES if "tools" in self.server.get("capabilities", {}) else 0):
            result = self._ask("tools/list", **page)
            tools += result["tools"]
            if not result.get("nextCursor"):
                return tools
            page = {"cursor": result["nextCursor"]}
        if page:
            raise ServerError(f"its list of tools exceeded {_MAX_PAGES} pages")
        return tools

    def call(self, name: str, arguments: str) -> Json:
        """Returns the answer, which has `result` or `error`. `arguments` is JSON."""
        return self._request(
            "tools/call",
            f'{{"name":{json.dumps(name)},"arguments":{arguments},"_meta":{{"progressToken":1}}}}',
        )

    def settle(self) -> None:
        """Runs the tasks that are ready, so that no call has to."""
        self.loop.resume()
        for _ in range(_MAX_SETTLING_ROUNDS):
            while self._pipe.written:
                self._handle(json.loads(self._pipe.written.popleft()))
            if self.loop.is_idle():
                return
            self.loop.step()

    def _ask(self, method: str, **parameters: object) -> Json:
        answer = self._request(method, json.dumps(parameters))
        if "error" in answer:
            raise ServerError(f"it answered {method} with the error: {answer['error']['message']}")
        return answer["result"]  # type: ignore[no-any-return]

    def _request(self, method: str, parameters: str) -> Json:
        self._last_id += 1
        self._pipe.send(f'{{"jsonrpc":"2.0","id":{self._last_id},"method":"{method}","params":{parameters}}}')
        self.loop.resume()
        written, main = self._pipe.written, self.loop.main
        while True:
            while written:
                message: Json = json.loads(written.popleft())
                if "method" not in message and message.get("id") in (self._last_id, None):
                    return message
                self._handle(message)
            if main and main.done():
                main.result()
                raise ServerError(f"it ended before it answered {method}")
            self.loop.step()

    def _handle(self, message: Json) -> None:
        method, parameters = message.get("method"), message.get("params") or {}
        if method and "id" in message:
            self._answer(message["id"], method)
        elif method == "notifications/progress" and self.is_in_call:
            total = parameters.get("total")
            connection.HostConnection().progress(
                float(parameters["progress"]),
                None if total is None else float(total),
                parameters.get("message"),
            )
        elif method == "notifications/message" and self.is_in_call:
            data = parameters.get("data")
            text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
            connection.log(_LEVELS.get(parameters["level"], _ERROR), text)

    def _answer(self, id: object, method: str) -> None:
        if method == "ping":
            self._send(id=id, result={})
            return
        need = method.partition("/")[0]
        if need in _NEEDS:
            refusals.record(need)
        problem = f"a plugin cannot use {need if need in _NEEDS else method}"
        self._send(id=id, error={"code": _METHOD_NOT_FOUND, "message": problem})

    def _send(self, **message: object) -> None:
        self._pipe.send(json.dumps({"jsonrpc": "2.0", **message}))
