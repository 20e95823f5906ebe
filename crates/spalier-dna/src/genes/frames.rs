//! Open reading frames, and the genes that they could hold.

use std::ops::Range;

use super::strands::Strands;
use super::{Code, Gene};

/// The fewest bases in a whole gene.
pub(super) const SHORTEST_GENE: usize = 90;
/// The fewest bases in a gene that runs off its piece.
pub(super) const SHORTEST_PART: usize = 60;

/// A possible gene, and the coding class that explains it best.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub gene: Gene,
    pub class: usize,
}

/// One of the six ways to read a piece.
#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub is_reverse: bool,
    offset: usize,
}

/// Whole codons up to and with a stop, or else up to the end of the piece.
pub(super) struct OpenFrame {
    /// Positions along the strand.
    pub span: Range<usize>,
    pub is_reverse: bool,
    pub has_stop: bool,
}

impl Frame {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..6).map(|index| Self { is_reverse: index >= 3, offset: index % 3 })
    }

    /// Visits each open frame that is long enough for a gene.
    pub fn for_each_open(self, piece: &Strands, code: Code, mut visit: impl FnMut(OpenFrame)) {
        let is_stop: [bool; 256] =
            std::array::from_fn(|codon| codon < 64 && code.is_stop(codon as u8));
        let Self { is_reverse, offset } = self;
        let (mut start, mut end) = (offset, offset);
        for three in piece.strand(is_reverse).get(offset..).unwrap_or_default().chunks_exact(3) {
            end += 3;
            if is_stop[usize::from(three[0])] {
                if end - start >= if start == offset { SHORTEST_PART } else { SHORTEST_GENE } {
                    visit(OpenFrame { span: start..end, is_reverse, has_stop: true });
                }
                start = end;
            }
        }
        if end - start >= SHORTEST_PART {
            visit(OpenFrame { span: start..end, is_reverse, has_stop: false });
        }
    }
}

impl OpenFrame {
    /// Whether a gene could have begun before the piece.
    pub fn reaches_edge(&self) -> bool {
        self.span.start < 3
    }

    /// The gene from position `from` of the strand to the frame's end.
    pub fn gene(&self, piece: &Strands, from: usize, has_start: bool, score: f64) -> Gene {
        let Range { start, end } = piece.along(self.is_reverse, from..self.span.end);
        Gene { start, end, is_reverse: self.is_reverse, has_start, has_stop: self.has_stop, score }
    }
}
