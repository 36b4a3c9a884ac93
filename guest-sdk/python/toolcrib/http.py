"""Sends HTTP requests to the servers that the plugin has been granted access to.

    forecast = http.get("https://api.example.com/forecast", params={"city": city}).raise_for_status().json()

The host follows redirects, adds secrets and enforces the call's deadline.
"""

import urllib.parse
from collections.abc import Mapping
from typing import TypedDict, Unpack

from . import _host, _json
from ._http_messages import HeaderPairs, Headers, Request, Response, StatusError

__all__ = ["Headers", "Request", "Response", "StatusError", "get", "post", "request"]


class _Options(TypedDict, total=False):
    params: Mapping[str, object] | None
    headers: HeaderPairs
    body: bytes | str | None
    json: object
    timeout: float | None
    follow_redirects: bool


def request(
    method: str,
    url: str,
    *,
    params: Mapping[str, object] | None = None,
    headers: HeaderPairs = (),
    body: bytes | str | None = None,
    json: object = None,
    timeout: float | None = None,
    follow_redirects: bool = True,
) -> Response:
    """Sends a request. An error status does not raise; see `Response.raise_for_status`.

    Args:
        method: The HTTP method, such as `PUT`.
        url: An absolute URL.
        params: Added to the URL's query. A list adds one parameter per item, and None is omitted.
        headers: A dict, or `(name, value)` pairs.
        body: Bytes, or text to send as UTF-8.
        json: A value to send as a JSON body. The content type defaults to `application/json`.
        timeout: The most seconds to wait for the connection, for the response's head, or for any
            part of its body. With None, only the call's deadline applies.
        follow_redirects: If False, a redirect is returned as the response.

    Raises:
        HostError: The host refused the request, as it does for a server that was not granted, or
            the request timed out or failed. Its `kind` says which.
        TypeError: Both `body` and `json` are given, or a header, `body` or `json` has an unsupported type.
        ValueError: `json` contains NaN or an infinity, or `timeout` is not positive.
    """
    if timeout is not None and not timeout > 0:
        raise ValueError(f"`timeout` must be a positive number of seconds or None, not {timeout}")
    if json is not None:
        if body is not None:
            raise TypeError("give `body` or `json`, not both")
        body = _json.dumps(json)
        headers = Headers(headers)
        headers._values.setdefault("content-type", ["application/json"])
    url = url.partition("#")[0]
    if params and (query := _query(params)):
        url += ("&" if "?" in url else "?") + query
    body = b"" if body is None else body
    return _host.current().send(
        Request(
            method.upper(), url, body, headers=headers, timeout=timeout, follow_redirects=follow_redirects
        )
    )


def get(url: str, **options: Unpack[_Options]) -> Response:
    """Sends a GET request. It takes the same options and raises the same errors as `request`."""
    return request("GET", url, **options)


def post(url: str, **options: Unpack[_Options]) -> Response:
    """Sends a POST request. It takes the same options and raises the same errors as `request`."""
    return request("POST", url, **options)


def _query(params: Mapping[str, object]) -> str:
    return urllib.parse.urlencode(
        [
            (name, str(value).lower() if isinstance(value, bool) else value)
            for name, given in params.items()
            for value in (given if isinstance(given, list | tuple) else [given])
            if value is not None
        ]
    )
