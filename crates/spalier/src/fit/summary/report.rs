//! From the information to each number's error, or the reason that it has none.

use std::collections::BTreeSet;

use super::information::Information;
use super::probe::Surface;
use super::{Estimate, Source, Status, Summary, Terms, estimate};
use crate::train::{Entries, Space, Support};
use crate::{Fit, Hmm, Priors, Result, Statistics};

impl Fit {
    pub(super) fn summarise(
        &self,
        source: &dyn Source,
        statistics: &Statistics,
        level: f64,
    ) -> Result<Summary> {
        let Terms { outset, priors, frozen, ties } = &self.terms;
        let columns = self.model.columns().map(<[String]>::to_vec);
        let model = &columns.into_iter().try_fold(self.trained.clone(), Hmm::with_columns)?;
        let is_stationary = self.stationary;
        let has_floor = self.regularised || !priors.variance_floor.is_zero();
        let unfree = if is_stationary { &frozen.clone().with_start() } else { frozen };
        let directions = Space::new(model, unfree, ties).directions();
        let (entries, directions) =
            (&Entries::new(model, outset.as_ref(), frozen, ties), &directions);
        let surface = Surface {
            model,
            statistics,
            source,
            priors,
            is_stationary,
            has_floor,
            entries,
            directions,
        };
        let (probes, values) = (surface.probes()?, surface.values(model, true));
        let information = Information::new(&probes)?;

        let mut gradients = vec![Vec::new(); values.len()];
        for (direction, probe) in probes.iter().enumerate() {
            let changes = probe.changes.iter().filter(|(value, _)| *value < values.len());
            changes.for_each(|&(value, change)| gradients[value].push((direction, change)));
        }
        let reach = estimate::reach(level);
        let estimate = |name, index: usize, support| {
            let value = values[index];
            let room = match support {
                Support::Real => f64::INFINITY,
                Support::Positive => value,
                Support::Probability => value.min(1.0 - value),
                Support::Correlation => 1.0 - value.abs(),
            };
            Estimate::new(name, value, support, information.error(&gradients[index], room), reach)
        };
        let named = entries.0.iter().enumerate().map(|(index, entry)| Estimate {
            shared_with: entry.shared_with.clone(),
            ..estimate(entry.name.clone(), index, entry.support)
        });
        let mut estimates: Vec<Estimate> = named.collect();
        let bound = mark_what_vanished(&mut estimates, entries);

        let names = model.state_names();
        let is_chain_bound = bound.iter().any(|&(table, _)| (1..=names.len()).contains(&table));
        let share = |(index, name)| {
            let mut share = estimate(format!("stationary[{name}]"), index, Support::Probability);
            if share.status == Status::Fixed && is_chain_bound {
                share.status = Status::Boundary;
            }
            share
        };
        let stationary = (estimates.len()..values.len()).zip(&names).map(share).collect();
        let dwell_time = |(state, time): (usize, f64)| {
            let stay = entries.0.iter().position(|entry| entry.stay == Some(state));
            let name = format!("dwell_times[{}]", names[state]);
            Estimate::dwell_time(name, time, stay.map(|index| &estimates[index]))
        };
        let dwell_times =
            model.chain().dwell_times().into_iter().enumerate().map(dwell_time).collect();

        let occupancy = occupancy(model, statistics);
        let mut summary =
            Summary { level, estimates, occupancy, stationary, dwell_times, notes: Vec::new() };
        let gains: Vec<_> = probes.iter().map(|probe| probe.gain).enumerate().collect();
        summary.notes = self.notes(&summary, information.length(&gains));
        Ok(summary)
    }

    /// The nearest maximum is `distance` standard errors away.
    fn notes(&self, summary: &Summary, distance: f64) -> Vec<String> {
        let reasons = [
            (Status::Boundary, "at the end of its range, and held there for the other errors"),
            (Status::Unidentified, "other values fit as well; try fewer states or more data"),
            (Status::NotAtMaximum, "the likelihood curves upwards here; try other starts"),
        ];
        let occurs = |status| summary.all().any(|estimate| estimate.status == status);
        let reasons = reasons.into_iter().filter(|&(status, _)| occurs(status));
        let mut notes: Vec<_> = reasons.map(|(s, why)| format!("{}: {why}", s.name())).collect();
        if distance > 0.5 {
            notes.push(format!(
                "the estimates are {distance:.1} standard errors from the likelihood's maximum, \
                 which the intervals assume; run Baum-Welch until it converges"
            ));
        }
        if (Priors { variance_floor: 0.0.into(), ..self.terms.priors.clone() }) != Priors::default()
        {
            notes.push("the errors include the priors or pseudocounts".into());
        }
        notes.extend(self.warning.clone());
        notes
    }
}

/// No direction moves what training took to 0, nor the 1 beside it, yet neither was fixed. Returns
/// the distributions that have an entry on the boundary.
fn mark_what_vanished(
    estimates: &mut [Estimate],
    Entries(entries): &Entries,
) -> BTreeSet<(usize, usize)> {
    let mut bound = BTreeSet::new();
    for (estimate, entry) in estimates.iter_mut().zip(entries) {
        let can_vanish = entry.distribution.is_some() || entry.support == Support::Positive;
        let is_zero = can_vanish && estimate.value < 1e-99 && estimate.status == Status::Fixed;
        if is_zero && !entry.is_frozen {
            estimate.status = Status::Boundary;
        }
        bound.extend(entry.distribution.filter(|_| estimate.status == Status::Boundary));
    }
    for (estimate, entry) in estimates.iter_mut().zip(entries) {
        let is_beside = entry.distribution.is_some_and(|own| bound.contains(&own));
        if is_beside && estimate.status == Status::Fixed && !entry.is_frozen {
            estimate.status = Status::Boundary;
        }
    }
    bound
}

fn occupancy(model: &Hmm, statistics: &Statistics) -> Vec<f64> {
    let mut steps = statistics.occupancy(model);
    if model.emits_on_transitions() {
        // An initial state comes before the first step.
        steps.iter_mut().zip(&statistics.starts).for_each(|(n, first)| *n = (*n - first).max(0.0));
    }
    let total: f64 = steps.iter().sum();
    steps.iter().map(|steps| steps / total).collect()
}
