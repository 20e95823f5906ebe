//! Takes a block of text apart into sentences, without copying it.

use std::ops::Range;

use spalier_io::Place;

use super::blocks::Block;
use super::columns::{Columns, FEATS};
use super::layout::Layout;
use super::rows::{BLANK, DOCUMENT_MARK, is_index, is_number, split_cells};
use super::{Fault, Format};
use crate::Result;
use crate::split::range_in;

/// The tokens of one sentence in a file.
#[derive(Debug, Default)]
pub struct Sentence<'a> {
    /// The words.
    pub words: Vec<&'a str>,
    /// The tag of each word, or `None` where the file has `_`.
    pub tags: Vec<Option<&'a str>>,
    /// Takes the place of `tags` in a file that is to be tagged.
    pub(super) slots: Vec<Slot>,
}

/// Where a token's tag goes in the text of its block.
#[derive(Debug)]
pub(super) struct Slot {
    /// The old tag, if there is a place for one.
    pub tag: Option<Range<usize>>,
    /// The token's last cell, and the number of its cells.
    pub last: Range<usize>,
    pub cells: usize,
}

impl Layout<'_> {
    /// The text of a block and its sentences, none of which is empty.
    pub fn parse<'a>(&self, block: &'a Block, file: &str) -> Result<(&'a str, Vec<Sentence<'a>>)> {
        let text = block.text(file)?;
        if let (Format::Text, Some(tagger)) = (self.format, self.purpose.tagger()) {
            let sentence = |tokens: Vec<Range<usize>>| Sentence {
                words: tokens.into_iter().map(|token| &text[token]).collect(),
                ..Sentence::default()
            };
            return Ok((text, tagger.split(text).into_iter().map(sentence).collect()));
        }
        let mut parser = Parser {
            text,
            format: self.format,
            needs_tags: self.purpose.needs_tags(),
            is_at_header: block.first_line == 1
                && self.columns.as_ref().is_some_and(|columns| columns.has_header),
            cells: Vec::new(),
            open: Sentence::default(),
            sentences: Vec::new(),
        };
        for (line, number) in text.split('\n').zip(block.first_line..) {
            let parsed = match &self.columns {
                Some(columns) => parser.row(line, columns),
                None => parser.line(line),
            };
            parsed.map_err(|fault| fault.at(Place::line(file, number)))?;
        }
        parser.end_sentence();
        Ok((text, parser.sentences))
    }
}

struct Parser<'a> {
    text: &'a str,
    format: Format,
    needs_tags: bool,
    is_at_header: bool,
    cells: Vec<&'a str>,
    open: Sentence<'a>,
    sentences: Vec<Sentence<'a>>,
}

impl<'a> Parser<'a> {
    fn end_sentence(&mut self) {
        if !self.open.words.is_empty() {
            self.sentences.push(std::mem::take(&mut self.open));
        }
    }

    /// Reads a line that holds a sentence.
    fn line(&mut self, line: &'a str) -> Result<(), Fault> {
        if self.format == Format::Slash && line.starts_with("# ") {
            return Ok(());
        }
        for token in line.split_ascii_whitespace() {
            let pair = if self.format == Format::Slash { token.rsplit_once('/') } else { None };
            let (word, tag) = pair.filter(|(word, _)| !word.is_empty()).unzip();
            self.open.words.push(word.unwrap_or(token));
            if self.needs_tags {
                let tag = tag.filter(|tag| !tag.is_empty()).ok_or_else(|| no_tag(token))?;
                self.open.tags.push(Some(tag).filter(|&tag| tag != BLANK));
            } else {
                self.add_slot(tag, token, 1);
            }
        }
        self.end_sentence();
        Ok(())
    }

    /// Reads a line that holds a token, a comment or the end of a sentence.
    fn row(&mut self, line: &'a str, columns: &Columns) -> Result<(), Fault> {
        if line.trim_ascii().is_empty() || line.starts_with(DOCUMENT_MARK) {
            self.end_sentence();
            return Ok(());
        }
        if line.starts_with('#') && is_comment(line, columns)
            || std::mem::take(&mut self.is_at_header)
        {
            return Ok(());
        }
        split_cells(line, columns.has_tabs, &mut self.cells);
        let (cells, found) = (&self.cells, self.cells.len());
        if columns.is_numbered && !is_number(cells[0]) {
            let is_range_or_node = is_index(cells[0]);
            return if is_range_or_node { Ok(()) } else { Err(Fault::NoNumber(excerpt(cells[0]))) };
        }
        let lacks_only_tag = columns.tags == Some(found)
            && found + 1 == columns.width
            && self.format == Format::Columns;
        let is_enough = columns.may_be_ragged() && found > columns.tags.unwrap_or(0);
        if found <= columns.words || found != columns.width && !is_enough && !lacks_only_tag {
            return Err(Fault::Ragged { expected: columns.width, found });
        }
        let (word, tag) =
            (cells[columns.words], columns.tags.and_then(|tags| cells.get(tags).copied()));
        if word.is_empty() {
            return Err(Fault::NoWord);
        }
        self.open.words.push(word);
        if !self.needs_tags {
            self.add_slot(tag, self.cells[found - 1], found);
            return Ok(());
        }
        let tag = tag.ok_or(Fault::Ragged { expected: columns.width, found })?;
        if tag.is_empty() {
            return Err(no_tag(word));
        }
        // Among features, `_` says that the word has none.
        let is_feature = self.format == Format::Conllu && columns.tags == Some(FEATS);
        self.open.tags.push((tag != BLANK || is_feature).then_some(tag));
        Ok(())
    }

    fn add_slot(&mut self, tag: Option<&str>, last: &str, cells: usize) {
        let tag = tag.map(|tag| range_in(self.text, tag));
        self.open.slots.push(Slot { tag, last: range_in(self.text, last), cells });
    }
}

/// Where tokens have no numbers, `#` and `#hashtag` are words.
fn is_comment(line: &str, columns: &Columns) -> bool {
    let cells = || line.split_ascii_whitespace();
    let is_row = match columns.has_tabs {
        true => line.trim_ascii().contains('\t') || cells().count() == 1,
        false => cells().count() == columns.width && cells().nth(2) != Some("="),
    };
    columns.is_numbered || line.starts_with("# ") && !is_row
}

fn no_tag(word: &str) -> Fault {
    Fault::NoTag(excerpt(word))
}

fn excerpt(text: &str) -> String {
    format!("{text:.40}")
}
