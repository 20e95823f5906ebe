//! Remembers the file and line of every row, in a few bytes for a regular file of any size.

use crate::Place;

/// The line of each item in one file. An item is a table's row, or a symbol.
#[derive(Clone, Debug, Default)]
pub struct LineMap {
    runs: Vec<Run>,
    items: usize,
    next_line: u64,
}

/// Consecutive lines that hold the same number of items.
#[derive(Clone, Copy, Debug)]
struct Run {
    first_item: usize,
    first_line: u64,
    items_per_line: usize,
}

impl LineMap {
    /// Records that the next `items` items are on `line`.
    #[inline]
    pub fn push(&mut self, line: u64, items: usize) {
        if items == 0 {
            return;
        }
        let same_width = self.runs.last().is_some_and(|run| run.items_per_line == items);
        if !same_width || line != self.next_line {
            self.runs.push(Run { first_item: self.items, first_line: line, items_per_line: items });
        }
        self.items += items;
        self.next_line = line + 1;
    }

    /// The number of items recorded.
    pub fn items(&self) -> usize {
        self.items
    }

    /// Continues with a map whose lines were counted from `first_line`.
    pub(crate) fn append(&mut self, other: &Self, first_line: u64) {
        self.runs.extend(other.runs.iter().map(|run| Run {
            first_item: run.first_item + self.items,
            first_line: run.first_line + first_line,
            ..*run
        }));
        self.items += other.items;
        self.next_line = other.next_line + first_line;
    }

    fn line(&self, item: usize) -> Option<u64> {
        let run = self.runs[..self.runs.partition_point(|run| run.first_item <= item)].last()?;
        Some(run.first_line + ((item - run.first_item) / run.items_per_line) as u64)
    }
}

/// The places of rows that were read from several files in turn.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    files: Vec<(String, LineMap)>,
    /// The row that follows each file's last.
    ends: Vec<usize>,
    /// The first row of each stretch that was kept, and the row that it was in the files.
    kept: Vec<(usize, usize)>,
}

impl Origin {
    /// Adds the rows of the next file.
    pub fn push(&mut self, file: &str, lines: LineMap) {
        self.ends.push(self.ends.last().unwrap_or(&0) + lines.items);
        self.files.push((file.to_owned(), lines));
    }

    /// Records that rows were left out. Takes the first row of each stretch that remains, in order,
    /// with the row that it used to be.
    pub fn keep_stretches(&mut self, kept: Vec<(usize, usize)>) {
        self.kept = kept;
    }

    fn as_read(&self, row: usize) -> usize {
        let earlier = &self.kept[..self.kept.partition_point(|&(first, _)| first <= row)];
        earlier.last().map_or(row, |(first, read)| read + row - first)
    }

    /// The file that a row or a step came from. Grouping never moves a row to another file.
    pub fn file_of(&self, row: usize) -> &str {
        let row = self.as_read(row);
        &self.files[self.ends.partition_point(|&end| end <= row)].0
    }

    /// The file and line of `row`, or the files as a whole if there is no row to blame.
    pub fn place(&self, row: Option<usize>) -> Place {
        let place_of = |row| {
            let row = self.as_read(row);
            let index = self.ends.partition_point(|&end| end <= row);
            let (file, lines) = self.files.get(index)?;
            Some(Place::line(file, lines.line(row + lines.items - self.ends[index])?))
        };
        row.and_then(place_of).unwrap_or_else(|| match &self.files[..] {
            [] => Place::file("the input"),
            [(file, _)] => Place::file(file),
            [(file, _), others @ ..] => Place::file(&format!("{file} and {} more", others.len())),
        })
    }
}
