"""Calls a plugin as a LangChain tool, and prints the message that a model would get."""

import asyncio
import json
import os

from langchain_mcp_adapters.client import MultiServerMCPClient


async def main():
    client = MultiServerMCPClient({"toolcrib": json.loads(os.environ["CONNECTION"])})
    tools = {tool.name: tool for tool in await client.get_tools()}
    call = {"type": "tool_call", "id": "1", "name": "word_count", "args": {"text": "a b c"}}
    message = await tools["word_count"].ainvoke(call)
    print(json.dumps({"status": message.status, "text": message.text}))


asyncio.run(main())
