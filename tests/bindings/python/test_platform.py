"""The parts of the binding that differ between systems. It needs no other package, and runs on each."""

import asyncio

import pytest
from support import ENDLESS, registry_in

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
