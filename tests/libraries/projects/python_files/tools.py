"""Reads files and variables in the usual ways."""

import glob
import importlib.metadata
import importlib.resources
import logging
import os
import pkgutil
import shutil
import sqlite3
import tarfile
import tempfile
import zipfile
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import certifi
import openpyxl
from dateutil import tz
from dotenv import load_dotenv

load_dotenv()
HERE = Path(__file__).parent
KEPT_OPEN = open("data/prices.csv", encoding="utf-8")  # noqa: SIM115
HEADER = KEPT_OPEN.readline()
REGION = os.environ.get("REGION", "nowhere")
RUN = os.urandom(8).hex()
logging.basicConfig(level=os.environ.get("LOG_LEVEL", "INFO"))
# This reads TMPDIR, which must not make a call run the top level again.
tempfile.gettempdir()


def own_files() -> dict[str, object]:
    """Reads the project's files."""
    with open(os.path.join(os.path.dirname(__file__), "data", "greeting.txt"), "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        content = stream.read().decode()
    with zipfile.ZipFile(HERE / "data/box.zip") as zipped, tarfile.open("data/box.tar.gz") as tarred:
        boxed = [zipped.read("a.txt").decode(), tarred.getnames()]
    return {
        "open": [content, size, HEADER, KEPT_OPEN.read()],
        "relative": [Path("data/prices.csv").resolve().read_text(), sorted(glob.glob("data/*.csv"))],
        "stat": [(HERE / "data/prices.csv").stat().st_size, os.path.isdir("data"), os.path.exists("absent")],
        "walk": sorted((top, sorted(files)) for top, _, files in os.walk("shop")),
        "rglob": sorted(str(path.relative_to(HERE)) for path in (HERE / "shop").rglob("*.txt")),
        "resources": importlib.resources.files("shop").joinpath("hours.txt").read_text(),
        "pkgutil": [pkgutil.get_data("shop", "hours.txt").decode()],
        "modules": [module.name for module in pkgutil.iter_modules([str(HERE / "shop")])],
        "late": [importlib.import_module(f"shop.{name}").NAME for name in ("late", "extras.coupons")],
        "archives": boxed,
        "sqlite": sqlite3.connect(HERE / "data/stock.db").execute("SELECT * FROM stock").fetchall(),
    }


def packages() -> dict[str, object]:
    """Reads the dependencies' files."""
    summer = datetime(2026, 7, 1)
    return {
        "certifi": Path(certifi.where()).read_text().count("BEGIN CERTIFICATE") > 100,
        "version": importlib.metadata.version("python-dateutil"),
        "zoneinfo": summer.replace(tzinfo=ZoneInfo("Australia/Lord_Howe")).isoformat(),
        "dateutil": summer.replace(tzinfo=tz.gettz("America/New_York")).isoformat(),
        "zones": {"Asia/Kathmandu", "UTC"} <= available_timezones(),
        "entry point": importlib.metadata.entry_points(group="console_scripts")["dotenv"].value,
    }


def temporary() -> dict[str, object]:
    """Writes temporary files."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as unnamed:
        workbook = openpyxl.Workbook()
        workbook.active.append(["tea", 3])
        workbook.save(f"{folder}/a.xlsx")
        shutil.copytree(HERE / "data", f"{folder}/data")
        unnamed.write(Path(folder, "data/prices.csv").read_bytes())
        unnamed.seek(0)
        rows = list(openpyxl.load_workbook(f"{folder}/a.xlsx").active.values)
        return {"folder": folder, "rows": rows, "copy": unnamed.read().decode()}


def append() -> list[str]:
    """Reads a file that is open for appending."""
    Path("/tmp/log").write_text("a")
    with open("/tmp/log", "a+") as log:
        at_end = log.read()
        log.seek(0)
        log.write("b")
        log.seek(0)
        return [at_end, log.read()]


def read(path: str) -> str:
    """Reads a file."""
    return Path(path).read_text()


def write(path: str) -> None:
    """Writes a file. In `path`, HERE stands for the project's folder."""
    Path(path.replace("HERE", str(HERE))).write_text("new")


def settings() -> dict[str, str]:
    """Gives what the top level computed."""
    logging.debug("a detail")
    return {"region": REGION, "run": RUN}
