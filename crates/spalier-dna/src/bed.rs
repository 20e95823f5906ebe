//! Reports a path as segments or BED, and posteriors as bedGraph.

use std::ops::{ControlFlow, Range};

use spalier::{Error, Hmm};
use spalier_io::{Dataset, Output, Result};

use crate::{Assembly, BACKGROUND};

/// Reports on decoded records by [`Hmm::groups`]. Coordinates count from 0 and exclude the end.
pub struct Segmentation<'a> {
    model: &'a Hmm,
    dataset: &'a Dataset,
    assembly: &'a Assembly,
    /// Without white space, which separates fields for many readers.
    names: Vec<String>,
}

/// A run of one label, or of one state, within one piece of a record.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    /// An index into [`Assembly::records`].
    pub record: usize,
    /// Within the record.
    pub positions: Range<usize>,
    /// An index into the names of [`Hmm::groups`].
    pub group: usize,
}

/// The groups that `only` names. If it names none, all but the label `background`.
pub fn chosen_groups(model: &Hmm, only: &[String]) -> spalier::Result<Vec<usize>> {
    let names = model.groups().names;
    if only.is_empty() {
        let has_background = model.labels().is_some() && names.len() > 1;
        let is_wanted = |&group: &usize| !(has_background && names[group] == BACKGROUND);
        return Ok((0..names.len()).filter(is_wanted).collect());
    }
    let find = |wanted: &String| {
        let exact = names.iter().position(|name| name == wanted);
        exact.or_else(|| names.iter().position(|name| as_field(name) == *wanted)).ok_or_else(|| {
            let kind = if model.labels().is_some() { "label" } else { "state" };
            Error::Option(format!("the model has no {kind} {wanted:?}: choose from {names:?}"))
        })
    };
    let mut chosen = only.iter().map(find).collect::<spalier::Result<Vec<_>>>()?;
    chosen.sort_unstable();
    chosen.dedup();
    Ok(chosen)
}

pub(crate) fn as_field(name: &str) -> String {
    name.replace(char::is_whitespace, "_")
}

impl<'a> Segmentation<'a> {
    /// Takes what [`read_assembly`](crate::read_assembly) returned. Fails if records share a name.
    pub fn new(model: &'a Hmm, dataset: &'a Dataset, assembly: &'a Assembly) -> Result<Self> {
        assembly.check_names()?;
        let names = model.groups().names.iter().map(|name| as_field(name)).collect();
        Ok(Self { model, dataset, assembly, names })
    }

    /// The runs of `path`, which has a group for each step.
    pub fn segments<T: Copy + Eq + Into<u32>>(&self, path: &[T]) -> impl Iterator<Item = Segment> {
        let pieces = self.assembly.pieces.iter().zip(self.dataset.sequences.ranges());
        pieces.flat_map(move |(piece, steps)| {
            path[steps].chunk_by(T::eq).scan(piece.positions.start, move |end, run| {
                let positions = *end..*end + run.len();
                *end = positions.end;
                Some(Segment { record: piece.record, positions, group: run[0].into() as usize })
            })
        })
    }

    /// Writes record, start, end and name for each segment of the `chosen` groups.
    pub fn write_bed<T: Copy + Eq + Into<u32>>(
        &self,
        output: &mut Output,
        path: &[T],
        chosen: &[usize],
    ) -> Result<()> {
        self.segments(path).filter(|segment| chosen.contains(&segment.group)).try_for_each(
            |Segment { record, positions, group }| {
                self.write_line(output, record, positions, &self.names[group])
            },
        )
    }

    /// Also writes a fifth field, BED's score: the mean posterior probability of the segment's
    /// group, in thousandths.
    pub fn write_scored_bed<T: Copy + Eq + Into<u32>>(
        &self,
        output: &mut Output,
        path: &[T],
        chosen: &[usize],
    ) -> Result<()> {
        let (mut segments, mut sum, mut steps) = (self.segments(path).peekable(), 0.0, 0);
        self.for_each_posterior(|row| {
            sum += segments.peek().map_or(0.0, |segment| row[segment.group]);
            steps += 1;
            if let Some(segment) = segments.next_if(|segment| segment.positions.len() == steps) {
                if chosen.contains(&segment.group) {
                    let (name, score) = (&self.names[segment.group], 1000.0 * sum / steps as f64);
                    let rest = format!("{name}\t{score:.0}");
                    self.write_line(output, segment.record, segment.positions, &rest)?;
                }
                (sum, steps) = (0.0, 0);
            }
            Ok(())
        })
    }

    /// Writes the posterior probability of being in any of the `chosen` groups, to three places,
    /// with one line for each run of one value.
    pub fn write_bedgraph(&self, output: &mut Output, chosen: &[usize]) -> Result<()> {
        let texts: Vec<_> = (0..=1000).map(|value| (f64::from(value) / 1e3).to_string()).collect();
        let mut pieces = self.assembly.pieces.iter().peekable();
        // The run so far, counted within its piece.
        let (mut start, mut end, mut value) = (0, 0, 0);
        self.for_each_posterior(|row| {
            let Some(&piece) = pieces.peek() else { return Ok(()) };
            let mut write = |start, end, value: usize| {
                let first = piece.positions.start;
                self.write_line(output, piece.record, first + start..first + end, &texts[value])
            };
            let next = (1e3 * chosen.iter().map(|&group| row[group]).sum::<f64>()).round() as usize;
            if next != value && start < end {
                write(start, end, value)?;
                start = end;
            }
            (end, value) = (end + 1, next.min(1000));
            if end == piece.positions.len() {
                write(start, end, value)?;
                (start, end) = (0, 0);
                pieces.next();
            }
            Ok(())
        })
    }

    fn for_each_posterior(&self, mut take: impl FnMut(&[f64]) -> Result<()>) -> Result<()> {
        let mut taken = Ok(());
        let computed =
            self.model.for_each_label_posterior(&self.dataset.sequences, &mut |_, row| {
                taken = take(row);
                if taken.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            });
        taken.and(computed.map_err(|error| self.dataset.explain(error)))
    }

    fn write_line(
        &self,
        output: &mut Output,
        record: usize,
        positions: Range<usize>,
        rest: &str,
    ) -> Result<()> {
        let (mut start, mut end) = (itoa::Buffer::new(), itoa::Buffer::new());
        let (start, end) = (start.format(positions.start), end.format(positions.end));
        let name = self.assembly.records[record].0.as_str();
        [name, "\t", start, "\t", end, "\t", rest, "\n"]
            .iter()
            .try_for_each(|part| output.write(part))
    }
}
