//! A model's parameters one by one, under the names that freezing takes.

use ndarray::Dimension;

use super::parameters::{Covariances, Parameters, axis_names, blocks};
use super::{Frozen, Ties};
use crate::{Covariance, Hmm};

/// The values that a number can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Support {
    Real,
    Positive,
    Probability,
    Correlation,
}

pub(crate) struct Entry {
    pub name: String,
    pub support: Support,
    pub is_frozen: bool,
    /// The other states that have this very parameter.
    pub shared_with: Vec<String>,
    /// For a probability, its distribution: a table, and a row in it.
    pub distribution: Option<(usize, usize)>,
    /// The state, if this is its probability of staying.
    pub stay: Option<usize>,
    place: Place,
}

enum Place {
    At(usize, usize),
    /// A table, and in it a covariance and its two variances.
    Correlation(usize, [usize; 3]),
    /// A transition that is no arc any more.
    Vanished,
}

impl Entry {
    fn new(name: String, support: Support, is_frozen: bool, place: Place) -> Self {
        let shared_with = Vec::new();
        Self { name, support, is_frozen, shared_with, distribution: None, stay: None, place }
    }

    fn value(&self, Parameters(tables): &Parameters) -> f64 {
        match self.place {
            Place::At(table, entry) => tables[table][entry],
            Place::Correlation(table, entries) => {
                let [both, one, other] = entries.map(|entry| tables[table][entry]);
                both / one.sqrt() / other.sqrt()
            }
            Place::Vanished => 0.0,
        }
    }
}

/// Every parameter but the zeros that training began with. What is tied comes once.
pub(crate) struct Entries(pub Vec<Entry>);

impl Entries {
    /// `outset` is a model with those zeros, if there were any. `frozen` has been looked up.
    pub fn new(model: &Hmm, outset: Option<&Hmm>, frozen: &Frozen, ties: &Ties) -> Self {
        let mut entries = Self(Vec::new());
        entries.add_chain(model, outset, frozen, ties);
        entries.add_emission(model, outset, frozen, ties);
        entries
    }

    /// Their values in a model with the same arcs.
    pub fn values(&self, model: &Hmm) -> Vec<f64> {
        let parameters = Parameters::of(model);
        self.0.iter().map(|entry| entry.value(&parameters)).collect()
    }

    fn add_chain(&mut self, model: &Hmm, outset: Option<&Hmm>, frozen: &Frozen, ties: &Ties) {
        let (chain, states, names) = (model.chain(), model.states(), model.state_names());
        let outset = outset.map(Hmm::chain);
        let probability = |table, name, is_frozen, place| Entry {
            distribution: Some((table, 0)),
            ..Entry::new(name, Support::Probability, is_frozen, place)
        };
        for (state, name) in names.iter().enumerate() {
            if chain.start()[state] > 0.0 || outset.is_none_or(|old| old.start()[state] > 0.0) {
                let (name, is_frozen) = (format!("start[{name}]"), frozen.holds("start", state));
                self.0.push(probability(0, name, is_frozen, Place::At(0, state)));
            }
        }
        for from in (0..states).filter(|&from| !ties.transitions.is_follower(from)) {
            let (table, first) = (1 + from, self.0.len());
            let targets: Vec<usize> = match outset {
                Some(old) => old.arcs_from(from).map(|(to, _)| to).collect(),
                None => (0..states).collect(),
            };
            for to in targets {
                let name = format!("transitions[{}][{}]", names[from], names[to]);
                let arc = chain.arc_index(from, to).map(|arc| arc - chain.first_arc(from));
                let place = arc.map_or(Place::Vanished, |arc| Place::At(table, arc));
                let is_frozen = frozen.holds("transitions", from * states + to);
                let stay = Some(to).filter(|to| ties.transitions.peers(from).contains(to));
                self.0.push(Entry { stay, ..probability(table, name, is_frozen, place) });
            }
            let could_end = outset.and_then(|old| old.end()).is_none_or(|end| end[from] > 0.0);
            if chain.end().is_some() && could_end {
                let is_frozen = frozen.contains("transitions") || frozen.holds("end", from);
                let place = Place::At(table, chain.arcs_from(from).len());
                self.0.push(probability(table, format!("end[{}]", names[from]), is_frozen, place));
            }
            let others = others(&ties.transitions.peers(from), &names);
            self.0[first..].iter_mut().for_each(|entry| entry.shared_with.clone_from(&others));
        }
    }

    fn add_emission(&mut self, model: &Hmm, outset: Option<&Hmm>, frozen: &Frozen, ties: &Ties) {
        let (emitters, old) = (model.emitter_names(), outset.map(Parameters::of));
        let gaussian = Covariances::of(model.emission());
        for (table, (block, array)) in (1 + model.states()..).zip(blocks(model.emission())) {
            let axes = array.shape().iter().enumerate().skip(1);
            let axes = axes.map(|(axis, &length)| axis_names(model, axis, length));
            let axes: Vec<_> = [emitters.clone()].into_iter().chain(axes).collect();
            let shape = gaussian.filter(|_| block == "covariances");
            for (entry, (index, _)) in array.indexed_iter().enumerate() {
                let (mut index, mut peers) = (index.slice(), ties.emissions.peers(index[0]));
                let (mut support, mut correlation) = (support_of(block), None);
                let was_zero = old.as_ref().is_some_and(|old| old.0[table][entry] == 0.0);
                if peers[0] != index[0] || was_zero && shape.is_none() && support != Support::Real {
                    continue;
                }
                if let Some(Covariances { kind, width, len, copies }) = shape {
                    let (r, c) = (entry % len / width, entry % width);
                    let is_copy = entry / len % copies > 0;
                    if is_copy || r > c || kind == Covariance::Spherical && c > 0 {
                        continue;
                    } else if kind == Covariance::Spherical {
                        index = &index[..index.len() - 1];
                    } else if !kind.is_diagonal() && r < c {
                        let variance = |d: usize| entry - entry % len + d * (width + 1);
                        support = Support::Real;
                        correlation = Some([entry, variance(r), variance(c)]);
                    }
                    if len * copies == array.len() {
                        peers = (0..emitters.len()).collect();
                    }
                }
                let keys: String = index
                    .iter()
                    .zip(&axes)
                    .map(|(&at, names)| format!("[{}]", names[at]))
                    .collect();
                let is_frozen = frozen.contains("emission") || frozen.holds(block, entry);
                let named = |block, support, place| Entry {
                    shared_with: others(&peers, &emitters),
                    distribution: (support == Support::Probability).then_some((table, index[0])),
                    ..Entry::new(format!("{block}{keys}"), support, is_frozen, place)
                };
                self.0.push(named(block, support, Place::At(table, entry)));
                let correlation = correlation.map(|entries| Place::Correlation(table, entries));
                self.0
                    .extend(correlation.map(|at| named("correlations", Support::Correlation, at)));
            }
        }
    }
}

fn support_of(block: &str) -> Support {
    match block {
        "probs" | "weights" => Support::Probability,
        "means" => Support::Real,
        _ => Support::Positive,
    }
}

fn others(peers: &[usize], names: &[String]) -> Vec<String> {
    peers[1..].iter().map(|&peer| names[peer].clone()).collect()
}
