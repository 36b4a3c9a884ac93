"""The values that a registry takes and returns. Each class may gain fields."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeAlias, TypedDict

from ._sdk import Attachment

Format: TypeAlias = Literal[
    "openai", "openai-responses", "anthropic", "gemini", "gemini-live", "portable", "portable-text"
]
"""A model provider's way of declaring tools, calling them and receiving results."""


@dataclass(slots=True)
class Usage:
    """What a sandboxed call used: about one unit of fuel an instruction, and its peak bytes of memory."""

    fuel: int
    memory: int
    seconds: float


@dataclass(kw_only=True, slots=True)
class Result:
    """What a tool returned.

    Attributes:
        status: "success", or a word that the tool chose, such as "queued".
        message: Text for the model.
        data: A structured result.
        instruction: Tells the model how to word its next reply.
        attachments: Images, sounds and files.
        client_event: An object for the user's interface. `on_event` receives it too.
        audio_url: Audio for the client to play.
        usage: What the call used, if it ran in a sandbox.
        cached: Whether it came from the result cache.
        skip_context_chunk: Copied from the tool's traits.
        persist_context: Copied from the tool's traits.
    """

    status: str = "success"
    message: str | None = None
    data: Any = None
    instruction: str | None = None
    attachments: tuple[Attachment, ...] = ()
    client_event: dict[str, Any] | None = None
    audio_url: str | None = None
    usage: Usage | None = None
    cached: bool = False
    skip_context_chunk: bool = False
    persist_context: bool = False


@dataclass(frozen=True, kw_only=True, slots=True)
class Tool:
    """A tool in a registry.

    Attributes:
        schema: The JSON Schema that a model sees, which leaves out hidden arguments.
        traits: The traits that are set, such as `read_only`. A plugin declares its own.
        provider: The id of the plugin or server that it came from.
        sandboxed: False for a function, and for a mounted server's tool.
    """

    name: str
    description: str
    schema: dict[str, Any]
    traits: dict[str, Any]
    provider: str | None
    sandboxed: bool


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call as a model asked for it. `arguments` is a mapping, or the model's JSON text."""

    name: str
    arguments: Any = None
    id: str = ""


@dataclass(frozen=True, slots=True)
class User:
    """Who is calling. Wherever one is taken, an id alone will do.

    Attributes:
        roles: Roles besides those that the configuration gives this id.
        claims: Facts from which hidden arguments can take their values.
        secrets: Values for the plugins' secrets that are `from_user`, by name.
    """

    id: str
    _: KW_ONLY
    roles: Sequence[str] = field(default=(), hash=False)
    claims: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    secrets: Mapping[str, str] = field(default_factory=dict, repr=False, hash=False)


@dataclass(frozen=True, kw_only=True, slots=True)
class Call:
    """A call in progress, as observers and approval hooks see it.

    Attributes:
        arguments: The model's arguments after repair, with secrets masked and without the hidden ones.
        elapsed: The seconds since it started.
        user: The id of its user.
        approval: If its tool needs a person's approval: "pending", "granted", "refused" or "unanswered".
        question: The text to show that person. Only a call's `approve` gets it.
        parent_id: For a call that a plugin makes, as from a script, the id of the outer call.
    """

    id: str
    tool: Tool
    arguments: dict[str, Any]
    session: str | None
    turn: int
    metadata: dict[str, Any]
    elapsed: float
    user: str | None = None
    approval: str | None = None
    question: str = ""
    parent_id: str | None = None


Approval: TypeAlias = Callable[[Call], bool | str | Awaitable[bool | str]]
"""Returns True to approve a call, and False or a reason to refuse it."""


@dataclass(frozen=True, kw_only=True, slots=True)
class Event:
    """Something that a running tool sends to the client: a `ClientEvent` or `Progress`. No model sees it."""

    call_id: str


@dataclass(frozen=True, kw_only=True, slots=True)
class ClientEvent(Event):
    """An object for the user's interface."""

    data: dict[str, Any]


@dataclass(frozen=True, kw_only=True, slots=True)
class Progress(Event):
    """`done` units of work are complete, out of `total` if that is known."""

    done: float
    total: float | None
    message: str | None


@dataclass(frozen=True, kw_only=True, slots=True)
class Change:
    """The names of the tools that have changed since the last report."""

    added: list[str]
    updated: list[str]
    removed: list[str]


@dataclass(frozen=True, kw_only=True, slots=True)
class Plugin:
    """A plugin that is loaded.

    Attributes:
        unmet_needs: If it asks for something that it lacks, the TOML that would grant it.
    """

    id: str
    sha256: str
    tools: list[str]
    unmet_needs: str | None


class CallOptions(TypedDict, total=False):
    """The keywords that every way of calling takes.

    Attributes:
        user: Who is calling. Their roles, limits and state apply.
        session: The conversation. Session state and cached results are kept apart for each.
        turn: The conversation's turn.
        metadata: Values that every tool can read, plugins included.
        hidden: Values for the arguments that tools hide from the model.
        timeout: The seconds that each call may take once it is approved. A plugin's own limit still applies.
        call_id: The id of a single call. By default one is made up.
        on_event: Receives each `Event`. It may be async.
        approve: Asks the person about a call whose tool needs approval. Without it, such a tool does not run.
    """

    session: str | None
    turn: int
    metadata: Mapping[str, Any] | None
    hidden: Mapping[str, Any] | None
    timeout: float | None
    call_id: str | None
    on_event: Callable[[Event], object] | None
    user: User | str | None
    approve: Approval | None
