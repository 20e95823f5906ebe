//! Cuts a file into blocks of whole sentences, so that threads can share it and memory stays small.

use memchr::{memchr, memchr_iter, memrchr};
use spalier_io::{Input, Place, Problem};

use super::{Fault, Format};
use crate::{Result, Tagger};

const BLOCK_BYTES: usize = 1 << 17;
const MAX_SENTENCE_BYTES: usize = 64 << 20;

/// Some whole sentences, with `\n` ending each line.
pub(super) struct Block {
    bytes: Vec<u8>,
    pub first_line: u64,
}

impl Block {
    pub fn text(&self, file: &str) -> Result<&str> {
        str::from_utf8(&self.bytes).map_err(|error| {
            let line = self.first_line + line_breaks(&self.bytes[..error.valid_up_to()]);
            Place::line(file, line).error(Problem::NotUtf8).into()
        })
    }
}

pub(super) fn line_breaks(bytes: &[u8]) -> u64 {
    memchr_iter(b'\n', bytes).count() as u64
}

/// The rest of a file. The same text always gives the same blocks.
pub(super) struct Blocks {
    input: Input,
    pending: Vec<u8>,
    line: u64,
    is_after_return: bool,
    is_all_read: bool,
}

impl Blocks {
    pub fn new(input: Input) -> Result<Self> {
        let mut blocks = Self {
            input,
            pending: Vec::new(),
            line: 1,
            is_after_return: false,
            is_all_read: false,
        };
        blocks.read(BLOCK_BYTES)?;
        Ok(blocks)
    }

    /// The start of the text, in whole lines unless the first is very long.
    pub fn head(&self) -> String {
        let end = memrchr(b'\n', &self.pending).filter(|_| !self.is_all_read);
        String::from_utf8_lossy(&self.pending[..end.unwrap_or(self.pending.len())]).into_owned()
    }

    fn read(&mut self, wanted: usize) -> Result<()> {
        let start = self.pending.len();
        self.pending.reserve(wanted);
        self.is_all_read = self.input.read_more(&mut self.pending, wanted)? < wanted;
        if self.is_after_return || memchr(b'\r', &self.pending[start..]).is_some() {
            for byte in self.pending.split_off(start) {
                if byte != b'\n' || !self.is_after_return {
                    self.pending.push(if byte == b'\r' { b'\n' } else { byte });
                }
                self.is_after_return = byte == b'\r';
            }
        }
        Ok(())
    }

    /// The next block. Only running text needs the `tagger`, which knows the abbreviations.
    pub fn next(&mut self, format: Format, tagger: Option<&Tagger>) -> Result<Option<Block>> {
        let length = loop {
            if self.is_all_read {
                break self.pending.len();
            }
            if self.pending.len() >= BLOCK_BYTES / 2
                && let Some(length) = whole_sentences(&self.pending, format, tagger)
            {
                break length;
            }
            if self.pending.len() >= MAX_SENTENCE_BYTES {
                let place = Place::line(self.input.name(), self.line);
                return Err(Fault::TooLong { limit: MAX_SENTENCE_BYTES }.at(place));
            }
            self.read(self.pending.len().max(BLOCK_BYTES))?;
        };
        let rest = self.pending.split_off(length);
        let bytes = std::mem::replace(&mut self.pending, rest);
        let first_line = self.line;
        self.line += line_breaks(&bytes);
        Ok((length > 0).then_some(Block { bytes, first_line }))
    }
}

/// The length of the sentences that are known to be complete, if any is.
fn whole_sentences(bytes: &[u8], format: Format, tagger: Option<&Tagger>) -> Option<usize> {
    let mut ends = memchr_iter(b'\n', bytes).rev();
    if matches!(format, Format::Slash | Format::Tokens) {
        return ends.next().map(|end| end + 1);
    }
    let mut lines = ends.clone().skip(1).zip(ends);
    let empty = lines.find(|&(before, end)| bytes[before..end].trim_ascii().is_empty());
    let tagger = tagger.filter(|_| format == Format::Text);
    empty.map(|(_, end)| end + 1).or_else(|| start_of_last_sentence(bytes, tagger?))
}

fn start_of_last_sentence(bytes: &[u8], tagger: &Tagger) -> Option<usize> {
    const TAIL_BYTES: usize = 2048;
    let is_in_character = |&at: &usize| bytes[at] & 0xc0 == 0x80;
    let start =
        (bytes.len().saturating_sub(TAIL_BYTES)..bytes.len()).find(|at| !is_in_character(at))?;
    let tail = bytes[start..].utf8_chunks().next()?.valid();
    // The tail's first and last words are cut short, and bounds beside them may be wrong.
    let sentences = tagger.split(tail);
    let last = sentences.iter().skip(2).rfind(|sentence| sentence.len() > 2);
    last.or(sentences.get(1)).map(|sentence| start + sentence[0].start)
}
