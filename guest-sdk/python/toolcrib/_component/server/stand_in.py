"""Stands in for a module that cannot run in a plugin. It fails when it is used, and not when imported."""

import abc
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any, NoReturn

from ..adapters import refusals

HTTP_SERVER = "a socket to serve HTTP on"

# The number of imports that are in progress.
import_depth = 0


class UnavailableError(ImportError):
    """It is also each of a stand-in's own error classes, so that a library's handlers for those apply."""


def refuse(what: str, need: str) -> NoReturn:
    refusals.record(need)
    raise UnavailableError(f"{what} needs {need}, which a plugin cannot have")


class _Member(abc.ABCMeta):
    """Each member is a class, so that it can be a base class, a type hint or a type of exception."""

    _need: str

    def __call__(cls, *arguments: object, **options: object) -> Any:
        # Modules make constants, such as patterns and ciphers, that only some of their functions use.
        if not import_depth or cls._need == HTTP_SERVER:
            cls._refuse()
        return cls

    def _refuse(cls, *_: object) -> NoReturn:
        refuse(f"{cls.__module__}.{cls.__name__}", cls._need)

    __int__ = __index__ = __float__ = __iter__ = _refuse

    def __getitem__(cls, key: object) -> Any:
        return cls()

    def __getattr__(cls, name: str) -> Any:
        # pydantic and `dataclasses` tell kinds of classes by their attributes.
        if name.startswith(("_", "model_")):
            raise AttributeError(name)
        member = _member(f"{cls.__module__}.{cls.__name__}", name, cls._need)
        setattr(cls, name, member)
        return member


def _member(owner: str, name: str, need: str) -> type:
    if name.endswith(("Error", "Exception")):
        return UnavailableError
    return _Member(name, (Warning,), {"__module__": owner, "_need": need})


def module(name: str, need: str) -> ModuleType:
    """The parts of the real module that could be imported are still there."""
    stand_in = ModuleType(name)

    def find(member: str) -> Any:
        real = vars(sys.modules[name]) if name in sys.modules else {}
        if f"{name}.{member}" in sys.modules and hasattr(sys.modules[f"{name}.{member}"], "__path__"):
            found: object = module(f"{name}.{member}", need)
        elif member in real:
            found = real[member]
        elif member == "__version__":
            found = "0"
        elif member.startswith("__"):
            raise AttributeError(member)
        else:
            found = _member(name, member, need)
        setattr(stand_in, member, found)
        return found

    vars(stand_in)["__getattr__"] = find
    return stand_in


def refusing(what: str, need: str) -> Callable[..., NoReturn]:
    return lambda *arguments, **options: refuse(what, need)
