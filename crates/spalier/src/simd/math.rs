//! Exponentials, logarithms and powers of two, four at a time. Each is good to about one ulp.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use super::{Simd, f64x4, splat};
use fearless_simd::prelude::*;

/// Adding this rounds a number to an integer, and leaves that integer in the low bits.
const SHIFTER: f64 = (3_u64 << 51) as f64;
/// ln 2 in two parts. The first is short, so that its multiples are exact.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// `2^exponent`, for the exponents of normal numbers.
pub(crate) const fn two_to(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// `2^n` for whole `n` up to 1023; exactly 0 below −1022, down to −∞.
#[inline(always)]
pub(crate) fn pow2<S: Simd>(simd: S, n: f64x4<S>) -> f64x4<S> {
    let biased = n.max(splat(simd, -1023.0)) + (SHIFTER + 1023.0);
    f64x4::from_bits(biased.to_bits() << 52)
}

/// `e^r` for `|r| ≤ ln 2 / 2`, by a Chebyshev fit.
#[inline(always)]
fn exp_near_zero<S: Simd>(simd: S, r: f64x4<S>) -> f64x4<S> {
    const COEFFICIENTS: [f64; 11] = [
        2.762_012_171_738_193_3e-7,
        2.755_726_840_619_079_5e-6,
        2.480_152_122_598_643_2e-5,
        1.984_126_986_308_825_5e-4,
        1.388_888_891_725_875_9e-3,
        8.333_333_333_330_055e-3,
        4.166_666_666_662_404e-2,
        0.166_666_666_666_666_69,
        0.500_000_000_000_000_1,
        1.0,
        1.0,
    ];
    let mut sum = splat(simd, 2.510_041_108_201_49e-8);
    for coefficient in COEFFICIENTS {
        sum = sum.mul_add(r, coefficient);
    }
    sum
}

/// `e^x` for `x ≤ 0`, or 0 where `x < floor`. The floor is at least −700.
#[inline(always)]
pub(crate) fn exp_above<S: Simd>(simd: S, x: f64x4<S>, floor: f64) -> f64x4<S> {
    let shifted = x.mul_add(LOG2_E, SHIFTER);
    let n = shifted - SHIFTER;
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    let scaled = exp_near_zero(simd, r).to_bits() + (shifted.to_bits() << 52);
    x.simd_ge(floor).select(f64x4::from_bits(scaled), splat(simd, 0.0))
}

/// `e^x` for `x ≤ 0`, as a mantissa in `[1, 3)` and a whole power of two, which is −∞ for −∞.
#[inline(always)]
pub(crate) fn split_exp<S: Simd>(simd: S, x: f64x4<S>) -> (f64x4<S>, f64x4<S>) {
    let n = (x * LOG2_E).round_ties_even();
    let r = n.mul_add(-LN_2_LOW, n.mul_add(-LN_2_HIGH, x));
    // Past 1e15, x has no digits left for the remainder.
    let r = x.simd_gt(-1e15).select(r, splat(simd, 0.0));
    (exp_near_zero(simd, r) * 2.0, n - 1.0)
}

/// A positive, normal `x` as a mantissa in `[1, 2)` and a power of two. Zero gives 1 and −1023.
#[inline(always)]
pub(crate) fn split_mantissa<S: Simd>(simd: S, x: f64x4<S>) -> (f64x4<S>, f64x4<S>) {
    let bits = x.to_bits();
    let mantissa = (bits & ((1_u64 << 52) - 1)) | 1.0_f64.to_bits();
    let biased = (bits >> 52) | splat(simd, SHIFTER).to_bits();
    (f64x4::from_bits(mantissa), f64x4::from_bits(biased) - (SHIFTER + 1023.0))
}

/// `ln x` for positive, normal `x`.
#[inline(always)]
pub(crate) fn ln<S: Simd>(simd: S, x: f64x4<S>) -> f64x4<S> {
    let (mantissa, exponent) = split_mantissa(simd, x);
    let large = mantissa.simd_gt(SQRT_2);
    let mantissa = large.select(mantissa * 0.5, mantissa);
    let exponent = large.select(exponent + 1.0, exponent);
    // ln m = 2 atanh s, whose series converges fast for |s| < 0.18.
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let (square, mut sum) = (s * s, splat(simd, 2.0 / 19.0));
    for odd in [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        sum = sum.mul_add(square, 2.0 / odd);
    }
    exponent.mul_add(LN_2, sum * s)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Level, dispatch};

    fn check<S: Simd>(simd: S) {
        let close =
            |got: f64, want: f64| assert!((got - want).abs() <= 5e-16 * want.abs(), "{got} {want}");
        for i in 0..7000 {
            let x = f64::from(i) * -0.099_7;
            close(exp_above(simd, splat(simd, x), -700.0)[0], x.exp());
            let (mantissa, exponent) = split_exp(simd, splat(simd, x));
            close(mantissa[0] * pow2(simd, exponent)[0], x.exp());
            close(ln(simd, splat(simd, 1.0 - x))[0], (1.0 - x).ln());
        }
        let nothing = splat(simd, f64::NEG_INFINITY);
        assert_eq!(exp_above(simd, nothing, -700.0)[0], 0.0);
        assert_eq!(pow2(simd, split_exp(simd, nothing).1)[0], 0.0);
    }

    #[test]
    fn agrees_with_the_scalar_functions() {
        dispatch!(Level::new(), simd => check(simd));
        dispatch!(Level::baseline(), simd => check(simd));
    }
}
