//! What a fit needs in order to emit on transitions: labels on both ends of a step, and starts.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::sample::Sample;
use super::starts::Starts;
use super::{Family, Origin, Topology, Training, labels};
use crate::data::Values;
use crate::emission::select_built_in;
use crate::{EmitOn, Error, Hmm, Priors, Result, Sequences, UNLABELLED};

impl<'a> Training<'a> {
    /// Sets where a new model emits. Its states come out in no particular order if that is on
    /// transitions. A given model must already emit there.
    pub fn emit_on(self, emit_on: EmitOn) -> Self {
        Self { emit_on: Some(emit_on), ..self }
    }

    /// For a model that emits on transitions, gives the state that each step leaves, or
    /// [`UNLABELLED`], where [`Training::labels`] gives the one that it enters. Without them,
    /// initial states are hidden.
    pub fn states_left(self, states_left: &'a [u32]) -> Self {
        Self { states_left: Some(states_left), ..self }
    }

    /// Checks the options that concern arcs, and adds the states left to labelled data.
    pub(super) fn label_arcs<'d>(
        &self,
        data: Option<Sequences<'d>>,
    ) -> Result<Option<Sequences<'d>>>
    where
        'a: 'd,
    {
        let emit_on = match &self.origin {
            Origin::Model(model) => model.emit_on(),
            _ => self.emit_on.unwrap_or_default(),
        };
        let problem = match (self.emit_on, self.states_left) {
            (Some(asked), _) if asked != emit_on => {
                format!("the initial model emits on {emit_on}, not on {asked}")
            }
            (_, None) if emit_on == EmitOn::States => return Ok(data),
            _ if emit_on == EmitOn::States => {
                "from_state applies only to a model that emits on transitions".to_owned()
            }
            (_, Some(_)) if data.is_none() => "from_state needs labels as well".to_owned(),
            (_, left) => {
                data.iter().zip(left).try_for_each(|(data, left)| check_states_left(data, left))?;
                return Ok(data.map(|data| data.with_states_left(left.map(Into::into))));
            }
        };
        Err(Error::Option(problem))
    }
}

fn check_states_left(data: &Sequences<'_>, left: &[u32]) -> Result<()> {
    let (found, steps, entered) = (left.len(), data.steps(), data.labels().unwrap_or_default());
    if found != steps {
        let problem = format!("from_state has {found} entries, but there are {steps} steps");
        return Err(Error::Shape(problem));
    }
    let disagree = |(&a, &b): (&u32, &u32)| a != b && a != UNLABELLED && b != UNLABELLED;
    for (sequence, steps) in data.ranges().enumerate() {
        if let Some(before) =
            entered[steps.clone()].iter().zip(&left[steps][1..]).position(disagree)
        {
            let problem = "from_state is not the state that the step before entered; if a new \
                           sequence begins here, give it an id or a length of its own";
            return Err(Error::Label { sequence, step: before + 1, problem: problem.to_owned() });
        }
    }
    Ok(())
}

/// The state that a step leaves, if a label tells it.
pub(super) fn state_left(data: &Sequences<'_>, step: usize, is_first: bool) -> Option<usize> {
    let before = data.labels().filter(|_| !is_first).map(|labels| labels[step - 1]);
    let known = data.states_left().map(|left| left[step]).into_iter().chain(before);
    known.min().filter(|&state| state != UNLABELLED).map(|state| state as usize)
}

/// Moves the seeded start with this index onto its arcs. Half of the starts emit like the state
/// entered. The others share the data out among the arcs, since two arcs into one state may differ.
pub(super) fn start(
    on_states: &Hmm,
    family: &Family,
    sample: &Sample,
    (seed, index): (u64, usize),
) -> Result<Hmm> {
    let chain = on_states.chain().clone();
    if index.is_multiple_of(2) || sample.labels.is_some() {
        return on_states.emitting_on_entry(chain);
    }
    let mut order: Vec<usize> = (0..chain.arc_count()).collect();
    let mut rng = ChaCha8Rng::seed_from_u64(!seed);
    rng.set_stream(index as u64);
    order.shuffle(&mut rng);
    // Beyond a few dozen groups, a chain to go with them costs more than the groups are worth.
    let groups = order.len().min(64);
    order.iter_mut().for_each(|arc| *arc %= groups);
    let grouped = Starts::new(groups, family, sample, seed).model(index / 2)?;
    Hmm::emitting_on(EmitOn::Transitions, chain, select_built_in(grouped.emission(), &order)?)
}

/// Restates the smoothing of Poisson rates for the arcs of a new chain. An arc that no label
/// shows gets a step to go with its half event.
pub(super) fn smooth_rates(
    priors: &mut Priors,
    data: &Sequences<'_>,
    states: usize,
    topology: Topology,
) {
    let (Some(entered), Values::Numbers(counts)) = (data.labels(), data.values()) else { return };
    let (mut arcs, mut exposure) = (Vec::new(), vec![1.0; states * states * data.width()]);
    for (step, is_first) in data.ranges().flat_map(|steps| steps.zip(0..).map(|(s, i)| (s, i == 0)))
    {
        let from = state_left(data, step, is_first).filter(|_| entered[step] != UNLABELLED);
        let arc = from.map(|from| from * states + entered[step] as usize);
        arc.into_iter().for_each(|arc| exposure[arc * data.width()..][..data.width()].fill(0.0));
        arcs.push(arc.map_or(UNLABELLED, |arc| arc as u32));
    }
    let on_arcs = |by_pair: Vec<f64>| {
        let rows = by_pair.chunks_exact(data.width()).enumerate();
        let rows = rows.filter(|(pair, _)| topology.allows(pair / states, pair % states));
        rows.flat_map(|(_, row)| row).copied().collect::<Vec<_>>().into()
    };
    priors.rate_counts = on_arcs(labels::events_for_silent_rates(counts, &arcs, states * states));
    priors.rate_exposure = on_arcs(exposure);
}
