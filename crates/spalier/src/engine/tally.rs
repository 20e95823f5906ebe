//! Expected counts, as one task gathers them.

use super::advance::add;
use super::arithmetic::Arithmetic;
use super::moves::Moves;
use super::pass::Pass;
use super::plan::Plan;
use super::sink::Rows;
use super::weights::row_of;
use crate::data::{Code, Values, with_codes};
use crate::simd::*;
use crate::{Block, Columns, Statistics};

pub(crate) struct Tally {
    starts: Vec<f64>,
    /// Empty if the chain has no end probabilities.
    ends: Vec<f64>,
    /// In the layout of the scaled and of the wide moves; empty until used.
    moves: [Quads; 2],
    emission: Vec<f64>,
}

impl Tally {
    pub(super) fn new(plan: &Plan) -> Self {
        Self {
            starts: vec![0.0; plan.states()],
            ends: vec![0.0; plan.chain.end().map_or(0, <[f64]>::len)],
            moves: Default::default(),
            emission: vec![0.0; plan.emission.statistics_len()],
        }
    }

    pub(super) fn add_start(&mut self, posteriors: &[Quad]) {
        self.starts.iter_mut().zip(posteriors.as_flattened()).for_each(|(count, p)| *count += p);
    }

    pub(super) fn add_end(&mut self, posteriors: &[Quad]) {
        self.ends.iter_mut().zip(posteriors.as_flattened()).for_each(|(count, p)| *count += p);
    }

    /// The counts of a reversed chain's moves.
    pub(super) fn moves(&mut self, arithmetic: Arithmetic, moves: &Moves) -> &mut [Quad] {
        let counts = &mut self.moves[arithmetic as usize];
        counts.reset(moves.counts_len());
        counts
    }

    /// Adds the steps from `first` on, whose observations are in `block` unless they are symbols.
    pub(super) fn add_emissions(
        &mut self,
        pass: &Pass<'_>,
        first: usize,
        rows: Rows<'_>,
        block: Option<&mut Block>,
        weights: &mut Columns,
    ) {
        let plan = pass.plan;
        match (plan.categorical(), pass.data.values(), block) {
            (Some(categorical), Values::Symbols(symbols), _) => {
                let (counts, alphabet) =
                    (self.emission.as_chunks_mut().0, categorical.symbol_count());
                with_codes!(symbols, codes => dispatch!(pass.level, simd => {
                    let codes = &codes[first..][..rows.count];
                    match plan.quads {
                        1 => count_symbols(simd, codes, alphabet, rows, 1, counts),
                        2 => count_symbols(simd, codes, alphabet, rows, 2, counts),
                        quads => count_symbols(simd, codes, alphabet, rows, quads, counts),
                    }
                }));
            }
            (_, _, Some(block)) if !block.is_all_absent() => {
                weights.reset(4 * plan.quads, block.steps());
                dispatch!(pass.level, simd => to_columns(simd, rows, plan.quads, weights));
                for state in 0..plan.states() {
                    block.absent().iter().for_each(|&step| weights.column_mut(state)[step] = 0.0);
                }
                plan.emission.accumulate(block, weights, &mut self.emission);
            }
            _ => {}
        }
    }

    pub fn into_statistics(self, plan: &Plan) -> Statistics {
        let mut arcs = vec![0.0; plan.chain.arc_count()];
        for (counts, arithmetic) in self.moves.iter().zip([Arithmetic::Scaled, Arithmetic::Wide]) {
            if !counts.is_empty() {
                plan.course(true, arithmetic).moves.add_counts(&plan.chain, counts, &mut arcs);
            }
        }
        Statistics {
            log_likelihood: 0.0,
            starts: self.starts,
            arcs,
            ends: self.ends,
            emission: self.emission,
        }
    }
}

#[inline(always)]
fn count_symbols<S: Simd>(
    simd: S,
    codes: &[impl Code],
    alphabet: usize,
    rows: Rows<'_>,
    quads: usize,
    counts: &mut [Quad],
) {
    for (index, &code) in codes.iter().enumerate() {
        let symbol = row_of(code, alphabet).min(alphabet);
        add(simd, &mut counts[symbol * quads..][..quads], rows.row(index, quads));
    }
}

/// Transposes posteriors into one column per state, with zeros after the last row.
#[simd]
fn to_columns<S: Simd>(simd: S, rows: Rows<'_>, quads: usize, columns: &mut Columns) {
    let stride = columns.stride();
    for (quad, out) in columns.all_mut().chunks_exact_mut(4 * stride).enumerate().take(quads) {
        for four in 0..stride {
            let mut vectors = [splat(simd, 0.0); 4];
            for (step, vector) in (4 * four..).zip(&mut vectors) {
                if step < rows.count {
                    *vector = load(simd, &rows.quads[step * rows.stride + quad]);
                }
            }
            for (slot, vector) in transpose(vectors).into_iter().enumerate() {
                out[slot * stride + four] = vector.to_array();
            }
        }
    }
}
