"""Run with `python3 -m unittest` or `pytest`."""

import sys
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parents[3] / "guest-sdk/python"))
