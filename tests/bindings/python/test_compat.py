"""The names and parameters that the packages have been released with."""

import inspect
import pkgutil

from support import REPOSITORY


def test_every_released_name_takes_its_released_parameters():
    lines = (REPOSITORY / "tests/compat/python-api.txt").read_text().splitlines()
    assert len(lines) > 100
    for name, *parameters in map(str.split, lines):
        found = pkgutil.resolve_name(name)
        if not parameters:
            continue
        # A name that ends in `=` can be given only as a keyword.
        now = [parameter for parameter in inspect.signature(found).parameters if parameter != "self"]
        by_position = [parameter for parameter in parameters if not parameter.endswith("=")]
        assert now[: len(by_position)] == by_position, name
        assert {parameter.rstrip("=") for parameter in parameters} <= set(now), name
