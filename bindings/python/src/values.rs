//! Converts between Python's values and JSON's. Going through text would add a third to a small call.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString};
use toolcrib_bindings::Value;
use toolcrib_bindings::serde_json::{Map, Number};

/// The maximum nesting of a value, which also stops one that contains itself. It is above the host's own
/// limit of 128, so that a model's arguments get the host's error.
const MAX_DEPTH: usize = 256;

pub fn from_python(value: &Bound<PyAny>) -> PyResult<Value> {
    convert(value, MAX_DEPTH)
}

fn convert(value: &Bound<PyAny>, depth_left: usize) -> PyResult<Value> {
    let Some(depth_left) = depth_left.checked_sub(1) else {
        return Err(PyValueError::new_err(format!(
            "a value is nested more than {MAX_DEPTH} deep, or contains itself"
        )));
    };
    if let Ok(text) = value.cast_exact::<PyString>() {
        // A model can write half of a surrogate pair, which becomes U+FFFD.
        return Ok(text.to_string_lossy().into_owned().into());
    }
    if let Ok(dict) = value.cast_exact::<PyDict>()
        && let Some(fields) = fields_of(dict)
    {
        let fields = fields.into_iter().map(|(key, field)| Ok((key, convert(&field, depth_left)?)));
        return fields.collect::<PyResult<Map<_, _>>>().map(Value::Object);
    }
    if let Ok(list) = value.cast_exact::<PyList>() {
        return list.iter().map(|item| convert(&item, depth_left)).collect();
    }
    plain(value).map_or_else(|| through_sdk(value), Ok)
}

/// A copy of the entries, if every key is a string. Converting a value may run code that changes the dict.
fn fields_of<'py>(dict: &Bound<'py, PyDict>) -> Option<Vec<(String, Bound<'py, PyAny>)>> {
    let text = |key: Bound<PyAny>| Some(key.cast_exact::<PyString>().ok()?.to_string_lossy().into_owned());
    dict.iter().map(|(key, value)| Some((text(key)?, value))).collect()
}

fn plain(value: &Bound<PyAny>) -> Option<Value> {
    if value.is_none() {
        Some(Value::Null)
    } else if let Ok(flag) = value.cast_exact::<PyBool>() {
        Some(flag.is_true().into())
    } else if let Ok(number) = value.cast_exact::<PyInt>() {
        number.extract::<i64>().ok().map(Value::from)
    } else {
        Number::from_f64(value.cast_exact::<PyFloat>().ok()?.value()).map(Value::Number)
    }
}

/// The guest SDK knows dataclasses, pydantic's models, dates and so on, and explains what has no JSON form.
fn through_sdk(value: &Bound<PyAny>) -> PyResult<Value> {
    let json = value.py().import("toolcrib_host._sdk._json")?.call_method1("dumps", (value,))?;
    toolcrib_bindings::parse_json(&json.cast::<PyString>()?.to_string_lossy())
        .map_err(|error| PyValueError::new_err(format!("a value cannot be sent as JSON: {error}")))
}

pub fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Bound<'py, PyAny>> {
    Ok(match value {
        Value::Null => py.None().into_bound(py),
        Value::Bool(flag) => PyBool::new(py, *flag).to_owned().into_any(),
        Value::Number(number) => match (number.as_i64(), number.as_u64()) {
            (Some(integer), _) => PyInt::new(py, integer).into_any(),
            (_, Some(integer)) => PyInt::new(py, integer).into_any(),
            _ => PyFloat::new(py, number.as_f64().unwrap_or_default()).into_any(),
        },
        Value::String(text) => PyString::new(py, text).into_any(),
        Value::Array(items) => {
            let items = items.iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?;
            PyList::new(py, items)?.into_any()
        }
        Value::Object(fields) => {
            let dict = PyDict::new(py);
            for (key, field) in fields {
                dict.set_item(key, to_python(py, field)?)?;
            }
            dict.into_any()
        }
    })
}
