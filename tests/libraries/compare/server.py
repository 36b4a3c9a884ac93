"""The loopback server that the cases call. Its answers depend on the requests, so a wrong one shows."""

import gzip
import itertools
import json
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from harness import Web

from . import pages

KEY = "not-a-real-key-0123456789-abcdefghij"
ECHOED_HEADERS = ["Authorization", "Content-Type", "Cookie", "X-Trace"]
HTML = [("Content-Type", "text/html; charset=utf-8")]

Headers = list[tuple[str, str]]
Response = tuple[int, Headers, bytes]


def create() -> Web:
    web, attempts, objects = Web(), itertools.count(1), {}
    web.routes = {
        "/echo": _echo,
        "/moved": lambda _: (302, [("Location", "/echo?from=moved")], b""),
        "/login": lambda _: (303, [("Location", "/echo"), ("Set-Cookie", "session=s3cr3t; Path=/")], b""),
        "/compressed": _compressed,
        "/missing": lambda _: _json({"error": "no such thing"}, 404),
        "/flaky": lambda _: _json({"attempt": (n := next(attempts))}, 503 if n < 3 else 200),
        "/article": lambda _: (200, HTML, pages.article(4_000)),
        "/large": lambda _: (200, HTML, pages.article(455_000)),
        "/v1/chat/completions": _openai_chat,
        "/v1/messages": _anthropic_message,
        "/repos/octo/demo/issues": lambda request: _github_issues(request, web.url),
        "/reports/q1.csv": lambda request: _s3_object(request, objects),
        "/reports/q2.csv": lambda request: _s3_object(request, objects),
        "/reports/absent.csv": lambda request: _s3_object(request, {}),
    }
    return web


def _json(value: object, status: int = 200, headers: Headers | None = None) -> Response:
    return status, [("Content-Type", "application/json"), *(headers or [])], json.dumps(value).encode()


def _query(request: SimpleNamespace) -> dict[str, list[str]]:
    return parse_qs(urlsplit(request.path).query)


def _echo(request: SimpleNamespace) -> Response:
    headers = {name: request.headers[name] for name in ECHOED_HEADERS if name in request.headers}
    body = request.body.decode()
    return _json({"method": request.command, "query": _query(request), "headers": headers, "body": body})


def _compressed(request: SimpleNamespace) -> Response:
    status, headers, body = _json({"squares": [n * n for n in range(40)], "city": "Zürich"})
    if "gzip" in request.headers.get("Accept-Encoding", ""):
        return status, [*headers, ("Content-Encoding", "gzip")], gzip.compress(body)
    return status, headers, body


def _events(events: list[dict[str, object]], end: str = "") -> Response:
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    text = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
    return 200, [("Content-Type", "text/event-stream")], (text + end).encode()


def _openai_chat(request: SimpleNamespace) -> Response:
    if request.headers["Authorization"] != f"Bearer {KEY}":
        return _json({"error": {"message": "Incorrect API key", "code": "invalid_api_key"}}, 401)
    asked = json.loads(request.body)
    text = asked["messages"][-1]["content"].upper()
    common = {"id": "chat-1", "created": 1700000000, "model": asked["model"]}
    if asked.get("stream"):
        choices = [{"index": 0, "delta": {"content": word}} for word in text.split()]
        chunks = [common | {"object": "chat.completion.chunk", "choices": [choice]} for choice in choices]
        return _events(chunks, end="data: [DONE]\n\n")
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
    return _json(common | {"object": "chat.completion", "choices": [choice]})


def _anthropic_message(request: SimpleNamespace) -> Response:
    if request.headers["Authorization"] != f"Bearer {KEY}":
        return _json({"type": "error", "error": {"type": "authentication_error", "message": "bad key"}}, 401)
    asked = json.loads(request.body)
    text = asked["messages"][-1]["content"].upper()
    usage = {"input_tokens": len(text), "output_tokens": asked["max_tokens"]}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": asked["model"], "usage": usage}
    if not asked.get("stream"):
        return _json(message | {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn"})
    deltas = [{"type": "text_delta", "text": f"{word} "} for word in text.split()]
    return _events(
        [
            {"type": "message_start", "message": message | {"content": []}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]
    )


def _github_issues(request: SimpleNamespace, url: str) -> Response:
    if request.command == "POST":
        return _json(json.loads(request.body) | {"number": 7, "by": request.headers["Authorization"]}, 201)
    page = int(_query(request).get("page", ["1"])[0])
    link = [("Link", f'<{url}/repos/octo/demo/issues?page={page + 1}>; rel="next"')] if page < 3 else []
    return _json([{"number": n, "title": f"Bug {n}"} for n in (2 * page - 1, 2 * page)], headers=link)


def _s3_object(request: SimpleNamespace, objects: dict[str, SimpleNamespace]) -> Response:
    if not request.headers.get("Authorization", "").startswith("AWS4-HMAC-SHA256 Credential=dummy/"):
        return _s3_error(403, "AccessDenied")
    path = urlsplit(request.path).path
    if request.command == "PUT":
        objects[path] = request
        return 200, [("ETag", f'"{request.headers["X-Amz-Content-Sha256"]}"')], b""
    if path not in objects:
        return _s3_error(404, "NoSuchKey")
    kept = ("content-type", "x-amz-meta-", "x-amz-checksum-")
    headers = [
        (name, value) for name, value in objects[path].headers.items() if name.lower().startswith(kept)
    ]
    return 200, [*headers, ("Last-Modified", "Tue, 14 Nov 2023 22:13:20 GMT")], objects[path].body


def _s3_error(status: int, code: str) -> Response:
    body = f"<Error><Code>{code}</Code><Message>The server says {code}.</Message></Error>"
    return status, [("Content-Type", "application/xml")], body.encode()
