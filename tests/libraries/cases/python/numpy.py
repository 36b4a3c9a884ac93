import numpy as np


def run() -> dict:
    """Least squares, eigenvalues, an FFT, statistics, dates and seeded random numbers."""
    random = np.random.default_rng(42)
    x = np.linspace(0, 10, 256)
    y = 3 * x + 2 + np.sin(2 * np.pi * x) + random.normal(0, 0.1, x.size)
    line = np.polyfit(x, y, 1)
    samples = random.uniform(size=(50, 4))
    results = {
        "line": line,
        "spectrum": np.abs(np.fft.rfft(y - np.polyval(line, x)))[:12],
        "eigenvalues": np.linalg.eigvalsh(np.cov(samples.T)),
        "percentiles": np.percentile(y, [5, 50, 95]),
        "histogram": np.histogram(samples, bins=5)[0],
    }
    # The last bits depend on the processor's instructions.
    return {name: values.round(8).tolist() for name, values in results.items()} | {
        "workdays": int(np.busday_count("2024-01-01", "2024-07-01")),
        "printed": str(np.arange(12).reshape(3, 4) @ np.ones((4, 2))),
    }
