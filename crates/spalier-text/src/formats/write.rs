//! Gives a file back with its tags filled in.

use std::fmt::Write;
use std::ops::Range;
use std::path::Path;

use serde_json::json;
use spalier_io::{Input, in_order};

use super::blocks::Block;
use super::columns::{Columns, MISC};
use super::layout::{Layout, Purpose};
use super::parse::Slot;
use super::read::open;
use super::rows::BLANK;
use super::{Format, ReadOptions};
use crate::{Result, Tagger};

/// What [`Tagger::tag_files`] writes.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Whether each tag comes with its posterior probability.
    pub probabilities: bool,
    /// Whether to write one JSON object that lists the sentences, whatever the files' format.
    pub json: bool,
}

/// How much was tagged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// The number of sentences.
    pub sentences: usize,
    /// The number of tokens.
    pub tokens: usize,
}

impl std::ops::AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.sentences += other.sentences;
        self.tokens += other.tokens;
    }
}

impl Tagger {
    /// Tags files on all threads, and passes the result to `write` in order, piece by piece.
    ///
    /// Memory depends on the longest sentence and not on the size of the files.
    ///
    /// # Errors
    /// If a file cannot be read, the method gives no probabilities, or `write` fails.
    pub fn tag_files(
        &self,
        paths: &[impl AsRef<Path>],
        reading: &ReadOptions,
        writing: WriteOptions,
        mut write: impl FnMut(&str) -> Result<()>,
    ) -> Result<Counts> {
        // What must come before more text: the end of the last sentence, or a list's punctuation.
        let (mut total, mut gap) =
            (Counts::default(), if writing.json { "{\"sentences\":[" } else { "" });
        for path in paths {
            let (file, mut blocks, layout) =
                open(Input::open(path.as_ref())?, reading, Purpose::Tag(self))?;
            let mut has_failed = false;
            let jobs = std::iter::from_fn(|| {
                let block = (!has_failed).then(|| blocks.next(layout.format, Some(self)))?;
                has_failed = block.is_err();
                block.transpose()
            });
            let tag = |block: Result<Block>| self.tag_block(&block?, &file, &layout, writing);
            in_order(jobs, tag, |tagged| {
                let (text, counts) = tagged?;
                total += counts;
                if text.is_empty() {
                    return Ok(());
                }
                write(gap)?;
                let is_open = layout.columns.is_some()
                    && text.lines().next_back().is_some_and(|line| !line.trim_ascii().is_empty());
                gap = if writing.json {
                    ","
                } else if is_open {
                    "\n"
                } else {
                    ""
                };
                write(&text)
            })?;
        }
        if writing.json {
            write(if total.sentences == 0 { gap } else { "" })?;
            write("]}\n")?;
        }
        Ok(total)
    }

    fn tag_block(
        &self,
        block: &Block,
        file: &str,
        layout: &Layout<'_>,
        writing: WriteOptions,
    ) -> Result<(String, Counts)> {
        let (text, sentences) = layout.parse(block, file)?;
        let mut page = Page { text, copied: 0, written: String::with_capacity(2 * text.len()) };
        let mut counts = Counts::default();
        for sentence in &sentences {
            let words = &sentence.words;
            counts += Counts { sentences: 1, tokens: words.len() };
            let (tags, probabilities) = match writing.probabilities {
                true => self.tag_with_probabilities(words)?,
                false => (self.tag(words), Vec::new()),
            };
            let names = tags.iter().map(|&tag| self.name(tag));
            if writing.json {
                page.add_json(words, names.collect(), &probabilities);
                continue;
            }
            for (token, tag) in names.enumerate() {
                let probability = probabilities.get(token).copied();
                match (&layout.columns, sentence.slots.get(token)) {
                    (Some(columns), Some(slot)) if layout.format == Format::Conllu => {
                        page.fill_conllu(slot, columns, tag, probability);
                    }
                    (Some(columns), Some(slot)) => page.fill_row(slot, columns, tag, probability),
                    (None, Some(slot)) => {
                        let end = slot.last.end;
                        page.replace(slot.tag.as_ref().map_or(end, |tag| tag.start - 1)..end, "");
                        page.add_slashed(tag, probability);
                    }
                    (_, None) => {
                        page.written += words[token];
                        page.add_slashed(tag, probability);
                        page.written.push(if token + 1 < words.len() { ' ' } else { '\n' });
                    }
                }
            }
        }
        if !writing.json && layout.format != Format::Text {
            page.replace(text.len()..text.len(), if text.ends_with('\n') { "" } else { "\n" });
        }
        Ok((page.written, counts))
    }
}

/// A block's text as it is copied and changed, from left to right.
struct Page<'a> {
    text: &'a str,
    copied: usize,
    written: String,
}

impl Page<'_> {
    fn replace(&mut self, old: Range<usize>, new: &str) {
        self.written += &self.text[self.copied..old.start];
        self.written += new;
        self.copied = old.end;
    }

    /// Copies up to `end`, unless that is done.
    fn advance(&mut self, end: usize) {
        self.replace(end.max(self.copied)..end.max(self.copied), "");
    }

    fn add_probability(&mut self, separator: &str, probability: Option<f32>) {
        if let Some(probability) = probability {
            write!(self.written, "{separator}{probability:.4}").expect("a string can grow");
        }
    }

    fn add_slashed(&mut self, tag: &str, probability: Option<f32>) {
        self.written.extend(["/", tag]);
        self.add_probability("/", probability);
    }

    fn fill_row(&mut self, slot: &Slot, columns: &Columns, tag: &str, probability: Option<f32>) {
        let separator = if columns.has_tabs { "\t" } else { " " };
        let mut cells = slot.cells;
        slot.tag.iter().for_each(|old| self.replace(old.clone(), tag));
        self.advance(slot.last.end);
        if slot.tag.is_none() && columns.tags.is_some() {
            self.written.extend([separator, tag]);
            cells += 1;
        }
        if columns.tags.is_none() || probability.is_some() {
            (cells..columns.full_width).for_each(|_| self.written.extend([separator, BLANK]));
        }
        if columns.tags.is_none() {
            self.written.extend([separator, tag]);
        }
        self.add_probability(separator, probability);
    }

    /// CoNLL-U has no room for more columns, so the last takes what has none, as attributes.
    fn fill_conllu(&mut self, slot: &Slot, columns: &Columns, tag: &str, probability: Option<f32>) {
        const ENTITY: &str = "NE=";
        const PROBABILITY: &str = "TagProb=";
        let is_in_last = columns.tags == Some(MISC);
        if !is_in_last {
            slot.tag.iter().for_each(|old| self.replace(old.clone(), tag));
        }
        if columns.tags.is_some() && !is_in_last && probability.is_none() {
            return;
        }
        let is_outdated = |attribute: &&str| {
            is_in_last
                || *attribute == BLANK
                || attribute.starts_with(PROBABILITY)
                || attribute.starts_with(ENTITY) && columns.tags.is_none()
        };
        let old = self.text[slot.last.clone()].split('|').filter(|old| !is_outdated(old));
        let mut attributes: Vec<_> = old.map(str::to_owned).collect();
        attributes.extend(is_in_last.then(|| tag.to_owned()));
        attributes.extend(columns.tags.is_none().then(|| format!("{ENTITY}{tag}")));
        attributes.extend(probability.map(|probability| format!("{PROBABILITY}{probability:.4}")));
        self.replace(slot.last.clone(), &attributes.join("|"));
    }

    fn add_json(&mut self, words: &[&str], tags: Vec<&str>, probabilities: &[f32]) {
        let mut sentence = json!({ "words": words, "tags": tags });
        if !probabilities.is_empty() {
            sentence["probabilities"] = json!(probabilities);
        }
        let comma = if self.written.is_empty() { "" } else { "," };
        write!(self.written, "{comma}{sentence}").expect("a string can grow");
    }
}
