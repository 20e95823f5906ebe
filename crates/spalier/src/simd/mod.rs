//! Vectors of four `f64`, and the buffers that hold them.
//!
//! Everything generic over [`Simd`] must be inlined into a function marked `#[simd]`, or it is
//! compiled without the vector instructions.

mod math;
mod tiles;

use std::ops::{Deref, DerefMut};

pub(crate) use fearless_simd::{Level, f64x2, f64x4, prelude::*};
pub(crate) use fearless_simd_macros::simd;
pub(crate) use math::{exp_above, ln, pow2, split_exp, split_mantissa, two_to};
pub(crate) use tiles::*;

/// Evaluates `$body` with `$simd` bound to the instructions of `$level`.
///
/// With four numbers to a vector, AVX-512 would add nothing to AVX2, nor SSE4.2 to SSE2, so the
/// kernels are not compiled for them.
#[cfg(target_arch = "x86_64")]
macro_rules! dispatch {
    ($level:expr, $simd:ident => $body:expr) => {
        match ($level.as_avx2(), $level.as_sse2().expect("every x86-64 has SSE2")) {
            (Some($simd), _) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
            (None, $simd) => fearless_simd::Simd::vectorize(
                $simd,
                #[inline(always)]
                || $body,
            ),
        }
    };
}
#[cfg(target_arch = "x86_64")]
pub(crate) use dispatch;
#[cfg(not(target_arch = "x86_64"))]
pub(crate) use fearless_simd::dispatch;

/// Four numbers in memory, as one vector loads them.
pub(crate) type Quad = [f64; 4];

/// Four vectors. A long chain of operations runs at full speed only if four take turns.
pub(crate) type Four<S> = [f64x4<S>; 4];

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, quad: &Quad) -> f64x4<S> {
    f64x4::load_array_ref(simd, quad)
}

#[inline(always)]
pub(crate) fn splat<S: Simd>(simd: S, value: f64) -> f64x4<S> {
    f64x4::splat(simd, value)
}

#[inline(always)]
pub(crate) fn swap_neighbours<S: Simd>(x: f64x4<S>) -> f64x4<S> {
    x.slide_within_blocks::<1>(x)
}

#[inline(always)]
pub(crate) fn swap_halves<S: Simd>(x: f64x4<S>) -> f64x4<S> {
    let (low, high) = x.split();
    high.combine(low)
}

/// Loads four quads, transposed.
#[inline(always)]
pub(crate) fn transpose<S: Simd>(simd: S, [a, b, c, d]: [&Quad; 4]) -> [f64x4<S>; 4] {
    let mut columns = [splat(simd, 0.0); 4];
    for half in 0..2 {
        let pair = |row: &Quad| f64x2::from_slice(simd, &row[2 * half..2 * half + 2]);
        let (ac, bd) = (pair(a).combine(pair(c)), pair(b).combine(pair(d)));
        columns[2 * half] = load(simd, &[ac[0], bd[0], ac[2], bd[2]]);
        columns[2 * half + 1] = load(simd, &[ac[1], bd[1], ac[3], bd[3]]);
    }
    columns
}

/// The largest of a row's numbers, none of which is NaN.
#[inline(always)]
pub(crate) fn row_max<S: Simd>(simd: S, row: &[Quad]) -> f64 {
    let mut top = load(simd, &row[0]);
    for quad in &row[1..] {
        top = top.max(load(simd, quad));
    }
    top.reduce_max()
}

/// Joins `values` in eight interleaved strands, so that no step waits for the one before.
#[inline]
pub(crate) fn reduce(values: &[f64], neutral: f64, join: impl Fn(f64, f64) -> f64) -> f64 {
    let (eights, rest) = values.as_chunks::<8>();
    let strands = eights.iter().copied().reduce(|a, b| std::array::from_fn(|i| join(a[i], b[i])));
    strands.iter().flatten().chain(rest).copied().fold(neutral, join)
}

/// A buffer that starts on a cache line, so that no vector straddles two.
#[derive(Debug, Default)]
pub(crate) struct Quads {
    storage: Vec<f64>,
    offset: usize,
    len: usize,
}

impl Quads {
    pub fn filled(len: usize, value: f64) -> Self {
        let mut quads = Self::default();
        quads.reset(len);
        if value != 0.0 {
            quads.fill([value; 4]);
        }
        quads
    }

    /// Sets the length. The contents are whatever they were, or zero.
    pub fn reset(&mut self, len: usize) {
        const LINE: usize = 8;
        if self.storage.len() < 4 * len + LINE {
            self.storage = Vec::new(); // Free first, to keep the peak low.
            self.storage = crate::memory::zeros(4 * len + LINE);
            self.offset = self.storage.as_ptr().align_offset(8 * LINE).min(LINE);
        }
        self.len = len;
    }

    /// The memory, and where in it the first quad lies.
    pub fn into_storage(self) -> (Vec<f64>, usize) {
        (self.storage, self.offset)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(self.storage.as_slice())
    }
}

impl Deref for Quads {
    type Target = [Quad];

    #[inline(always)]
    fn deref(&self) -> &[Quad] {
        self.storage[self.offset..][..4 * self.len].as_chunks().0
    }
}

impl DerefMut for Quads {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Quad] {
        self.storage[self.offset..][..4 * self.len].as_chunks_mut().0
    }
}
