//! A model's parameters as a point in space, in which training can leap.
//!
//! Probabilities and rates enter by their square roots, which makes a parameter on its way to zero
//! as easy to follow as any other. Means and covariances enter as they are, so that a leap keeps
//! the kind of covariance. Each coordinate has a *scale*: one over the standard error that it would
//! have if the path were known. Distances in these scales do not depend on the data's units.

use std::sync::Arc;

use ndarray::{Array, Array1, Array2, ArrayD, ArrayView, ArrayView2, ArrayViewD, Dimension, Zip};

use crate::{
    Categorical, Chain, Emission, Gaussian, GaussianMixture, Hmm, Multinomial, Poisson, Statistics,
};

/// A leap keeps at least this share of each square root, because zero would be for ever.
const LEAST_ROOT_SHARE: f64 = 0.3;
/// A leap keeps at least this share of each variance.
const LEAST_VARIANCE_SHARE: f64 = 0.5;

/// The start, then each state's arcs and end, then the emission.
pub(super) struct Chart {
    /// The targets of each state at the outset. Training may take some of these arcs to zero.
    targets: Vec<Vec<usize>>,
}

/// An emission's parameters.
#[derive(Default)]
struct Parameters<'a> {
    /// One row per state, of probabilities or rates.
    positive: Option<ArrayView2<'a, f64>>,
    /// Means and covariances.
    normals: Option<(ArrayViewD<'a, f64>, ArrayViewD<'a, f64>)>,
}

impl<'a> Parameters<'a> {
    fn of(emission: &'a dyn Emission) -> Option<Self> {
        let positive = |rows| Self { positive: Some(rows), ..Self::default() };
        if let Some(gaussian) = emission.downcast_ref::<Gaussian>() {
            let normals = Some((gaussian.means().into_dyn(), gaussian.covariances()));
            Some(Self { normals, ..Self::default() })
        } else if let Some(mixture) = emission.downcast_ref::<GaussianMixture>() {
            let normals = Some((mixture.means().into_dyn(), mixture.covariances()));
            Some(Self { normals, ..positive(mixture.weights()) })
        } else if emission.order() > 0 {
            None
        } else {
            let rows = emission.downcast_ref().map(Categorical::probs);
            let rows = rows.or(emission.downcast_ref().map(Multinomial::probs));
            rows.or(emission.downcast_ref().map(Poisson::rates)).map(positive)
        }
    }
}

impl Chart {
    /// `None` for a family of the user's own, and for symbols with contexts.
    pub fn new(model: &Hmm) -> Option<Self> {
        Parameters::of(model.emission())?;
        let targets = |from| model.chain().arcs_from(from).map(|(to, _)| to).collect();
        Some(Self { targets: (0..model.states()).map(targets).collect() })
    }

    fn row<'a>(&'a self, chain: &'a Chain, from: usize) -> impl Iterator<Item = f64> + 'a {
        let arcs = self.targets[from].iter().map(move |&to| chain.transition(from, to));
        arcs.chain(chain.end().map(|end| end[from]))
    }

    pub fn coordinates(&self, model: &Hmm) -> Option<Array1<f64>> {
        let (chain, emission) = (model.chain(), Parameters::of(model.emission())?);
        let mut point = chain.start().to_vec();
        (0..model.states()).for_each(|from| point.extend(self.row(chain, from)));
        emission.positive.into_iter().for_each(|rows| point.extend(rows));
        point.iter_mut().for_each(|value| *value = value.sqrt());
        if let Some((means, covariances)) = emission.normals {
            point.extend(means.iter().chain(&covariances));
        }
        Some(point.into())
    }

    pub fn scales(&self, model: &Hmm, statistics: &Statistics) -> Option<Array1<f64>> {
        let (emission, visits) = (Parameters::of(model.emission())?, statistics.occupancy(model));
        let roots = |count: f64, entries| std::iter::repeat_n(2.0 * count.sqrt(), entries);
        let mut scales: Vec<f64> = roots(statistics.starts.iter().sum(), model.states()).collect();
        for (targets, &count) in self.targets.iter().zip(&visits) {
            scales.extend(roots(count, targets.len() + usize::from(model.chain().end().is_some())));
        }
        let visits = if model.emits_on_transitions() { statistics.arcs.clone() } else { visits };
        let multinomial = model.emission().downcast_ref::<Multinomial>();
        if let Some(rows) = emission.positive {
            for (state, &count) in visits.iter().enumerate() {
                let draws = multinomial.map(|m| m.trials_seen(&statistics.emission, state));
                scales.extend(roots(draws.unwrap_or(count), rows.ncols()));
            }
        }
        if let Some((means, covariances)) = emission.normals {
            let counts: Vec<f64> = match emission.positive {
                Some(weights) => weights.indexed_iter().map(|((k, _), w)| visits[k] * w).collect(),
                None => visits,
            };
            let width = means.len() / counts.len();
            let variances = variances(&covariances, means.len(), width);
            let deviations: Vec<f64> = variances.map(f64::sqrt).collect();
            let normals = || counts.iter().zip(deviations.chunks_exact(width));
            for (count, deviations) in normals() {
                scales.extend(deviations.iter().map(|deviation| count.sqrt() / deviation));
            }
            for (count, deviations) in normals() {
                for (row, own) in deviations.iter().enumerate() {
                    let is_diagonal = covariances.len() == means.len();
                    let others = if is_diagonal { &deviations[row..=row] } else { deviations };
                    scales.extend(others.iter().map(|other| (0.5 * count).sqrt() / own / other));
                }
            }
        }
        Some(scales.into())
    }

    /// `model`, moved by `offsets`, if that is a model. What is zero or does not move keeps its bits.
    pub fn moved(&self, model: &Hmm, offsets: &Array1<f64>) -> Option<Hmm> {
        let (old, mut offsets) = (model.chain(), Offsets(offsets.as_slice()?));
        let (mut start, mut arcs, mut end) = (old.start().to_vec(), Vec::new(), Vec::new());
        offsets.distribution(&mut start);
        for (from, targets) in self.targets.iter().enumerate() {
            let mut row: Vec<f64> = self.row(old, from).collect();
            offsets.distribution(&mut row);
            arcs.extend(targets.iter().zip(&row).map(|(&to, &p)| (from, to, p)));
            end.extend(row.get(targets.len()));
        }
        let chain = Chain::from_arcs(start, arcs, old.end().map(|_| end)).ok()?;
        model.with_parameters(chain, offsets.emission(model.emission())?).ok()
    }
}

/// The `count` variances among covariances that are stored whole or by their diagonals.
fn variances<'a>(
    covariances: &'a ArrayViewD<'_, f64>,
    count: usize,
    width: usize,
) -> impl Iterator<Item = f64> + 'a {
    let stored = covariances.as_slice().expect("stored in row-major order");
    let is_whole = stored.len() > count;
    (0..count)
        .map(move |index| stored[if is_whole { index * width + index % width } else { index }])
}

/// The offsets that are still to be applied.
struct Offsets<'a>(&'a [f64]);

impl<'a> Offsets<'a> {
    fn take(&mut self, count: usize) -> &'a [f64] {
        self.0.split_off(..count).expect("there is an offset for each coordinate")
    }

    /// Returns the entries that moved, and their sum before.
    fn positive<'v>(&mut self, values: &'v mut [f64]) -> (Vec<&'v mut f64>, f64) {
        let (mut moved, mut before) = (Vec::new(), 0.0);
        let offsets = self.take(values.len());
        for (value, &offset) in values.iter_mut().zip(offsets) {
            if offset != 0.0 && value.is_normal() {
                before += *value;
                *value = (value.sqrt() + offset).max(LEAST_ROOT_SHARE * value.sqrt()).powi(2);
                moved.push(value);
            }
        }
        (moved, before)
    }

    /// The entries that move keep their sum, because the others may be frozen.
    fn distribution(&mut self, probs: &mut [f64]) {
        let (moved, before) = self.positive(probs);
        let after: f64 = moved.iter().map(|p| **p).sum();
        moved.into_iter().for_each(|p| *p = *p / after * before.min(1.0));
    }

    fn distributions(&mut self, rows: ArrayView2<'_, f64>) -> Option<Array2<f64>> {
        let mut moved = rows.to_owned();
        moved.as_slice_mut()?.chunks_mut(rows.ncols()).for_each(|row| self.distribution(row));
        Some(moved)
    }

    fn shifted<D: Dimension>(&mut self, values: ArrayView<'_, f64, D>) -> Option<Array<f64, D>> {
        let offsets = ArrayView::from_shape(values.raw_dim(), self.take(values.len())).ok()?;
        Some(Zip::from(values).and(offsets).map_collect(|value, offset| value + offset))
    }

    /// Refuses to shrink a variance by much: the likelihood would reward a leap towards collapse.
    fn covariances(&mut self, old: ArrayViewD<'_, f64>, means: &[usize]) -> Option<ArrayD<f64>> {
        let (new, count, width) =
            (self.shifted(old.view())?, means.iter().product(), *means.last()?);
        let is_gentle = variances(&new.view(), count, width)
            .zip(variances(&old, count, width))
            .all(|(new, old)| new >= LEAST_VARIANCE_SHARE * old);
        is_gentle.then_some(new)
    }

    fn emission(mut self, old: &dyn Emission) -> Option<Arc<dyn Emission>> {
        Some(if let Some(old) = old.downcast_ref::<Categorical>() {
            Arc::new(old.with_probs(self.distributions(old.probs())?))
        } else if let Some(old) = old.downcast_ref::<Multinomial>() {
            let new = Multinomial::new(self.distributions(old.probs())?).ok()?;
            Arc::new(old.trials().into_iter().fold(new, Multinomial::with_trials))
        } else if let Some(old) = old.downcast_ref::<Poisson>() {
            let mut rates = old.rates().to_owned();
            self.positive(rates.as_slice_mut()?);
            Arc::new(Poisson::new(rates).ok()?)
        } else if let Some(old) = old.downcast_ref::<Gaussian>() {
            let means = self.shifted(old.means())?;
            let covariances = self.covariances(old.covariances(), means.shape())?;
            Arc::new(Gaussian::with_covariance(old.covariance(), means, covariances).ok()?)
        } else {
            let old = old.downcast_ref::<GaussianMixture>()?;
            let (weights, means) = (self.distributions(old.weights())?, self.shifted(old.means())?);
            let covariances = self.covariances(old.covariances(), means.shape())?;
            let kind = old.covariance();
            Arc::new(GaussianMixture::with_covariance(kind, weights, means, covariances).ok()?)
        })
    }
}
