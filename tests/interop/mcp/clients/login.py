"""Signs in with the official Python client, which knows only the server's URL. login.rs sets PLAN."""

import asyncio
import json
import os

import httpx2
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata
from mcp.types import ElicitResult

plan = json.loads(os.environ["PLAN"])
questions = []


class Browser:
    """Keeps the client's credentials, and follows the provider's redirect."""

    tokens = client = redirect = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client

    async def open(self, url):
        self.redirect = httpx2.get(url).json()

    async def callback(self):
        return AuthorizationCodeResult(**self.redirect)


async def on_question(context, params):
    questions.append(params.message)
    return (
        ElicitResult(action="decline") if len(questions) == 1 else ElicitResult(action="accept", content={})
    )


async def main():
    browser = Browser()
    metadata = OAuthClientMetadata(
        redirect_uris=["http://127.0.0.1/callback"], token_endpoint_auth_method="none"
    )
    auth = OAuthClientProvider(plan["url"], metadata, browser, browser.open, browser.callback)
    transport = streamable_http_client(plan["url"], http_client=httpx2.AsyncClient(auth=auth, timeout=None))
    mode = "auto" if plan["current"] else "legacy"
    async with Client(transport, mode=mode, elicitation_callback=on_question) as client:
        tools = sorted(tool.name for tool in (await client.list_tools()).tools)
        await client.call_tool("remember", {"title": "12", "text": "Text."})
        results = [(await client.call_tool("forget", {"title": 12})).content[0].text for _ in range(2)]
    print(json.dumps({"tools": tools, "questions": questions, "results": results}))


asyncio.run(main())
