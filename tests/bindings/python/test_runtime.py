"""How the binding behaves in its process: threads, event loops, signals, exits and forks."""

import asyncio
import gc
import os
import signal
import socket
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import CACHE, ENDLESS, install, registry_in, run_program, start_program

from toolcrib_host import CallCancelledError, Observer, Problem, ToolCall


class Started(Observer):
    def __init__(self, event):
        self.start = lambda _: event.set()


class LoopWithoutReaders(asyncio.SelectorEventLoop):
    """Like the default loop on Windows."""

    def add_reader(self, *_):
        raise NotImplementedError


def test_a_call_releases_the_gil_and_closing_cancels_it(tmp_path):
    registry = registry_in(tmp_path, "misbehaving", config=ENDLESS)
    registry.observe(Started(started := threading.Event()))
    with ThreadPoolExecutor() as threads:
        spinning = threads.submit(registry.call, "spin")
        started.wait()
        registry.close()
        assert isinstance(spinning.exception(), CallCancelledError)
    registry.close()
    for use in (registry.tools, lambda: registry.call("spin"), lambda: asyncio.run(registry.acall("spin"))):
        with pytest.raises(Problem, match="closed"):
            use()


@pytest.mark.parametrize("new_loop", [asyncio.new_event_loop, LoopWithoutReaders])
def test_the_loop_runs_beside_a_spinning_guest_and_cancelling_stops_it(tmp_path, new_loop):
    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(registry.acall("spin"), 0.05)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(registry.abatch([ToolCall("spin")] * 3), 0.05)
        texts = [str(number) for number in range(500)]
        results = await asyncio.gather(*(registry.acall("echo", {"text": text}) for text in texts))
        assert [result.message for result in results] == texts

    registry = registry_in(tmp_path, "conformance", config=ENDLESS)
    with registry, asyncio.Runner(loop_factory=new_loop) as runner:
        runner.run(main())


def test_threads_and_their_loops_share_one_registry_and_leave_no_descriptor(registry):
    def work(number):
        text = {"text": str(number)}
        return registry.call("echo", text).message, asyncio.run(registry.acall("echo", text)).message

    def descriptors():
        gc.collect()
        return len(os.listdir("/dev/fd"))

    work(0)
    before = descriptors()
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(work, range(200))) == [(str(number),) * 2 for number in range(200)]
    assert descriptors() < before + 20


def test_a_view_keeps_its_registry_open_and_dropping_both_closes_it(tmp_path):
    before = set(threading.enumerate())
    view = registry_in(tmp_path, "conformance").view(only=["echo"])
    [log_thread] = set(threading.enumerate()) - before
    gc.collect()
    assert view.call("echo", {"text": "a"}).message == "a"
    del view
    gc.collect()
    log_thread.join()


@pytest.mark.parametrize("call", ["registry.call('spin')", "asyncio.run(registry.acall('spin'))"])
def test_ctrl_c_stops_the_guest(tmp_path, call):
    source = f"""
        import asyncio, signal
        from toolcrib_host import Observer, Registry

        class Announce(Observer):
            def start(self, call):
                print(call.tool.name, flush=True)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        registry = Registry(**SETTINGS, config={ENDLESS})
        try:
            with registry.observe(Announce()):
                {call}
        except KeyboardInterrupt:
            print(registry.call("echo", {{"text": "stopped"}}).message)
    """
    with start_program(tmp_path, source, "conformance") as program:
        assert program.stdout.readline() == "spin\n"
        program.send_signal(signal.SIGINT)
        assert program.communicate() == ("stopped\n", "")


def test_the_process_exits_cleanly_with_a_registry_open_and_its_journal_whole(tmp_path):
    source = """
        import threading
        from toolcrib_host import CallError, Registry

        def sleep():
            try:
                registry.call("sleep", {"millis": 3_600_000}, on_event=lambda _: started.set())
            except CallError:
                pass

        registry = Registry(**SETTINGS, config={"journal": True})
        registry.on_change(print)
        started = threading.Event()
        threading.Thread(target=sleep, daemon=True).start()
        started.wait()
        registry.call("environment")
    """
    assert run_program(tmp_path, source, "misbehaving") == ""
    command = [os.path.join(os.path.dirname(sys.executable), "toolcrib"), "calls", "--data-dir", "data"]
    journal = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "environment" in journal and "cancelled" in journal


def test_a_fork_gets_a_clear_error_and_leaves_its_parent_working(tmp_path):
    source = """
        import asyncio, os, sys
        from toolcrib_host import Problem, Registry

        registry = Registry(**SETTINGS)
        if os.fork() == 0:
            for use in (
                lambda: registry.call("rich"),
                lambda: asyncio.run(registry.acall("rich")),
                registry.tools,
                lambda: Registry(**SETTINGS),
            ):
                try:
                    use()
                except Problem as problem:
                    print("forked" in problem.message and "--preload" in problem.help)
            registry.close()
            sys.exit(0)
        print(os.wait()[1], registry.call("rich").message)
    """
    assert run_program(tmp_path, source, "conformance").split() == ["True"] * 4 + ["0", "made"]


@pytest.mark.parametrize(("flags", "answer"), [([], "made"), (["--preload"], "forked")])
def test_gunicorns_workers_work_or_say_why_not(tmp_path, flags, answer):
    install(tmp_path, "conformance")
    (tmp_path / "app.py").write_text(f"""
from toolcrib_host import Problem, Registry

registry = Registry(dir="plugins", cache_dir={str(CACHE)!r}, data_dir="data")

def app(_, start_response):
    start_response("200 OK", [])
    try:
        return [registry.call("rich").message.encode()]
    except Problem as problem:
        return [problem.message.encode()]
""")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        bind = ["--bind", f"fd://{listener.fileno()}", "--no-control-socket", "--timeout", "0"]
        command = [sys.executable, "-m", "gunicorn", "--workers", "2", *bind, *flags, "app:app"]
        with subprocess.Popen(command, cwd=tmp_path, pass_fds=[listener.fileno()]) as server:
            try:
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                with direct.open(f"http://127.0.0.1:{listener.getsockname()[1]}") as response:
                    assert answer in response.read().decode()
            finally:
                server.terminate()
