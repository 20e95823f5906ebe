//! Reads tagged files.

use std::path::Path;

use spalier_io::{Input, Place};

use super::blocks::Blocks;
use super::columns::Columns;
use super::layout::{Layout, Purpose};
use super::{Fault, ReadOptions, Sentence, Source};
use crate::{Corpus, Error, Result, Tagger};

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
            for Sentence { words, tags, .. } in sentences {
                self.untagged += tags.iter().filter(|tag| tag.is_none()).count();
                let mut start = 0;
                for run in tags.split(Option::is_none) {
                    let pairs = words[start..].iter().copied().zip(run.iter().flatten().copied());
                    self.push(pairs).map_err(|error| Error::Corpus(format!("{file}: {error}")))?;
                    start += run.len() + 1;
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
