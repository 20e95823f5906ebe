//! Writes the cells of a table.

use std::ops::Range;

use super::Decimal;
use crate::columns::parse_number;
use crate::pipeline::in_order;
use crate::{Output, Result};

/// The punctuation of a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    /// The byte between cells.
    pub delimiter: u8,
    /// The decimal mark.
    pub decimal: Decimal,
}

impl Dialect {
    /// Commas between cells.
    pub const CSV: Self = Self { delimiter: b',', decimal: Decimal::Point };
    /// Tabs between cells.
    pub const TSV: Self = Self { delimiter: b'\t', decimal: Decimal::Point };

    /// Returns `text` as a cell. It is quoted if need be, and gets an apostrophe in front if a
    /// spreadsheet would run it as a formula.
    pub fn escape(self, text: &str) -> String {
        let is_formula = could_be_formula(text.as_bytes()) && parse_number(text).is_none();
        let guard = if is_formula { "'" } else { "" };
        let is_special = |c| c == char::from(self.delimiter) || "\",;\t\n\r".contains(c);
        if text.contains(is_special) || text.starts_with('#') {
            format!("\"{guard}{}\"", text.replace('"', "\"\""))
        } else {
            format!("{guard}{text}")
        }
    }
}

pub(super) fn could_be_formula(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'=' | b'+' | b'-' | b'@', _, ..])
}

/// Collects rows of cells.
pub struct RowWriter {
    dialect: Dialect,
    /// Every cell is followed by a delimiter, which the end of its row replaces.
    pub(super) bytes: Vec<u8>,
}

impl RowWriter {
    pub(super) fn new(dialect: Dialect, capacity: usize) -> Self {
        Self { dialect, bytes: Vec::with_capacity(capacity) }
    }

    /// Adds a cell that [`Dialect::escape`] has prepared.
    #[inline]
    pub fn escaped(&mut self, cell: impl AsRef<[u8]>) {
        self.bytes.extend_from_slice(cell.as_ref());
        self.bytes.push(self.dialect.delimiter);
    }

    /// Adds a whole number.
    pub fn whole(&mut self, number: u64) {
        self.escaped(itoa::Buffer::new().format(number));
    }

    /// Adds a number in the fewest digits that read back exactly.
    pub fn number(&mut self, number: f64) {
        let mut buffer = zmij::Buffer::new();
        let digits = buffer.format(number);
        let start = self.bytes.len();
        self.escaped(digits);
        if self.dialect.decimal == Decimal::Comma
            && self.dialect.delimiter != b','
            && let Some(point) = digits.find('.')
        {
            self.bytes[start + point] = b',';
        }
    }

    pub(super) fn end_row(&mut self) {
        self.bytes.pop();
        self.bytes.push(b'\n');
    }

    pub(super) fn end_header(mut self, names: &[String]) -> Vec<u8> {
        names.iter().for_each(|name| self.escaped(self.dialect.escape(name)));
        self.end_row();
        self.bytes
    }
}

/// Writes a new table: a header of `names`, and then the cells that `fill` adds for each row.
pub fn write_rows(
    output: &mut Output,
    dialect: Dialect,
    names: &[String],
    rows: usize,
    fill: impl Fn(usize, &mut RowWriter) + Sync,
) -> Result<()> {
    const CELLS_PER_BLOCK: usize = 1 << 15;
    output.write(RowWriter::new(dialect, 0).end_header(names))?;
    let block_rows = CELLS_PER_BLOCK.div_ceil(names.len().max(1));
    let blocks = (0..rows).step_by(block_rows).map(|first| first..rows.min(first + block_rows));
    let format = |rows: Range<usize>| {
        let mut writer = RowWriter::new(dialect, 0);
        for row in rows {
            fill(row, &mut writer);
            writer.end_row();
        }
        writer.bytes
    };
    in_order(blocks, format, |bytes| output.write(bytes))
}
