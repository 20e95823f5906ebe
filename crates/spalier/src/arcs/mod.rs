//! Models that emit on their transitions, so that n observations pass through n + 1 states.
//!
//! Such a model equals one that emits in its states and has a state for each arc. The engine runs
//! on that one and adds up the arcs that enter each state; what it cannot map back is done here.

mod convert;
mod paths;
mod tables;

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

pub(crate) use tables::add_log;

use crate::engine::Plan;
use crate::{Chain, Emission, Error, Hmm, Result, Statistics, check};

/// The most pairs of an arc and one that follows it: a full chain of 256 states.
const MOST_ARC_PAIRS: usize = 1 << 24;

/// Where a model's observations come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EmitOn {
    /// Each state has a distribution, and n observations pass through n states.
    #[default]
    States,
    /// Each arc has a distribution, and n observations pass through n + 1 states.
    Transitions,
}

impl fmt::Display for EmitOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::States => "states",
            Self::Transitions => "transitions",
        })
    }
}

impl FromStr for EmitOn {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown =
            || Error::Option(format!("cannot emit on {name:?}: choose states or transitions"));
        let is_named = |choice: &Self| choice.to_string().eq_ignore_ascii_case(name);
        [Self::States, Self::Transitions].into_iter().find(is_named).ok_or_else(unknown)
    }
}

impl Hmm {
    /// A model that emits on its transitions. `emission` has one distribution for each arc, in the
    /// order of [`Chain::arcs`].
    ///
    /// Every answer about a step describes the state that the step *enters*. The state before a
    /// sequence's first step is its *initial state*, and is drawn from the chain's start.
    ///
    /// ```
    /// use spalier::{Categorical, Chain, Hmm, Sequences, ndarray::array};
    ///
    /// // Symbol 1 marks the move from state 0 to state 1.
    /// let chain = Chain::new(vec![1.0, 0.0], array![[0.5, 0.5], [0.0, 1.0]])?;
    /// let emission = Categorical::new(array![[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]])?;
    /// let path = Hmm::on_transitions(chain, emission)?.viterbi(&Sequences::symbols(vec![1_u8, 0])?)?;
    /// assert_eq!((path.initial_states, path.states), (Some(vec![0]), vec![1, 1]));
    /// # Ok::<(), spalier::Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless there is one distribution per arc, or if the chain has more than 2²⁴ pairs of
    /// consecutive arcs.
    pub fn on_transitions(chain: Chain, emission: impl Emission) -> Result<Self> {
        Self::emitting_on(EmitOn::Transitions, chain, Arc::new(emission))
    }

    /// [`Hmm::new`] or [`Hmm::on_transitions`], as chosen at run time.
    ///
    /// # Errors
    /// As for those.
    pub fn emitting_on(emit_on: EmitOn, chain: Chain, emission: Arc<dyn Emission>) -> Result<Self> {
        if emit_on == EmitOn::States {
            return Self::from_shared(chain, emission);
        }
        crate::emission::require_order_0(emission.order(), "emissions on transitions")?;
        let (arcs, found) = (chain.arc_count(), emission.states());
        if arcs != found {
            return Err(Error::Shape(format!(
                "emission has {found} distributions, but a model that emits on transitions needs \
                 one for each of its {arcs} arcs"
            )));
        } else if chain.arcs().all(|(from, _, _)| chain.start()[from] == 0.0) {
            return Err(Error::parameter("start", None, "no arc leaves these states"));
        }
        check_size(chain.arcs().map(|(_, to, _)| chain.arcs_from(to).len()).sum())?;
        Ok(Self::from_plan(Arc::new(Plan::on_arcs(chain, emission))))
    }

    /// Where the observations come from.
    pub fn emit_on(&self) -> EmitOn {
        if self.plan().arcs.is_some() { EmitOn::Transitions } else { EmitOn::States }
    }

    /// Whether the emission has a distribution for each arc, instead of each state.
    pub fn emits_on_transitions(&self) -> bool {
        self.emit_on() == EmitOn::Transitions
    }

    /// A name for each of the emission's distributions: its state, or its arc as `from->to`.
    pub fn emitter_names(&self) -> Vec<String> {
        match self.emit_on() {
            EmitOn::States => self.state_names(),
            EmitOn::Transitions => arc_names(self.chain(), &self.state_names()),
        }
    }

    /// The model whose states are this one's emitters, without names. Unlike
    /// [`Hmm::to_state_emitting`] it always exists, because its start may sum to less than 1.
    pub(crate) fn over_emitters(&self) -> Self {
        self.plan().over_arcs().map_or_else(|| self.clone(), |plan| Self::from_plan(plan.clone()))
    }

    /// Restates statistics of [`Hmm::over_emitters`] for a model that emits on transitions.
    pub(crate) fn statistics_from_arcs(&self, of_arcs: Statistics) -> Statistics {
        let (chain, arcs) = (self.chain(), of_arcs.occupancy(&self.over_emitters()));
        let (mut starts, mut ends) =
            (vec![0.0; chain.states()], vec![0.0; chain.end().map_or(0, <[f64]>::len)]);
        for (arc, (from, to, _)) in chain.arcs().enumerate() {
            starts[from] += of_arcs.starts[arc];
            if let Some(count) = of_arcs.ends.get(arc) {
                ends[to] += count;
            }
        }
        Statistics { starts, arcs, ends, ..of_arcs }
    }
}

/// Checks a chain's number of pairs of consecutive arcs.
pub(crate) fn check_size(arc_pairs: usize) -> Result<()> {
    if arc_pairs <= MOST_ARC_PAIRS {
        return Ok(());
    }
    Err(Error::Option(format!(
        "a model that emits on transitions can have {MOST_ARC_PAIRS} pairs of consecutive arcs, as \
         256 fully joined states do, but this one has {arc_pairs}; use fewer states"
    )))
}

/// `from->to` for each arc; numbers if odd names of states would make two alike.
pub(crate) fn arc_names(chain: &Chain, states: &[String]) -> Vec<String> {
    let names: Vec<String> =
        chain.arcs().map(|(from, to, _)| format!("{}->{}", states[from], states[to])).collect();
    match check::names("arcs", &names, names.len()) {
        Ok(()) => names,
        Err(_) => check::names_or_numbers(None, names.len()),
    }
}
