//! Guessing where many Baum-Welch updates would lead.
//!
//! A plain update is close to the gradient of the objective, measured in the scales of
//! [`Chart`]. How it changed over the last few moves tells the curvature, from which
//! limited-memory BFGS makes a better move. The caller checks each guess against the data.

use std::collections::VecDeque;

use ndarray::{Array1, Zip};

use super::chart::Chart;
use crate::{Hmm, Statistics};

/// A leap goes at most this many times as far beyond the plain update as the last move went.
const GROWTH: f64 = 2.0;
/// In directions that no recent move has tried, the plain update is stretched by at most this.
const MOST_STRETCH: f64 = 3.0;
const MOST_MOVES: usize = 8;
/// Large models remember fewer moves, so that these hold no more numbers than this.
const MOST_NUMBERS: usize = 1 << 23;

type Vector = Array1<f64>;

pub(super) struct Leaps {
    chart: Chart,
    /// The model before, and its plain update as a move.
    before: Option<(Vector, Vector)>,
    /// Recent moves, oldest first, each with how much it shortened the plain update.
    moves: VecDeque<(Vector, Vector)>,
    /// The first move from a start is large, and alone is too little to leap on.
    has_settled: bool,
}

impl Leaps {
    /// `None` for a family whose parameters are not known here.
    pub fn new(model: &Hmm) -> Option<Self> {
        let chart = Chart::new(model)?;
        Some(Self { chart, before: None, moves: VecDeque::new(), has_settled: false })
    }

    /// A model that may be better than `plain`, which is the update of `model` by `statistics`.
    pub fn next(&mut self, model: &Hmm, plain: &Hmm, statistics: &Statistics) -> Option<Hmm> {
        let here = self.chart.coordinates(model)?;
        let update = self.chart.coordinates(plain)? - &here;
        let (there, earlier_update) = self.before.replace((here.clone(), update.clone()))?;
        let scales = self.chart.scales(model, statistics)?;
        let dot = |a: &Vector, b: &Vector| {
            Zip::from(a).and(b).and(&scales).fold(0.0, |sum, a, b, s| sum + (a * s) * (b * s))
        };

        let (moved, mut change) = (here - there, earlier_update - &update);
        let (moved_squared, curvature) = (dot(&moved, &moved), dot(&moved, &change));
        let reach = GROWTH * moved_squared.max(dot(&update, &update)).sqrt();
        if curvature <= 0.0 {
            // Leaving a saddle. Seen as a gentle hill instead, the way leads on and not back.
            let gentle = dot(&update, &update).sqrt() / reach;
            change.scaled_add(gentle - curvature / moved_squared, &moved);
        }
        if self.moves.len() >= (MOST_NUMBERS / moved.len()).clamp(1, MOST_MOVES) {
            self.moves.pop_front();
        }
        self.moves.push_back((moved, change));
        self.moves.retain(|(moved, change)| dot(moved, change) > 0.0);
        if !std::mem::replace(&mut self.has_settled, true) {
            return None;
        }

        let mut beyond = self.newton_move(&update, dot) - update;
        let length = dot(&beyond, &beyond).sqrt();
        if !length.is_normal() {
            return None;
        }
        beyond *= (reach / length).min(1.0);
        [1.0, 0.5, 0.25].into_iter().find_map(|share| self.chart.moved(plain, &(&beyond * share)))
    }

    /// The last leap was no good, so what it rested on is out of date.
    pub fn missed(&mut self) {
        self.moves.clear();
    }

    /// The two-loop recursion of limited-memory BFGS.
    fn newton_move(&self, update: &Vector, dot: impl Fn(&Vector, &Vector) -> f64) -> Vector {
        let (mut direction, mut terms) = (update.clone(), Vec::new());
        for (moved, change) in self.moves.iter().rev() {
            let curvature = dot(moved, change);
            let share = dot(moved, &direction) / curvature;
            direction.scaled_add(-share, change);
            terms.push((share, curvature));
        }
        if let Some((moved, change)) = self.moves.back() {
            direction *= (dot(moved, change) / dot(change, change)).clamp(1.0, MOST_STRETCH);
        }
        for ((moved, change), (share, curvature)) in self.moves.iter().zip(terms.iter().rev()) {
            let correction = share - dot(change, &direction) / curvature;
            direction.scaled_add(correction, moved);
        }
        direction
    }
}
