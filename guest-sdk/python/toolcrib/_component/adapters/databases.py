"""Opens SQLite databases among the plugin's own files. SQLite reads files without going through Python."""

import functools
import os
from types import ModuleType
from typing import Any

from ..files import layer, paths
from ..mounts import mounted_path

# Where a database's header says whether it uses a write-ahead log, which a copy in memory cannot.
_JOURNAL_VERSIONS = slice(18, 20)


def adapt(sqlite3: ModuleType) -> None:
    original = sqlite3.connect

    @functools.wraps(original)
    def connect(database: Any, *arguments: Any, **options: Any) -> Any:
        path, query = os.fsdecode(database), ""
        if is_uri := options.get("uri") and path.startswith("file:"):
            from urllib.parse import unquote, urlsplit

            address = urlsplit(path)
            path, query = unquote(address.path), address.query
        own = None if path == ":memory:" or "mode=memory" in query else paths.locate(path)
        if own is None:
            return original(database, *arguments, **options)
        if layer.store is layer.mounted:
            file = mounted_path(own)
            return original(f"file:{file}?{query}" if is_uri else file, *arguments, **options)
        content = bytearray(layer.store.read(own))
        connection = original(":memory:", *arguments, **options)
        if content:
            content[_JOURNAL_VERSIONS] = b"\1\1"
            connection.deserialize(content)
        # A change would be lost without notice.
        connection.execute("PRAGMA query_only = ON")
        return connection

    vars(sqlite3)["connect"] = sqlite3.dbapi2.connect = connect
