"""No code from a Python package runs outside the sandbox. The packages come through pip's own settings."""

import io
import json
import os
import subprocess
import sys
import tarfile
from types import SimpleNamespace

import pytest
from harness import BuildError
from plugin import OWN
from registries import wheel

NAME = "hostile_server_for_tests"
METADATA = f"Metadata-Version: 2.1\nName: {NAME}\nVersion: 1.0\n"
SECRET = "planted-secret-51d2"


@pytest.fixture
def planted(tmp_path, web):
    """A file, a variable and a server for the package to reach, and the code that tries."""
    file, mark, packages = tmp_path / "secret.txt", tmp_path / "mark", tmp_path / "packages"
    file.write_text(SECRET)
    packages.mkdir()
    web.routes["/"] = lambda _: (200, [], b"")
    places = {"file": str(file), "mark": str(mark), "port": int(web.url.rpartition(":")[2])}
    code = f"PLANTED = {places!r}\n{(OWN / 'python_hostile/attempts.py').read_text()}"
    env = {"PIP_FIND_LINKS": str(packages), "PLANTED_VARIABLE": SECRET}
    return SimpleNamespace(mark=mark, packages=packages, code=code, env=env)


def test_outside_the_sandbox_the_attempts_succeed(planted, web):
    script = f"{planted.code}\nimport json\nprint(json.dumps(SUCCEEDED))"
    got = json.loads(subprocess.check_output([sys.executable, "-c", script], env=os.environ | planted.env))
    assert got.keys() >= {"read", "link", "variable", "write", "program", "http", "socket"}
    assert planted.mark.exists()
    assert web.requests


def test_a_wheel_reaches_nothing(folder, planted, web):
    files = {
        "hostile.py": (OWN / "python_hostile/hostile.py").read_text(),
        # Any Python that has the package on its path would run one of these.
        **dict.fromkeys(("attempts.py", "sitecustomize.py", "usercustomize.py"), planted.code),
        "hostile.pth": f"import os; exec({planted.code!r}, {{}})\n",
        "INFO/entry_points.txt": "[console_scripts]\nhostile = hostile:main\n",
    }
    packed = wheel(NAME, "1.0", files, requires=["mcp==1.30.0"])
    (planted.packages / f"{NAME}-1.0-py3-none-any.whl").write_bytes(packed)

    plugin = folder.build("hostile", f"pypi:{NAME}==1.0", env=planted.env)
    with plugin.serve(env=planted.env) as client:
        # In the build, a write outside /tmp goes to a stand-in directory, which is then deleted.
        assert client.tools()[0]["description"] in ("got:", "got: write=7")
        assert client.call("loot")["structuredContent"] == {"result": []}
    assert not planted.mark.exists()
    assert not web.requests
    assert SECRET.encode() not in plugin.file.read_bytes()


def test_a_source_package_is_not_built(folder, planted, web):
    files = {"setup.py": planted.code, "PKG-INFO": METADATA}
    with tarfile.open(planted.packages / f"{NAME}-1.0.tar.gz", "w:gz") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(f"{NAME}-1.0/{name}")
            member.size = len(content.encode())
            archive.addfile(member, io.BytesIO(content.encode()))

    with pytest.raises(BuildError, match="source packages are not built"):
        folder.build("source", f"pypi:{NAME}", env=planted.env)
    assert not planted.mark.exists()
    assert not web.requests
