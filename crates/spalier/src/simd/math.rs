//! Exponentials, logarithms and powers of two, as vectors. Each is good to about one ulp.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use super::{Four, Simd, f64x4, splat};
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

/// For whole `n` near `x / ln 2`, `e^x / 2^n − 1`, by the Padé approximant of degree six. Its one
/// division costs less than the long chain of products in a polynomial.
#[inline(always)]
fn exp_rest<S: Simd>(x: Four<S>, n: Four<S>) -> Four<S> {
    let [mut r, mut squares, mut even, mut twice_odd] = [x; 4];
    for i in 0..4 {
        r[i] = n[i].mul_add(-LN_2_LOW, n[i].mul_add(-LN_2_HIGH, x[i]));
    }
    for i in 0..4 {
        squares[i] = r[i] * r[i];
    }
    for i in 0..4 {
        even[i] = (squares[i] + 840.0).mul_add(squares[i], 75_600.0).mul_add(squares[i], 665_280.0);
        twice_odd[i] = squares[i].mul_add(84.0, 20_160.0).mul_add(squares[i], 665_280.0) * r[i];
    }
    for i in 0..4 {
        r[i] = twice_odd[i] / twice_odd[i].mul_add(-0.5, even[i]);
    }
    r
}

/// `e^x` for `x ≤ 0`, or 0 where `x` is below `floor` or NaN. The floor is at least −700.
#[inline(always)]
pub(crate) fn exp_above<S: Simd>(simd: S, x: Four<S>, floor: f64) -> Four<S> {
    let (mut n, mut scales) = (x, x);
    for i in 0..4 {
        let shifted = x[i].mul_add(LOG2_E, SHIFTER + 1023.0);
        n[i] = shifted - (SHIFTER + 1023.0);
        scales[i] = f64x4::from_bits(shifted.to_bits() << 52);
    }
    let mut exps = exp_rest(x, n);
    for i in 0..4 {
        let exp = exps[i].mul_add(scales[i], scales[i]);
        exps[i] = x[i].simd_ge(floor).select(exp, splat(simd, 0.0));
    }
    exps
}

/// `e^x` for `x ≤ 0`, as mantissas in `[1, 3)` and whole powers of two, which are −∞ for −∞.
#[inline(always)]
pub(crate) fn split_exp<S: Simd>(simd: S, x: Four<S>) -> (Four<S>, Four<S>) {
    let mut n = x;
    for i in 0..4 {
        n[i] = (x[i] * LOG2_E).round_ties_even();
    }
    let mut mantissas = exp_rest(x, n);
    for i in 0..4 {
        // Past 1e15, x has no digits left for the mantissa.
        let rest = x[i].simd_gt(-1e15).select(mantissas[i], splat(simd, 0.0));
        mantissas[i] = rest.mul_add(2.0, 2.0);
        n[i] -= 1.0;
    }
    (mantissas, n)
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
pub(crate) fn ln<S: Simd>(simd: S, x: Four<S>) -> Four<S> {
    let (mut s, mut exponents, mut sums) = (x, x, [splat(simd, 2.0 / 19.0); 4]);
    for i in 0..4 {
        let (mantissa, exponent) = split_mantissa(simd, x[i]);
        let large = mantissa.simd_gt(SQRT_2);
        let mantissa = large.select(mantissa * 0.5, mantissa);
        exponents[i] = large.select(exponent + 1.0, exponent);
        s[i] = (mantissa - 1.0) / (mantissa + 1.0);
    }
    // ln m = 2 atanh s, whose series converges fast for |s| < 0.18.
    for odd in [17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        for i in 0..4 {
            sums[i] = sums[i].mul_add(s[i] * s[i], 2.0 / odd);
        }
    }
    for i in 0..4 {
        sums[i] = exponents[i].mul_add(LN_2, sums[i] * s[i]);
    }
    sums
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
            close(exp_above(simd, [splat(simd, x); 4], -700.0)[0][0], x.exp());
            let (mantissas, exponents) = split_exp(simd, [splat(simd, x); 4]);
            close(mantissas[0][0] * pow2(simd, exponents[0])[0], x.exp());
            close(ln(simd, [splat(simd, 1.0 - x); 4])[0][0], (1.0 - x).ln());
        }
        let nothing = [splat(simd, f64::NEG_INFINITY); 4];
        assert_eq!(exp_above(simd, nothing, -700.0)[0][0], 0.0);
        assert_eq!(pow2(simd, split_exp(simd, nothing).1[0])[0], 0.0);
    }

    #[test]
    fn agrees_with_the_scalar_functions() {
        dispatch!(Level::new(), simd => check(simd));
        dispatch!(Level::baseline(), simd => check(simd));
    }
}
