"""Tests that ordinary libraries work inside a plugin. `scripts/test` runs them against the real command.

They are in Python, and not in the host's test binary, because their subject is the guests' SDKs and
`scripts/check-libraries` shares their harness.
"""

import pytest
from harness import Web, Workshop


@pytest.fixture(scope="session")
def workshop(tmp_path_factory):
    return Workshop(tmp_path_factory.mktemp("workshop"))


@pytest.fixture
def web():
    with Web() as server:
        yield server
