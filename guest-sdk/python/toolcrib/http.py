"""Requests to the hosts that the plugin has been granted.

    forecast = http.get("https://api.example.com/forecast", params={"city": city}).raise_for_status().json()

The host follows redirects, adds secrets and enforces the call's deadline.
"""

import json
import re
import urllib.parse
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias, TypedDict, Unpack

from . import _host, _json

__all__ = ["Headers", "Request", "Response", "StatusError", "get", "post", "request"]

_Pairs: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]]

_CHARSET = re.compile(r';\s*charset="?([\w.:-]+)', re.IGNORECASE)


class Headers(Mapping[str, str]):
    """Headers, whose names match in any case. Repeated ones read as one, joined by commas."""

    def __init__(self, pairs: _Pairs = ()) -> None:
        self._values: dict[str, list[str]] = {}
        if isinstance(pairs, Headers):
            pairs = [(name, value) for name in pairs for value in pairs.get_all(name)]
        for name, value in pairs.items() if isinstance(pairs, Mapping) else pairs:
            if not isinstance(name, str) or not isinstance(value, str):
                raise TypeError(f"the header {name!r} must have a str as its name and its value")
            self._values.setdefault(name.lower(), []).append(value)

    def get_all(self, name: str) -> list[str]:
        """Returns each value of a header that may repeat, such as `set-cookie`."""
        return list(self._values.get(name.lower(), ()))

    def __getitem__(self, name: str) -> str:
        return ", ".join(self._values[name.lower()])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Headers({dict(self)})"


class _Message:
    def __init__(self, body: bytes | str, headers: _Pairs) -> None:
        self.headers = Headers(headers)
        self.body = body.encode() if isinstance(body, str) else _host.as_bytes(body)

    @property
    def text(self) -> str:
        """The body in its declared charset or else UTF-8, with U+FFFD for what does not decode."""
        declared = _CHARSET.search(self.headers.get("content-type", ""))
        try:
            return self.body.decode(declared[1] if declared else "utf-8", "replace")
        except (LookupError, UnicodeError):
            return self.body.decode("utf-8", "replace")

    def json(self) -> Any:
        """Parses the body as JSON."""
        return json.loads(self.body)


class Request(_Message):
    """A request, as a test's stand-in server receives it."""

    def __init__(self, method: str, url: str, body: bytes | str = b"", *, headers: _Pairs = ()) -> None:
        super().__init__(body, headers)
        self.method = method
        self.url = url

    def __repr__(self) -> str:
        return f"<Request {self.method} {self.url}>"


class Response(_Message):
    """A whole response. A test's stand-in server makes its own."""

    def __init__(self, status: int, body: bytes | str = b"", *, headers: _Pairs = ()) -> None:
        super().__init__(body, headers)
        self.status = status

    def raise_for_status(self) -> Self:
        """Raises `StatusError` unless the status is from 200 to 299, and returns the response."""
        if not 200 <= self.status < 300:
            raise StatusError(self)
        return self

    def __repr__(self) -> str:
        return f"<Response {self.status}, {len(self.body)} bytes>"


class StatusError(Exception):
    """The server answered, but not with success."""

    def __init__(self, response: Response) -> None:
        super().__init__(f"the server answered with status {response.status}")
        self.response = response


class _Options(TypedDict, total=False):
    params: Mapping[str, object] | None
    headers: _Pairs
    body: bytes | str | None
    json: object


def request(
    method: str,
    url: str,
    *,
    params: Mapping[str, object] | None = None,
    headers: _Pairs = (),
    body: bytes | str | None = None,
    json: object = None,
) -> Response:
    """Sends a request. Any status is a response; see `Response.raise_for_status`.

    Args:
        method: Such as `PUT`.
        url: The whole address.
        params: Added to the URL's query. A list repeats its name, and None is left out.
        headers: A dict, or pairs.
        body: Bytes, or text to send as UTF-8.
        json: A value to send as the body, with the content type to match.

    Raises:
        HostError: The server was not granted, or could not be reached.
    """
    if json is not None:
        if body is not None:
            raise TypeError("give `body` or `json`, not both")
        body, headers = _json.dumps(json), Headers(headers)
        headers._values.setdefault("content-type", ["application/json"])
    url = url.partition("#")[0]
    if params and (query := _query(params)):
        url += ("&" if "?" in url else "?") + query
    return _host.current().send(Request(method.upper(), url, b"" if body is None else body, headers=headers))


def get(url: str, **options: Unpack[_Options]) -> Response:
    """Sends a GET request, with the options of `request`."""
    return request("GET", url, **options)


def post(url: str, **options: Unpack[_Options]) -> Response:
    """Sends a POST request, with the options of `request`."""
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
