//! Reads tagged files.

use std::ops::Range;
use std::path::Path;

use spalier_io::{Input, Place};

use super::blocks::Blocks;
use super::columns::Columns;
use super::layout::{Layout, Purpose};
use super::{Fault, ReadOptions, Sentence, Source};
use crate::{Corpus, Error, Evaluation, Result, Tagger, each_sentence};

impl Corpus {
    /// Reads tagged files, or standard input for `-`.
    ///
    /// A word whose tag is `_` is left out, and the words on its two sides count as two sentences.
    ///
    /// # Errors
    /// If a file cannot be read, has no tags, or leaves it open which column holds them.
    pub fn read(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Result<Self> {
        let mut corpus = Self::default();
        paths.iter().try_for_each(|path| corpus.add(Input::open(path.as_ref())?, options))?;
        Ok(corpus)
    }

    /// Adds the sentences of one file, as [`Corpus::read`] does.
    ///
    /// # Errors
    /// As for [`Corpus::read`]. The sentences before the fault stay.
    pub fn add(&mut self, input: Input, options: &ReadOptions) -> Result<()> {
        let file = input.name().to_owned();
        let source = read(input, options, Purpose::Train, |sentences| {
            for sentence in sentences {
                self.untagged += sentence.untagged();
                for (run, tags) in sentence.tagged_runs() {
                    let pairs = sentence.words[run].iter().copied().zip(tags);
                    self.push(pairs).map_err(|error| Error::Corpus(format!("{file}: {error}")))?;
                }
            }
            Ok(())
        })?;
        self.source = self.source.or(source);
        Ok(())
    }

    /// The number of words that were left out because their tag was `_`.
    pub fn untagged(&self) -> usize {
        self.untagged
    }
}

/// Passes the sentences of a tagged file to `visit`, some thousand tokens at a time.
///
/// Unless `options` name a column, the tags are those of the kind that `tagger` learned.
///
/// # Errors
/// As for [`Corpus::read`], or the first from `visit`.
pub fn read_tagged(
    input: Input,
    options: &ReadOptions,
    tagger: Option<&Tagger>,
    visit: impl FnMut(&[Sentence<'_>]) -> Result<()>,
) -> Result<()> {
    read(input, options, tagger.map_or(Purpose::Train, Purpose::Evaluate), visit).map(drop)
}

fn read(
    input: Input,
    options: &ReadOptions,
    purpose: Purpose<'_>,
    mut visit: impl FnMut(&[Sentence<'_>]) -> Result<()>,
) -> Result<Option<Source>> {
    let (file, mut blocks, layout) = open(input, options, purpose)?;
    let (mut has_words, mut has_tags) = (false, false);
    while let Some(block) = blocks.next(layout.format, None)? {
        let (_, sentences) = layout.parse(&block, &file)?;
        has_words |= !sentences.is_empty();
        has_tags |= sentences.iter().any(|sentence| sentence.tags.iter().any(Option::is_some));
        visit(&sentences)?;
    }
    let columns = layout.columns.as_ref();
    match (has_words, has_tags) {
        (_, true) => Ok(columns.and_then(Columns::source)),
        (true, _) => Err(columns.map_or(Fault::Untagged, Columns::blank).at(Place::file(&file))),
        _ => Err(Fault::Empty.at(Place::file(&file))),
    }
}

/// A file's name, its text and its layout.
pub(super) fn open<'a>(
    input: Input,
    options: &ReadOptions,
    purpose: Purpose<'a>,
) -> Result<(String, Blocks, Layout<'a>)> {
    let (file, extension) = (input.name().to_owned(), input.extension());
    let blocks = Blocks::new(input)?;
    let layout = Layout::detect(&blocks.head(), &extension, options, purpose)
        .map_err(|fault| fault.at(Place::file(&file)))?;
    Ok((file, blocks, layout))
}

impl Tagger {
    /// Tags the words of tagged files, on all threads, and compares with their tags.
    ///
    /// Words whose tag is `_` serve as context but are not scored. Their number is returned too.
    ///
    /// # Errors
    /// As for [`Corpus::read`].
    pub fn evaluate_files(
        &self,
        paths: &[impl AsRef<Path>],
        options: &ReadOptions,
    ) -> Result<(Evaluation, usize)> {
        let (mut evaluation, mut untagged) = (Evaluation::default(), 0);
        for path in paths {
            read_tagged(Input::open(path.as_ref())?, options, Some(self), |sentences| {
                crate::error::go_on()?;
                let found = each_sentence(sentences, |sentence| self.tag(&sentence.words));
                for (sentence, found) in sentences.iter().zip(found) {
                    untagged += sentence.untagged();
                    for (run, truth) in sentence.tagged_runs() {
                        evaluation.add(self, &sentence.words[run.clone()], &truth, &found[run]);
                    }
                }
                Ok(())
            })?;
        }
        Ok((evaluation, untagged))
    }
}

impl<'a> Sentence<'a> {
    fn untagged(&self) -> usize {
        self.tags.iter().filter(|tag| tag.is_none()).count()
    }

    /// The stretches between words that have no tag, each with its tags.
    fn tagged_runs(&self) -> impl Iterator<Item = (Range<usize>, Vec<&'a str>)> {
        self.tags.split(Option::is_none).scan(0, |next, run| {
            let start = std::mem::replace(next, *next + run.len() + 1);
            Some((start..start + run.len(), run.iter().flatten().copied().collect()))
        })
    }
}
