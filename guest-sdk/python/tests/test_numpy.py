"""NumPy's arrays and scalars as results."""

import pytest

from toolcrib import ToolError


@pytest.fixture
def run(plugin):
    prelude = "import numpy as np, pydantic\ndef f():\n    'Doc.'\n    return "
    return lambda expression: plugin(prelude + expression).call("f")


@pytest.mark.parametrize(
    ("expression", "data"),
    [
        ("np.arange(4).reshape(2, 2).T", [[0, 2], [1, 3]]),
        ("np.array(5)", 5),
        ("[np.int8(1), np.float32(0.5), np.longdouble(2), np.True_, np.str_('a')]", [1, 0.5, 2, True, "a"]),
        ("{np.int64(1): np.float64(2)}", {"1": 2}),
        ("np.ma.array([1.5, 2], mask=[0, 1])", [1.5, None]),
        ("np.array([(1, 'a')], dtype='i4,U1')", [[1, "a"]]),
        ("np.array([Decimal(1)])", ["1"]),
        ("np.array(['2024-01-02', 'NaT'], 'datetime64[ns]')", ["2024-01-02T00:00:00.000000000", None]),
        ("[np.datetime64('2024-01-02')]", ["2024-01-02"]),
        ("pydantic.RootModel[Any](np.ones(1))", [1]),
    ],
)
def test_an_array_or_a_scalar_becomes_data(run, expression, data):
    assert run(expression).data == data


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("np.array([np.nan])", "Out of range float"),
        ("np.array([1j])", "complex128 cannot be written"),
        ("np.timedelta64(1, 'ns')", r"timedelta64\[ns\] cannot be written"),
    ],
)
def test_a_value_with_no_json_form_is_an_error(run, expression, reason):
    with pytest.raises(ToolError, match=reason):
        run(expression)
