//! Labels that group states, so that answers can be given by label.

use std::collections::HashMap;
use std::ops::ControlFlow;

use ndarray::Array2;

use crate::{Hmm, Result, Sequences};

/// A model's states, grouped by their [labels](Hmm::with_labels).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    /// The different labels, in order of first appearance.
    pub names: Vec<String>,
    /// For each state, an index into `names`.
    pub of_state: Vec<u32>,
}

impl Groups {
    /// Adds up one probability per state into one per group.
    pub fn sum_into(&self, by_state: &[f64], by_group: &mut [f64]) {
        by_group.fill(0.0);
        for (&group, probability) in self.of_state.iter().zip(by_state) {
            by_group[group as usize] += probability;
        }
    }
}

impl Hmm {
    /// Groups the states by label. Without labels, each state is a group under its own name.
    pub fn groups(&self) -> Groups {
        let labels = self.labels().map_or_else(|| self.state_names(), <[String]>::to_vec);
        let (mut names, mut indices) = (Vec::new(), HashMap::new());
        let index = |label: String| {
            *indices.entry(label).or_insert_with_key(|label| {
                names.push(label.clone());
                names.len() as u32 - 1
            })
        };
        let of_state = labels.into_iter().map(index).collect();
        Groups { names, of_state }
    }

    /// Returns `p(label at t | the whole sequence)`, with a column for each of [`Hmm::groups`].
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`].
    pub fn label_posteriors(&self, data: &Sequences<'_>) -> Result<Array2<f64>> {
        if self.labels().is_none() {
            return self.posteriors(data);
        }
        let width = self.groups().names.len();
        crate::infer::table((data.steps(), width), |out| {
            self.for_each_label_posterior(data, &mut |step, row| {
                out[step * width..][..width].copy_from_slice(row);
                ControlFlow::Continue(())
            })
        })
    }

    /// Calls `take(step, row)` with each row of [`Hmm::label_posteriors`], in order, until it
    /// breaks. The whole table is never in memory.
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`], before the first call.
    pub fn for_each_label_posterior(
        &self,
        data: &Sequences<'_>,
        take: &mut dyn FnMut(usize, &[f64]) -> ControlFlow<()>,
    ) -> Result<()> {
        let groups = self.groups();
        let mut sums = vec![0.0; groups.names.len()];
        self.for_each_posterior_block(data, |first, rows| {
            rows.chunks_exact(groups.of_state.len()).zip(first..).try_for_each(|(row, step)| {
                groups.sum_into(row, &mut sums);
                take(step, &sums)
            })
        })
    }

    /// Calls `take(step, group)` with the most probable of [`Hmm::groups`] at each step, or the
    /// first of several. It need not hold the most probable state.
    ///
    /// # Errors
    /// As for [`Hmm::posteriors`].
    pub fn for_each_likeliest_label(
        &self,
        data: &Sequences<'_>,
        take: &mut dyn FnMut(usize, u32),
    ) -> Result<()> {
        self.for_each_label_posterior(data, &mut |step, row| {
            let better =
                |best: usize, other: usize| if row[other] > row[best] { other } else { best };
            take(step, (1..row.len()).fold(0, better) as u32);
            ControlFlow::Continue(())
        })
    }
}
