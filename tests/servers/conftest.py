"""Tests that existing MCP servers become plugins. They use the harness in tests/libraries."""

import pytest
from harness import Web
from plugin import Folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("servers"))


@pytest.fixture
def web():
    with Web() as server:
        yield server
