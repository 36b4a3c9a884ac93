"""Where `toolcrib build` mounts its folders. None of them exists during a call."""

STANDARD_LIBRARY, SDK, PROJECT, WORK, DEPENDENCIES = "/python", "/0", "/1", "/2", "/3"


def display_path(file: str) -> str:
    """Removes the mount point from a path, so that the plugin's author recognises it."""
    for folder in (PROJECT, DEPENDENCIES, STANDARD_LIBRARY, SDK):
        file = file.removeprefix(f"{folder}/")
    return file
