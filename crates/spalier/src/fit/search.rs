//! A tournament of starts: all get a few updates, and only the promising ones get more.

use super::baum_welch::{BaumWelch, Run, Source};
use super::sample::{Moments, Sample};
use super::soundness::{self, Soundness};
use super::starts::Starts;
use super::{Family, order};
use crate::{Error, Priors, Result, Sequences};

/// In each round, the most updates that a start has had, and one in how many starts take part.
const ROUNDS: [(usize, usize); 3] = [(15, 1), (60, 3), (600, 10)];
/// Roughly the multiplications that one update of all starts may cost.
const BUDGET: usize = 100_000_000;
const FEWEST_STARTS: usize = 5;
const MOST_STARTS: usize = 42;

pub(super) struct Search<'a> {
    states: usize,
    family: &'a Family,
    data: &'a Sequences<'a>,
    seed: u64,
    starts: usize,
    sample: Sample,
    pooled: Vec<Moments>,
}

impl<'a> Search<'a> {
    pub fn new(
        states: usize,
        family: &'a Family,
        data: &'a Sequences<'a>,
        seed: u64,
        starts: Option<usize>,
    ) -> Result<Self> {
        if starts == Some(0) {
            return Err(Error::Option("starts must be at least 1".to_owned()));
        }
        let (observations, needed) =
            (data.observations(), states.saturating_mul(family.components()));
        if observations < needed {
            return Err(Error::Option(format!(
                "too few observations: {observations}, where this model needs at least {needed}; \
                 use fewer states"
            )));
        }
        let sample = family.sample(states, data)?;
        let density = match family {
            Family::Categorical { .. } => 1,
            _ => family.state_size(data.width()) + 20 * family.components(),
        };
        let affordable = BUDGET / sample.rows.nrows() / (states * (states + density));
        let starts = starts.unwrap_or(match needed {
            1 => 1,
            _ => affordable.clamp(FEWEST_STARTS, MOST_STARTS),
        });
        let pooled = Moments::of_columns(&sample.rows);
        let mut unseen = (0..data.width()).filter(|&column| pooled[column].count == 0.0);
        if let Some(column) = unseen.find(|&column| is_blank(data, column)) {
            let (number, width) = (column + 1, data.width());
            return Err(Error::Option(format!(
                "column {number} of {width} has only missing values"
            )));
        }
        Ok(Self { states, family, data, seed, starts, sample, pooled })
    }

    /// Runs the best start to its end on all the data, or the next best if that one collapses.
    pub fn best(&self, method: &mut BaumWelch<'_>) -> Result<Run> {
        method.starts = self.starts;
        let part = self.sample.sequences(matches!(self.family, Family::Categorical { .. }))?;
        let mut doubtful = None;
        for (expected, mut run) in self.explore(method, &part)? {
            if expected != Soundness::Sound && doubtful.is_some() {
                break;
            }
            if !self.sample.is_everything {
                run.reset();
            }
            match self.advance(method, &mut run, self.data, usize::MAX)? {
                Soundness::Sound => return self.sorted(method, run),
                // All the data is dear, and the sample has already favoured this start.
                Soundness::Doubtful if !self.sample.is_everything => {
                    return self.sorted(method, run);
                }
                Soundness::Doubtful => doubtful = doubtful.or(Some(run)),
                Soundness::Collapsed => {}
            }
        }
        match doubtful {
            Some(run) => self.sorted(method, run),
            None => Err(soundness::diagnose(self.states, self.family, &self.sample)),
        }
    }

    /// Returns the starts that have not collapsed on the sample, best first.
    fn explore(
        &self,
        method: &mut BaumWelch<'_>,
        part: &Sequences<'_>,
    ) -> Result<Vec<(Soundness, Run)>> {
        let priors = match self.sample.is_everything {
            true => method.priors.clone(),
            false => without_zeros(method.priors),
        };
        let method = &mut BaumWelch { priors: &priors, on_progress: method.on_progress, ..*method };
        let starts = Starts::new(self.states, self.family, &self.sample, self.seed);
        let mut field = Vec::new();
        for index in 0..self.starts {
            field.push((Soundness::Sound, Run::new(index, starts.model(index)?, method.frozen)));
        }
        for (limit, one_in) in ROUNDS {
            // A start that turns out unsound gives up its place to the next in line.
            let mut places = self.starts.div_ceil(one_in);
            for (soundness, run) in &mut field {
                if places > 0 {
                    *soundness = self.advance(method, run, part, limit)?;
                    places -= usize::from(*soundness == Soundness::Sound);
                }
            }
            field.retain(|entry| entry.0 != Soundness::Collapsed);
            field.sort_by(|a, b| a.0.cmp(&b.0).then(b.1.objective.total_cmp(&a.1.objective)));
        }
        Ok(field)
    }

    fn advance(
        &self,
        method: &mut BaumWelch<'_>,
        run: &mut Run,
        data: &Sequences<'_>,
        limit: usize,
    ) -> Result<Soundness> {
        match method.advance(run, data, limit) {
            Ok(()) => soundness::assess(&run.model, data, &self.pooled),
            Err(Error::Collapsed { .. }) => Ok(Soundness::Collapsed),
            Err(error) => Err(error),
        }
    }

    fn sorted(&self, method: &BaumWelch<'_>, mut run: Run) -> Result<Run> {
        let model = order::sorted(&run.model)?;
        let (before, after) = (run.model.log_prior(method.priors), model.log_prior(method.priors));
        // A prior that is given entry by entry has already told the states apart.
        if (before - after).abs() <= 1e-10 * before.abs() {
            // Sums in another order round differently.
            run.history.pop();
            run.history.push(self.data.log_likelihood(&model)?);
            run.model = model;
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
