//! Tagged sentences, with words and tags as numbers.

use std::ops::Range;

use foldhash::HashMap;

use crate::formats::Source;
use crate::{Error, Result};

/// A tag, by its position in a list of names.
pub type Tag = u16;

/// The richest tag sets in use have about 1,500.
const MOST_TAGS: usize = 4000;

/// Tagged sentences to learn from.
#[derive(Clone, Debug, Default)]
pub struct Corpus {
    words: Names,
    tags: Names,
    pub(crate) word_of: Vec<u32>,
    pub(crate) tag_of: Vec<Tag>,
    /// Where each sentence ends among the tokens.
    ends: Vec<usize>,
    pub(crate) source: Option<Source>,
    pub(crate) untagged: usize,
}

/// Distinct strings, numbered in the order in which they came.
#[derive(Clone, Debug, Default)]
pub(crate) struct Names {
    pub list: Vec<String>,
    numbers: HashMap<String, u32>,
}

impl Names {
    pub fn number(&mut self, name: &str) -> u32 {
        self.numbers.get(name).copied().unwrap_or_else(|| {
            self.list.push(name.to_owned());
            *self.numbers.entry(name.to_owned()).or_insert(self.list.len() as u32 - 1)
        })
    }
}

impl Corpus {
    /// Adds a sentence of `(word, tag)` pairs. An empty one is left out.
    ///
    /// # Errors
    /// If there would be more than 4,000 different tags. The sentence is then left out.
    pub fn push<'a>(
        &mut self,
        sentence: impl IntoIterator<Item = (&'a str, &'a str)>,
    ) -> Result<()> {
        let first = self.tokens();
        for (word, tag) in sentence {
            if self.tags.list.len() == MOST_TAGS && !self.tags.numbers.contains_key(tag) {
                self.word_of.truncate(first);
                self.tag_of.truncate(first);
                return Err(Error::Corpus(format!(
                    "there are more than {MOST_TAGS} different tags; check that they are tags and not words"
                )));
            }
            self.word_of.push(self.words.number(word));
            self.tag_of.push(self.tags.number(tag) as Tag);
        }
        if self.tokens() > first {
            self.ends.push(self.tokens());
        }
        Ok(())
    }

    /// The number of tokens.
    pub fn tokens(&self) -> usize {
        self.word_of.len()
    }

    /// The number of sentences.
    pub fn sentences(&self) -> usize {
        self.ends.len()
    }

    /// The different words, in the order in which they came.
    pub fn words(&self) -> &[String] {
        &self.words.list
    }

    /// The different tags, in the order in which they came.
    pub fn tags(&self) -> &[String] {
        &self.tags.list
    }

    /// Each sentence's tokens, as positions in [`Corpus::words`] and [`Corpus::tags`].
    pub fn numbered(&self) -> impl Iterator<Item = impl ExactSizeIterator<Item = (usize, Tag)>> {
        let token = |at: usize| (self.word_of[at] as usize, self.tag_of[at]);
        self.ranges().into_iter().map(move |tokens| tokens.map(token))
    }

    /// The tokens of each sentence.
    pub(crate) fn ranges(&self) -> Vec<Range<usize>> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| start..end).collect()
    }

    pub(crate) fn words_in(&self, tokens: Range<usize>) -> Vec<&str> {
        self.word_of[tokens].iter().map(|&word| self.words.list[word as usize].as_str()).collect()
    }
}

/// The words of a corpus with tags that may have been recoded, as learners see them.
#[derive(Clone, Copy)]
pub(crate) struct Lesson<'a> {
    pub corpus: &'a Corpus,
    /// One for each token of the corpus, each under `tags`.
    pub tag_of: &'a [Tag],
    pub tags: usize,
    /// The sentences to learn from.
    pub sentences: &'a [Range<usize>],
}

impl Lesson<'_> {
    pub fn tokens(&self) -> impl Iterator<Item = usize> + '_ {
        self.sentences.iter().cloned().flatten()
    }
}
