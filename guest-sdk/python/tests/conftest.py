import sys
import textwrap
from collections.abc import Callable
from types import ModuleType

import pytest

from toolcrib.testing import Host

PRELUDE = """
import asyncio, collections.abc, dataclasses, enum, functools
from dataclasses import InitVar, dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import *
from uuid import UUID
from annotated_types import Gt, Interval, Len, Predicate
from toolcrib import *
"""


@pytest.fixture(params=["", "from __future__ import annotations\n"], ids=["eager", "postponed"])
def plugin(request: pytest.FixtureRequest, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Host]:
    """Builds a `Host` from the text of a `tools.py`. Tests run with eager and with postponed annotations."""

    def load(source: str, **options: object) -> Host:
        module = ModuleType("tools")
        monkeypatch.setitem(sys.modules, "tools", module)
        exec(PRELUDE, vars(module))
        exec(compile(request.param + textwrap.dedent(source), "tools.py", "exec"), vars(module))
        return Host(module, **options)

    return load
