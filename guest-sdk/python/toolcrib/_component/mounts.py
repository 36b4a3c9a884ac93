"""Where a plugin's own files are.

`toolcrib build` mounts their folders under short names, which an operator might also give to a granted
directory. So Python sees them under `ROOT`, both in the build and in a call, and `files` serves them.
"""

ROOT = "/__plugin__"
STANDARD_LIBRARY, SDK = f"{ROOT}/python", f"{ROOT}/sdk"
PROJECT, DEPENDENCIES = f"{ROOT}/project", f"{ROOT}/packages"
# Where the build mounts each of those. None of these exists during a call.
MOUNTS = {STANDARD_LIBRARY: "/python", SDK: "/0", PROJECT: "/1", DEPENDENCIES: "/3"}
# The build's scratch folder. It is emptied when the interpreter or the dependencies change.
WORK = "/2"
# Exists only when an MCP server is built, and has the settings of that build.
SERVER_SETTINGS = f"{WORK}/server.json"


def mounted_path(path: str) -> str:
    """Returns the path under which the build's sandbox has one of the plugin's files."""
    return _move(path, MOUNTS)


def visible_path(path: str) -> str:
    """The reverse of `mounted_path`."""
    return _move(path, {mount: folder for folder, mount in MOUNTS.items()})


def display_path(file: str) -> str:
    """Removes the mount point from a path, so that the plugin's author recognises it."""
    for folder in (*MOUNTS, *MOUNTS.values()):
        if file.startswith(f"{folder}/"):
            return file[len(folder) + 1 :]
    return file


def _move(path: str, folders: dict[str, str]) -> str:
    for old, new in folders.items():
        if path == old or path.startswith(f"{old}/"):
            return new + path[len(old) :]
    return path
