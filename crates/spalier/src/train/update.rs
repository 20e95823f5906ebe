//! The parameters that best explain given statistics.

use std::borrow::Cow;

use super::{Frozen, Priors, Pseudo, Statistics, Ties, dirichlet_log_density, reestimate};
use crate::{Chain, Error, Hmm, Result, memory};

impl Hmm {
    /// The model that maximises the expected log-likelihood plus [`Hmm::log_prior`], given
    /// statistics that were gathered under this one.
    ///
    /// Zeros stay zero. A state without weight keeps its parameters. An arc that emits stays among
    /// [`Chain::arcs`] when its probability falls to 0.
    ///
    /// # Errors
    /// If the priors or statistics do not fit the model, or [`Error::Collapsed`].
    pub fn updated(
        &self,
        statistics: &Statistics,
        priors: &Priors,
        frozen: &Frozen,
    ) -> Result<Self> {
        if statistics.starts.len() != self.states()
            || statistics.arcs.len() != self.chain().arc_count()
        {
            return Err(Error::Shape("the statistics were gathered under another model".into()));
        }
        let frozen = &*frozen.looked_up(self, &Ties::default())?;
        let chain = updated_chain(self.chain(), statistics, priors, frozen)?;
        let emission = if frozen.contains("emission") {
            self.shared_emission()
        } else {
            let updated = self.emission().updated(&statistics.emission, priors, frozen);
            updated.map_err(|error| self.name_states(error))?
        };
        self.with_parameters(chain, emission)
    }

    /// The log-density of the parameters under `priors`, up to a constant; 0 without priors.
    pub fn log_prior(&self, priors: &Priors) -> f64 {
        let (chain, moves) = (self.chain(), &priors.transitions);
        let mut total = dirichlet_log_density(&priors.start, chain.start());
        if !moves.is_zero() {
            let arcs = chain
                .arcs()
                .filter(|&(_, _, p)| p > 0.0)
                .map(|(from, to, p)| moves.at(from * chain.states() + to) * p.ln());
            total += arcs.sum::<f64>();
            total +=
                dirichlet_log_density(&stop_count(moves).into(), chain.end().unwrap_or_default());
        }
        total + self.emission().log_prior(priors)
    }
}

pub(super) fn stop_count(transitions: &Pseudo) -> f64 {
    match transitions {
        Pseudo::Same(count) => *count,
        Pseudo::Each(_) => 0.0,
    }
}

fn updated_chain(
    old: &Chain,
    counts: &Statistics,
    priors: &Priors,
    frozen: &Frozen,
) -> Result<Chain> {
    let states = old.states();
    priors.start.check_counts("start", states)?;
    priors.transitions.check_counts("transitions", states.saturating_mul(states))?;

    let mut start = old.start().to_vec();
    if !frozen.contains("start") {
        for (state, (count, seen)) in start.iter_mut().zip(&counts.starts).enumerate() {
            *count = seen + priors.start.at(state);
        }
        let held: Vec<_> = frozen.parts_among("start", 0..states).collect();
        reestimate(&mut start, old.start(), &held);
    }
    let mut end = old.end().map(<[f64]>::to_vec);
    if frozen.contains("transitions") {
        return old.with_distributions(start, old.probs().to_vec(), end);
    }
    // While a row is worked on, its probability of stopping follows its arcs.
    let mut probs = memory::room(old.arc_count() + 1);
    for from in 0..states {
        let (arcs, row) = (old.first_arc(from)..old.first_arc(from + 1), from * states);
        let (first, mut before) = (arcs.start, Cow::Borrowed(&old.probs()[arcs.clone()]));
        probs.extend_from_slice(&counts.arcs[arcs]);
        if !priors.transitions.is_zero() {
            for (count, (to, _)) in probs[first..].iter_mut().zip(old.arcs_from(from)) {
                *count += priors.transitions.at(row + to);
            }
        }
        let held = frozen.parts_among("transitions", row..row + states);
        let mut held: Vec<_> =
            held.filter_map(|to| Some(old.arc_index(from, to)? - first)).collect();
        if let Some(end) = &end {
            held.extend(frozen.holds("end", from).then_some(before.len()));
            before.to_mut().push(end[from]);
            probs.push(counts.ends[from] + stop_count(&priors.transitions));
        }
        reestimate(&mut probs[first..], &before, &held);
        if let Some(end) = &mut end {
            end[from] = probs.pop().expect("it was pushed above");
        }
    }
    old.with_distributions(start, probs, end)
}
