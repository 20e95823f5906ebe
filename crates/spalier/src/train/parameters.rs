//! A model taken apart into tables of numbers, and put together again.

use std::sync::Arc;

use ndarray::{Array, ArrayViewD, Dimension};

use crate::{
    Categorical, Chain, Covariance, Emission, Gaussian, GaussianMixture, Hmm, Multinomial, Poisson,
    Result,
};

/// The start, then each state's arcs and end, then the [`blocks`] of the emission.
#[derive(Clone)]
pub(crate) struct Parameters(pub Vec<Vec<f64>>);

/// The arrays of a built-in family, by their names in the model file. Other families show none,
/// nor do symbols with contexts, whose orders cannot move apart.
pub(super) fn blocks(emission: &dyn Emission) -> Vec<(&'static str, ArrayViewD<'_, f64>)> {
    if let Some(gaussian) = emission.downcast_ref::<Gaussian>() {
        vec![("means", gaussian.means().into_dyn()), ("covariances", gaussian.covariances())]
    } else if let Some(mixture) = emission.downcast_ref::<GaussianMixture>() {
        vec![
            ("weights", mixture.weights().into_dyn()),
            ("means", mixture.means().into_dyn()),
            ("covariances", mixture.covariances()),
        ]
    } else if let Some(poisson) = emission.downcast_ref::<Poisson>() {
        vec![("rates", poisson.rates().into_dyn())]
    } else if emission.order() > 0 {
        Vec::new()
    } else {
        let probs = emission.downcast_ref().map(Categorical::probs);
        let probs = probs.or(emission.downcast_ref().map(Multinomial::probs));
        probs.into_iter().map(|probs| ("probs", probs.into_dyn())).collect()
    }
}

/// The names along an axis of one of the [`blocks`], other than the first.
pub(super) fn axis_names(model: &Hmm, axis: usize, length: usize) -> Vec<String> {
    let emission = model.emission();
    let is_of_components = axis == 1 && emission.downcast_ref::<GaussianMixture>().is_some();
    let columns = model.columns().filter(|_| !is_of_components);
    let symbols = emission.downcast_ref().map(Categorical::symbols);
    symbols.unwrap_or_else(|| crate::check::names_or_numbers(columns, length))
}

/// How the covariances of a Gaussian family are stored.
#[derive(Clone, Copy)]
pub(super) struct Covariances {
    pub kind: Covariance,
    pub width: usize,
    /// The numbers of one Gaussian.
    pub len: usize,
    /// How many neighbours share them.
    pub copies: usize,
}

impl Covariances {
    pub fn of(emission: &dyn Emission) -> Option<Self> {
        let (kind, neighbours) = match emission.downcast_ref::<GaussianMixture>() {
            Some(mixture) => (mixture.covariance(), mixture.weights().ncols()),
            None => (emission.downcast_ref::<Gaussian>()?.covariance(), emission.states()),
        };
        let width = emission.width();
        let len = if kind.is_diagonal() { width } else { width * width };
        let copies = if kind == Covariance::Tied { neighbours } else { 1 };
        Some(Self { kind, width, len, copies })
    }

    /// Where the variance that belongs to an entry of the means is stored.
    pub fn variance_at(self, mean: usize) -> usize {
        if self.kind.is_diagonal() { mean } else { mean * self.width + mean % self.width }
    }
}

impl Parameters {
    pub fn of(model: &Hmm) -> Self {
        let chain = model.chain();
        let row = |from| {
            let arcs = chain.arcs_from(from).map(|(_, p)| p);
            arcs.chain(chain.end().map(|end| end[from])).collect()
        };
        let mut tables = vec![chain.start().to_vec()];
        tables.extend((0..chain.states()).map(row));
        let blocks = blocks(model.emission());
        tables.extend(blocks.iter().map(|(_, block)| block.iter().copied().collect()));
        Self(tables)
    }

    /// The model that has these numbers in the places of those of `like`.
    pub fn into_model(mut self, like: &Hmm) -> Result<Hmm> {
        let (old, states) = (like.chain(), like.states());
        let emission = rebuilt(like, self.0.split_off(1 + states))?;
        let rows = self.0.split_off(1);
        let arcs = rows.iter().enumerate().flat_map(|(from, row)| {
            old.arcs_from(from).zip(row).map(move |((to, _), &p)| (from, to, p))
        });
        let end = old.end().map(|_| rows.iter().map(|row| row[row.len() - 1]).collect());
        like.with_parameters(Chain::from_arcs(self.0.remove(0), arcs, end)?, emission)
    }
}

/// The next table, as an array of the given shape.
fn next<D: Dimension>(tables: &mut impl Iterator<Item = Vec<f64>>, shape: D) -> Array<f64, D> {
    Array::from_shape_vec(shape, tables.next().unwrap_or_default()).expect("the old shape")
}

fn rebuilt(like: &Hmm, tables: Vec<Vec<f64>>) -> Result<Arc<dyn Emission>> {
    let (old, tables) = (like.emission(), &mut tables.into_iter());
    Ok(if let Some(old) = old.downcast_ref::<Categorical>().filter(|old| old.order() == 0) {
        Arc::new(old.with_probs(next(tables, old.probs().raw_dim())))
    } else if let Some(old) = old.downcast_ref::<Multinomial>() {
        let new = Multinomial::new(next(tables, old.probs().raw_dim()))?;
        Arc::new(old.trials().into_iter().fold(new, Multinomial::with_trials))
    } else if let Some(old) = old.downcast_ref::<Poisson>() {
        Arc::new(Poisson::new(next(tables, old.rates().raw_dim()))?)
    } else if let Some(old) = old.downcast_ref::<Gaussian>() {
        let means = next(tables, old.means().raw_dim());
        let covariances = next(tables, old.covariances().raw_dim());
        Arc::new(Gaussian::with_covariance(old.covariance(), means, covariances)?)
    } else if let Some(old) = old.downcast_ref::<GaussianMixture>() {
        let weights = next(tables, old.weights().raw_dim());
        let means = next(tables, old.means().raw_dim());
        let covariances = next(tables, old.covariances().raw_dim());
        Arc::new(GaussianMixture::with_covariance(old.covariance(), weights, means, covariances)?)
    } else {
        like.shared_emission()
    })
}
