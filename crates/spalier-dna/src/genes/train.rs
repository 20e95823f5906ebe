//! Learns a model from the sequence alone.

use spalier::Runtime;

use super::chain::Spacing;
use super::hmm::Sample;
use super::score::Scorer;
use super::strands::{Oriented, Strands};
use super::{Code, Contig, GeneError, GeneModel};

/// The fewest known bases to train on.
pub(super) const LEAST_BASES: usize = 20_000;
/// Shorter pieces show too little of any gene to learn from.
pub(super) const SHORTEST_PIECE: usize = 150;
/// The hidden Markov model trains on a fifth of the genome, within these bounds.
const HMM_BASES: (usize, usize) = (100_000, 400_000);
/// The most bases for the rounds on whole genes.
const GENE_BASES: usize = 5_000_000;
const HMM_WINDOW: usize = 5_000;
const GENE_WINDOW: usize = 100_000;
const HMM_ROUNDS: usize = 3;
const GENE_ROUNDS: usize = 2;

impl GeneModel {
    /// Learns what the genes of one organism look like. Without `code`, it takes the translation
    /// table that explains the sequence better.
    ///
    /// The model depends neither on the order of the contigs nor on their orientation.
    ///
    /// # Errors
    /// If there is too little sequence, or nothing in it looks like a gene.
    pub fn train(contigs: &[Contig<'_>], code: Option<Code>) -> Result<Self, GeneError> {
        let runtime = Runtime::current();
        let contigs: Vec<_> = contigs.iter().map(Oriented::new).collect();
        let mut pieces: Vec<&[u8]> = contigs.iter().flat_map(Oriented::pieces).collect();
        pieces.retain(|piece| piece.len() >= SHORTEST_PIECE);
        pieces.sort_unstable();
        let known = pieces.iter().flat_map(|piece| *piece).filter(|&&base| base < 4);
        let bases = known.take(LEAST_BASES).count();
        if bases < LEAST_BASES {
            return Err(GeneError::TooLittleSequence { bases });
        }

        let budget = (total_length(&pieces) / 5).clamp(HMM_BASES.0, HMM_BASES.1);
        let sample = windows(&long_pieces(&pieces, budget), budget, HMM_WINDOW);
        let mut model = first_model(&sample, code)?;
        let windows = windows(&pieces, GENE_BASES, GENE_WINDOW);
        for _ in 0..GENE_ROUNDS {
            runtime.go_on()?;
            let scorer = Scorer::new(&model);
            let calls = runtime.map(&windows, |window| scorer.genes(window));
            model = Self::estimate(model.code, &windows, &calls, Spacing::estimate(&calls));
        }
        Ok(model)
    }
}

fn first_model(windows: &[Strands], code: Option<Code>) -> Result<GeneModel, GeneError> {
    let sample = Sample::new(windows)?;
    let mut parse = sample.first_parse(code.unwrap_or(Code::Bacterial))?;
    if code.is_none() {
        let other = sample.first_parse(Code::Mycoplasma)?;
        // Table 4 is rare, so it must gain more than chance or a few broken genes could give it.
        let margin = parse.calls.iter().map(Vec::len).sum::<usize>() as f64;
        if other.log_probability > parse.log_probability + margin {
            parse = other;
        }
    }
    for _ in 1..HMM_ROUNDS {
        parse = sample.parse(parse.code, &parse.calls)?;
    }
    if parse.calls.iter().all(Vec::is_empty) {
        return Err(GeneError::NoGenes);
    }
    Ok(GeneModel::estimate(parse.code, windows, &parse.calls, Spacing::neutral()))
}

/// The pieces that fill a window, and the next longest until there are `wanted` bases.
/// In short pieces, many frames are open by chance.
fn long_pieces<'a>(pieces: &[&'a [u8]], mut wanted: usize) -> Vec<&'a [u8]> {
    let mut longest = pieces.to_vec();
    longest.sort_by_key(|piece| std::cmp::Reverse(piece.len()));
    longest.retain(|piece| {
        let is_wanted = wanted > 0 || piece.len() >= HMM_WINDOW;
        wanted = wanted.saturating_sub(piece.len());
        is_wanted
    });
    longest
}

fn total_length(pieces: &[&[u8]]) -> usize {
    pieces.iter().map(|piece| piece.len()).sum()
}

/// Evenly spread windows of at most `width` bases, with about `budget` bases in all.
fn windows(pieces: &[&[u8]], budget: usize, width: usize) -> Vec<Strands> {
    let share = budget as f64 / total_length(pieces) as f64;
    let all = pieces
        .iter()
        .flat_map(|piece| piece.chunks(piece.len().div_ceil(piece.len().div_ceil(width))));
    let (mut seen, mut taken) = (0, 0);
    let chosen = all.filter(|window| {
        seen += window.len();
        let is_due = (taken as f64) < share * seen as f64;
        taken += if is_due { window.len() } else { 0 };
        is_due
    });
    Runtime::current().map(chosen, Strands::new)
}
