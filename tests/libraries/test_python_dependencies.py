"""How a Python project's dependencies are chosen. pip's settings name the packages, made here."""

import tarfile
import zipfile

import pytest
from harness import BuildError

PURE = "py3-none-any"
LINUX = "cp314-cp314-manylinux_2_17_x86_64"
NATIVE = ".cpython-314-x86_64-linux-gnu.so"

TOOLS = '''
import importlib

def value(module: str) -> str:
    """Imports a module, and returns its value."""
    return importlib.import_module(module).VALUE

def from_import() -> None:
    """Python replaces some errors of this form of import with its own."""
    from escaper import _fast
'''
WITH_FALLBACK = """
try:
    from ._fast import VALUE
except ImportError:
    VALUE = "fallback"
"""


def metadata(name, version, requires):
    lines = ["Metadata-Version: 2.2", f"Name: {name}", f"Version: {version}"]
    return "\n".join([*lines, *(f"Requires-Dist: {it}" for it in requires), ""])


def wheel(folder, name, version, tag=PURE, requires=(), files=None):
    info = f"{name}-{version}.dist-info"
    files = {f"{name}/__init__.py": f"VALUE = {version!r}", **(files or {})}
    files[f"{info}/METADATA"] = metadata(name, version, requires)
    files[f"{info}/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)


@pytest.fixture(scope="module")
def registry(workshop, tmp_path_factory):
    # The build's own programs come from the real registry, so a first build installs them.
    workshop.build("no_dependencies", {"tools.py": TOOLS})
    folder = tmp_path_factory.mktemp("registry")

    wheel(folder, "templates", "1.0", requires=["escaper", "for_linux; sys_platform == 'linux'"])
    files = {"escaper/__init__.py": WITH_FALLBACK, f"escaper/_fast{NATIVE}": "ELF"}
    wheel(folder, "escaper", "1.0", LINUX, files=files)
    wheel(folder, "escaper", "1.0", "cp312-cp312-pyemscripten_2024_0_wasm32")
    wheel(folder, "for_new_python", "1.0")
    wheel(folder, "models", "1.0")
    wheel(folder, "models", "2.0", LINUX)
    wheel(folder, "client", "1.0")
    wheel(folder, "client", "2.0", requires=["source_only"])

    source = tmp_path_factory.mktemp("source")
    (source / "PKG-INFO").write_text(metadata("source_only", "1.0", []))
    (source / "setup.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    with tarfile.open(folder / "source_only-1.0.tar.gz", "w:gz") as archive:
        archive.add(source, "source_only-1.0")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_NO_INDEX", "1")
        patch.setenv("PIP_FIND_LINKS", str(folder))
        yield folder


def build(workshop, name, dependencies):
    manifest = f"[project]\nname = {name!r}\nversion = '1'\ndependencies = {dependencies!r}\n"
    return workshop.build(name, {"tools.py": TOOLS, "pyproject.toml": manifest})


@pytest.fixture(scope="module")
def project(workshop, registry):
    return build(
        workshop, "resolved", ["templates", "models", "client", 'for_new_python; python_version > "3.13"']
    )


def test_a_package_without_a_wasm_wheel_runs_on_its_fallback_and_the_build_says_so(project):
    cause = "escaper 1.0 (needed by templates) has no WebAssembly wheel"
    assert cause in project.build_log
    assert project.call("value", {"module": "escaper"}) == "fallback"
    assert f"escaper._fast is native code, and {cause}" in project.failure(
        "value", {"module": "escaper._fast"}
    )
    assert cause in project.failure("from_import")


def test_markers_are_about_the_plugins_python_and_platform(project):
    # `for_linux` does not exist, so the build would have failed on it.
    assert project.call("value", {"module": "for_new_python"}) == "1.0"


def test_native_code_does_not_make_an_old_version_the_choice(project):
    assert project.call("value", {"module": "models"}) == "2.0"


def test_the_build_says_when_it_goes_back_a_major_version(project):
    assert "using client 1.0, not 2.0" in project.build_log


@pytest.mark.parametrize(
    ("wanted", "named"),
    [("client>=2", ["source-only", "client", "source packages are not built"]), ("tempaltes", ["tempaltes"])],
)
def test_a_failure_names_the_package_and_who_needs_it(workshop, registry, wanted, named):
    with pytest.raises(BuildError) as raised:
        build(workshop, "unresolved", [wanted])
    assert [words for words in named if words not in str(raised.value)] == [], raised.value
    assert not (registry / "ran").exists()
