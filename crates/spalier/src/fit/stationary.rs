//! The option of a stationary start, and where it makes no sense.

use std::borrow::Cow;

use super::run::Settings;
use super::{Origin, Training};
use crate::{Error, Frozen, Hmm, Result};

/// An update costs the cube of the number of states.
const MOST_STATES: usize = 512;

impl Training<'_> {
    /// Sets whether sequences start in the stationary distribution of the transitions, which then
    /// takes the place of any given start and counts no parameters. Every state must lead to every
    /// other, and there can be at most 512.
    ///
    /// ```
    /// use spalier::{Family, Sequences, Training};
    ///
    /// let counts = Sequences::numbers(vec![2.0, 1.0, 3.0, 21.0, 18.0, 25.0, 1.0, 2.0], 1)?;
    /// let fit = Training::new(2, Family::Poisson).stationary(true).fit(&counts)?;
    /// let chain = fit.model.chain();
    /// assert!((chain.start()[0] - chain.stationary()?[0]).abs() < 1e-12);
    /// assert_eq!(fit.parameters, 4);
    /// # Ok::<(), spalier::Error>(())
    /// ```
    pub fn stationary(self, stationary: bool) -> Self {
        Self { stationary, ..self }
    }

    pub(super) fn check_stationary(&self) -> Result<()> {
        if !self.stationary {
            return Ok(());
        }
        let (model, states) = match &self.origin {
            Origin::Model(model) => (Some(model), model.states()),
            Origin::Seeded { states, .. } => (None, *states),
            Origin::Choice { states, .. } => (None, states.last().copied().unwrap_or(0)),
        };
        let problem = if self.outline.has_end || model.is_some_and(|m| m.chain().end().is_some()) {
            "needs a chain that goes on for ever, so it takes no end probabilities".into()
        } else if self.outline.is_left_right() {
            "would put a left_right chain in its last state; leave one of the two out".into()
        } else if self.frozen.touches("start") {
            "follows from the transitions, so the start cannot be frozen; freeze those".into()
        } else if self.smoothing.is_some() {
            "does not go with good-turing smoothing; use pseudocounts".into()
        } else if states > MOST_STATES {
            format!("takes at most {MOST_STATES} states, not {states}")
        } else if let Some(gap) = model.map(gap).transpose()?.flatten() {
            format!("needs every state to lead to every other, but {gap}")
        } else {
            return Ok(());
        };
        Err(Error::Option(format!("a stationary start {problem}")))
    }
}

/// Names two states with no way from one to the other, and what follows from that.
fn gap(model: &Hmm) -> Result<Option<String>> {
    let (classes, names) = (model.chain().closed_classes()?, model.state_names());
    let closed = &classes[0].states;
    let outside = (0..model.states()).find(|state| closed.binary_search(state).is_err());
    let result = match classes.len() {
        1 => "which would never be visited",
        _ => "so the chain has no unique stationary distribution",
    };
    Ok(outside.map(|to| format!("{:?} never leads to {:?}, {result}", names[closed[0]], names[to])))
}

impl<'a> Settings<'a> {
    /// `model`, with a stationary start if that is asked for.
    pub fn started(&self, model: Hmm) -> Result<Hmm> {
        if self.stationary { model.with_stationary_start() } else { Ok(model) }
    }

    /// All that is not a free parameter: what is frozen, and a stationary start.
    pub fn unfree(&self) -> Cow<'a, Frozen> {
        match self.stationary {
            true => Cow::Owned(self.frozen.clone().with_start()),
            false => Cow::Borrowed(self.frozen),
        }
    }
}
