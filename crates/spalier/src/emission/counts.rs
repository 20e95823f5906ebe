//! What the families of counts share.

use std::f64::consts::TAU;
use std::sync::LazyLock;

use super::Columns;
use crate::simd::*;

/// Past this, an `f64` no longer holds every whole number.
const LARGEST: f64 = (1_u64 << 53) as f64;

#[inline]
fn is_count(value: f64) -> bool {
    (0.0..=LARGEST).contains(&value) && value as i64 as f64 == value
}

pub(super) fn check_count(value: f64) -> Result<(), String> {
    if is_count(value) {
        return Ok(());
    }
    let why = match value {
        _ if value.is_infinite() => "infinite",
        _ if value < 0.0 => "negative",
        _ if value > LARGEST => "too large",
        _ => "fractional",
    };
    Err(format!("{value} is {why}, but a count is a whole number from 0 to 2^53"))
}

/// `ln n!`; 0 for a missing count, and NaN for what is no count.
#[inline]
pub(super) fn ln_factorial(n: f64) -> f64 {
    static TABLE: LazyLock<[f64; 1024]> =
        LazyLock::new(|| std::array::from_fn(|n| libm::lgamma(n as f64 + 1.0)));
    if !is_count(n) {
        return if n.is_nan() { 0.0 } else { f64::NAN };
    }
    TABLE.get(n as usize).copied().unwrap_or_else(|| n * n.ln() - n + stirling_rest(n))
}

/// `ln n! − (n ln n − n)`, to full precision from 1,000 on.
pub(super) fn stirling_rest(n: f64) -> f64 {
    0.5 * (TAU * n).ln() + (1.0 / 12.0 - 1.0 / (360.0 * n * n)) / n
}

/// Adds `count · slope + offset` to each log where the count is not missing. A count of 0 adds only
/// the offset, even if the slope is −∞.
#[simd]
pub(super) fn add_linear<S: Simd>(
    simd: S,
    logs: &mut [Quad],
    counts: &[Quad],
    slope: f64,
    offset: f64,
) {
    let zero = splat(simd, 0.0);
    for (log, count) in logs.iter_mut().zip(counts) {
        let count = load(simd, count);
        let term = count.simd_eq(0.0).select(zero, count * slope) + offset;
        *log = (load(simd, log) + count.is_nan().select(zero, term)).to_array();
    }
}

/// For each state and column, adds `Σ weight · count` and `Σ weight` over the counts that are not
/// missing to a pair of `sums`.
#[simd]
pub(super) fn add_weighted_sums<S: Simd>(
    simd: S,
    data: &Columns,
    width: usize,
    weights: &Columns,
    scratch: &mut Columns,
    sums: &mut [[f64; 2]],
) {
    scratch.reset(2, data.steps());
    for column in 0..width {
        let (counts, seen) = scratch.all_mut().split_at_mut(data.stride());
        for ((x, count), seen) in data.quads(column).iter().zip(&mut *counts).zip(&mut *seen) {
            let (x, zero) = (load(simd, x), splat(simd, 0.0));
            *count = x.is_nan().select(zero, x).to_array();
            *seen = x.is_nan().select(zero, splat(simd, 1.0)).to_array();
        }
        for (state, sums) in sums.chunks_exact_mut(width).enumerate() {
            sums[column][0] += dot(simd, weights.quads(state), counts);
            sums[column][1] += dot(simd, weights.quads(state), seen);
        }
    }
}
