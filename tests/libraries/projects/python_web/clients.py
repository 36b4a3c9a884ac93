"""The same request with each client. Each returns the response's status and body."""

import asyncio
import functools
import http.client
import urllib.parse
import urllib.request
from collections.abc import Awaitable, Callable
from typing import Any

import aiohttp
import httplib2
import httpx
import httpx2
import requests
import urllib3

Answer = tuple[int, bytes]

SESSION = requests.Session()
POOL = urllib3.PoolManager(retries=False)
OPENER = urllib.request.build_opener(urllib.request.HTTPCookieProcessor())


def with_requests(method: str, url: str, body: Any, timeout: float | None) -> Answer:
    response = SESSION.request(method, url, data=body, timeout=timeout)
    return response.status_code, response.content


def with_urllib3(method: str, url: str, body: Any, timeout: float | None) -> Answer:
    response = POOL.request(method, url, body=body, timeout=timeout)
    return response.status, response.data


def with_urllib(method: str, url: str, body: Any, timeout: float | None) -> Answer:
    with OPENER.open(urllib.request.Request(url, body, method=method), timeout=timeout) as response:
        return response.status, response.read()


def with_http_client(method: str, url: str, body: Any, timeout: float | None) -> Answer:
    parts = urllib.parse.urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc, timeout=timeout)
    connection.request(method, parts.path, body)
    response = connection.getresponse()
    return response.status, response.read()


def with_httplib2(method: str, url: str, body: Any, timeout: float | None) -> Answer:
    response, content = httplib2.Http(timeout=timeout).request(url, method, body)
    return response.status, content


def with_httpx(client: Any, method: str, url: str, body: Any, timeout: float | None) -> Answer:
    response = client.request(method, url, content=body, timeout=timeout, follow_redirects=True)
    return response.status_code, response.content


async def with_async_httpx(module: Any, method: str, url: str, body: Any, timeout: float | None) -> Answer:
    async with module.AsyncClient(timeout=timeout, follow_redirects=True) as client:
        response = await client.request(method, url, content=body)
        return response.status_code, response.content


async def with_aiohttp(method: str, url: str, body: Any, timeout: float | None) -> Answer:
    cookies = aiohttp.CookieJar(unsafe=True)  # by default it keeps none for an IP address
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(timeout), cookie_jar=cookies) as session,
        session.request(method, url, data=body) as response,
    ):
        return response.status, await response.read()


SYNC: dict[str, Callable[..., Answer]] = {
    "requests": with_requests,
    "urllib3": with_urllib3,
    "urllib": with_urllib,
    "http.client": with_http_client,
    "httplib2": with_httplib2,
    "httpx": functools.partial(with_httpx, httpx.Client()),
    "httpx2": functools.partial(with_httpx, httpx2.Client()),
}
ASYNC: dict[str, Callable[..., Awaitable[Answer]]] = {
    "async httpx": functools.partial(with_async_httpx, httpx),
    "async httpx2": functools.partial(with_async_httpx, httpx2),
    "aiohttp": with_aiohttp,
}


def send(client: str, method: str, url: str, body: Any = None, timeout: float | None = None) -> Answer:
    if client in SYNC:
        return SYNC[client](method, url, body, timeout)
    return asyncio.run(ASYNC[client](method, url, body, timeout))  # type: ignore[arg-type]
