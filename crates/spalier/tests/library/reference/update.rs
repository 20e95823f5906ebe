//! One step of expectation-maximisation.
//!
//! A parameter that rests on next to no weight comes out as NaN: any valid value is right there.

use spalier::ndarray::{Array1, Array2, ArrayView1, Axis, concatenate, s};
use spalier::{Covariance, Frozen, Priors, Pseudo};

use super::emission::observed;
use super::normal::{Normal, outer};
use super::{Family, Reference, Trellis};

fn ratio(total: f64, weight: f64) -> f64 {
    if weight < 1e-6 { f64::NAN } else { total / weight }
}

fn pseudocounts(prior: &Pseudo, (rows, columns): (usize, usize)) -> Array2<f64> {
    Array2::from_shape_fn((rows, columns), |(row, column)| prior.at(row * columns + column))
}

/// Counts as distributions, with the zeros of `old`.
fn normalised(old: &Array2<f64>, counts: Array2<f64>) -> Array2<f64> {
    let mut new = counts * old.mapv(|p| f64::from(p > 0.0));
    for mut row in new.rows_mut() {
        let total = row.sum();
        row.mapv_inplace(|count| ratio(count, total));
    }
    new
}

impl Reference {
    pub fn parameters(&self) -> Vec<(&'static str, Vec<f64>)> {
        let flat = |matrix: &Array2<f64>| matrix.iter().copied().collect();
        let mut all =
            vec![("start", self.start.to_vec()), ("transitions", flat(&self.transitions))];
        all.extend(self.end.iter().map(|end| ("end", end.to_vec())));
        match &self.family {
            Family::Categorical(probs) | Family::Multinomial(probs) => {
                all.push(("probs", flat(probs)))
            }
            Family::Poisson(rates) => all.push(("rates", flat(rates))),
            Family::Mixture { weights, normals, .. } => all.extend([
                ("weights", flat(weights)),
                ("means", normals.iter().flat_map(|normal| normal.mean.to_vec()).collect()),
                (
                    "covariances",
                    normals.iter().flat_map(|normal| flat(&normal.covariance)).collect(),
                ),
            ]),
        }
        all
    }

    pub fn updated(
        &self,
        rows: &[Vec<f64>],
        trellises: &[Trellis],
        priors: &Priors,
        frozen: &Frozen,
    ) -> Self {
        let (states, mut new) = (self.states(), self.clone());
        let mut starts = pseudocounts(&priors.start, (1, states));
        let mut moves = pseudocounts(&priors.transitions, (states, states));
        let stop = if let Pseudo::Same(count) = priors.transitions { count } else { 0.0 };
        let mut stops = Array1::from_elem(states, stop);
        let mut posteriors = Array2::zeros((0, states));
        for trellis in trellises {
            let own = trellis.posteriors();
            starts += &own.row(0);
            moves += &trellis.transition_counts();
            stops += &own.row(own.nrows() - 1);
            posteriors.append(Axis(0), own.view()).unwrap();
        }
        if !frozen.contains("start") {
            new.start =
                normalised(&self.start.clone().insert_axis(Axis(0)), starts).remove_axis(Axis(0));
        }
        if !frozen.contains("transitions") {
            // Stopping is one more destination.
            let end = self.end.clone().unwrap_or(Array1::zeros(states));
            let old = concatenate![Axis(1), self.transitions, end.insert_axis(Axis(1))];
            let all = normalised(&old, concatenate![Axis(1), moves, stops.insert_axis(Axis(1))]);
            new.transitions = all.slice(s![.., ..states]).to_owned();
            new.end = self.end.as_ref().map(|_| all.column(states).to_owned());
        }
        if !frozen.contains("emission") {
            let steps = rows.iter().zip(posteriors.rows());
            let steps: Vec<_> = steps.filter(|(row, _)| observed(row).count() > 0).collect();
            new.family = self.family.updated(&steps, priors, frozen);
        }
        new
    }
}

/// An observation that is not wholly missing, and the posterior of each state there.
type Step<'a> = (&'a Vec<f64>, ArrayView1<'a, f64>);

/// For each state and column, the posterior-weighted sum of `value(state, column, row)`.
fn expected(
    steps: &[Step<'_>],
    shape: (usize, usize),
    value: impl Fn(usize, usize, &[f64]) -> f64,
) -> Array2<f64> {
    Array2::from_shape_fn(shape, |(state, column)| {
        let weighted = steps.iter().filter(|step| step.1[state] > 0.0);
        weighted.map(|(row, posterior)| posterior[state] * value(state, column, row)).sum()
    })
}

impl Family {
    fn updated(&self, steps: &[Step<'_>], priors: &Priors, frozen: &Frozen) -> Self {
        let reestimated =
            |old: &Array2<f64>, prior, count: &dyn Fn(usize, usize, &[f64]) -> f64| {
                normalised(old, expected(steps, old.dim(), count) + pseudocounts(prior, old.dim()))
            };
        match self {
            Self::Categorical(_) | Self::Multinomial(_) if frozen.contains("probs") => self.clone(),
            Self::Poisson(_) if frozen.contains("rates") => self.clone(),
            Self::Categorical(old) => {
                let count = |_, symbol, row: &[f64]| f64::from(row[0] == symbol as f64);
                Self::Categorical(reestimated(old, &priors.probs, &count))
            }
            Self::Multinomial(old) => {
                let count = |state, column: usize, row: &[f64]| {
                    let trials: f64 = observed(row).map(|(_, n)| n).sum();
                    let share: f64 = observed(row).map(|(d, _)| old[[state, d]]).sum();
                    match row[column] {
                        n if !n.is_nan() => n,
                        _ if trials == 0.0 => 0.0,
                        _ => trials * old[[state, column]] / share,
                    }
                };
                Self::Multinomial(reestimated(old, &priors.probs, &count))
            }
            Self::Poisson(old) => {
                let events = expected(steps, old.dim(), |_, d, row| row[d].max(0.0));
                let exposure = expected(steps, old.dim(), |_, d, row| f64::from(!row[d].is_nan()));
                let events = events + pseudocounts(&priors.rate_counts, old.dim());
                let exposure = exposure + pseudocounts(&priors.rate_exposure, old.dim());
                let rate = |at| {
                    if old[at] > 0.0 { ratio(events[at], exposure[at]) } else { 0.0 }
                };
                Self::Poisson(Array2::from_shape_fn(old.dim(), rate))
            }
            &Self::Mixture { kind, ref weights, ref normals, sharing } => {
                let share = |state: usize, component: usize, row: &[f64]| {
                    let own = normals[state * weights.ncols() + component].given(row).0;
                    (weights[[state, component]].ln() + own - self.log_density(state, row)).exp()
                };
                let fit = |(((state, component), _), old): (_, &Normal)| {
                    let weighted = |(row, posterior): &Step<'_>| {
                        (posterior[state] * share(state, component, row), old.given(row).1)
                    };
                    Fitted::new(old, &Vec::from_iter(steps.iter().map(weighted)), priors, frozen)
                };
                let fits: Vec<Fitted> = weights.indexed_iter().zip(normals).map(fit).collect();
                let mut normals = normals.clone();
                for (normals, fits) in normals.chunks_mut(sharing).zip(fits.chunks(sharing)) {
                    for (normal, fit) in normals.iter_mut().zip(fits) {
                        normal.mean = fit.mean.mapv(|mean| mean * ratio(fit.support, fit.support));
                        if !frozen.contains("covariances") {
                            normal.covariance = covariance(kind, fits, priors);
                        }
                    }
                }
                let weights = match frozen.contains("weights") {
                    true => weights.clone(),
                    false => reestimated(weights, &priors.weights, &share),
                };
                Self::Mixture { kind, weights, normals, sharing }
            }
        }
    }
}

/// A Gaussian's new mean, and the scatter about it. Priors are single numbers here.
struct Fitted {
    weight: f64,
    /// The weight behind the mean.
    support: f64,
    mean: Array1<f64>,
    scatter: Array2<f64>,
}

impl Fitted {
    /// `points` are weights, and the distributions of whole vectors given their observed parts.
    fn new(old: &Normal, points: &[(f64, Normal)], priors: &Priors, frozen: &Frozen) -> Self {
        let (pull, target) = (priors.means_weight.at(0), priors.means.at(0));
        let weight: f64 = points.iter().map(|point| point.0).sum();
        let (mut mean, mut support) = (old.mean.clone(), 1.0);
        if !frozen.contains("means") {
            support = weight + pull;
            mean.fill(pull * target);
            points.iter().for_each(|(weight, point)| mean.scaled_add(*weight, &point.mean));
            mean /= support.max(f64::MIN_POSITIVE);
        }
        let mut scatter = outer(&(&mean - target)) * pull;
        for (weight, point) in points {
            scatter.scaled_add(*weight, &(outer(&(&point.mean - &mean)) + &point.covariance));
        }
        Self { weight, support, mean, scatter }
    }
}

fn covariance(kind: Covariance, sharing: &[Fitted], priors: &Priors) -> Array2<f64> {
    let identity = Array2::<f64>::eye(sharing[0].mean.len());
    let scatter =
        sharing.iter().fold(&identity * priors.scatter.at(0), |sum, fit| sum + &fit.scatter);
    let weight = sharing.iter().map(|fit| fit.weight).sum::<f64>() + priors.scatter_weight.at(0);
    let full = scatter.mapv(|entry| ratio(entry, weight));
    match kind {
        Covariance::Full | Covariance::Tied => full,
        Covariance::Diagonal => full * identity,
        Covariance::Spherical => identity * full.diag().mean().unwrap(),
    }
}
