//! Decides which rows are observations, and parses the chosen cells of a block.

use super::layout::{Layout, is_comment};
use super::number::Unread;
use super::records::{Cell, Record, Records};
use crate::columns::{Text, Values};
use crate::{LineMap, Missing, Problem};

/// A problem, and its line counted from 0 within the block.
pub(super) type BlockError = (u64, Problem);

/// What a row that is not plainly malformed turns out to be.
#[derive(PartialEq, Eq)]
enum Row {
    Observation,
    Ignored,
    /// An empty row that would look the same if it were a step with all values missing.
    Doubtful,
}

/// The rules for one table's rows. Reading and echoing share them, so they see the same rows.
pub(super) struct RowRules {
    pub layout: Layout,
    pub missing: Missing,
    /// Whether there is no column, such as a date or an id, that a missing step would still fill.
    pub observes_every_column: bool,
    /// If so, a first cell that reads "Total" is a symbol and not a label.
    pub observes_first_column: bool,
}

/// How far a block went.
pub(super) struct Extent {
    pub lines: u64,
    /// The first doubtful row after the block's last observation. It is harmless if no
    /// observation follows in a later block.
    pub doubtful_line: Option<u64>,
}

/// The chosen columns of a block.
pub(super) struct Parsed {
    pub values: Vec<Values<'static>>,
    pub lines: LineMap,
    pub extent: Extent,
    /// The line and first cell of the block's last observation, if it looks like a summary.
    pub summary: Option<(u64, String)>,
}

/// A column to parse.
#[derive(Clone, Copy)]
pub(super) struct Wanted {
    pub index: usize,
    pub as_numbers: bool,
}

impl Wanted {
    pub fn no_values(&self) -> Values<'static> {
        if self.as_numbers {
            Values::Numbers(Vec::new().into())
        } else {
            Values::Text(Text::default())
        }
    }
}

impl RowRules {
    /// Visits each observation in `block`. It has at least as many cells as the table has columns.
    pub fn for_each<'a>(
        &self,
        block: &'a [u8],
        mut visit: impl FnMut(&Record<'a>) -> Result<(), Problem>,
    ) -> Result<Extent, BlockError> {
        let mut records = Records::new(block, self.layout.dialect.delimiter);
        let (mut record, mut doubtful_line) = (Record::default(), None);
        while records.read(&mut record).map_err(|problem| (record.line, problem))? {
            let here = |problem| (record.line, problem);
            match (self.classify(block, &record).map_err(here)?, doubtful_line) {
                (Row::Observation, None) => visit(&record).map_err(here)?,
                (Row::Observation, Some(line)) => return Err((line, Problem::EmptyRow)),
                (Row::Doubtful, None) => doubtful_line = Some(record.line),
                _ => {}
            }
        }
        Ok(Extent { lines: records.line, doubtful_line })
    }

    #[inline]
    fn classify(&self, block: &[u8], record: &Record<'_>) -> Result<Row, Problem> {
        let (width, filled) = (self.layout.names.len(), record.filled_width());
        if filled == 0 {
            // pandas writes "" for a missing value in a table of one column.
            let is_explicit = width == 1 && record.cells[0].quoted || self.missing.is_declared(b"");
            return Ok(match self.observes_every_column && record.cells.len() >= width {
                true if is_explicit => Row::Observation,
                true => Row::Doubtful,
                false => Row::Ignored,
            });
        }
        if is_comment(record, width) {
            return Ok(Row::Ignored);
        }
        if record.cells.len() < width || filled > width {
            return Err(Problem::RowWidth {
                expected: width,
                found: filled.max(record.cells.len()),
            });
        }
        // Files that were joined end to end repeat their header.
        let repeats_header =
            width > 1 && self.layout.header.as_deref() == Some(self.raw(block, record));
        Ok(if repeats_header { Row::Ignored } else { Row::Observation })
    }

    /// The row as the file has it, without empty cells beyond the last column.
    #[inline]
    pub fn raw<'a>(&self, block: &'a [u8], record: &Record<'_>) -> &'a [u8] {
        &block[record.start..record.cells[self.layout.names.len() - 1].end]
    }

    pub fn parse(&self, block: &[u8], wanted: &[Wanted]) -> Result<Parsed, BlockError> {
        let mut values: Vec<_> = wanted.iter().map(Wanted::no_values).collect();
        let (mut lines, mut last, mut before_last) = (LineMap::default(), None, None);
        let extent = self.for_each(block, |record| {
            for (values, &Wanted { index, .. }) in values.iter_mut().zip(wanted) {
                let cell = &record.cells[index];
                match values {
                    Values::Numbers(numbers) => numbers.to_mut().push(self.number(cell, index)?),
                    Values::Text(text) if cell.bytes.is_empty() => text.push(None),
                    Values::Text(text) => {
                        text.push_bytes(&cell.content()).map_err(|_| Problem::NotUtf8)?
                    }
                }
            }
            lines.push(record.line, 1);
            before_last = last.replace((record.line, record.cells[0])).map(|(_, label)| label);
            Ok(())
        })?;
        let summary = last
            .filter(|&(_, label)| !self.observes_first_column && is_summary(label, before_last));
        let summary = summary.map(|(line, label)| (line, label.to_text()));
        Ok(Parsed { values, lines, extent, summary })
    }

    #[inline]
    fn number(&self, cell: &Cell<'_>, index: usize) -> Result<f64, Problem> {
        match self.layout.notations[index].parse(cell.bytes) {
            Ok(number) if !self.missing.is_sentinel(number) => Ok(number),
            Ok(_) => Ok(f64::NAN),
            Err(_) if self.missing.among_numbers(cell.bytes) => Ok(f64::NAN),
            Err(reason) => {
                let (column, text) = (self.layout.names[index].clone(), cell.to_text());
                Err(match reason {
                    Unread::Ambiguous => Problem::AmbiguousNumber { column, text },
                    Unread::NotANumber => Problem::NotANumber { column, text },
                })
            }
        }
    }
}

/// A label that the row above shares is an id.
fn is_summary(label: Cell<'_>, above: Option<Cell<'_>>) -> bool {
    ["total", "totals", "grand total", "sum"].contains(&&*label.to_text().to_lowercase())
        && above.is_none_or(|above| above.bytes != label.bytes)
}
