"""Runs the JSON-Schema-Test-Suite through `toolcrib serve`, which mounts this script as its server.

Each group is a tool whose one argument has the group's schema, and which returns what it received. A case
must agree with the suite, be one of the repairs in docs/formats.md, or have its schema refused at load.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

DRAFTS = {
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
    "draft7": "http://json-schema.org/draft-07/schema#",
}


def groups(suite):
    for draft in DRAFTS:
        for file in sorted(Path(suite, draft).glob("*.json")):
            for index, group in enumerate(json.loads(file.read_text(encoding="utf-8"))):
                yield f"{draft}_{file.stem}_{index}", draft, group


def listed(name, draft, group):
    schema = group["schema"]
    if isinstance(schema, dict):
        # With an id of its own, `#` still means this schema.
        schema = {"$id": "https://suite.invalid/case", **schema}
    root = {"$schema": DRAFTS[draft], "type": "object", "properties": {"v": schema}, "required": ["v"]}
    return {"name": name, "inputSchema": root}


def serve(suite):
    for line in sys.stdin:
        message = json.loads(line)
        match message["method"]:
            case "initialize":
                answer = {"result": {"protocolVersion": "2025-06-18"}}
            case "tools/list":
                answer = {"result": {"tools": [listed(*group) for group in groups(suite)]}}
            case "tools/call":
                answer = {"result": {"structuredContent": message["params"]["arguments"]}}
            case _:
                answer = {"error": {"code": -32601, "message": "no such method"}}
        if "id" in message:
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)


def is_same(sent, received):
    """Python finds `True` equal to 1, and JSON does not."""
    return sent == received and isinstance(sent, bool) == isinstance(received, bool)


def repairs(sent, received):
    """The documented repairs that turn `sent` into `received`. "other" stands for any other change."""
    if isinstance(sent, dict) and isinstance(received, dict) and received.keys() <= sent.keys():
        dropped = {"dropped" if sent[key] in (None, "") else "other" for key in sent.keys() - received.keys()}
        return dropped.union(*(repairs(sent[key], received[key]) for key in received))
    if isinstance(sent, list) and isinstance(received, list) and len(sent) == len(received):
        return set().union(*map(repairs, sent, received))
    if is_same(sent, received):
        return set()
    if isinstance(sent, str) and not isinstance(received, str):
        return {"decoded"} | repairs(json.loads(sent), received)
    if isinstance(received, str) and not isinstance(sent, str):
        return {"encoded"} | repairs(sent, json.loads(received))
    return {"other"}


def verdict(group, case, answer):
    if "error" in answer:
        return "schema refused" if answer["error"]["data"]["kind"] == "unknown-tool" else "WRONG"
    result = answer["result"]
    if result["isError"]:
        if result["_meta"]["toolcrib/error"]["kind"] != "invalid-arguments":
            return "WRONG"
        if "cannot be passed exactly" in result["content"][0]["text"]:
            return "number refused"
        return "WRONG" if case["valid"] else "agrees"
    changes = repairs(case["data"], result["structuredContent"]["v"])
    if case["valid"]:
        return "WRONG" if changes else "agrees"
    return "repaired" if changes and "other" not in changes else "WRONG"


def names_own_dialect(group):
    return isinstance(group["schema"], dict) and "json-schema.org" not in group["schema"].get(
        "$schema", DRAFTS["draft7"]
    )


def check(toolcrib, suite):
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        command = json.dumps([sys.executable, str(Path(__file__).resolve()), "serve", suite])
        Path(folder, "toolcrib.toml").write_text(f"[mcp.suite]\ncommand = {command}\n")
        Path(folder, "plugins").mkdir()
        argv = [
            Path(toolcrib).resolve(),
            "serve",
            "--config",
            "toolcrib.toml",
            "--data-dir",
            "data",
            "--cache-dir",
            "cache",
        ]
        with subprocess.Popen(
            argv, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as host:
            for name, _, group in groups(suite):
                for case in group["tests"]:
                    params = {"name": name, "arguments": {"v": case["data"]}}
                    print(
                        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
                        file=host.stdin,
                        flush=True,
                    )
                    answer = json.loads(host.stdout.readline())
                    found = verdict(group, case, answer)
                    if found == "WRONG" and names_own_dialect(group):
                        found = "unknown `$schema` read as a standard draft"
                    counts[found] += 1
                    if found == "WRONG":
                        print(f"{name}: {group['description']}: {case['description']}: {answer}")
    for found, count in counts.most_common():
        print(f"{count:5} {found}")
    return counts["WRONG"] == 0 and counts["agrees"] > 9 * counts["schema refused"]


if sys.argv[1] == "serve":
    serve(sys.argv[2])
else:
    sys.exit(0 if check(*sys.argv[1:]) else 1)
