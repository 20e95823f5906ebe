//! Runs Rust code while other Python threads go on, and stops it at Ctrl-C.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Instant;

use pyo3::prelude::*;
use spalier::{Error, Runtime};

use crate::errors::wrong_value;

/// Milliseconds between looks at Python's signals. Each look needs the GIL.
const PATIENCE: u64 = 50;

/// The Python exception that ends a call: Ctrl-C, or one from the user's own code.
pub struct Interruption {
    raised: AtomicBool,
    error: Mutex<Option<PyErr>>,
    caller: ThreadId,
    began: Instant,
    next_look: AtomicU64,
}

impl Interruption {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            raised: AtomicBool::new(false),
            error: Mutex::default(),
            caller: thread::current().id(),
            began: Instant::now(),
            next_look: AtomicU64::new(PATIENCE),
        })
    }

    /// Keeps `error` for the caller, and returns what tells Rust to stop.
    pub fn raise(&self, error: PyErr) -> Error {
        self.error.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(error);
        self.raised.store(true, Relaxed);
        Error::Cancelled
    }

    fn is_raised(&self) -> bool {
        let now = self.began.elapsed().as_millis() as u64;
        // Python handles signals only on the thread that called us.
        if now >= self.next_look.load(Relaxed) && thread::current().id() == self.caller {
            self.next_look.store(now + PATIENCE, Relaxed);
            if let Err(error) = Python::attach(|py| py.check_signals()) {
                self.raise(error);
            }
        }
        self.raised.load(Relaxed)
    }
}

/// Calls `work` without the GIL. The outer error is Python's, and the inner one the engine's.
pub fn detached<T: Send>(
    py: Python<'_>,
    threads: Option<&Bound<'_, PyAny>>,
    interruption: Option<Arc<Interruption>>,
    work: impl FnOnce() -> spalier::Result<T> + Send,
) -> PyResult<spalier::Result<T>> {
    let mut runtime = Runtime::default();
    if let Some(threads) = threads {
        runtime = runtime.threads(whole("threads", threads, 1)? as usize);
    }
    if let Some(interruption) = interruption.clone() {
        runtime = runtime.cancel_when(move || interruption.is_raised());
    }
    let result = py.detach(|| runtime.run(work));
    let raised = interruption
        .and_then(|stop| stop.error.lock().unwrap_or_else(PoisonError::into_inner).take());
    raised.map_or(Ok(result), Err)
}

/// An argument that must be a whole number from `least` up.
pub fn whole(name: &str, value: &Bound<'_, PyAny>, least: u64) -> PyResult<u64> {
    let message = || format!("{name} must be a whole number from {least} up, not {value:?}");
    match value.extract::<u64>() {
        Ok(number) if number >= least => Ok(number),
        Err(error) if error.is_instance_of::<pyo3::exceptions::PyTypeError>(value.py()) => {
            Err(pyo3::exceptions::PyTypeError::new_err(message()))
        }
        _ => Err(wrong_value(message())),
    }
}

/// [`whole`] for an argument that may be left out.
pub fn count(name: &str, value: Option<&Bound<'_, PyAny>>, least: u64) -> PyResult<Option<usize>> {
    value.map(|value| Ok(whole(name, value, least)? as usize)).transpose()
}
