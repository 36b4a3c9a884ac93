import io

import pandas as pd


def run() -> dict:
    """Reads CSV, and groups and pivots it."""
    lines = [f"2024-{n % 3 + 1:02}-{n % 27 + 1:02},{'NESW'[n % 4]},{n * 7 % 50}" for n in range(100)]
    sales = pd.read_csv(io.StringIO("\n".join(["day,region,amount", *lines])), parse_dates=["day"])
    pivot = sales.pivot_table("amount", index=sales.day.dt.month, columns="region", aggfunc="sum")
    return {"means": sales.groupby("region").amount.mean().to_dict(), "pivot": pivot.to_csv()}
