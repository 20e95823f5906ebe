//! Times four operations on ten workloads, in nanoseconds per step.
//!
//! `cargo bench -p spalier -- [WORKLOAD...] [OPERATION...] [--threads=N]`

use std::hint::black_box;
use std::time::{Duration, Instant};

use rand_chacha::ChaCha8Rng;
use rand_distr::{Gamma, StandardNormal};
use spalier::ndarray::{Array2, Array3, Axis, stack};
use spalier::rand::{RngExt, SeedableRng};
use spalier::{
    Categorical, Chain, Frozen, Gaussian, GaussianMixture, Hmm, Priors, Result, Runtime, Sequences,
};

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Categorical,
    Gaussian,
    /// Four diagonal components.
    Mixture,
}

struct Workload {
    name: &'static str,
    family: Family,
    states: usize,
    /// Symbols or dimensions.
    width: usize,
    sequences: usize,
    lengths: (usize, usize),
    /// Per state, left to right; 0 means dense.
    arcs: usize,
}

#[rustfmt::skip]
const WORKLOADS: [Workload; 10] = [
    Workload { name: "dna2", family: Family::Categorical, states: 2, width: 4, sequences: 1, lengths: (5_000_000, 5_000_000), arcs: 0 },
    Workload { name: "dna8", family: Family::Categorical, states: 8, width: 4, sequences: 1, lengths: (2_000_000, 2_000_000), arcs: 0 },
    Workload { name: "regime3", family: Family::Gaussian, states: 3, width: 1, sequences: 1, lengths: (1_000_000, 1_000_000), arcs: 0 },
    Workload { name: "sensor8", family: Family::Gaussian, states: 8, width: 6, sequences: 200, lengths: (2000, 2000), arcs: 0 },
    Workload { name: "tags17", family: Family::Categorical, states: 17, width: 10_000, sequences: 20_000, lengths: (5, 45), arcs: 0 },
    Workload { name: "dense64", family: Family::Categorical, states: 64, width: 256, sequences: 1, lengths: (100_000, 100_000), arcs: 0 },
    Workload { name: "dense256", family: Family::Categorical, states: 256, width: 256, sequences: 32, lengths: (500, 500), arcs: 0 },
    Workload { name: "band512", family: Family::Categorical, states: 512, width: 64, sequences: 16, lengths: (1500, 1500), arcs: 3 },
    Workload { name: "speech", family: Family::Mixture, states: 8, width: 39, sequences: 1000, lengths: (30, 90), arcs: 2 },
    Workload { name: "tiny", family: Family::Gaussian, states: 3, width: 1, sequences: 1, lengths: (100, 100), arcs: 0 },
];
const OPERATIONS: [&str; 4] = ["score", "viterbi", "posteriors", "em"];
const EM_STEPS: usize = 4;
const STAY: f64 = 0.9;

/// Rows drawn from a symmetric Dirichlet distribution.
fn distributions(
    rows: usize,
    width: usize,
    concentration: f64,
    rng: &mut ChaCha8Rng,
) -> Array2<f64> {
    let gamma = Gamma::new(concentration, 1.0).expect("the concentration is positive");
    let draws = Array2::from_shape_simple_fn((rows, width), || rng.sample(gamma));
    &draws / &draws.sum_axis(Axis(1)).insert_axis(Axis(1))
}

impl Workload {
    fn chain(&self, rng: &mut ChaCha8Rng) -> Result<Chain> {
        let mut arcs = Vec::new();
        for from in 0..self.states {
            let reach = if self.arcs > 0 {
                from..self.states.min(from + self.arcs)
            } else {
                0..self.states
            };
            let targets: Vec<usize> = reach.filter(|&to| to != from).collect();
            arcs.push((from, from, if targets.is_empty() { 1.0 } else { STAY }));
            let shares = distributions(1, targets.len(), 1.0, rng);
            arcs.extend(
                targets.into_iter().zip(shares).map(|(to, share)| (from, to, (1.0 - STAY) * share)),
            );
        }
        let start = match self.family {
            Family::Mixture => (0..self.states).map(|state| f64::from(state == 0)).collect(),
            _ => distributions(1, self.states, 5.0, rng).into_iter().collect(),
        };
        Chain::from_arcs(start, arcs, None)
    }

    fn model(&self, rng: &mut ChaCha8Rng) -> Result<Hmm> {
        let (chain, states, width) = (self.chain(rng)?, self.states, self.width);
        let mut normal = |rows, columns| {
            Array2::<f64>::from_shape_simple_fn((rows, columns), || rng.sample(StandardNormal))
        };
        match self.family {
            Family::Categorical => {
                Hmm::new(chain, Categorical::new(distributions(states, width, 1.0, rng))?)
            }
            Family::Gaussian => {
                let mut means = normal(states, width);
                if width == 1 {
                    means
                        .indexed_iter_mut()
                        .for_each(|((state, _), mean)| *mean = 2.0 * state as f64 + 0.3 * *mean);
                }
                let covariance = |root: Array2<f64>| {
                    root.dot(&root.t()) / width as f64 + Array2::<f64>::eye(width) * 0.5
                };
                let covariances: Vec<_> =
                    (0..states).map(|_| covariance(normal(width, width))).collect();
                let views: Vec<_> = covariances.iter().map(|matrix| matrix.view()).collect();
                Hmm::new(
                    chain,
                    Gaussian::new(means, stack(Axis(0), &views).expect("equal shapes"))?,
                )
            }
            Family::Mixture => {
                let means = Array3::from_shape_simple_fn((states, 4, width), || {
                    0.5 * rng.sample::<f64, _>(StandardNormal)
                });
                let variances =
                    Array3::from_shape_simple_fn((states, 4, width), || rng.random_range(0.5..1.5));
                Hmm::new(
                    chain,
                    GaussianMixture::new(distributions(states, 4, 5.0, rng), means, variances)?,
                )
            }
        }
    }
}

/// Like a fit, it ends by scoring the model that it has reached.
fn train(model: &Hmm, data: &Sequences<'_>) -> Result<f64> {
    let mut model = model.clone();
    for _ in 0..EM_STEPS {
        model = model.updated(
            &model.expected_statistics(data)?,
            &Priors::default(),
            &Frozen::default(),
        )?;
    }
    model.log_likelihood(data)
}

/// The best of five means, each over at least 20 ms.
fn seconds<T>(call: impl Fn() -> Result<T>) -> Result<f64> {
    let mut best = f64::INFINITY;
    for _ in 0..5 {
        let (began, mut calls) = (Instant::now(), 0);
        while began.elapsed() < Duration::from_millis(20) {
            black_box(call()?);
            calls += 1;
        }
        best = best.min(began.elapsed().as_secs_f64() / f64::from(calls));
    }
    Ok(best)
}

fn run(workload: &Workload, operations: &[&str]) -> Result<()> {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let model = workload.model(&mut rng)?;
    let lengths: Vec<usize> = (0..workload.sequences)
        .map(|_| rng.random_range(workload.lengths.0..=workload.lengths.1))
        .collect();
    let data = model.sample_many(&lengths, 0)?.observations;
    print!("{:<12}", workload.name);
    for operation in operations {
        let time = match *operation {
            "score" => seconds(|| model.log_likelihood(&data))?,
            "viterbi" => seconds(|| model.viterbi(&data))?,
            "posteriors" => seconds(|| model.posteriors(&data))?,
            _ => seconds(|| train(&model, &data))? / EM_STEPS as f64,
        };
        print!("{:>12.1}", time * 1e9 / data.steps() as f64);
    }
    println!();
    Ok(())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let chosen = |all: &[&'static str]| {
        let named: Vec<&str> = all
            .iter()
            .copied()
            .filter(|name| arguments.iter().any(|argument| argument == name))
            .collect();
        if named.is_empty() { all.to_vec() } else { named }
    };
    let (names, operations) =
        (chosen(&WORKLOADS.map(|workload| workload.name)), chosen(&OPERATIONS));
    let threads =
        arguments.iter().find_map(|argument| argument.strip_prefix("--threads=")?.parse().ok());
    println!(
        "{:<12}{}",
        "ns per step",
        operations.iter().fold(String::new(), |line, name| format!("{line}{name:>12}"))
    );
    let mut workloads = WORKLOADS.iter().filter(|workload| names.contains(&workload.name));
    Runtime::default()
        .threads(threads.unwrap_or(0))
        .run(|| workloads.try_for_each(|workload| run(workload, &operations)))
}
