//! Python's sentences, borrowed as Rust's.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyIterator, PyList, PySet, PyString, PyTuple};

/// Sentences of tokens, end to end. The tokens stay Python's objects, to be handed back as they are.
#[derive(Default)]
pub struct Batch<'py> {
    pub tokens: Vec<Bound<'py, PyString>>,
    pub lengths: Vec<usize>,
}

impl<'py> Batch<'py> {
    /// Adds a sentence. `number` is its place, if there are several.
    pub fn push(&mut self, sentence: &Bound<'py, PyAny>, number: Option<usize>) -> PyResult<()> {
        let first = self.tokens.len();
        for (at, token) in items(sentence, number, "a list of strings")?.enumerate() {
            let token = token?.cast_into::<PyString>();
            let wrong = |found| expected(number, Some(at), "a string", &found);
            self.tokens.push(token.map_err(|error| wrong(error.into_inner()))?);
        }
        self.lengths.push(self.tokens.len() - first);
        Ok(())
    }
}

/// The words and tags of one sentence of a corpus.
pub fn tagged<'py>(
    sentence: &Bound<'py, PyAny>,
    number: usize,
) -> PyResult<Vec<[Bound<'py, PyString>; 2]>> {
    const PAIR: &str = "a (word, tag) pair of strings, in a list of sentences";
    let pair = |(at, token): (usize, PyResult<Bound<'py, PyAny>>)| {
        let token = token?;
        let is_listed = token.is_instance_of::<PyTuple>() || token.is_instance_of::<PyList>();
        let pair = is_listed.then(|| token.extract().ok()).flatten();
        pair.ok_or_else(|| expected(Some(number), Some(at), PAIR, &token))
    };
    items(sentence, Some(number), "a list of (word, tag) pairs")?.enumerate().map(pair).collect()
}

/// The items of a sentence. Strings, sets and dictionaries can be iterated, but only by mistake.
fn items<'py>(
    sentence: &Bound<'py, PyAny>,
    number: Option<usize>,
    wanted: &str,
) -> PyResult<Bound<'py, PyIterator>> {
    let is_mistake = !sentence.is_exact_instance_of::<PyList>()
        && (sentence.is_instance_of::<PyString>()
            || sentence.is_instance_of::<PyBytes>()
            || sentence.is_instance_of::<PySet>()
            || sentence.is_instance_of::<PyDict>());
    let items = (!is_mistake).then(|| sentence.try_iter().ok()).flatten();
    items.ok_or_else(|| expected(number, None, wanted, sentence))
}

fn expected(
    sentence: Option<usize>,
    token: Option<usize>,
    wanted: &str,
    found: &Bound<'_, PyAny>,
) -> PyErr {
    let place = match (sentence, token) {
        (Some(sentence), Some(token)) => format!("sentence {sentence}, token {token}: "),
        (Some(sentence), None) => format!("sentence {sentence}: "),
        (None, Some(token)) => format!("token {token}: "),
        (None, None) => String::new(),
    };
    PyTypeError::new_err(format!("{place}expected {wanted}, not {:.80}", format!("{found:?}")))
}
