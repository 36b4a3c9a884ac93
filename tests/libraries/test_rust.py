"""The Rust SDK's requests, temporary directory and test host, in a real plugin."""

import gzip
import shutil

import pytest
from harness import REPOSITORY, TARGET

TEMPLATE = REPOSITORY / "builder/assets/templates/rust"
MANIFEST = {"Cargo.toml": (TEMPLATE / "Cargo.toml.in").read_text().replace("{{name}}", "usual")}


@pytest.fixture(scope="module", autouse=True)
def shared_build_cache():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CARGO_TARGET_DIR", str(TARGET / "guests"))
        yield


@pytest.fixture(scope="module")
def bare(workshop):
    """The template's plugin and build log. It shares `plugin`'s folder, so the SDK compiles once."""
    project = workshop.build("rust_usual", MANIFEST | {"src/lib.rs": (TEMPLATE / "src/lib.rs").read_text()})
    return (project.home / "plugins/rust_usual.wasm").read_bytes(), project.build_log


@pytest.fixture(scope="module")
def plugin(workshop, bare):
    project = workshop.project("rust_usual")
    # The copy keeps its old time, which Cargo would take to mean no change.
    (project.source / "src/lib.rs").touch()
    return project.build()


def test_a_plugin_imports_only_what_it_uses(bare):
    component, log = bare
    assert b"toolcrib:plugin/toolset" in component
    assert b"toolcrib:plugin/http" not in component
    assert b"toolcrib:plugin/temporary" not in component
    assert "the code uses" not in log


def test_a_redirect_can_be_declined_and_an_answer_is_decoded(plugin, web):
    web.routes["/login"] = lambda _: (302, [("Location", "/page"), ("Set-Cookie", "user=ada")], b"")
    web.routes["/page"] = lambda _: (200, [("Content-Encoding", "gzip")], gzip.compress(b"page"))
    login = {"url": web.url + "/login"}
    assert plugin.call("get", login, web.grant) == {"status": 200, "cookie": None, "body": "page"}
    assert plugin.call("get", login | {"follow": False}, web.grant) == {
        "status": 302,
        "cookie": "user=ada",
        "body": "",
    }


def test_a_timeout_holds_and_can_be_told_from_a_denial(plugin, web):
    web.routes["/"] = lambda _: web.closing.wait() and (200, [], b"late")
    request = {"url": web.url + "/", "timeout_ms": 50}
    assert plugin.call("get", request, web.grant) == {"timeout": True, "denied": False}
    assert plugin.call("get", {"url": web.url}) == {"timeout": False, "denied": True}


def test_each_call_has_an_empty_temporary_directory(plugin):
    assert [plugin.call("temporary"), plugin.call("temporary")] == ["/tmp/note kept"] * 2


def test_the_build_says_what_a_plugin_lacks(plugin):
    assert "a plugin has no sockets" in plugin.build_log
    assert "use `toolcrib_sdk::temp_dir`" in plugin.build_log


def test_a_static_sees_the_configured_environment(plugin):
    assert plugin.call("greeting", config='env = { GREETING = "hello" }') == "hello"


def test_a_fresh_clones_tests_run_in_the_sandbox_and_its_needs_are_shown(plugin):
    shutil.rmtree(plugin.source / ".toolcrib")
    done = plugin.run("test", plugin.source)
    assert "the tests passed, with 2 calls in the sandbox" in done.stderr, done.stdout + done.stderr
    assert 'env = { GREETING = "VALUE" }\nlimits = { fuel = 1000000000000, timeout = "2min" }' in done.stderr
