"""Real plugins in a scratch folder, and the code blocks of the manual."""

import ast
import asyncio
import inspect
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
GUESTS = REPOSITORY / "target/guests/wasm32-wasip2/release"
CACHE = REPOSITORY / "target/tmp/cache"
# Under these limits `spin` ends only if it is stopped, and until then no other call can run.
ENDLESS = {"limits": {"fuel": 10**18, "timeout": "1h", "concurrency": 1}}


def install(folder, *plugins):
    """Puts plugins in `folder`/plugins, each in one step."""
    (folder / "plugins").mkdir(exist_ok=True)
    for name in plugins:
        shutil.copy(GUESTS / f"{name}.wasm", folder / "next")
        os.replace(folder / "next", folder / f"plugins/{name}.wasm")


def settings(folder, *plugins, **others):
    install(folder, *plugins)
    return {"dir": folder / "plugins", "cache_dir": CACHE, "data_dir": folder / "data", **others}


def registry_in(folder, *plugins, **others):
    # Imported here, because the tests of an emulated command run without the binding.
    from toolcrib_host import Registry

    return Registry(**settings(folder, *plugins, **others))


def start_program(folder, source, *plugins):
    """Runs a script in `folder`, in which `SETTINGS` opens these plugins."""
    install(folder, *plugins)
    prelude = f"SETTINGS = dict(dir='plugins', cache_dir={str(CACHE)!r}, data_dir='data')\n"
    (folder / "program.py").write_text(prelude + textwrap.dedent(source))
    command = [sys.executable, "-X", "dev", "-W", "ignore::DeprecationWarning", "program.py"]
    return subprocess.Popen(command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def run_program(folder, source, *plugins):
    """Returns what the script printed, and requires a clean exit."""
    with start_program(folder, source, *plugins) as program:
        output, errors = program.communicate()
    assert (program.returncode, errors) == (0, ""), errors
    return output


def examples(page, heading=""):
    """The Python blocks of a page of the manual, or of its section with this heading."""
    text = (REPOSITORY / "docs" / page).read_text()
    section = text.split(f"# {heading}\n", 1)[1].split("\n#", 1)[0] if heading else text
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


def run_example(source, names):
    """Runs a block with `names` as its globals. It may use `await`."""
    outcome = eval(compile(source, "example", "exec", flags=ast.PyCF_ALLOW_TOP_LEVEL_AWAIT), names)
    if inspect.iscoroutine(outcome):
        asyncio.run(outcome)
