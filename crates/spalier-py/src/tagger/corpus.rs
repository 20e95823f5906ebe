//! Corpora from Python's sentences and from files.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use spalier_text::{Corpus, ReadOptions};

use super::sentences::tagged;
use crate::call::count;
use crate::errors::{from_text, wrong_value};

#[pyclass(frozen, name = "Corpus", module = "spalier._core")]
pub struct PyCorpus(pub Corpus);

#[pymethods]
impl PyCorpus {
    #[new]
    fn new(sentences: &Bound<'_, PyAny>) -> PyResult<Self> {
        let mut corpus = Corpus::default();
        for (number, sentence) in sentences.try_iter()?.enumerate() {
            let pairs = tagged(&sentence?, number)?;
            let texts: Vec<_> =
                pairs.iter().map(|pair| pair.each_ref().map(|one| one.to_string_lossy())).collect();
            let pushed = corpus.push(texts.iter().map(|[word, tag]| (&**word, &**tag)));
            pushed.map_err(|error| wrong_value(format!("sentence {number}: {error}")))?;
            sentences.py().check_signals()?;
        }
        Ok(Self(corpus))
    }

    /// Lists of `(word, tag)` pairs, with one object for each different string.
    fn sentences<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyList>>> {
        let [words, tags] = [self.0.words(), self.0.tags()]
            .map(|names| Vec::from_iter(names.iter().map(|name| PyString::new(py, name))));
        let pair = |(word, tag)| (&words[word], &tags[usize::from(tag)]);
        self.0.numbered().map(|sentence| PyList::new(py, sentence.map(pair))).collect()
    }
}

/// Tagged files, and how to read them.
#[derive(Clone)]
#[pyclass(frozen, module = "spalier._core")]
pub struct Files {
    pub paths: Vec<PathBuf>,
    pub options: ReadOptions,
}

#[pymethods]
impl Files {
    #[new]
    fn new(
        paths: Vec<PathBuf>,
        tags: Option<&str>,
        words: Option<&Bound<'_, PyAny>>,
        format: Option<&str>,
    ) -> PyResult<Self> {
        let options = ReadOptions {
            format: format.map(str::parse).transpose().map_err(from_text)?,
            tags: tags.map(str::parse).transpose().map_err(from_text)?,
            words: count("words", words, 1)?.and_then(NonZeroUsize::new),
        };
        Ok(Self { paths, options })
    }

    fn read(&self, py: Python<'_>) -> PyResult<PyCorpus> {
        py.detach(|| Corpus::read(&self.paths, &self.options)).map(PyCorpus).map_err(from_text)
    }
}
