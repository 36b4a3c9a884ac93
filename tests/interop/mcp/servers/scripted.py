"""A fake MCP server of revision 2025-06-18 that misbehaves on request. Its argument selects the mode."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

MODE = sys.argv[1]
NAMES = ["add", "answer", "cancelled", "die", "grow", "hang", "large", "spawn", "whoami"]
ADD = {"type": "object", "properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}}
BAD = [
    {"name": "bad_schema", "inputSchema": {"type": "object", "properties": {"a": {"type": "nothing"}}}},
    {"name": "bad\x1bname", "inputSchema": {"type": "object"}},
    {"name": "add", "inputSchema": {"type": "object"}},
    {"description": "It has no name."},
    7,
]

tools = [{"name": name, "inputSchema": ADD if name == "add" else {"type": "object"}} for name in NAMES]
cancelled = []


def send(**message):
    if MODE == "chatty":
        print(json.dumps({"level": "info", "id": message.get("id")}))
        print("{'step': 1} working...", end="")
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def data(**fields):
    return {"result": {"content": [], "structuredContent": fields}}


def list_tools(cursor):
    start = int(cursor or 0)
    if MODE == "endless":
        page = [{"name": f"t{n}", "inputSchema": {"type": "object"}} for n in range(start, start + 1000)]
        return {"tools": page, "nextCursor": str(start + 1000)}
    if MODE == "wordy":
        page = [{"name": f"t{n}", "description": "x" * 65536} for n in range(start, start + 16)]
        more = {"nextCursor": str(start + 16)} if start + 16 < 256 else {}
        return {"tools": [{**tool, "inputSchema": {"type": "object"}} for tool in page], **more}
    listed = tools + BAD if MODE == "bad" else tools
    more = {"nextCursor": str(start + 4)} if start + 4 < len(listed) else {}
    return {"tools": listed[start : start + 4], **more}


def call(name, arguments, meta):
    match name:
        case "add":
            return data(sum=arguments["a"] + arguments["b"])
        case "answer":
            return arguments
        case "cancelled":
            return data(count=len(cancelled))
        case "die":
            with Path("deaths").open("a") as deaths:
                deaths.write("x")
            os._exit(3)
        case "grow":
            tools.append({"name": "grown", "inputSchema": {"type": "object"}})
            send(method="notifications/tools/list_changed")
            return data()
        case "hang":
            send(
                method="notifications/progress",
                params={"progressToken": meta["progressToken"], "progress": 1},
            )
            return None
        case "large":
            return {"result": {"content": [{"type": "text", "text": "x" * arguments["size"]}]}}
        case "spawn":
            return data(pids=[os.getpid(), subprocess.Popen(["sleep", "600"]).pid])
        case "whoami":
            return data(env=dict(os.environ), meta=meta, pid=os.getpid())


def serve():
    for line in sys.stdin:
        message = json.loads(line)
        params = message.get("params") or {}
        match message.get("method"):
            case "initialize":
                server = {"name": "scripted", "version": "1"}
                agreed = {
                    "protocolVersion": "2025-06-18",
                    "capabilities": {"tools": {}},
                    "serverInfo": server,
                }
                send(id=message["id"], result=agreed)
            case "tools/list":
                send(id=message["id"], result=list_tools(params.get("cursor")))
            case "tools/call":
                if answer := call(params["name"], params["arguments"], params["_meta"]):
                    send(**answer, id=message["id"])
            case "notifications/cancelled":
                cancelled.append(params["requestId"])
            case "server/discover" if MODE == "strict":
                sys.exit("the first request must be initialize")
            case _ if "id" in message:
                send(id=message["id"], error={"code": -32601, "message": "no such method"})


if MODE == "broken":
    sys.exit("TRACKER_TOKEN is not set")
if MODE == "noisy":
    print("\x1b[2Jnoise\n" * 5000, file=sys.stderr, flush=True)
if MODE == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
while MODE == "slow" and not Path("go").exists():
    time.sleep(0.01)
print("A banner that is not JSON.", flush=True)
serve()
if MODE == "stubborn":
    time.sleep(600)
Path("tidied").touch()
