//! Finds a table's header, below any title, and the notation of its numbers.

use super::number::{Decimal, Notation, is_number};
use super::records::{Cell, Record, Records};
use super::sniff::{Sample, holds_names};
use super::write::Dialect;
use crate::ReadOptions;
use crate::columns::{Column, Text};

/// The shape of a table, judged from its first rows.
#[derive(Debug)]
pub(super) struct Layout {
    pub dialect: Dialect,
    /// The header's names, or 1, 2, 3 and so on.
    pub names: Vec<String>,
    /// The header as the file has it.
    pub header: Option<Vec<u8>>,
    pub notations: Vec<Notation>,
    /// The offset of the first row after the header.
    pub body_offset: usize,
    /// Its line, counted from 1.
    pub body_line: u64,
}

impl Layout {
    /// Returns the layout, and the first rows as typed columns.
    /// Fails with the line of a first row that could be either a header or data.
    pub fn detect(
        head: &[u8],
        options: &ReadOptions<'_>,
    ) -> Result<(Self, Vec<Column<'static>>), u64> {
        let sample = Sample::of(head, options);
        let (top, is_header) = find_top(&sample, options);
        let is_header = options.header.or(is_header).ok_or_else(|| sample.rows[top].line + 1)?;
        let body = sample.rows.get(top + usize::from(is_header)..).unwrap_or_default();
        let body: Vec<_> = body.iter().filter(|row| !is_comment(row, sample.width)).collect();
        let filled_width = body.iter().map(|row| row.filled_width().min(sample.width)).max();

        let mut layout = Self {
            dialect: Dialect { delimiter: sample.delimiter, decimal: Decimal::Point },
            names: (1..=filled_width.unwrap_or(1)).map(|position| position.to_string()).collect(),
            header: None,
            notations: Vec::new(),
            body_offset: 0,
            body_line: 1,
        };
        if let Some(row) = sample.rows.get(top) {
            (layout.body_offset, layout.body_line) = (row.start, row.line + 1);
            if is_header {
                layout.read_header(head, row, &body);
            }
        }

        let cells = |column: usize| body.iter().map(move |row| row.bytes(column));
        let columns = 0..layout.names.len();
        let of_table =
            options.decimal.or_else(|| Decimal::evident_in(columns.clone().flat_map(cells)));
        let usual = if sample.delimiter == b';' { Decimal::Comma } else { Decimal::Point };
        layout.dialect.decimal = of_table.unwrap_or(usual);
        layout.notations.extend(columns.clone().map(|column| {
            let known = of_table.or_else(|| Decimal::evident_in(cells(column)));
            Notation { decimal: known.unwrap_or(usual), is_certain: known.is_some() }
        }));
        let preview =
            columns.map(|column| layout.preview(column, cells(column), options)).collect();
        Ok((layout, preview))
    }

    fn read_header(&mut self, head: &[u8], row: &Record<'_>, body: &[&Record<'_>]) {
        let width = row.filled_width().max(self.names.len().min(row.cells.len()));
        self.names = row.cells[..width].iter().map(|cell| cell.to_text()).collect();
        let mut header = head[row.start..row.cells[width - 1].end].to_vec();
        // R writes no name above its row names, which never repeat.
        let has_row_names = !body.is_empty()
            && body.iter().all(|row| row.filled_width() == width + 1)
            && body.windows(2).all(|pair| pair[0].bytes(0) != pair[1].bytes(0))
            && (body[0].cells[0].quoted
                || !is_number(body[0].bytes(0))
                || body[0].bytes(0) == b"1");
        if has_row_names {
            self.names.insert(0, String::new());
            header.insert(0, self.dialect.delimiter);
        }
        self.header = Some(header);

        let mut records = Records::new(&head[row.start..], self.dialect.delimiter);
        records.read(&mut Record::default()).expect("this row was read before");
        self.body_offset += records.offset();
        self.body_line += records.line;
    }

    fn preview<'a>(
        &self,
        column: usize,
        cells: impl Iterator<Item = &'a [u8]> + Clone,
        options: &ReadOptions<'_>,
    ) -> Column<'static> {
        let notation = Notation { is_certain: true, ..self.notations[column] };
        let present = cells.filter(|cell| !options.missing.among_numbers(cell));
        match present.clone().map(|cell| notation.parse(cell)).collect::<Result<Vec<f64>, _>>() {
            Ok(numbers) => Column::numbers(&self.names[column], numbers),
            Err(_) => {
                let mut text = Text::default();
                for cell in present {
                    let number = notation.parse(cell).map(|number| number.to_string());
                    text.push(Some(
                        &number.unwrap_or_else(|_| String::from_utf8_lossy(cell).into_owned()),
                    ));
                }
                Column::text(&self.names[column], text)
            }
        }
    }
}

/// A line of prose that starts with `#`. In a table of one column it needs a space too, since it
/// could otherwise be a value.
pub(super) fn is_comment(row: &Record<'_>, width: usize) -> bool {
    let first = row.cells[0];
    !first.quoted
        && (first.bytes.starts_with(b"# ")
            || first.bytes.starts_with(b"#") && row.cells.len() < width)
}

/// Returns the index of the table's first row, and whether that is a header, if it shows.
fn find_top(sample: &Sample<'_>, options: &ReadOptions<'_>) -> (usize, Option<bool>) {
    let Sample { rows, width, .. } = sample;
    let width = rows
        .iter()
        .rev()
        .take(rows.len().div_ceil(2))
        .map(Record::filled_width)
        .max()
        .unwrap_or(0)
        .min(*width);
    let is_wide_enough = |row: &Record<'_>| row.cells.len() + 1 >= width;

    let numeric: Vec<usize> =
        (0..width).filter(|&column| is_numeric(rows, column, options)).collect();
    let is_value = |cell: &[u8]| is_number(cell) || options.missing.among_numbers(cell);
    let is_data = |row: &Record<'_>| numeric.iter().all(|&column| is_value(row.bytes(column)));
    let has_number = |row: &Record<'_>| numeric.iter().any(|&column| is_number(row.bytes(column)));
    let first_number = rows.iter().position(|row| has_number(row) && is_data(row)).unwrap_or(0);

    // A small number asks for a column by position, and says nothing about the header.
    let mut names = options.expected_names();
    names.retain(|name| !name.parse().is_ok_and(|position: usize| position <= width));
    let is_named = |row: &Record<'_>| is_wide_enough(row) && holds_names(row, &names);
    // A title may mention the names too, so the row nearest to the numbers is preferred.
    if let Some(top) =
        rows[..first_number].iter().rposition(is_named).or_else(|| rows.iter().position(is_named))
    {
        return (top, Some(true));
    }

    let is_title = |row: &Record<'_>| {
        let is_sparse = !is_wide_enough(row) || width > 1 && row.filled_width() == 1;
        is_comment(row, width) || is_sparse && !(has_number(row) && row.cells.len() >= width)
    };
    let mut top = rows.iter().position(|row| !is_title(row)).unwrap_or(0);
    // A title can be as wide as the table. An empty row between it and the header gives it away.
    let follows_gap = |&index: &usize| rows[index].line > rows[index - 1].line + 1;
    let header_after_gap = if numeric.is_empty() {
        let is_prose = rows.get(top).is_some_and(|row| row.bytes(0).contains(&b' '));
        let is_name = |&index: &usize| !is_text_data(&rows[index], &rows[index + 1..], options);
        (top + 1..rows.len()).take_while(is_name).find(follows_gap).filter(|_| is_prose)
    } else {
        (top + 1..first_number).rfind(|index| follows_gap(index) && !is_data(&rows[*index]))
    };
    top = header_after_gap.unwrap_or(top);

    let [first, below @ ..] = &rows[top..] else {
        return (top, Some(false));
    };
    let is_header = if numeric.is_empty() {
        !is_text_data(first, below, options)
    } else {
        !is_data(first) || numbers_its_columns(first, below)
    };
    let is_unclear = match (numeric.is_empty(), is_header) {
        (true, true) => options.target.symbols().is_none() && is_one_of_the_letters(first, below),
        (false, false) => first.cells.len() > 2 && counts_up(&first.cells),
        _ => false,
    };
    (top, Some(is_header).filter(|_| !is_unclear))
}

/// Whether a lone letter, though it never recurs, stands above letters of the same case.
fn is_one_of_the_letters(first: &Record<'_>, below: &[Record<'_>]) -> bool {
    let case = |row: &Record<'_>| match row.bytes(0) {
        [letter] if row.cells.len() == 1 && letter.is_ascii_alphabetic() => {
            Some(letter.is_ascii_uppercase())
        }
        _ => None,
    };
    case(first).is_some() && !below.is_empty() && below.iter().all(|row| case(row) == case(first))
}

fn counts_up(cells: &[Cell<'_>]) -> bool {
    cells.iter().zip(0..).all(|(cell, n): (_, usize)| cell.to_text() == n.to_string())
}

/// Whether most of a column is numbers. The first row may be its header, so it has no vote.
fn is_numeric(rows: &[Record<'_>], column: usize, options: &ReadOptions<'_>) -> bool {
    let cells = rows.iter().skip(usize::from(rows.len() > 1)).map(|row| row.bytes(column));
    let present = cells.filter(|cell| !options.missing.among_numbers(cell));
    let (numbers, words): (Vec<_>, Vec<_>) = present.partition(|cell| is_number(cell));
    !numbers.is_empty() && numbers.len() >= words.len()
}

/// Words are values, not names, if they recur below or are the model's symbols.
fn is_text_data(first: &Record<'_>, below: &[Record<'_>], options: &ReadOptions<'_>) -> bool {
    let symbols = options.target.symbols().unwrap_or_default();
    let differs = |row: &&Record<'_>| {
        first.cells.len() == 1 || (0..first.cells.len()).any(|i| row.bytes(i) != first.bytes(i))
    };
    first.cells.iter().enumerate().filter(|(_, cell)| !cell.bytes.is_empty()).any(
        |(column, cell)| {
            symbols.contains(&cell.to_text())
                || below.iter().filter(differs).any(|row| row.bytes(column) == cell.bytes)
        },
    )
}

/// pandas heads unnamed columns with 0, 1, 2 and so on. That shows if an index column has no name
/// or if every value below has decimals.
fn numbers_its_columns(first: &Record<'_>, below: &[Record<'_>]) -> bool {
    let index = usize::from(first.bytes(0).is_empty());
    let mut values = below.iter().flat_map(|row| &row.cells).filter(|cell| !cell.bytes.is_empty());
    counts_up(&first.cells[index..])
        && !below.is_empty()
        && (index == 1 || values.all(|cell| cell.bytes.contains(&b'.')))
}
