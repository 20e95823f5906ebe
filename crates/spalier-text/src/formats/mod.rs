//! Files of text: CoNLL-U, CoNLL columns, `word/TAG`, tokens and plain text.
//!
//! A file's start shows its [`layout`]. It is then read in [`blocks`] of whole sentences, which
//! [`parse`] takes apart without copying.

mod blocks;
mod columns;
mod fault;
mod layout;
mod parse;
mod read;
mod rows;
mod write;

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};
pub use fault::Fault;
pub use parse::Sentence;
pub use read::read_tagged;
pub use write::{Counts, WriteOptions};

/// The kinds of text file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Format {
    /// The ten columns of Universal Dependencies.
    Conllu,
    /// A token on each line, in columns, and an empty line after each sentence.
    Columns,
    /// A sentence of `word/TAG` on each line.
    Slash,
    /// A sentence on each line, with spaces between its tokens.
    Tokens,
    /// Running text.
    Text,
}

impl FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "conllu" | "conll-u" => Ok(Self::Conllu),
            "columns" | "conll" => Ok(Self::Columns),
            "slash" | "word/tag" => Ok(Self::Slash),
            "tokens" => Ok(Self::Tokens),
            "text" => Ok(Self::Text),
            _ => Err(Error::Option(format!(
                "format {name:?} is unknown: choose conllu, columns, slash, tokens or text"
            ))),
        }
    }
}

/// The column that holds the tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    /// CoNLL-U's universal part of speech.
    Upos,
    /// CoNLL-U's part of speech in the language's own tag set.
    Xpos,
    /// A position, counted from 1.
    Number(NonZeroUsize),
}

impl FromStr for Column {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_lowercase().as_str() {
            "upos" => Ok(Self::Upos),
            "xpos" => Ok(Self::Xpos),
            number => number.parse().map(Self::Number).map_err(|_| {
                Error::Option(format!(
                    "column {name:?} is unknown: give upos, xpos or a position counted from 1"
                ))
            }),
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Upos => f.pad("upos"),
            Self::Xpos => f.pad("xpos"),
            Self::Number(number) => number.fmt(f),
        }
    }
}

/// How to read a file. What is left open is recognised from its content and its name.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadOptions {
    /// The kind of file.
    pub format: Option<Format>,
    /// The column of the tags.
    pub tags: Option<Column>,
    /// The column of the words, counted from 1.
    pub words: Option<NonZeroUsize>,
}

/// Where a corpus had its words and tags, counted from 0. A tagger looks there first.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Source {
    format: Format,
    width: usize,
    words: usize,
    tags: usize,
}
