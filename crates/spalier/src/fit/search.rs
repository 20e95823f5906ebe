//! The search for the best optimum: varied starts, then moves near the best of them.

use super::regroup::Regrouping;
use super::run::{Run, Settings};
use super::sample::{Moments, Sample};
use super::soundness::{self, Soundness};
use super::source::Source;
use super::starts::Starts;
use super::topology::Outline;
use super::tournament::{Arena, Entrant};
use super::{Family, Method, OnProgress, Smoothing, Topology, on_arcs, order};
use crate::{EmitOn, Error, Hmm, Priors, Result, Sequences};

/// Roughly the multiplications that one update of all starts may cost.
const BUDGET: usize = 100_000_000;
const FEWEST_STARTS: usize = 5;
const MOST_STARTS: usize = 42;
/// Annealing and the genetic algorithm roam far from each start, and an iteration of theirs is dear.
pub(super) const SEARCH_STARTS: usize = 6;
/// Under this many multiplications a pass is too short to share, so threads take whole starts.
const SHORT_PASS: usize = 2_000_000;
/// Moves need a table of posteriors, of at most this many numbers.
const MOST_POSTERIORS: usize = 1 << 25;

/// The end of a search.
pub(super) struct Found {
    pub soundness: Soundness,
    pub run: Run,
    /// The starts that were tried, moves included, and how many reached this optimum.
    pub starts: usize,
    pub agreed: usize,
    /// Why every start collapsed, if the variances had to be given a floor.
    pub regularised: Option<String>,
}

impl Found {
    pub fn alone(run: Run) -> Self {
        Self { soundness: Soundness::Sound, run, starts: 1, agreed: 1, regularised: None }
    }
}

pub(super) struct Search<'a> {
    states: usize,
    family: &'a Family,
    outline: Outline,
    data: &'a Sequences<'a>,
    /// `data`, with any weights.
    source: &'a dyn Source,
    emit_on: EmitOn,
    seed: u64,
    starts: usize,
    sample: Sample,
    pooled: Vec<Moments>,
    /// Roughly the multiplications of one pass over the sample.
    pass_cost: usize,
}

impl<'a> Search<'a> {
    pub fn new(
        states: usize,
        family: &'a Family,
        outline: Outline,
        data: &'a Sequences<'a>,
        source: &'a dyn Source,
        seed: u64,
        starts: Option<usize>,
    ) -> Result<Self> {
        if starts == Some(0) {
            return Err(Error::Option("starts must be at least 1".to_owned()));
        }
        let (observations, needed) =
            (data.observed_steps(), states.saturating_mul(family.components()));
        if observations < needed {
            return Err(Error::Option(format!(
                "too few observations: {observations}, where this model needs at least {needed}; \
                 use fewer states"
            )));
        }
        let sample = family.sample(states, data, outline)?;
        let density = match family {
            Family::Categorical { .. } => 1,
            _ => family.state_size(data.width()) + 20 * family.components(),
        };
        let pass_cost = sample.rows.nrows().saturating_mul(states * (states + density));
        let starts = match starts {
            _ if family.is_counted_on(data) => 1,
            Some(starts) => starts,
            None if needed == 1 => 1,
            None => (BUDGET / pass_cost).clamp(FEWEST_STARTS, MOST_STARTS),
        };
        let pooled = Moments::of_columns(&sample.tamed());
        let mut unseen = (0..data.width()).filter(|&column| pooled[column].count == 0.0);
        if let Some(column) = unseen.find(|&column| is_blank(data, column)) {
            let (number, width) = (column + 1, data.width());
            return Err(Error::Option(format!(
                "column {number} of {width} has only missing values"
            )));
        }
        let emit_on = EmitOn::States;
        Ok(Self {
            states,
            family,
            outline,
            data,
            source,
            emit_on,
            seed,
            starts,
            sample,
            pooled,
            pass_cost,
        })
    }

    pub fn emitting_on(self, emit_on: EmitOn) -> Result<Self> {
        if emit_on == EmitOn::Transitions {
            crate::arcs::check_size(self.states.pow(3))?;
            self.family.check_size(self.states.pow(2), self.data.width())?;
        }
        self.outline.check(self.states, emit_on, self.data)?;
        Ok(Self { emit_on, ..self })
    }

    fn starts(&self) -> Starts<'_> {
        Starts::new(self.states, self.family, &self.sample, self.seed).within(self.outline)
    }

    pub fn first_start(&self) -> Result<Hmm> {
        self.start(&self.starts(), 0)
    }

    fn start(&self, starts: &Starts<'_>, index: usize) -> Result<Hmm> {
        let model = starts.model(index)?;
        match self.emit_on {
            EmitOn::States => Ok(model),
            EmitOn::Transitions => {
                on_arcs::start(&model, self.family, &self.sample, (self.seed, index))
            }
        }
    }

    /// The best optimum found. If every start collapses, it is the best under a floor on variances.
    pub fn best(&self, settings: Settings<'_>, report: &mut OnProgress<'_>) -> Result<Found> {
        if self.family.is_counted_on(self.data) {
            return Ok(Found::alone(self.count(settings, report)?));
        } else if settings.smoothing.is_some() {
            return Err(Smoothing::needs_counts());
        }
        if !self.sample.is_everything {
            self.family.check(self.data)?;
        }
        if let Some(found) = self.best_standing(settings, report)? {
            return Ok(found);
        }
        let cause = soundness::diagnose(self.states, self.family, &self.sample);
        let variance_floor = soundness::floor(&self.pooled, self.family.covariance());
        let priors = &Priors { variance_floor, ..settings.priors.clone() };
        let method = if settings.method.is_search() { Method::BaumWelch } else { settings.method };
        match self.best_standing(Settings { priors, method, ..settings }, report)? {
            Some(found) => Ok(Found { regularised: Some(cause), ..found }),
            None => Err(Error::EveryStartCollapsed(cause)),
        }
    }

    /// Runs the best start to its end on all the data, or the next best if that one collapses.
    fn best_standing(
        &self,
        settings: Settings<'_>,
        report: &mut OnProgress<'_>,
    ) -> Result<Option<Found>> {
        let is_everything = self.sample.is_everything;
        let sample = self
            .sample
            .sequences(matches!(self.family, Family::Categorical { .. }), self.emit_on)?;
        let priors =
            &if is_everything { settings.priors.clone() } else { without_zeros(settings.priors) };
        let part = Arena {
            sequences: &sample,
            source: if is_everything { self.source } else { &sample },
            settings: Settings { priors, ..settings },
            pooled: &self.pooled,
            is_small: self.pass_cost < SHORT_PASS,
        };
        let (field, starts) = self.explore(part, report)?;
        let settings = Settings { starts, ..settings };
        let all = Arena { sequences: self.data, source: self.source, settings, ..part };
        let agreement = |one: &Entrant| field.iter().filter(|other| one.agrees_with(other)).count();
        let (agreements, mut best): (Vec<_>, Option<Found>) =
            (field.iter().map(agreement).collect(), None);
        for (mut entrant, agreed) in field.into_iter().zip(agreements) {
            let expected = entrant.soundness;
            if best.as_ref().is_some_and(|best| best.soundness <= expected) {
                break;
            } else if !is_everything {
                entrant.run.start_over(settings)?;
            }
            all.advance(&mut entrant, usize::MAX, report)?;
            let Entrant { soundness, run } = entrant;
            if soundness < best.as_ref().map_or(Soundness::Collapsed, |best| best.soundness) {
                best = Some(Found { soundness, run, starts, agreed, regularised: None });
                // All the data is dear, so a doubtful start that the sample favoured is kept.
                if !is_everything {
                    break;
                }
            }
        }
        best.map(|found| Ok(Found { run: self.sorted(settings, found.run)?, ..found })).transpose()
    }

    /// Where the path is known there is one optimum, and nothing to search for.
    fn count(&self, settings: Settings<'_>, report: &mut OnProgress<'_>) -> Result<Run> {
        let model = settings.ties.imposed(self.first_start()?)?;
        let run = Run::to_the_end(model, settings, self.data, self.source, report)?;
        match soundness::collapsed_state(&run.model) {
            Some(state) => Err(Error::Collapsed { state: state.into() }),
            None => Ok(run),
        }
    }

    /// Returns the runs that have not collapsed on the sample, best first, and how many began.
    fn explore(
        &self,
        arena: Arena<'_>,
        report: &mut OnProgress<'_>,
    ) -> Result<(Vec<Entrant>, usize)> {
        let (starts, mut tried) = (self.starts(), self.starts);
        let mut field =
            arena.tournament(0..tried, &|index| self.start(&starts, index), None, report)?;
        // A generation of moves costs less than the starts did. Where that is little, one
        // generation without gain is not the last.
        let (moves, mut failures) = (self.starts * 2 / 3, 0);
        let patience = if self.starts >= MOST_STARTS { 2 } else { 1 };
        for _ in (0..self.states + patience)
            .take_while(|_| moves > 0 && self.may_regroup(arena.settings))
        {
            let Some(holder) = field.first().filter(|_| failures < patience) else { break };
            let regrouping =
                Regrouping::new(&starts, holder.run.model.posteriors(arena.sequences)?);
            let moved = |index| regrouping.model(index);
            let challengers =
                arena.tournament(tried..tried + moves, &moved, Some(holder), report)?;
            let wins = |best: &Entrant| best.rank(holder).is_lt() && !best.agrees_with(holder);
            failures = if challengers.first().is_some_and(wins) { 0 } else { failures + 1 };
            tried += moves;
            field.extend(challengers);
            field.sort_by(Entrant::rank);
        }
        Ok((field, tried))
    }

    /// Whether any state could take the place of any other.
    fn has_free_states(&self, settings: Settings<'_>) -> bool {
        self.outline.topology == Topology::Full
            && settings.ties.is_empty()
            && self.emit_on == EmitOn::States
    }

    fn may_regroup(&self, settings: Settings<'_>) -> bool {
        // With two states, a move is no more than a new start.
        self.states > 2
            && self.has_free_states(settings)
            && self.data.labels().is_none()
            && !settings.method.is_search()
            && self.sample.rows.nrows() * self.states <= MOST_POSTERIORS
    }

    fn sorted(&self, settings: Settings<'_>, mut run: Run) -> Result<Run> {
        if !self.has_free_states(settings) {
            return Ok(run);
        }
        let (model, priors) = (order::sorted(&run.model)?, settings.priors);
        let (before, after) = (run.model.log_prior(priors), model.log_prior(priors));
        // Labels, or a prior that is given entry by entry, have already told the states apart.
        if self.data.labels().is_none() && (before - after).abs() <= 1e-10 * before.abs() {
            run.replace_model(model, settings, self.source)?;
        }
        Ok(run)
    }
}

fn is_blank(data: &Sequences<'_>, column: usize) -> bool {
    let mut row = vec![0.0; data.width()];
    (0..data.steps()).all(|step| {
        data.read_row(step, &mut row);
        row[column].is_nan()
    })
}

/// Adds slight priors, because what a sample lacks must stay possible for the rest of the data.
fn without_zeros(priors: &Priors) -> Priors {
    const SLIGHT: f64 = 0.01;
    let (mut priors, none) = (priors.clone(), Priors::default().start);
    let Priors { start, transitions, probs, weights, rate_counts, rate_exposure, .. } = &mut priors;
    for pseudo in [start, transitions, probs, weights, rate_counts, rate_exposure] {
        if *pseudo == none {
            *pseudo = SLIGHT.into();
        }
    }
    priors
}
