//! Taggers and their corpora.

mod corpus;
mod sentences;

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use spalier_cli::{describe_tagging, tagging_json};
use spalier_text::{Options, Rule, Span, Tag, Tagger, each_sentence};

pub use corpus::{Files, PyCorpus};
use sentences::Batch;

use crate::call::{Interruption, count, detached};
use crate::errors::{from_engine, from_text};

type Any<'py> = Bound<'py, PyAny>;

/// Fewer tokens are tagged sooner than the GIL could be won back from another thread.
const WORTH_DETACHING: usize = 200;
/// Tokens between looks at Python's signals.
const BATCH: usize = 100_000;

#[pyclass(frozen, name = "Tagger", module = "spalier._core")]
pub struct PyTagger {
    tagger: Tagger,
    /// Every tagged token shares these.
    #[pyo3(get)]
    names: Vec<Py<PyString>>,
}

/// The tags of a sentence, and their probabilities if they were asked for.
type Tagged = (Vec<Tag>, Option<Vec<f32>>);

/// Its type, its first token and its end.
type Entity<'a> = (&'a str, usize, usize);

impl PyTagger {
    fn wrap(py: Python<'_>, tagger: Tagger) -> Self {
        let names = tagger.names().iter().map(|name| PyString::intern(py, name).unbind());
        Self { names: names.collect(), tagger }
    }

    fn tag_words(&self, words: &[&str], probabilities: bool) -> spalier_text::Result<Tagged> {
        if !probabilities {
            return Ok((self.tagger.tag(words), None));
        }
        let (tags, probabilities) = self.tagger.tag_with_probabilities(words)?;
        Ok((tags, Some(probabilities)))
    }

    /// A list of pairs or triples for each sentence of `batch`.
    fn tag_batch<'py>(
        &self,
        py: Python<'py>,
        batch: Batch<'py>,
        probabilities: bool,
        threads: Option<&Any<'py>>,
    ) -> PyResult<Vec<Bound<'py, PyList>>> {
        let tagged = on_each(py, &batch, threads, |words| self.tag_words(words, probabilities))?;
        let _pause = (batch.tokens.len() >= WORTH_DETACHING).then(|| PausedCollector::new(py));
        let mut tokens = batch.tokens.into_iter();
        let list = |tagged: spalier_text::Result<Tagged>| {
            let (tags, probabilities) = tagged.map_err(from_text)?;
            let names = tags.iter().map(|&tag| &self.names[usize::from(tag)]);
            let pairs = tokens.by_ref().take(tags.len()).zip(names);
            match probabilities {
                None => PyList::new(py, pairs),
                Some(all) => PyList::new(py, pairs.zip(all).map(|((word, tag), p)| (word, tag, p))),
            }
        };
        tagged.into_iter().map(list).collect()
    }
}

#[pymethods]
impl PyTagger {
    #[new]
    fn from_bytes(py: Python<'_>, bytes: &[u8]) -> PyResult<Self> {
        Ok(Self::wrap(py, py.detach(|| Tagger::from_bytes(bytes)).map_err(from_text)?))
    }

    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.tagger.to_bytes())
    }

    #[staticmethod]
    fn train(
        py: Python<'_>,
        corpus: &PyCorpus,
        method: &str,
        rules: Option<&Any<'_>>,
        min_gain: Option<&Any<'_>>,
        threads: Option<&Any<'_>>,
    ) -> PyResult<Self> {
        let options = Options {
            method: method.parse().map_err(from_text)?,
            rules: count("rules", rules, 0)?,
            min_gain: count("min_gain", min_gain, 1)?.map(|n| n.try_into().unwrap_or(u32::MAX)),
        };
        Ok(Self::wrap(py, interruptible(py, threads, || Tagger::train(&corpus.0, &options))?))
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        Ok(Self::wrap(py, py.detach(|| Tagger::load(&path)).map_err(from_text)?))
    }

    fn save(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.tagger.save(&path)).map_err(from_text)
    }

    #[getter]
    fn method(&self) -> String {
        self.tagger.method().to_string()
    }

    #[getter]
    fn scheme(&self) -> Option<String> {
        self.tagger.scheme().map(|scheme| scheme.to_string())
    }

    fn rules(&self) -> Vec<(String, String, String, u32, u32, String)> {
        let fields = |rule: Rule| {
            let text = rule.to_string();
            (rule.from, rule.to, rule.condition, rule.mended, rule.made, text)
        };
        self.tagger.rules().into_iter().map(fields).collect()
    }

    fn tag<'py>(
        &self,
        tokens: &Any<'py>,
        probabilities: bool,
        threads: Option<&Any<'py>>,
    ) -> PyResult<Bound<'py, PyList>> {
        let mut batch = Batch::default();
        batch.push(tokens, None)?;
        Ok(self.tag_batch(tokens.py(), batch, probabilities, threads)?.remove(0))
    }

    fn tag_all<'py>(
        &self,
        sentences: &Any<'py>,
        probabilities: bool,
        threads: Option<&Any<'py>>,
    ) -> PyResult<Vec<Bound<'py, PyList>>> {
        in_batches(sentences, |batch| self.tag_batch(sentences.py(), batch, probabilities, threads))
    }

    /// For each sentence of `text`, the bounds of its tokens, counted in characters.
    fn split(&self, py: Python<'_>, text: &str) -> Vec<Vec<(usize, usize)>> {
        let (mut bytes, mut characters) = (0, 0);
        let mut advance = |to: usize| {
            characters += text[std::mem::replace(&mut bytes, to)..to].chars().count();
            characters
        };
        let sentences = py.detach(|| self.tagger.split(text));
        let mut bounds = |token: Range<usize>| (advance(token.start), advance(token.end));
        sentences.into_iter().map(|tokens| tokens.into_iter().map(&mut bounds).collect()).collect()
    }

    /// For each sentence, the type, the first token and the end of each entity.
    fn entities(
        &self,
        sentences: &Any<'_>,
        threads: Option<&Any<'_>>,
    ) -> PyResult<Vec<Vec<Entity<'_>>>> {
        let entities = |words: &[&str]| {
            let names = self.tagger.tag(words).into_iter().map(|tag| self.tagger.name(tag));
            let spans = Span::all_in(names).into_iter();
            spans.map(|span| (span.kind, span.tokens.start, span.tokens.end)).collect()
        };
        in_batches(sentences, |batch| on_each(sentences.py(), &batch, threads, entities))
    }

    /// Returns the scores as text and as JSON.
    fn evaluate(
        &self,
        py: Python<'_>,
        corpus: &Any<'_>,
        threads: Option<&Any<'_>>,
    ) -> PyResult<(String, String)> {
        let scores = if let Ok(files) = corpus.cast::<Files>() {
            let Files { paths, options } = files.get();
            interruptible(py, threads, || self.tagger.evaluate_files(paths, options))?.0
        } else {
            let corpus = &corpus.cast::<PyCorpus>()?.get().0;
            interruptible(py, threads, || self.tagger.evaluate(corpus))?
        };
        Ok((describe_tagging(&scores), tagging_json(&scores).to_string()))
    }
}

/// Calls `work` without the GIL, until it ends or Ctrl-C is pressed.
fn interruptible<T: Send>(
    py: Python<'_>,
    threads: Option<&Any<'_>>,
    work: impl FnOnce() -> spalier_text::Result<T> + Send,
) -> PyResult<T> {
    let result = detached(py, threads, Some(Interruption::new()), || Ok(work()))?;
    result.map_err(from_engine)?.map_err(from_text)
}

/// Joins the results of `work` on one batch of `sentences` after another.
fn in_batches<'py, R>(
    sentences: &Any<'py>,
    work: impl Fn(Batch<'py>) -> PyResult<Vec<R>>,
) -> PyResult<Vec<R>> {
    let (mut results, mut batch) = (Vec::new(), Batch::default());
    for (number, sentence) in sentences.try_iter()?.enumerate() {
        batch.push(&sentence?, Some(number))?;
        if batch.tokens.len() + batch.lengths.len() >= BATCH {
            results.extend(work(std::mem::take(&mut batch))?);
            sentences.py().check_signals()?;
        }
    }
    results.extend(work(batch)?);
    Ok(results)
}

/// Calls `work` on the words of each sentence: on all threads and without the GIL, if that pays.
fn on_each<R: Send>(
    py: Python<'_>,
    batch: &Batch<'_>,
    threads: Option<&Any<'_>>,
    work: impl Fn(&[&str]) -> R + Sync,
) -> PyResult<Vec<R>> {
    let texts: Vec<Cow<'_, str>> = batch.tokens.iter().map(|one| one.to_string_lossy()).collect();
    let words: Vec<&str> = texts.iter().map(AsRef::as_ref).collect();
    let mut rest = &words[..];
    let sentences = batch.lengths.iter().filter_map(|&length| rest.split_off(..length));
    if words.len() < WORTH_DETACHING && threads.is_none() {
        return Ok(sentences.map(work).collect());
    }
    let sentences: Vec<_> = sentences.collect();
    let all = || Ok(each_sentence(&sentences, |words| work(words)));
    detached(py, threads, None, all)?.map_err(from_engine)
}

/// While it lives, the garbage collector does not search the new tuples again and again for cycles
/// that they cannot have.
struct PausedCollector<'py>(Bound<'py, PyModule>);

impl<'py> PausedCollector<'py> {
    /// `None` if the collector is off already.
    fn new(py: Python<'py>) -> Option<Self> {
        let gc = py.import("gc").ok()?;
        let is_on = gc.call_method0("isenabled").ok()?.is_truthy().ok()?;
        (is_on && gc.call_method0("disable").is_ok()).then(|| Self(gc))
    }
}

impl Drop for PausedCollector<'_> {
    fn drop(&mut self) {
        self.0.call_method0("enable").ok();
    }
}
