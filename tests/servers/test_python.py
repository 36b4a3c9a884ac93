"""What a Python server gives as a plugin. All tests share one build of own/python_high."""

import pytest
from client import text
from plugin import OWN, granting

PLACEHOLDER = "toolcrib-placeholder-for-NOTEBOOK_API_KEY"
REAL_KEY = "the-real-key-7f3a9c"


@pytest.fixture(scope="module")
def plugin(folder):
    flags = ["--env", "GREETING=grüezi", "--", "--owner", "Ada", "/notes"]
    return folder.build("notebook", OWN / "python_high", *flags, env={"NOTEBOOK_API_KEY": REAL_KEY})


def test_definitions_and_instructions_are_the_servers(client):
    tool = next(it for it in client.tools() if it["name"] == "count")
    assert (tool["title"], tool["description"]) == ("Count words", "Counts words.")
    assert tool["annotations"] == {"readOnlyHint": True}
    assert tool["inputSchema"]["required"] == ["text"]
    assert tool["outputSchema"]["required"] == ["words"]
    assert "Keep notes short." in client.server["instructions"]


def test_structured_content_images_and_errors_come_through(client):
    assert client.call("count", {"text": "één twee"})["structuredContent"] == {"words": 2}
    assert client.call("picture")["content"] == [
        {"type": "image", "data": "iVBORw==", "mimeType": "image/png"}
    ]
    failure = client.call("fail")
    assert (failure["isError"], text(failure)) == (True, "Error executing tool fail: no such note")


def test_progress_comes_through(client):
    assert text(client.call("work")) == "done"
    steps = [it["params"] for it in client.notifications if it["method"] == "notifications/progress"]
    assert (steps[-1]["progress"], steps[-1]["total"], steps[-1]["message"]) == (2, 2, "step 2")


def test_the_server_has_its_arguments_variables_and_version(client):
    about = client.call("about")["structuredContent"]
    assert [about[key] for key in ("owner", "greeting", "home", "version")] == [
        "Ada",
        "grüezi",
        "/home",
        "1.2.3",
    ]


def test_calls_resume_the_start_of_the_build_with_new_random_numbers(client):
    first, second = (client.call("about")["structuredContent"] for _ in range(2))
    assert first["started"] == second["started"]
    assert first["roll"] != second["roll"]
    assert (first["cleanups"], first["exception"]) == ([], "None")


@pytest.mark.parametrize(("variable", "starts", "greeting"), [("GREETING", 2, "hi"), ("OTHER", 1, "grüezi")])
def test_only_a_variable_that_the_start_read_starts_it_again(plugin, notes, variable, starts, greeting):
    with plugin.serve(granting((notes, "/notes")) + f'env.{variable} = "hi"') as client:
        answers = [client.call("about")["structuredContent"] for _ in range(2)]
    assert len({answer["started"] for answer in answers}) == starts
    assert answers[0]["greeting"] == greeting


def test_the_server_sees_a_placeholder_and_the_host_sends_the_key(plugin, notes, web):
    web.routes["/me"] = lambda _: (200, [], b"Ada")
    secret = (
        f'from_env = "NOTEBOOK_API_KEY", host = "{web.url}", header = "Authorization", prefix = "Bearer "'
    )
    config = granting((notes, "/notes")) + web.grant + f"secrets = [{{ {secret} }}]"
    with plugin.serve(config, env={"NOTEBOOK_API_KEY": REAL_KEY}) as client:
        assert text(client.call("get", {"url": f"{web.url}/me"})) == f"Ada with {PLACEHOLDER}"
    assert web.requests[0].headers.get_all("Authorization") == [f"Bearer {REAL_KEY}"]
    content = plugin.file.read_bytes()
    assert PLACEHOLDER.encode() in content
    assert REAL_KEY.encode() not in content


def test_no_request_goes_to_the_stand_in_for_a_names_address(client):
    assert "the request must name its host" in text(client.call("get_by_address", {"host": "notes.test"}))


def test_a_connection_that_checks_its_address_keeps_the_check(plugin, notes, web):
    port = int(web.url.rpartition(":")[2])
    with plugin.serve(granting((notes, "/notes")) + web.grant) as client:
        assert text(client.call("get_checked", {"host": "127.0.0.1", "port": port})) == "404"
        assert "is not allowed" in text(client.call("get_checked", {"host": "notes.test", "port": port}))
    assert len(web.requests) == 1


def test_files_last_and_memory_does_not(plugin, client, notes):
    assert [text(client.call("append", {"text": it})) for it in "ab"] == ["a", "ab"]
    assert (notes / "notes.txt").read_text() == "ab"
    assert [text(client.call("remember", {"text": it})) for it in "ab"] == ["1", "1"]
    assert "state in memory (`remembered` in src/notebook/server.py)" in plugin.build_log


def test_a_refused_host_path_and_variable_are_reported(plugin, notes, web):
    with plugin.serve(granting((notes, "/notes"))) as client:
        assert client.call("get", {"url": web.url})["isError"]
        assert client.call("append", {"text": "a", "path": "/elsewhere/notes.txt"})["isError"]
        assert client.call("region")["isError"]
    assert not web.requests
    dirs = 'dirs = [{ guest = "/elsewhere", host = "elsewhere", write = true }]'
    for line in (f'hosts = ["{web.url}"]', dirs, "NOTEBOOK_REGION = "):
        assert line in client.log()


def test_without_the_directory_in_its_arguments_the_server_fails_as_it_does_natively(plugin):
    with plugin.serve() as client:
        assert "/notes is not a directory" in text(client.call("about"))
    assert 'guest = "/notes"' in client.log()


def test_a_file_beside_the_code_can_be_granted(plugin, client, notes, tmp_path):
    beside = "/__plugin__/project/src/notebook"
    assert client.call("append_beside_code", {"text": "a"})["isError"]
    with plugin.serve(granting((notes, "/notes"), (tmp_path, beside))) as granted:
        assert [text(granted.call("append_beside_code", {"text": it})) for it in "ab"] == ["a", "ab"]
    assert f'guest = "{beside}", host = "notebook", write = true' in client.log()


@pytest.mark.parametrize(
    ("tool", "need"),
    [
        ("run_program", "a subprocess"),
        ("connect", "a socket"),
        ("digest", "a native add-on (cryptography)"),
        ("sample", "sampling"),
    ],
)
def test_what_no_plugin_can_do_is_named_in_the_build_and_in_the_call(plugin, client, web, tool, need):
    result = client.call(tool, {"port": int(web.url.rpartition(":")[2])} if tool == "connect" else {})
    assert result["isError"]
    assert f"needs {need}" in text(result)
    assert "mount" in text(result)
    assert any(need in line and "mount" in line for line in plugin.build_log.splitlines())


def test_a_guarded_import_of_native_code_takes_its_fallback(client):
    assert client.call("about")["structuredContent"]["has_fallback"]
