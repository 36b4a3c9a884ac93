"""Keeps modules' bytecode between builds and in the snapshot, because compiling is most of an import."""

import marshal
import warnings
import zlib
from collections.abc import Callable, Iterable
from importlib.machinery import SourceFileLoader
from types import CodeType

from . import scratch
from .mounts import PROJECT, ROOT

# A checksum of each file's source, and its compressed bytecode.
_compiled: dict[str, tuple[int, bytes]] = {}
# For each package, the names in its modules' top levels, which include all that they import.
names_used: dict[str, set[str]] = {}
_has_news = False
# Set once the sources cannot change any more.
_is_final = False


def install() -> None:
    original = SourceFileLoader.get_code

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # A subclass may transform the source.
        if type(self) is not SourceFileLoader or not self.path.startswith(f"{ROOT}/"):
            return original(self, fullname)
        code = _code_of(self.path)
        if not _is_final:
            names_used.setdefault(fullname.partition(".")[0], set()).update(code.co_names)
        return code

    SourceFileLoader.get_code = get_code  # type: ignore[assignment, method-assign]


def load() -> None:
    _compiled.update(scratch.load("bytecode") or {})


def compile_ahead(files: Iterable[str]) -> None:
    """Compiles modules that a call might import. One that is invalid fails only if it is imported."""
    with warnings.catch_warnings(action="ignore"):
        for file in files:
            if file not in _compiled:
                try:
                    _code_of(file)
                except (SyntaxError, ValueError, RecursionError):
                    continue


def store() -> None:
    """Stores the libraries' bytecode for the next build. The project's is likely to change."""
    if _has_news:
        scratch.store("bytecode", {file: it for file, it in _compiled.items() if not _is_projects(file)})


def keep_only(is_needed: Callable[[str], bool]) -> None:
    global _compiled, _is_final
    names_used.clear()
    _compiled, _is_final = {file: it for file, it in _compiled.items() if is_needed(file)}, True


def _is_projects(file: str) -> bool:
    return file.startswith(f"{PROJECT}/")


def _code_of(file: str) -> CodeType:
    global _has_news
    checksum, compressed = _compiled.get(file, (None, b""))
    if not (_is_final and compressed):
        with open(file, "rb") as stream:
            source = stream.read()
        if _is_final:
            return _compile(source, file)
        if checksum != zlib.crc32(source):
            code = _compile(source, file)
            _compiled[file] = (zlib.crc32(source), zlib.compress(marshal.dumps(code)))
            _has_news = _has_news or not _is_projects(file)
            return code
    return marshal.loads(zlib.decompress(compressed))  # type: ignore[no-any-return]


def _compile(source: bytes, file: str) -> CodeType:
    return compile(source, file, "exec", dont_inherit=True)
