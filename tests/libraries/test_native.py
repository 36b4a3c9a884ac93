"""pydantic and NumPy run from their makers' Emscripten wheels.

All the tests share one project, because each set of native packages needs an interpreter of its own.
"""

import json

import pytest

BOOK = {"kind": "book", "unitPrice": "1.50", "page": "https://a.test/b"}
ORDER = {"due": "2024-01-02", "lines": [{"kind": "box", "contents": [{"kind": "box", "contents": [BOOK]}]}]}
PAYMENT = {
    "id": "12345678123456781234567812345678",
    "placed": "2024-02-29T12:00:00+01:00",
    "price": "19.90",
    "code": "AB12",
    "shop": "https://bücher.example",
    "wait": 90,
}


@pytest.fixture(scope="module")
def plugin(workshop):
    return workshop.build("native")


def test_a_model_is_an_argument_and_a_result_and_field_gives_the_default(plugin):
    assert plugin.call("place", {"order": ORDER}) == {"order": ORDER, "copies": 3, "year": 2024}


def test_the_host_enforces_a_bound_from_field(plugin):
    error = plugin.answer("place", {"order": ORDER, "copies": -5})["error"]
    assert error["kind"] == "invalid-arguments"
    assert "copies" in error["message"]


def test_a_validators_error_is_one_line_that_names_the_field(plugin):
    message = plugin.failure("place", {"order": ORDER | {"due": "2024-01-06"}})
    assert message == "place: invalid arguments: `order`: `due`: it is on a weekend"


def test_a_validation_error_inside_a_tool_is_one_line(plugin):
    message = plugin.failure("parse", {"text": '{"kind": "book"}'})
    assert message == "parse: invalid Book: `unitPrice`: Field required"


def test_pydantic_validates_and_serialises(plugin):
    assert plugin.call("validate", {"text": json.dumps(PAYMENT)}) == PAYMENT | {
        "id": "12345678-1234-5678-1234-567812345678",
        "shop": "https://xn--bcher-kva.example/",
        "wait": "PT1M30S",
    }


def test_pydantic_reports_errors_and_reads_the_clock(plugin):
    payment = PAYMENT | {"placed": "2999-01-01T00:00:00Z", "price": 0, "code": "ab"}
    assert plugin.call("validate", {"text": json.dumps(payment)}) == {
        "placed": "datetime_past",
        "price": "greater_than",
        "code": "string_pattern_mismatch",
    }


def test_numpy_gives_the_known_answers(plugin):
    assert plugin.call("compute") == {
        "solve": [2, 3],
        "fft": "[10.+0.j -2.+2.j -2.+0.j -2.-2.j]",
        "unique": ["a", "b"],
        "normal": 0.345584192064786,
        "days": 21,
        "today": True,
        "third": "0." + "3" * 34,
    }


def test_the_build_says_how_numpy_differs(plugin):
    assert plugin.call("misbehave") == [[-(2**31)], [2**31], "[inf nan]"]
    assert "NumPy's default integer has 32 bits" in plugin.build_log


def test_numpy_saves_and_loads_files(plugin):
    assert plugin.call("save_and_load") == [[0, 1, 2], [1.5], [2.5], [4, 5]]


def test_numpy_notices_a_singular_matrix(plugin):
    assert "Singular matrix" in plugin.failure("invert", {"matrix": [[1, 2], [2, 4]]})


def test_long_double_arithmetic_is_exact(plugin):
    answer = plugin.call("check_long_double", {"pairs": 150})
    assert answer["wrong"] == []
    assert answer["count"] > 3000


def test_only_unseeded_generators_differ_between_calls(plugin):
    first, second = plugin.call("draw"), plugin.call("draw")
    assert len({*first["unseeded"], *second["unseeded"]}) == 8
    assert first["seeded"] == second["seeded"]
    assert first["seeded"][1] == 0.5488135039273248


def test_a_panic_ends_the_call_with_its_cause(plugin):
    assert "the native code of `rpds` panicked" in plugin.failure("panic")


def test_each_native_module_is_linked_once(plugin):
    wasm = (plugin.home / "plugins/native.wasm").read_bytes()
    assert b"/rpds/rpds.cpython-314-wasm32-wasi.so" in wasm
    assert b"site-packages/rpds/rpds." not in wasm


def test_four_native_packages_load_together(plugin):
    assert plugin.call("unfinished", {"text": '{"a": [1, 2'}) == {"a": [1, 2], "seen": True}
