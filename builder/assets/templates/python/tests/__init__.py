"""`toolcrib test` runs these tests in the sandbox. `python3 -m unittest` and `pytest` run them natively."""

import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

# The command keeps the SDK and the dependencies here. The ones that `toolcrib test` installed for this
# machine come before the plugin's, whose native code is WebAssembly.
private = Path(__file__).parents[1] / ".toolcrib"
sys.path.insert(1, str(private / "guest-sdk/python"))
sys.path.append(sysconfig.get_path("purelib", "venv", {"base": str(private / "python/tests")}))
sys.path.append(str(private / "python/site-packages"))

if find_spec("toolcrib") is None:
    raise ImportError("the SDK is not installed: run `toolcrib test`")
