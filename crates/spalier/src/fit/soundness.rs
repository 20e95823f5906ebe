//! Telling a real optimum from a Gaussian that has shrunk onto a few points.
//!
//! The likelihood of such a Gaussian grows without bound, so it would win every comparison.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2, ArrayView1, ArrayViewD, Axis};

use super::Family;
use super::sample::{Moments, Sample};
use crate::emission::raise_to_floor;
use crate::{Covariance, Gaussian, GaussianMixture, Hmm, Pseudo, Result, Sequences};

/// With fewer expected observations than this, a variance means little.
const HANDFUL: f64 = 5.0;
/// A variance is narrow if it is under this share of the data's...
const NARROW_OVERALL: f64 = 1e-3;
/// ...and under this share of the average Gaussian's, which spares states that are just far apart.
const NARROW_AMONG_PEERS: f64 = 1e-2;
/// The observations, for each column, that show a narrow variance to be real.
const EVIDENCE: f64 = 30.0;

/// Where every start collapses, variances are held above this share of the data's.
const FLOOR: f64 = 1e-6;

/// From better to worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Soundness {
    Sound,
    /// Some Gaussian rests on a handful of points.
    Doubtful,
    /// Only a floor holds up the variances in this many directions, over all Gaussians.
    Floored(usize),
    /// Some variance is no more than rounding error.
    Collapsed,
}

impl Soundness {
    /// What is wrong with the best start, if it is not sound.
    pub fn complaint(self) -> &'static str {
        match self {
            Self::Floored(_) => "in every start, some state collapses",
            _ => "in every start, some state rests on a handful of points",
        }
    }

    /// Without the count of directions, which grows with the number of states.
    pub fn class(self) -> Self {
        if let Self::Floored(_) = self { Self::Floored(0) } else { self }
    }
}

pub(super) fn assess(
    model: &Hmm,
    data: &Sequences<'_>,
    pooled: &[Moments],
    floor: &Pseudo,
) -> Result<Soundness> {
    let Some((kind, normals)) = normals(model) else {
        return Ok(Soundness::Sound);
    };
    if floor.is_zero() && normals.iter().any(Normal::is_noise) {
        return Ok(Soundness::Collapsed);
    } else if kind == Covariance::Tied && floor.is_zero() {
        return Ok(Soundness::Sound);
    }
    let occupancy = occupancy(model, data)?;
    let total: f64 = occupancy.iter().sum();
    let count = |normal: &Normal| occupancy[normal.state] * normal.weight;
    let narrow = |(column, pooled): (usize, &Moments)| {
        let scatters = normals.iter().map(|n| count(n) * n.covariance[[column, column]]);
        let average = scatters.sum::<f64>() / total;
        (NARROW_OVERALL * pooled.unit_variance()).min(NARROW_AMONG_PEERS * average)
    };
    let narrow: Vec<f64> = pooled.iter().enumerate().map(narrow).collect();
    // In very small data, half of a fair share is as much as can be asked.
    let fewest = HANDFUL.min(0.5 * total / normals.len() as f64);
    let floor: Vec<f64> = (0..pooled.len()).map(|column| 1.001 * floor.at(column)).collect();
    if floor[0] > 0.0 && normals.iter().any(|normal| normal.directions_under(&floor) > 0) {
        // An empty state is no better than one that has shrunk to a point.
        let lost = |normal: &Normal| match count(normal) < fewest {
            true => floor.len(),
            false => normal.directions_under(&floor),
        };
        return Ok(Soundness::Floored(normals.iter().map(lost).sum()));
    }
    let is_doubtful = |normal: &Normal| {
        let is_scant = count(normal) < EVIDENCE * pooled.len() as f64;
        count(normal) < fewest || is_scant && !exceeds(&normal.covariance, &narrow)
    };
    Ok(match normals.iter().any(is_doubtful) {
        true => Soundness::Doubtful,
        false => Soundness::Sound,
    })
}

/// Whether two states have become one Gaussian. Beside an outlier, that is how a start escapes
/// collapse, and it explains nothing.
pub(super) fn has_twins(model: &Hmm) -> bool {
    const ALIKE: f64 = 1e-6;
    let Some((kind, normals)) = normals(model) else { return false };
    let are_alike = |a: &Normal, b: &Normal| {
        let unit = |column: usize| a.covariance[[column, column]].sqrt();
        a.mean.indexed_iter().all(|(at, mean)| (mean - b.mean[at]).abs() <= ALIKE * unit(at))
            && a.covariance.indexed_iter().all(|((r, c), entry)| {
                (entry - b.covariance[[r, c]]).abs() <= ALIKE * unit(r) * unit(c)
            })
    };
    kind != Covariance::Tied
        && normals.len() == model.states()
        && (1..normals.len())
            .any(|k| normals[..k].iter().any(|other| are_alike(&normals[k], other)))
}

/// The floor under each column's variance in a regularised fit.
pub(super) fn floor(pooled: &[Moments], kind: Option<Covariance>) -> Pseudo {
    let of = |column: &Moments| (FLOOR * column.unit_variance()).max((1e-13 * column.mean).powi(2));
    match kind {
        Some(Covariance::Spherical) => Pseudo::Same(pooled.iter().map(of).fold(0.0, f64::max)),
        _ => Pseudo::Each(pooled.iter().map(of).collect()),
    }
}

/// The first state with a variance that is no more than rounding error.
pub(super) fn collapsed_state(model: &Hmm) -> Option<usize> {
    Some(normals(model)?.1.into_iter().find(Normal::is_noise)?.state)
}

/// Whether `matrix` has more variance in every direction than independent `variances` have.
fn exceeds(matrix: &Array2<f64>, variances: &[f64]) -> bool {
    let excess = matrix - &Array2::from_diag(&ArrayView1::from(variances));
    Gaussian::new(Array2::zeros((1, variances.len())), excess.insert_axis(Axis(0))).is_ok()
}

/// A state's Gaussian, or one component of its mixture.
struct Normal {
    state: usize,
    weight: f64,
    mean: Array1<f64>,
    covariance: Array2<f64>,
}

impl Normal {
    fn new(
        state: usize,
        weight: f64,
        mean: ArrayView1<'_, f64>,
        stored: ArrayViewD<'_, f64>,
    ) -> Self {
        let diagonal = |_| Array2::from_diag(&Array1::from_iter(stored.iter().copied()));
        let covariance = stored.to_owned().into_dimensionality().unwrap_or_else(diagonal);
        Self { state, weight, mean: mean.to_owned(), covariance }
    }

    fn directions_under(&self, floor: &[f64]) -> usize {
        raise_to_floor(&mut self.covariance.iter().copied().collect::<Vec<_>>(), floor)
    }

    fn is_noise(&self) -> bool {
        let noise = |(mean, variance): (&f64, &f64)| (1e-15 * mean).powi(2) + 1e-14 * variance;
        let columns = self.mean.iter().zip(self.covariance.diag());
        !exceeds(&self.covariance, &columns.map(noise).collect::<Vec<_>>())
    }
}

fn normals(model: &Hmm) -> Option<(Covariance, Vec<Normal>)> {
    if let Some(gaussian) = model.emission().downcast_ref::<Gaussian>() {
        let (means, covariances) = (gaussian.means(), gaussian.covariances());
        let normal = |k| Normal::new(k, 1.0, means.row(k), covariances.index_axis(Axis(0), k));
        return Some((gaussian.covariance(), (0..means.nrows()).map(normal).collect()));
    }
    let mixture = model.emission().downcast_ref::<GaussianMixture>()?;
    let (weights, means, covariances) = (mixture.weights(), mixture.means(), mixture.covariances());
    let normal = |((k, m), &weight)| {
        let (means, covariances) =
            (means.index_axis(Axis(0), k), covariances.index_axis(Axis(0), k));
        Normal::new(k, weight, means.row(m), covariances.index_axis(Axis(0), m))
    };
    Some((mixture.covariance(), weights.indexed_iter().map(normal).collect()))
}

/// The expected number of observed steps in each state.
fn occupancy(model: &Hmm, data: &Sequences<'_>) -> Result<Vec<f64>> {
    let (mut counts, mut values) = (vec![0.0; model.states()], vec![0.0; data.width()]);
    model.for_each_posterior_block(data, |first_step, rows: &[f64]| {
        for (step, posterior) in (first_step..).zip(rows.chunks_exact(model.states())) {
            data.read_row(step, &mut values);
            if values.iter().any(|value| !value.is_nan()) {
                counts.iter_mut().zip(posterior).for_each(|(count, p)| *count += p);
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(counts)
}

/// Says why every start collapsed.
pub(super) fn diagnose(states: usize, family: &Family, sample: &Sample) -> String {
    let pooled = Moments::of_columns(&sample.rows);
    let (width, normals) = (pooled.len(), states * family.components());
    let is_full = matches!(family.covariance(), Some(Covariance::Full | Covariance::Tied));
    let needed = normals * if is_full { width + 1 } else { 2 };
    let points = pooled.iter().map(|column| column.count as usize).max().unwrap_or(0);
    let distinct = |column: ArrayView1<'_, f64>| {
        let mut values: Vec<f64> = column.iter().copied().filter(|x| !x.is_nan()).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values.len()
    };
    let fewest = sample.rows.columns().into_iter().map(distinct).zip(1..).min();
    let (fewest, column) = fewest.unwrap_or_default();
    let column = if width > 1 { format!("column {column} of {width}") } else { "the data".into() };
    if points < needed {
        format!(
            "too few observations: {points}, where this model needs at least {needed}; \
             use fewer states or a diagonal covariance"
        )
    } else if fewest <= 1 {
        format!("{column} is constant, so it has no variance to estimate")
    } else if is_full && columns_are_dependent(&sample.rows) {
        "one column is a copy or a combination of others; leave it out or use a diagonal covariance"
            .to_owned()
    } else if fewest <= 2 * normals {
        format!("{column} has only {fewest} distinct values; use fewer states or a discrete family")
    } else {
        "a state shrank onto tied values or an outlier; use fewer states, or check the data"
            .to_owned()
    }
}

fn columns_are_dependent(rows: &Array2<f64>) -> bool {
    let is_complete = |&step: &usize| !rows.row(step).sum().is_nan();
    let complete: Vec<usize> = (0..rows.nrows()).filter(is_complete).collect();
    let points = super::groups::standardised(&rows.select(Axis(0), &complete));
    let negligible = vec![1e-10 * complete.len() as f64; rows.ncols()];
    complete.len() > rows.ncols() && !exceeds(&points.t().dot(&points), &negligible)
}
