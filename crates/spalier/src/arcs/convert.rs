//! Exact conversions between the two kinds of model.

use super::EmitOn;
use crate::emission::{select, select_built_in};
use crate::{Chain, Error, Hmm, Result};

impl Hmm {
    /// The model that emits in its states and gives all data the same probability. Its state `a`
    /// is this model's arc `a`. A model that already emits in its states is returned as it is.
    ///
    /// # Errors
    /// If the chain can end in a state that it starts in: no model that emits in its states gives
    /// the empty sequence a probability.
    pub fn to_state_emitting(&self) -> Result<Self> {
        if !self.emits_on_transitions() {
            return Ok(self.clone());
        }
        let (start, end) = (self.chain().start(), self.chain().end().unwrap_or_default());
        if let Some(state) = start.iter().zip(end).position(|(&a, &b)| a > 0.0 && b > 0.0) {
            let problem = "the model can start there and stop at once, which a model that emits \
                           in its states cannot do";
            return Err(
                Error::parameter("end", state, problem).with_state_names(&self.state_names())
            );
        }
        let entered =
            |labels: &[String]| self.chain().arcs().map(|(_, to, _)| labels[to].clone()).collect();
        self.lend_names(self.over_emitters(), self.emitter_names(), self.labels().map(entered))
    }

    /// The model that emits on its transitions and gives every path the same probability. Each arc
    /// emits as the state that it enters did, and a new last state, `start`, is the initial one. A
    /// model that already emits on its transitions is returned as it is.
    ///
    /// # Errors
    /// If the emission is not one of the built-in families.
    pub fn to_transition_emitting(&self) -> Result<Self> {
        if self.emits_on_transitions() {
            return Ok(self.clone());
        }
        let (old, initial) = (self.chain(), self.states());
        let start = (0..=initial).map(|state| f64::from(state == initial)).collect();
        let first_arcs = old.start().iter().enumerate().map(|(to, &p)| (initial, to, p));
        let end = old.end().map(|end| [end, &[0.0]].concat());
        let model =
            self.emitting_on_entry(Chain::from_arcs(start, old.arcs().chain(first_arcs), end)?)?;
        let (mut names, mut name) = (self.state_names(), "start".to_owned());
        while names.contains(&name) {
            name.push('_');
        }
        let labels = self.labels().map(|labels| [labels, std::slice::from_ref(&name)].concat());
        names.push(name);
        self.lend_names(model, names, labels)
    }

    /// A model on the arcs of `chain`, each of which emits like the state of this one that it enters.
    pub(crate) fn emitting_on_entry(&self, chain: Chain) -> Result<Self> {
        let entered: Vec<usize> = chain.arcs().map(|(_, to, _)| to).collect();
        Self::emitting_on(EmitOn::Transitions, chain, select_built_in(self.emission(), &entered)?)
    }

    /// Drops the arcs that training took to 0, with their distributions, if the family allows it.
    pub(crate) fn without_unused_arcs(&self) -> Result<Self> {
        if !self.emits_on_transitions() {
            return Ok(self.clone());
        }
        let old = self.chain();
        let used = old.arcs().enumerate().filter(|(_, (_, _, p))| *p > 0.0);
        let used: Vec<usize> = used.map(|(arc, _)| arc).collect();
        let selected = (used.len() < old.arc_count()).then(|| select(self.emission(), &used));
        let Some(emission) = selected.transpose()?.flatten() else { return Ok(self.clone()) };
        let chain =
            Chain::from_arcs(old.start().to_vec(), old.arcs(), old.end().map(<[f64]>::to_vec))?;
        let model = Self::emitting_on(self.emit_on(), chain, emission)?;
        self.lend_names(model, self.state_names(), self.labels().map(<[String]>::to_vec))
    }

    fn lend_names(
        &self,
        other: Self,
        states: Vec<String>,
        labels: Option<Vec<String>>,
    ) -> Result<Self> {
        let other = labels.into_iter().try_fold(other, Self::with_labels)?;
        let columns = self.columns().map(<[String]>::to_vec);
        columns.into_iter().try_fold(other.with_state_names(states)?, Self::with_columns)
    }
}
