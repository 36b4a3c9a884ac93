"""An MCP client for stdio that keeps messages as plain JSON, so nothing is tidied before a comparison."""

import json
import queue
import subprocess
import tempfile
import threading

REVISION = "2025-11-25"
# Only a server that hangs takes this long.
PATIENCE = 300


class Client:
    """Starts `command` and shakes hands. `options` are for `subprocess.Popen`."""

    def __init__(self, command, **options):
        self.notifications, self._messages, self._last_id = [], queue.Queue(), 0
        self._stderr = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr, **options
        )
        threading.Thread(target=self._read, daemon=True).start()
        about = {"name": "test", "version": "1"}
        try:
            answer = self.ask("initialize", protocolVersion=REVISION, capabilities={}, clientInfo=about)
        except BaseException:
            self.close()
            raise
        self.server = answer["result"]
        self._send(method="notifications/initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def tools(self):
        tools, page = [], {}
        while True:
            result = self.ask("tools/list", **page)["result"]
            tools += result["tools"]
            if not result.get("nextCursor"):
                return tools
            page = {"cursor": result["nextCursor"]}

    def call(self, tool, arguments=None):
        """Returns the result. A JSON-RPC error is returned as a failed result, as toolcrib reports one."""
        answer = self.ask("tools/call", name=tool, arguments=arguments or {}, _meta={"progressToken": tool})
        if "error" in answer:
            return {"content": [{"type": "text", "text": answer["error"]["message"]}], "isError": True}
        return answer["result"]

    def ask(self, method, **params):
        self._last_id += 1
        self._send(id=self._last_id, method=method, params=params)
        while (message := self._messages.get(timeout=PATIENCE)) is not None:
            if "method" not in message:
                return message
            if "id" in message:
                self._send(id=message["id"], error={"code": -32601, "message": "Method not found"})
            else:
                self.notifications.append(message)
        raise EOFError(f"the server ended before it answered {method}:\n{self.log()}")

    def log(self):
        """What the server has written to standard error. It is complete after `close`."""
        self._stderr.seek(0)
        return self._stderr.read().decode(errors="replace")

    def close(self):
        self._process.stdin.close()
        try:
            self._process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _send(self, **message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()

    def _read(self):
        # Some servers print other things too.
        for line in self._process.stdout:
            if line.startswith(b"{"):
                self._messages.put(json.loads(line))
        self._messages.put(None)


def text(result):
    return "\n".join(block["text"] for block in result["content"])
