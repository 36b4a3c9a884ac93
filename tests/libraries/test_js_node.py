"""Node's modules and globals in a JavaScript plugin, and a top level that depends on the call."""

import gzip
import json
import subprocess

import pytest
from harness import BuildError

IN_NODE = """
const cases = await import("./cases.js");
console.log(JSON.stringify(await cases[process.argv[1]](process.argv[2])));
"""

NEEDY = """
import { tool } from "toolcrib";
import { seed, registry } from "./node_modules/seeded/index.js";

const token = process.env.TOKEN;
if (!token) throw new Error("no token");
if (!/^[0-9]+$/.test(process.env.PORT)) throw new Error("PORT must be a number");
registry.push(token);
let ticks = 0;
setTimeout(() => ticks++);
export const look = tool({ description: "Looks." }, async () => {
  await new Promise((resolve) => setTimeout(resolve, 1));
  return { registry, seed, ticks };
});
"""
SEEDED = {
    "node_modules/seeded/index.js": 'export * from "./registry.js"; export const seed = crypto.randomUUID();',
    "node_modules/seeded/registry.js": "export const registry = [];",
}


@pytest.fixture(scope="module")
def plugin(workshop):
    return workshop.build("js_node")


@pytest.fixture(scope="module")
def needy(workshop):
    return workshop.build("needy", {"package.json": "{}", "index.js": NEEDY, **SEEDED})


def in_node(plugin, name, text=""):
    command = ["node", "--input-type=module", "--eval", IN_NODE, name, text]
    return json.loads(subprocess.run(command, cwd=plugin.source, stdout=subprocess.PIPE, check=True).stdout)


@pytest.mark.parametrize(
    "name",
    ["buffers", "utilities", "events", "overdueTimers", "streams", "hashes", "files", "ownFiles", "packages"],
)
def test_the_answers_are_nodes(plugin, name):
    assert plugin.call("run", {"name": name}) == in_node(plugin, name)


def test_http_clients_give_nodes_answers(plugin, web):
    def echo(request):
        return 200, [], json.dumps([request.body.decode(), request.headers["Authorization"]]).encode()

    def never(_):
        web.closing.wait()
        return 200, [], b""

    cookies = [("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]
    web.routes["/moved"] = lambda _: (302, [("Location", "/gzip"), *cookies], b"moved")
    web.routes["/gzip"] = lambda _: (200, [("Content-Encoding", "gzip")], gzip.compress(b"unpacked"))
    web.routes |= {"/echo": echo, "/never": never}
    answer = plugin.call("run", {"name": "clients", "text": web.url}, web.grant)
    assert answer == in_node(plugin, "clients", web.url)


def test_a_request_that_is_not_granted_has_a_code_of_its_own(plugin, web):
    assert plugin.call("attempt", {"name": "request", "text": web.url}) == "EDENIED"
    assert not web.requests


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("socket", "net.connect is not available: a plugin has no sockets"),
        ("process", "a plugin cannot start processes"),
        ("thread", "a plugin has no threads"),
        ("cipher", "has only hashes"),
        ("ownFile", "the build did not put this file in the plugin"),
        ("timer", "uncaught exception in a callback: too late"),
    ],
)
def test_a_failure_names_its_cause(plugin, web, name, cause):
    assert cause in plugin.failure("attempt", {"name": name, "text": web.url.rpartition(":")[2]})


def test_the_temporary_directory_does_not_hide_a_grant(plugin, tmp_path):
    reading = {"name": "read", "text": "/tmp/a"}
    assert "ENOENT" in plugin.failure("attempt", reading)
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp/a").write_text("granted")
    root = f'dirs = [{{ host = {json.dumps(str(tmp_path))}, guest = "/", write = true }}]'
    assert plugin.call("attempt", reading, root) == "granted"
    assert plugin.call("run", {"name": "files"}, root) == in_node(plugin, "files")


def test_a_variable_read_at_the_top_level_has_the_calls_value(plugin):
    assert plugin.call("key") == {"KEY": "", "loads": 1}
    assert plugin.call("key", config='env = { KEY = "k" }') == {"KEY": "k", "loads": 1}
    again = plugin.call("run", {"name": "packages"}, 'env = { KEY = "k" }')
    assert again == plugin.call("run", {"name": "packages"})


def test_no_placeholder_seed_or_lost_timer_reaches_a_tool(needy):
    first, second = (needy.call("look", config='env = { TOKEN = "t", PORT = "8" }') for _ in range(2))
    assert (first["registry"], first["ticks"]) == (["t"], 1)
    assert first["seed"] != second["seed"]


def test_a_missing_variable_gives_the_authors_error_and_the_cure(needy):
    message = needy.failure("look", config='env = { PORT = "8" }')
    assert "no token" in message
    assert "set TOKEN under `env`" in message


@pytest.mark.parametrize(
    ("top_level", "cause"),
    [
        ("const site = process.env.SITE.trim();", r"definition contains a variable \(SITE\)"),
        ("const site = await new Promise((resolve) => setTimeout(resolve));", "where no timer fires"),
    ],
)
def test_a_build_says_why_it_cannot_get_the_definitions(workshop, top_level, cause):
    index = f"""import {{ tool }} from "toolcrib";
{top_level}
export const it = tool({{ description: `Searches ${{site}}.` }}, () => 1);"""
    with pytest.raises(BuildError, match=cause):
        workshop.build("undefinable", {"package.json": "{}", "index.js": index})
