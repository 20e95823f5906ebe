//! The gradient of the expected log-likelihood and the log-prior, by means and covariances.

use ndarray::{Array2, aview1};

use super::Normals;
use super::moments::{Moments, entries};
use crate::Priors;

impl Normals {
    /// With `P` the inverse covariance, `n` the weight, and `d` and `S` the summed deviations from
    /// the mean and their squares: `P d` for each mean, and `P (S P − n) / 2` for each covariance.
    pub fn slopes(&self, statistics: &[f64], priors: &Priors) -> [Vec<f64>; 2] {
        let (width, len, mut statistics) = (self.width, self.covariance_len(), statistics.to_vec());
        let (mut means, mut covariances) = (Vec::new(), Vec::new());
        for (index, numbers) in statistics.chunks_exact_mut(self.moments_len()).enumerate() {
            let (mean, factor) = (self.mean(index), &self.factors[index]);
            let mut moments = Moments::new(numbers, width);
            moments.move_to(mean);
            let Moments { weight, first, second, .. } = moments;

            let (pull, is_own) = (priors.means_weight.at(index), index % self.group() == 0);
            let gap = |d: usize| priors.means.at(index * width + d) - mean[d];
            (0..width).for_each(|d| first[d] += pull * gap(d));
            *weight += if is_own { priors.scatter_weight.at(index) } else { 0.0 };
            for (r, c, entry) in entries(width, len) {
                let scatter = self.prior_scatter(priors, index, r, c, entry);
                second[entry] += pull * gap(r) * gap(c) + if is_own { scatter } else { 0.0 };
            }

            if self.has_independent_columns() {
                for d in 0..width {
                    let precision = factor.precision(d, d);
                    means.push(precision * first[d]);
                    covariances.push(0.5 * precision * (second[d] * precision - *weight));
                }
                continue;
            }
            let precision = Array2::from_shape_fn((width, width), |(r, c)| factor.precision(r, c));
            let scatter =
                Array2::from_shape_fn((width, width), |(r, c)| second[r.max(c) * width + r.min(c)]);
            means.extend(precision.dot(&aview1(first)));
            let excess = scatter.dot(&precision) - Array2::<f64>::eye(width) * *weight;
            covariances.extend((precision.dot(&excess) * 0.5).iter());
        }
        [means, covariances]
    }
}
