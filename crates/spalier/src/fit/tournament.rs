//! A tournament of starts: all get a few updates, and only the promising ones get more.

use std::ops::ControlFlow;

use super::run::{Run, Settings};
use super::sample::Moments;
use super::soundness::{self, Soundness};
use super::source::Source;
use super::{OnProgress, Progress};
use crate::{Error, Hmm, Result, Runtime, Sequences};

/// In each round, the most updates that a start has had, and one in how many starts take part.
const ROUNDS: [(usize, usize); 3] = [(15, 1), (60, 3), (600, 9)];
/// Runs whose objectives are this near are taken to be on the same optimum.
const SAME_OPTIMUM: f64 = 0.01;

pub(super) struct Entrant {
    pub soundness: Soundness,
    pub run: Run,
}

impl Entrant {
    /// Whether both are as sound, and their objectives the same but for what is left to converge.
    pub fn agrees_with(&self, other: &Self) -> bool {
        self.soundness == other.soundness
            && (self.run.objective - other.run.objective).abs() <= SAME_OPTIMUM
    }

    /// The better comes first.
    pub fn rank(&self, other: &Self) -> std::cmp::Ordering {
        self.soundness
            .cmp(&other.soundness)
            .then(other.run.objective.total_cmp(&self.run.objective))
    }
}

/// Where runs are advanced and judged: on all the data, or on its sample.
#[derive(Clone, Copy)]
pub(super) struct Arena<'a> {
    pub sequences: &'a Sequences<'a>,
    /// The same with any weights. A sample has none.
    pub source: &'a dyn Source,
    pub settings: Settings<'a>,
    pub pooled: &'a [Moments],
    /// Whether a pass is too short to share, so that threads take whole starts.
    pub is_small: bool,
}

impl Arena<'_> {
    /// Returns those of `starts` that have not collapsed, best first. A start that reaches the
    /// optimum of `holder` goes no further.
    pub fn tournament(
        &self,
        starts: std::ops::Range<usize>,
        start: &(dyn Fn(usize) -> Result<Hmm> + Sync),
        holder: Option<&Entrant>,
        report: &mut OnProgress<'_>,
    ) -> Result<Vec<Entrant>> {
        let (entered, settings) = (starts.len(), Settings { starts: starts.end, ..self.settings });
        let enter = |index| {
            let run = Run::new(index, settings.ties.imposed(start(index)?)?, settings)?;
            Ok(Entrant { soundness: Soundness::Sound, run })
        };
        let mut field =
            Runtime::current().map(starts, enter).into_iter().collect::<Result<Vec<_>>>()?;
        let (arena, mut known) = (Self { settings, ..*self }, Vec::new());
        for (limit, one_in) in ROUNDS {
            // A start that turns out less sound than the leader gives up its place to the next.
            let Some(standard) = field.first().map(|leader| leader.soundness) else { break };
            let (mut places, mut waiting) = (entered.div_ceil(one_in), &mut field[..]);
            while places > 0 && !waiting.is_empty() {
                let heat;
                (heat, waiting) = waiting.split_at_mut(places.min(waiting.len()));
                arena.advance_all(heat, limit, report)?;
                places -= heat.iter().filter(|entrant| entrant.soundness <= standard).count();
            }
            field.retain(|entrant| entrant.soundness != Soundness::Collapsed);
            known.extend(
                field.extract_if(.., |entrant| holder.is_some_and(|h| h.agrees_with(entrant))),
            );
            field.sort_by(Entrant::rank);
        }
        field.extend(known);
        field.sort_by(Entrant::rank);
        Ok(field)
    }

    fn advance_all(
        &self,
        heat: &mut [Entrant],
        limit: usize,
        report: &mut OnProgress<'_>,
    ) -> Result<()> {
        if !self.is_small {
            return heat.iter_mut().try_for_each(|entrant| self.advance(entrant, limit, report));
        }
        let (runtime, alone) = (Runtime::current(), Runtime::current().threads(1));
        let records = runtime.map(heat, |entrant| {
            let mut record = Vec::new();
            let note = &mut |progress: &Progress| {
                record.push(*progress);
                ControlFlow::Continue(())
            };
            alone.run(|| self.advance(entrant, limit, note))?;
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

    /// Updates a run until it converges or has had `limit` updates in all, and judges it.
    pub fn advance(
        &self,
        entrant: &mut Entrant,
        limit: usize,
        report: &mut OnProgress<'_>,
    ) -> Result<()> {
        let (run, floor) = (&mut entrant.run, &self.settings.priors.variance_floor);
        if run.converged {
            return Ok(());
        }
        let is_free = self.settings.ties.is_empty();
        entrant.soundness = match run.advance(self.settings, self.source, limit, report) {
            // Labels name states, so they mean nothing to the model over arcs.
            Ok(()) if run.model.emits_on_transitions() => soundness::assess(
                &run.model.over_emitters(),
                &self.sequences.borrowed(),
                self.pooled,
                floor,
            )?,
            Ok(()) if run.converged && is_free && soundness::has_twins(&run.model) => {
                // Under a floor they come last, but constant data has nothing better.
                if floor.is_zero() { Soundness::Collapsed } else { Soundness::Floored(usize::MAX) }
            }
            Ok(()) => soundness::assess(&run.model, self.sequences, self.pooled, floor)?,
            Err(Error::Collapsed { .. }) => Soundness::Collapsed,
            Err(error) => return Err(error),
        };
        Ok(())
    }
}
