"""`fetch`, `Intl` and other web APIs give the same answers in a JavaScript plugin as in Node."""

import gzip
import json
import os
import socket
import subprocess
import zlib
from urllib.parse import parse_qsl, urlsplit

import pytest
from harness import Web

CODED = {
    "gzip": gzip.compress(b"packed"),
    "deflate": zlib.compress(b"packed"),
    "br": bytes.fromhex("8b02807061636b656403"),
}
IN_NODE = """
const cases = { ...(await import("./cases.js")), ...(await import("./locales.js")) };
const answer = await cases[process.argv[1]](JSON.parse(process.argv[2]));
process.stdout.write(JSON.stringify(answer), () => process.exit());
"""


@pytest.fixture(scope="module")
def plugin(workshop):
    return workshop.build("js_web")


def in_node(plugin, name, argument=None):
    command = ["node", "--input-type=module", "--eval", IN_NODE, name, json.dumps(argument)]
    like_a_plugin = os.environ | {"TZ": "UTC", "LC_ALL": "en_US.UTF-8"}
    done = subprocess.run(command, cwd=plugin.source, env=like_a_plugin, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def query(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def echo(request):
    names = ["accept", "authorization", "cookie", "x-own", "toolcrib-options"]
    seen = {name: request.headers.get(name) for name in names}
    seen |= {
        "method": request.command,
        "type": request.headers.get("content-type"),
        "body": request.body.decode(),
    }
    return 200, [], json.dumps(seen).encode()


def status(request):
    code = int(query(request)["status"])
    return (
        code,
        [("Content-Type", "text/plain; charset=utf-8")],
        b"" if code in (204, 205, 304) else "é".encode(),
    )


def redirect(request):
    location = query(request).get("to", request.path).encode().decode("latin-1")
    return int(query(request)["status"]), [("Location", location)], b"moved"


def serve(web):
    web.routes = {
        "/echo": echo,
        "/status": status,
        "/redirect": redirect,
        "/cookies": lambda _: (200, [("Set-Cookie", "a=1, b"), ("Set-Cookie", "c=2")], b""),
        "/coded": lambda request: (
            200,
            [("Content-Encoding", query(request)["name"])],
            CODED[query(request)["name"]],
        ),
        "/never": lambda _: web.closing.wait() and (200, [], b""),
    }


def test_answers_are_the_same_as_in_node(plugin, web):
    with Web() as other:
        serve(web)
        serve(other)
        servers = {"url": web.url, "other": other.url}
        native = in_node(plugin, "run", servers)
        sandboxed = plugin.call("compare", servers, f"hosts = {json.dumps(list(servers.values()))}")
    assert native["codings"] == ["packed"] * 3
    assert {
        name: (answer, native[name]) for name, answer in sandboxed.items() if answer != native[name]
    } == {}
    assert sandboxed.keys() == native.keys()


def test_denied_request_has_the_hosts_reason_and_its_own_code(plugin, web):
    error = plugin.call("failure", {"url": f"{web.url}/path?key=secret"})
    assert (error["name"], error["code"]) == ("TypeError", "EDENIED")
    assert error["message"].startswith(f"cannot fetch {web.url}: request denied: ")
    assert "secret" not in error["message"]
    assert web.requests == []


def test_redirect_to_a_host_that_is_not_granted_is_denied(plugin, web):
    serve(web)
    with Web() as other:
        error = plugin.call("failure", {"url": f"{web.url}/redirect?status=302&to={other.url}"}, web.grant)
        assert (error["code"], other.requests) == ("EDENIED", [])


def test_failed_request_is_not_called_denied(plugin):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert plugin.call("failure", {"url": url}, f'hosts = ["{url}"]')["code"] == "ECONNREFUSED"


def test_a_server_that_hangs_up_is_a_reset(plugin, web):
    web.routes["/"] = lambda _: None
    assert plugin.call("failure", {"url": web.url}, web.grant)["code"] == "ECONNRESET"


def test_corrupt_compressed_answer_is_a_failure(plugin, web):
    web.routes["/"] = lambda _: (200, [("Content-Encoding", "gzip")], b"this is not gzip")
    error = plugin.call("failure", {"url": web.url}, web.grant)
    assert error["code"] == "EFAILED"
    assert "gzip" in error["message"]


def test_a_price_has_its_currency(plugin):
    assert plugin.call("localize", {"name": "price"}) == "$5.00"


@pytest.mark.parametrize("name", ["numbers", "dates", "texts", "mistakes", "luxon"])
def test_intl_agrees_with_node(plugin, name):
    assert plugin.call("localize", {"name": name}) == in_node(plugin, name)


def test_what_intl_lacks_throws_and_says_why(plugin):
    lacks = "a plugin's Intl does not support"
    expected = {
        "locale": 'the locale "is" is not in this plugin: add "toolcrib": {"locales": ["is"]}',
        "calendar": f"{lacks} the hebrew calendar",
        "range": f"{lacks} ranges of dates",
        "zoneName": f"{lacks} dates with the options",
        "collation": f"{lacks} the phonebk collation",
        "sentences": f"{lacks} finding sentences",
        "unseen": "the build left out Intl.DisplayNames",
    }
    messages = plugin.call("unsupported")
    assert {name: messages[name][: len(start)] for name, start in expected.items()} == expected
