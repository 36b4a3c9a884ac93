import asyncio

import pytest
from support import registry_in


@pytest.fixture
def registry(tmp_path):
    with registry_in(tmp_path, "text", "conformance") as registry:
        yield registry


@pytest.fixture(params=["sync", "async"])
def run(request):
    """Calls a method by name, or its async twin on a new event loop."""

    def run(target, method, *arguments, **keywords):
        if request.param == "sync":
            return getattr(target, method)(*arguments, **keywords)
        return asyncio.run(getattr(target, f"a{method}")(*arguments, **keywords))

    return run
