"""An asyncio loop for a sandbox with one thread and no sockets. Its only I/O is the host's HTTP."""

import asyncio
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, TypeVarTuple, cast

from ... import _host
from ..._http_messages import Request, Response
from . import refusals
from .sockets import NO_SOCKETS
from .threads import pools, turns

_T = TypeVar("_T")
_Arguments = TypeVarTuple("_Arguments")

# While tasks are ready to run, the loop asks for responses only this often, as that can take a millisecond.
_BUSY_ROUNDS_PER_POLL = 64


class EventLoop(asyncio.BaseEventLoop):
    """Replaces asyncio's default loop, which needs a socket pair that WASI does not have."""

    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._busy_rounds = 0
        self._requests: dict[int, asyncio.Future[Response]] = {}

    def send(self, request: Request) -> asyncio.Future[Response]:
        """Starts a request. Cancelling the future cancels the request."""
        id = _connection().start(request)

        def cancel_if_unfinished(_: object) -> None:
            if self._requests.pop(id, None) is not None:
                _connection().cancel(id)

        future = self._requests[id] = self.create_future()
        future.add_done_callback(cancel_if_unfinished)
        return future

    def select(self, timeout: float | None) -> None:
        """The base class calls this to wait for I/O, until its next timer is due."""
        if timeout == 0:
            self._busy_rounds += 1
            if self._busy_rounds % _BUSY_ROUNDS_PER_POLL:
                return
        if self._requests:
            self._collect_response(timeout)
        else:
            turns.wait(lambda: bool(vars(self)["_ready"]), timeout, "every task is waiting")

    def _collect_response(self, timeout: float | None) -> None:
        if finished := _connection().wait(list(self._requests), timeout):
            id, outcome = finished
            future = self._requests.pop(id)
            if future.cancelled():
                return
            if isinstance(outcome, Response):
                future.set_result(outcome)
            else:
                future.set_exception(outcome)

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


def _connection() -> _host.ConcurrentConnection:
    return cast(_host.ConcurrentConnection, _host.current())


def adapt(module: Any, loop: type[EventLoop] = EventLoop) -> None:
    module.EventLoop = module.new_event_loop = module.events.new_event_loop = loop
