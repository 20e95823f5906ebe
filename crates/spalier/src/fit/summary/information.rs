//! The observed information, inverted as far as it can be.

use ndarray::{Array1, Array2};

use super::Status;
use super::probe::Probe;
use crate::train::Direction;
use crate::{Result, Runtime};

/// A direction is flat if the data holds less than this share of what a known path would tell.
const LEAST_SHARE: f64 = 1e-6;
/// A share this far below zero is more than a fit's last digits explain.
const CLEARLY_NEGATIVE: f64 = -1e-3;
/// A direction that rests on fewer observations than this rests on none.
const LEAST_COUNT: f64 = 1e-9;
/// A number is identified if flat directions change it by less than this share of its error.
const MOST_LEAK: f64 = 1e-3;

/// How a number changes with a step in each direction that changes it.
pub(super) type Gradient = [(usize, f64)];

pub(super) struct Information {
    /// Each direction's standard error in steps, had the path been known.
    scales: Vec<f64>,
    /// In those units. Among estimated directions, minus the inverse; among the others, what is
    /// left of their information; between the two, the regression of the first on the second.
    swept: Array2<f64>,
    statuses: Vec<Status>,
}

impl Information {
    pub fn new(probes: &[Probe]) -> Result<Self> {
        let least = LEAST_COUNT * Direction::STEP.powi(2);
        let scales: Vec<f64> =
            probes.iter().map(|p| p.complete.max(least).sqrt().recip()).collect();
        let status =
            |p: &Probe| if p.is_boundary { Status::Boundary } else { Status::Unidentified };
        let statuses = probes.iter().map(status).collect();
        let counts = |a: usize| probes[a].complete > least && !probes[a].is_boundary;
        let swept = Array2::from_shape_fn((probes.len(), probes.len()), |(a, b)| {
            let mean = 0.5 * (probes[a].observed[b] + probes[b].observed[a]);
            if counts(a) && counts(b) { mean * scales[a] * scales[b] } else { 0.0 }
        });
        let (mut all, runtime) = (Self { scales, swept, statuses }, Runtime::current());
        while let Some(best) = all.best_left() {
            runtime.go_on()?;
            all.sweep(best);
        }
        let left: Vec<usize> = all.left().collect();
        for &a in &left {
            let is_saddle = |&b: &usize| match all.swept[[a, b]] {
                share if a == b => share < CLEARLY_NEGATIVE,
                share => -share.abs() < CLEARLY_NEGATIVE,
            };
            let is_convex = probes[a].complete < -least;
            if is_convex || left.iter().any(is_saddle) {
                all.statuses[a] = Status::NotAtMaximum;
            }
        }
        Ok(all)
    }

    /// The directions that are neither estimated nor held at a boundary.
    fn left(&self) -> impl Iterator<Item = usize> {
        let is_left = |status| matches!(status, Status::Unidentified | Status::NotAtMaximum);
        (0..self.statuses.len()).filter(move |&a| is_left(self.statuses[a]))
    }

    fn best_left(&self) -> Option<usize> {
        let share = |a: usize| self.swept[[a, a]];
        self.left()
            .filter(|&a| share(a) > LEAST_SHARE)
            .max_by(|&a, &b| share(a).total_cmp(&share(b)))
    }

    /// One step of Gauss-Jordan elimination that keeps the matrix symmetric.
    fn sweep(&mut self, pivot: usize) {
        let (share, row) = (self.swept[[pivot, pivot]], self.swept.row(pivot).to_owned());
        let ratios: Array1<f64> = &row / share;
        for (mut other, ratio) in self.swept.rows_mut().into_iter().zip(&ratios) {
            other.scaled_add(-ratio, &row);
        }
        self.swept.row_mut(pivot).assign(&ratios);
        self.swept.column_mut(pivot).assign(&ratios);
        self.swept[[pivot, pivot]] = -share.recip();
        self.statuses[pivot] = Status::Estimated;
    }

    fn scaled(&self, gradient: &Gradient, status: Status) -> Vec<(usize, f64)> {
        let own = gradient.iter().filter(|&&(a, _)| self.statuses[a] == status);
        own.map(|&(a, change)| (a, change * self.scales[a])).collect()
    }

    /// `√(gᵀ I⁻¹ g)` among the estimated directions.
    pub fn length(&self, gradient: &Gradient) -> f64 {
        let own = self.scaled(gradient, Status::Estimated);
        // Squares of the data's own units could overflow.
        let unit = own.iter().fold(f64::MIN_POSITIVE, |most, (_, x)| x.abs().max(most));
        let row = |a| own.iter().map(|&(b, y)| self.swept[[a, b]] * (y / unit)).sum::<f64>();
        unit * own.iter().map(|&(a, x)| -x / unit * row(a)).sum::<f64>().max(0.0).sqrt()
    }

    /// The standard error of a number, by the delta method. It lies `room` from the end of its range.
    pub fn error(&self, gradient: &Gradient, room: f64) -> Result<f64, Status> {
        let held = gradient.iter().filter(|&&(a, _)| self.statuses[a] == Status::Boundary);
        let held: Vec<f64> = held.map(|(_, change)| change.abs() / Direction::STEP).collect();
        if gradient.is_empty() {
            return Err(Status::Fixed);
        } else if held.len() == gradient.len() || held.iter().sum::<f64>() >= 0.9 * room {
            return Err(Status::Boundary);
        }
        let (error, own) = (self.length(gradient), self.scaled(gradient, Status::Estimated));
        let leak = |flat: usize| {
            let direct = gradient.iter().find(|&&(a, _)| a == flat).map_or(0.0, |&(_, x)| x);
            let offset: f64 = own.iter().map(|&(a, x)| self.swept[[flat, a]] * x).sum();
            (direct * self.scales[flat] - offset).abs()
        };
        let leaks = self.left().filter(|&flat| leak(flat) > MOST_LEAK * error);
        let worst = leaks.map(|a| self.statuses[a]).max_by_key(|&s| s == Status::NotAtMaximum);
        worst.map_or(Ok(error), Err)
    }
}
