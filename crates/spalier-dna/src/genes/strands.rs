//! Turns contigs into the linear pieces that genes are sought in.

use std::borrow::Cow;
use std::ops::Range;

use super::code::{UNKNOWN_CODON, codon};
use super::{Contig, Gene};

/// No gene crosses this many unknown bases in a row. Assemblers write gaps from ten upwards.
const GAP: usize = 10;
/// How far a circle is unrolled past its origin, on each side: more than any gene.
const MARGIN: usize = 120_000;
const UNKNOWN: u8 = u8::MAX;

/// A contig in the orientation that sorts first, so that it is treated just as its mirror image.
pub(super) struct Oriented<'a> {
    bases: Cow<'a, [u8]>,
    is_flipped: bool,
    is_circular: bool,
}

impl<'a> Oriented<'a> {
    pub fn new(contig: &Contig<'a>) -> Self {
        let mirrored = || contig.bases.iter().rev().map(|&base| complement(base));
        let is_flipped = mirrored().lt(contig.bases.iter().copied());
        let bases = if is_flipped { mirrored().collect() } else { contig.bases.into() };
        Self { bases, is_flipped, is_circular: contig.is_circular }
    }

    /// The stretches between gaps.
    pub fn pieces(&self) -> impl Iterator<Item = &[u8]> {
        between_gaps(&self.bases).into_iter().map(|piece| &self.bases[piece])
    }

    /// Calls `find` on each stretch between gaps, and returns the genes in the contig's coordinates.
    pub fn genes(&self, find: impl Fn(&[u8]) -> Vec<Gene>) -> Vec<Gene> {
        let length = self.bases.len();
        let margin = if self.is_circular { MARGIN.min(3 * length) } else { 0 };
        let unrolled: Cow<'_, [u8]> = if margin == 0 {
            Cow::Borrowed(&self.bases)
        } else {
            let circle = self.bases.iter().cycle().skip(3 * length - margin);
            circle.take(length + 2 * margin).copied().collect()
        };
        let mut genes = Vec::new();
        for piece in between_gaps(&unrolled) {
            for gene in find(&unrolled[piece.clone()]) {
                let (start, size) = (piece.start + gene.start, gene.end - gene.start);
                if !(margin..margin + length).contains(&start) || size > length {
                    continue;
                }
                let start = start - margin;
                let start =
                    if self.is_flipped { (2 * length - start - size) % length } else { start };
                let is_reverse = gene.is_reverse != self.is_flipped;
                genes.push(Gene { start, end: start + size, is_reverse, ..gene });
            }
        }
        genes.sort_by_key(|gene| (gene.start, gene.end));
        genes
    }
}

fn complement(base: u8) -> u8 {
    if base < 4 { 3 - base } else { base }
}

fn between_gaps(bases: &[u8]) -> Vec<Range<usize>> {
    let (mut pieces, mut start, mut at) = (Vec::new(), 0, 0);
    while let Some(offset) = memchr::memchr(UNKNOWN, &bases[at..]) {
        let first = at + offset;
        at = first + bases[first..].iter().take_while(|&&base| base == UNKNOWN).count();
        if at - first >= GAP {
            pieces.push(start..first);
            start = at;
        }
    }
    pieces.push(start..bases.len());
    pieces.retain(|piece| !piece.is_empty());
    pieces
}

/// Both strands of a piece, each from 5′ to 3′, as the codon that begins at every base.
pub(super) struct Strands([Vec<u8>; 2]);

impl Strands {
    pub fn new(bases: &[u8]) -> Self {
        let (mut forward, mut reverse) =
            (Vec::with_capacity(bases.len()), Vec::with_capacity(bases.len()));
        forward.extend(bases.windows(3).map(|three| codon([three[0], three[1], three[2]])));
        reverse.extend(
            bases.windows(3).rev().map(|three| codon([three[2] ^ 3, three[1] ^ 3, three[0] ^ 3])),
        );
        forward.resize(bases.len(), UNKNOWN_CODON);
        reverse.resize(bases.len(), UNKNOWN_CODON);
        Self([forward, reverse])
    }

    pub fn len(&self) -> usize {
        self.0[0].len()
    }

    pub fn strand(&self, is_reverse: bool) -> &[u8] {
        &self.0[usize::from(is_reverse)]
    }

    /// Converts between positions along a strand and along the piece, in either direction.
    pub fn along(&self, is_reverse: bool, range: Range<usize>) -> Range<usize> {
        if is_reverse { self.len() - range.end..self.len() - range.start } else { range }
    }

    /// The gene's strand, and its place on it.
    pub fn locate(&self, gene: &Gene) -> (&[u8], Range<usize>) {
        (self.strand(gene.is_reverse), self.along(gene.is_reverse, gene.start..gene.end))
    }
}

/// The six bases from `at` as a number, if all are known.
pub(super) fn hexamer(codons: &[u8], at: usize) -> Option<usize> {
    let (first, second) = (codons[at], codons[at + 3]);
    ((first | second) < UNKNOWN_CODON).then(|| usize::from(first) << 6 | usize::from(second))
}
