"""What `open` and `os.scandir` return for the plugin's own files."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from typing import IO, Any, Self

from . import system


def copy_to_descriptor(content: bytes) -> int:
    """Returns a read-only descriptor of an unnamed copy, for code that needs a real file."""
    path = f"/tmp/.copy-{os.urandom(8).hex()}"
    with system.open(path, "xb") as copy:
        copy.write(content)
    descriptor = os.open(path, os.O_RDONLY)
    os.unlink(path)
    return descriptor


class RawFile(io.RawIOBase):
    """A file in memory. It holds no handle of the host, so it can stay open from the build to a call."""

    mode = "rb"

    def __init__(self, content: bytes, name: str | bytes) -> None:
        self.name = name
        self._stream: IO[bytes] = io.BytesIO(content)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._stream.readinto(buffer)  # type: ignore[attr-defined, no-any-return]

    def readall(self) -> bytes:
        return self._stream.read()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._stream.seek(offset, whence)

    def fileno(self) -> int:
        if isinstance(self._stream, io.BytesIO):
            position = self._stream.tell()
            self._stream = io.FileIO(copy_to_descriptor(self._stream.getvalue()))
            self._stream.seek(position)
        return self._stream.fileno()

    def close(self) -> None:
        self._stream.close()
        super().close()


class Entry:
    """Like `os.DirEntry`, which Python code cannot create."""

    def __init__(self, folder: Any, name: Any) -> None:
        self.name, self.path = name, os.path.join(folder, name)

    def stat(self, *, follow_symlinks: bool = True) -> os.stat_result:
        return os.stat(self.path)

    def inode(self) -> int:
        return self.stat().st_ino

    def is_dir(self, *, follow_symlinks: bool = True) -> bool:
        return stat.S_ISDIR(self._mode())

    def is_file(self, *, follow_symlinks: bool = True) -> bool:
        return stat.S_ISREG(self._mode())

    def is_symlink(self) -> bool:
        return False

    def is_junction(self) -> bool:
        return False

    def __fspath__(self) -> Any:
        return self.path

    def __repr__(self) -> str:
        return f"<DirEntry {self.name!r}>"

    def _mode(self) -> int:
        try:
            return self.stat().st_mode
        except OSError:  # a broken link in the project, during the build
            return 0


class Entries(Iterator[Entry]):
    def __init__(self, folder: Any, names: Iterable[Any]) -> None:
        self._folder, self._names = folder, iter(names)

    def __next__(self) -> Entry:
        return Entry(self._folder, next(self._names))

    def close(self) -> None:
        self._names = iter(())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
