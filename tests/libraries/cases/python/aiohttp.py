import asyncio
import os

import aiohttp


async def run() -> dict:
    """Concurrent requests in a session, JSON, gzip and an error status."""
    async with aiohttp.ClientSession(os.environ["API_URL"], headers={"X-Trace": "t1"}) as session:

        async def fetch(method, path, **options):
            async with session.request(method, path, **options) as response:
                return [response.status, await response.json()]

        answers = await asyncio.gather(
            fetch("GET", "/echo", params={"q": "café & tea"}),
            fetch("POST", "/echo", json={"items": [1, 2.5, None]}),
            fetch("GET", "/compressed"),
            fetch("GET", "/missing"),
        )
    return {"answers": answers}
