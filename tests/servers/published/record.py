"""Records all that a client can see of a server, and finds the differences between two records."""

import difflib
import json
import re

from client import Client

from .sides import KEY, Stage


def take(client: Client, stage: Stage) -> dict:
    """Lists the tools and makes the case's calls."""
    tools = {tool["name"]: _without_additions(tool) for tool in client.tools()}
    for tool in tools.values():
        # This says whether a call can be a task. toolcrib has no tasks, so it never lists the field.
        tool.pop("execution", None)
    calls = []
    for call in stage.case.calls:
        result = {"isError": False} | _without_additions(client.call(call.tool, call.arguments))
        calls.append({"call": call.tool, "result": result})
    files = [file for file in stage.directory.rglob("*") if file.is_file()]
    record = {
        "instructions": client.server.get("instructions"),
        "tools": tools,
        "calls": calls,
        "requests": _requests(stage),
        "files": {str(file.relative_to(stage.directory)): _content(file.read_bytes()) for file in files},
    }
    text = json.dumps(record).replace(json.dumps(f"{stage.seen_as}/")[1:-1], "{home}/")
    return json.loads(text, parse_float=_number)


def surprises(native: dict, stage: Stage) -> list[str]:
    """Says where the native server did not do what the case expects. A comparison would then prove little."""
    found = []
    for call, made in zip(stage.case.calls, native["calls"], strict=True):
        text = json.dumps(made["result"], ensure_ascii=False)
        if made["result"]["isError"] != call.fails or call.says not in text:
            found.append(
                f"`{call.tool}` should {'fail' if call.fails else 'work'} and say {call.says!r}: {text}"
            )
    if stage.keys and KEY not in json.dumps(native["requests"]):
        found.append("the key did not reach the mock")
    return found


def as_text(record: dict, varies: dict[str, str]) -> str:
    text = json.dumps(record, indent=1, sort_keys=True, ensure_ascii=False)
    for description, pattern in varies.items():
        text = re.sub(pattern, f"<{description}>", text)
    return text


def difference(native: str, plugin: str) -> list[str]:
    return list(
        difflib.unified_diff(native.splitlines(), plugin.splitlines(), "native", "plugin", lineterm="")
    )


def _requests(stage: Stage) -> list[dict]:
    kept = []
    for request in stage.mock.requests:
        if request not in kept or request["request"] not in stage.case.remembers:
            kept.append(request)
    # Concurrent requests arrive in any order.
    return sorted(kept, key=lambda request: request["request"])


def _without_additions(message: dict) -> dict:
    """Removes what toolcrib adds under `_meta`."""
    meta = {key: value for key, value in message.get("_meta", {}).items() if not key.startswith("toolcrib/")}
    return message | {"_meta": meta}


def _number(text: str) -> int | float:
    """In JSON, 1 and 1.0 are the same number."""
    number = float(text)
    return int(number) if number.is_integer() else number


def _content(data: bytes) -> str:
    """An archive holds clock readings, so a case reads such a file back with one of the server's tools."""
    return "an archive" if data.startswith(b"PK\x03\x04") else data.decode(errors="backslashreplace")
