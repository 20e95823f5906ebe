//! What the rest of a sequence says about the state at each step, in full range.
//!
//! A survey finds the true vectors at the seams. Each block can then be visited by itself, on any
//! thread, so that no table of all steps is needed.

use std::ops::{ControlFlow, Range};

use super::arithmetic::{Vector, Wide};
use super::exact::Exact;
use super::layout::Layout;
use super::pass::Pass;
use super::sweep::Keep;
use crate::Result;

/// A distribution over the states, whose smallest entries survive as logarithms.
pub(crate) struct Belief {
    pub shares: Vec<f64>,
    weights: Vec<Wide>,
    total: Wide,
}

impl Belief {
    fn new(states: usize) -> Self {
        let one = Wide::new(1.0);
        Self { shares: vec![0.0; states], weights: vec![one; states], total: one }
    }

    pub fn log_share(&self, state: usize) -> f64 {
        self.weights[state].ln() - self.total.ln()
    }

    fn set(&mut self, weight: impl Fn(usize) -> Wide) -> &Self {
        let mut top = Wide::new(0.0);
        for (state, slot) in self.weights.iter_mut().enumerate() {
            *slot = weight(state);
            top = if slot.exponent > top.exponent { *slot } else { top };
        }
        self.shares.iter_mut().zip(&self.weights).for_each(|(share, own)| *share = own.over(top));
        let sum: f64 = self.shares.iter().sum();
        self.shares.iter_mut().for_each(|share| *share /= sum);
        self.total = top.times(Wide::new(sum));
        self
    }
}

/// A pass, with what enters each of its blocks.
struct Surveyed<'a> {
    pass: Pass<'a>,
    layout: Layout,
    entering: Vec<Option<Vector>>,
}

impl Surveyed<'_> {
    fn visit(&self, block: usize, mut visit: impl FnMut(Exact<'_>)) -> Result<()> {
        self.pass.visit_from(self.layout.block(block), self.entering[block].clone(), &mut |exact| {
            visit(exact);
            ControlFlow::Continue(())
        })
    }

    /// Shows `visit` each step of a block, with the states' weights before its emission.
    fn visit_priors(&self, block: usize, mut visit: impl FnMut(usize, &[Wide])) -> Result<()> {
        let (chain, states) = (&self.pass.plan.chain, self.pass.plan.states());
        let opening = if self.pass.reversed { chain.end() } else { Some(chain.start()) };
        let opening = Vec::from_iter((0..states).map(|i| Wide::new(opening.map_or(1.0, |p| p[i]))));
        let read = |row: Option<&[_]>, prior: &mut Vec<Wide>| match row {
            Some(row) => prior.iter_mut().enumerate().for_each(|(i, p)| *p = Wide::at(row, i)),
            None => prior.copy_from_slice(&opening),
        };
        let mut prior = opening.clone();
        read(self.entering[block].as_deref(), &mut prior);
        self.visit(block, |exact| {
            visit(exact.step, &prior);
            read(exact.next, &mut prior);
        })
    }
}

/// Data in blocks, for a model that emits in its states.
pub(crate) struct Context<'a> {
    past: Surveyed<'a>,
    future: Option<Surveyed<'a>>,
}

impl<'a> Context<'a> {
    /// Fails if a sequence is impossible.
    pub fn new(pass: Pass<'a>, with_future: bool) -> Result<Self> {
        let layout = Layout::new(&pass, Keep::Posteriors)?;
        let seams = pass.survey(&layout, |_| true)?;
        pass.require_possible(&layout, &seams)?;
        let future = with_future.then(|| {
            let (pass, mut layout) = (pass.reverse(), layout.clone());
            layout.cuts = layout.cuts.iter().rev().map(|cut| pass.data.steps() - cut).collect();
            let entering = pass.survey(&layout, |_| true)?.entering;
            Ok(Surveyed { pass, layout, entering })
        });
        let future: Result<_> = future.transpose();
        Ok(Self { past: Surveyed { pass, layout, entering: seams.entering }, future: future? })
    }

    /// The steps of each block.
    pub fn blocks(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        (0..self.past.layout.blocks()).map(|block| self.past.layout.block(block))
    }

    /// Shows `visit` each step of a block in order, with its state given the steps before it, and
    /// those after it if the future was asked for.
    pub fn visit(&self, block: usize, mut visit: impl FnMut(usize, &Belief)) -> Result<()> {
        let (layout, states) = (&self.past.layout, self.past.pass.plan.states());
        let mut later = Vec::new();
        if let Some(future) = &self.future {
            future.visit_priors(layout.blocks() - 1 - block, |_, row| later.extend(row))?;
        }
        let (mut later, mut belief) = (later.chunks_exact(states).rev(), Belief::new(states));
        self.past.visit_priors(block, |step, prior| match later.next() {
            Some(later) => visit(step, belief.set(|state| prior[state].times(later[state]))),
            None => visit(step, belief.set(|state| prior[state])),
        })
    }

    /// The distribution of the last state of each sequence, given that sequence, row after row.
    pub fn last_states(&self) -> Result<Vec<f64>> {
        let Surveyed { pass, layout, .. } = &self.past;
        let closing = (0..layout.blocks()).filter(|&block| !pass.is_seam(layout.cuts[block + 1]));
        let parts = pass.runtime.map(closing, |block| {
            let (mut rows, mut belief) = (Vec::new(), Belief::new(pass.plan.states()));
            self.past.visit(block, |exact| {
                if exact.next.is_none() {
                    rows.extend(&belief.set(|state| Wide::at(exact.row, state)).shares);
                }
            })?;
            Ok(rows)
        });
        Ok(parts.into_iter().collect::<Result<Vec<Vec<f64>>>>()?.concat())
    }
}
