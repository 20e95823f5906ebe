//! Correlated vectors with some of their parts missing.
//!
//! With `P` the inverse covariance, `m` the missing columns and `o` the others, the missing parts
//! have the covariance `P_mm⁻¹` and the mean `μ_m − P_mm⁻¹ P_mo (x_o − μ_o)`. With that mean in the
//! gaps, a vector's density is that of its observed parts, times `√det(P_mm / 2π)`.
//!
//! Few parts are missing at once, so `P_mm` is small. All distributions lack the same parts, so
//! they go in *groups* of four, one to each slot of a vector.

use std::array::from_fn;
use std::f64::consts::{LN_2, TAU};
use std::ops::Range;

use super::Normals;
use crate::emission::Columns;
use crate::simd::*;

/// For up to this many gaps in a step, loops are unrolled and `P_mm` stays in registers.
const FEW: usize = 4;

struct Step {
    index: usize,
    /// Its part of the lists that have an entry per gap.
    gaps: Range<usize>,
}

/// A block's gaps, and what one group of distributions expects in them.
#[derive(Default)]
pub(super) struct Gaps {
    /// The steps by their number of gaps. The last list has all with more than [`FEW`].
    steps: [Vec<Step>; FEW + 2],
    /// Each gap's column, its place in `filled`, and its conditional means.
    columns: Vec<usize>,
    places: Vec<usize>,
    means: Quads,
    filled: Columns,
    /// For each step, `det(P_mm / 2π)` as a mantissa and a power of two.
    mantissas: Quads,
    exponents: Quads,
    /// The weighted sum of the conditional covariances, D×D, of which the lower half counts.
    scatter: Quads,
    work: Quads,
}

impl Normals {
    /// The distributions of a group. The last one repeats to make four.
    fn members(&self, group: usize) -> [usize; 4] {
        from_fn(|slot| (4 * group + slot).min(self.count() - 1))
    }

    /// A group's means and inverse covariances.
    fn parameters_of(&self, group: usize) -> (&[Quad], &[Quad]) {
        let (width, len) = (self.width, self.width * (self.width + 1));
        let table = self.by_group.get_or_init(|| {
            let mut table = Quads::filled(self.count().div_ceil(4) * len, 0.0);
            for (group, quads) in table.chunks_exact_mut(len).enumerate() {
                for (slot, index) in self.members(group).into_iter().enumerate() {
                    let precision = |at| self.factors[index].precision(at / width, at % width);
                    let means = self.mean(index).iter().copied();
                    let numbers = means.chain((0..width * width).map(precision));
                    quads.iter_mut().zip(numbers).for_each(|(quad, number)| quad[slot] = number);
                }
            }
            table.into()
        });
        table[group * len..][..len].split_at(width)
    }
}

impl Gaps {
    /// Lists the gaps of a block, those in its padding too.
    pub fn find(&mut self, data: &Columns, width: usize) {
        let (values, stride) = (data.all().as_flattened(), 4 * data.stride());
        self.steps.iter_mut().for_each(Vec::clear);
        self.columns.resize(values.len(), 0);
        self.places.resize(values.len(), 0);
        let (columns, places, mut count) = (&mut self.columns[..], &mut self.places[..], 0);
        for index in 0..stride {
            let first = count;
            // Without a branch: gaps come at random.
            for column in 0..width {
                (columns[count], places[count]) = (column, column * stride + index);
                count += usize::from(values[column * stride + index].is_nan());
            }
            self.steps[(count - first).min(FEW + 1)].push(Step { index, gaps: first..count });
        }
        // Neighbours that lack the same columns share a factorisation.
        self.steps[FEW + 1].sort_unstable_by_key(|step| &columns[step.gaps.clone()]);
        self.means.reset(count);
        self.work.reset(width * (width + 1));
        for part in [&mut self.mantissas, &mut self.exponents] {
            part.reset(stride);
        }
        self.mantissas.fill([1.0; 4]);
        self.exponents.fill([0.0; 4]);
        self.filled.reset(width, data.steps());
        self.filled.all_mut().copy_from_slice(data.all());
    }

    /// The block with the conditional means of one of the group's distributions in its gaps.
    pub fn filled(&mut self, slot: usize) -> &Columns {
        let values = self.filled.all_mut().as_flattened_mut();
        for (&place, means) in self.places.iter().zip(&*self.means) {
            values[place] = means[slot];
        }
        &self.filled
    }

    /// Adds the weighted conditional covariances of one of the group's distributions.
    pub fn add_scatter(&self, slot: usize, scatter: &mut [f64]) {
        scatter.iter_mut().zip(&*self.scatter).for_each(|(sum, quad)| *sum += quad[slot]);
    }

    /// Turns a group's log-densities of filled vectors into those of their observed parts.
    #[inline(always)]
    pub fn marginalise<S: Simd>(&self, simd: S, group: Range<usize>, logs: &mut Columns) {
        let (stride, logs) = (logs.stride(), logs.all_mut());
        let determinants = tiles(&self.mantissas).iter().zip(tiles(&self.exponents));
        for (four, (mantissas, exponents)) in determinants.enumerate() {
            let mut by_step = ln(simd, load_tile(simd, mantissas));
            for i in 0..4 {
                by_step[i] = load(simd, &exponents[i]).mul_add(LN_2, by_step[i]);
            }
            let by_slot = transpose(simd, to_tile(by_step).each_ref());
            for (index, log_determinants) in group.clone().zip(by_slot) {
                let logs = &mut logs[index * stride + four];
                *logs = log_determinants.mul_add(-0.5, load(simd, logs)).to_array();
            }
        }
    }
}

/// Turns `gaps` to a group of distributions. With `weights`, it also gathers their scatter.
#[simd]
pub(super) fn condition<S: Simd>(
    simd: S,
    gaps: &mut Gaps,
    normals: &Normals,
    group: usize,
    data: &Columns,
    weights: Option<&Columns>,
) {
    let (means, precision) = normals.parameters_of(group);
    let weights = weights.map(|all| normals.members(group).map(|i| all.quads(i).as_flattened()));
    gaps.scatter.reset(if weights.is_some() { precision.len() } else { 0 });
    gaps.scatter.fill([0.0; 4]);
    condition_steps::<S, 1>(simd, gaps, means, precision, data, weights);
    condition_steps::<S, 2>(simd, gaps, means, precision, data, weights);
    condition_steps::<S, 3>(simd, gaps, means, precision, data, weights);
    condition_steps::<S, 4>(simd, gaps, means, precision, data, weights);
    condition_steps::<S, { FEW + 1 }>(simd, gaps, means, precision, data, weights);
}

/// [`condition`] for the steps of one list.
#[inline(always)]
fn condition_steps<S: Simd, const LIST: usize>(
    simd: S,
    gaps: &mut Gaps,
    means: &[Quad],
    precision: &[Quad],
    data: &Columns,
    weights: Option<[&[f64]; 4]>,
) {
    let Gaps { steps, columns, means: fills, mantissas, exponents, scatter, work, .. } = gaps;
    let (fills, mantissas, exponents, scatter) =
        (&mut **fills, &mut **mantissas, &mut **exponents, &mut **scatter);
    let (width, stride, values) = (means.len(), 4 * data.stride(), data.all().as_flattened());
    let (zero, mut registers) = (splat(simd, 0.0), [[0.0; 4]; FEW * (FEW + 1)]);
    let work = if LIST <= FEW { &mut registers[..] } else { &mut **work };
    let are_alike =
        |a: &Step, b: &Step| LIST > FEW && columns[a.gaps.clone()] == columns[b.gaps.clone()];
    for alike in steps[LIST].chunk_by(are_alike) {
        let n = if LIST <= FEW { LIST } else { alike[0].gaps.len() };
        let missing = &columns[alike[0].gaps.start..][..n];
        let (vector, matrix) = work.split_at_mut(n);
        let (mantissa, exponent) = factorise(simd, precision, width, missing, matrix);
        let mut weight = zero;
        for step in alike {
            vector.fill([0.0; 4]);
            for (column, mean) in means.iter().enumerate() {
                let x = splat(simd, values[column * stride + step.index]);
                let shortfall = x.is_nan().select(zero, load(simd, mean) - x);
                let row = &precision[column * width..][..width];
                for i in 0..n {
                    add_product(simd, &mut vector[i], shortfall, &row[missing[i]]);
                }
            }
            solve(simd, matrix, vector);
            for i in 0..n {
                fills[step.gaps.start + i] =
                    (load(simd, &means[missing[i]]) + load(simd, &vector[i])).to_array();
            }
            (mantissas[step.index], exponents[step.index]) = (mantissa, exponent);
            if let Some([a, b, c, d]) = weights {
                weight += load(simd, &[a[step.index], b[step.index], c[step.index], d[step.index]]);
            }
        }
        if weights.is_none() {
            continue;
        }
        for c in 0..n {
            vector.fill([0.0; 4]);
            vector[c] = [1.0; 4];
            solve(simd, matrix, vector);
            for r in c..n {
                let sum = &mut scatter[missing[r] * width + missing[c]];
                add_product(simd, sum, weight, &vector[r]);
            }
        }
    }
}

/// Writes `P_mm = Uᵀ D U` to an n×n `matrix`, with `D⁻¹` in place of the ones on the diagonal of
/// `U`. Returns `det(P_mm / 2π)` as a mantissa and a power of two.
#[inline(always)]
fn factorise<S: Simd>(
    simd: S,
    precision: &[Quad],
    width: usize,
    missing: &[usize],
    matrix: &mut [Quad],
) -> (Quad, Quad) {
    let (n, mut mantissa, mut exponent) = (missing.len(), splat(simd, 1.0), splat(simd, 0.0));
    for r in 0..n {
        for c in 0..=r {
            matrix[r * n + c] = precision[missing[r] * width + missing[c]];
        }
    }
    for k in 0..n {
        let noise = load(simd, &precision[missing[k] * (width + 1)]) * f64::EPSILON;
        let pivot = load(simd, &matrix[k * n + k]).max(noise);
        let (inverse, power) = (splat(simd, 1.0) / pivot, exponent);
        (mantissa, exponent) = split_mantissa(simd, mantissa * (pivot * TAU.recip()));
        exponent += power;
        matrix[k * n + k] = inverse.to_array();
        for r in k + 1..n {
            let ratio = load(simd, &matrix[r * n + k]) * inverse;
            matrix[k * n + r] = ratio.to_array();
            for c in k + 1..=r {
                let entry = matrix[c * n + k];
                add_product(simd, &mut matrix[r * n + c], -ratio, &entry);
            }
        }
    }
    (mantissa.to_array(), exponent.to_array())
}

/// Multiplies `vector` by `P_mm⁻¹`, given as [`factorise`] wrote it.
#[inline(always)]
fn solve<S: Simd>(simd: S, matrix: &[Quad], vector: &mut [Quad]) {
    let n = vector.len();
    for k in 0..n {
        let known = load(simd, &vector[k]);
        for r in k + 1..n {
            add_product(simd, &mut vector[r], -known, &matrix[k * n + r]);
        }
        vector[k] = (known * load(simd, &matrix[k * n + k])).to_array();
    }
    for k in (0..n).rev() {
        let known = load(simd, &vector[k]);
        for r in 0..k {
            add_product(simd, &mut vector[r], -known, &matrix[r * n + k]);
        }
    }
}

#[inline(always)]
fn add_product<S: Simd>(simd: S, sum: &mut Quad, a: f64x4<S>, b: &Quad) {
    *sum = a.mul_add(load(simd, b), load(simd, sum)).to_array();
}
