"""A small MCP server on stdio, for the tests to mount. Its one tool returns its process id."""

import json
import os
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "echo", "version": "1"},
    },
    "tools/list": {"tools": [{"name": "pid", "description": "Its id.", "inputSchema": {"type": "object"}}]},
    "tools/call": {"content": [{"type": "text", "text": str(os.getpid())}]},
}

for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = RESULTS.get(request["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "no such method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
