"""Tests that existing MCP servers become plugins. They use the harness in tests/libraries."""

import shutil

import pytest
from harness import Web
from plugin import Folder, Plugin, granting


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("servers"))


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    return tmp_path_factory.mktemp("notes")


@pytest.fixture(scope="module")
def client(plugin, notes):
    """A client of the module's `plugin`, which has `notes` as /notes."""
    # It has a copy to itself, since it would follow the other tests' changes to the configuration.
    copy = Plugin(plugin.home.parent / "shared" / plugin.home.name)
    shutil.copytree(plugin.file.parent, copy.file.parent)
    with copy.serve(granting((notes, "/notes"))) as client:
        yield client


@pytest.fixture
def web():
    with Web() as server:
        yield server
