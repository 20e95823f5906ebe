//! Seeded initial models: guess a state for each step, then estimate from the guess.
//!
//! Every estimate is drawn a little towards that of all the data, so that no probability, rate
//! or variance is zero and an empty group is harmless.

use std::sync::Arc;

use ndarray::{Array2, Array3, ArrayD, Axis};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::groups::{self, Labels};
use super::sample::{Moments, Sample};
use super::topology::Outline;
use super::{Family, Topology, contexts};
use crate::emission::Coding;
use crate::{
    Categorical, Chain, Covariance, Emission, Gaussian, GaussianMixture, Hmm, Multinomial, Poisson,
    Result, UNLABELLED,
};

/// How the steps are first shared out among the states.
#[derive(Clone, Copy)]
enum Guess {
    /// k-means++, with this many rounds of refinement.
    Clusters(usize),
    /// Quantiles of the local mean of one feature.
    Level,
    /// Quantiles of the local distance from the mean: states that differ in variance.
    Spread,
    /// Consecutive parts of the data, or of each sequence.
    Time,
    /// Each symbol goes to a state of its own choosing.
    Symbol,
}

const FOR_NUMBERS: [Guess; 7] = [
    Guess::Clusters(8),
    Guess::Level,
    Guess::Spread,
    Guess::Time,
    Guess::Clusters(0),
    Guess::Level,
    Guess::Clusters(0),
];
const FOR_SYMBOLS: [Guess; 5] =
    [Guess::Level, Guess::Symbol, Guess::Time, Guess::Level, Guess::Symbol];

/// The share of a state's symbols that it takes from all the data.
const POOLED_SHARE: f64 = 0.1;

pub(super) struct Starts<'a> {
    states: usize,
    family: &'a Family,
    sample: &'a Sample,
    seed: u64,
    outline: Outline,
    /// The sample without its units.
    points: Array2<f64>,
    pooled: Vec<Moments>,
}

impl<'a> Starts<'a> {
    pub fn new(states: usize, family: &'a Family, sample: &'a Sample, seed: u64) -> Self {
        let mut rows = sample.tamed();
        let pooled = Moments::of_columns(&rows);
        if *family == Family::Multinomial {
            for mut row in rows.rows_mut() {
                row /= row.sum();
            }
        }
        let points = groups::standardised(&rows);
        Self { states, family, sample, seed, outline: Outline::default(), points, pooled }
    }

    pub fn within(self, outline: Outline) -> Self {
        Self { outline, ..self }
    }

    /// The random numbers of the start with this index.
    pub fn rng(&self, index: usize) -> ChaCha8Rng {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        rng.set_stream(index as u64);
        rng
    }

    /// The start with this index, which does not depend on how many others there are.
    pub fn model(&self, index: usize) -> Result<Hmm> {
        let rng = &mut self.rng(index);
        let guesses: &[Guess] = match (self.outline.topology, self.family) {
            (Topology::LeftRight(_), _) => &[Guess::Time],
            // Only these guesses put states that are alike side by side.
            (Topology::Banded(_), _) => &[Guess::Level, Guess::Time, Guess::Level, Guess::Spread],
            (_, Family::Categorical { .. }) => &FOR_SYMBOLS,
            _ => &FOR_NUMBERS,
        };
        let (guess, round) = (guesses[index % guesses.len()], index / guesses.len());
        let labels = match &self.sample.labels {
            None => self.labels(guess, round == 0, rng),
            // The first start learns from the labelled steps alone: the rest are in no state.
            Some(known) if index == 0 || !known.contains(&UNLABELLED) => {
                known.iter().map(|&label| self.states.min(label as usize)).collect()
            }
            Some(known) => {
                groups::agreeing(self.labels(guess, round == 0, rng), known, self.states)
            }
        };
        let chain = match (guess, (index + round) % 3) {
            (Guess::Time, _) | (_, 0) => self.counted_chain(&labels, 1.0),
            (_, 1) => self.sticky_chain(rng.random_range(0.7..0.98)),
            _ => self.random_chain(rng),
        };
        self.joined(chain, self.emission(&labels, 1.0, rng)?)
    }

    /// The model of a guess, with `pull` imaginary observations behind each estimate.
    pub fn fitted_to(&self, labels: &[usize], pull: f64, rng: &mut ChaCha8Rng) -> Result<Hmm> {
        self.joined(self.counted_chain(labels, pull), self.emission(labels, pull, rng)?)
    }

    fn joined(&self, moves: Array2<f64>, emission: Arc<dyn Emission>) -> Result<Hmm> {
        let length = self.points.nrows() as f64 / self.sample.stretches.len() as f64;
        Hmm::from_shared(self.outline.chain(moves, length)?, emission)
    }

    /// A plain guess has groups of equal size. Later ones vary more.
    fn labels(&self, guess: Guess, plain: bool, rng: &mut ChaCha8Rng) -> Labels {
        let (stretches, steps) = (&self.sample.stretches, self.points.nrows());
        let share = |_| {
            if plain { 1.0 } else { 0.1 + rng.random::<f64>().powi(2) }
        };
        let shares: Vec<f64> = (0..self.states).map(share).collect();
        let by_local_mean = |values: Vec<f64>, rng: &mut ChaCha8Rng| {
            groups::by_rank(&self.local_means(&values, Some(rng)), &shares)
        };
        match guess {
            Guess::Clusters(rounds) => groups::k_means(&self.points, self.states, rounds, rng),
            Guess::Level => by_local_mean(self.feature(rng), rng),
            Guess::Spread => {
                let rows = self.points.rows().into_iter();
                by_local_mean(rows.map(|point| point.dot(&point).sqrt()).collect(), rng)
            }
            Guess::Time
                if plain
                    || stretches.len() == 1
                    || self.outline.is_left_right()
                    || rng.random() =>
            {
                let parts = stretches.iter().map(|s| groups::in_order(s.len(), &shares));
                parts.flatten().collect()
            }
            Guess::Time => groups::in_order(steps, &shares),
            Guess::Symbol => groups::by_rank(&self.feature(rng), &shares),
        }
    }

    /// The means of `values` around each step: over a random width, or without `rng` over none.
    pub fn local_means(&self, values: &[f64], rng: Option<&mut ChaCha8Rng>) -> Vec<f64> {
        let stretches = &self.sample.stretches;
        // From single steps to regimes that fill a good part of a sequence.
        let widest = (values.len() / stretches.len() / (8 * self.states)).max(1).ilog2() + 1;
        let radius = rng.map_or(0, |rng| (1 << rng.random_range(0..=widest)) / 2);
        groups::smoothed(values, stretches, radius)
    }

    /// One number for each step: a column chosen at random, or a random score for its symbol.
    pub fn feature(&self, rng: &mut ChaCha8Rng) -> Vec<f64> {
        let Family::Categorical { symbols } = self.family else {
            return self.points.column(rng.random_range(0..self.points.ncols())).to_vec();
        };
        contexts::scores(
            self.sample,
            Coding { symbols: symbols.len(), order: self.outline.order },
            rng,
        )
    }

    fn counted_chain(&self, labels: &[usize], pull: f64) -> Array2<f64> {
        let mut counts = Array2::from_elem((self.states, self.states), pull);
        for stretch in &self.sample.stretches {
            for pair in labels[stretch.clone()].windows(2) {
                if let Some(count) = counts.get_mut([pair[0], pair[1]]) {
                    *count += 1.0;
                }
            }
        }
        counts
    }

    fn sticky_chain(&self, stay: f64) -> Array2<f64> {
        Array2::eye(self.states) * stay + (1.0 - stay) / self.states as f64
    }

    fn random_chain(&self, rng: &mut ChaCha8Rng) -> Array2<f64> {
        let weight = || 0.05 + rng.random::<f64>().powi(3);
        Array2::from_shape_simple_fn((self.states, self.states), weight)
    }

    fn emission(
        &self,
        labels: &[usize],
        pull: f64,
        rng: &mut ChaCha8Rng,
    ) -> Result<Arc<dyn Emission>> {
        let mut members = groups::members(labels, self.states + 1);
        members.truncate(self.states);
        Ok(match self.family {
            Family::Categorical { symbols } => {
                let probs = self.symbol_probs(labels, symbols.len(), rng);
                let plain = Categorical::new(probs)?.with_symbols(symbols.clone())?;
                let order = self.outline.order;
                Arc::new(contexts::counted(plain, order, self.sample, labels, POOLED_SHARE))
            }
            Family::Multinomial => {
                let emission = Multinomial::new(normalised(self.rates(&members)))?;
                // Sampling needs a total; it is known if every step has the same.
                let totals = self.sample.rows.sum_axis(Axis(1));
                let mut totals = totals.iter().filter(|total| !total.is_nan());
                match totals.next() {
                    Some(first) if totals.all(|total| total == first) => {
                        Arc::new(emission.with_trials(*first as u64))
                    }
                    _ => Arc::new(emission),
                }
            }
            Family::Poisson => Arc::new(Poisson::new(self.rates(&members))?),
            Family::Gaussian { covariance } => {
                let (means, variances) = self.normals(&members, *covariance, pull);
                let covariances = covariances(*covariance, variances.into_dyn());
                Arc::new(Gaussian::with_covariance(*covariance, means, covariances)?)
            }
            Family::GaussianMixture { components, covariance } => {
                Arc::new(self.mixture(&members, *components, *covariance, rng)?)
            }
        })
    }

    fn symbol_probs(&self, labels: &[usize], symbols: usize, rng: &mut ChaCha8Rng) -> Array2<f64> {
        let mut counts = Array2::zeros((self.states, symbols));
        for (&label, &code) in labels.iter().zip(&self.sample.rows) {
            if !code.is_nan() && label < self.states {
                counts[[label, code as usize]] += 1.0;
            }
        }
        let pooled = (counts.sum_axis(Axis(0)) + 1.0) * (POOLED_SHARE / self.states as f64);
        // Uneven, because EM can never tell apart states that begin alike.
        let uneven = Array2::from_shape_simple_fn(counts.dim(), || rng.random_range(0.8..1.2));
        normalised(counts + uneven * pooled)
    }

    fn rates(&self, members: &[Vec<usize>]) -> Array2<f64> {
        self.estimate(members, |own, pooled| {
            let typical = pooled.mean.max(1.0 / (pooled.count + 1.0));
            (own.mean * own.count + typical) / (own.count + 1.0)
        })
    }

    /// The means and variances of each group.
    fn normals(
        &self,
        members: &[Vec<usize>],
        kind: Covariance,
        pull: f64,
    ) -> (Array2<f64>, Array2<f64>) {
        let means = self.estimate(members, |own, all| if own.count > 0.0 { own } else { all }.mean);
        let mut variances = self.estimate(members, |own, pooled| {
            (own.scatter + pull * pooled.unit_variance()) / (own.count + pull)
        });
        let shared_along = match kind {
            Covariance::Tied => Axis(0),
            Covariance::Spherical => Axis(1),
            _ => return (means, variances),
        };
        for mut lane in variances.lanes_mut(shared_along) {
            let mean = lane.sum() / lane.len() as f64;
            lane.fill(mean);
        }
        (means, variances)
    }

    fn mixture(
        &self,
        members: &[Vec<usize>],
        components: usize,
        kind: Covariance,
        rng: &mut ChaCha8Rng,
    ) -> Result<GaussianMixture> {
        let (states, width) = (self.states, self.points.ncols());
        let mut weights = Array2::zeros((states, components));
        let mut means = Array3::zeros((states, components, width));
        let mut variances = means.clone();
        for (state, steps) in members.iter().enumerate() {
            let labels = groups::k_means(&self.points.select(Axis(0), steps), components, 2, rng);
            let mut parts = groups::members(&labels, components);
            for (weight, part) in weights.row_mut(state).iter_mut().zip(&mut parts) {
                *weight = part.len() as f64 + 1.0;
                part.iter_mut().for_each(|index| *index = steps[*index]);
            }
            let normals = self.normals(&parts, kind, 1.0);
            means.index_axis_mut(Axis(0), state).assign(&normals.0);
            variances.index_axis_mut(Axis(0), state).assign(&normals.1);
        }
        let covariances = covariances(kind, variances.into_dyn());
        GaussianMixture::with_covariance(kind, normalised(weights), means, covariances)
    }

    /// A value for each group and column, from the group's own moments and the pooled ones.
    fn estimate(
        &self,
        members: &[Vec<usize>],
        value: impl Fn(&Moments, &Moments) -> f64,
    ) -> Array2<f64> {
        let moments =
            |steps: &Vec<usize>| Moments::of_rows(&self.sample.rows, steps.iter().copied());
        let own: Vec<_> = members.iter().map(moments).collect();
        let entry =
            |(group, column): (usize, usize)| value(&own[group][column], &self.pooled[column]);
        Array2::from_shape_fn((members.len(), self.pooled.len()), entry)
    }
}

/// A model of one state that accepts exactly the data that `family` does.
pub(super) fn placeholder(family: &Family, width: usize) -> Result<Hmm> {
    let chain = Chain::new(vec![1.0], Array2::ones((1, 1)))?;
    let ones = |width| Array2::ones((1, width));
    match family {
        Family::Categorical { symbols } => {
            Hmm::new(chain, Categorical::new(normalised(ones(symbols.len())))?)
        }
        Family::Multinomial => Hmm::new(chain, Multinomial::new(normalised(ones(width)))?),
        Family::Poisson => Hmm::new(chain, Poisson::new(ones(width))?),
        _ => Hmm::new(chain, Gaussian::new(ones(width), ones(width))?),
    }
}

fn normalised(mut weights: Array2<f64>) -> Array2<f64> {
    for mut row in weights.rows_mut() {
        row /= row.sum();
    }
    weights
}

/// Puts variances, on their last axis, in the shape that `kind` is stored in.
fn covariances(kind: Covariance, variances: ArrayD<f64>) -> ArrayD<f64> {
    let last = variances.ndim() - 1;
    match kind {
        Covariance::Full | Covariance::Tied => {
            let identity = Array2::<f64>::eye(variances.len_of(Axis(last)));
            &variances.insert_axis(Axis(last)) * &identity
        }
        _ => variances,
    }
}
