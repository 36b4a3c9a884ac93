"""The context, state and HTTP, against the fake host."""

import pytest

from toolcrib import Context, HostError, ToolError, http, state

TOOLS = """
    def whoami(context: Context):
        "Doc."
        context.emit({"on": date(2024, 1, 2)})
        context.progress(1, 2, "half")
        return context

    def count(then_fail: bool = False):
        "Doc."
        state.session["n"] = state.session.get("n", 0) + 1
        assert not then_fail
        return state.session["n"]
"""


@pytest.fixture
def host(plugin):
    with plugin(TOOLS) as host:
        yield host


@pytest.fixture
def sent(host):
    requests = []
    host.http = lambda request: requests.append(request) or http.Response(200)
    return requests


def test_a_tool_sees_its_context_and_reports_through_it(host):
    host.context = Context(id="1", session="s", turn=2, metadata={"user": "ada"})
    assert host.call("whoami").data == {"id": "1", "session": "s", "turn": 2, "metadata": {"user": "ada"}}
    assert (host.events, host.progress) == ([{"on": "2024-01-02"}], [(1.0, 2.0, "half")])
    assert Context.current() == host.context


def test_an_event_must_be_an_object(host):
    with pytest.raises(TypeError, match="an event must be a dict"):
        host.context.emit("text")


def test_an_unknown_tool_lists_the_known_ones(host):
    with pytest.raises(LookupError, match="whoami, count"):
        host.call("cuont")


def test_without_a_host_the_error_says_how_to_get_one():
    with pytest.raises(HostError, match=r"testing\.Host"):
        state.plugin.get("a")


def test_a_failed_call_leaves_the_state_as_it_was(host):
    assert host.call("count").data == 1
    with pytest.raises(ToolError) as raised:
        host.call("count", then_fail=True)
    assert isinstance(raised.value.__cause__, AssertionError)
    assert host.call("count").data == 2


def test_sessions_share_only_the_plugins_state(host):
    state.plugin["a"], state.session["a"] = 1, 2
    host.context = Context(session="other")
    assert (dict(state.plugin), dict(state.session)) == ({"a": 1}, {})
    host.context = Context()
    with pytest.raises(HostError, match="no session"):
        state.session.get("a")


def test_a_store_behaves_as_a_dict(host):
    store = state.plugin
    store.update({"b/2": None, "b/1": [1], "a": "é"})
    assert (len(store), "b/2" in store, 5 in store) == (3, True, False)
    assert store.keys_with_prefix("b/") == ["b/1", "b/2"]
    assert store.pop("a") == "é"
    with pytest.raises(KeyError):
        del store["a"]
    with pytest.raises(TypeError, match="a key must be a str"):
        store[1] = 1


def test_a_store_keeps_bytes(host):
    state.plugin.set_bytes("raw", b"\xff")
    assert state.plugin.get_bytes("raw") == b"\xff"
    with pytest.raises(ValueError, match="get_bytes"):
        state.plugin["raw"]
    state.plugin.clear()
    assert state.plugin.get_bytes("raw") is None


def test_params_join_the_query(sent):
    http.get("https://a.test/?x=1#top", params={"q": "a&é", "n": [1, 2], "on": True, "gone": None})
    assert (sent[0].method, sent[0].url) == ("GET", "https://a.test/?x=1&q=a%26%C3%A9&n=1&n=2&on=true")


def test_json_sets_the_body_and_a_default_content_type(sent):
    http.post("https://a.test", json={})
    http.request("patch", "https://a.test", json=[1], headers={"Content-Type": "a/b"})
    assert [(request.method, request.headers["content-type"], request.json()) for request in sent] == [
        ("POST", "application/json", {}),
        ("PATCH", "a/b", [1]),
    ]


@pytest.mark.parametrize(
    "options", [{"json": 1, "body": "a"}, {"body": {"a": 1}}, {"body": {}}, {"headers": {"a": 1}}]
)
def test_a_malformed_request_is_not_sent(sent, options):
    with pytest.raises(TypeError):
        http.post("https://a.test", **options)
    assert not sent


def test_a_test_has_no_network(host):
    with pytest.raises(HostError, match="no network"):
        http.get("https://a.test")


def test_repeated_headers_survive_a_copy():
    headers = http.Headers(http.Headers([("Set-Cookie", "a"), ("set-cookie", "b")]))
    assert (headers["SET-COOKIE"], headers.get_all("set-cookie")) == ("a, b", ["a", "b"])


@pytest.mark.parametrize(
    ("content_type", "text"), [('a/b; Charset="latin-1"', "é"), ("a/b; charset=nope", "\ufffd")]
)
def test_text_follows_the_charset(content_type, text):
    assert http.Response(200, b"\xe9", headers={"content-type": content_type}).text == text


def test_raise_for_status_accepts_only_success():
    assert http.Response(204).raise_for_status().status == 204
    with pytest.raises(http.StatusError, match="status 404") as raised:
        http.Response(404, "gone").raise_for_status()
    assert raised.value.response.text == "gone"
