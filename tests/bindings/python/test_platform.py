"""The parts of the binding that differ between systems. It needs no other package, and runs on each."""

import asyncio

import pytest
from support import ENDLESS, registry_in, run_program

from toolcrib_host import TrapError


def test_a_plugin_compiles_traps_and_stops_inside_this_process(tmp_path):
    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(registry.acall("spin"), 0.05)
        with pytest.raises(TrapError):
            await registry.acall("recurse")
        return await registry.acall("increment", {"scope": "plugin"})

    with registry_in(tmp_path, "misbehaving", config=ENDLESS, cache_dir=tmp_path / "cache") as registry:
        for tool in ["panic", "recurse"]:
            with pytest.raises(TrapError):
                registry.call(tool)
        assert asyncio.run(main()).data == {"count": 1}
        assert registry.call("increment", {"scope": "plugin"}).data == {"count": 2}


def test_the_process_exits_while_a_daemon_thread_is_in_native_code(tmp_path):
    source = """
        import contextlib, threading
        from toolcrib_host import Problem, Registry

        def list_for_ever():
            while True:
                with contextlib.suppress(Problem):
                    registry.tools()
                started.set()

        registry, started = Registry(**SETTINGS), threading.Event()
        threading.Thread(target=list_for_ever, daemon=True).start()
        started.wait()
    """
    assert run_program(tmp_path, source, "misbehaving") == ""
