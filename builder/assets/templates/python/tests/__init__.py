"""Run with `python3 -m unittest` or `pytest`."""

import sys
from pathlib import Path

# `toolcrib build` keeps the SDK and the dependencies here.
private = Path(__file__).parents[1] / ".toolcrib"
sys.path[1:1] = [str(private / "guest-sdk/python"), str(private / "python/site-packages")]
