//! A tournament of starts: all get a few updates, and only the promising ones get more.

use std::ops::ControlFlow;

use super::run::{Run, Settings};
use super::sample::{Moments, Sample};
use super::soundness::{self, Soundness};
use super::source::Source;
use super::starts::Starts;
use super::topology::Outline;
use super::{Family, OnProgress, Progress, Smoothing, Topology, on_arcs, order};
use crate::{EmitOn, Error, Hmm, Priors, Result, Runtime, Sequences};

/// In each round, the most updates that a start has had, and one in how many starts take part.
const ROUNDS: [(usize, usize); 3] = [(15, 1), (60, 3), (600, 10)];
/// Roughly the multiplications that one update of all starts may cost.
const BUDGET: usize = 100_000_000;
const FEWEST_STARTS: usize = 5;
const MOST_STARTS: usize = 42;
/// Annealing and the genetic algorithm roam far from each start, and an iteration of theirs is dear.
pub(super) const SEARCH_STARTS: usize = 6;
/// Under this many multiplications a pass is too short to share, so threads take whole starts.
const SHORT_PASS: usize = 2_000_000;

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

/// All the data or its sample, and the same with any weights. A sample has none.
#[derive(Clone, Copy)]
struct Data<'a> {
    sequences: &'a Sequences<'a>,
    source: &'a dyn Source,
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
        let sample = family.sample(states, data, outline.needs_whole_sequences())?;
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
        let pooled = Moments::of_columns(&sample.rows);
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

    /// Runs the best start to its end on all the data, or the next best if that one collapses.
    pub fn best(
        &self,
        settings: Settings<'_>,
        report: &mut OnProgress<'_>,
    ) -> Result<(Soundness, Run)> {
        let settings = Settings { starts: self.starts, ..settings };
        if self.family.is_counted_on(self.data) {
            return Ok((Soundness::Sound, self.count(settings, report)?));
        } else if settings.smoothing.is_some() {
            return Err(Smoothing::needs_counts());
        }
        if !self.sample.is_everything {
            self.family.check(self.data)?;
        }
        let part = self
            .sample
            .sequences(matches!(self.family, Family::Categorical { .. }), self.emit_on)?;
        let part = Data {
            sequences: &part,
            source: if self.sample.is_everything { self.source } else { &part },
        };
        let (all, mut best) = (Data { sequences: self.data, source: self.source }, None);
        for (expected, mut run) in self.explore(settings, part, report)? {
            if expected != Soundness::Sound && best.is_some() {
                break;
            }
            if !self.sample.is_everything {
                run.start_over(settings)?;
            }
            match self.advance(settings, &mut run, all, usize::MAX, report)? {
                Soundness::Collapsed => {}
                Soundness::Doubtful if self.sample.is_everything => {
                    best = best.or(Some((Soundness::Doubtful, run)));
                }
                // All the data is dear, so a doubtful start that the sample favoured is kept.
                soundness => {
                    best = Some((soundness, run));
                    break;
                }
            }
        }
        let diagnose = || soundness::diagnose(self.states, self.family, &self.sample);
        let (soundness, run) = best.ok_or_else(diagnose)?;
        Ok((soundness, self.sorted(settings, run)?))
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

    /// Returns the starts that have not collapsed on the sample, best first.
    fn explore(
        &self,
        settings: Settings<'_>,
        part: Data<'_>,
        report: &mut OnProgress<'_>,
    ) -> Result<Vec<(Soundness, Run)>> {
        let priors = match self.sample.is_everything {
            true => settings.priors.clone(),
            false => without_zeros(settings.priors),
        };
        let settings = Settings { priors: &priors, ..settings };
        let starts = self.starts();
        let enter = |index| {
            let model = settings.ties.imposed(self.start(&starts, index)?)?;
            Ok((Soundness::Sound, Run::new(index, model, settings)?))
        };
        let mut field = (0..self.starts).map(enter).collect::<Result<Vec<_>>>()?;
        for (limit, one_in) in ROUNDS {
            // A start that turns out unsound gives up its place to the next in line.
            let (mut places, mut waiting) = (self.starts.div_ceil(one_in), &mut field[..]);
            while places > 0 && !waiting.is_empty() {
                let heat;
                (heat, waiting) = waiting.split_at_mut(places.min(waiting.len()));
                self.advance_all(settings, heat, part, limit, report)?;
                places -= heat.iter().filter(|entry| entry.0 == Soundness::Sound).count();
            }
            field.retain(|entry| entry.0 != Soundness::Collapsed);
            field.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.objective.total_cmp(&a.1.objective)));
        }
        Ok(field)
    }

    fn advance_all(
        &self,
        settings: Settings<'_>,
        heat: &mut [(Soundness, Run)],
        part: Data<'_>,
        limit: usize,
        report: &mut OnProgress<'_>,
    ) -> Result<()> {
        if self.pass_cost >= SHORT_PASS {
            for (soundness, run) in heat {
                *soundness = self.advance(settings, run, part, limit, report)?;
            }
            return Ok(());
        }
        let (runtime, alone) = (Runtime::current(), Runtime::current().threads(1));
        let records = runtime.map(heat, |(soundness, run)| {
            let mut record = Vec::new();
            let note = &mut |progress: &Progress| {
                record.push(*progress);
                ControlFlow::Continue(())
            };
            *soundness = alone.run(|| self.advance(settings, run, part, limit, note))?;
            Ok(record)
        });
        // Told afterwards, so that the callback stays on its thread and sees a fixed order.
        for record in records {
            if record?.iter().try_for_each(&mut *report).is_break() {
                return Err(Error::Cancelled);
            }
        }
        Ok(())
    }

    fn advance(
        &self,
        settings: Settings<'_>,
        run: &mut Run,
        data: Data<'_>,
        limit: usize,
        report: &mut OnProgress<'_>,
    ) -> Result<Soundness> {
        match run.advance(settings, data.source, limit, report) {
            // Labels name states, so they mean nothing to the model over arcs.
            Ok(()) if run.model.emits_on_transitions() => soundness::assess(
                &run.model.over_emitters(),
                &data.sequences.borrowed(),
                &self.pooled,
            ),
            Ok(()) => soundness::assess(&run.model, data.sequences, &self.pooled),
            Err(Error::Collapsed { .. }) => Ok(Soundness::Collapsed),
            Err(error) => Err(error),
        }
    }

    fn sorted(&self, settings: Settings<'_>, mut run: Run) -> Result<Run> {
        let has_roles = self.outline.topology != Topology::Full || !settings.ties.is_empty();
        if has_roles || run.model.emits_on_transitions() {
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
