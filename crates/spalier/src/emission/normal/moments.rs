//! Weighted first and second moments that do not cancel.
//!
//! Sums are taken about an *anchor* that stays within three standard deviations of the mean, so
//! they lose at most one digit, and one pass over the data is enough. When a block would pull the
//! mean further away, the anchor moves first.

use super::gaps::condition;
use super::{Normals, SCRATCH, Scratch, by_rows};
use crate::emission::{Columns, Rows};
use crate::simd::*;

/// One distribution's part of the statistics.
pub(super) struct Moments<'a> {
    pub weight: &'a mut f64,
    pub anchor: &'a mut [f64],
    /// `Σ w (x − anchor)`.
    pub first: &'a mut [f64],
    /// `Σ w (x − anchor)(x − anchor)ᵀ`: the diagonal, or a D×D matrix of which the lower half counts.
    pub second: &'a mut [f64],
}

impl<'a> Moments<'a> {
    #[inline(always)]
    pub fn new(numbers: &'a mut [f64], width: usize) -> Self {
        let (weight, rest) = numbers.split_first_mut().expect("moments start with a weight");
        let (anchor, rest) = rest.split_at_mut(width);
        let (first, second) = rest.split_at_mut(width);
        Self { weight, anchor, first, second }
    }

    /// Restates the sums about another anchor.
    pub fn move_to(&mut self, anchor: &[f64]) {
        let (width, weight) = (anchor.len(), *self.weight);
        let shift = |d: usize| anchor[d] - self.anchor[d];
        for (r, c, entry) in entries(width, self.second.len()) {
            let moved = self.first[r] - weight * shift(r);
            self.second[entry] -= shift(r) * self.first[c] + moved * shift(c);
        }
        for d in 0..width {
            self.first[d] -= weight * shift(d);
        }
        self.anchor.copy_from_slice(anchor);
    }

    /// Adds sums about the same anchor.
    #[inline(always)]
    fn add(&mut self, other: &Moments<'_>) {
        *self.weight += *other.weight;
        self.first.iter_mut().zip(&*other.first).for_each(|(a, b)| *a += b);
        self.second.iter_mut().zip(&*other.second).for_each(|(a, b)| *a += b);
    }

    /// Whether the anchor would still be near the mean after [`Moments::add`].
    #[inline(always)]
    fn stays_near(&self, other: &Moments<'_>) -> bool {
        let (width, share) = (self.first.len(), (*self.weight + *other.weight).recip());
        let stride = if self.second.len() == width { 1 } else { width + 1 };
        let (mut far, firsts) = (false, self.first.iter().zip(&*other.first));
        let is_far = |first: f64, second: f64| first * share * first > 0.9 * second;
        if stride == 1 {
            for ((a, b), (c, d)) in firsts.zip(self.second.iter().zip(&*other.second)) {
                far |= is_far(a + b, c + d);
            }
        } else {
            for (d, (a, b)) in firsts.enumerate() {
                far |= is_far(a + b, self.second[d * stride] + other.second[d * stride]);
            }
        }
        !far
    }

    /// The mean of both, measured from the heavier one's anchor.
    fn pooled_mean(&self, other: &Moments<'_>) -> Vec<f64> {
        let (heavy, light) =
            if *self.weight >= *other.weight { (self, other) } else { (other, self) };
        let mean = |d: usize| {
            let pull = heavy.first[d]
                + light.first[d]
                + *light.weight * (light.anchor[d] - heavy.anchor[d]);
            heavy.anchor[d] + pull / (*heavy.weight + *light.weight)
        };
        (0..self.first.len()).map(mean).collect()
    }
}

/// `(row, column, position)` for the entries that count among `len` second moments.
pub(super) fn entries(width: usize, len: usize) -> impl Iterator<Item = (usize, usize, usize)> {
    let diagonal = len == width;
    (0..width).flat_map(move |r| {
        (if diagonal { r } else { 0 }..=r)
            .map(move |c| (r, c, if diagonal { r } else { r * width + c }))
    })
}

/// A block's observations, in one of two forms.
#[derive(Clone, Copy)]
pub(in crate::emission) enum Observed<'a> {
    Columns { data: &'a Columns, complete: bool },
    Rows(Rows<'a>),
}

/// A block of less weight than this is left out, so that dividing by a weight is always safe.
const WEIGHTLESS: f64 = 1e-280;

impl Normals {
    pub(super) fn moments_len(&self) -> usize {
        1 + 2 * self.width + self.covariance_len()
    }

    pub fn statistics_len(&self) -> usize {
        self.count() * self.moments_len()
    }

    /// The weight that one distribution has gathered.
    pub fn weight(&self, statistics: &[f64], index: usize) -> f64 {
        statistics[index * self.moments_len()]
    }

    /// Adds a block, with one column of `weights` per distribution.
    pub fn accumulate(
        &self,
        level: Level,
        data: Observed<'_>,
        weights: &Columns,
        statistics: &mut [f64],
    ) {
        SCRATCH.with_borrow_mut(|scratch| {
            dispatch!(level, simd => accumulate(simd, self, data, weights, statistics, scratch));
        });
    }

    pub fn scale(&self, statistics: &mut [f64], factor: f64) {
        for numbers in statistics.chunks_exact_mut(self.moments_len()) {
            let Moments { weight, first, second, .. } = Moments::new(numbers, self.width);
            first.iter_mut().chain(second).chain([weight]).for_each(|sum| *sum *= factor);
        }
    }

    pub fn merge(&self, statistics: &mut [f64], other: &[f64]) {
        let (len, mut other) = (self.moments_len(), other.to_vec());
        for (ours, theirs) in statistics.chunks_exact_mut(len).zip(other.chunks_exact_mut(len)) {
            if ours[0] == 0.0 {
                ours.copy_from_slice(theirs);
            } else if theirs[0] > 0.0 {
                let (mut ours, mut theirs) =
                    (Moments::new(ours, self.width), Moments::new(theirs, self.width));
                let mean = ours.pooled_mean(&theirs);
                ours.move_to(&mean);
                theirs.move_to(&mean);
                ours.add(&theirs);
            }
        }
    }
}

#[simd]
fn accumulate<S: Simd>(
    simd: S,
    normals: &Normals,
    observed: Observed<'_>,
    weights: &Columns,
    statistics: &mut [f64],
    scratch: &mut Scratch,
) {
    let (width, len) = (normals.width, normals.moments_len());
    let (steps, mut complete) = match observed {
        Observed::Columns { data, complete } => (data.steps(), complete),
        // Until a sum shows otherwise.
        Observed::Rows(_) => (0, true),
    };
    let to_fill = match observed {
        Observed::Columns { data, .. } if !complete && !normals.has_independent_columns() => {
            scratch.gaps.find(data, width);
            Some(data)
        }
        _ => None,
    };
    scratch.numbers.resize(len, 0.0);
    scratch.deviations.reset(width + 1, steps);
    let mut block = Moments::new(&mut scratch.numbers, width);
    for (index, numbers) in statistics.chunks_exact_mut(len).enumerate() {
        if let Some(data) = to_fill.filter(|_| index % 4 == 0) {
            condition(simd, &mut scratch.gaps, normals, index / 4, data, Some(weights));
        }
        let (mut all, weights) = (Moments::new(numbers, width), weights.quads(index));
        *block.weight = sum(simd, weights);
        if *block.weight < WEIGHTLESS {
            continue;
        }
        if *all.weight == 0.0 {
            all.anchor.copy_from_slice(normals.mean(index));
        }
        let observed = match to_fill {
            Some(_) => Observed::Columns { data: scratch.gaps.filled(index % 4), complete: true },
            None => observed,
        };
        let expected =
            Expected { means: normals.mean(index), variances: normals.covariance(index) };
        // Each move gains about sixteen digits, so more are needed only for tied values.
        for moves_left in (0..4).rev() {
            block.anchor.copy_from_slice(all.anchor);
            match observed {
                Observed::Rows(rows) => {
                    let heavy = &mut scratch.heavy;
                    by_rows::find_heavy(simd, weights, *all.weight + *block.weight, heavy);
                    complete = complete
                        && by_rows::sums::<S, false>(
                            simd, rows, weights, heavy, expected, &mut block,
                        );
                    if !complete {
                        by_rows::sums::<S, true>(simd, rows, weights, heavy, expected, &mut block);
                    }
                }
                Observed::Columns { data, .. } if !normals.has_independent_columns() => {
                    full_sums(simd, data, weights, &mut block, &mut scratch.deviations);
                }
                Observed::Columns { data, complete: true } => {
                    diagonal_sums::<S, false>(simd, data, weights, expected, &mut block);
                }
                Observed::Columns { data, complete: false } => {
                    diagonal_sums::<S, true>(simd, data, weights, expected, &mut block);
                }
            }
            if moves_left == 0 || all.stays_near(&block) {
                break;
            }
            let mean = all.pooled_mean(&block);
            all.move_to(&mean);
        }
        all.add(&block);
        if to_fill.is_some() {
            scratch.gaps.add_scatter(index % 4, all.second);
        }
    }
}

/// What stands in for a missing value of an independent column.
#[derive(Clone, Copy)]
pub(super) struct Expected<T> {
    pub means: T,
    pub variances: T,
}

/// Adds weighted values of independent columns to their first and second moments.
#[inline(always)]
pub(super) fn add_values<S: Simd, const GAPS: bool>(
    x: f64x4<S>,
    weights: f64x4<S>,
    anchors: f64x4<S>,
    expected: Expected<f64x4<S>>,
    (firsts, seconds): (&mut f64x4<S>, &mut f64x4<S>),
) {
    let deviations = if GAPS { x.is_nan().select(expected.means, x) } else { x } - anchors;
    let weighted = deviations * weights;
    *firsts += weighted;
    if GAPS {
        let variances = x.is_nan().select(expected.variances, splat(x.simd, 0.0));
        *seconds += weighted.mul_add(deviations, variances * weights);
    } else {
        *seconds = weighted.mul_add(deviations, *seconds);
    }
}

#[inline(always)]
fn diagonal_sums<S: Simd, const GAPS: bool>(
    simd: S,
    data: &Columns,
    weights: &[Quad],
    expected: Expected<&[f64]>,
    block: &mut Moments<'_>,
) {
    for (column, &anchor) in block.anchor.iter().enumerate() {
        let (mut firsts, mut seconds) = ([splat(simd, 0.0); 4], [splat(simd, 0.0); 4]);
        let expected = Expected {
            means: splat(simd, expected.means[column]),
            variances: splat(simd, expected.variances[column]),
        };
        for (x, weights) in tiles(data.quads(column)).iter().zip(tiles(weights)) {
            for i in 0..4 {
                let (x, weights) = (load(simd, &x[i]), load(simd, &weights[i]));
                let sums = (&mut firsts[i], &mut seconds[i]);
                add_values::<S, GAPS>(x, weights, splat(simd, anchor), expected, sums);
            }
        }
        (block.first[column], block.second[column]) = (total(firsts), total(seconds));
    }
}

#[inline(always)]
fn full_sums<S: Simd>(
    simd: S,
    data: &Columns,
    weights: &[Quad],
    block: &mut Moments<'_>,
    scratch: &mut Columns,
) {
    let (width, stride) = (block.anchor.len(), data.stride());
    let (weighted, deviations) = scratch.all_mut().split_at_mut(stride);
    for r in 0..width {
        let (anchor, outputs) =
            (block.anchor[r], deviations[r * stride..].iter_mut().zip(&mut *weighted));
        for ((x, weight), (deviation, weighted)) in data.quads(r).iter().zip(weights).zip(outputs) {
            let difference = load(simd, x) - anchor;
            (*deviation, *weighted) =
                (difference.to_array(), (difference * load(simd, weight)).to_array());
        }
        block.first[r] = sum(simd, weighted);
        for (second, other) in
            block.second[r * width..][..=r].iter_mut().zip(deviations.chunks_exact(stride))
        {
            *second = dot(simd, weighted, other);
        }
    }
}
