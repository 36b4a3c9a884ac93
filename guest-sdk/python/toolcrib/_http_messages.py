"""HTTP headers, requests and responses. `toolcrib.http` re-exports them and sends requests."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias

from ._coerce import as_bytes

HeaderPairs: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]]

_CHARSET = re.compile(r';\s*charset="?([\w.:-]+)', re.IGNORECASE)


class Headers(Mapping[str, str]):
    """HTTP headers with case-insensitive names. Indexing joins a repeated header's values with commas.

        headers = Headers([("Accept", "text/csv"), ("accept", "text/plain")])
        assert headers["ACCEPT"] == "text/csv, text/plain"

    Raises:
        TypeError: A name or a value is not a string.
    """

    def __init__(self, pairs: HeaderPairs = ()) -> None:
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
    def __init__(self, body: bytes | str, headers: HeaderPairs) -> None:
        self.headers = Headers(headers)
        self.body = body.encode() if isinstance(body, str) else as_bytes(body)

    @property
    def text(self) -> str:
        """The body, decoded with its declared charset or else UTF-8. Invalid bytes become U+FFFD."""
        declared = _CHARSET.search(self.headers.get("content-type", ""))
        try:
            return self.body.decode(declared[1] if declared else "utf-8", "replace")
        except (LookupError, UnicodeError):
            return self.body.decode("utf-8", "replace")

    def json(self) -> Any:
        """Parses the body as JSON.

        Raises:
            ValueError: The body is not valid JSON.
        """
        return json.loads(self.body)


class Request(_Message):
    """An HTTP request. In a test, the `http` handler of `toolcrib.testing.Host` receives one.

    `timeout` and `follow_redirects` are the options of `toolcrib.http.request`.
    """

    def __init__(
        self,
        method: str,
        url: str,
        body: bytes | str = b"",
        *,
        headers: HeaderPairs = (),
        timeout: float | None = None,
        follow_redirects: bool = True,
    ) -> None:
        super().__init__(body, headers)
        self.method = method
        self.url = url
        self.timeout = timeout
        self._connect_timeout = timeout  # the usual clients have a separate one
        self.follow_redirects = follow_redirects

    def __repr__(self) -> str:
        return f"<Request {self.method} {self.url}>"


class Response(_Message):
    """An HTTP response with its complete body.

    In a test, the `http` handler of `toolcrib.testing.Host` returns one:

        Response(200, '{"high": 21}', headers={"content-type": "application/json"})
    """

    def __init__(self, status: int, body: bytes | str = b"", *, headers: HeaderPairs = ()) -> None:
        super().__init__(body, headers)
        self.status = status

    def raise_for_status(self) -> Self:
        """Returns this response if it is a success, so that calls can be chained.

        Raises:
            StatusError: The status is not from 200 to 299.
        """
        if not 200 <= self.status < 300:
            raise StatusError(self)
        return self

    def __repr__(self) -> str:
        return f"<Response {self.status}, {len(self.body)} bytes>"


class StatusError(Exception):
    """The server answered with a status outside 200 to 299. `response` is its answer."""

    def __init__(self, response: Response) -> None:
        super().__init__(f"the server answered with status {response.status}")
        self.response = response
