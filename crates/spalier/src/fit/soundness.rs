//! Telling a real optimum from a Gaussian that has shrunk onto a few points.
//!
//! The likelihood of such a Gaussian grows without bound, so it would win every comparison.

use std::ops::ControlFlow;

use ndarray::{Array2, ArrayD, ArrayView1, Axis, Ix2};

use super::Family;
use super::sample::{Moments, Sample};
use crate::{Covariance, Error, Gaussian, GaussianMixture, Hmm, Result, Sequences};

/// With fewer expected observations than this, a variance means little.
const HANDFUL: f64 = 5.0;
/// A variance under this share of the data's is narrow, and needs more evidence.
const NARROW: f64 = 1e-3;
const EVIDENCE_PER_COLUMN: f64 = 30.0;

/// From better to worse.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Soundness {
    Sound,
    /// Some Gaussian rests on a handful of points.
    Doubtful,
    /// Some variance is no more than rounding error.
    Collapsed,
}

pub(super) fn assess(model: &Hmm, data: &Sequences<'_>, pooled: &[Moments]) -> Result<Soundness> {
    let Some(Normals {
        kind,
        weights,
        means,
        covariances,
    }) = Normals::of(model)
    else {
        return Ok(Soundness::Sound);
    };
    let occupancy = occupancy(model, data)?;
    let narrow: Vec<f64> = pooled
        .iter()
        .map(|column| NARROW * column.unit_variance())
        .collect();
    let mut worst = Soundness::Sound;
    for ((state, component), weight) in weights.indexed_iter() {
        let mean = means
            .index_axis(Axis(0), state)
            .index_axis_move(Axis(0), component);
        let covariance = covariances
            .index_axis(Axis(0), state)
            .index_axis_move(Axis(0), component);
        let matrix = match covariance.view().into_dimensionality::<Ix2>() {
            Ok(matrix) => matrix.to_owned(),
            Err(_) => Array2::from_diag(&ArrayView1::from(&Vec::from_iter(
                covariance.iter().copied(),
            ))),
        };
        let noise = |(mean, variance): (&f64, &f64)| (1e-15 * mean).powi(2) + 1e-14 * variance;
        let rounding: Vec<f64> = mean.iter().zip(matrix.diag()).map(noise).collect();
        let count = occupancy[state] * weight;
        let is_scant = count < EVIDENCE_PER_COLUMN * pooled.len() as f64;
        if !exceeds(&matrix, &rounding) {
            return Ok(Soundness::Collapsed);
        } else if kind != Covariance::Tied
            && (count < HANDFUL || is_scant && !exceeds(&matrix, &narrow))
        {
            worst = Soundness::Doubtful;
        }
    }
    Ok(worst)
}

/// Whether `matrix` has more variance in every direction than independent `variances` have.
fn exceeds(matrix: &Array2<f64>, variances: &[f64]) -> bool {
    let excess = matrix - &Array2::from_diag(&ArrayView1::from(variances));
    Gaussian::new(
        Array2::zeros((1, variances.len())),
        excess.insert_axis(Axis(0)),
    )
    .is_ok()
}

/// A Gaussian emission or mixture, with axes for state and component.
struct Normals {
    kind: Covariance,
    weights: Array2<f64>,
    means: ArrayD<f64>,
    covariances: ArrayD<f64>,
}

impl Normals {
    fn of(model: &Hmm) -> Option<Self> {
        if let Some(gaussian) = model.emission().downcast_ref::<Gaussian>() {
            return Some(Self {
                kind: gaussian.covariance(),
                weights: Array2::ones((model.states(), 1)),
                means: gaussian.means().to_owned().insert_axis(Axis(1)).into_dyn(),
                covariances: gaussian.covariances().to_owned().insert_axis(Axis(1)),
            });
        }
        let mixture = model.emission().downcast_ref::<GaussianMixture>()?;
        Some(Self {
            kind: mixture.covariance(),
            weights: mixture.weights().to_owned(),
            means: mixture.means().to_owned().into_dyn(),
            covariances: mixture.covariances().to_owned(),
        })
    }
}

/// The expected number of observed steps in each state.
fn occupancy(model: &Hmm, data: &Sequences<'_>) -> Result<Vec<f64>> {
    let (mut counts, mut values) = (vec![0.0; model.states()], vec![0.0; data.width()]);
    model.for_each_posterior_block(data, |first_step, rows: &[f64]| {
        for (step, posterior) in (first_step..).zip(rows.chunks_exact(model.states())) {
            data.read_row(step, &mut values);
            if values.iter().any(|value| !value.is_nan()) {
                counts
                    .iter_mut()
                    .zip(posterior)
                    .for_each(|(count, p)| *count += p);
            }
        }
        ControlFlow::Continue(())
    })?;
    Ok(counts)
}

/// Says why every start collapsed.
pub(super) fn diagnose(states: usize, family: &Family, sample: &Sample) -> Error {
    let pooled = Moments::of_columns(&sample.rows);
    let (width, normals) = (pooled.len(), states * family.components());
    let is_full = matches!(
        family.covariance(),
        Some(Covariance::Full | Covariance::Tied)
    );
    let needed = normals * if is_full { width + 1 } else { 2 };
    let points = pooled
        .iter()
        .map(|column| column.count as usize)
        .max()
        .unwrap_or(0);
    let distinct = |column: ArrayView1<'_, f64>| {
        let mut values: Vec<f64> = column.iter().copied().filter(|x| !x.is_nan()).collect();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values.len()
    };
    let fewest = sample
        .rows
        .columns()
        .into_iter()
        .map(distinct)
        .zip(1..)
        .min();
    let (fewest, column) = fewest.unwrap_or_default();
    let column = if width > 1 {
        format!("column {column} of {width}")
    } else {
        "the data".into()
    };
    let cause = if points < needed {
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
        "a state shrank onto tied values or an outlier; use fewer states, a tied covariance or a prior"
            .to_owned()
    };
    Error::Option(format!("every start collapsed: {cause}"))
}

fn columns_are_dependent(rows: &Array2<f64>) -> bool {
    let is_complete = |&step: &usize| !rows.row(step).sum().is_nan();
    let complete: Vec<usize> = (0..rows.nrows()).filter(is_complete).collect();
    let points = super::groups::standardised(&rows.select(Axis(0), &complete));
    let negligible = vec![1e-10 * complete.len() as f64; rows.ncols()];
    complete.len() > rows.ncols() && !exceeds(&points.t().dot(&points), &negligible)
}
