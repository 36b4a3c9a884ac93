"""The parts of `toolcrib._component` that can run outside a WebAssembly component."""

import asyncio
import importlib
import logging
import random
import sys

import pytest

from toolcrib._component import generators, late_imports
from toolcrib._component.adapters import event_loop, log_handler


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into a folder on `sys.path`, and unloads their modules afterwards."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(files):
        for name, source in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(source)
        importlib.invalidate_caches()
        return str(tmp_path)

    yield write
    for name in [name for name in sys.modules if name.startswith("late")]:
        del sys.modules[name]


def test_imports_inside_functions_run_before_the_snapshot(project):
    folder = project(
        {
            "late/__init__.py": "def f():\n from . import a\n import late_missing, late_broken",
            "late/a.py": "class A:\n async def f(self):\n  import late_b",
            "late_b.py": "if False:\n import late_unused",
            "late_unused.py": "",
            "late_broken.py": "import late_dependency",
        }
    )
    importlib.import_module("late")
    late_imports.import_ahead(lambda file: file.startswith(folder))
    assert {name for name in sys.modules if name.startswith("late")} == {"late", "late.a", "late_b"}


def test_only_generators_without_a_seed_are_found():
    with generators.find_unseeded() as found:
        unseeded, seeded, seeded_later = random.Random(), random.Random(1), random.Random()
        seeded_later.seed(1)
    assert found == [unseeded]
    assert seeded.random() == seeded_later.random() == random.Random(1).random()


def run(coroutine):
    with asyncio.Runner(loop_factory=event_loop.EventLoop) as runner:
        return runner.run(coroutine)


def test_the_loop_runs_timers_tasks_and_to_thread():
    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(asyncio.sleep(60), 0.001)
        with pytest.raises(ValueError, match="literal"):
            await asyncio.to_thread(int, "x")
        return await asyncio.gather(asyncio.sleep(0.001, 1), asyncio.to_thread(int, "2"))

    assert run(main()) == [1, 2]


def test_the_loop_reports_a_deadlock():
    with pytest.raises(RuntimeError, match="deadlock"):
        run(asyncio.Event().wait())


@pytest.mark.parametrize(
    ("level", "levels"), [(None, [20]), (logging.DEBUG, [10, 20]), (logging.WARNING, [])]
)
def test_logs_reach_the_host_once_at_the_projects_level(monkeypatch, capsys, level, levels):
    monkeypatch.setattr(logging, "root", logging.RootLogger(logging.WARNING))
    if level:
        logging.basicConfig(level=level)
    sent = []
    log_handler.install(lambda *entry: sent.append(entry))
    logging.root.debug("n=%d", 1)
    logging.root.info("n=%d", 1)
    assert (sent, capsys.readouterr().err) == ([(level, "n=1") for level in levels], "")
