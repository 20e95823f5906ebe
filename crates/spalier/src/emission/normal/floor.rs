//! A lower bound on covariances.

use super::factor::cholesky;

/// Gives `covariance`, which is D variances or a D×D matrix, at least the variance of independent
/// columns with the variances `floor`, in every direction. Returns in how many it had less.
///
/// Of all covariances that obey the floor, the result has the highest likelihood.
pub(crate) fn raise_to_floor(covariance: &mut [f64], floor: &[f64]) -> usize {
    let width = floor.len();
    if covariance.len() == width {
        let low = covariance.iter_mut().zip(floor).filter(|(variance, floor)| **variance < **floor);
        return low.map(|(variance, floor)| *variance = *floor).count();
    }
    let unit = |entry: usize| floor[entry / width].sqrt() * floor[entry % width].sqrt();
    let mut relative: Vec<f64> = (0..width * width).map(|at| covariance[at] / unit(at)).collect();
    let mut excess = relative.clone();
    excess.iter_mut().step_by(width + 1).for_each(|variance| *variance -= 1.0);
    if cholesky(&mut excess, width) {
        return 0;
    }
    let (directions, mut raised) = (diagonalise(&mut relative, width), 0);
    for (direction, variance) in directions.chunks(width).zip(relative.iter().step_by(width + 1)) {
        if *variance < 1.0 {
            raised += 1;
            for (at, entry) in covariance.iter_mut().enumerate() {
                *entry +=
                    direction[at / width] * direction[at % width] * (1.0 - variance) * unit(at);
            }
        }
    }
    raised
}

/// Jacobi's method, which keeps small eigenvalues accurate beside huge ones. Leaves them on the
/// diagonal of the symmetric n×n `matrix`, and returns the eigenvectors as rows.
fn diagonalise(matrix: &mut [f64], n: usize) -> Vec<f64> {
    const MOST_SWEEPS: usize = 30;
    let mut vectors: Vec<f64> = (0..n * n).map(|at| f64::from(at % (n + 1) == 0)).collect();
    for _ in 0..MOST_SWEEPS {
        let mut is_diagonal = true;
        for (p, q) in (0..n).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let (first, second, between) =
                (matrix[p * n + p], matrix[q * n + q], matrix[p * n + q]);
            // Below 1, all that matters is how far below.
            if between.abs() <= f64::EPSILON * first.max(1.0).sqrt() * second.max(1.0).sqrt() {
                continue;
            }
            is_diagonal = false;
            let (sin, cos) = (0.5 * (2.0 * between / (first - second)).atan()).sin_cos();
            let turn = |values: &mut [f64], a: usize, b: usize| {
                (values[a], values[b]) =
                    (cos * values[a] + sin * values[b], cos * values[b] - sin * values[a]);
            };
            (0..n).for_each(|k| turn(matrix, p * n + k, q * n + k));
            (0..n).for_each(|k| turn(matrix, k * n + p, k * n + q));
            (0..n).for_each(|k| turn(&mut vectors, p * n + k, q * n + k));
            (matrix[p * n + q], matrix[q * n + p]) = (0.0, 0.0);
        }
        if is_diagonal {
            break;
        }
    }
    vectors
}
