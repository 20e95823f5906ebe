//! A chain and an emission, joined.

use std::fmt;
use std::sync::Arc;

use crate::data::Values;
use crate::engine::Plan;
use crate::{Categorical, Chain, Emission, Error, Frozen, Result, Sequences, check};

/// A hidden Markov model. It is immutable, and cheap to clone.
#[derive(Clone)]
pub struct Hmm {
    plan: Arc<Plan>,
    state_names: Option<Arc<[String]>>,
    labels: Option<Arc<[String]>>,
    columns: Option<Arc<[String]>>,
}

impl Hmm {
    /// Joins a chain and an emission.
    ///
    /// # Errors
    /// If they have different numbers of states.
    pub fn new(chain: Chain, emission: impl Emission) -> Result<Self> {
        Self::from_shared(chain, Arc::new(emission))
    }

    /// Like [`Hmm::new`], for an emission whose family is chosen at run time.
    ///
    /// # Errors
    /// If they have different numbers of states.
    pub fn from_shared(chain: Chain, emission: Arc<dyn Emission>) -> Result<Self> {
        let (moving, emitting) = (chain.states(), emission.states());
        if moving != emitting {
            let problem = format!("emission has {emitting} states, but start has {moving}");
            return Err(Error::Shape(problem));
        }
        Ok(Self::from_plan(Arc::new(Plan::new(chain, emission))))
    }

    pub(crate) fn from_plan(plan: Arc<Plan>) -> Self {
        Self { plan, state_names: None, labels: None, columns: None }
    }

    /// Names the states.
    ///
    /// # Errors
    /// Unless there is one name per state, all different.
    pub fn with_state_names(self, names: Vec<String>) -> Result<Self> {
        check::names("states", &names, self.states())?;
        Ok(Self { state_names: Some(names.into()), ..self })
    }

    /// Gives each state a label. States with the same label form one of [`Hmm::groups`].
    ///
    /// # Errors
    /// Unless there is one label per state, and none is blank.
    pub fn with_labels(self, labels: Vec<String>) -> Result<Self> {
        let (found, states) = (labels.len(), self.states());
        if found != states {
            let problem = format!("labels has {found} names, but the model has {states} states");
            return Err(Error::Shape(problem));
        }
        if labels.iter().any(|label| label.trim().is_empty()) {
            return Err(Error::Shape("labels has a blank name".into()));
        }
        Ok(Self { labels: Some(labels.into()), ..self })
    }

    /// The same model, with each state a group of its own.
    pub fn without_labels(self) -> Self {
        Self { labels: None, ..self }
    }

    /// Records which columns of a table the model describes.
    ///
    /// # Errors
    /// Unless there is one name per column of an observation, all different.
    pub fn with_columns(self, names: Vec<String>) -> Result<Self> {
        check::names("columns", &names, self.emission().width())?;
        Ok(Self { columns: Some(names.into()), ..self })
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.chain().states()
    }

    /// The states' names; "0", "1", "2" and so on if they were given none.
    pub fn state_names(&self) -> Vec<String> {
        check::names_or_numbers(self.state_names.as_deref(), self.states())
    }

    /// Each state's label, if they have any.
    pub fn labels(&self) -> Option<&[String]> {
        self.labels.as_deref()
    }

    /// The columns that the model describes, if recorded.
    pub fn columns(&self) -> Option<&[String]> {
        self.columns.as_deref()
    }

    /// How the states start, move and stop.
    pub fn chain(&self) -> &Chain {
        &self.plan.chain
    }

    /// What the states, or the arcs, emit. Use `downcast_ref` to reach a family's parameters.
    pub fn emission(&self) -> &dyn Emission {
        &*self.plan.emission
    }

    /// The emission, to be shared with another model.
    pub fn shared_emission(&self) -> Arc<dyn Emission> {
        self.plan.emission.clone()
    }

    /// The number of parameters that training from this model is free to change. Zeros stay zero,
    /// so they do not count. Frozen parts count only if they pass [`Frozen::check`].
    pub fn parameter_count(&self, frozen: &Frozen) -> usize {
        let ties = &crate::train::Ties::default();
        if frozen.has_parts()
            && let Ok(frozen) = frozen.looked_up(self, ties)
        {
            return self.constrained_count(&frozen, ties);
        }
        let chain = self.chain();
        let positive = |values: &[f64]| values.iter().filter(|&&p| p > 0.0).count();
        let start = positive(chain.start()) - 1;
        let moves = chain.arc_count() + chain.end().map_or(0, positive) - chain.states();
        frozen.count("start", start)
            + frozen.count("transitions", moves)
            + frozen.count("emission", self.emission().parameter_count(frozen))
    }

    /// Checks that every observation is of the kind that the model emits.
    ///
    /// Inference does this by itself, at no cost while the data is sound.
    ///
    /// # Errors
    /// [`Error::Shape`] for the wrong number of columns; [`Error::Observation`] for the first value
    /// outside the family's support.
    pub fn check(&self, data: &Sequences<'_>) -> Result<()> {
        self.check_shape(data)?;
        (0..data.count()).try_for_each(|sequence| self.check_sequence(data, sequence))
    }

    pub(crate) fn check_sequence(&self, data: &Sequences<'_>, sequence: usize) -> Result<()> {
        let mut row = vec![0.0; data.width()];
        for (step, at) in data.range(sequence).enumerate() {
            data.read_row(at, &mut row);
            if let Some(column) = row.iter().position(|value| value.is_nan())
                && !self.emission().allows_partial_steps()
                && !row.iter().all(|value| value.is_nan())
            {
                let problem = "the value is NaN, but only a whole step can be missing".to_owned();
                return Err(Error::Observation { sequence, step, column, problem });
            }
            for (column, &value) in row.iter().enumerate().filter(|(_, value)| !value.is_nan()) {
                if let Err(problem) = self.emission().check(column, value) {
                    return Err(Error::Observation { sequence, step, column, problem });
                }
            }
        }
        Ok(())
    }

    pub(crate) fn check_shape(&self, data: &Sequences<'_>) -> Result<()> {
        let (expected, found) = (self.emission().width(), data.width());
        if expected != found {
            let noun = if expected == 1 { "column" } else { "columns" };
            let problem =
                format!("the model describes {expected} {noun}, but the data has {found}");
            return Err(Error::Shape(problem));
        }
        let categorical = self.emission().downcast_ref::<Categorical>().is_some();
        if categorical && matches!(data.values(), Values::Numbers(_)) {
            return Err(Error::Shape("a categorical model takes symbols, not numbers".into()));
        }
        Ok(())
    }

    pub(crate) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// A model with these names and other parameters.
    pub(crate) fn with_parameters(
        &self,
        chain: Chain,
        emission: Arc<dyn Emission>,
    ) -> Result<Self> {
        let chain =
            if self.emits_on_transitions() { chain.on_arcs_of(self.chain()) } else { chain };
        Ok(Self { plan: Self::emitting_on(self.emit_on(), chain, emission)?.plan, ..self.clone() })
    }

    /// Names the state or arc in an error of the emission.
    pub(crate) fn name_states(&self, error: Error) -> Error {
        if self.emits_on_transitions() {
            return error.with_state_names(&self.emitter_names());
        }
        error.with_state_names(self.state_names.as_deref().unwrap_or_default())
    }
}

impl fmt::Debug for Hmm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Hmm")
            .field("states", &self.state_names())
            .field("labels", &self.labels())
            .field("columns", &self.columns())
            .field("emit_on", &self.emit_on())
            .field("chain", self.chain())
            .field("emission", &self.emission())
            .finish()
    }
}
