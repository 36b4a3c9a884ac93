"""An asyncio loop for a sandbox with one thread and no sockets. Its only I/O is the host's HTTP and tools."""

import asyncio
from collections.abc import Callable, Sized
from typing import Any, NoReturn, TypeVar, TypeVarTuple, cast

from ... import _host
from ..._calls import Reply
from ..._http_messages import Request, Response
from . import refusals
from .sockets import NO_SOCKETS
from .threads import pools, turns

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

# While tasks are ready to run, the loop asks for responses only this often, as that can take a millisecond.
_BUSY_ROUNDS_PER_POLL = 64
# The host has one wait for requests and one for calls. With both outstanding, each gets this long in turn.
_ALTERNATE_SECONDS = 0.002


class EventLoop(asyncio.BaseEventLoop):
    """Replaces asyncio's default loop, which needs a socket pair that WASI does not have."""

    # Private attributes of the base class.
    _ready: Sized
    _scheduled: Sized
    _task_factory: object

    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._busy_rounds = 0
        self._requests: dict[int, asyncio.Future[Response]] = {}
        self._calls: dict[int, asyncio.Future[Reply]] = {}

    def send(self, request: Request) -> asyncio.Future[Response]:
        """Starts a request. Cancelling the future cancels the request."""
        # The connections that a server's build uses have no `cancel`, so it is looked up only when needed.
        return self._track(self._requests, _connection().start(request), lambda id: _connection().cancel(id))

    def start_call(self, name: str, arguments: str) -> asyncio.Future[Reply]:
        """Starts a call to another tool. Cancelling the future cancels the call."""
        connection = _connection()
        return self._track(self._calls, connection.start_call(name, arguments), connection.cancel_call)

    def has_other_work(self) -> bool:
        """Whether blocking the running task could delay anything else."""
        # A task factory may start tasks eagerly, and then their creator is waiting in none of these.
        return bool(self._ready or self._scheduled or self._calls or self._requests or self._task_factory)

    def _track(
        self, futures: dict[int, asyncio.Future[_T]], id: int, cancel: Callable[[int], None]
    ) -> asyncio.Future[_T]:
        def cancel_if_unfinished(_: object) -> None:
            if futures.pop(id, None) is not None:
                cancel(id)

        future = futures[id] = self.create_future()
        future.add_done_callback(cancel_if_unfinished)
        return future

    def select(self, timeout: float | None) -> None:
        """The base class calls this to wait for I/O, until its next timer is due."""
        if timeout == 0:
            self._busy_rounds += 1
            if self._busy_rounds % _BUSY_ROUNDS_PER_POLL:
                return
        if self._requests and self._calls:
            timeout = _ALTERNATE_SECONDS if timeout is None else min(timeout / 2, _ALTERNATE_SECONDS)
            has_response = _collect(self._requests, _connection().wait, timeout)
            _collect(self._calls, _connection().wait_for_call, 0 if has_response else timeout)
        elif self._requests:
            _collect(self._requests, _connection().wait, timeout)
        elif self._calls:
            _collect(self._calls, _connection().wait_for_call, timeout)
        else:
            turns.wait(lambda: bool(self._ready), timeout, "every task is waiting")

    def _process_events(self, events: None) -> None:
        """`select` has already handled them."""

    def _write_to_self(self) -> None:
        """`select` notices a callback that another thread adds, so it needs no waking."""

    def run_in_executor(
        self, executor: Any, func: Callable[[*_Arguments], _T], *args: *_Arguments
    ) -> asyncio.Future[_T]:
        """Runs `func` at once, so that `asyncio.to_thread` works."""
        if executor is not None:
            return asyncio.wrap_future(executor.submit(func, *args), loop=self)
        future: asyncio.Future[_T] = self.create_future()
        try:
            future.set_result(pools.Worker("asyncio_0").run(func, *args))
        except Exception as error:
            future.set_exception(error)
        return future

    def _refuse_socket(self, *arguments: object, **options: object) -> NoReturn:
        refusals.record(refusals.SOCKET)
        raise PermissionError(NO_SOCKETS)

    def _refuse_process(self, *arguments: object, **options: object) -> NoReturn:
        refusals.record(refusals.SUBPROCESS)
        raise OSError("a plugin cannot start a process")

    create_server = create_unix_connection = create_unix_server = _refuse_socket
    _make_subprocess_transport = _refuse_process


def send(request: Request) -> asyncio.Future[Response]:
    """Starts a request on the running loop."""
    return cast(EventLoop, asyncio.get_running_loop()).send(request)


async def call_tool(name: str, arguments: str) -> Reply:
    """Calls another tool. If nothing else could run meanwhile, it blocks, which is several times cheaper."""
    loop = asyncio._get_running_loop()
    if isinstance(loop, EventLoop) and loop.has_other_work():
        return await loop.start_call(name, arguments)
    return _host.current().call_tool(name, arguments)


def _collect(
    futures: dict[int, asyncio.Future[_T]],
    wait: Callable[[list[int], float | None], tuple[int, _T | Exception] | None],
    timeout: float | None,
) -> bool:
    """Completes the future whose outcome arrives first. Returns False if `timeout` passes before that."""
    if not (finished := wait(list(futures), timeout)):
        return False
    id, outcome = finished
    future = futures.pop(id)
    if future.cancelled():
        return True
    if isinstance(outcome, Exception):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
    return True


def _connection() -> _host.ConcurrentConnection:
    return cast(_host.ConcurrentConnection, _host.current())


def adapt(module: Any, loop: type[EventLoop] = EventLoop) -> None:
    module.EventLoop = module.new_event_loop = module.events.new_event_loop = loop
