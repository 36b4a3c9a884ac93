"""`toolcrib test` runs these tests in the sandbox. `python3 -m unittest` and `pytest` run them natively."""

import sys
from importlib.util import find_spec
from pathlib import Path

# `toolcrib build` keeps the SDK and the dependencies here. The dependencies go last, because those
# with native code are built for WebAssembly, and must not hide the ones installed for this machine.
private = Path(__file__).parents[1] / ".toolcrib"
sys.path.insert(1, str(private / "guest-sdk/python"))
sys.path.append(str(private / "python/site-packages"))

if find_spec("toolcrib") is None:
    raise ImportError("the SDK is not installed: run `toolcrib test`")
