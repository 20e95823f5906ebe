//! Records, cut into pieces at their gaps.

use std::collections::HashSet;
use std::ops::Range;

use spalier_io::columns::Target;
use spalier_io::{Dataset, Input, Place, Result};

use crate::alphabet::MISSING;
use crate::fasta::Encoded;
use crate::fault;

/// A run of this many unknown bases is a gap. Left in, it would go to whichever state is best at
/// guessing, and join segments that may lie far apart.
pub const SHORTEST_GAP: usize = 25;

/// Where the sequences of a dataset lie in the records that they were cut from.
#[derive(Clone, Debug)]
pub struct Assembly {
    /// The name and length of each record.
    pub records: Vec<(String, usize)>,
    /// One for each sequence, or none if no base is known.
    pub pieces: Vec<Piece>,
    /// The first record that has the name of an earlier one.
    duplicate: Option<(usize, Place)>,
}

/// A stretch of a record that has no gap.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Piece {
    /// An index into [`Assembly::records`].
    pub record: usize,
    /// Counted from 0 within the record.
    pub positions: Range<usize>,
}

/// Like [`read_fasta`](crate::read_fasta), but leaves gaps out, so that each piece between them is
/// a sequence. Pieces are named like `chr2:10001-50000`, unless they are whole records.
pub fn read_assembly(
    inputs: impl IntoIterator<Item = Result<Input>>,
    target: Target<'_>,
) -> Result<(Dataset, Assembly)> {
    let mut encoded = Encoded::read(inputs, target)?;
    let Encoded { letters, lengths, origin, .. } = &mut encoded;
    let records = std::mem::take(lengths);
    let (mut pieces, mut names, mut duplicate) = (Vec::new(), HashSet::new(), None);
    let (mut first, mut kept, mut rows) = (0, 0, Vec::new());
    for (record, (name, length)) in records.iter().enumerate() {
        if !names.insert(name) && duplicate.is_none() {
            duplicate = Some((record, origin.place(Some(first))));
        }
        for positions in between_gaps(&letters[first..first + length]) {
            let Range { start, end } = positions;
            letters.copy_within(first + start..first + end, kept);
            rows.push((kept, first + start));
            kept += positions.len();
            let is_whole = positions.len() == *length;
            let name = if is_whole { name.clone() } else { format!("{name}:{}-{end}", start + 1) };
            lengths.push((name, positions.len()));
            pieces.push(Piece { record, positions });
        }
        first += length;
    }
    if pieces.is_empty() {
        // A dataset cannot be empty, so it keeps one missing step.
        lengths.push((records[0].0.clone(), 1));
    }
    letters.truncate(kept.max(1));
    origin.keep_stretches(rows);
    Ok((encoded.into_dataset()?, Assembly { records, pieces, duplicate }))
}

impl Assembly {
    /// Fails if two records have one name, so that a line of BED could mean either.
    pub fn check_names(&self) -> Result<()> {
        let Some((record, place)) = &self.duplicate else { return Ok(()) };
        Err(place.clone().error(fault(
            format!("an earlier record is also named {:?}", self.records[*record].0),
            "BED tells records apart by the first word of the header: rename one, or give the \
             files one at a time",
        )))
    }
}

/// The stretches that gaps leave, if they hold a known base.
fn between_gaps(codes: &[u8]) -> Vec<Range<usize>> {
    let (mut stretches, mut start, mut searched) = (Vec::new(), 0, 0);
    while let Some(offset) = memchr::memchr(MISSING, &codes[searched..]) {
        let run = searched + offset;
        searched = run + codes[run..].iter().take_while(|&&code| code == MISSING).count();
        if searched - run >= SHORTEST_GAP.min(codes.len()) {
            stretches.push(start..run);
            start = searched;
        }
    }
    stretches.push(start..codes.len());
    stretches.retain(|stretch| !stretch.is_empty());
    stretches
}
