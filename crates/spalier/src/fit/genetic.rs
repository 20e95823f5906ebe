//! A genetic algorithm whose genes are the free parameters.
//!
//! In each generation, every member has a child with one of the fittest. A gene is either the
//! member's own, or a blend of both parents with a mutation. As in differential evolution, the
//! mutation is the difference between two other members, so it shrinks as the population agrees.
//! A child that is fitter takes the member's place.

use rand::RngExt;
use rand_chacha::ChaCha8Rng;

use super::landscape::{Landscape, Strategy};
use super::method::Goal;
use crate::Result;

const MEMBERS_PER_GENE: usize = 5;
const FEWEST_MEMBERS: usize = 30;
const MOST_MEMBERS: usize = 200;
/// Mates are chosen among the best one in this many.
const ELITE: usize = 4;
/// How far the first generation lies from the start, in each gene.
const SCATTER: f64 = 0.7;

#[derive(Default)]
pub(super) struct Genetic {
    /// Genes and their objective, the fittest first.
    members: Vec<(Vec<f64>, f64)>,
}

impl Genetic {
    fn populate(&mut self, landscape: &mut Landscape, goal: &Goal<'_>) -> Result<()> {
        let genes = landscape.best.0.len();
        self.members.push(landscape.best.clone());
        while self.members.len() < (MEMBERS_PER_GENE * genes).clamp(FEWEST_MEMBERS, MOST_MEMBERS) {
            let gene = |_| landscape.rng.random_range(-SCATTER..SCATTER);
            let point: Vec<f64> = (0..genes).map(gene).collect();
            let height = landscape.height(goal, &point)?;
            self.members.push((point, height));
        }
        Ok(())
    }

    fn child(&self, member: usize, rng: &mut ChaCha8Rng) -> Vec<f64> {
        let size = self.members.len();
        let [mate, one, other] =
            [size / ELITE, size, size].map(|among| &self.members[rng.random_range(0..among)].0);
        let (reach, crossover) = (rng.random_range(0.4..1.0), rng.random_range(0.5..1.0));
        let mut genes = self.members[member].0.clone();
        for (index, gene) in genes.iter_mut().enumerate() {
            if rng.random_bool(crossover) {
                *gene += reach * (mate[index] - *gene + one[index] - other[index]);
            }
        }
        genes
    }
}

impl Strategy for Genetic {
    fn explore(&mut self, landscape: &mut Landscape, goal: &Goal<'_>) -> Result<()> {
        if self.members.is_empty() {
            self.populate(landscape, goal)?;
        } else {
            for member in 0..self.members.len() {
                let child = self.child(member, &mut landscape.rng);
                let height = landscape.height(goal, &child)?;
                if height > self.members[member].1 {
                    self.members[member] = (child, height);
                }
            }
        }
        self.members.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(())
    }

    fn unrest(&self) -> f64 {
        self.members.first().map_or(0.0, |best| best.1 - self.members[self.members.len() / 2].1)
    }
}
