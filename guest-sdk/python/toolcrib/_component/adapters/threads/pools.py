"""Makes thread pools run each piece of work at once, when it is submitted."""

import contextvars
import functools
import threading
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from .. import refusals
from . import turns
from .current import running_as


class Worker:
    """Runs functions as one thread of a pool would: with its own thread-local and context variables."""

    def __init__(self, name: str) -> None:
        self._thread = threading.Thread(name=name)
        self._context = contextvars.Context()
        self._is_busy = False

    def run(self, function: Callable[..., Any], *arguments: object) -> Any:
        # Work can submit more work, but a context cannot be entered twice.
        was_busy, self._is_busy = self._is_busy, True
        context = self._context.copy() if was_busy else self._context
        try:
            with running_as(self._thread), turns.outside_event_loop():
                return context.run(function, *arguments)
        finally:
            self._is_busy = was_busy


def adapt_executor(module: Any) -> None:
    executor_type = module.ThreadPoolExecutor
    enqueue = executor_type.submit

    def start_worker(executor: Any) -> None:
        executor._worker = Worker(f"{executor._thread_name_prefix}_0")
        executor._worker_context = executor._create_worker_context()
        try:
            executor._worker.run(executor._worker_context.initialize)
        except Exception:
            module._base.LOGGER.critical("Exception in initializer:", exc_info=True)
            executor._initializer_failed()

    @functools.wraps(enqueue)
    def submit(self: Any, function: object, /, *arguments: object, **options: object) -> object:
        future = enqueue(self, function, *arguments, **options)
        if not hasattr(self, "_worker"):
            start_worker(self)
        if not self._broken:
            self._worker.run(self._work_queue.get_nowait().run, self._worker_context)
        return future

    executor_type.submit = submit
    executor_type._adjust_thread_count = lambda self: None


def adapt_pool(module: Any) -> None:
    """Adapts `multiprocessing.pool`, whose `ThreadPool` needs pipes and three threads of its own."""

    def initialize(
        self: Any, processes: int | None = None, initializer: Any = None, initargs: Iterable[object] = ()
    ) -> None:
        self._state = module.CLOSE
        if processes is not None and processes < 1:
            raise ValueError("Number of processes must be at least 1")
        worker = Worker("ThreadPool")
        if initializer:
            worker.run(initializer, *initargs)
        self._processes, self._pool, self._cache, self._change_notifier = processes or 1, [worker], {}, None
        self._taskqueue, self._state = _ImmediateQueue(worker, self._cache), module.RUN

    def close(self: Any) -> None:
        self._state = module.CLOSE

    def join(self: Any) -> None:
        if self._state == module.RUN:
            raise ValueError("Pool is still running")

    def refuse(self: Any, *arguments: object, **options: object) -> NoReturn:
        self._state = module.CLOSE
        _refuse_process()

    pool = module.ThreadPool
    pool.__init__, pool.close, pool.terminate, pool.join = initialize, close, close, join
    module.Pool.__init__ = refuse


class _ImmediateQueue:
    """Takes the place of a `ThreadPool`'s queue of tasks, and runs each task that is put in it."""

    def __init__(self, worker: Worker, results: dict[int, Any]) -> None:
        self._worker, self._results = worker, results

    def put(self, batch: tuple[Iterable[Any], Callable[[int], None] | None]) -> None:
        tasks, set_length = batch
        count = 0
        for job, index, function, arguments, options in tasks:
            try:
                outcome = True, self._worker.run(functools.partial(function, *arguments, **options))
            except Exception as error:
                outcome = False, error
            self._results[job]._set(index, outcome)
            count += 1
        if set_length:
            set_length(count)


def refuse_processes(module: Any) -> None:
    module.BaseProcess.start = _refuse_process


def _refuse_process(*arguments: object) -> NoReturn:
    refusals.record(refusals.SUBPROCESS)
    raise OSError("a plugin cannot start a process; a thread pool works, and runs its work in turn")


def adapt_anyio(module: Any) -> None:
    """Adapts anyio's asyncio backend, whose worker threads would wait for more work forever."""
    backend = module.AsyncIOBackend

    async def run_sync(function: Any, arguments: Any, *_: object, **__: object) -> object:
        await backend.checkpoint()
        return Worker("AnyIO worker thread").run(contextvars.copy_context().run, function, *arguments)

    backend.run_sync_in_worker_thread = staticmethod(run_sync)
