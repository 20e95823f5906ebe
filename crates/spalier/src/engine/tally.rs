//! Expected counts, as one task gathers them.

use super::advance::add;
use super::arithmetic::Arithmetic;
use super::by_symbol::Alphabet;
use super::moves::{Dense, Few, Moves};
use super::plan::Plan;
use super::scratch::Scratch;
use super::sweep::{Chunk, Sweep, Way};
use super::weights::{LOOK_AHEAD, row_of};
use crate::data::{Code, Values, with_codes};
use crate::emission::Rows;
use crate::memory::{prefetch, zeros};
use crate::simd::*;
use crate::{Columns, Statistics};

/// Up to this many quads of symbol counts are kept several times over.
const FEW_COUNTS: usize = 10;

pub(crate) struct Tally {
    states: usize,
    /// The first states, for each of the course's openings.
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
            states: plan.states(),
            starts: vec![0.0; plan.states() * Alphabet::of(plan).map_or(1, Alphabet::len)],
            ends: vec![0.0; plan.chain.end().map_or(0, <[f64]>::len)],
            moves: Default::default(),
            emission: vec![0.0; plan.emission.statistics_len()],
        }
    }

    pub(super) fn add_start(&mut self, opening: usize, posteriors: &[Quad]) {
        let starts = &mut self.starts[opening * self.states..][..self.states];
        starts.iter_mut().zip(posteriors.as_flattened()).for_each(|(count, p)| *count += p);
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

    /// With the counts of another task added.
    pub fn merged(mut self, other: Self, plan: &Plan) -> Self {
        let add = |ours: &mut [f64], theirs: &[f64]| {
            ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| *ours += theirs);
        };
        add(&mut self.starts, &other.starts);
        add(&mut self.ends, &other.ends);
        for (ours, theirs) in self.moves.iter_mut().zip(other.moves) {
            match ours.is_empty() {
                true => *ours = theirs,
                false => add(ours.as_flattened_mut(), theirs.as_flattened()),
            }
        }
        plan.emission.merge(&mut self.emission, &other.emission);
        self
    }

    pub fn into_statistics(self, plan: &Plan) -> Statistics {
        let (Self { states, starts, ends, emission, mut moves }, chain) = (self, &plan.chain);
        let scaled = &mut moves[Arithmetic::Scaled as usize];
        let arcs = if chain.is_full() && Alphabet::of(plan).is_none() && !scaled.is_empty() {
            Dense::full_counts(states, chain.probs(), std::mem::take(scaled))
        } else {
            zeros(chain.arc_count())
        };
        let mut statistics = Statistics { log_likelihood: 0.0, starts, arcs, ends, emission };
        let used = moves.iter().zip([Arithmetic::Scaled, Arithmetic::Wide]);
        let used = used.filter(|(counts, _)| !counts.is_empty());
        let used =
            used.map(|(counts, arithmetic)| (&plan.course(true, arithmetic).moves, &**counts));
        match Alphabet::of(plan) {
            Some(alphabet) => alphabet.complete(&mut statistics, &used.collect::<Vec<_>>()),
            None => used.for_each(|(moves, counts)| {
                moves.add_counts(states, chain.arcs(), counts, &mut statistics.arcs)
            }),
        }
        statistics
    }
}

impl Sweep<'_> {
    /// Adds a chunk whose posteriors are known. Sparse moves were counted on the way.
    pub fn count(&mut self, chunk: &Chunk, moves: &Moves, tally: &mut Tally) {
        for index in 0..self.lanes.len() {
            let lane = &self.lanes[index];
            if chunk.steps.start == 0 && lane.run.entering.is_none() {
                tally.add_start(
                    self.opening_at(0, index),
                    &self.scratch.posteriors[self.posterior_at(chunk, 0, index)],
                );
            }
            // Lead-outs belong to the next block, and past them lies whatever was there.
            for step in lane.own.max(chunk.steps.start)..chunk.steps.end {
                let (row, ratio) = (self.row_at(step, index), self.prior_at(step + 1, index));
                let posterior = self.posterior_at(chunk, step, index);
                self.scratch.rows[row].fill([0.0; 4]);
                self.scratch.priors[ratio].fill([0.0; 4]);
                self.scratch.posteriors[posterior].fill([0.0; 4]);
            }
        }
        if self.lanes.iter().all(|lane| lane.own <= chunk.steps.start) {
            return;
        }
        if let Moves::BySymbol(all) = moves {
            if !matches!(all[0], Moves::Grouped(_)) {
                self.count_by_symbol(chunk, tally.moves(self.arithmetic, moves));
            }
            return;
        }
        let steps = chunk.steps.start * self.step_len..chunk.steps.end * self.step_len;
        let (Scratch { rows, priors, packed, .. }, counts) =
            (&mut *self.scratch, tally.moves(self.arithmetic, moves));
        let (rows, ratios) = (&rows[steps.clone()], &priors[self.step_len..][steps]);
        dispatch!(self.pass.level, simd => match moves {
            Moves::Few(few) if few.is_pair() => Few::count::<_, 2, 4>(simd, rows, ratios, counts),
            Moves::Few(_) => Few::count::<_, 4, 2>(simd, rows, ratios, counts),
            Moves::Dense(dense) => dense.count(simd, rows, ratios, counts, packed),
            Moves::Grouped(_) | Moves::BySymbol(_) => {}
        });
        self.count_emissions(chunk, &mut tally.emission);
    }

    fn count_emissions(&mut self, chunk: &Chunk, statistics: &mut [f64]) {
        let (pass, quads) = (self.pass, self.pass.plan.quads);
        // Close up the lanes that have ended.
        let (used, step_len) = (chunk.lanes * quads, self.lanes.len() * quads);
        for step in (1..chunk.steps.len()).take_while(|_| used < step_len) {
            self.scratch
                .posteriors
                .copy_within(step * step_len..step * step_len + used, step * used);
        }
        if let (Some(categorical), Values::Symbols(symbols)) =
            (pass.plan.categorical(), pass.values())
        {
            self.pick(chunk, Way::Back);
            let Scratch { picks, posteriors, .. } = &*self.scratch;
            let (counts, alphabet) = (statistics.as_chunks_mut().0, categorical.symbol_count());
            return with_codes!(symbols, codes => dispatch!(pass.level, simd => match quads {
                1 => count_symbols::<_, 1>(simd, posteriors, 1, alphabet, codes, picks, counts),
                2 => count_symbols::<_, 2>(simd, posteriors, 2, alphabet, codes, picks, counts),
                _ => count_symbols::<_, 0>(simd, posteriors, quads, alphabet, codes, picks, counts),
            }));
        }
        let is_by_rows = self.scratch.blocks[chunk.block].is_by_rows;
        if is_by_rows {
            self.pick(chunk, Way::Back);
        }
        let Scratch { posteriors, blocks, weights, picks, .. } = self.scratch;
        let (block, entries) = (&mut blocks[chunk.block], chunk.entries());
        for entry in block.absent() {
            posteriors[entry * quads..][..quads].fill([0.0; 4]);
        }
        weights.reset(4 * quads, entries);
        dispatch!(pass.level, simd => to_columns(simd, &posteriors[..entries * quads], quads, weights));
        match Rows::new(pass.level, pass.data, picks).filter(|_| is_by_rows) {
            Some(rows) => {
                pass.plan.emission.accumulate_rows(rows, &mut block.notes, weights, statistics)
            }
            None if block.is_all_absent() => {}
            None => pass.plan.emission.accumulate(block, weights, statistics),
        }
    }
}

#[simd]
fn count_symbols<S: Simd, const LEN: usize>(
    simd: S,
    rows: &[Quad],
    row_len: usize,
    alphabet: usize,
    codes: &[impl Code],
    picks: &[usize],
    counts: &mut [Quad],
) {
    let row_len = if LEN > 0 { LEN } else { row_len };
    let first_of = |step: usize| row_of(codes[step], alphabet).min(alphabet) * row_len;
    if LEN > 0 && counts.len() <= FEW_COUNTS {
        // With few symbols, each addition would wait for the last one to its row.
        let mut copies = [[[0.0; 4]; FEW_COUNTS]; 4];
        for (entry, (&step, row)) in picks.iter().zip(rows.chunks_exact(row_len)).enumerate() {
            add(simd, &mut copies[entry % 4][first_of(step)..][..row_len], row);
        }
        return copies.iter().for_each(
            #[inline(always)]
            |copy| add(simd, counts, copy),
        );
    }
    for (entry, (&step, row)) in picks.iter().zip(rows.chunks_exact(row_len)).enumerate() {
        if let Some(&soon) = picks.get(entry + LOOK_AHEAD).filter(|_| LEN == 0) {
            prefetch(&counts[..row_len.min(8)], first_of(soon) as isize);
        }
        add(simd, &mut counts[first_of(step)..][..row_len], row);
    }
}

/// Transposes rows into one column per state, padded with zeros.
#[simd]
fn to_columns<S: Simd>(simd: S, rows: &[Quad], quads: usize, columns: &mut Columns) {
    let stride = columns.stride();
    for quad in 0..quads {
        let out = &mut columns.all_mut()[4 * quad * stride..][..4 * stride];
        for four in 0..stride {
            let row =
                |entry: usize| rows.get((4 * four + entry) * quads + quad).unwrap_or(&[0.0; 4]);
            for (slot, vector) in
                transpose(simd, [row(0), row(1), row(2), row(3)]).into_iter().enumerate()
            {
                out[slot * stride + four] = vector.to_array();
            }
        }
    }
}
