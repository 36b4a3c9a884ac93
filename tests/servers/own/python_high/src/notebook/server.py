import argparse
import asyncio
import contextlib
import os
import random
import socket
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import httpx2
import urllib3
from cryptography.hazmat.primitives import hashes
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import SamplingMessage, TextContent, ToolAnnotations
from pydantic import BaseModel

try:
    from cryptography.hazmat.primitives.constant_time import bytes_eq
    from cryptography.hazmat.primitives.hmac import HMAC
except ImportError:
    bytes_eq = HMAC = None

KEY = os.environ["NOTEBOOK_API_KEY"]
GREETING = os.environ.get("GREETING", "hello")
STARTED = os.urandom(8).hex()

parser = argparse.ArgumentParser()
parser.add_argument("--owner")
parser.add_argument("folder", type=Path)
arguments = parser.parse_args()
dice = random.Random()
remembered = []
word_cache = {}
cleanups = []


@contextlib.asynccontextmanager
async def lifespan(_server):
    try:
        yield
    finally:
        cleanups.append("lifespan")


@contextlib.contextmanager
def opened():
    try:
        yield
    finally:
        cleanups.append("with")


server = MCPServer("notebook", instructions="Keep notes short.", lifespan=lifespan)


class Count(BaseModel):
    words: int


@server.tool(title="Count words", annotations=ToolAnnotations(read_only_hint=True))
def count(text: str) -> Count:
    """Counts words."""
    print("stray output")
    word_cache[text] = len(text.split())
    return Count(words=word_cache[text])


@server.tool()
def about() -> dict[str, object]:
    return {
        "version": version("notebook"),
        "owner": arguments.owner,
        "greeting": GREETING,
        "home": str(Path.home()),
        "started": STARTED,
        "roll": dice.random(),
        "cleanups": cleanups,
        "exception": repr(sys.exception()),
        "has_fallback": HMAC is None,
    }


@server.tool()
def picture() -> Image:
    return Image(data=b"\x89PNG", format="png")


@server.tool()
def fail() -> str:
    raise ToolError("no such note")


@server.tool()
async def work(ctx: Context) -> str:
    for step in (1, 2):
        await asyncio.sleep(0.001)
        await ctx.report_progress(step, 2, f"step {step}")
    return "done"


@server.tool()
async def get(url: str) -> str:
    async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {KEY}"}) as client:
        return f"{(await client.get(url)).text} with {KEY}"


@server.tool()
async def get_by_address(host: str) -> str:
    try:
        return await get(f"http://{socket.gethostbyname(host)}/")
    except httpx2.ConnectError as error:
        raise ToolError(str(error)) from None


class CheckedConnection(urllib3.connection.HTTPConnection):
    def _new_conn(self):
        address = socket.gethostbyname(self.host)
        if address != "127.0.0.1":
            raise ToolError(f"{address} is not allowed")
        return socket.create_connection((address, self.port))


@server.tool()
def get_checked(host: str, port: int) -> int:
    connection = CheckedConnection(host, port)
    connection.request("GET", "/")
    return connection.getresponse().status


@server.tool()
def remember(text: str) -> int:
    remembered.append(text)
    return len(remembered)


@server.tool()
def append(text: str, path: str = "notes.txt") -> str:
    file = arguments.folder / path
    with file.open("a") as stream:
        stream.write(text)
    return file.read_text()


@server.tool()
def append_beside_code(text: str) -> str:
    return append(text, str(Path(__file__).with_name("notes.txt")))


@server.tool()
def region() -> str:
    return os.environ["NOTEBOOK_REGION"]


@server.tool()
def run_program() -> str:
    try:
        return subprocess.check_output(["echo"], text=True)
    except OSError:
        raise ToolError("something went wrong") from None


@server.tool()
def connect(port: int) -> str:
    with socket.create_connection(("127.0.0.1", port)):
        return "connected"


@server.tool()
def digest() -> str:
    return hashes.Hash(hashes.SHA256()).finalize().hex()


@server.tool()
async def sample(ctx: Context) -> str:
    question = SamplingMessage(role="user", content=TextContent(type="text", text="Why?"))
    return str(await ctx.session.create_message([question], max_tokens=1))


def main():
    if not arguments.folder.is_dir():
        parser.error(f"{arguments.folder} is not a directory")
    try:
        with opened():
            server.run()
    finally:
        cleanups.append("finally")
