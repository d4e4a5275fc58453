//! Rust's errors as the package's exceptions, and Python's as causes.

use std::any::Any;

use pyo3::prelude::*;
use sparse_index_build::BuildError;
use sparse_index_core::query::QueryError;
use sparse_index_update::Error;

/// The exception for an error. `errors.py` has a class for each code.
pub fn exception(error: anyhow::Error) -> PyErr {
    let error = match error.downcast::<PyErr>() {
        Ok(own) => return own,
        Err(error) => error,
    };
    let code = match (error.downcast_ref::<QueryError>(), error.downcast_ref::<Error>()) {
        _ if sparse_index::is_wrong_call(&error) => "invalid_request",
        (Some(error), _) => error.status_and_code().1,
        (_, Some(Error::Build(BuildError::Write(_) | BuildError::ReadBase(_)))) => {
            "store_unavailable"
        }
        (_, Some(Error::Store(_) | Error::Aws(_))) => "store_unavailable",
        (_, Some(Error::Build(_) | Error::Mapping(_))) => "bad_input",
        _ => "refused",
    };
    of_code(code, &format!("{error:#}"))
}

/// What clap says of some words, without its advice on a usage that Python does not have.
pub fn of_words(error: clap::Error) -> PyErr {
    let text = error.to_string();
    let parts = text
        .split("\n\n")
        .take_while(|it| !it.starts_with("Usage:") && !it.starts_with("For more"));
    of_code("invalid_request", Vec::from_iter(parts).join("\n").trim_start_matches("error: "))
}

pub fn of_panic(panic: Box<dyn Any + Send>) -> PyErr {
    let cause =
        panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied());
    of_code(
        "internal",
        &format!("sparse-index has a fault ({}); please report it", cause.unwrap_or("a panic")),
    )
}

fn of_code(code: &str, message: &str) -> PyErr {
    let make = |py: Python<'_>| {
        Ok(PyErr::from_value(
            py.import("sparse_index.errors")?.call_method1("of_code", (code, message))?,
        ))
    };
    Python::attach(make).unwrap_or_else(|other| other)
}

/// Calls into Python from any thread. An exception becomes its message.
pub fn call<T>(call: impl FnOnce(Python<'_>) -> PyResult<T>) -> Result<T, String> {
    Python::attach(|py| {
        call(py).map_err(|error| match error.value(py).to_string() {
            empty if empty.is_empty() => error.to_string(),
            message => message,
        })
    })
}
