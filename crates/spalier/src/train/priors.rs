//! Conjugate priors, stated as imaginary observations.

use ndarray::Array2;

use crate::simd::reduce;
use crate::{Error, Frozen, Result, check, memory};

/// One number for every entry of a parameter, or one each in row-major order.
#[derive(Debug, Clone, PartialEq)]
pub enum Pseudo {
    /// The same for every entry.
    Same(f64),
    /// One per entry.
    Each(Vec<f64>),
}

impl Default for Pseudo {
    fn default() -> Self {
        Self::Same(0.0)
    }
}

impl From<f64> for Pseudo {
    fn from(value: f64) -> Self {
        Self::Same(value)
    }
}

impl From<Vec<f64>> for Pseudo {
    fn from(values: Vec<f64>) -> Self {
        Self::Each(values)
    }
}

impl Pseudo {
    /// The number for one entry; 0 past the end.
    #[inline]
    pub fn at(&self, entry: usize) -> f64 {
        match self {
            Self::Same(value) => *value,
            Self::Each(values) => values.get(entry).copied().unwrap_or(0.0),
        }
    }

    pub(crate) fn is_zero(&self) -> bool {
        *self == Self::Same(0.0)
    }

    /// Checks that this fits a parameter of `entries` entries, and is nowhere below `least`.
    pub(crate) fn check(&self, name: &str, entries: usize, least: f64) -> Result<()> {
        let values = match self {
            Self::Same(value) => std::slice::from_ref(value),
            Self::Each(values) if values.len() == entries => values,
            Self::Each(values) => {
                let found = values.len();
                let problem =
                    format!("the prior on {name} has {found} entries, not 1 or {entries}");
                return Err(Error::Shape(problem));
            }
        };
        match values.iter().find(|value| !(least..=f64::MAX).contains(value)) {
            Some(value) => Err(Error::Option(format!("the prior on {name} cannot be {value}"))),
            None => Ok(()),
        }
    }

    /// Checks pseudocounts. They go down to −1, as a Dirichlet's parameters go down to 0.
    pub(crate) fn check_counts(&self, name: &str, entries: usize) -> Result<()> {
        self.check(name, entries, -1.0)
    }
}

/// Conjugate priors, as observations that are added to the real ones. The default adds none, which
/// gives maximum likelihood. A family ignores the fields that are not its own.
///
/// A probability that is zero stays zero, whatever its pseudocount.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Priors {
    /// Pseudocounts of first states (K).
    pub start: Pseudo,
    /// Pseudocounts of transitions (K×K). A single number also applies to stopping.
    pub transitions: Pseudo,
    /// Pseudocounts of categorical symbols or multinomial categories (K×M).
    pub probs: Pseudo,
    /// Pseudocounts of mixture components (K×M).
    pub weights: Pseudo,
    /// Poisson events (K×D) seen in `rate_exposure` steps.
    pub rate_counts: Pseudo,
    /// The steps (K×D) in which `rate_counts` were seen.
    pub rate_exposure: Pseudo,
    /// What Gaussian means are pulled towards, shaped like them.
    pub means: Pseudo,
    /// How many observations `means` is worth, per Gaussian.
    pub means_weight: Pseudo,
    /// Added to each Gaussian's sum of squared deviations, shaped like the covariances. A single
    /// number goes on the diagonal. Gaussians that are tied take the entries of their first.
    pub scatter: Pseudo,
    /// How many observations `scatter` is worth, per Gaussian.
    pub scatter_weight: Pseudo,
    /// The least variance of each column (D), which Gaussians keep in every direction. Baum-Welch
    /// does not leap under a floor, and the searches refuse one.
    pub variance_floor: Pseudo,
}

impl Priors {
    /// Adds `count` to every count of starts, transitions, symbols and components.
    pub fn pseudocounts(count: f64) -> Self {
        Self {
            start: count.into(),
            transitions: count.into(),
            probs: count.into(),
            weights: count.into(),
            ..Self::default()
        }
    }
}

/// Turns `counts` into the distribution that follows `old`. Zeros stay zero, and without any counts
/// nothing changes. The `held` entries, in order, stay too, and the others share what they leave.
pub(crate) fn reestimate(counts: &mut [f64], old: &[f64], held: &[usize]) {
    for (count, &p) in counts.iter_mut().zip(old) {
        *count = if p > 0.0 && *count > 0.0 { *count } else { 0.0 };
    }
    held.iter().for_each(|&entry| counts[entry] = 0.0);
    let total = reduce(counts, 0.0, |sum, count| sum + count);
    if !(total > 0.0 && total.is_finite()) {
        return counts.copy_from_slice(old);
    }
    // Not 1 minus the held entries, which cancels if they leave little.
    let free = old.iter().enumerate().filter(|(entry, _)| held.binary_search(entry).is_err());
    let room = if held.is_empty() { 1.0 } else { free.map(|(_, p)| p).sum::<f64>().min(1.0) };
    counts.iter_mut().for_each(|count| *count = *count / total * room);
    held.iter().for_each(|&entry| counts[entry] = old[entry]);
}

/// [`reestimate`] for each row, from `count(row, column)` and pseudocounts.
pub(crate) fn reestimate_rows(
    name: &'static str,
    old: &Array2<f64>,
    prior: &Pseudo,
    frozen: &Frozen,
    count: impl Fn(usize, usize) -> f64,
) -> Result<Array2<f64>> {
    prior.check_counts(name, old.len())?;
    if frozen.contains(name) {
        return Ok(old.clone());
    }
    let mut probs = memory::room(old.len());
    for (row, old) in check::rows_of(old).enumerate() {
        let first = probs.len();
        probs.extend((0..old.len()).map(|column| count(row, column) + prior.at(first + column)));
        let held: Vec<_> = frozen.parts_among(name, first..probs.len()).collect();
        reestimate(&mut probs[first..], old, &held);
    }
    Ok(Array2::from_shape_vec(old.dim(), probs).expect("the shape is the old one"))
}

/// The log-density, up to a constant, of the prior that adds these pseudocounts.
pub(crate) fn dirichlet_log_density(prior: &Pseudo, probs: &[f64]) -> f64 {
    if prior.is_zero() {
        return 0.0;
    }
    let positive = probs.iter().enumerate().filter(|&(_, &p)| p > 0.0);
    positive.map(|(entry, p)| prior.at(entry) * p.ln()).sum()
}
