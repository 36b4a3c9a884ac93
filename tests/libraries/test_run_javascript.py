"""The standard plugin `run_javascript`, built with two more packages, beside tools for it to call."""

import base64
import json
import shutil
import threading

import pytest
from harness import REPOSITORY, first_block

PACKAGES = {
    "greet/package.json": '{"name": "greet", "version": "1.0.0"}',
    "greet/index.js": "module.exports = (name) => `hello ${name}`;",
    "units/package.json": '{"name": "units", "version": "1.0.0", "type": "module"}',
    "units/index.js": 'export const inch = 2.54; export default "metric";',
}

CALLED = r"""
import { Output, ToolError, tool } from "toolcrib";

const object = (properties, required = []) => ({ type: "object", properties, required });
const text = object({ text: { type: "string", description: "Any text." } }, ["text"]);

export const word_count = tool(
  { description: "Counts words.", input: text, output: object({ words: { type: "integer" } }, ["words"]) },
  ({ text }) => ({ words: text.split(" ").length }),
);
export const shout = tool({ name: "shout-it", description: "Shouts.", input: text }, ({ text }) =>
  text.toUpperCase(),
);
export const refuse = tool({ description: "Fails." }, () => {
  throw new ToolError("no", { data: { code: 7 } });
});
export const get = tool({ description: "Fetches.", input: text }, async ({ text }) =>
  (await fetch(text)).text(),
);
export const draw = tool({ description: "Draws." }, () =>
  new Output({ message: "drawn", attachments: [{ mimeType: "image/png", bytes: Uint8Array.of(1) }] }),
);
export const copy_bytes = tool({ description: "Copies stored bytes." }, (_, { state: { plugin } }) => {
  plugin.setBytes("a", Uint8Array.of(1, 2));
  plugin.setBytes("b", plugin.getBytes("a"));
  return [...plugin.getBytes("b")];
});
export const big_id = tool({ description: "Gives an id." }, () => ({ id: JSON.rawJSON("9007199254740993") }));

const ref = (name) => ({ $ref: `#/$defs/${name}` });
// Each level refers ten times to the next, so in full this has ten thousand parts.
const level = (n) => object(Object.fromEntries([..."abcdefghij"].map((key) => [key, ref(n + 1)])));
export const awkward = tool(
  {
    name: "new",
    description: 'Ends */ a "comment"\nearly.',
    input: {
      ...object({ "a b": { enum: ["x'", null] }, tree: ref("tree"), wide: ref(0) }),
      $defs: { ...[0, 1, 2, 3].map(level), 4: {}, tree: { type: "array", items: ref("tree") } },
    },
  },
  () => "",
);
"""

ALL = 'calls = ["*"]\n'


@pytest.fixture(scope="module")
def plugin(workshop):
    project = workshop.project("javascript", PACKAGES)
    ignored = shutil.ignore_patterns("node_modules", ".toolcrib")
    shutil.copytree(REPOSITORY / "plugins/javascript", project.source, ignore=ignored, dirs_exist_ok=True)
    manifest = json.loads((project.source / "package.json").read_text())
    manifest["dependencies"] |= {"greet": "file:greet", "units": "file:units"}
    (project.source / "package.json").write_text(json.dumps(manifest))
    listed = project.source / "packages.js"
    lines = 'greet: require("greet"), units: require("units"),'
    listed.write_text(listed.read_text().replace('// dayjs: require("dayjs"),', lines))

    called = workshop.build("called", {"package.json": "{}", "index.js": CALLED})
    project.build()
    shutil.copy(called.home / "plugins/called.wasm", project.home / "plugins")
    return project


@pytest.fixture
def run(plugin):
    def run(code, config=ALL, session=None):
        flags = ["--session", session] if session else []
        done = plugin.run(
            "call", "--json", *flags, "run_javascript", json.dumps({"code": code}), config=config
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    return run


def data(answer):
    assert "data" in answer and answer["status"] == "success", answer
    return answer["data"]


def error(answer):
    assert answer["status"] == "error", answer
    return answer["error"]["message"].removeprefix("run_javascript: ")


def reaching(web):
    return f"{ALL}{web.grant}[plugins.called]\n{web.grant}"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("const a = 1\na + 1 // the sum", 2),
        ("if (true) return 3\n4", 3),
        ("const a = 1, b = 2\n{ a, b, c: { d: /}/.source } };", {"a": 1, "b": 2, "c": {"d": "}"}}),
        ("try { await tools.refuse() } catch (e) { { kind: e.kind } }", {"kind": "tool-error"}),
        ("{ const a = 5; a }", 5),
        ("main()\nasync function main() { return 6 }", 6),
        ("\ufeff```js\r\n    const a = `x`;\r\n    a\r\n```\r\n", "x"),
        ("#!/usr/bin/env node\nexport const a = 7\nexport default { a }", {"a": 7}),
        ("const tools = 1, saved = 2, fetch = 3; tools + saved + fetch", 6),
        ("['a', 'b c'].map((text) => tools.word_count({ text }))", [{"words": 1}, {"words": 2}]),
        ("/\\p{L}+/u.exec('1 né')[0] + (1234.5).toLocaleString() + 'a'.localeCompare('B')", "né1,234.5-1"),
        (
            """import path, {\n join as j } from "node:path"; import * as os from "os";
            [path.sep, j("a", "b"), os.EOL, (await import("fs")).existsSync("/no"),
            require("buffer").Buffer === Buffer]""",
            ["/", "a/b", "\n", False, True],
        ),
    ],
)
def test_scripts_as_models_write_them(run, code, expected):
    assert data(run(code)) == expected


def test_a_trivial_script_is_cheap_and_needs_no_grant(run):
    answer = run("1 + 1", config="")
    assert data(answer) == 2
    assert answer["usage"]["fuel"] < 10_000_000
    ungranted = run(
        "[Object.keys(tools), await tools.draw().catch((e) => e.kind), searchTools('draw')]", config=""
    )
    assert data(ungranted) == [[], "not-allowed", "// This script can call no tools."]


def test_values_become_json_or_are_shown(run):
    code = """[new Map([["a", new Set([1])]]), new Map([[1, 1], ["1", 2]]), new Date(0),
        2n ** 63n + 1n, 2n ** 70n,
        Uint8Array.of(1), new (class { x = 1 })(), "\\ud800", JSON.parse('{"__proto__": 1}')]"""
    assert data(run(code)) == [
        *({"a": [1]}, [[1, 1], ["1", 2]], "1970-01-01T00:00:00.000Z", 2**63 + 1, str(2**70)),
        *([1], {"x": 1}, "\ufffd", {"__proto__": 1}),
    ]
    shown = run(
        "console.log('%d apples', 2, { a: [undefined] }); process.stdout.write('x'); ({ mean: 0 / 0 })"
    )
    assert (shown["message"], "data" in shown) == ("2 apples { a: [ undefined ] }\nx\n{ mean: NaN }", False)
    assert "[Circular *1]" in run("const a = {}; a.a = a; a")["message"]
    assert run("let a; a = 1")["message"] == "The script ran, with no result and nothing printed."


def test_printed_text_is_limited(run):
    kept, note = run("for (let i = 0; i < 3; i++) process.stdout.write('é'.repeat(2 ** 21))")[
        "message"
    ].split("\n")
    assert (len(kept), note) == (
        2**21,
        f"[Printed text is limited to 4 MiB: {2**22} more characters were dropped.]",
    )


def test_tools_return_data_or_text_and_throw_with_a_kind(run):
    code = """const caught = (e) => [e instanceof ToolError, e.kind, e.message, e.data];
        [await tools.word_count({ text: "a b" }), await tools["shout-it"]({ text: "a" }),
        await tools.refuse().catch(caught), await tools.word_cuont().catch((e) => e.kind),
        await tools.big_id(), "draw" in tools,
        Object.keys(await tools).includes("shout-it")]"""
    assert data(run(code)) == [
        *({"words": 2}, "A", [True, "tool-error", "refuse: no", {"code": 7}]),
        *("unknown-tool", {"id": 2**53 + 1}, True, True),
    ]
    settled = run("const all = await Promise.allSettled([tools.refuse()]); console.log(all); all[0].reason")
    assert data(settled) == {
        "name": "ToolError",
        "message": "refuse: no",
        "kind": "tool-error",
        "data": {"code": 7},
    }
    assert settled["message"] == "[ { status: 'rejected', reason: ToolError (tool-error): refuse: no } ]"
    assert "takes one object of named arguments" in error(run("tools.word_count('a b')"))


def test_calls_and_a_request_run_at_once(run, web):
    everyone = threading.Barrier(4, timeout=10)
    web.routes["/meet"] = lambda _: (200, [], str(everyone.wait()).encode())
    code = f"""const text = "{web.url}/meet";
        const later = async () => {{ await tools.draw(); return tools.get({{ text }}) }};
        Promise.all([tools.get({{ text }}), tools.get({{ text }}), later(),
            fetch(text).then((r) => r.text())])"""
    assert sorted(data(run(code, reaching(web)))) == ["0", "1", "2", "3"]


def test_timers_and_requests_finish_while_a_call_is_outstanding(run, web):
    web.routes["/never"] = lambda _: web.closing.wait() and None
    web.routes["/now"] = lambda _: (200, [], b"now")
    code = f"""const slow = tools.get({{ text: "{web.url}/never" }});
        const signal = AbortSignal.timeout(30);
        await new Promise((resolve) => signal.addEventListener("abort", resolve));
        await require("timers/promises").setTimeout(30);
        Promise.race([slow, fetch("{web.url}/now").then((r) => r.text())])"""
    answer = run(code, reaching(web))
    assert data(answer) == "now"
    assert answer["message"] == "[Tool calls that were not awaited, and may not have finished: 1.]"


def test_a_script_with_no_result_finishes_its_callbacks(run):
    code = """["a b"].forEach(async (text) => console.log(await tools.word_count({ text })));
        [1].forEach(() => tools.refuse());
        setInterval(() => {}, 10); setTimeout(() => console.log("late"), 20)"""
    *lines, note = run(code)["message"].split("\n")
    assert sorted(lines) == ["late", "{ words: 2 }"]
    assert note == "[Tool calls that failed after the last line: 1. The first: refuse: no]"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (
            "```js\nconsole.log('hi')\nfunction f() {\n  throw new RangeError('far')\n}\nf()\n```",
            "RangeError: far\n  line 4: throw new RangeError('far')\n  line 6: f()\n"
            "Printed before the error:\nhi",
        ),
        ("1\nlet a = ;", "SyntaxError: Unexpected token at column 9\n  line 2: let a = ;"),
        ("1;\n/(/", "SyntaxError: unterminated parenthetical\n  line 2: /(/"),
        ("1\nthrow { a: 1 }", "Uncaught { a: 1 }\n  line 2: throw { a: 1 }"),
        ("const f = () => f()\nf()", "InternalError: too much recursion\n  line 1: const f = () => f()"),
        ("1\nsetTimeout(() => x)", "ReferenceError: x is not defined\n  line 2: setTimeout(() => x)"),
        (
            "async function main() { await 1\nx }\nmain()\nlet a",
            "ReferenceError: x is not defined\n  line 2: x }\n  line 3: main()",
        ),
        ("1\nprocess.exit(3)", "Error: the script exited with code 3\n  line 2: process.exit(3)"),
        (
            "await new Promise(() => {})",
            "Error: the script awaits a promise that can never settle: "
            "no tool call, request or timer is pending",
        ),
    ],
)
def test_an_error_names_the_scripts_own_lines(run, code, expected):
    assert error(run(code)) == expected


def test_a_failed_call_names_its_line_and_the_earlier_calls(run):
    message = error(run("await tools.draw()\nawait Promise.all([\n  tools.refuse(),\n])"))
    assert message.startswith("ToolError (tool-error): refuse: no\n  line 3: tools.refuse(),\n")
    assert "draw" in message


def test_an_exit_cannot_be_caught(run):
    answer = run("console.log('a'); try { process.exit() } catch { console.log('b') }")
    assert (answer["status"], answer["message"]) == ("success", "a")


def test_a_script_is_under_the_calls_limits(run):
    spin = run("for (;;);", config="limits = { fuel = 100_000_000 }")
    hog = run("const all = []; for (;;) all.push(new Uint8Array(1 << 24))")
    assert "fuel" in error(spin)
    assert "memory" in error(hog) and hog["error"]["kind"] != "tool-error"


def test_saved_values_last_for_a_session(run):
    run("saved.a = [2n ** 60n + 1n]; saved.gone = 1", session="one")
    run("saved.a.push(2); delete saved.gone", session="one")
    assert "oops" in error(run("saved.a.push(3); throw new Error('oops')", session="one"))
    refused = error(run("saved.a.push(new Set())", session="one"))
    assert refused == 'TypeError: saved["a"][2] is not a JSON value: it is an instance of Set'
    assert data(run("saved", session="one")) == {"a": [2**60 + 1, 2]}
    assert data(run("saved", session="two")) == {}
    assert "this call has no session\n  line 1: saved.a" in error(run("saved.a"))


def test_attachments_come_back_up_to_the_limit(run):
    answer = run(
        "await tools.draw(); await tools.draw();for (let i = 0; i < 63; i++) attach('é', 'text/csv', 'a.csv')"
    )
    first, *_, last = answer["attachments"]
    assert (base64.b64decode(first["data"]).decode(), first["metadata"]) == ("é", {"name": "a.csv"})
    assert (last["mime_type"], len(answer["attachments"])) == ("image/png", 64)
    assert answer["message"] == "[A result can have 64 attachments: 1 more were left out.]"


def test_tools_are_described_as_typescript(run):
    found, unknown, awkward = data(
        run("[searchTools('count words', 1), describeTool('count'), describeTool('new')]")
    )
    assert found.split("\n") == [
        "declare const tools: {",
        "  /** Counts words. */",
        "  word_count(args: {",
        "    /** Any text. */",
        "    text: string;",
        "  }): Promise<{",
        "    words: number;",
        "  }>;",
        "};",
    ]
    assert '// There is no tool "count". Similar: word_count.' in unknown
    assert '/** Ends *\\/ a "comment" early. */\n  "new"(args?: {\n    "a b"?: "x\'" | null;' in awkward
    assert "tree?: unknown /* recursive */[];" in awkward
    assert "more properties are left out" in awkward and len(awkward) < 20_000


def test_an_operators_packages_can_be_loaded_and_are_named(plugin, run):
    code = """import greet from "greet"; import system, { inch } from "units";
        [greet("a"), require("greet")("b"), system, inch]"""
    assert data(run(code)) == ["hello a", "hello b", "metric", 2.54]
    assert "Packages: greet, units." in plugin.run("list", "--format", "json").stdout
    missing = error(run("1\nimport _ from 'lodash'"))
    assert "the modules are: greet, units, assert" in missing and missing.endswith(
        "line 2: import _ from 'lodash'"
    )


def test_files_and_requests_follow_the_plugins_grants(run, web, tmp_path):
    (tmp_path / "a.txt").write_text("granted")
    read = "require('fs').readFileSync('/data/a.txt', 'utf8')"
    assert data(run(read, f'dirs = [{{ host = "{tmp_path}", guest = "/data" }}]')) == "granted"
    assert f"line 1: {read}" in error(run(read))
    assert "line 2: await fetch" in error(run(f"1\nawait fetch('{web.url}')"))
    assert web.requests == []


def test_stored_bytes_can_be_stored_again(run):
    assert data(run("await tools.copy_bytes()")) == [1, 2]


@pytest.mark.parametrize("page", ["docs/scripts.md", "plugins/javascript/README.md"])
def test_the_manuals_script_runs(run, page):
    assert data(run(first_block(page, "js"))) == 3


def test_a_missing_await_gets_a_hint(run):
    assert "Is an `await` missing?" in run('tools.word_count({ text: "a b" }).words')["message"]
