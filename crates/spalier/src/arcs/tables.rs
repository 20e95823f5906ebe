//! The tables of a model that emits on transitions, from those of the model over its arcs.

use std::ops::ControlFlow;

use ndarray::{Array2, Array3};

use crate::infer::table;
use crate::{Hmm, Result, Sequences};

impl Hmm {
    pub(crate) fn log_forward_by_arcs(&self, data: &Sequences<'_>) -> Result<Array2<f64>> {
        let (by_arc, states) = (self.over_emitters().log_forward(data)?, self.states());
        table((data.steps(), states), |out| {
            out.fill(f64::NEG_INFINITY);
            for (out, logs) in out.chunks_exact_mut(states).zip(by_arc.rows()) {
                for ((_, to, _), &log) in self.chain().arcs().zip(logs) {
                    add_log(&mut out[to], log);
                }
            }
            Ok(())
        })
    }

    /// Takes the last step of the recurrence itself, because no arc stands for a state that none enters.
    pub(crate) fn log_backward_by_arcs(&self, data: &Sequences<'_>) -> Result<Array2<f64>> {
        let (by_arc, states) = (self.over_emitters().log_backward(data)?, self.states());
        table((data.steps(), states), |out| {
            out.fill(f64::NEG_INFINITY);
            for steps in data.ranges() {
                for (state, log) in out[(steps.end - 1) * states..][..states].iter_mut().enumerate()
                {
                    *log = self.chain().end().map_or(0.0, |end| end[state].ln());
                }
            }
            let later: Vec<usize> = data.ranges().flat_map(|steps| steps.skip(1)).collect();
            self.visit_densities(data, &later, |step, density| {
                for (arc, (from, _, p)) in self.chain().arcs().enumerate() {
                    let log = p.ln() + density(arc) + by_arc[[step, arc]];
                    add_log(&mut out[(step - 1) * states + from], log);
                }
            });
            Ok(())
        })
    }

    /// The move from step t to the next is the arc of the next.
    pub(crate) fn transition_posteriors_by_arcs(
        &self,
        data: &Sequences<'_>,
    ) -> Result<Array3<f64>> {
        let (states, arcs) = (self.states(), self.chain().arc_count());
        table((data.steps(), states, states), |out| {
            self.over_emitters().for_each_posterior_block(data, |first, rows| {
                let rows = (first..).zip(rows.chunks_exact(arcs));
                for (step, row) in rows.filter(|&(step, _)| data.locate(step).1 > 0) {
                    for ((from, to, _), &p) in self.chain().arcs().zip(row) {
                        out[((step - 1) * states + from) * states + to] = p;
                    }
                }
                ControlFlow::Continue(())
            })
        })
    }
}

/// Adds a term to a sum, both as logarithms.
pub(crate) fn add_log(sum: &mut f64, term: f64) {
    if term > f64::NEG_INFINITY {
        *sum = sum.max(term) + (-(*sum - term).abs()).exp().ln_1p();
    }
}
