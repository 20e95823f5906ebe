//! The lines of a file in columns.

use crate::Span;

/// Stands for a value that is not given.
pub(super) const BLANK: &str = "_";
/// Separates the documents of CoNLL's shared tasks.
pub(super) const DOCUMENT_MARK: &str = "-DOCSTART-";

/// Replaces `cells` with those of `line`.
pub(super) fn split_cells<'a>(line: &'a str, has_tabs: bool, cells: &mut Vec<&'a str>) {
    cells.clear();
    let line = line.trim_ascii_end();
    if !has_tabs {
        return cells.extend(line.split_ascii_whitespace());
    }
    let mut start = 0;
    for end in memchr::memchr_iter(b'\t', line.as_bytes()).chain([line.len()]) {
        cells.push(line[start..end].trim_ascii());
        start = end + 1;
    }
}

/// Whether `cell` numbers a token, a range such as `3-4`, or an empty node such as `8.1`.
pub(super) fn is_index(cell: &str) -> bool {
    cell.splitn(2, ['-', '.']).all(is_number)
}

pub(super) fn is_number(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

pub(super) fn is_entity_tag(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("O") || !Span::all_in([cell]).is_empty()
}

/// Whether more than half of `items` pass `test`.
pub(super) fn most<T>(items: impl IntoIterator<Item = T>, test: impl Fn(T) -> bool) -> bool {
    items.into_iter().map(|item| if test(item) { 1 } else { -1 }).sum::<i64>() > 0
}

/// The first lines of a file that could hold tokens, in cells.
pub(super) struct Rows<'a> {
    pub rows: Vec<Vec<&'a str>>,
    pub has_tabs: bool,
    /// Whether the first row, which is left out, named the columns.
    pub has_header: bool,
    /// The commonest number of cells, or the greatest of the commonest.
    pub width: usize,
}

impl<'a> Rows<'a> {
    pub fn new(head: &'a str) -> Self {
        let lines = head.lines().map(str::trim_ascii_end).filter(|line| {
            !line.is_empty() && !line.starts_with('#') && !line.starts_with(DOCUMENT_MARK)
        });
        let has_tabs = lines.clone().next().is_some()
            && !most(lines.clone(), |line| !line.trim_ascii_start().contains('\t'));
        let cells = |line| {
            let mut cells = Vec::new();
            split_cells(line, has_tabs, &mut cells);
            cells
        };
        let mut rows: Vec<_> = lines.map(cells).collect();
        let has_header = rows.first().is_some_and(|row| is_header(row));
        rows.drain(..usize::from(has_header));
        let mut widths: Vec<_> = rows.iter().map(Vec::len).collect();
        widths.sort_unstable();
        let commonest = widths.chunk_by(usize::eq).max_by_key(|run| run.len());
        Self { has_tabs, has_header, width: commonest.map_or(1, |run| run[0]), rows }
    }

    /// The cells of a column, counted from 0.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &'a str> + Clone {
        self.rows.iter().filter_map(move |row| row.get(column).copied())
    }

    /// The same without those that hold nothing.
    pub fn values(&self, column: usize) -> impl Iterator<Item = &'a str> + Clone {
        self.column(column).filter(|cell| !["", BLANK, "-"].contains(cell))
    }

    /// Whether the first column counts the tokens of each sentence.
    pub fn are_numbered(&self) -> bool {
        let numbers = self.column(0).filter_map(|cell| cell.parse::<u32>().ok());
        let follows = |(before, next): (u32, u32)| next <= 1 || next - 1 == before;
        self.width > 1
            && most(self.column(0), is_index)
            && most([0].into_iter().chain(numbers.clone()).zip(numbers), follows)
    }

    /// A column's first different values, in brackets.
    pub fn sample(&self, column: usize) -> String {
        let mut shown = Vec::new();
        for cell in self.column(column) {
            if shown.len() < 3 && !shown.contains(&cell) {
                shown.push(cell);
            }
        }
        let shown = shown.iter().map(|cell| format!("{cell:.20}").replace(char::is_control, " "));
        format!("({})", Vec::from_iter(shown).join(" "))
    }
}

fn is_header(row: &[&str]) -> bool {
    let has = |names: &[&str]| row.iter().any(|cell| names.contains(&cell.to_lowercase().as_str()));
    has(&["word", "words", "token", "tokens", "form"])
        && has(&["tag", "tags", "label", "labels", "pos", "upos", "ner"])
}
