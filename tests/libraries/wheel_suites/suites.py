"""Which of each package's tests are run, and how they are fetched."""

import io
import shutil
import subprocess
import sys
import tarfile
import tomllib
import urllib.request
import zipfile
from pathlib import Path

VERSIONS = {"numpy": "2.6.0rc1", "pydantic": "2.14.4", "pydantic-core": "2.50.5"}
TEST_TOOLS = [
    "dirty-equals==0.11",
    "hypothesis==6.140.0",
    "inline-snapshot==0.31.1",
    "jsonschema==4.26.0",
    "pytest==9.2.0",
    "pytest-mock==3.15.1",
    "pytz==2025.2",
]

# The files that lean most on native code. They keep a run to about 15 minutes.
_NUMPY_CORE = """casting_floatingpoint_errors datetime einsum errstate half indexing longdouble multiarray
    numeric print scalar_methods scalarmath scalarprint strings ufunc umath umath_complex"""
_PYDANTIC = "dataclasses datetime json main networks networks_ipaddress serialize type_adapter validators"
FILES = {
    "numpy": [
        *(f"_core/tests/test_{name}.py" for name in _NUMPY_CORE.split()),
        *(f"lib/tests/test_{name}.py" for name in ("arraysetops", "function_base", "loadtxt")),
        *(f"random/tests/test_{name}.py" for name in ("direct", "generator_mt19937", "randomstate")),
        "fft/tests/test_*.py",
        "linalg/tests/test_*.py",
    ],
    "pydantic": [*(f"test_{name}.py" for name in _PYDANTIC.split()), "types/*test_*.py"],
    "pydantic-core": ["test_*.py", "serializers/test_*.py", "validators/*test_*.py"],
}
# As in the packages' own configurations, a warning fails a test.
_CONFIGURATION = """[pytest]
filterwarnings =
  error
  ignore::pytest.PytestWarning
  ignore:the matrix subclass is not
"""


def fetch(suite: str, folder: Path) -> None:
    """Puts the suite's tests in `folder`, as a package named `tests`."""
    if (folder / "pytest.ini").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    entry = _locate(suite)
    if suite == "numpy":
        with zipfile.ZipFile(_download(entry["wheels"][0]["url"])) as wheel:
            wheel.extractall(folder / "download")
        _pack_test_extensions(folder / "download", folder)
        tests = (folder / "download/numpy").rename(folder / "tests")
        # Only the tests remain, so that NumPy itself can come only from the plugin.
        for file in [it for it in tests.rglob("*") if it.is_file()]:
            if "tests" not in file.relative_to(tests).parts and file.name != "conftest.py":
                file.unlink()
        for package in [tests, *tests.glob("*/"), *tests.glob("*/tests")]:
            (package / "__init__.py").touch()
    else:
        with tarfile.open(fileobj=_download(entry["sdist"]["url"])) as source:
            source.extractall(folder / "download", filter="data")
        next(folder.glob("download/*/tests")).rename(folder / "tests")
    shutil.rmtree(folder / "download")
    # Rewriting assertions is slow, and only pydantic's tests depend on it.
    options = "addopts = --assert=plain\n" if suite == "numpy" else ""
    (folder / "pytest.ini").write_text(_CONFIGURATION + options, encoding="utf-8")


def dependencies(numpy_folder: Path) -> list[str]:
    extensions = f"numpy-test-extensions @ {next(numpy_folder.glob('*.whl')).as_uri()}"
    return [*(f"{name}=={version}" for name, version in VERSIONS.items()), *TEST_TOOLS, extensions]


def _locate(suite: str) -> dict:
    """Returns the package's entry in a lock file, which has the addresses of its files."""
    command = [sys.executable, "-m", "uv", "pip", "compile", "-", "--quiet", "--no-deps", "--system-certs"]
    command += [
        "--format=pylock.toml",
        "--python-version=3.14",
        "--python-platform=wasm32-pyemscripten_2026_0",
    ]
    lock = subprocess.check_output(command, input=f"{suite}=={VERSIONS[suite]}", encoding="utf-8")
    return tomllib.loads(lock)["packages"][0]


def _download(url: str) -> io.BytesIO:
    with urllib.request.urlopen(url) as response:
        return io.BytesIO(response.read())


def _pack_test_extensions(unpacked: Path, folder: Path) -> None:
    """Makes a wheel of the extensions that a build leaves out, under names that it keeps."""
    name, info = "numpy_test_extensions-0", "numpy_test_extensions-0.dist-info"
    with zipfile.ZipFile(folder / f"{name}-py3-none-any.whl", "w") as wheel:
        for file in unpacked.glob("numpy/_core/*_tests.*.so"):
            wheel.write(file, f"numpy/_core/{file.name.replace('_tests.', '_tests_kept.')}")
        wheel.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: numpy-test-extensions\nVersion: 0\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "".join(f"{path},,\n" for path in wheel.namelist()))
