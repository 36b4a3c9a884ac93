"""Drives a server with the official Python client, and prints what it saw. official.rs sets PLAN."""

import asyncio
import json
import os
import shutil

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

plan = json.loads(os.environ["PLAN"])
report = {"progress": [], "logs": []}
changed = asyncio.Event()


def transport():
    if "url" not in plan:
        return StdioServerParameters(command=plan["argv"][0], args=plan["argv"][1:])
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {plan['token']}"}, timeout=None)
    return streamable_http_client(plan["url"], http_client=http)


async def on_log(params):
    report["logs"].append(params.data)


async def on_progress(progress, total, message):
    report["progress"].append(int(progress))


async def on_message(message):
    if getattr(message, "method", None) == "notifications/tools/list_changed":
        changed.set()


async def add_plugin(client):
    if plan["current"]:
        async with client.listen(tools_list_changed=True) as changes:
            shutil.copy(plan["plugin"], plan["destination"])
            await anext(aiter(changes))
    else:
        changed.clear()
        shutil.copy(plan["plugin"], plan["destination"])
        await changed.wait()


async def main():
    mode = "auto" if plan["current"] else "legacy"
    hooks = {"logging_callback": on_log, "log_level": "info", "message_handler": on_message}
    async with Client(transport(), mode=mode, **hooks) as client:
        report["version"] = client.protocol_version
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        report["read_only"] = tools["echo"].annotations.read_only_hint

        rich = await client.call_tool("rich")
        report["kinds"] = [block.type for block in rich.content]
        report["events"] = rich.meta["toolcrib/events"]
        await client.call_tool("report", progress_callback=on_progress)
        report["invalid"] = (await client.call_tool("echo")).is_error
        try:
            await client.call_tool("missing")
        except MCPError as error:
            report["unknown"] = error.code

        await add_plugin(client)
        report["words"] = (await client.call_tool("word_count", {"text": "a b c"})).structured_content[
            "words"
        ]
    print(json.dumps(report))


asyncio.run(main())
