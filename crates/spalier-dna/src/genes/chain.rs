//! Chooses the best chain of genes, given how neighbours tend to be spaced.

use super::frames::Call;
use super::{Gene, NEAR_START_WEIGHT};

/// The most bases that neighbours may share.
const OVERLAP: usize = 120;
/// Genes this far apart say nothing about each other.
const REACH: usize = 120;
/// What a base costs that two genes share, since both count it as evidence.
const SHARED_BASE: f64 = 0.05;
const DISTANCES: usize = OVERLAP + REACH;
/// Neighbours on one strand, those that converge and those that diverge.
const ARRANGEMENTS: usize = 3;

/// The log-odds of each arrangement and distance, against that of distant genes.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Spacing(pub Vec<f32>);

impl Spacing {
    /// Knows only that long overlaps are unlikely.
    pub fn neutral() -> Self {
        let overlap = |index: usize| OVERLAP.saturating_sub(index % DISTANCES) as f64;
        Self(
            (0..ARRANGEMENTS * DISTANCES)
                .map(|index| (-SHARED_BASE * overlap(index)) as f32)
                .collect(),
        )
    }

    pub fn estimate(calls: &[Vec<Call>]) -> Self {
        /// Counts are averaged over this many distances on each side.
        const BLUR: usize = 5;
        /// Distant genes are those up to this many bases past the reach.
        const FAR: usize = 200;
        let mut counts = vec![0.0; ARRANGEMENTS * DISTANCES];
        let mut distant = 1.0;
        for pair in calls.iter().flat_map(|calls| calls.windows(2)) {
            let (left, right) = (&pair[0].gene, &pair[1].gene);
            if right.start < left.end + REACH {
                counts[index(left, right)] += 1.0;
            } else if right.start < left.end + REACH + FAR {
                distant += 1.0;
            }
        }
        // Of four ways to orient two genes, two put them on one strand.
        let expected = [0.5, 0.25, 0.25].map(|share| share * distant / FAR as f64);
        // A start that shares bases with a stop, as in ATGA and TAATG, is a peak of its own.
        let is_peak = |distance: usize| distance == OVERLAP - 4 || distance == OVERLAP - 1;
        let mut odds = Vec::new();
        for (counts, expected) in counts.chunks(DISTANCES).zip(expected) {
            for distance in 0..DISTANCES {
                let blur = if is_peak(distance) { 0 } else { BLUR };
                let near = (distance.saturating_sub(blur)..DISTANCES.min(distance + blur + 1))
                    .filter(|&other| is_peak(other) == is_peak(distance))
                    .filter(|&other| (other < OVERLAP) == (distance < OVERLAP));
                let (seen, width) =
                    near.fold((0.0, 0.0), |(sum, n), other| (sum + counts[other], n + 1.0));
                let ratio = (seen + 0.5) / (width * expected + 0.5);
                let shared = OVERLAP.saturating_sub(distance) as f64;
                odds.push((NEAR_START_WEIGHT * ratio.ln() - SHARED_BASE * shared) as f32);
            }
        }
        Self(odds)
    }

    /// The genes, in order, whose scores and spacings have the highest sum.
    pub fn best_chain(&self, mut calls: Vec<Call>) -> Vec<Call> {
        calls.sort_by_key(|call| (call.gene.end, call.gene.start));
        // The best chain that ends with each call, and the best among the first so many calls.
        let mut ending: Vec<(f64, Option<usize>)> = Vec::with_capacity(calls.len());
        let mut among = vec![(0.0, None)];
        for (current, Call { gene, .. }) in calls.iter().enumerate() {
            let distant =
                calls[..current].partition_point(|call| call.gene.end + REACH <= gene.start);
            let limit = (gene.start + OVERLAP).min(gene.end - 1);
            let mut best = among[distant];
            for (other, Call { gene: left, .. }) in calls.iter().enumerate().skip(distant) {
                if left.end > limit {
                    break;
                }
                let total = ending[other].0 + f64::from(self.0[index(left, gene)]);
                if left.start < gene.start && total > best.0 {
                    best = (total, Some(other));
                }
            }
            let total = best.0 + gene.score;
            ending.push((total, best.1));
            among.push(if total > among[current].0 {
                (total, Some(current))
            } else {
                among[current]
            });
        }
        let backwards = std::iter::successors(among[calls.len()].1, |&call| ending[call].1);
        let mut chain: Vec<Call> = backwards.map(|call| calls[call]).collect();
        chain.reverse();
        chain
    }
}

fn index(left: &Gene, right: &Gene) -> usize {
    let arrangement = match (left.is_reverse, right.is_reverse) {
        (false, true) => 1,
        (true, false) => 2,
        _ => 0,
    };
    arrangement * DISTANCES + (right.start + OVERLAP - left.end)
}
