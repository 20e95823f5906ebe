//! The three ways to hold a row of state weights, and what is done to a row once per sequence.

use std::f64::consts::LN_2;

use crate::simd::{Quad, two_to};

/// What scaled rows are brought back to. Well above 1, to leave more room below.
pub(super) const UNIT: f64 = two_to(256);
/// Scaled arithmetic drops probabilities and relative densities below this.
pub(super) const DROPPED: f64 = two_to(-660);
/// While a scaled weight is above this, all that was dropped is under 2⁻⁶⁰ of it.
pub(super) const TRUSTED: f64 = UNIT * two_to(-600);
/// An opening with no weight below this cannot underflow in its first step.
pub(super) const SAFE_OPENING: f64 = two_to(-300);

/// A row that passes from one block to the next: [`Arithmetic::Wide`] or [`Arithmetic::Best`], with
/// a largest entry of 1.
pub(super) type Vector = Vec<Quad>;

/// Rows are padded to whole quads with weights of zero.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Arithmetic {
    /// Sums of products in plain `f64`, rescaled now and then. Fast, but it must be guarded.
    Scaled,
    /// Sums of products with an exponent per entry: a row is its mantissas, then its exponents.
    Wide,
    /// Maxima of sums of logarithms, for Viterbi.
    Best,
}

/// `mantissa · 2^exponent`, with a mantissa of at least 1. Zero has the exponent −∞.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wide {
    pub(super) mantissa: f64,
    pub(super) exponent: f64,
}

impl Wide {
    const ZERO: Self = Self { mantissa: 1.0, exponent: f64::NEG_INFINITY };

    #[inline]
    pub fn new(value: f64) -> Self {
        if value.is_normal() {
            let exponent = (value.to_bits() >> 52) as i32 - 1023;
            let mantissa = f64::from_bits(value.to_bits() & ((1 << 52) - 1) | 1.0_f64.to_bits());
            Self { mantissa, exponent: exponent.into() }
        } else if value == 0.0 {
            Self::ZERO
        } else {
            let raised = Self::new(value * two_to(64));
            Self { exponent: raised.exponent - 64.0, ..raised }
        }
    }

    /// One entry of a wide row.
    #[inline]
    pub fn at(row: &[Quad], state: usize) -> Self {
        let (mantissas, exponents) = row.as_flattened().split_at(2 * row.len());
        Self { mantissa: mantissas[state], exponent: exponents[state] }
    }

    #[inline]
    pub(super) fn store(self, row: &mut [Quad], state: usize) {
        let (mantissas, exponents) = {
            let half = 2 * row.len();
            row.as_flattened_mut().split_at_mut(half)
        };
        (mantissas[state], exponents[state]) = (self.mantissa, self.exponent);
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.exponent == f64::NEG_INFINITY
    }

    #[inline]
    pub fn times(self, other: Self) -> Self {
        Self { mantissa: self.mantissa * other.mantissa, exponent: self.exponent + other.exponent }
    }

    /// `self / other` as a plain number; 0 if either is zero or the ratio is out of range below.
    #[inline]
    pub fn over(self, other: Self) -> f64 {
        let exponent = self.exponent - other.exponent;
        if other.is_zero() || exponent < -1022.0 {
            return 0.0;
        }
        self.mantissa / other.mantissa * two_to(exponent.min(1023.0) as i32)
    }

    #[inline]
    pub fn ln(self) -> f64 {
        self.mantissa.ln() + self.exponent * LN_2
    }

    /// The same number with a mantissa below 2.
    #[inline]
    fn reduced(self) -> Self {
        Self::new(self.mantissa).times(Self { mantissa: 1.0, ..self })
    }

    #[inline]
    fn sum(terms: impl Iterator<Item = Self> + Clone) -> Self {
        let exponent = terms.clone().fold(f64::NEG_INFINITY, |top, term| top.max(term.exponent));
        let unit = Self { mantissa: 1.0, exponent };
        Self { mantissa: terms.map(|term| term.over(unit)).sum(), exponent }
    }

    fn entries(row: &[Quad]) -> impl Iterator<Item = Self> + Clone + '_ {
        let (mantissas, exponents) = row.as_flattened().split_at(2 * row.len());
        mantissas.iter().zip(exponents).map(|(&mantissa, &exponent)| Self { mantissa, exponent })
    }
}

impl Arithmetic {
    /// The length of a row, where `quads` would hold one number per state.
    #[inline(always)]
    pub fn row_len(self, quads: usize) -> usize {
        if self == Self::Wide { 2 * quads } else { quads }
    }

    /// The arithmetic of this one's [`Vector`]s.
    pub fn exact(self) -> Self {
        if self == Self::Scaled { Self::Wide } else { self }
    }

    /// What one unit of rescaling adds to a logarithm.
    pub fn nats_per_scale(self) -> f64 {
        if self == Self::Best { 1.0 } else { LN_2 }
    }

    /// A probability's one or two numbers.
    #[inline(always)]
    pub fn encode(self, p: f64) -> (f64, f64) {
        match self {
            Self::Scaled => (if p < DROPPED { 0.0 } else { p }, 0.0),
            Self::Wide => (Wide::new(p).mantissa, Wide::new(p).exponent),
            Self::Best => (p.ln(), 0.0),
        }
    }

    /// Writes a probability into a row.
    #[inline(always)]
    pub fn set(self, row: &mut [Quad], state: usize, p: f64) {
        match self {
            Self::Wide => Wide::new(p).store(row, state),
            _ => row.as_flattened_mut()[state] = self.encode(p).0,
        }
    }

    /// A row of probabilities.
    pub fn row(self, quads: usize, probs: impl IntoIterator<Item = f64>) -> Vec<Quad> {
        let mut row = vec![[0.0; 4]; self.row_len(quads)];
        for (state, p) in
            probs.into_iter().chain(std::iter::repeat(0.0)).take(4 * quads).enumerate()
        {
            self.set(&mut row, state, p);
        }
        row
    }

    /// A vector as a row of this arithmetic, and its smallest weight that is not truly zero.
    pub fn row_from(self, vector: &Vector) -> (Vec<Quad>, f64) {
        if self != Self::Scaled {
            return (vector.clone(), 1.0);
        }
        let plain = |entry: Wide| entry.over(Wide::new(1.0));
        let smallest =
            Wide::entries(vector).filter(|entry| !entry.is_zero()).map(plain).fold(1.0, f64::min);
        (self.row(vector.len() / 2, Wide::entries(vector).map(plain)), smallest)
    }

    /// Prepares a run's or a sequence's first step: `opening` joins the step's weights, and the
    /// prior becomes neutral. Returns the scale that this introduces.
    #[inline]
    pub fn open(self, prior: &mut [Quad], weights: &mut [Quad], opening: &[Quad]) -> f64 {
        let products = match self {
            Self::Scaled => prior.len(),
            Self::Wide => prior.len() / 2,
            Self::Best => 0,
        };
        let one = if self == Self::Scaled { UNIT } else { 1.0 };
        for (index, ((prior, weight), opening)) in
            prior.iter_mut().zip(weights).zip(opening).enumerate()
        {
            (*prior, *weight) = if index < products {
                ([one; 4], std::array::from_fn(|i| weight[i] * opening[i]))
            } else {
                ([0.0; 4], std::array::from_fn(|i| weight[i] + opening[i]))
            };
        }
        if self == Self::Scaled { -256.0 } else { 0.0 }
    }

    /// The sum, or the maximum, of `row` weighted by `closing`, as a logarithm and a scale.
    /// `None` if scaled arithmetic cannot vouch for it.
    #[inline]
    pub fn total(self, row: &[Quad], closing: &[Quad]) -> Option<(f64, f64)> {
        let total = match self {
            Self::Scaled => Wide::new(Some(dot(row, closing)).filter(|&total| total >= TRUSTED)?),
            Self::Wide => Wide::sum(products(row, closing)),
            Self::Best => {
                let pairs = row.as_flattened().iter().zip(closing.as_flattened());
                return Some((pairs.map(|(a, b)| a + b).fold(f64::NEG_INFINITY, larger), 0.0));
            }
        };
        Some((total.mantissa.ln(), total.exponent))
    }

    /// Writes `row` weighted by `closing` as plain probabilities; zeros if nothing is left.
    #[inline]
    pub fn distribution(self, row: &[Quad], closing: &[Quad], out: &mut [Quad]) {
        if self == Self::Wide {
            let total = Wide::sum(products(row, closing));
            for (out, product) in out.as_flattened_mut().iter_mut().zip(products(row, closing)) {
                *out = product.over(total);
            }
        } else {
            let share = dot(row, closing).max(f64::MIN_POSITIVE).recip();
            for ((out, a), b) in out.iter_mut().zip(row).zip(closing) {
                *out = std::array::from_fn(|i| a[i] * b[i] * share);
            }
        }
    }

    /// A row divided by its largest entry, and that entry as a logarithm and a scale.
    pub fn vector(self, row: &[Quad]) -> (Vector, (f64, f64)) {
        if self == Self::Best {
            let top = row.as_flattened().iter().copied().fold(f64::NEG_INFINITY, larger);
            return (
                row.iter().map(|quad| quad.map(|x| x - top.max(f64::MIN))).collect(),
                (top, 0.0),
            );
        }
        let mut vector = match self {
            Self::Scaled => Self::Wide.row(row.len(), row.as_flattened().iter().copied()),
            _ => row.to_vec(),
        };
        let order = |entry: Wide| (entry.exponent, entry.mantissa);
        let top = Wide::entries(&vector)
            .map(Wide::reduced)
            .fold(Wide::ZERO, |a, b| if order(b) > order(a) { b } else { a });
        let inverse =
            Wide { mantissa: top.mantissa.recip(), exponent: -top.exponent.max(f64::MIN) };
        for state in 0..2 * vector.len() {
            Wide::at(&vector, state).times(inverse).reduced().store(&mut vector, state);
        }
        (vector, (top.mantissa.ln(), top.exponent))
    }

    /// Whether two vectors agree entry by entry, in relative terms and in their zeros.
    pub fn agree(self, a: &Vector, b: &Vector) -> bool {
        if self == Self::Best {
            // Scores reach some hundreds between rescalings, and are rounded at that size.
            let mut pairs = a.as_flattened().iter().zip(b.as_flattened());
            return pairs.all(|(a, b)| a == b || (a - b).abs() <= 1e-11 - 1e-14 * a.max(*b));
        }
        let mut pairs = Wide::entries(a).zip(Wide::entries(b));
        pairs.all(|(a, b)| a.is_zero() && b.is_zero() || (a.over(b) - 1.0).abs() <= SEAM_TOLERANCE)
    }
}

/// How far the two sides of a seam may differ: a little above what rounding alone does.
pub(super) const SEAM_TOLERANCE: f64 = 4e-13;

fn products<'a>(a: &'a [Quad], b: &'a [Quad]) -> impl Iterator<Item = Wide> + Clone + 'a {
    Wide::entries(a).zip(Wide::entries(b)).map(|(a, b)| a.times(b))
}

#[inline]
fn dot(a: &[Quad], b: &[Quad]) -> f64 {
    let [w, x, y, z] =
        a.iter().zip(b).fold([0.0; 4], |sum, (a, b)| std::array::from_fn(|i| sum[i] + a[i] * b[i]));
    (w + y) + (x + z)
}

/// `f64::max` without its care for NaN, which costs several instructions.
#[inline]
fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
