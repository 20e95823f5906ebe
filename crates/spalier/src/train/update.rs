//! The parameters that best explain given statistics.

use super::{Frozen, Priors, Pseudo, Statistics, Ties, dirichlet_log_density, reestimate};
use crate::{Chain, Error, Hmm, Result};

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

fn stop_count(transitions: &Pseudo) -> f64 {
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
    let is_held = |state| frozen.holds("start", state);
    reestimate(&mut start, is_held, |state| counts.starts[state] + priors.start.at(state));
    let mut arcs: Vec<_> = old.arcs().collect();
    let mut end = old.end().map(<[f64]>::to_vec);
    if !frozen.contains("transitions") {
        let (mut first, mut row) = (0, Vec::new());
        for from in 0..states {
            let leaving = &mut arcs[first..][..old.arcs_from(from).len()];
            row.clear();
            row.extend(leaving.iter().map(|&(_, _, p)| p).chain(old.end().map(|end| end[from])));
            let is_held = |entry: usize| match leaving.get(entry) {
                Some((_, to, _)) => frozen.holds("transitions", from * states + to),
                None => frozen.holds("end", from),
            };
            reestimate(&mut row, is_held, |entry| match leaving.get(entry) {
                Some((_, to, _)) => {
                    counts.arcs[first + entry] + priors.transitions.at(from * states + to)
                }
                None => counts.ends[from] + stop_count(&priors.transitions),
            });
            for (arc, &p) in leaving.iter_mut().zip(&row) {
                arc.2 = p;
            }
            if let Some(end) = &mut end {
                end[from] = row[leaving.len()];
            }
            first += leaving.len();
        }
    }
    Chain::from_arcs(start, arcs, end)
}
