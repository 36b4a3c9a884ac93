import asyncio
import os

import httpx2


async def run() -> dict:
    """Sync and async clients: a file upload, cookies, gzip and an error status."""
    url = os.environ["API_URL"]
    uploaded = httpx2.post(
        f"{url}/echo",
        files={"report": ("q1.csv", "town,sales\nZürich,12\n".encode(), "text/csv")},
        headers={"Content-Type": "multipart/form-data; boundary=fixed"},
    )
    async with httpx2.AsyncClient(base_url=url, follow_redirects=True) as client:
        login, compressed, missing = await asyncio.gather(
            *map(client.get, ["/login", "/compressed", "/missing"])
        )
        cookies = dict(client.cookies)
    try:
        missing.raise_for_status()
    except httpx2.HTTPStatusError as error:
        failure = str(error)
    return {
        "answers": [uploaded.json(), login.json(), compressed.json()],
        "cookies": cookies,
        "failure": failure,
    }
