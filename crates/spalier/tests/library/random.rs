//! Seeded models and data, with zeros, extreme values and gaps.

use std::sync::Arc;

use rand_chacha::ChaCha8Rng;
use spalier::ndarray::{Array2, Array3, ArrayD, Axis};
use spalier::rand::{RngExt, SeedableRng};
use spalier::*;

pub struct Random {
    rng: ChaCha8Rng,
    seed: u64,
    /// The values that a probability takes now and then, instead of an ordinary one.
    rare: &'static [f64],
    /// Emissions have this many columns, or up to two more.
    pub least_width: usize,
    /// Whether chains are left to right or fall into two halves.
    pub never_forgets: bool,
    /// Above 1, chains go round this many groups of states.
    pub period: usize,
}

impl Random {
    /// Consecutive seeds go through the families, so that few seeds cover them all.
    pub fn new(seed: u64) -> Self {
        let mut random = Self {
            rng: ChaCha8Rng::seed_from_u64(seed),
            seed,
            rare: &[],
            least_width: 1,
            never_forgets: false,
            period: 1,
        };
        random.rare =
            random.pick(&[&[][..], &[0.0], &[0.0, 1e-300, 1e-120, 1e-20], &[1e-200, 1e-9]]);
        random
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.rng.random_range(0..limit)
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        self.rng.random_range(low..high)
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.rng.random_bool(probability)
    }

    fn weight(&mut self) -> f64 {
        if !self.rare.is_empty() && self.chance(0.3) {
            self.pick(self.rare)
        } else {
            self.between(0.05, 1.0)
        }
    }

    fn distribution(&mut self, length: usize) -> Vec<f64> {
        let mut weights: Vec<f64> = (0..length).map(|_| self.weight()).collect();
        weights[self.below(length)] += 0.5;
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    }

    fn distributions(&mut self, rows: usize, length: usize) -> Array2<f64> {
        let values = (0..rows).flat_map(|_| self.distribution(length)).collect();
        Array2::from_shape_vec((rows, length), values).unwrap()
    }

    /// A dense, left-to-right or randomly sparse chain; some are sticky, and some have `end`.
    pub fn chain(&mut self, states: usize) -> Chain {
        let (topology, stay) = (self.below(4), self.pick(&[0.0, 0.0, 0.9, 0.999]));
        let has_end = self.chance(0.25);
        let (mut arcs, mut end) = (Vec::new(), Vec::new());
        for from in 0..states {
            let mut targets: Vec<usize> = match topology {
                _ if self.period > 1 => {
                    (0..states).filter(|to| to % self.period == (from + 1) % self.period).collect()
                }
                0 | 1 if self.never_forgets => {
                    (0..states).filter(|to| to % 2 == from % 2).collect()
                }
                0 | 1 => (0..states).collect(),
                _ if topology == 2 || self.never_forgets => (from..states.min(from + 3)).collect(),
                _ => (0..3).map(|_| self.below(states)).collect(),
            };
            targets.sort_unstable();
            targets.dedup();
            let stop = if has_end { 0.1 * self.weight() } else { 0.0 };
            let stay = if targets.contains(&from) { stay } else { 0.0 };
            for (p, to) in self.distribution(targets.len()).into_iter().zip(targets) {
                let p = p * (1.0 - stay) + if to == from { stay } else { 0.0 };
                arcs.push((from, to, p * (1.0 - stop)));
            }
            end.push(stop);
        }
        Chain::from_arcs(self.distribution(states), arcs, has_end.then_some(end)).unwrap()
    }

    pub fn emission(&mut self, states: usize) -> Arc<dyn Emission> {
        let (width, kind) =
            (self.least_width + self.below(3), Covariance::ALL[self.seed as usize / 5 % 4]);
        match self.seed % 5 {
            0 => Arc::new(Categorical::new(self.distributions(states, 2 * width)).unwrap()),
            1 => {
                let emission = Multinomial::new(self.distributions(states, width + 1)).unwrap();
                Arc::new(emission.with_trials(self.pick(&[1, 4, 300])))
            }
            2 => {
                let scale = self.pick(&[2.0, 20.0, 2000.0]);
                let rates = Array2::from_shape_simple_fn((states, width), || scale * self.weight());
                Arc::new(Poisson::new(rates).unwrap())
            }
            3 => {
                let (means, covariances) = self.normals(1, states, width, kind);
                let (means, covariances) =
                    (means.remove_axis(Axis(0)), covariances.remove_axis(Axis(0)));
                Arc::new(Gaussian::with_covariance(kind, means, covariances).unwrap())
            }
            _ => {
                let components = 1 + self.below(3);
                let (means, covariances) = self.normals(states, components, width, kind);
                let weights = self.distributions(states, components);
                Arc::new(
                    GaussianMixture::with_covariance(kind, weights, means, covariances).unwrap(),
                )
            }
        }
    }

    /// Sets of Gaussians; those of a set are tied if `kind` says so. Some lie far apart.
    fn normals(
        &mut self,
        sets: usize,
        size: usize,
        width: usize,
        kind: Covariance,
    ) -> (Array3<f64>, ArrayD<f64>) {
        let spread = self.pick(&[0.3, 3.0, 40.0]);
        let means =
            Array3::from_shape_simple_fn((sets, size, width), || self.between(-spread, spread));
        let mut values = Vec::new();
        for _ in 0..sets {
            let shared = self.positive_definite(width);
            for _ in 0..size {
                let own = self.positive_definite(width);
                match kind {
                    Covariance::Full => values.extend(&own),
                    Covariance::Tied => values.extend(&shared),
                    Covariance::Diagonal => values.extend(own.diag()),
                    Covariance::Spherical => values.extend(vec![own[[0, 0]]; width]),
                }
            }
        }
        let axes = if kind.is_diagonal() { 3 } else { 4 };
        (means, ArrayD::from_shape_vec(&[sets, size, width, width][..axes], values).unwrap())
    }

    fn positive_definite(&mut self, width: usize) -> Array2<f64> {
        let root = Array2::from_shape_simple_fn((width, width), || self.between(-1.0, 1.0));
        let entry = |(i, j)| root.row(i).dot(&root.row(j)) + if i == j { 0.2 } else { 0.0 };
        Array2::from_shape_fn((width, width), entry)
    }

    pub fn model(&mut self, states: usize) -> Hmm {
        Hmm::from_shared(self.chain(states), self.emission(states)).unwrap()
    }

    /// Data from `model`, or from its emissions under another chain, which `model` may well find
    /// all but impossible.
    pub fn data(&mut self, model: &Hmm, lengths: &[usize]) -> Sequences<'static> {
        let states = model.states();
        let chain = if self.chance(0.3) { self.chain(states) } else { model.chain().clone() };
        // Without `end`, so that sequences have the lengths that were asked for.
        let going_on = |from: usize| 1.0 - chain.end().map_or(0.0, |end| end[from]);
        let arcs = chain.arcs().map(|(from, to, p)| (from, to, p / going_on(from)));
        let endless = Chain::from_arcs(chain.start().to_vec(), arcs, None).unwrap();
        let source = Hmm::from_shared(endless, model.shared_emission()).unwrap();
        let sample = source.sample_many(lengths, self.seed).unwrap().observations;
        let (gaps, mut values) = (self.pick(&[0.0, 0.0, 0.1, 0.5]), Vec::new());
        for mut row in rows(&sample) {
            let whole = self.chance(gaps / 2.0);
            for value in row.iter_mut().filter(|_| whole || self.chance(gaps / 2.0)) {
                *value = f64::NAN;
            }
            values.extend(row);
        }
        as_sequences(model, values, lengths.iter().copied())
    }
}

pub fn rows(data: &Sequences<'_>) -> Vec<Vec<f64>> {
    let row = |step| {
        let mut row = vec![0.0; data.width()];
        data.read_row(step, &mut row);
        row
    };
    (0..data.steps()).map(row).collect()
}

/// Values as the kind of data that `model` takes.
pub fn as_sequences(
    model: &Hmm,
    values: Vec<f64>,
    lengths: impl Iterator<Item = usize>,
) -> Sequences<'static> {
    let code = |value: &f64| {
        if value.is_nan() { u32::MAX } else { *value as u32 }
    };
    let data = match model.emission().family() {
        "categorical" => Sequences::symbols(values.iter().map(code).collect::<Vec<_>>()),
        _ => Sequences::numbers(values, model.emission().width()),
    };
    data.unwrap().with_lengths(lengths).unwrap()
}
