//! States that share parameters.
//!
//! Tied states begin alike, and each gets the mean of their statistics and priors. The ordinary
//! update then keeps them alike to the bit, and is the best one under the tie.

use std::borrow::Cow;

use super::frozen::position;
use super::parameters::{Parameters, blocks};
use super::{Priors, Pseudo, Statistics};
use crate::{Categorical, Error, Hmm, Result};

#[derive(Clone, Debug, Default)]
pub(crate) struct Ties {
    pub(super) emissions: Groups,
    pub(super) transitions: Groups,
}

/// Each group is sorted, and its first state is its *leader*. The number is that of all states.
#[derive(Clone, Debug, Default)]
pub(super) struct Groups(Vec<Vec<usize>>, usize);

impl Groups {
    fn new(what: &str, named: &[Vec<String>], names: &[String]) -> Result<Self> {
        let wrong = |problem: String| Error::Option(format!("cannot tie {what}: {problem}"));
        let (mut groups, mut is_taken) = (Vec::new(), vec![false; names.len()]);
        for keys in named {
            let found = keys.iter().map(|key| position(key, names).map_err(wrong));
            let mut group: Vec<usize> = found.collect::<Result<_>>()?;
            if group.len() < 2 {
                return Err(wrong("a group needs at least two states".into()));
            }
            for &state in &group {
                if std::mem::replace(&mut is_taken[state], true) {
                    return Err(wrong(format!("state {:?} is named twice", names[state])));
                }
            }
            group.sort_unstable();
            groups.push(group);
        }
        Ok(Self(groups, names.len()))
    }

    /// The states that share with `state`, itself included.
    pub fn peers(&self, state: usize) -> Vec<usize> {
        let group = self.0.iter().find(|group| group.binary_search(&state).is_ok());
        group.cloned().unwrap_or_else(|| vec![state])
    }

    pub fn is_follower(&self, state: usize) -> bool {
        self.0.iter().any(|group| group[1..].binary_search(&state).is_ok())
    }

    /// Every leader with each of its followers.
    fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().flat_map(|group| group[1..].iter().map(|&follower| (group[0], follower)))
    }

    /// Averages within groups. A state's numbers are at `at(state, 0..len(state))`.
    fn average(
        &self,
        values: &mut [f64],
        len: impl Fn(usize) -> usize,
        at: impl Fn(usize, usize) -> usize,
    ) {
        for group in &self.0 {
            for entry in 0..len(group[0]) {
                let sum: f64 = group.iter().map(|&state| values[at(state, entry)]).sum();
                group.iter().for_each(|&state| values[at(state, entry)] = sum / group.len() as f64);
            }
        }
    }

    fn average_prior(&self, prior: &mut Pseudo) {
        if let Pseudo::Each(values) = prior {
            let len = values.len() / self.1.max(1);
            self.average(values, |_| len, |state, entry| state * len + entry);
        }
    }
}

impl Ties {
    /// Looks up groups of states, or of arcs that emit.
    pub fn new(
        emissions: &[Vec<String>],
        transitions: &[Vec<String>],
        model: &Hmm,
    ) -> Result<Self> {
        let ties = Self {
            emissions: Groups::new("emissions", emissions, &model.emitter_names())?,
            transitions: Groups::new("transitions", transitions, &model.state_names())?,
        };
        ties.check(model)?;
        Ok(ties)
    }

    pub fn is_empty(&self) -> bool {
        self.emissions.0.is_empty() && self.transitions.0.is_empty()
    }

    /// `model`, with every follower given the parameters of its leader.
    pub fn imposed(&self, model: Hmm) -> Result<Hmm> {
        if self.is_empty() {
            return Ok(model);
        }
        let mut parameters = Parameters::of(&model);
        self.share(&mut parameters, model.states());
        parameters.into_model(&model)
    }

    fn check(&self, model: &Hmm) -> Result<()> {
        let (chain, mut blocks) = (model.chain(), blocks(model.emission()));
        if blocks.is_empty() && !self.emissions.0.is_empty() {
            return Err(Error::Option("only the built-in families can tie emissions".into()));
        }
        blocks.retain(|(name, _)| !["means", "covariances"].contains(name));
        let exits = |from| {
            let stop = chain.end().filter(|end| end[from] > 0.0).map(|_| usize::MAX);
            chain.arcs_from(from).map(|(to, _)| to).chain(stop)
        };
        let zeros = |state| {
            let rows =
                blocks.iter().map(move |(_, block)| block.index_axis(ndarray::Axis(0), state));
            rows.flatten().map(|&value| value == 0.0)
        };
        let rows = self.transitions.pairs().find(|&(a, b)| exits(a).ne(exits(b)));
        let emissions = self.emissions.pairs().find(|&(a, b)| zeros(a).ne(zeros(b)));
        let odd =
            rows.map(|pair| ("transitions", pair)).or(emissions.map(|pair| ("emissions", pair)));
        let Some((what, (a, b))) = odd else { return Ok(()) };
        let names = if rows.is_some() { model.state_names() } else { model.emitter_names() };
        Err(Error::Option(format!(
            "cannot tie the {what} of {:?} and {:?}: their zeros are in different places",
            names[a], names[b]
        )))
    }

    pub(super) fn share(&self, Parameters(tables): &mut Parameters, states: usize) {
        for (leader, follower) in self.transitions.pairs() {
            tables[1 + follower] = tables[1 + leader].clone();
        }
        for table in &mut tables[1 + states..] {
            let len = table.len() / self.emissions.1.max(1);
            for (leader, follower) in self.emissions.pairs() {
                table.copy_within(leader * len..(leader + 1) * len, follower * len);
            }
        }
    }

    pub fn pooled_priors(&self, mut priors: Priors) -> Priors {
        self.transitions.average_prior(&mut priors.transitions);
        for prior in [
            &mut priors.probs,
            &mut priors.weights,
            &mut priors.rate_counts,
            &mut priors.rate_exposure,
            &mut priors.means,
            &mut priors.means_weight,
            &mut priors.scatter,
            &mut priors.scatter_weight,
        ] {
            self.emissions.average_prior(prior);
        }
        priors
    }

    pub fn pooled<'a>(&self, model: &Hmm, statistics: &'a Statistics) -> Cow<'a, Statistics> {
        if self.is_empty() {
            return Cow::Borrowed(statistics);
        }
        let (mut pooled, chain, emission) = (statistics.clone(), model.chain(), model.emission());
        let arcs = |from| chain.arcs_from(from).len();
        self.transitions.average(&mut pooled.arcs, arcs, |from, arc| chain.first_arc(from) + arc);
        let ends = |_| usize::from(chain.end().is_some());
        self.transitions.average(&mut pooled.ends, ends, |state, _| state);
        let numbers = &mut pooled.emission;
        if let Some(categorical) = emission.downcast_ref::<Categorical>() {
            let at = |state, symbol| categorical.count_at(state, symbol);
            self.emissions.average(numbers, |_| categorical.symbol_count(), at);
            return Cow::Owned(pooled);
        }
        // The other families keep each state's statistics in one piece.
        let len = numbers.len() / emission.states();
        for group in &self.emissions.0 {
            let mut mean = vec![0.0; len];
            for state in group {
                emission.merge(&mut mean, &numbers[state * len..][..len]);
            }
            emission.scale(&mut mean, 1.0 / group.len() as f64);
            group.iter().for_each(|state| numbers[state * len..][..len].copy_from_slice(&mean));
        }
        Cow::Owned(pooled)
    }
}
