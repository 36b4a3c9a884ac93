"""Opening a registry: grants, state, servers, reloading and the log."""

import asyncio
import logging
import os
import queue
import sys

import pytest
from support import CACHE, REPOSITORY, install, registry_in, settings

from toolcrib_host import CallError, Change, Problem, Registry

SERVER = {"mcp": {"echo": {"command": [sys.executable, REPOSITORY / "tests/bindings/echo_server.py"]}}}


def test_a_mapping_grants_what_a_file_would(tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/a.txt").write_text("hello")
    with registry_in(tmp_path, "conformance", "files") as registry:
        assert "[plugins.files]" in registry.plugins()[1].unmet_needs
        with pytest.raises(CallError):
            registry.call("read_file", {"path": "/files/a.txt"})
    grant = {"dirs": [{"host": tmp_path / "notes", "guest": "/files", "write": True}]}
    with registry_in(tmp_path, config={"plugins": {"conformance": grant, "files": grant}}) as registry:
        assert [(plugin.id, plugin.unmet_needs) for plugin in registry.plugins()][1] == ("files", None)
        assert "hello" in registry.call("read_file", {"path": "/files/a.txt"}).message


def test_a_file_is_followed_even_after_the_working_directory_changes(tmp_path, monkeypatch):
    install(tmp_path, "text")
    places = f"dir = 'plugins'\ndata_dir = 'data'\ncache_dir = '{CACHE}'\n"
    (tmp_path / "toolcrib.toml").write_text(places)
    monkeypatch.chdir(tmp_path)
    changes = queue.Queue()
    with Registry(config="toolcrib.toml") as registry, registry.on_change(changes.put):
        monkeypatch.chdir("/")
        (tmp_path / "toolcrib.toml").write_text(f"{places}[plugins.text]\nonly = ['word_count']")
        assert "sort_lines" in changes.get().removed
        assert [tool.name for tool in registry.tools()] == ["word_count"]


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"limits": {"timout": "1s"}}, r"`limits.timout`.*did you mean `timeout`"),
        ({"plugins": {"web": {"hosts": [7]}}}, r"`plugins.web.hosts\[0\]`"),
        ("no-such.toml", "cannot read the configuration"),
    ],
)
def test_a_wrong_configuration_is_a_problem_that_names_the_key(tmp_path, config, cause):
    with pytest.raises(Problem, match=cause) as raised:
        registry_in(tmp_path, config=config)
    assert raised.value.kind == "config"


def test_an_unknown_setting_is_named(tmp_path):
    with pytest.raises(TypeError, match=r"`limits`.*go in `config`"):
        registry_in(tmp_path, limits={})


def test_state_outlives_the_registry_until_its_session_is_deleted(tmp_path, run):
    key = {"scope": "session", "key": "k"}
    with registry_in(tmp_path, "conformance") as registry:
        for session in "ab":
            run(registry, "call", "put", key | {"value": session}, session=session)
    with registry_in(tmp_path) as registry:
        run(registry, "delete_session", "a")
        assert [registry.call("get", key, session=session).data["value"] for session in "ab"] == [None, "b"]


def test_a_mounted_server_answers_and_stops_with_the_registry(tmp_path):
    with registry_in(tmp_path, config=SERVER) as registry:
        server = int(registry.call("pid").message)
        os.kill(server, 0)
    with pytest.raises(ProcessLookupError):
        os.kill(server, 0)


def test_a_new_plugin_is_reported_on_the_loop_to_the_views_that_list_it(tmp_path):
    async def main():
        async with await Registry.open(**settings(tmp_path)) as registry:
            changes, removed = asyncio.Queue(), []
            registry.on_change(removed.append).remove()
            registry.view(only=["word_count"]).on_change(changes.put)
            install(tmp_path, "text")
            assert await changes.get() == Change(added=["word_count"], updated=[], removed=[])
            (tmp_path / "plugins/text.wasm").unlink()
            assert (await changes.get()).removed == ["word_count"]
            assert removed == []

    asyncio.run(main())


def test_without_watching_a_change_waits_for_reload(tmp_path, run):
    with registry_in(tmp_path, watch=False) as registry:
        install(tmp_path, "text")
        run(registry, "reload")
        assert "word_count" in registry


def test_a_broken_plugin_is_logged_and_listed_and_the_others_serve(tmp_path, caplog):
    install(tmp_path, "text")
    (tmp_path / "plugins/bad.wasm").write_text("100%s not a component")
    with registry_in(tmp_path, config={"plugins": {"text": {"only": ["word_count", "nope"]}}}) as registry:
        [problem], [warning] = registry.problems(), registry.warnings()
        assert (problem.kind, "nope" in warning.message, "word_count" in registry) == ("plugin", True, True)
        assert ("toolcrib", logging.ERROR, str(problem)) in caplog.record_tuples


def test_a_plugins_log_reaches_logging_while_the_registry_is_open(registry):
    records = queue.Queue()
    logger, handler = logging.getLogger("toolcrib.guest"), logging.Handler()
    handler.emit = records.put
    logger.addHandler(handler)
    try:
        registry.call("report")
        record = records.get()
    finally:
        logger.removeHandler(handler)
    assert (record.levelno, record.getMessage()) == (logging.WARNING, "conformance: careful")


def test_plugins_compile_in_a_worker_under_its_budget(tmp_path):
    with registry_in(tmp_path, "conformance", cache_dir=tmp_path / "cache") as registry:
        assert "echo" in registry
    with registry_in(tmp_path, cache_dir=tmp_path / "other", config={"compile_timeout": "1ms"}) as registry:
        assert "took longer than the limit of 1ms" in registry.problems()[0].message


def test_no_plugin_may_be_granted_the_workers_script(tmp_path):
    package = os.path.dirname(sys.modules["toolcrib_host"].__file__)
    config = {"plugins": {"text": {"dirs": [{"host": package, "guest": "/package", "write": True}]}}}
    with pytest.raises(Problem, match="compile worker"):
        registry_in(tmp_path, "text", config=config)


def test_a_frozen_program_compiles_with_the_command(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(Problem, match="compile_worker"):
        registry_in(tmp_path)
    command = os.path.join(os.path.dirname(sys.executable), "toolcrib")
    with registry_in(
        tmp_path, "conformance", cache_dir=tmp_path / "cache", compile_worker=command
    ) as registry:
        assert "echo" in registry
