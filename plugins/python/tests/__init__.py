"""`toolcrib test` runs these tests in the sandbox. `python3 -m unittest` and `pytest` run them natively."""

import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parents[3] / "guest-sdk/python"))
