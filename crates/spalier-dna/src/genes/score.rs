//! Scores every possible gene by its log-odds against sequence that codes for nothing.

use spalier::Runtime;

use super::chain::Spacing;
use super::code::start_index;
use super::frames::{Call, Frame, OpenFrame, SHORTEST_GENE, SHORTEST_PART};
use super::markov::{CLASSES, Composition, HEXAMERS};
use super::starts::{StartModel, StartScorer};
use super::strands::{Strands, hexamer};
use super::{Code, GeneModel};

const CODING_ORDER: usize = 4;
const BACKGROUND_ORDER: usize = 2;
/// The share of the codons' log-odds that counts: a Markov chain is far surer than it has reason to be.
const CODING_WEIGHT: f64 = 0.4;
/// A gene begins on a strand about once in 400 bases between genes.
const LOG_GENE_RATE: f32 = -6.0;

/// What a genome's genes are like, apart from their starts.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct BodyModel {
    /// For each pair of codons and each class, the log-odds of the second codon.
    pub codons: Vec<f32>,
    /// The log-probability of each class.
    pub classes: Vec<f32>,
    /// Logarithms of a gene's mean number of codons and of the chance of a stop outside genes.
    pub lengths: Vec<f32>,
}

impl BodyModel {
    pub fn blank() -> Self {
        Self {
            codons: vec![0.0; HEXAMERS * CLASSES],
            classes: vec![0.0; CLASSES],
            lengths: vec![0.0; 2],
        }
    }

    fn estimate(code: Code, composition: &Composition, calls: &[Vec<Call>]) -> Self {
        let is_stop = |word: usize| code.is_stop((word % 64) as u8);
        // Codons are compared given that they are no stops.
        let given_sense = |mut probs: Vec<f64>| {
            for row in probs.chunks_mut(64) {
                let sense: f64 =
                    (0..64).filter(|&codon| !is_stop(codon)).map(|codon| row[codon]).sum();
                row.iter_mut().for_each(|p| *p /= sense);
            }
            probs
        };
        let background = given_sense(composition.background.next_codon(BACKGROUND_ORDER));
        let coding =
            composition.coding.each_ref().map(|pairs| given_sense(pairs.next_codon(CODING_ORDER)));
        let words = composition.background.0.iter().map(|&count| f64::from(count) + 1.0);
        let stops: f64 =
            words.clone().enumerate().filter(|&(word, _)| is_stop(word)).map(|(_, n)| n).sum();
        let stop = stops / words.sum::<f64>();
        // That a codon is no stop is evidence too, and counts in full.
        let sense = -(1.0 - stop).ln();
        let odds = |index: usize| {
            let (word, class) = (index / CLASSES, index % CLASSES);
            (sense + CODING_WEIGHT * (coding[class][word] / background[word]).ln()) as f32
        };

        // Each gene has two ends, however many pieces it was cut into.
        let genes = calls.iter().flatten().map(|call| call.gene);
        let ends: usize = genes
            .clone()
            .map(|gene| usize::from(gene.has_start) + usize::from(gene.has_stop))
            .sum();
        let codons: usize = genes.map(|gene| (gene.end - gene.start) / 3).sum();
        let mean_length = (2 * codons + 600) as f64 / (ends + 2) as f64;
        Self {
            codons: (0..HEXAMERS * CLASSES).map(odds).collect(),
            classes: composition.class_shares.map(|share| share.ln() as f32).to_vec(),
            lengths: vec![mean_length.ln() as f32, stop.ln() as f32],
        }
    }
}

impl GeneModel {
    pub(super) fn estimate(
        code: Code,
        pieces: &[Strands],
        calls: &[Vec<Call>],
        spacing: Spacing,
    ) -> Self {
        let composition = Composition::count(pieces, calls);
        let mut starts = Vec::new();
        for (piece, calls) in pieces.iter().zip(calls) {
            let places = calls
                .iter()
                .filter(|call| call.gene.has_start)
                .map(|call| piece.locate(&call.gene));
            starts.extend(places.map(|(codons, span)| (codons, span.start)));
        }
        let body = BodyModel::estimate(code, &composition, calls);
        Self { code, body, starts: StartModel::estimate(&starts, &composition), spacing }
    }
}

pub(super) struct Scorer<'a> {
    model: &'a GeneModel,
    starts: StartScorer<'a>,
    /// Lengths in codons follow a gamma distribution of shape two and this scale.
    scale: f32,
    /// The log-odds of a stop codon where a gene ends.
    stop: f32,
}

impl<'a> Scorer<'a> {
    pub fn new(model: &'a GeneModel) -> Self {
        let (mean_length, stop) = (model.body.lengths[0].exp(), model.body.lengths[1]);
        Self { model, starts: model.starts.scorer(), scale: mean_length / 2.0, stop: -stop }
    }

    /// The best chain of genes in a piece.
    pub fn genes(&self, piece: &Strands) -> Vec<Call> {
        /// Shorter pieces are not worth sharing among threads.
        const LONG: usize = 200_000;
        let in_frame = |frame: Frame| {
            let mut calls = Vec::new();
            frame
                .for_each_open(piece, self.model.code, |open| self.score(piece, &open, &mut calls));
            calls
        };
        let calls = if piece.len() < LONG {
            Frame::all().flat_map(in_frame).collect()
        } else {
            Runtime::current().map(Frame::all(), in_frame).concat()
        };
        self.model.spacing.best_chain(calls)
    }

    /// Adds the genes of an open frame that a chain could want, walking back from its end.
    fn score(&self, piece: &Strands, open: &OpenFrame, calls: &mut Vec<Call>) {
        /// No neighbour makes up for a score below this.
        const HOPELESS: f32 = -5.0;
        /// Surroundings hardly ever add more than this.
        const BEST_SURROUNDINGS: f32 = 8.0;
        /// A start this far behind a shorter gene's is of no use: the shorter one overlaps less.
        const OUTDONE: f32 = 8.0;
        let codons = piece.strand(open.is_reverse);
        let pairs = self.model.body.codons.as_chunks::<CLASSES>().0;
        let mut sums: [f32; CLASSES] = std::array::from_fn(|class| self.model.body.classes[class]);
        let shortest = if open.has_stop { SHORTEST_GENE } else { SHORTEST_PART };
        let mut floor = HOPELESS;
        let mut at = open.span.end - if open.has_stop { 6 } else { 3 };
        while at > open.span.start {
            at -= 3;
            if let Some(word) = hexamer(codons, at) {
                sums.iter_mut().zip(pairs[word]).for_each(|(sum, odds)| *sum += odds);
            }
            let Some(start) = start_index(codons[at]).filter(|_| open.span.end - at >= shortest)
            else {
                continue;
            };
            let (class, coding) = best_class(sums);
            let bare = coding
                + self.model.starts.codons[start]
                + self.length(open.span.end - at, true, open.has_stop);
            if bare + BEST_SURROUNDINGS < floor {
                continue;
            }
            let score = bare + self.starts.surroundings((codons, at));
            if score > floor {
                calls.push(Call { gene: open.gene(piece, at, true, score.into()), class });
                floor = floor.max(score - OUTDONE);
            }
        }
        if open.reaches_edge() {
            let (class, coding) = best_class(sums);
            let score = coding + self.length(open.span.len(), false, open.has_stop);
            if score > floor {
                calls.push(Call { gene: open.gene(piece, at, false, score.into()), class });
            }
        }
    }

    /// The log-odds that a gene is here and has this many bases, or more for each end it lacks.
    fn length(&self, bases: usize, has_start: bool, has_stop: bool) -> f32 {
        let x = (bases / 3) as f32 / self.scale;
        let factor = match (has_start, has_stop) {
            (true, true) => x / self.scale,
            (false, false) => (2.0 + x) * self.scale,
            _ => 1.0 + x,
        };
        let stop = if has_stop { self.stop } else { 0.0 };
        LOG_GENE_RATE + factor.ln() - x + stop
    }
}

fn best_class(sums: [f32; CLASSES]) -> (usize, f32) {
    (1..CLASSES).fold(
        (0, sums[0]),
        |best, class| if sums[class] > best.1 { (class, sums[class]) } else { best },
    )
}
