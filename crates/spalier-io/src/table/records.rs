//! Splits delimited text into rows and cells without copying.
//!
//! General CSV readers drop blank lines, miscount lines and unquote into a buffer. Here a blank
//! line can be a missing value, errors need true line numbers, and rows are echoed unchanged.

use std::borrow::Cow;

use memchr::{memchr, memchr_iter, memrchr2};

use crate::Problem;

/// One cell of a row.
#[derive(Clone, Copy, Debug)]
pub(super) struct Cell<'a> {
    /// Without surrounding spaces or quotes, but with inner quotes still doubled.
    pub bytes: &'a [u8],
    pub quoted: bool,
    /// The offset of the delimiter or line end that follows.
    pub end: usize,
}

impl<'a> Cell<'a> {
    /// The text that the cell stands for. This also undoes the guard against formulas that
    /// [`Dialect::escape`](super::Dialect::escape) adds.
    pub fn content(&self) -> Cow<'a, [u8]> {
        let bytes = match self.bytes {
            [b'\'', rest @ ..] if super::write::could_be_formula(rest) => rest,
            bytes => bytes,
        };
        if !self.quoted || !bytes.contains(&b'"') {
            return bytes.into();
        }
        let pieces = bytes.split(|&byte| byte == b'"').step_by(2);
        pieces.collect::<Vec<_>>().join(&b'"').into()
    }

    pub fn to_text(self) -> String {
        String::from_utf8_lossy(&self.content()).trim().to_owned()
    }
}

/// One row, which spans several lines if a quoted cell does.
#[derive(Clone, Debug, Default)]
pub(super) struct Record<'a> {
    /// Never empty once read: a blank line has one empty cell.
    pub cells: Vec<Cell<'a>>,
    pub start: usize,
    /// Counted from 0 at the start of the text.
    pub line: u64,
}

impl Record<'_> {
    /// The number of cells up to the last that holds something.
    pub fn filled_width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.bytes.is_empty()).map_or(0, |last| last + 1)
    }

    /// The cell's bytes, or none beyond the end of the row.
    pub fn bytes(&self, column: usize) -> &[u8] {
        self.cells.get(column).map_or(&[], |cell| cell.bytes)
    }
}

/// A cursor over the rows of some text.
pub(super) struct Records<'a> {
    text: &'a [u8],
    delimiter: u8,
    at: usize,
    /// The number of lines read.
    pub line: u64,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        Self { text, delimiter, at: 0, line: 0 }
    }

    /// The number of bytes read.
    pub fn offset(&self) -> usize {
        self.at.min(self.text.len())
    }

    /// Reads the next row into `record`, or returns false at the end of the text.
    #[inline]
    pub fn read(&mut self, record: &mut Record<'a>) -> Result<bool, Problem> {
        if self.at >= self.text.len() {
            return Ok(false);
        }
        record.cells.clear();
        (record.start, record.line) = (self.at, self.line);
        loop {
            let cell = self.cell()?;
            record.cells.push(cell);
            self.at = cell.end + 1;
            match self.text.get(cell.end) {
                Some(&byte) if byte == self.delimiter => continue,
                // Text mode on Windows can turn CRLF into CR CR LF.
                Some(b'\r') => match self.text[self.at..] {
                    [b'\n', ..] => self.at += 1,
                    [b'\r', b'\n', ..] => self.at += 2,
                    _ => {}
                },
                _ => {}
            }
            self.line += 1;
            return Ok(true);
        }
    }

    /// Skipping leading spaces also makes a run of them one delimiter in a space-separated table.
    #[inline]
    fn cell(&mut self) -> Result<Cell<'a>, Problem> {
        let text = self.text;
        let mut start = self.at;
        while text.get(start) == Some(&b' ') {
            start += 1;
        }
        if text.get(start) != Some(&b'"') {
            let end = cell_end(text, start, self.delimiter);
            return Ok(Cell { bytes: text[start..end].trim_ascii(), quoted: false, end });
        }
        let close = closing_quote(text, start).ok_or(Problem::UnclosedQuote)?;
        let end = cell_end(text, close + 1, self.delimiter);
        let inside = &text[start + 1..close];
        let lines = inside.iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.line += lines;
        match (text[close + 1..end].trim_ascii().is_empty(), lines) {
            (true, _) => Ok(Cell { bytes: inside.trim_ascii(), quoted: true, end }),
            (false, 0) => Ok(Cell { bytes: text[start..end].trim_ascii(), quoted: false, end }),
            (false, _) => Err(Problem::UnclosedQuote),
        }
    }
}

/// The offset of the next delimiter or line end. Cells are too short for `memchr3` to pay off, so
/// this tests eight bytes at a time in a register.
#[inline]
fn cell_end(text: &[u8], mut at: usize, delimiter: u8) -> usize {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    while let Some(&bytes) = text[at..].first_chunk() {
        let word = u64::from_le_bytes(bytes);
        let find = |byte: u8| {
            let difference = word ^ (ONES * u64::from(byte));
            difference.wrapping_sub(ONES) & !difference & (ONES << 7)
        };
        let found = find(delimiter) | find(b'\n') | find(b'\r');
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    at + text[at..].iter().take_while(|byte| ![delimiter, b'\n', b'\r'].contains(byte)).count()
}

fn closing_quote(text: &[u8], open: usize) -> Option<usize> {
    let mut from = open + 1;
    loop {
        let quote = from + memchr(b'"', &text[from..])?;
        if text.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

/// The length of the longest start of `text` that is sure to consist of whole rows.
pub(super) fn whole_rows(text: &[u8], delimiter: u8) -> usize {
    // A final CR may be half of a line end.
    let text = &text[..text.iter().rposition(|&byte| byte != b'\r').map_or(0, |last| last + 1)];
    let opens_cell = |quote: usize| {
        let before = text[..quote].iter().rfind(|&&byte| byte != b' ' || byte == delimiter);
        before.is_none_or(|byte| [delimiter, b'\n', b'\r'].contains(byte))
    };
    let (mut from, mut length) = (0, 0);
    loop {
        let open = memchr_iter(b'"', &text[from..]).map(|at| from + at).find(|&at| opens_cell(at));
        if let Some(at) = memrchr2(b'\n', b'\r', &text[from..open.unwrap_or(text.len())]) {
            length = from + at + 1;
        }
        match open.and_then(|open| closing_quote(text, open)) {
            Some(close) => from = close + 1,
            None => return length,
        }
    }
}
