//! Writes a path of states as BED: one line for each run of one state.

use std::ops::{ControlFlow, Range};

use spalier::Hmm;
use spalier_io::{Dataset, Output, Result};

/// Writes the segments of decoded records, with coordinates counted from 0 and the end excluded.
pub struct BedWriter<'a> {
    model: &'a Hmm,
    dataset: &'a Dataset,
    /// Without white space, which separates fields for many readers.
    state_names: Vec<String>,
}

/// A run of one state within one record.
struct Segment {
    record: usize,
    positions: Range<usize>,
    state: usize,
}

impl<'a> BedWriter<'a> {
    /// Takes the names of the states from `model` and those of the records from `dataset`.
    pub fn new(model: &'a Hmm, dataset: &'a Dataset) -> Self {
        let state_names =
            model.state_names().iter().map(|name| name.replace(char::is_whitespace, "_")).collect();
        Self { model, dataset, state_names }
    }

    /// Writes record, start, end and state for each segment of `path`.
    pub fn write<T: Copy + Eq + Into<u32>>(&self, output: &mut Output, path: &[T]) -> Result<()> {
        self.segments(path).try_for_each(|segment| {
            self.write_fields(output, &segment)?;
            output.write("\n")
        })
    }

    /// Also writes a fifth field, BED's score: the mean posterior probability of the segment's
    /// state, in thousandths. The posteriors are never held whole.
    pub fn write_with_scores<T: Copy + Eq + Into<u32>>(
        &self,
        output: &mut Output,
        path: &[T],
    ) -> Result<()> {
        let mut segments = self.segments(path).peekable();
        let (mut sum, mut steps, mut written) = (0.0, 0, Ok(()));
        let mut add_row = |row: &[f64]| {
            sum += segments.peek().map_or(0.0, |segment| row[segment.state]);
            steps += 1;
            if let Some(segment) = segments.next_if(|segment| segment.positions.len() == steps) {
                self.write_fields(output, &segment)?;
                output.write(format!("\t{:.0}\n", 1000.0 * sum / steps as f64))?;
                (sum, steps) = (0.0, 0);
            }
            Ok(())
        };
        let computed =
            self.model.for_each_posterior_block(&self.dataset.sequences, |_, rows: &[f64]| {
                written = rows.chunks_exact(self.state_names.len()).try_for_each(&mut add_row);
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
        written.and(computed.map_err(|error| self.dataset.explain(error)))
    }

    fn segments<T: Copy + Eq + Into<u32>>(&self, path: &[T]) -> impl Iterator<Item = Segment> {
        self.dataset.sequences.ranges().enumerate().flat_map(move |(record, steps)| {
            path[steps].chunk_by(T::eq).scan(0, move |end, run| {
                let start = std::mem::replace(end, *end + run.len());
                Some(Segment { record, positions: start..*end, state: run[0].into() as usize })
            })
        })
    }

    fn write_fields(&self, output: &mut Output, segment: &Segment) -> Result<()> {
        output.write(&*self.dataset.grouping.name(segment.record))?;
        for position in [segment.positions.start, segment.positions.end] {
            output.write("\t")?;
            output.write(itoa::Buffer::new().format(position))?;
        }
        output.write("\t")?;
        output.write(&self.state_names[segment.state])
    }
}
