"""Modules that can be imported, and whose names can be read, but that raise an error when used."""

import functools
import struct
from types import ModuleType
from typing import Any, NoReturn

# The `struct` format of each C type. Libraries such as SymPy ask for their sizes while being imported.
_C_TYPES = {
    "bool": "?",
    "byte int8 uint8 ubyte char": "b",
    "short ushort int16 uint16": "h",
    "int uint int32 uint32 wchar": "i",
    "long ulong": "l",
    "longlong ulonglong int64 uint64": "q",
    "size_t ssize_t": "n",
    "float": "f",
    "double": "d",
    "void_p char_p wchar_p": "P",
}


class _UnavailableError(OSError, KeyError):
    """Callers of `pwd` and `grp` expect a `KeyError`, and callers of the other modules an `OSError`."""


class _Unusable(type):
    """The type of a stand-in's members. Each is a class, so that it can be a base class or a type hint."""

    def _refuse(cls, *arguments: object, **options: object) -> NoReturn:
        raise _UnavailableError(
            f"{cls.__module__}.{cls.__name__} cannot be used in a plugin, because Python for "
            f"WebAssembly has no `{cls.__module__}` module"
        )

    __call__ = __int__ = __index__ = __mul__ = _refuse

    def __or__(cls, other: Any) -> Any:
        """Allows combining flags, as in `fcntl.LOCK_EX | fcntl.LOCK_NB`."""
        return cls

    def __getattr__(cls, name: str) -> Any:
        return _member(cls.__module__, f"{cls.__name__}.{name}") if name[0] != "_" else _absent(name)


@functools.cache
def module(name: str) -> ModuleType:
    stand_in = ModuleType(name, "A stand-in for a module that Python for WebAssembly lacks.")
    members = vars(stand_in)
    members["__getattr__"] = lambda member: _absent(member) if member[:2] == "__" else _member(name, member)
    members["error"] = OSError
    if name == "ctypes":
        members.update(sizeof=_size_of, util=module("ctypes.util"))
    elif name == "ctypes.util":
        members["find_library"] = lambda name: None
    return stand_in


@functools.cache
def _member(module_name: str, name: str) -> type:
    if name.endswith("Error"):
        return type(name, (Exception,), {"__module__": module_name})
    return _Unusable(name, (), {"__module__": module_name})


def _absent(name: str) -> NoReturn:
    raise AttributeError(name)


def _size_of(c_type: type) -> int:
    for names, code in _C_TYPES.items():
        if c_type.__name__.removeprefix("c_") in names.split():
            return struct.calcsize(code)
    raise _UnavailableError(f"ctypes.sizeof({c_type.__name__}) cannot be used in a plugin")
