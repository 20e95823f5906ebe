//! A stable, meaningful order for states that had none.

use std::sync::Arc;

use ndarray::{Array1, Array2, ArrayD, ArrayView2, Axis};

use crate::emission::select;
use crate::{
    Categorical, Chain, Emission, Gaussian, GaussianMixture, Hmm, Multinomial, Poisson, Result,
};

/// Sorts the states of a model, and the components of a mixture, by their means.
pub(super) fn sorted(model: &Hmm) -> Result<Hmm> {
    let Some((order, emission)) = sorted_emission(model.emission())? else {
        return Ok(model.clone());
    };
    let start = order.iter().map(|&state| model.chain().start()[state]);
    let transitions = model.chain().transitions().select(Axis(0), &order).select(Axis(1), &order);
    let end = model.chain().end().map(|end| order.iter().map(|&state| end[state]).collect());
    Hmm::from_shared(Chain::with_end(start.collect(), transitions, end)?, emission)
}

type Sorted = (Vec<usize>, Arc<dyn Emission>);

fn sorted_emission(emission: &dyn Emission) -> Result<Option<Sorted>> {
    let order = if let Some(old) = emission.downcast_ref::<Categorical>() {
        by_mean_position(old.probs())
    } else if let Some(old) = emission.downcast_ref::<Multinomial>() {
        by_mean_position(old.probs())
    } else if let Some(old) = emission.downcast_ref::<Poisson>() {
        by_rows(old.rates())
    } else if let Some(old) = emission.downcast_ref::<Gaussian>() {
        by_rows(old.means())
    } else {
        return emission.downcast_ref().map(sorted_mixture).transpose();
    };
    Ok(select(emission, &order)?.map(|emission| (order, emission)))
}

fn sorted_mixture(old: &GaussianMixture) -> Result<Sorted> {
    let weighted = &old.means() * &old.weights().insert_axis(Axis(2));
    let order = by_rows(weighted.sum_axis(Axis(1)).view());
    let mut weights = old.weights().select(Axis(0), &order);
    let mut means = old.means().select(Axis(0), &order);
    let mut covariances: ArrayD<f64> = old.covariances().select(Axis(0), &order);
    for state in 0..order.len() {
        let components = by_rows(means.index_axis(Axis(0), state));
        let parameters =
            [weights.view_mut().into_dyn(), means.view_mut().into_dyn(), covariances.view_mut()];
        for parameter in parameters {
            let mut own = parameter.index_axis_move(Axis(0), state);
            let sorted = own.select(Axis(0), &components);
            own.assign(&sorted);
        }
    }
    let new = GaussianMixture::with_covariance(old.covariance(), weights, means, covariances)?;
    Ok((order, Arc::new(new)))
}

/// By the first column, then the second, and so on.
fn by_rows(rows: ArrayView2<'_, f64>) -> Vec<usize> {
    let mut order: Vec<usize> = (0..rows.nrows()).collect();
    order.sort_by(|&a, &b| {
        let mut columns = rows.columns().into_iter().map(|column| column[a].total_cmp(&column[b]));
        columns.find(|ordering| ordering.is_ne()).unwrap_or(a.cmp(&b))
    });
    order
}

fn by_mean_position(probs: ArrayView2<'_, f64>) -> Vec<usize> {
    let positions = Array1::range(0.0, probs.ncols() as f64, 1.0);
    let means: Array2<f64> = probs.dot(&positions).insert_axis(Axis(1));
    by_rows(means.view())
}
