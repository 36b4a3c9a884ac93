"""Points `zoneinfo` at the files of the `tzdata` package, which every plugin has."""

from types import ModuleType

from ..mounts import DEPENDENCIES


def adapt(zoneinfo: ModuleType) -> None:
    # It would find them by itself, but only after compiling `importlib.resources` in every call.
    zoneinfo.reset_tzpath([*zoneinfo.TZPATH, f"{DEPENDENCIES}/tzdata/zoneinfo"])
