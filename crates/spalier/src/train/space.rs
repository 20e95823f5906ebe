//! The models that training may reach from a given one, with one coordinate per free parameter.
//!
//! Every point is a model that keeps the zeros, the frozen entries and the ties, so a search needs
//! no repairs. The origin is the given model, and no coordinate has the data's units.

use ndarray::{Array2, ArrayView2};

use super::parameters::{Covariances, Parameters, blocks};
use super::{Frozen, Ties};
use crate::{Covariance, GaussianMixture, Hmm, Result};

/// A free probability or rate stays above this, because zero would be for ever.
const LEAST: f64 = 1e-100;

pub(crate) struct Space {
    pub(super) model: Hmm,
    pub(super) origin: Parameters,
    pub(super) ties: Ties,
    /// Each with the table that it moves in.
    pub(super) parts: Vec<(usize, Part)>,
}

/// Numbers that move together.
pub(super) enum Part {
    /// The free entries of a distribution. Each but the last takes `sin²` of an angle of what is
    /// left, which makes a probability of nearly 0 an ordinary place to be.
    Shares(Vec<usize>),
    /// An entry that moves by its logarithm.
    Positive(usize),
    /// An entry of a mean, and its standard deviation.
    Mean(usize, f64),
    /// A covariance `Σ` that begins at this entry. It becomes `A Σ Aᵀ`, for a triangular `A`.
    Covariance(usize, Covariances),
}

impl Part {
    fn dimensions(&self) -> usize {
        match self {
            Self::Shares(entries) => entries.len().saturating_sub(1),
            Self::Covariance(_, shape) if !shape.kind.is_diagonal() => {
                shape.width * (shape.width + 1) / 2
            }
            _ => 1,
        }
    }

    fn shift(&self, values: &mut [f64], point: &[f64]) {
        match *self {
            Self::Shares(ref entries) => shift_shares(values, entries, point),
            Self::Positive(entry) => values[entry] *= point[0].exp().max(LEAST),
            Self::Mean(entry, deviation) => values[entry] += point[0] * deviation,
            Self::Covariance(first, Covariances { kind, width, len, copies }) => {
                let own = &mut values[first..][..len];
                if kind.is_diagonal() {
                    own.iter_mut().for_each(|variance| *variance *= point[0].exp());
                } else {
                    shift_matrix(own, width, point);
                }
                (1..copies)
                    .for_each(|copy| values.copy_within(first..first + len, first + copy * len));
            }
        }
    }
}

fn shift_shares(probs: &mut [f64], entries: &[usize], point: &[f64]) {
    let mut tails: Vec<f64> = entries.iter().map(|&entry| probs[entry]).collect();
    (1..tails.len()).rev().for_each(|index| tails[index - 1] += tails[index]);
    let mut left = tails[0].min(1.0);
    for (index, (&entry, offset)) in entries.iter().zip(point).enumerate() {
        let angle = probs[entry].sqrt().atan2(tails[index + 1].sqrt());
        let (sin, cos) = (angle + offset / ((entries.len() - index) as f64).sqrt()).sin_cos();
        (probs[entry], left) = ((left * sin * sin).max(LEAST), left * cos * cos);
    }
    probs[entries[point.len()]] = left.max(LEAST);
}

fn shift_matrix(covariance: &mut [f64], width: usize, point: &[f64]) {
    let old = ArrayView2::from_shape((width, width), &*covariance).expect("a square");
    let factor = Array2::from_shape_fn((width, width), |(r, c)| match r.cmp(&c) {
        std::cmp::Ordering::Less => 0.0,
        std::cmp::Ordering::Equal => (0.5 * point[r * (r + 1) / 2 + c]).exp(),
        std::cmp::Ordering::Greater => {
            point[r * (r + 1) / 2 + c] * (old[[r, r]] / old[[c, c]]).sqrt()
        }
    });
    let new = factor.dot(&old).dot(&factor.t());
    for (entry, value) in covariance.iter_mut().enumerate() {
        let (r, c) = (entry / width, entry % width);
        *value = new[[r.max(c), r.min(c)]];
    }
}

impl Space {
    /// `frozen` has been looked up in `model`, which obeys `ties`.
    pub fn new(model: &Hmm, frozen: &Frozen, ties: &Ties) -> Self {
        let (origin, ties) = (Parameters::of(model), ties.clone());
        let mut space = Self { model: model.clone(), origin, ties, parts: Vec::new() };
        space.add_chain(frozen);
        if !frozen.contains("emission") {
            space.add_emission(model, frozen);
        }
        space.parts.retain(|(_, part)| part.dimensions() > 0);
        space
    }

    fn add_shares(&mut self, table: usize, unfrozen: impl Iterator<Item = usize>) {
        let entries = unfrozen.filter(|&entry| self.origin.0[table][entry] > 0.0).collect();
        self.parts.push((table, Part::Shares(entries)));
    }

    fn add_chain(&mut self, frozen: &Frozen) {
        let (model, states) = (self.model.clone(), self.model.states());
        self.add_shares(0, (0..states).filter(|&state| !frozen.holds("start", state)));
        for from in (0..states).filter(|_| !frozen.contains("transitions")) {
            if !self.ties.transitions.is_follower(from) {
                let arcs = model.chain().arcs_from(from);
                let held = arcs.map(|(to, _)| frozen.holds("transitions", from * states + to));
                let held = held.chain(model.chain().end().map(|_| frozen.holds("end", from)));
                self.add_shares(1 + from, (0..).zip(held).filter(|e| !e.1).map(|e| e.0));
            }
        }
    }

    fn add_emission(&mut self, model: &Hmm, frozen: &Frozen) {
        let (emission, covariances) = (model.emission(), Covariances::of(model.emission()));
        for (table, (name, block)) in (1 + model.states()..).zip(blocks(emission)) {
            let len = block.len() / emission.states();
            for state in 0..emission.states() {
                if self.ties.emissions.is_follower(state) {
                    continue;
                }
                let free = (state * len..(state + 1) * len).filter(|&e| !frozen.holds(name, e));
                if ["probs", "weights"].contains(&name) {
                    self.add_shares(table, free);
                    continue;
                }
                let tables = &self.origin.0;
                // A component without weight has no say, unless others share its covariance.
                let weights =
                    emission.downcast_ref::<GaussianMixture>().map(|_| &tables[1 + model.states()]);
                let is_unused = |entry: usize| {
                    weights.is_some_and(|all| all[entry / (block.len() / all.len())] == 0.0)
                };
                let part = |entry: usize| match covariances {
                    Some(shape) if is_unused(entry) && (name == "means" || shape.copies == 1) => {
                        None
                    }
                    Some(shape) if name == "means" => {
                        Some(Part::Mean(entry, tables[table + 1][shape.variance_at(entry)].sqrt()))
                    }
                    Some(shape) if shape.kind != Covariance::Diagonal => entry
                        .is_multiple_of(shape.len * shape.copies)
                        .then_some(Part::Covariance(entry, shape)),
                    _ => (tables[table][entry] > 0.0).then_some(Part::Positive(entry)),
                };
                self.parts.extend(free.filter_map(part).map(|part| (table, part)));
            }
        }
    }

    pub fn dimensions(&self) -> usize {
        self.parts.iter().map(|(_, part)| part.dimensions()).sum()
    }

    /// The model at `point`. It fails only where numbers overflow or lose all their digits.
    pub fn model(&self, mut point: &[f64]) -> Result<Hmm> {
        let mut parameters = self.origin.clone();
        for (table, part) in &self.parts {
            let own = point.split_off(..part.dimensions()).expect("a number for each dimension");
            part.shift(&mut parameters.0[*table], own);
        }
        self.ties.share(&mut parameters, self.model.states());
        parameters.into_model(&self.model)
    }
}

impl Hmm {
    /// [`Hmm::parameter_count`], where there are ties or frozen parts, which have been looked up.
    pub(crate) fn constrained_count(&self, frozen: &Frozen, ties: &Ties) -> usize {
        Space::new(self, frozen, ties).dimensions() + self.hidden_parameters(frozen)
    }

    pub(crate) fn has_built_in_family(&self) -> bool {
        !blocks(self.emission()).is_empty()
    }

    /// The free parameters of a family that is not built in, which a [`Space`] cannot move.
    pub(crate) fn hidden_parameters(&self, frozen: &Frozen) -> usize {
        match self.has_built_in_family() {
            true => 0,
            false => frozen.count("emission", self.emission().parameter_count(frozen)),
        }
    }
}
