"""A server with no SDK, which builds quickly. Its tool's description names its dependency's version."""

import json
import sys

from locked_dependency import VERSION


def main():
    tool = {"name": "which", "description": f"{VERSION} {sys.argv[1:]}", "inputSchema": {"type": "object"}}
    about = {"name": "locked", "version": "1"}
    answers = {
        "initialize": {"protocolVersion": "2025-11-25", "capabilities": {}, "serverInfo": about},
        "tools/list": {"tools": [tool]},
    }
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            answer = {"jsonrpc": "2.0", "id": request["id"], "result": answers[request["method"]]}
            print(json.dumps(answer), flush=True)
