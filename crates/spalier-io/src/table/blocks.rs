//! Cuts a table into blocks of whole rows, so that threads can parse them and memory stays small.

use super::layout::Layout;
use super::records::whole_rows;
use crate::{Input, Problem, Result};

const BLOCK_BYTES: usize = 1 << 19;
const MAX_ROW_BYTES: usize = 64 << 20;

/// The rows below a table's header. The same text always gives the same blocks.
pub(super) struct Blocks {
    input: Input,
    delimiter: u8,
    /// The start of a row that the last block could not complete.
    pending: Vec<u8>,
    finished: bool,
}

impl Blocks {
    pub fn new(mut input: Input, layout: &Layout) -> Result<Self> {
        input.read_more(&mut Vec::new(), layout.body_offset)?;
        Ok(Self {
            input,
            delimiter: layout.dialect.delimiter,
            pending: Vec::new(),
            finished: false,
        })
    }

    fn read(&mut self) -> Result<Vec<u8>> {
        let mut block = std::mem::take(&mut self.pending);
        while block.len() < MAX_ROW_BYTES {
            let wanted = block.len().max(BLOCK_BYTES);
            block.reserve(wanted);
            if self.input.read_more(&mut block, wanted)? < wanted {
                self.finished = true;
                return Ok(block);
            }
            if let length @ 1.. = whole_rows(&block, self.delimiter) {
                self.pending = block.split_off(length);
                return Ok(block);
            }
        }
        Err(self.input.error(Problem::RowTooLong { limit: MAX_ROW_BYTES }))
    }
}

impl Iterator for Blocks {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        (!self.finished).then(|| self.read().inspect_err(|_| self.finished = true))
    }
}
