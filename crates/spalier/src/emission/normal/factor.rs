//! A covariance in the form that densities need.

use std::f64::consts::TAU;
use std::sync::OnceLock;

#[derive(Debug, Clone)]
pub(super) struct Factor {
    /// `ln p` at the mean.
    pub peak: f64,
    pub form: Form,
    /// For independent columns, `[1 / sd, −mean / sd]`, unless a mean is so many standard
    /// deviations from zero that rounding the second would show.
    pub standardisers: Option<Vec<[f64; 2]>>,
    log_scales: OnceLock<Vec<f64>>,
}

#[derive(Debug, Clone)]
pub(super) enum Form {
    /// `1 / variance` for each column.
    Diagonal(Vec<f64>),
    Full(Triangles),
}

/// Lower triangles, each stored as a D×D matrix.
#[derive(Debug, Clone)]
pub(super) struct Triangles {
    width: usize,
    /// `L`, with `L Lᵀ` the covariance.
    root: Vec<f64>,
    /// `L⁻¹`, which turns deviations into independent standard normals.
    pub whitener: Vec<f64>,
    precision: OnceLock<Vec<f64>>,
}

impl Factor {
    /// Takes D variances or a D×D matrix.
    pub fn new(mean: &[f64], covariance: &[f64]) -> Result<Self, String> {
        let width = mean.len();
        let stride = if covariance.len() == width { 1 } else { width + 1 };
        if let Some(variance) = covariance.iter().step_by(stride).find(|&&v| v < f64::MIN_POSITIVE)
        {
            return Err(format!("is not positive definite: it has the variance {variance:?}"));
        }
        let (log_determinant, form) = if covariance.len() == width {
            let precisions = covariance.iter().map(|variance| variance.recip()).collect();
            (
                covariance.iter().map(|variance| variance.ln()).sum::<f64>(),
                Form::Diagonal(precisions),
            )
        } else {
            let triangles = Triangles::new(covariance, width)?;
            let diagonal = triangles.root.iter().step_by(stride);
            (2.0 * diagonal.map(|root| root.ln()).sum::<f64>(), Form::Full(triangles))
        };
        let peak = -0.5 * (width as f64 * TAU.ln() + log_determinant);
        let standardiser = |(mean, variance): (&f64, &f64)| {
            let scale = variance.sqrt().recip();
            (mean.abs() * scale <= 256.0).then_some([scale, -mean * scale])
        };
        let standardisers = (covariance.len() == width)
            .then(|| mean.iter().zip(covariance).map(standardiser).collect())
            .flatten();
        Ok(Self { peak, form, standardisers, log_scales: OnceLock::new() })
    }

    /// `ln(2π variance)` for each independent column: its part of `−2 peak`.
    pub fn log_scales(&self) -> &[f64] {
        self.log_scales.get_or_init(|| match &self.form {
            Form::Diagonal(precisions) => precisions.iter().map(|p| TAU.ln() - p.ln()).collect(),
            Form::Full(_) => Vec::new(),
        })
    }

    /// Turns independent standard normals into deviations from the mean.
    pub fn colour(&self, row: &mut [f64]) {
        match &self.form {
            Form::Diagonal(precisions) => {
                row.iter_mut().zip(precisions).for_each(|(x, precision)| *x /= precision.sqrt());
            }
            Form::Full(triangles) => {
                for (r, root) in triangles.root.chunks_exact(triangles.width).enumerate().rev() {
                    row[r] = root[..=r].iter().zip(&*row).map(|(l, z)| l * z).sum();
                }
            }
        }
    }

    /// One entry of the inverse covariance.
    pub fn precision(&self, row: usize, column: usize) -> f64 {
        match &self.form {
            Form::Diagonal(precisions) if row == column => precisions[row],
            Form::Diagonal(_) => 0.0,
            Form::Full(triangles) => triangles.precision()[row * triangles.width + column],
        }
    }
}

impl Triangles {
    fn new(covariance: &[f64], width: usize) -> Result<Self, String> {
        let at = |r: usize, c: usize| covariance[r * width + c];
        for (r, c) in (0..width).flat_map(|r| (0..r).map(move |c| (r, c))) {
            if (at(r, c) - at(c, r)).abs() > 1e-6 * at(r, r).sqrt() * at(c, c).sqrt() {
                return Err(format!("is not symmetric: it has {} opposite {}", at(r, c), at(c, r)));
            }
        }
        let mut root = covariance.to_vec();
        if !cholesky(&mut root, width) {
            return Err("is not positive definite: its correlations are too strong".into());
        }
        let mut whitener = vec![0.0; width * width];
        invert_triangle(&root, width, &mut whitener);
        Ok(Self { width, root, whitener, precision: OnceLock::new() })
    }

    /// The whole inverse covariance, D×D.
    fn precision(&self) -> &[f64] {
        self.precision.get_or_init(|| {
            let mut precision = vec![0.0; self.whitener.len()];
            square_triangle(&self.whitener, self.width, &mut precision);
            precision
        })
    }
}

/// Replaces the lower triangle of an n×n matrix by its Cholesky factor, and says whether every
/// pivot stood clear of rounding noise. The factor is finite either way.
pub(crate) fn cholesky(matrix: &mut [f64], n: usize) -> bool {
    let mut definite = true;
    for r in 0..n {
        let (above, rest) = matrix.split_at_mut(r * n);
        let row = &mut rest[..=r];
        for (c, other) in above.chunks_exact(n).enumerate() {
            let known: f64 = row[..c].iter().zip(other).map(|(a, b)| a * b).sum();
            row[c] = (row[c] - known) / other[c];
        }
        let pivot = row[r] - row[..r].iter().map(|a| a * a).sum::<f64>();
        let noise = row[r] * f64::EPSILON * (4 * n) as f64;
        definite &= pivot > noise;
        row[r] = pivot.max(noise).sqrt();
    }
    definite
}

/// Writes the inverse of a lower triangle to the lower triangle of `inverse`.
fn invert_triangle(lower: &[f64], n: usize, inverse: &mut [f64]) {
    for r in 0..n {
        let (above, rest) = inverse.split_at_mut(r * n);
        let row = &mut rest[..=r];
        row.fill(0.0);
        row[r] = 1.0;
        for (k, other) in above.chunks_exact(n).enumerate() {
            row[..=k].iter_mut().zip(other).for_each(|(x, w)| *x -= lower[r * n + k] * w);
        }
        row.iter_mut().for_each(|x| *x /= lower[r * n + r]);
    }
}

/// Writes `Wᵀ W` for a lower triangle `W`.
fn square_triangle(lower: &[f64], n: usize, square: &mut [f64]) {
    square.fill(0.0);
    for (k, row) in lower.chunks_exact(n).enumerate() {
        for (out, a) in square.chunks_exact_mut(n).zip(&row[..=k]) {
            out.iter_mut().zip(&row[..=k]).for_each(|(x, b)| *x += a * b);
        }
    }
}
