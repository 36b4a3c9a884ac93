"""Runs a script in Monty or eryx. `bench/peers/rows/scripts.rs` gives the script and the value to expect."""

import sys
import time
from collections.abc import Callable

import eryx
from pydantic_monty import Monty

way, script, expected = sys.argv[1], sys.argv[2], int(sys.argv[3])


def word_count(text: str) -> dict[str, int]:
    return {"words": len(text.split())}


def serve_rounds(run: Callable[[], object]) -> None:
    for seconds in map(float, sys.stdin):
        started, runs = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < seconds:
            if (value := run()) != expected:
                raise ValueError(f"the script gave {value}, and not {expected}")
            runs += 1
        print(elapsed / runs, flush=True)


def in_monty() -> None:
    # A sync host function is Monty's quickest, and is called without `await`.
    code = script.replace("await tools.", "")
    with Monty() as pool:

        def run() -> object:
            with pool.checkout() as session:
                return session.feed_run(code, external_lookup={"word_count": word_count})

        serve_rounds(run)


def in_eryx() -> None:
    # A factory with the callback in its snapshot is eryx's quickest way to a new sandbox.
    callbacks = [{"name": "word_count", "fn": word_count, "description": "Counts."}]
    factory = eryx.SandboxFactory(callbacks=callbacks if "tools." in script else None)
    code = "result = " + script.replace("tools.", "")
    serve_rounds(lambda: factory.create_sandbox().execute(code).result)


if way == "monty":
    in_monty()
else:
    in_eryx()
