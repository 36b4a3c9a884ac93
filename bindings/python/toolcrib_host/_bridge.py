"""What the frameworks' adapters share: declaring a view's tools, and answering one call for a model."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack

from ._errors import CallError
from ._hooks import NoAnswer
from ._types import Approval, Call, CallOptions, Event, Format, Result, ToolCall, User
from ._view import View, check_options, log_cause
from ._waiting import BLOCKING, Waiting, finish, on_this_loop

CALL_TOOL = "call_tool"

_T = TypeVar("_T")
_Given: TypeAlias = _T | Callable[[Any], _T | Awaitable[_T]]


class Options(TypedDict, total=False):
    """The keywords that every adapter takes.

    `session`, `hidden` and `metadata` may each be a function, which gets the framework's context of the call
    and may be async.

    Attributes:
        user: Who is calling. A function for it is not async, and also gets the context of each step.
        approve: Asks the person about a call that needs approval, in place of the framework's own pause.
        session: The session, in place of the framework's own thread or run.
        hidden: Values for the arguments that tools hide from the model.
        metadata: Values that every tool can read.
        timeout: Each call's deadline in seconds.
        on_event: Receives each `Event`. It may be async.
        media: Whether the model gets images and PDFs. If false, they are only described.
    """

    session: _Given[str | None]
    hidden: _Given[Mapping[str, Any] | None]
    metadata: _Given[Mapping[str, Any] | None]
    timeout: float | None
    on_event: Callable[[Event], object] | None
    media: bool
    user: User | str | Callable[[Any], User | str] | None
    approve: Approval | None


@dataclass(frozen=True)
class Declaration:
    name: str
    parameters: dict[str, Any]
    description: str = ""


@dataclass(frozen=True)
class Media:
    mime_type: str
    data: str
    name: str | None = None

    @property
    def is_image(self) -> bool:
        return self.mime_type.startswith("image/")

    @property
    def url(self) -> str:
        return f"data:{self.mime_type};base64,{self.data}"

    @property
    def file_name(self) -> str:
        return self.name or "attachment.pdf"


@dataclass(frozen=True)
class Request:
    """A model's call, with the framework's context for it and the session that this implies.

    `pause` asks for approval in the framework's way. It may raise what the bridge passes through.
    """

    name: str
    arguments: object
    id: str | None
    context: object
    session: str | None
    on_event: Callable[[Event], None] | None = None
    pause: Callable[[Call], bool | str | NoAnswer] | None = None


@dataclass(frozen=True)
class Answer:
    """What the model is to read: JSON text, and attachments in Base64."""

    text: str
    media: list[Media]
    outcome: Result | CallError


class Bridge:
    """`passes_through` lists the exceptions of callbacks that the framework must see, and not the model."""

    def __init__(
        self, view: View, passes_through: tuple[type[Exception], ...] = (), **options: Unpack[Options]
    ) -> None:
        if not isinstance(view, View):
            advice = "; await it first" if inspect.isawaitable(view) else ""
            raise TypeError(f"expected a Registry or a view of one, not a {type(view).__name__}{advice}")
        check_options(options, Options)
        user = options.get("user")
        self._view = view if user is None or callable(user) else view.for_user(user)
        self._passes_through = passes_through
        self._options = options
        self._format: Format = "portable" if options.get("media", True) else "portable-text"

    def __deepcopy__(self, _: object) -> "Bridge":
        # Frameworks copy their agents, and the copy is to use the same registry.
        return self

    def view(self, context: object) -> View:
        """The tools of the user of the framework's `context`, which is None outside a run."""
        look_up = self._options.get("user")
        if not callable(look_up) or context is None:
            return self._view
        user = look_up(context)
        # All runs that had no user would share one state.
        if not isinstance(user, User | str):
            raise TypeError(
                f"the function for `user` must be sync and return a `User` or an id, not {user!r}"
            )
        return self._view.for_user(user)

    def declarations(self, context: object) -> list[Declaration]:
        return [Declaration(**tool) for tool in self.view(context).declarations(self._format)]

    def offers(self, name: str, context: object) -> bool:
        return name in self.view(context) or any(each.name == name for each in self.declarations(context))

    def needs_pause(self, name: str, arguments: object, context: object) -> bool:
        """Whether the framework must get approval before it makes this call."""
        call = self._read(name, arguments)
        return not self._options.get("approve") and self.view(context).needs_approval(
            call.name, call.arguments
        )

    def may_need_pause(self) -> bool:
        return bool(self._view._query("any_needs_approval"))

    def unwrap(self, name: str, arguments: Any) -> tuple[str, Any]:
        """The name and the arguments that a well-formed `call_tool` stands for, or else its own."""
        if name == CALL_TOOL and isinstance(arguments, dict):
            match {"arguments": {}, **arguments}:
                case {"name": str(inner), "arguments": dict(inner_arguments), **others} if not others:
                    return inner, inner_arguments
        return name, arguments

    def shares_registry(self, other: "Bridge") -> bool:
        return self._view._current is other._view._current

    def add_prompt(self, instructions: str | None, context: object) -> str | None:
        return "\n\n".join(filter(None, [instructions, self.view(context).prompt()])) or None

    def call(self, request: Request) -> Answer:
        call, paused = self._read(request.name, request.arguments), list[Exception]()
        options = finish(self._options_for(request, paused, BLOCKING))
        try:
            return self._answer(call, self.view(request.context).call(call.name, call.arguments, **options))
        except CallError as error:
            return self._failure(call, error, paused)

    async def acall(self, request: Request) -> Answer:
        call, paused = self._read(request.name, request.arguments), list[Exception]()
        options, view = await self._options_for(request, paused, on_this_loop()), self.view(request.context)
        try:
            return self._answer(call, await view.acall(call.name, call.arguments, **options))
        except CallError as error:
            return self._failure(call, error, paused)

    def _read(self, name: str, arguments: object) -> ToolCall:
        [call] = self._view.calls(self._format, [{"name": name, "arguments": arguments}])
        return call

    async def _options_for(self, request: Request, paused: list[Exception], waiting: Waiting) -> CallOptions:
        """`paused` gets the exception with which the framework pauses its run."""

        def pause(call: Call) -> Any:
            # The framework would run the outer call again, or take its approval for this one's.
            if call.parent_id is not None:
                return NoAnswer(pending=True)
            try:
                return request.pause(call) if request.pause else NoAnswer(unanswered="there is nobody to ask")
            except self._passes_through as signal:
                paused.append(signal)
                return NoAnswer(pending=True)

        async def given(option: Any) -> Any:
            return await waiting.resolve(option(request.context)) if callable(option) else option

        own = self._options.get("on_event")

        def on_event(event: Event) -> object:
            if request.on_event:
                request.on_event(event)
            return own(event) if own else None

        return {
            "session": await given(self._options.get("session")) or request.session,
            "hidden": await given(self._options.get("hidden")),
            "metadata": await given(self._options.get("metadata")),
            "timeout": self._options.get("timeout"),
            "call_id": request.id,
            "approve": self._options.get("approve") or pause,
            "on_event": on_event if own or request.on_event else None,
        }

    def _failure(self, call: ToolCall, error: CallError, paused: list[Exception]) -> Answer:
        cause = paused[0] if paused else error.__cause__
        if isinstance(cause, self._passes_through):
            raise cause from None
        log_cause(cause)
        return self._answer(call, error)

    def _answer(self, call: ToolCall, outcome: Result | CallError) -> Answer:
        [result] = self._view.results(self._format, [call], [outcome])
        return Answer(result["text"], [Media(**media) for media in result["media"]], outcome)
