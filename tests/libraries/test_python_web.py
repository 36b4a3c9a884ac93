"""Python's HTTP clients, threads and missing modules, in a real plugin."""

import gzip
import socket
import ssl
import subprocess
import threading

import pytest
from harness import BuildError, Web

ASYNC = ["async httpx", "async httpx2", "aiohttp"]
HTTPX = ["httpx", "httpx2", "async httpx", "async httpx2"]
ALL = ["requests", "urllib3", "urllib", "http.client", "httplib2", *HTTPX, "aiohttp"]
CONNECTION_ERRORS = dict.fromkeys(HTTPX, "ConnectError") | {
    "requests": "ConnectionError",
    "urllib3": "NewConnectionError",
    "urllib": "URLError",
    "aiohttp": "ClientConnectorError",
}


@pytest.fixture(scope="module")
def plugin(workshop):
    return workshop.build("python_web")


@pytest.fixture
def fetch(plugin, web):
    def fetch(path, names=ALL, config=web.grant, **options):
        url = web.url + path if path.startswith("/") else path
        return plugin.call("fetch", {"names": names, "url": url, **options}, config)

    return fetch


@pytest.fixture
def run(plugin, web):
    return lambda code: plugin.call("run", {"code": code, "url": web.url}, web.grant)[0]


@pytest.fixture
def failure(plugin, web):
    return lambda code: plugin.failure("run", {"code": code, "url": web.url}, web.grant)


@pytest.fixture
def secure_web(tmp_path):
    """A server with a certificate that the host trusts only if SSL_CERT_FILE names `certificate`."""
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    extensions = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE"]
    files = ["-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *extensions, *files], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = Web()
    server._server.socket = context.wrap_socket(server._server.socket, server_side=True)
    server.url, server.grant = (it.replace("http:", "https:") for it in (server.url, server.grant))
    server.certificate, server.routes["/"] = certificate, lambda _: (200, [], b"secure")
    with server:
        yield server


def echo(request):
    return 201, [], request.command.encode() + b" " + request.body


def never(web):
    return lambda _: (web.closing.wait(), (200, [], b""))[1]


def types(answers):
    return {name: kind for name, (kind, _) in answers.items()}


def test_each_client_sends_and_receives(fetch, web):
    web.routes["/"] = echo
    text = "é" * 15_000
    assert fetch("/", method="PUT", body=text) == {name: [201, f"PUT {text}"] for name in ALL}
    assert fetch("/", method="HEAD") == {name: [201, ""] for name in ALL}


def test_clients_follow_redirects_with_their_cookies_and_decode(fetch, web):
    def home(request):
        body = request.headers.get("Cookie", "").encode()
        if "gzip" in request.headers.get("Accept-Encoding", ""):
            return 200, [("Content-Encoding", "gzip")], gzip.compress(body)
        return 200, [], body

    cookies = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]
    web.routes |= {"/login": lambda _: (302, [("Location", "/home"), *cookies], b""), "/home": home}
    names = ["requests", "urllib", *HTTPX, "aiohttp"]
    assert fetch("/login", names) == {name: [200, "a=1; b=2"] for name in names}


def test_a_denial_is_the_clients_connection_error(fetch, web):
    answers = fetch("/", config="")
    assert types(answers).items() >= CONNECTION_ERRORS.items()
    assert all("request denied: " in text for _, text in answers.values()), answers
    assert web.requests == []


def test_a_server_that_hangs_up_gives_each_clients_own_error(fetch, web):
    web.routes["/"] = lambda _: None
    assert types(fetch("/", ["requests", "http.client", *HTTPX, "aiohttp"])) == {
        "requests": "ConnectionError",
        "http.client": "RemoteDisconnected",
        **dict.fromkeys(HTTPX, "RemoteProtocolError"),
        "aiohttp": "ServerDisconnectedError",
    }


def test_a_closed_port_is_the_clients_connection_error(fetch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}"
        assert types(fetch(url, list(CONNECTION_ERRORS), f'hosts = ["{url}"]')) == CONNECTION_ERRORS


def test_each_clients_timeout_holds(fetch, web):
    web.routes["/"] = never(web)
    assert types(fetch("/", timeout=0.1)) == dict.fromkeys(ALL, "TimeoutError") | {
        **dict.fromkeys(["requests", *HTTPX], "ReadTimeout"),
        "urllib3": "ReadTimeoutError",
    }


def test_a_stalled_handshake_is_a_connect_timeout(fetch):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        answers = fetch(url, ["requests", "httpx"], f'hosts = ["{url}"]', timeout=0.05)
    assert types(answers) == {"requests": "ConnectTimeout", "httpx": "ConnectTimeout"}


@pytest.mark.parametrize(
    "code",
    [
        "import requests; requests.get(url, timeout=(0.05, None))",
        "import httpx; httpx.get(url, timeout=httpx.Timeout(None, connect=0.05))",
    ],
)
def test_a_connect_timeout_holds_without_a_read_timeout(plugin, code):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"https://127.0.0.1:{silent.getsockname()[1]}"
        assert "50ms for a connection" in plugin.failure(
            "run", {"code": code, "url": url}, f'hosts = ["{url}"]'
        )


def test_each_client_uses_https(fetch, secure_web, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(secure_web.certificate))
    assert fetch(f"{secure_web.url}/", config=secure_web.grant) == {name: [200, "secure"] for name in ALL}


def test_an_untrusted_certificate_is_the_clients_own_error(fetch, secure_web):
    expected = CONNECTION_ERRORS | {
        "requests": "SSLError",
        "urllib3": "SSLError",
        "http.client": "SSLCertVerificationError",
        "aiohttp": "ClientConnectorCertificateError",
    }
    answers = fetch(f"{secure_web.url}/", list(expected), secure_web.grant)
    assert types(answers) == expected
    assert all("invalid peer certificate" in text for _, text in answers.values()), answers


def test_verification_cannot_be_turned_off(plugin, secure_web):
    arguments = {"code": "import requests; requests.get(url, verify=False)", "url": secure_web.url}
    assert "cannot turn verification off" in plugin.failure("run", arguments, secure_web.grant)


def test_settings_that_the_host_cannot_honour_are_refused(run, web):
    messages = run("""
        import httpx, requests, ssl, urllib3
        secure, result = url.replace("http:", "https:"), []
        with_certificate = ssl.create_default_context()
        with_certificate.load_cert_chain("client.pem")
        for attempt in [
            lambda: requests.get(url, proxies={"http": url}),
            lambda: httpx.get(secure, proxy=url),
            lambda: httpx.get(secure, verify=with_certificate),
            lambda: httpx.get(secure, verify=ssl.create_default_context(cadata="one authority")),
            lambda: urllib3.PoolManager(assert_fingerprint="0" * 64).request("GET", secure),
            lambda: requests.get(url, headers={"Host": "other.test"}),
        ]:
            try:
                attempt()
            except Exception as error:
                result.append(str(error))
    """)
    causes = ["a proxy", "a proxy", "client certificate", "which authorities", "pin it", "Host: other.test"]
    assert [cause in text for cause, text in zip(causes, messages, strict=True)] == [True] * 6, messages
    assert web.requests == []


def test_requests_retries_statuses_but_not_denials(run, web):
    statuses = iter([503, 503, 200])
    web.routes["/"] = lambda _: (next(statuses), [], b"a\nb\n")
    assert run("""
        import requests, urllib3
        def session(**options):
            made = requests.Session()
            made.mount("http://", requests.adapters.HTTPAdapter(max_retries=urllib3.Retry(5, **options)))
            return made
        result = list(session(status_forcelist=[503]).get(url, stream=True).iter_lines(1, True, None))
        result = [line.decode() for line in result]
        try:
            session(backoff_factor=100).get("http://127.0.0.1:1")  # a retry would outlast the call
        except requests.ConnectionError as error:
            result.append("request denied" in str(error))
    """) == ["a", "b", True]


def test_a_chunked_upload_arrives_whole(run, web):
    web.routes["/"] = echo
    assert (
        run(r"""
        import httpx, requests
        parts = [b"a\r\n\r\n", b"0\r\n\r\n", b"c"]
        result = [requests.post(url, data=iter(parts)).text, httpx.post(url, content=iter(parts)).text]
    """)
        == ["POST a\r\n\r\n0\r\n\r\nc"] * 2
    )


def test_a_client_that_expects_100_continue_sends_its_body(run, web):
    web.routes["/"] = echo
    code = """
        import aiohttp, asyncio
        async def main():
            async with aiohttp.request("PUT", url, data=b"a", expect100=True) as response:
                return await response.text()
        result = asyncio.run(main())
    """
    assert run(code) == "PUT a"


def test_a_request_whose_response_is_never_read_is_still_sent(run, web):
    run("""
        import http.client
        connection = http.client.HTTPConnection(url.removeprefix("http://"))
        connection.request("POST", "/", b"ping")
        result = connection.close()
    """)
    assert [request.body for request in web.requests] == [b"ping"]


@pytest.mark.parametrize("name", ASYNC)
def test_async_requests_overlap(plugin, web, name):
    everyone = threading.Barrier(4, timeout=20)
    web.routes["/"] = lambda _: (everyone.wait(), (200, [], b""))[1]
    assert plugin.call("fetch_together", {"name": name, "url": web.url, "count": 4}, web.grant) == [200] * 4


def test_wait_for_cancels_requests(run, web):
    web.routes |= {"/never": never(web), "/": echo}
    # Six requests that were not cancelled would leave the host no room for the last.
    assert run("""
        import asyncio, httpx
        async def main():
            async with httpx.AsyncClient(timeout=None) as client:
                stuck = [asyncio.wait_for(client.get(f"{url}/never"), 0.5) for _ in range(6)]
                errors = await asyncio.gather(*stuck, return_exceptions=True)
                return [*{type(error).__name__ for error in errors}, (await client.get(url)).status_code]
        result = asyncio.run(main())
    """) == ["TimeoutError", 201]


def test_the_sdks_client_has_options_and_kinds_of_failure(run, web):
    web.routes |= {"/never": never(web), "/old": lambda _: (302, [("Location", "/")], b""), "/": echo}
    assert run("""
        from toolcrib import HostError, http
        result = [http.get(f"{url}/old").status, http.get(f"{url}/old", follow_redirects=False).status]
        for target in (f"{url}/never", "http://127.0.0.1:1", "nonsense"):
            try:
                http.get(target, timeout=0.05)
            except HostError as error:
                result.append(error.kind)
    """) == [201, 302, "timeout", "denied", "failed"]


def test_http_at_the_top_level_fails_the_build(workshop):
    source = "import urllib.request\nurllib.request.urlopen('http://127.0.0.1:1')"
    with pytest.raises(BuildError, match="inside a tool, not at import time"):
        workshop.build("python_web_top_level", {"tools.py": source})


def test_sockets_say_that_there_are_none(run):
    messages = run("""
        import asyncio, socket
        result = []
        for attempt in [
            socket.socket,
            lambda: socket.getaddrinfo("localhost", 80),
            lambda: socket.create_connection(("127.0.0.1", 1)),
            lambda: asyncio.run(asyncio.open_connection("127.0.0.1", 1)),
            lambda: asyncio.run(asyncio.start_server(print, "127.0.0.1", 0)),
        ]:
            try:
                attempt()
            except OSError as error:
                result.append(str(error))
    """)
    assert ["a plugin has no sockets" in text for text in messages] == [True] * 5, messages


def test_a_missing_module_is_a_stand_in_only_where_nothing_else_would_do(run, failure):
    assert run("""
        import ctypes.util, fcntl, os
        from ctypes import c_long, sizeof
        FLAGS = fcntl.LOCK_EX | fcntl.LOCK_NB
        try:
            import fcntl as guarded
        except ImportError:
            guarded = None
        result = [guarded, sizeof(c_long), ctypes.util.find_library("c"), os.getuid()]
    """) == [None, 4, None, 0]
    assert "fcntl.flock cannot be used in a plugin" in failure("import fcntl; fcntl.flock(1, fcntl.LOCK_EX)")


def test_pools_run_their_work_in_turn(run):
    assert run("""
        import anyio, asyncio, threading
        from concurrent.futures import ThreadPoolExecutor, as_completed, wait
        from multiprocessing.pool import ThreadPool
        local = threading.local()
        local.name = "main"
        with ThreadPoolExecutor(initializer=setattr, initargs=(local, "name", "worker")) as pool:
            futures = [pool.submit(int, text) for text in ("1", "x")]
            result = [
                list(pool.map(abs, [-1, -2])),
                sorted(type(future.exception()).__name__ for future in as_completed(futures)),
                len(wait(futures).done),
                [pool.submit(lambda: local.name).result(), local.name],
            ]
        with ThreadPool(2) as pool:
            result.append([pool.map(abs, [-3]), list(pool.imap(abs, [-4])), pool.apply(abs, [-5])])
        async def main():
            inner = lambda: asyncio.run(asyncio.sleep(0, 7))
            return [await anyio.to_thread.run_sync(abs, -6), await asyncio.to_thread(inner)]
        result.append(anyio.run(main))
    """) == [[1, 2], ["NoneType", "ValueError"], 2, ["worker", "main"], [[3], [4], 5], [6, 7]]


def test_threads_run_when_the_code_waits(run):
    assert run("""
        import queue, threading, time, tqdm
        result, jobs = [], queue.Queue()
        def work(stop):
            while (job := jobs.get()) != stop:
                result.append(job)
                jobs.task_done()

        threading.Thread(target=work, args=[None], daemon=True).start()
        for job in tqdm.tqdm([1, 2]):
            jobs.put(job)
        jobs.join()

        consumer = threading.Thread(target=work, args=["stop"])
        consumer.start()
        jobs.put(3), jobs.put("stop")
        consumer.join()

        watchdog = threading.Timer(600, result.append, ["late"])
        soon = threading.Timer(0.01, result.append, [4])
        watchdog.start(), soon.start()
        time.sleep(0.02)
        watchdog.cancel(), watchdog.join(), soon.join()
    """) == [1, 2, 3, 4]


def test_a_thread_that_is_never_joined_still_runs(run, web):
    run("""
        import requests, threading
        result = threading.Thread(target=requests.get, args=[url]).start()
    """)
    assert len(web.requests) == 1


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import queue; queue.SimpleQueue().get()", "deadlock"),
        ("import threading; lock = threading.Lock(); lock.acquire(); lock.acquire()", "deadlock"),
        (
            "import threading as t; t.Thread(target=t.Event().wait).start(); result = 1",
            "cannot run until it ends",
        ),
        ("import multiprocessing; multiprocessing.Pool()", "cannot start a process"),
    ],
)
def test_what_could_never_finish_is_an_error(failure, code, cause):
    assert cause in failure(code)
