//! `toolcrib_host._native`, which only converts values and releases the GIL. `_native.pyi` documents it.

mod bell;
mod values;

use std::time::Duration;

use pyo3::exceptions::PyException;
use pyo3::prelude::*;
use toolcrib_bindings::Message;

use bell::Bell;
use values::{from_python, to_python};

/// How often a thread that waits looks for Ctrl-C.
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pyo3::create_exception!(
    toolcrib_host._native,
    Refusal,
    PyException,
    "A request failed. Its arguments are a message."
);

type PyMessage<'py> = (&'static str, Bound<'py, PyAny>);

fn message(py: Python<'_>, Message(kind, value): Message) -> PyResult<PyMessage<'_>> {
    Ok((kind, to_python(py, &value)?))
}

fn refusal(py: Python<'_>, failure: Message) -> PyErr {
    message(py, failure).map_or_else(|error| error, |(kind, value)| Refusal::new_err((kind, value.unbind())))
}

#[pyclass(frozen, module = "toolcrib_host._native")]
struct Handle(toolcrib_bindings::Handle);

#[pymethods]
impl Handle {
    #[new]
    fn new(py: Python<'_>) -> PyResult<Handle> {
        toolcrib_bindings::Handle::new().map(Handle).map_err(|failure| refusal(py, failure))
    }

    fn view(&self, py: Python<'_>, filter: &Bound<PyAny>) -> PyResult<Handle> {
        self.0.view(&from_python(filter)?).map(Handle).map_err(|failure| refusal(py, failure))
    }

    fn query<'py>(&self, py: Python<'py>, query: &Bound<PyAny>) -> PyResult<Bound<'py, PyAny>> {
        let query = from_python(query)?;
        to_python(py, &py.detach(|| self.0.query(&query)).map_err(|failure| refusal(py, failure))?)
    }

    fn start(&self, py: Python<'_>, work: &Bound<PyAny>) -> PyResult<Job> {
        self.0.start(&from_python(work)?).map(Job).map_err(|failure| refusal(py, failure))
    }

    fn call(
        &self,
        py: Python<'_>,
        name: String,
        arguments: &Bound<PyAny>,
        options: &Bound<PyAny>,
    ) -> PyResult<Job> {
        let job = self.0.call(name, from_python(arguments)?, &from_python(options)?);
        job.map(Job).map_err(|failure| refusal(py, failure))
    }

    fn call_here<'py>(
        &self,
        py: Python<'py>,
        name: String,
        arguments: &Bound<PyAny>,
        options: &Bound<PyAny>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (arguments, options) = (from_python(arguments)?, from_python(options)?);
        match py.detach(|| self.0.call_here(name, arguments, &options)) {
            Ok(Message("done", outcome)) => to_python(py, &outcome),
            Ok(failure) => Err(refusal(py, failure)),
            Err(job) => Ok(Bound::new(py, Job(job))?.into_any()),
        }
    }

    fn close(&self) -> Job {
        Job(self.0.close())
    }
}

#[pyclass(frozen, module = "toolcrib_host._native")]
struct Job(toolcrib_bindings::Job);

#[pymethods]
impl Job {
    fn wait<'py>(&self, py: Python<'py>) -> PyResult<PyMessage<'py>> {
        loop {
            match py.detach(|| self.0.wait(SIGNAL_CHECK_INTERVAL)) {
                Some(next) => return message(py, next),
                None => py.check_signals()?,
            }
        }
    }

    fn poll<'py>(&self, py: Python<'py>) -> PyResult<Option<PyMessage<'py>>> {
        self.0.wait(Duration::ZERO).map(|next| message(py, next)).transpose()
    }

    fn take<'py>(&self, py: Python<'py>, bell: &Bell, ticket: u64) -> PyResult<Option<PyMessage<'py>>> {
        self.0.take(bell.ringer(ticket)).map(|next| message(py, next)).transpose()
    }

    fn answer(&self, number: u32, answer: &Bound<PyAny>) -> PyResult<()> {
        self.0.answer(number, from_python(answer)?);
        Ok(())
    }

    fn add_event(&self, event: &Bound<PyAny>) -> PyResult<()> {
        self.0.add_event(from_python(event)?);
        Ok(())
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

#[pyfunction]
fn take_log(py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
    to_python(py, &toolcrib_bindings::take_log())
}

#[pyfunction]
fn run_compile_worker() {
    toolcrib_bindings::run_compile_worker()
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Bell, Handle, Job, Refusal, run_compile_worker, take_log};
}
