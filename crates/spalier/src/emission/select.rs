//! Some states of an emission, as an emission of their own.

use std::sync::Arc;

use ndarray::Axis;

use super::{Categorical, Emission, Gaussian, GaussianMixture, Multinomial, Poisson};
use crate::{Error, Result};

/// Like [`select`], where a family of the user's own is an error.
pub(crate) fn select_built_in(old: &dyn Emission, states: &[usize]) -> Result<Arc<dyn Emission>> {
    let problem = || format!("the family {:?} cannot be moved onto arcs", old.family());
    select(old, states)?.ok_or_else(|| Error::Option(problem()))
}

/// The given states, in that order. `None` for a family of the user's own.
pub(crate) fn select(old: &dyn Emission, states: &[usize]) -> Result<Option<Arc<dyn Emission>>> {
    Ok(Some(if let Some(old) = old.downcast_ref::<Categorical>() {
        Arc::new(old.selected(states)?)
    } else if let Some(old) = old.downcast_ref::<Multinomial>() {
        let new = Multinomial::new(old.probs().select(Axis(0), states))?;
        Arc::new(old.trials().into_iter().fold(new, Multinomial::with_trials))
    } else if let Some(old) = old.downcast_ref::<Poisson>() {
        Arc::new(Poisson::new(old.rates().select(Axis(0), states))?)
    } else if let Some(old) = old.downcast_ref::<Gaussian>() {
        let means = old.means().select(Axis(0), states);
        let covariances = old.covariances().select(Axis(0), states);
        Arc::new(Gaussian::with_covariance(old.covariance(), means, covariances)?)
    } else if let Some(old) = old.downcast_ref::<GaussianMixture>() {
        let weights = old.weights().select(Axis(0), states);
        let means = old.means().select(Axis(0), states);
        let covariances = old.covariances().select(Axis(0), states);
        Arc::new(GaussianMixture::with_covariance(old.covariance(), weights, means, covariances)?)
    } else {
        return Ok(None);
    }))
}
