//! Straight lines through a model, one for each free parameter, and the objective's slope on them.
//!
//! Sums to 1, ties and kinds of covariance are all linear constraints, so a line keeps them.

use ndarray::{Array2, aview1};

use super::parameters::{Covariances, Parameters};
use super::space::{Part, Space};
use super::stationary::sensitivity;
use super::update::stop_count;
use super::{Priors, Pseudo, Statistics};
use crate::emission::cholesky;
use crate::{Hmm, Result};

/// A probability or rate below this is taken for zero.
const LEAST: f64 = 1e-100;

/// A short step that changes one free parameter.
pub(crate) struct Direction {
    /// `(table, entry, change)`.
    changes: Vec<(usize, usize, f64)>,
    /// The probability or rate that grows, if it is one.
    pub bounded: Option<f64>,
    /// A number that all directions within one covariance share.
    pub covariance: Option<usize>,
}

impl Direction {
    /// A step's length, in units of what a single observation tells.
    pub const STEP: f64 = 1e-4;

    pub fn moves_chain_of(&self, model: &Hmm) -> bool {
        self.changes.iter().any(|&(table, ..)| table <= model.states())
    }

    /// What the step gains, to first order, under [`Hmm::slopes`].
    pub fn gain(&self, Parameters(slopes): &Parameters) -> f64 {
        self.changes.iter().map(|&(table, entry, change)| change * slopes[table][entry]).sum()
    }

    /// `model`, after this many steps.
    pub fn followed(&self, model: &Hmm, steps: f64) -> Result<Hmm> {
        let mut parameters = Parameters::of(model);
        for &(table, entry, change) in &self.changes {
            parameters.0[table][entry] += steps * change;
        }
        parameters.into_model(model)
    }
}

type Changes = Vec<(usize, f64)>;

impl Space {
    pub fn directions(&self) -> Vec<Direction> {
        let direction = |table: usize, covariance, (own, bounded): (Changes, Option<f64>)| {
            let mut all = self.origin.clone();
            all.0.iter_mut().for_each(|table| table.fill(0.0));
            own.into_iter().for_each(|(entry, change)| all.0[table][entry] = change);
            self.ties.share(&mut all, self.model.states());
            let changes = all.0.into_iter().enumerate().flat_map(|(table, changes)| {
                changes.into_iter().enumerate().map(move |(entry, change)| (table, entry, change))
            });
            Direction {
                changes: changes.filter(|&(.., change)| change != 0.0).collect(),
                bounded,
                covariance,
            }
        };
        let of_part = |(index, (table, part)): (usize, &(usize, Part))| {
            let is_spread = matches!(part, Part::Positive(_) | Part::Covariance(..));
            let covariance =
                Covariances::of(self.model.emission()).filter(|_| is_spread).map(|_| index);
            let steps = self.steps(*table, part).into_iter();
            steps.map(|step| direction(*table, covariance, step)).collect::<Vec<_>>()
        };
        self.parts.iter().enumerate().flat_map(of_part).collect()
    }

    fn steps(&self, table: usize, part: &Part) -> Vec<(Changes, Option<f64>)> {
        const STEP: f64 = Direction::STEP;
        let (values, gaussian) = (&self.origin.0[table], Covariances::of(self.model.emission()));
        match (part, gaussian) {
            // The largest entry of a distribution pays for the others.
            (Part::Shares(entries), _) => {
                let largest = entries.iter().max_by(|&&a, &&b| values[a].total_cmp(&values[b]));
                let largest = *largest.expect("a part has a dimension");
                let others = entries.iter().filter(|&&e| e != largest && values[e] > LEAST);
                let step = |e: usize| vec![(e, STEP * values[e]), (largest, -STEP * values[e])];
                others.map(|&entry| (step(entry), Some(values[entry]))).collect()
            }
            (&Part::Positive(entry), Some(_)) => vec![(vec![(entry, STEP * values[entry])], None)],
            (&Part::Positive(entry), None) => {
                let rate = values[entry];
                let step = (vec![(entry, STEP * rate.min(rate.sqrt()))], Some(rate));
                (rate > LEAST).then_some(step).into_iter().collect()
            }
            (&Part::Mean(entry, deviation), shape) => {
                let mut spread = vec![deviation];
                if let Some(Covariances { width, len, .. }) =
                    shape.filter(|s| !s.kind.is_diagonal())
                {
                    let root = root(&self.origin.0[table + 1][entry / width * len..][..len], width);
                    spread = (entry % width..width).map(|r| root(r, entry % width)).collect();
                }
                // Far from zero, only a step that the mean can hold exactly has a known length.
                let length = STEP.max(4.0 * f64::EPSILON * values[entry].abs() / spread[0]);
                let exact =
                    |(e, spread): (usize, f64)| (e, values[e] + length * spread - values[e]);
                vec![((entry..).zip(spread).map(exact).collect(), None)]
            }
            (&Part::Covariance(first, Covariances { kind, width, len, copies }), _) => {
                let entries = first..first + len * copies;
                if kind.is_diagonal() {
                    return vec![(entries.map(|e| (e, STEP * values[e])).collect(), None)];
                }
                let root = root(&values[first..][..len], width);
                let step = |(a, b): (usize, usize)| {
                    let change = |r, c| STEP * (root(r, a) * root(c, b) + root(r, b) * root(c, a));
                    let changes = entries.clone().map(|e| (e, change(e % len / width, e % width)));
                    (changes.collect(), None)
                };
                (0..width).flat_map(|a| (0..=a).map(move |b| (a, b))).map(step).collect()
            }
        }
    }
}

/// A covariance's Cholesky factor. Steps along its columns stay apart however strong a correlation.
fn root(covariance: &[f64], width: usize) -> impl Fn(usize, usize) -> f64 + use<> {
    let mut lower = covariance.to_vec();
    cholesky(&mut lower, width);
    move |row, column| if column <= row { lower[row * width + column] } else { 0.0 }
}

impl Hmm {
    /// The gradient of the expected log-likelihood plus the log-prior. If the statistics were
    /// gathered under this model, it is that of the objective itself, by Fisher's identity.
    pub(crate) fn slopes(&self, statistics: &Statistics, priors: &Priors) -> Parameters {
        let (chain, states) = (self.chain(), self.states());
        let start =
            |i: usize| dirichlet_slope(statistics.starts[i] + priors.start.at(i), chain.start()[i]);
        let row = |from: usize| {
            let arcs = chain.arcs_from(from).zip(&statistics.arcs[chain.first_arc(from)..]);
            let arcs = arcs.map(|((to, p), count)| {
                dirichlet_slope(count + priors.transitions.at(from * states + to), p)
            });
            let stops = stop_count(&priors.transitions);
            let end =
                chain.end().map(|end| dirichlet_slope(statistics.ends[from] + stops, end[from]));
            arcs.chain(end).collect()
        };
        let mut tables = vec![(0..states).map(start).collect()];
        tables.extend((0..states).map(row));
        tables.extend(self.emission().slopes(&statistics.emission, priors));
        Parameters(tables)
    }

    /// [`Hmm::slopes`] where the start is stationary, so that each transition also moves it.
    pub(crate) fn stationary_slopes(&self, statistics: &Statistics, priors: &Priors) -> Parameters {
        let (chain, Parameters(mut tables)) = (self.chain(), self.slopes(statistics, priors));
        let worth = sensitivity(chain).dot(&aview1(&tables[0]));
        for (from, share) in chain.start().iter().enumerate() {
            for (slope, (to, _)) in tables[1 + from].iter_mut().zip(chain.arcs_from(from)) {
                *slope += share * worth[to];
            }
        }
        Parameters(tables)
    }
}

/// The slope of `count · ln p`; 0 where `p` is 0 for good.
fn dirichlet_slope(count: f64, p: f64) -> f64 {
    if p > 0.0 { count / p } else { 0.0 }
}

/// The slopes of rows of probabilities, from `count(row, column)` and pseudocounts.
pub(crate) fn dirichlet_slopes(
    probs: &Array2<f64>,
    prior: &Pseudo,
    count: impl Fn(usize, usize) -> f64,
) -> Vec<f64> {
    let entries = probs.indexed_iter().enumerate();
    entries
        .map(|(entry, ((row, column), &p))| {
            dirichlet_slope(count(row, column) + prior.at(entry), p)
        })
        .collect()
}
