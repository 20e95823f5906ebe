//! Finds a table's delimiter from its first rows, and tells a table from plain text.

use std::collections::BTreeMap;

use super::number::{Decimal, is_number};
use super::records::{Record, Records};
use crate::ReadOptions;
use crate::columns::same_name;

/// The number of rows from which a table's layout and column types are judged.
const SAMPLE_ROWS: usize = 1000;

/// The first rows of a text under one delimiter, without the empty ones.
pub(super) struct Sample<'a> {
    pub delimiter: u8,
    pub rows: Vec<Record<'a>>,
    /// The most common number of cells in a row.
    pub width: usize,
    /// The number of rows that have `width` cells.
    agreeing: usize,
}

impl<'a> Sample<'a> {
    /// Splits `head` with the delimiter that gives the most rows the same number of cells.
    pub fn of(head: &'a [u8], options: &ReadOptions<'_>) -> Self {
        // The last of equals wins: commas also occur in numbers, and tabs hardly in anything.
        let samples = [b'|', b',', b';', b'\t'].map(|delimiter| Self::new(head, delimiter));
        let best = samples
            .into_iter()
            .filter(|sample| sample.width > 1)
            .max_by_key(|sample| sample.agreeing);
        match best {
            Some(sample) if sample.delimiter != b',' => sample,
            best => {
                let whole_lines = Self::new(head, b';');
                if whole_lines.is_one_column_with_decimal_commas(options) {
                    return whole_lines;
                }
                let spaced =
                    || Some(Self::new(head, b' ')).filter(|sample| sample.is_spaced_table(options));
                best.or_else(spaced).unwrap_or_else(|| Self::new(head, b','))
            }
        }
    }

    fn new(head: &'a [u8], delimiter: u8) -> Self {
        let (mut records, mut record) = (Records::new(head, delimiter), Record::default());
        let (mut rows, mut widths) = (Vec::new(), BTreeMap::new());
        // A malformed row ends the sample. Reading the table reports it.
        while rows.len() < SAMPLE_ROWS && records.read(&mut record).unwrap_or(false) {
            // Excel's "sep=;" names the delimiter, which the rows show anyway.
            if record.filled_width() == 0
                || record.line == 0 && record.bytes(0).starts_with(b"sep=")
            {
                continue;
            }
            if !record.bytes(0).starts_with(b"#") || rows.is_empty() {
                let width =
                    if delimiter == b' ' { record.filled_width() } else { record.cells.len() };
                *widths.entry(width).or_insert(0) += 1;
            }
            rows.push(record.clone());
        }
        let (width, agreeing) =
            widths.into_iter().max_by_key(|&(_, count)| count).unwrap_or((1, 0));
        Self { delimiter, rows, width, agreeing }
    }

    /// `flow⏎1,5⏎2,25` is one column, since its header has no comma.
    fn is_one_column_with_decimal_commas(&self, options: &ReadOptions<'_>) -> bool {
        let is_value = |cell: &[u8]| {
            Decimal::Comma.parse(cell).is_some() || options.missing.among_numbers(cell)
        };
        let first_value = self.rows.iter().take_while(|row| !is_value(row.bytes(0))).count();
        let (above, values) = self.rows.split_at(first_value);
        let has_bare_comma =
            |row: &Record<'_>| !row.cells[0].quoted && row.bytes(0).contains(&b',');
        let is_one_column = match above.last() {
            Some(header) => !has_bare_comma(header),
            None => options.decimal == Some(Decimal::Comma),
        };
        is_one_column
            && values.iter().any(has_bare_comma)
            && values.iter().all(|row| is_value(row.bytes(0)))
    }

    /// Spaces separate columns only in a regular block with numbers, or under known names.
    fn is_spaced_table(&self, options: &ReadOptions<'_>) -> bool {
        let [first, rest @ ..] = &self.rows[..] else {
            return false;
        };
        let has_numbers = |row: &Record<'_>| {
            row.cells
                .iter()
                .any(|cell| is_number(cell.bytes) || options.missing.among_numbers(cell.bytes))
        };
        let is_regular = rest
            .iter()
            .all(|row| row.filled_width() == self.width || row.bytes(0).starts_with(b"#"));
        self.width > 1
            && !rest.is_empty()
            && is_regular
            && first.filled_width() + 1 >= self.width
            && (rest.iter().all(has_numbers) || holds_names(first, &options.expected_names()))
    }
}

/// Whether `row` holds every one of `names`, of which there is at least one.
pub(super) fn holds_names(row: &Record<'_>, names: &[&str]) -> bool {
    let holds = |name: &&str| row.cells.iter().any(|cell| same_name(&cell.to_text(), name));
    !names.is_empty() && names.iter().all(holds)
}

/// Whether a file whose name gives no hint is a table, and not one sequence per line.
pub(crate) fn looks_like_table(head: &[u8], options: &ReadOptions<'_>) -> bool {
    let sample = Sample::of(head, options);
    let [first, rest @ ..] = &sample.rows[..] else {
        return false;
    };
    if holds_names(first, &options.expected_names()) {
        return true;
    }
    if sample.width > 1 && sample.delimiter != b' ' {
        // Punctuation among words stands alone, or at least comes with spaces and irregularly.
        let stands_alone =
            head.windows(3).take(1 << 16).any(|three| three == [b' ', sample.delimiter, b' ']);
        let has_spaces = head.contains(&b' ');
        let has_numbers = |column| rest.last().is_some_and(|row| is_number(row.bytes(column)));
        let is_regular = sample.agreeing * 5 >= sample.rows.len() * 4;
        let is_punctuation = stands_alone || has_spaces && rest.len() < 2;
        return is_regular && (!is_punctuation || (0..sample.width).any(has_numbers));
    }
    // What remains is a column or a block of numbers, unless those are whole and may be symbols.
    let values = || rest.iter().flat_map(|row| &row.cells).map(|cell| cell.bytes);
    let numbers = values().filter(|cell| is_number(cell)).count();
    let words =
        values().filter(|cell| !is_number(cell) && !options.missing.among_numbers(cell)).count();
    let has_header = !first.cells.iter().any(|cell| is_number(cell.bytes));
    let has_fractions =
        values().any(|cell| cell.len() > 1 && (cell.contains(&b'.') || cell.contains(&b',')));
    numbers > words && (has_header || has_fractions || options.target.takes_numbers())
}
