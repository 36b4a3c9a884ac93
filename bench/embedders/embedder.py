"""Calls `word_count` from Python. `bench/peers/rows/bindings.rs` describes its input and output."""

import asyncio
import json
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from extism.extism import CompiledPlugin, Plugin
from mcp import Client, StdioServerParameters

from toolcrib_host import Registry

way, arguments, words, target = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3]), sys.argv[4:]


def check(answer: Any) -> None:
    if answer["words"] != words:
        raise ValueError(f"{answer} is not a count of {words} words")


def serve_rounds(call: Callable[[], Any]) -> None:
    for seconds in map(float, sys.stdin):
        started, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < seconds:
            check(call())
            calls += 1
        print(elapsed / calls, flush=True)


async def serve_async_rounds(call: Callable[[], Awaitable[Any]], read: Callable[[Any], Any]) -> None:
    for seconds in map(float, sys.stdin):
        started, calls = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - started) < seconds:
            check(read(await call()))
            calls += 1
        print(elapsed / calls, flush=True)


def through_registry() -> None:
    with Registry(dir=target[0], cache_dir="cache", data_dir="data") as registry:
        if way == "sync":
            serve_rounds(lambda: registry.call("word_count", arguments, session="bench").data)
        else:
            rounds = serve_async_rounds(
                lambda: registry.acall("word_count", arguments, session="bench"), lambda result: result.data
            )
            asyncio.run(rounds)


def through_extism() -> None:
    compiled = CompiledPlugin(Path(target[0]).read_bytes())

    def call() -> Any:
        with Plugin(compiled) as instance:
            return json.loads(instance.call("word_count", json.dumps(arguments)))

    serve_rounds(call)


async def through_mcp() -> None:
    async with Client(StdioServerParameters(command=target[0], args=target[1:])) as client:
        await serve_async_rounds(
            lambda: client.call_tool("word_count", arguments), lambda result: result.structured_content
        )


if way == "mcp":
    asyncio.run(through_mcp())
elif way == "extism":
    through_extism()
else:
    through_registry()
