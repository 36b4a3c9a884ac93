import asyncio
import os

import httpx

API_URL = os.environ.get("API_URL", "")


async def run() -> dict:
    """Sync and async clients: JSON, cookies, redirects, gzip and streaming."""
    with httpx.Client(base_url=API_URL, auth=("ada", "pw"), timeout=20) as client:
        posted = client.post("/echo", params={"q": "café & tea"}, json={"items": [1, 2.5, None]})
        unfollowed = client.get("/moved")
        login = client.post("/login", data={"user": "ada"}, follow_redirects=True)
        with client.stream("GET", "/article") as response:
            lines = sum(1 for _ in response.iter_lines())
    async with httpx.AsyncClient(base_url=API_URL) as client:
        both = await asyncio.gather(client.get("/compressed"), client.get("/missing"))
    return {
        "posted": posted.json(),
        "unfollowed": [unfollowed.status_code, unfollowed.headers["location"]],
        "login": [login.json(), str(login.url), len(login.history)],
        "lines": lines,
        "both": [[response.status_code, response.reason_phrase, response.json()] for response in both],
    }
