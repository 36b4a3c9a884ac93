"""Tests of the standard plugins, through the real command. They use the harness in tests/libraries."""

import functools

import pytest
from harness import REPOSITORY, Project, Web


@pytest.fixture(scope="session")
def standard(tmp_path_factory):
    """A function that builds the plugin of this name from `plugins/`, once."""

    @functools.cache
    def build(name):
        return Project(tmp_path_factory.mktemp(name), REPOSITORY / "plugins" / name).build()

    return build


@pytest.fixture
def web():
    with Web() as server:
        yield server
