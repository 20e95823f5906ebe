//! Delimited tables, as people save them.

mod blocks;
mod layout;
mod number;
mod read;
mod records;
mod rows;
mod sniff;
mod write;

pub use number::Decimal;
pub use read::read_tables;
pub(crate) use sniff::looks_like_table;
pub use write::{Dialect, RowWriter, write_rows};

use crate::input::Stored;
use crate::pipeline::in_order;
use crate::{Output, Place, Problem, Result};
use blocks::Blocks;
use rows::RowRules;

/// A table that has been read, and can give its rows back with more columns.
pub struct Table {
    name: String,
    text: Stored,
    rules: RowRules,
    /// The first row of each block and the end of the last, counted across all the tables.
    block_rows: Vec<usize>,
}

impl Table {
    /// The name of the column of ids in tables that spalier writes.
    pub const SEQUENCE: &str = "sequence";
    /// The name of the column of states.
    pub const STATE: &str = "state";
    /// The name of the column of states left, for a model that emits on transitions.
    pub const FROM_STATE: &str = "from_state";
    /// What precedes a state's name in the name of its column of probabilities.
    pub const PROBABILITY_PREFIX: &str = "p_";

    /// The table's punctuation.
    pub fn dialect(&self) -> Dialect {
        self.rules.layout.dialect
    }

    /// The names in the header, if there is one.
    pub fn names(&self) -> Option<&[String]> {
        self.rules.layout.header.as_ref().map(|_| &self.rules.layout.names[..])
    }

    /// Writes the rows of `tables` unchanged, each followed by the cells that `fill` adds for it.
    /// The header gains `added`. Titles, comments and empty rows are left out.
    pub fn echo(
        tables: &[Self],
        output: &mut Output,
        added: &[String],
        fill: impl Fn(usize, &mut RowWriter) + Sync,
    ) -> Result<()> {
        let [first, others @ ..] = tables else {
            return Ok(());
        };
        let layout = &first.rules.layout;
        let differs = |table: &&Self| {
            table.rules.layout.names != layout.names
                || table.dialect().delimiter != layout.dialect.delimiter
        };
        if let Some(table) = others.iter().find(differs) {
            return Err(
                Place::file(&table.name).error(Problem::DifferentColumns(first.name.clone()))
            );
        }
        if let Some(header) = &layout.header {
            let mut writer = RowWriter::new(layout.dialect, 0);
            writer.escaped(header);
            output.write(writer.end_header(added))?;
        }
        tables.iter().try_for_each(|table| table.echo_rows(output, &fill))
    }

    fn echo_rows(
        &self,
        output: &mut Output,
        fill: impl Fn(usize, &mut RowWriter) + Sync,
    ) -> Result<()> {
        let changed = || Place::file(&self.name).error(Problem::Changed);
        let extend = |(block, bounds): (Result<Vec<u8>>, &[usize])| {
            let (block, mut rows) = (block?, bounds[0]..bounds[1]);
            let mut writer = RowWriter::new(self.dialect(), 2 * block.len());
            let extent = self.rules.for_each(&block, |record| {
                writer.escaped(self.rules.raw(&block, record));
                fill(rows.next().ok_or(Problem::Changed)?, &mut writer);
                writer.end_row();
                Ok(())
            });
            if extent.is_ok() && rows.is_empty() { Ok(writer.bytes) } else { Err(changed()) }
        };
        let blocks = Blocks::new(self.text.open()?, &self.rules.layout)?;
        let blocks = blocks.chain(std::iter::repeat_with(|| Err(changed())));
        in_order(blocks.zip(self.block_rows.windows(2)), extend, |bytes| output.write(bytes?))
    }
}
