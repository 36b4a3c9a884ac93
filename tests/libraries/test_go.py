"""Go's standard library, used in the usual way, works in a plugin or says why it cannot."""

import gzip
import shutil
import threading

import pytest
from harness import REPOSITORY

# Not a file of the project, because scripts/check-go would take it for a module that has its SDK.
GO_MOD = (REPOSITORY / "builder/assets/templates/go/go.mod.in").read_text().replace("{{name}}", "usual")


@pytest.fixture(scope="module")
def plugin(workshop):
    return workshop.build("go_usual", {"go.mod": GO_MOD})


@pytest.fixture
def site(web):
    def stall(_):
        web.closing.wait()
        return 200, [], b"late"

    web.routes["/stall"] = stall
    web.routes["/page"] = lambda request: (200, [], request.headers.get("Cookie", "page").encode())
    web.routes["/login"] = lambda _: (302, [("Location", "/page"), ("Set-Cookie", "user=ada")], b"")
    return web


def get(plugin, site, client, path):
    return plugin.call("get", {"Client": client, "URL": site.url + path}, site.grant)


@pytest.mark.parametrize("client", ["default", "clone", "library", "sdk"])
def test_a_client_goes_through_the_host(plugin, site, client):
    assert get(plugin, site, client, "/login")["Body"] == "page"


def test_a_post_has_its_body_and_the_native_headers(plugin, web):
    web.routes["/"] = lambda request: (201, [("Content-Encoding", "gzip")], gzip.compress(request.body))
    page = plugin.call("post", {"URL": web.url + "/"}, web.grant)
    assert (page["Status"], page["Body"], page["Uncompressed"]) == (201, "sent", True)
    headers = web.requests[0].headers
    assert (headers["Accept-Encoding"], headers["User-Agent"]) == ("gzip", "Go-http-client/1.1")


def test_redirects_are_the_clients_own(plugin, site):
    page = get(plugin, site, "jar", "/login")
    assert (page["URL"], page["Body"]) == (site.url + "/page", "user=ada")
    assert get(plugin, site, "no_redirects", "/login")["Status"] == 302


@pytest.mark.parametrize("client", ["timeout", "sdk_timeout", "header_timeout"])
def test_a_timeout_holds(plugin, site, client):
    message = plugin.failure("get", {"Client": client, "URL": site.url + "/stall"}, site.grant)
    assert "timeout=true denied=false" in message


def test_a_denied_request_can_be_told_apart(plugin, site):
    assert "timeout=false denied=true" in plugin.failure("get", {"Client": "default", "URL": site.url})


def test_a_request_can_be_cancelled(plugin, site):
    message = plugin.failure("race", {"Slow": site.url + "/stall", "Fast": site.url + "/page"}, site.grant)
    assert "context canceled" in message


def test_requests_from_several_goroutines_overlap(plugin, web):
    everyone = threading.Barrier(4, timeout=20)

    def meet(request):
        everyone.wait()
        return 200, [], request.path.encode()

    web.routes["/meet"] = meet
    paths = [f"/meet?{n}" for n in range(4)]
    assert plugin.call("get_together", {"URLs": [web.url + path for path in paths]}, web.grant) == paths


@pytest.mark.parametrize(
    ("client", "cause"),
    [("proxy", "Proxy"), ("roots", "RootCAs"), ("unix", "dial unix"), ("guarded", "Control")],
)
def test_a_setting_that_the_host_cannot_apply_is_refused(plugin, site, client, cause):
    url = site.url.replace("http", "https") if client == "roots" else site.url
    message = plugin.failure("get", {"Client": client, "URL": url}, site.grant)
    assert cause in message
    assert "a plugin has no sockets" in message
    assert not site.requests


def test_sockets_fail_with_the_true_cause(plugin, web):
    dial, listen, lookup = plugin.call("sockets", {"Address": web.url.removeprefix("http://")}, web.grant)
    for message in [dial, listen, lookup]:
        assert "a plugin has no sockets" in message


def test_time_zones_load_by_name(plugin):
    assert plugin.call("noon_utc", {"Zone": "Asia/Kolkata"}) == "17:30 IST"
    assert "unknown time zone Mars/Olympus" in plugin.failure("noon_utc", {"Zone": "Mars/Olympus"})


def test_a_temporary_file_needs_no_grant(plugin):
    assert plugin.call("temporary") == ["/tmp", "kept"]


def test_a_relative_path_is_in_a_granted_directory_and_never_the_temporary_one(plugin, tmp_path):
    assert "granted under `dirs`" in plugin.failure("write_relative")
    plugin.call("write_relative", config=f"dirs = [{{ host = '{tmp_path}', guest = '/data', write = true }}]")
    assert (tmp_path / "note.txt").read_text() == "kept"


def test_a_package_variable_sees_the_configured_environment(plugin):
    assert plugin.call("greeting", config='env = { GREETING = "hello" }') == "hello"


def test_a_fresh_clones_tests_run_in_the_sandbox_and_its_needs_are_shown(plugin):
    shutil.rmtree(plugin.source / ".toolcrib")
    done = plugin.run("test", plugin.source)
    assert "the tests passed, with 2 calls in the sandbox" in done.stderr, done.stdout + done.stderr
    assert 'env = { GREETING = "VALUE" }\nlimits = { fuel = 1000000000000, timeout = "2min" }' in done.stderr
