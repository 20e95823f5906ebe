//! A model as the tree of its file.

use super::node::Node;
use super::{FORMAT_NAME, FORMAT_VERSION};
use crate::{
    Categorical, Emission, Error, Gaussian, GaussianMixture, Hmm, Multinomial, Poisson, Result,
};

/// Up to this many states, a matrix is easier to read than tables, however many zeros it has.
const SMALL_CHAIN: usize = 8;

pub(super) fn model(model: &Hmm) -> Result<Vec<(String, Node)>> {
    let model = &model.without_unused_arcs()?;
    let (chain, names) = (model.chain(), model.state_names());
    let states = names.len();
    let sparse = states > SMALL_CHAIN && chain.arc_count() / states * 3 < states;
    let by_name = |row: &mut dyn Iterator<Item = (usize, f64)>| {
        let present = row.filter(|&(_, p)| p != 0.0);
        Node::table(present.map(|(state, p)| (names[state].as_str(), Node::Number(p))))
    };
    let vector = |values: &[f64]| match sparse {
        true => by_name(&mut values.iter().copied().enumerate()),
        false => Node::numbers(values),
    };
    let transitions = if sparse {
        let rows = (0..states).map(|from| by_name(&mut chain.arcs_from(from)));
        Node::table(names.iter().map(String::as_str).zip(rows))
    } else {
        Node::array(chain.transitions().view().into_dyn())
    };
    let format = format!("{FORMAT_NAME}/{FORMAT_VERSION}");
    let arcs = model.emits_on_transitions().then(|| model.emitter_names());
    let emitted = (!model.is_observed()).then(|| emission(model.emission(), arcs.as_deref()));
    let entries = [
        ("format", Some(Node::Text(format))),
        ("states", Some(Node::texts(&names))),
        ("labels", model.labels().map(Node::texts)),
        ("columns", model.columns().map(Node::texts)),
        ("emit_on", arcs.as_ref().map(|_| Node::Text(model.emit_on().to_string()))),
        ("start", Some(vector(chain.start()))),
        ("transitions", Some(transitions)),
        ("end", chain.end().map(vector)),
        ("emission", emitted.transpose()?),
    ];
    let present = |(key, node): (&str, Option<Node>)| Some((key.to_owned(), node?));
    Ok(entries.into_iter().filter_map(present).collect())
}

/// The order of `arcs` is hard to see in a file, so their parameters are tables by name.
fn emission(emission: &dyn Emission, arcs: Option<&[String]>) -> Result<Node> {
    let rows = |values| match (Node::array(values), arcs) {
        (Node::List(rows), Some(arcs)) => Node::table(arcs.iter().map(String::as_str).zip(rows)),
        (list, _) => list,
    };
    let family = emission.family();
    let mut entries = vec![("family", Node::Text(family.to_owned()))];
    if let Some(categorical) = emission.downcast_ref::<Categorical>() {
        entries.extend(categorical.symbol_names().map(|names| ("symbols", Node::texts(names))));
        let contexts = categorical.context_probs();
        entries.extend(contexts.map(|_| ("order", Node::Whole(categorical.order() as i64))));
        entries.push(("probs", rows(categorical.probs().into_dyn())));
        entries.extend(contexts.map(|probs| ("context_probs", rows(probs.into_dyn()))));
    } else if let Some(multinomial) = emission.downcast_ref::<Multinomial>() {
        let whole = |n: u64| i64::try_from(n).map_or(Node::Number(n as f64), Node::Whole);
        entries.extend(multinomial.trials().map(|trials| ("trials", whole(trials))));
        entries.push(("probs", rows(multinomial.probs().into_dyn())));
    } else if let Some(poisson) = emission.downcast_ref::<Poisson>() {
        entries.push(("rates", rows(poisson.rates().into_dyn())));
    } else if let Some(gaussian) = emission.downcast_ref::<Gaussian>() {
        entries.extend([
            ("covariance", Node::Text(gaussian.covariance().to_string())),
            ("means", rows(gaussian.means().into_dyn())),
            ("covariances", rows(gaussian.covariances())),
        ]);
    } else if let Some(mixture) = emission.downcast_ref::<GaussianMixture>() {
        entries.extend([
            ("covariance", Node::Text(mixture.covariance().to_string())),
            ("weights", rows(mixture.weights().into_dyn())),
            ("means", rows(mixture.means().into_dyn())),
            ("covariances", rows(mixture.covariances())),
        ]);
    } else {
        let problem = format!("a model file cannot hold the custom family {family:?}");
        return Err(Error::File(problem));
    }
    Ok(Node::table(entries))
}
