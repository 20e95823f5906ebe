//! Emission weights, written into a lane's rows: looked up for symbols, computed for the rest.

use std::f64::consts::LN_2;

use super::arithmetic::Arithmetic;
use crate::data::{Code, with_codes};
use crate::simd::*;
use crate::{Block, Categorical, Columns, Emission, Symbols};

/// One row of weights per symbol, then zeros for an unknown symbol, then ones for a missing one.
pub(super) struct Table {
    rows: Quads,
    row_len: usize,
    symbols: usize,
    /// The logarithm of the smallest weight that is not zero.
    lowest: f64,
}

/// A code's row in a table of `symbols` symbols.
#[inline(always)]
pub(super) fn row_of(code: impl Code, symbols: usize) -> usize {
    if code.is_missing() { symbols + 1 } else { (code.value() as u64).min(symbols as u64) as usize }
}

impl Table {
    pub fn new(categorical: &Categorical, quads: usize, arithmetic: Arithmetic) -> Self {
        let (probs, row_len) = (categorical.probs(), arithmetic.row_len(quads));
        let ((states, symbols), probs) =
            (probs.dim(), probs.to_slice().expect("stored in row-major order"));
        let (mut table, zeros) =
            (Quads::filled((symbols + 2) * row_len, 0.0), arithmetic.row(quads, []));
        let mut smallest = 1.0;
        for (symbol, row) in table.chunks_exact_mut(row_len).enumerate() {
            row.copy_from_slice(&zeros);
            for state in 0..states {
                let p = if symbol < symbols {
                    probs[state * symbols + symbol]
                } else {
                    (symbol - symbols) as f64
                };
                arithmetic.set(row, state, p);
                if p < smallest && p > 0.0 {
                    smallest = p;
                }
            }
        }
        Self { rows: table, row_len, symbols, lowest: smallest.ln() }
    }

    /// Copies the rows of the picked steps to `out`, and returns a bound on the logarithms of their
    /// weights.
    pub fn load(
        &self,
        level: Level,
        symbols: &Symbols<'_>,
        picks: &[usize],
        out: &mut [Quad],
    ) -> f64 {
        with_codes!(symbols, codes => dispatch!(level, simd => match self.row_len {
            1 => copy_rows::<_, 1>(simd, &self.rows, 1, self.symbols, codes, picks, out),
            2 => copy_rows::<_, 2>(simd, &self.rows, 2, self.symbols, codes, picks, out),
            row_len => copy_rows::<_, 0>(simd, &self.rows, row_len, self.symbols, codes, picks, out),
        }));
        self.lowest
    }
}

#[simd]
fn copy_rows<S: Simd, const LEN: usize>(
    simd: S,
    rows: &[Quad],
    row_len: usize,
    symbols: usize,
    codes: &[impl Code],
    picks: &[usize],
    out: &mut [Quad],
) {
    let row_len = if LEN > 0 { LEN } else { row_len };
    for (&step, out) in picks.iter().zip(out.chunks_exact_mut(row_len)) {
        let first = row_of(codes[step], symbols) * row_len;
        for (out, quad) in out.iter_mut().zip(&rows[first..first + row_len]) {
            *out = load(simd, quad).to_array();
        }
    }
}

/// Room to turn log-densities into weights.
#[derive(Default)]
pub(super) struct Densities {
    logs: Columns,
    exponents: Columns,
    /// The largest log-density of each entry.
    shifts: Quads,
}

impl Densities {
    /// Writes one row per entry of the block to `out`: its densities, relative to the largest.
    /// Returns the lowest relative logarithm. Up to three further rows are overwritten.
    pub fn load(
        &mut self,
        emission: &dyn Emission,
        block: &mut Block,
        arithmetic: Arithmetic,
        out: &mut [Quad],
    ) -> f64 {
        let (states, steps) = (emission.states(), block.steps());
        self.logs.reset(states, steps);
        self.exponents.reset(if arithmetic == Arithmetic::Wide { states } else { 0 }, steps);
        if !block.is_all_absent() {
            emission.log_densities(block, &mut self.logs);
        }
        if !block.absent().is_empty() || !steps.is_multiple_of(4) {
            for state in 0..states {
                let logs = self.logs.quads_mut(state).as_flattened_mut();
                logs[steps..steps.next_multiple_of(4)].fill(0.0);
                block.absent().iter().for_each(|&step| logs[step] = 0.0);
            }
        }
        self.shifts.reset(steps.div_ceil(4));
        dispatch!(block.level, simd => to_weights(simd, self, states, arithmetic, out))
    }

    /// The sum of `count` largest log-densities, of every `stride`-th entry from `first` on.
    pub fn sum_of_shifts(&self, first: usize, stride: usize, count: usize) -> f64 {
        let (shifts, mut sums) = (&self.shifts.as_flattened()[first..], [0.0; 4]);
        for four in 0..count / 4 {
            let shifts = &shifts[4 * four * stride..=(4 * four + 3) * stride];
            sums = std::array::from_fn(|i| sums[i] + shifts[i * stride]);
        }
        sums.into_iter().chain((count & !3..count).map(|entry| shifts[entry * stride])).sum()
    }

    pub fn bytes(&self) -> usize {
        self.logs.bytes() + self.exponents.bytes()
    }
}

#[simd]
fn to_weights<S: Simd>(
    simd: S,
    densities: &mut Densities,
    states: usize,
    arithmetic: Arithmetic,
    out: &mut [Quad],
) -> f64 {
    let Densities { logs, exponents, shifts } = densities;
    let (shifts, row_len) = (&mut **shifts, arithmetic.row_len(states.div_ceil(4)));
    let (none, mut lowest) = (splat(simd, f64::NEG_INFINITY), splat(simd, 0.0));
    shifts.fill([f64::MIN; 4]);
    for state in 0..states {
        for (log, top) in logs.quads_mut(state).iter_mut().zip(&mut *shifts) {
            let sound = load(simd, log).simd_lt(f64::INFINITY).select(load(simd, log), none);
            (*log, *top) = (sound.to_array(), sound.max(load(simd, top)).to_array());
        }
    }
    for state in 0..states {
        let steps = logs.quads_mut(state).iter_mut().zip(&*shifts);
        match arithmetic {
            Arithmetic::Scaled => {
                for (log, top) in steps {
                    let relative = load(simd, log) - load(simd, top);
                    (*log, lowest) =
                        (exp_above(simd, relative, -660.0 * LN_2).to_array(), lowest.min(relative));
                }
            }
            Arithmetic::Wide => {
                for ((log, top), exponent) in steps.zip(exponents.quads_mut(state)) {
                    let relative = load(simd, log) - load(simd, top);
                    let split = split_exp(simd, relative);
                    (*log, *exponent, lowest) =
                        (split.0.to_array(), split.1.to_array(), lowest.min(relative));
                }
            }
            Arithmetic::Best => {
                for (log, top) in steps {
                    let relative = load(simd, log) - load(simd, top);
                    (*log, lowest) = (relative.to_array(), lowest.min(relative));
                }
            }
        }
    }
    let zero = if arithmetic == Arithmetic::Best {
        (f64::NEG_INFINITY, 0.0)
    } else {
        arithmetic.encode(0.0)
    };
    to_rows(simd, logs, states, zero.0, out, row_len);
    if arithmetic == Arithmetic::Wide {
        to_rows(simd, exponents, states, zero.1, &mut out[states.div_ceil(4)..], row_len);
    }
    lowest.reduce_min()
}

#[inline(always)]
fn to_rows<S: Simd>(
    simd: S,
    columns: &Columns,
    states: usize,
    padding: f64,
    out: &mut [Quad],
    row_len: usize,
) {
    let (count, padding) = (columns.steps().div_ceil(4), splat(simd, padding));
    for quad in 0..states.div_ceil(4) {
        let column = |slot: usize| &columns.quads((4 * quad + slot).min(states - 1))[..count];
        let (columns, real) = ([column(0), column(1), column(2), column(3)], states - 4 * quad);
        for four in 0..count {
            let mut vectors = [padding; 4];
            for slot in 0..4 {
                if slot < real {
                    vectors[slot] = load(simd, &columns[slot][four]);
                }
            }
            let out = &mut out[4 * four * row_len + quad..][..3 * row_len + 1];
            for (step, vector) in transpose(vectors).into_iter().enumerate() {
                out[step * row_len] = vector.to_array();
            }
        }
    }
}
