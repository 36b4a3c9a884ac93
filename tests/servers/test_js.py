"""What a Node server gives as a plugin. All tests share one build of own/js_high, which is in TypeScript."""

import base64
import json

import pytest
from client import text
from plugin import OWN, granting

PLACEHOLDER = "toolcrib-placeholder-for-NOTEBOOK_API_KEY"
REAL_KEY = "the-real-key-7f3a9c"


@pytest.fixture(scope="module")
def plugin(folder):
    flags = ["--env", "GREETING=grüezi", "--", "-oAda", "/notes"]
    return folder.build("notebook", OWN / "js_high", *flags, env={"NOTEBOOK_API_KEY": REAL_KEY})


def about(client):
    return client.call("about")["structuredContent"]


def test_definitions_and_instructions_are_the_servers(client):
    tool = next(it for it in client.tools() if it["name"] == "count")
    assert (tool["title"], tool["description"]) == ("Count words", "Counts words.")
    assert tool["annotations"] == {"readOnlyHint": True}
    assert tool["inputSchema"]["required"] == ["text"]
    assert tool["outputSchema"]["required"] == ["words"]
    assert "Keep notes short." in client.server["instructions"]


def test_structured_content_images_and_errors_come_through(client):
    assert client.call("count", {"text": "één\n 😀"})["structuredContent"] == {"words": 2}
    image = {"type": "image", "data": "iVBORw==", "mimeType": "image/png"}
    assert client.call("picture")["content"] == [image]
    failure = client.call("fail")
    assert (failure["isError"], text(failure)) == (True, "no such note")
    heading, frame, *_ = text(client.call("trace")).splitlines()
    assert (heading, "(src/index.ts:" in frame) == ("RangeError: too long", True)
    missing = client.call("read", {"path": "/notes/none"})
    assert text(missing) == "ENOENT: no such file or directory, open '/notes/none'"


def test_progress_logs_and_stray_output_come_through(plugin, client, notes):
    assert text(client.call("work")) == "done"
    steps = [it["params"] for it in client.notifications if it["method"] == "notifications/progress"]
    assert (steps[-1]["progress"], steps[-1]["total"], steps[-1]["message"]) == (2, 2, "step 2")
    log = plugin.run("call", "work", config=granting((notes, "/notes"))).stderr
    assert "worker: running low" in log
    assert "a stray line { on: 'stdout' }" in log


def test_the_server_has_its_arguments_variables_and_modules(client):
    expected = {
        "owner": "Ada",
        "greeting": "grüezi",
        "home": "/home",
        "version": "1.2.3",
        "missing": "MODULE_NOT_FOUND",
        "answer": "loaded by a computed path",
    }
    found = about(client)
    assert {name: found.get(name) for name in expected} == expected


def test_a_file_in_the_folder_that_the_code_does_not_mention_stays_out_of_the_plugin(plugin):
    content = plugin.file.read_bytes()
    assert base64.b64encode((OWN / "js_high/data/instructions.txt").read_bytes()) in content
    assert base64.b64encode((OWN / "js_high/private.txt").read_bytes()) not in content


def test_calls_resume_the_start_of_the_build_with_new_random_numbers(client):
    first, second = about(client), about(client)
    assert first["session"] == second["session"]
    assert first["roll"] != second["roll"]


@pytest.mark.parametrize(("variable", "starts", "greeting"), [("GREETING", 2, "hi"), ("OTHER", 1, "grüezi")])
def test_only_a_variable_that_the_start_read_starts_it_again(plugin, notes, variable, starts, greeting):
    with plugin.serve(granting((notes, "/notes")) + f'env.{variable} = "hi"') as client:
        answers = [about(client), about(client)]
    assert len({answer["session"] for answer in answers}) == starts
    assert answers[0]["greeting"] == greeting


def test_a_file_that_the_start_looked_for_starts_it_again(plugin, tmp_path):
    with plugin.serve(granting((tmp_path, "/notes"))) as client:
        assert about(client)["settings"] == {}
        (tmp_path / "settings.json").write_text('{"ink": "red"}')
        assert about(client)["settings"] == {"ink": "red"}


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
    assert 'from_env = "NOTEBOOK_API_KEY"' in plugin.build_log


def test_files_last_and_memory_does_not(plugin, client, notes):
    assert [text(client.call("append", {"note": it})) for it in "ab"] == ["a", "ab"]
    assert (notes / "notes.txt").read_text() == "ab"
    assert [text(client.call("remember", {"note": it})) for it in "ab"] == ["1", "1"]
    assert "state in memory, in `remembered` (src/index.ts)." in plugin.build_log


def test_parallel_calls_do_not_overwrite_each_other(plugin, tmp_path):
    (tmp_path / "notes.txt").write_text("")
    calls = [{"type": "tool_use", "id": it, "name": "rewrite", "input": {"note": it}} for it in "abcdef"]
    reply = json.dumps({"role": "assistant", "content": calls})
    done = plugin.run("dispatch", "--format", "anthropic", config=granting((tmp_path, "/notes")), stdin=reply)
    assert sorted((tmp_path / "notes.txt").read_text()) == list("abcdef"), done


def test_a_refused_host_path_and_variable_are_reported(plugin, notes, web):
    with plugin.serve(granting((notes, "/notes"), write="false")) as client:
        assert client.call("get", {"url": web.url})["isError"]
        assert client.call("read", {"path": "/elsewhere/notes.txt"})["isError"]
        assert client.call("append", {"note": "a"})["isError"]
        assert client.call("region")["isError"]
    assert not web.requests
    read, write = '"/elsewhere", host = "elsewhere" }', '"/notes", host = "notes", write = true }'
    for line in (f'hosts = ["{web.url}"]', read, write, "NOTEBOOK_REGION = "):
        assert line in client.log()


def test_without_the_directory_in_its_arguments_the_server_fails_as_it_does_natively(plugin):
    with plugin.serve() as client:
        assert "/notes is not a directory" in text(client.call("about"))
    assert 'guest = "/notes"' in client.log()


def test_a_file_beside_the_code_can_be_granted(plugin, client, notes, tmp_path):
    assert client.call("append_beside_code", {"note": "a"})["isError"]
    with plugin.serve(granting((notes, "/notes"), (tmp_path, "/server/src"))) as granted:
        assert [text(granted.call("append_beside_code", {"note": it})) for it in "ab"] == ["a", "ab"]
    assert 'guest = "/server/src", host = "src", write = true' in client.log()


@pytest.mark.parametrize(("tool", "reason"), [("quit", "exited with code 3"), ("crash", "out of ink")])
def test_a_server_that_ends_fails_only_that_call(client, tool, reason):
    assert reason in text(client.call(tool))
    assert client.call("count", {"text": "a"})["structuredContent"] == {"words": 1}


@pytest.mark.parametrize(
    ("tool", "need"),
    [
        ("run_program", "a subprocess"),
        ("connect", "a socket"),
        ("digest", "a native add-on (digest.node)"),
        ("sample", "sampling"),
    ],
)
def test_what_no_plugin_can_do_is_named_in_the_build_and_in_the_call(plugin, client, tool, need):
    result = client.call(tool)
    assert result["isError"]
    assert f"needs {need}" in text(result)
    assert "mount" in text(result)
    assert any(need in line and "mount" in line for line in plugin.build_log.splitlines())
