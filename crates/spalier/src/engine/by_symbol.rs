//! The short cut for arcs that emit symbols of a small alphabet.
//!
//! Rows hold the states entered, not the arcs, and all emission weights are 1. Each symbol has moves
//! of its own, an arc's probability times that of the symbol on it, and each step takes those of the
//! symbol that it enters with. A sequence opens with the start moved by its first symbol.

use super::advance::LANES;
use super::arithmetic::Arithmetic;
use super::moves::Moves;
use super::plan::Plan;
use super::sweep::{Chunk, Sweep};
use super::weights::row_of;
use crate::data::{Values, with_codes};
use crate::simd::*;
use crate::{Categorical, Statistics};

/// For one step, the index of each lane's moves.
pub(super) type Choices = [u8; LANES];

/// An arc as `(from, to, weight)`.
type Weighted = (usize, usize, f64);

/// With an unknown and a missing symbol, an index must fit a byte.
const MOST_SYMBOLS: usize = 254;
/// Start, arc and symbol are multiplied as plain numbers, so their product must stay in range.
const SMALLEST_PRODUCT: f64 = 1e-300;
/// As on the way back, smaller counts are 0, so that training does not linger near underflow.
const NEGLIGIBLE: f64 = two_to(-640);

/// The arcs and symbols of a plan that can take the short cut.
#[derive(Clone, Copy)]
pub(super) struct Alphabet<'a> {
    plan: &'a Plan,
    emission: &'a Categorical,
}

impl<'a> Alphabet<'a> {
    pub fn of(plan: &'a Plan) -> Option<Self> {
        plan.arcs.as_ref()?;
        let emission = plan.categorical()?;
        (emission.symbol_count() <= MOST_SYMBOLS).then_some(Self { plan, emission })
    }

    pub fn stays_in_range(self) -> bool {
        let (chain, probs) = (&self.plan.chain, self.emission.probs());
        let or_one = |p: f64| if p > 0.0 { p } else { 1.0 };
        chain.arcs().zip(probs.rows()).all(|((from, _, p), probs)| {
            let least = probs.iter().copied().map(or_one).fold(1.0, f64::min);
            or_one(chain.start()[from]) * or_one(p) * least >= SMALLEST_PRODUCT
        })
    }

    /// The symbols, then an unknown one, then a missing one.
    pub fn len(self) -> usize {
        self.emission.symbol_count() + 2
    }

    /// Some of the chain's arcs, each with its position among them all.
    pub fn numbered(
        self,
        arcs: impl Iterator<Item = Weighted>,
        reversed: bool,
    ) -> Vec<(usize, Weighted)> {
        let chain = &self.plan.chain;
        let index =
            |from, to| if reversed { chain.arc_index(to, from) } else { chain.arc_index(from, to) };
        arcs.filter_map(|arc| Some((index(arc.0, arc.1)?, arc))).collect()
    }

    /// Multiplies an arc's weight by the probability of `symbol` there. Only a true zero comes out
    /// as 0, so that the guard knows when anything was dropped.
    #[inline]
    pub fn weigh(self, index: usize, (from, to, weight): Weighted, symbol: usize) -> Weighted {
        let beyond = f64::from(symbol + 1 == self.len());
        let p = self.emission.probs().get((index, symbol)).copied().unwrap_or(beyond);
        (from, to, if weight > 0.0 && p > 0.0 { (weight * p).max(f64::MIN_POSITIVE) } else { 0.0 })
    }

    /// Every arc, with the probability of taking it and emitting `symbol`.
    fn arcs(self, symbol: usize) -> impl Iterator<Item = Weighted> {
        self.plan.chain.arcs().enumerate().map(move |(index, arc)| self.weigh(index, arc, symbol))
    }

    /// For each state, the probability that a sequence begins by entering it with `symbol`: from any
    /// initial state, or for Viterbi from the best.
    pub fn opening(self, symbol: usize, arithmetic: Arithmetic) -> Vec<f64> {
        let (start, mut opening) = (self.plan.chain.start(), vec![0.0; self.plan.states()]);
        for (from, to, p) in self.arcs(symbol) {
            let (so_far, via) = (opening[to], start[from] * p);
            opening[to] =
                if arithmetic == Arithmetic::Best { via.max(so_far) } else { via + so_far };
        }
        opening
    }

    /// Completes `statistics`, whose starts count the first states entered, symbol by symbol.
    /// `counts` are those of the moves, in each arithmetic that was used.
    pub fn complete(self, statistics: &mut Statistics, counts: &[(&Moves, &[Quad])]) {
        let (chain, states) = (&self.plan.chain, self.plan.states());
        let entered = std::mem::replace(&mut statistics.starts, vec![0.0; states]);
        let row_len = statistics.emission.len() / (self.len() - 1);
        for (symbol, entered) in entered.chunks_exact(states).enumerate() {
            let mut taken = vec![0.0; chain.arc_count()];
            for (moves, counts) in counts {
                let (moves, len) = (moves.of(symbol), counts.len() / self.len());
                let arcs = self.arcs(symbol);
                moves.add_counts(states, arcs, &counts[symbol * len..][..len], &mut taken);
            }
            let opening = self.opening(symbol, Arithmetic::Scaled);
            for (arc, (from, to, p)) in self.arcs(symbol).enumerate() {
                let share = chain.start()[from] * p / opening[to].max(f64::MIN_POSITIVE);
                let kept = |count: f64| if count > NEGLIGIBLE { count } else { 0.0 };
                let first = kept(share * entered[to]);
                statistics.starts[from] += first;
                statistics.arcs[arc] += first + kept(taken[arc]);
                if symbol < self.emission.symbol_count() {
                    statistics.emission[symbol * row_len + arc] = first + kept(taken[arc]);
                }
            }
        }
    }
}

impl Sweep<'_> {
    /// Notes which moves leave each step of the chunk, and writes its weights of 1.
    pub fn load_choices(&mut self, chunk: &Chunk, symbols: usize) {
        let (pass, first) = (self.pass, self.row_at(chunk.steps.start, 0).start);
        let Values::Symbols(codes) = pass.data.values() else { return };
        let choices = &mut self.scratch.choices[chunk.steps.start - self.rows_from..];
        let choices = &mut choices[..chunk.steps.len()];
        // No symbol follows the last step of the data.
        choices.fill([symbols as u8 + 1; LANES]);
        for (index, lane) in self.lanes[..chunk.lanes].iter().enumerate().take(LANES) {
            let step = pass.step_at(lane.run.positions.start + chunk.steps.start);
            with_codes!(codes, codes => {
                let choose = |(choices, &code): (&mut Choices, _)| choices[index] = row_of(code, symbols) as u8;
                match pass.reversed {
                    false => choices.iter_mut().zip(&codes[step + 1..]).for_each(choose),
                    true => choices.iter_mut().zip(codes[..=step].iter().rev()).for_each(choose),
                }
            });
        }
        let ones = &mut self.scratch.rows[first..][..chunk.entries() * self.row_len];
        ones[..self.row_len].copy_from_slice(&self.course.ones);
        let mut filled = self.row_len;
        while filled < ones.len() {
            ones.copy_within(..filled.min(ones.len() - filled), filled);
            filled *= 2;
        }
    }

    /// The choices from `step` on; none without the short cut.
    pub fn choices_from(&self, step: usize) -> std::ops::RangeFrom<usize> {
        (step - self.rows_from).min(self.scratch.choices.len())..
    }

    /// Which of the course's openings a sequence takes if it starts at this step of a lane.
    #[inline]
    pub fn opening_at(&self, step: usize, lane: usize) -> usize {
        match (self.symbols, self.pass.data.values()) {
            (Some(symbols), Values::Symbols(codes)) if !self.pass.reversed => {
                let step = self.lanes[lane].run.positions.start + step;
                with_codes!(codes, codes => row_of(codes[step], symbols))
            }
            _ => 0,
        }
    }

    /// Adds `source[i] · ratio[j]` of each own step to the dense counts of its symbol.
    pub fn count_by_symbol(&self, chunk: &Chunk, counts: &mut [Quad]) {
        let steps = chunk.steps.start * self.step_len..chunk.steps.end * self.step_len;
        let (rows, ratios) =
            (&self.scratch.rows[steps.clone()], &self.scratch.priors[self.step_len..][steps]);
        let (choices, lanes) = (&self.scratch.choices[chunk.steps.clone()], self.lanes.len());
        dispatch!(self.pass.level, simd => match self.row_len {
            1 => add_products::<_, 1>(simd, 1, (rows, ratios), choices, lanes, counts),
            2 => add_products::<_, 2>(simd, 2, (rows, ratios), choices, lanes, counts),
            quads => add_products::<_, 0>(simd, quads, (rows, ratios), choices, lanes, counts),
        });
    }
}

#[simd]
fn add_products<S: Simd, const QUADS: usize>(
    simd: S,
    quads: usize,
    (rows, ratios): (&[Quad], &[Quad]),
    choices: &[Choices],
    lanes: usize,
    counts: &mut [Quad],
) {
    let quads = if QUADS > 0 { QUADS } else { quads };
    let (len, step_len) = (4 * quads * quads, lanes * quads);
    for (step, choices) in choices.iter().enumerate() {
        let (rows, ratios) =
            (&rows[step * step_len..][..step_len], &ratios[step * step_len..][..step_len]);
        for ((row, ratios), &choice) in
            rows.chunks_exact(quads).zip(ratios.chunks_exact(quads)).zip(choices)
        {
            let counts = &mut counts[usize::from(choice) * len..][..len];
            for (counts, &source) in counts.chunks_exact_mut(quads).zip(row.as_flattened()) {
                for (count, ratio) in counts.iter_mut().zip(ratios) {
                    *count = splat(simd, source)
                        .mul_add(load(simd, ratio), load(simd, count))
                        .to_array();
                }
            }
        }
    }
}
