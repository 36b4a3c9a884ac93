import datetime
import tempfile
from pathlib import Path

import long_double
import numpy as np

UNSEEDED = np.random.default_rng()
# A seed as long as one that NumPy would choose.
SEEDED = np.random.default_rng(2**127 + 1)
OLD_SEEDED = np.random.RandomState(0)
OLD_UNSEEDED = np.random.RandomState(0)
OLD_UNSEEDED.seed()
OLD_UNSEEDED.normal(size=1001)


def compute() -> dict:
    """Uses each of NumPy's extensions."""
    return {
        "solve": np.linalg.solve([[3, 1], [1, 2]], [9, 8]).round(12).tolist(),
        "fft": str(np.fft.fft([1, 2, 3, 4]).round(12) + 0),
        "unique": sorted(np.unique(np.array(["b", "a", "b"]), sorted=False).tolist()),
        "normal": np.random.default_rng(1).normal(),
        "days": int(np.busday_count("2024-02-01", "2024-03-01")),
        "today": str(np.datetime64("today")) == str(datetime.date.today()),
        "third": str(np.longdouble("1") / 3),
    }


def misbehave() -> list:
    """Does what the build warns of."""
    with np.errstate(all="raise"):
        return [np.array([2**30]) * 2, np.array([2**30], np.int64) * 2, str(np.array([1.0, 0.0]) / 0)]


def save_and_load() -> list:
    """NumPy's C code reads and writes the files' descriptors."""
    np.save("/tmp/a.npy", np.arange(3))
    with tempfile.TemporaryFile() as file:
        np.save(file, [1.5])
        np.save(file, [2.5])
        file.seek(0)
        both = [np.load(file), np.load(file)]
    return [np.load("/tmp/a.npy"), *both, np.fromfile(Path(__file__).with_name("numbers.txt"), sep=",")]


def invert(matrix: list[list[float]]) -> list:
    """NumPy learns of a singular matrix from a flag that two of its extensions share."""
    return np.linalg.inv(matrix).tolist()


def check_long_double(pairs: int) -> dict:
    """Counts the checks, and lists the first wrong answers."""
    with np.errstate(all="ignore"):
        checks = list(long_double.checks(pairs))
    return {"count": len(checks), "wrong": [str(it) for it in checks if it[1] != it[2]][:5]}


def draw() -> dict:
    """Draws from generators that were made at the top level."""
    unseeded = [np.random.rand(), UNSEEDED.random(), UNSEEDED.spawn(1)[0].random(), OLD_UNSEEDED.normal()]
    return {"unseeded": unseeded, "seeded": [SEEDED.random(), OLD_SEEDED.rand()]}
