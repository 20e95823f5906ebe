//! Counts of six-base words in genes and between them, and the Markov chains that follow.

use super::code::mirror_word;
use super::frames::Call;
use super::strands::{Strands, hexamer};

/// Kinds of genes with a composition of their own: typical ones, and others such as those from phages.
pub(super) const CLASSES: usize = 3;
pub(super) const HEXAMERS: usize = 4096;
/// A context counts as much as the shorter one once it was seen this often.
pub(super) const PRIOR: f64 = 100.0;

/// How often each word of some length was seen.
#[derive(Clone)]
pub(super) struct Words(pub Vec<u32>);

impl Words {
    pub fn new(length: usize) -> Self {
        Self(vec![0; 1 << (2 * length)])
    }

    fn length(&self) -> usize {
        self.0.len().ilog2() as usize / 2
    }

    /// The counts on the other strand.
    pub fn mirrored(&self) -> Self {
        Self((0..self.0.len()).map(|word| self.0[mirror_word(word, self.length())]).collect())
    }

    /// The probability of the base at `place` given the `order` bases before it, by the word that
    /// they form together. Each order is smoothed towards the one below.
    pub fn conditional(&self, place: usize, order: usize) -> Vec<f64> {
        let lower = if order == 0 { vec![0.25; 4] } else { self.conditional(place, order - 1) };
        let mut probs = vec![0.0; 4 << (2 * order)];
        let (shift, mask) = (2 * (self.length() - 1 - place), probs.len() - 1);
        for (word, &count) in self.0.iter().enumerate() {
            probs[word >> shift & mask] += f64::from(count);
        }
        for (row, lower) in probs.chunks_mut(4).zip(lower.chunks(4).cycle()) {
            let total = row.iter().sum::<f64>() + PRIOR;
            row.iter_mut().zip(lower).for_each(|(p, lower)| *p = (*p + PRIOR * lower) / total);
        }
        probs
    }

    /// For each hexamer, the probability of its second codon given its first, up to `order`.
    pub fn next_codon(&self, order: usize) -> Vec<f64> {
        let places = [3, 4, 5].map(|place| (place, self.conditional(place, order.min(place))));
        let factor = |word: usize, (place, probs): &(usize, Vec<f64>)| {
            probs[(word >> (2 * (5 - place))) % probs.len()]
        };
        (0..HEXAMERS).map(|word| places.iter().map(|place| factor(word, place)).product()).collect()
    }
}

/// What the sequence looks like inside and outside the genes called so far.
pub(super) struct Composition {
    /// Pairs of codons, without starts and stops.
    pub coding: [Words; CLASSES],
    /// Hexamers outside genes, on both strands.
    pub background: Words,
    pub class_shares: [f64; CLASSES],
}

impl Composition {
    pub fn count(pieces: &[Strands], calls: &[Vec<Call>]) -> Self {
        let mut coding = [(); CLASSES].map(|()| Words::new(6));
        let mut background = Words::new(6);
        let mut sizes = [1.0; CLASSES];
        for (piece, calls) in pieces.iter().zip(calls) {
            let mut count_between = |from: usize, to: usize| {
                let words =
                    (from..to.saturating_sub(5)).filter_map(|at| hexamer(piece.strand(false), at));
                words.for_each(|word| background.0[word] += 1);
            };
            let mut covered = 0;
            for &Call { gene, class } in calls {
                count_between(covered, gene.start);
                covered = gene.end;
                let (codons, span) = piece.locate(&gene);
                let pairs = (span.start + 3..span.end.saturating_sub(6)).step_by(3);
                pairs
                    .filter_map(|at| hexamer(codons, at))
                    .for_each(|word| coding[class].0[word] += 1);
                sizes[class] += 1.0;
            }
            count_between(covered, piece.len());
        }
        let mirrored = background.mirrored();
        background.0.iter_mut().zip(mirrored.0).for_each(|(count, other)| *count += other);
        let total: f64 = sizes.iter().sum();
        Self { coding, background, class_shares: sizes.map(|size| size / total) }
    }
}
