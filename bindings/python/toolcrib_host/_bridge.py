"""What the frameworks' adapters share: declaring a view's tools, and answering one call for a model."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypedDict, TypeVar, Unpack

from ._errors import CallError
from ._types import CallOptions, Event, Format, Result
from ._view import View, check_options, log_cause
from ._waiting import BLOCKING, Waiting, finish, on_this_loop

_T = TypeVar("_T")
_Given: TypeAlias = _T | Callable[[Any], _T | Awaitable[_T]]


class Options(TypedDict, total=False):
    """The keywords that every adapter takes.

    `session`, `hidden` and `metadata` may each be a function, which gets the framework's context of the call
    and may be async.

    Attributes:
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
    """A model's call, with the framework's context for it and the session that this implies."""

    name: str
    arguments: object
    id: str | None
    context: object
    session: str | None
    on_event: Callable[[Event], None] | None = None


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
        self.view = view
        self._passes_through = passes_through
        self._options = options
        self._format: Format = "portable" if options.get("media", True) else "portable-text"

    def __deepcopy__(self, _: object) -> "Bridge":
        # Frameworks copy their agents, and the copy is to use the same registry.
        return self

    def declarations(self) -> list[Declaration]:
        return [Declaration(**tool) for tool in self.view.declarations(self._format)]

    def offers(self, name: str) -> bool:
        return any(declared.name == name for declared in self.declarations())

    def shares_registry(self, other: "Bridge") -> bool:
        return self.view._current is other.view._current

    def add_prompt(self, instructions: str | None) -> str | None:
        return "\n\n".join(filter(None, [instructions, self.view.prompt()])) or None

    def call(self, request: Request) -> Answer:
        [call] = self.view.calls(self._format, [{"name": request.name, "arguments": request.arguments}])
        options = finish(self._options_for(request, BLOCKING))
        try:
            return self._answer(call, self.view.call(call.name, call.arguments, **options))
        except CallError as error:
            return self._answer(call, error)

    async def acall(self, request: Request) -> Answer:
        [call] = self.view.calls(self._format, [{"name": request.name, "arguments": request.arguments}])
        options = await self._options_for(request, on_this_loop())
        try:
            return self._answer(call, await self.view.acall(call.name, call.arguments, **options))
        except CallError as error:
            return self._answer(call, error)

    async def _options_for(self, request: Request, waiting: Waiting) -> CallOptions:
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
            "on_event": on_event if own or request.on_event else None,
        }

    def _answer(self, call: Any, outcome: Result | CallError) -> Answer:
        if isinstance(outcome, CallError):
            if isinstance(outcome.__cause__, self._passes_through):
                raise outcome.__cause__ from None
            log_cause(outcome.__cause__)
        [result] = self.view.results(self._format, [call], [outcome])
        return Answer(result["text"], [Media(**media) for media in result["media"]], outcome)
