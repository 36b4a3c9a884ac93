"""Unloads modules, so that importing them runs their top level again."""

import sys
from collections.abc import Collection

from .. import bytecode
from ..late_imports import module_files
from ..mounts import DEPENDENCIES, PROJECT


def of_project() -> list[str]:
    """A native module is left out, since it can be initialised only once."""
    return [
        name
        for name, file in module_files().items()
        if file.startswith(f"{PROJECT}/") and not file.endswith(".so")
    ]


def affected_by(packages: Collection[str]) -> dict[str, set[str] | None]:
    """For each dependency's package, returns it and the packages that import it, directly or not.

    The value is None if one of those cannot be imported again.
    """
    if not packages:
        return {}
    files = module_files()
    libraries = {name for name, file in files.items() if file.startswith(f"{DEPENDENCIES}/")}
    importers: dict[str, set[str]] = {}
    for importer, names in bytecode.names_used.items():
        for name in names & libraries:
            importers.setdefault(name.partition(".")[0], set()).add(importer)
    # The SDK would keep the old classes of a package that it imports.
    fixed = {name for name, users in importers.items() if "toolcrib" in users}
    fixed.update(name.partition(".")[0] for name, file in files.items() if file.endswith(".so"))

    def closure(package: str) -> set[str] | None:
        affected, remaining = set(), [package]
        while remaining:
            name = remaining.pop()
            if name in libraries and name not in affected:
                affected.add(name)
                remaining += importers.get(name, ())
        return affected if fixed.isdisjoint(affected) else None

    return {package: closure(package) for package in packages}


def unload(project: Collection[str], packages: Collection[str] = ()) -> None:
    for name in project:
        sys.modules.pop(name, None)
    if packages:
        for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
            del sys.modules[name]
    if "logging" in sys.modules:
        _reset_logging()


def _reset_logging() -> None:
    """Otherwise `basicConfig` would do nothing the second time, and `addHandler` would double each line."""
    logging = sys.modules["logging"]
    logging.root.handlers.clear()
    logging.root.setLevel(logging.WARNING)
    for name, logger in logging.root.manager.loggerDict.items():
        if isinstance(logger, logging.Logger) and name.partition(".")[0] not in sys.modules:
            logger.handlers.clear()
