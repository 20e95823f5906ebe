//! Emission weights, written into a lane's rows: looked up for symbols, computed for the rest.

use std::f64::consts::LN_2;

use super::arithmetic::Arithmetic;
use super::pass::Pass;
use crate::data::{Code, with_codes};
use crate::emission::Rows;
use crate::memory::prefetch;
use crate::simd::*;
use crate::{Block, Categorical, Columns, Symbols};

/// How many entries ahead a large table's rows are fetched.
pub(super) const LOOK_AHEAD: usize = 12;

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
    let known = (code.value() as u64).min(symbols as u64) as usize;
    std::hint::select_unpredictable(code.is_missing(), symbols + 1, known)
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
    for (entry, (&step, out)) in picks.iter().zip(out.chunks_exact_mut(row_len)).enumerate() {
        if let Some(&soon) = picks.get(entry + LOOK_AHEAD).filter(|_| LEN == 0) {
            prefetch(&rows[..row_len.min(8)], (row_of(codes[soon], symbols) * row_len) as isize);
        }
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
    /// Writes one row per picked step to `out`: its densities, which for sums are relative to the
    /// largest. Returns their lowest logarithm. Up to three further rows are overwritten.
    pub fn load(
        &mut self,
        pass: &Pass<'_>,
        picks: &[usize],
        block: &mut Block,
        arithmetic: Arithmetic,
        out: &mut [Quad],
    ) -> f64 {
        let (emission, states, steps) =
            (&*pass.plan.emission, pass.plan.emission.states(), picks.len());
        self.logs.reset(states, steps);
        self.exponents.reset(if arithmetic == Arithmetic::Wide { states } else { 0 }, steps);
        let rows = Rows::new(pass.level, pass.data, picks)
            .filter(|&rows| emission.log_densities_of_rows(rows, &mut block.notes, &mut self.logs));
        block.is_by_rows = rows.is_some();
        if let Some(rows) = rows {
            block.find_absent(rows);
        } else {
            block.load(pass.level, pass.data, picks);
            if !block.is_all_absent() {
                emission.log_densities(block, &mut self.logs);
            }
        }
        for state in (0..states).take_while(|_| !block.absent().is_empty()) {
            let logs = self.logs.column_mut(state);
            block.absent().iter().for_each(|&step| logs[step] = 0.0);
        }
        if !steps.is_multiple_of(16) {
            (0..states)
                .for_each(|state| self.logs.quads_mut(state).as_flattened_mut()[steps..].fill(0.0));
        }
        self.shifts.reset(self.logs.stride());
        dispatch!(pass.level, simd => to_weights(simd, self, states, arithmetic, out))
    }

    /// The sum of `count` largest log-densities, of every `stride`-th entry from `first` on.
    pub fn sum_of_shifts(&self, first: usize, stride: usize, count: usize) -> f64 {
        let (shifts, mut sums) = (&self.shifts.as_flattened()[first..], [0.0; 4]);
        for four in 0..count / 4 {
            let shifts = &shifts[4 * four * stride..=(4 * four + 3) * stride];
            sums = std::array::from_fn(|i| sums[i] + shifts[i * stride]);
        }
        let rest: f64 = (count & !3..count).map(|entry| shifts[entry * stride]).sum();
        (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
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
    let (count, row_len) = (logs.stride() / 4, arithmetic.row_len(states.div_ceil(4)));
    let (all, mut lowest) = (tiles_mut(logs.all_mut()), splat(simd, 0.0));
    if arithmetic == Arithmetic::Best {
        return to_rows::<S, true>(simd, logs, states, f64::NEG_INFINITY, out, row_len);
    }
    for (tile, shifts) in tiles_mut(shifts).iter_mut().enumerate() {
        let mut top = [splat(simd, f64::MIN); 4];
        for state in 0..states {
            for (top, log) in top.iter_mut().zip(&all[state * count + tile]) {
                *top = top.max(sound(load(simd, log)));
            }
        }
        *shifts = to_tile(top);
    }
    let (shifts, all_exponents) = (tiles(shifts), tiles_mut(exponents.all_mut()));
    for (state, column) in all.chunks_exact_mut(count).enumerate() {
        for (tile, (logs, top)) in column.iter_mut().zip(shifts).enumerate() {
            let mut relative = load_tile(simd, logs);
            for i in 0..4 {
                relative[i] = sound(relative[i]) - load(simd, &top[i]);
            }
            lowest = lowest.min(relative[0].min(relative[1]).min(relative[2].min(relative[3])));
            if arithmetic == Arithmetic::Scaled {
                *logs = to_tile(exp_above(simd, relative, -660.0 * LN_2));
            } else {
                let (mantissas, powers) = split_exp(simd, relative);
                (*logs, all_exponents[state * count + tile]) =
                    (to_tile(mantissas), to_tile(powers));
            }
        }
    }
    let zero = arithmetic.encode(0.0);
    to_rows::<S, false>(simd, logs, states, zero.0, out, row_len);
    if arithmetic == Arithmetic::Wide {
        to_rows::<S, false>(simd, exponents, states, zero.1, &mut out[row_len / 2..], row_len);
    }
    lowest.reduce_min()
}

/// NaN and +∞ stand for values outside the support.
#[inline(always)]
fn sound<S: Simd>(logs: f64x4<S>) -> f64x4<S> {
    logs.simd_lt(f64::INFINITY).select(logs, splat(logs.simd, f64::NEG_INFINITY))
}

/// Transposes columns into padded rows. `LOGS` are made sound, and the lowest is returned.
#[inline(always)]
fn to_rows<S: Simd, const LOGS: bool>(
    simd: S,
    columns: &Columns,
    states: usize,
    padding: f64,
    out: &mut [Quad],
    row_len: usize,
) -> f64 {
    let (count, padding, mut lowest) =
        (columns.steps().div_ceil(4), splat(simd, padding), splat(simd, 0.0));
    for quad in 0..states.div_ceil(4) {
        let column = |slot: usize| &columns.quads((4 * quad + slot).min(states - 1))[..count];
        let [a, b, c, d] = [column(0), column(1), column(2), column(3)];
        let is_state = load(simd, &[0.0, 1.0, 2.0, 3.0]).simd_lt((states - 4 * quad) as f64);
        for four in 0..count {
            let mut rows = transpose(simd, [&a[four], &b[four], &c[four], &d[four]]);
            if LOGS {
                rows = [sound(rows[0]), sound(rows[1]), sound(rows[2]), sound(rows[3])];
                lowest = lowest.min(rows[0].min(rows[1]).min(rows[2].min(rows[3])));
            }
            let out = &mut out[4 * four * row_len + quad..][..=3 * row_len];
            for (step, row) in rows.into_iter().enumerate() {
                out[step * row_len] = is_state.select(row, padding).to_array();
            }
        }
    }
    lowest.reduce_min()
}
