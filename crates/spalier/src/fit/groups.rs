//! Ways to guess which steps belong to the same state.

use std::ops::Range;

use ndarray::{Array2, ArrayView1};
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand_chacha::ChaCha8Rng;

use super::sample::Moments;

/// One group for each step.
pub(super) type Labels = Vec<usize>;

/// Shifts and scales each column to mean 0 and variance 1. Missing values become the mean.
pub(super) fn standardised(rows: &Array2<f64>) -> Array2<f64> {
    let mut points = rows.clone();
    for (mut column, moments) in points.columns_mut().into_iter().zip(Moments::of_columns(rows)) {
        let unit = moments.unit_variance().sqrt();
        column.mapv_inplace(|x| if x.is_nan() { 0.0 } else { (x - moments.mean) / unit });
    }
    points
}

/// Seeds centres by k-means++, moves them `rounds` times, and labels each point by the nearest.
pub(super) fn k_means(
    points: &Array2<f64>,
    groups: usize,
    rounds: usize,
    rng: &mut ChaCha8Rng,
) -> Labels {
    let mut nearest = Nearest::new(points);
    // Drawn in order of value, so that the order of the sequences does not matter.
    let mut order: Vec<usize> = (0..points.nrows()).collect();
    order.sort_by_cached_key(|&point| (points[[point, 0]] * 1e4).round() as i64);
    for group in 0..groups.min(points.nrows()) {
        let chosen =
            order[match WeightedIndex::new(order.iter().map(|&point| nearest.distances[point])) {
                Ok(by_distance) if group > 0 => rng.sample(by_distance),
                _ => rng.random_range(0..points.nrows()),
            }];
        nearest.offer(group, points.row(chosen));
    }
    for _ in 0..rounds {
        let members = members(&nearest.labels, groups);
        nearest = Nearest::new(points);
        for (group, members) in members.into_iter().enumerate().filter(|m| !m.1.is_empty()) {
            let centre: Vec<f64> =
                Moments::of_rows(points, members).iter().map(|m| m.mean).collect();
            nearest.offer(group, ArrayView1::from(&centre));
        }
    }
    nearest.labels
}

/// Each point's nearest centre among those offered so far, and the squared distance to it.
struct Nearest<'a> {
    points: &'a Array2<f64>,
    labels: Labels,
    distances: Vec<f64>,
}

impl<'a> Nearest<'a> {
    fn new(points: &'a Array2<f64>) -> Self {
        Self {
            points,
            labels: vec![0; points.nrows()],
            distances: vec![f64::INFINITY; points.nrows()],
        }
    }

    fn offer(&mut self, group: usize, centre: ArrayView1<'_, f64>) {
        for (index, point) in self.points.rows().into_iter().enumerate() {
            let distance: f64 = point.iter().zip(centre).map(|(x, c)| (x - c) * (x - c)).sum();
            // The margin settles exact ties alike in any units, whichever way they were rounded.
            if distance < self.distances[index] * (1.0 - 1e-6) {
                (self.labels[index], self.distances[index]) = (group, distance);
            }
        }
    }
}

/// Sorts the steps by `keys` and cuts them into consecutive groups of the given shares.
pub(super) fn by_rank(keys: &[f64], shares: &[f64]) -> Labels {
    let mut order: Vec<usize> = (0..keys.len()).collect();
    order.sort_by(|&a, &b| keys[a].total_cmp(&keys[b]));
    let mut labels = vec![0; keys.len()];
    for (step, label) in order.into_iter().zip(in_order(keys.len(), shares)) {
        labels[step] = label;
    }
    labels
}

/// Cuts `steps` steps into consecutive groups of the given shares.
pub(super) fn in_order(steps: usize, shares: &[f64]) -> Labels {
    let (total, mut so_far) = (shares.iter().sum::<f64>(), 0.0);
    let mut labels = Vec::with_capacity(steps);
    for (group, share) in shares.iter().enumerate() {
        so_far += share;
        labels.resize((so_far / total * steps as f64).round() as usize, group);
    }
    labels
}

/// The mean of `values` within `radius` steps of each step, inside its own stretch.
pub(super) fn smoothed(values: &[f64], stretches: &[Range<usize>], radius: usize) -> Vec<f64> {
    let mut sums = vec![0.0; values.len() + 1];
    for (step, value) in values.iter().enumerate() {
        sums[step + 1] = sums[step] + value;
    }
    let mean_near = |step: usize, stretch: &Range<usize>| {
        let low = step.saturating_sub(radius).max(stretch.start);
        let high = (step + radius + 1).min(stretch.end);
        // Rounded so that steps which tie in one unit of measurement tie in all.
        ((sums[high] - sums[low]) / (high - low) as f64 * 1e4).round() + 0.0
    };
    let within = |stretch| Range::clone(stretch).map(move |step| mean_near(step, stretch));
    stretches.iter().flat_map(within).collect()
}

/// The steps in each group.
pub(super) fn members(labels: &[usize], groups: usize) -> Vec<Vec<usize>> {
    let mut members = vec![Vec::new(); groups];
    for (step, &label) in labels.iter().enumerate() {
        members[label].push(step);
    }
    members
}

/// Renames the groups of a guess to agree with the `known` labels, largest overlap first, and then
/// puts in those labels themselves.
pub(super) fn agreeing(guess: Labels, known: &[u32], groups: usize) -> Labels {
    let label_of = |label: &u32| Some(*label as usize).filter(|&label| label < groups);
    let mut overlap = Array2::<usize>::zeros((groups, groups));
    for (&group, label) in guess.iter().zip(known) {
        label_of(label).into_iter().for_each(|label| overlap[[group, label]] += 1);
    }
    let mut pairs: Vec<_> = overlap.indexed_iter().collect();
    pairs.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
    let (mut names, mut is_taken) = (vec![None; groups], vec![false; groups]);
    for ((group, label), _) in pairs {
        if names[group].is_none() && !is_taken[label] {
            (names[group], is_taken[label]) = (Some(label), true);
        }
    }
    let rename = |(group, label): (usize, _)| label_of(label).or(names[group]).unwrap_or(group);
    guess.into_iter().zip(known).map(rename).collect()
}
