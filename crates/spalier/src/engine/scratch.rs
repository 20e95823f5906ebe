//! Buffers that a thread keeps between sweeps, because fresh memory costs a page fault per 4 kB.

use std::cell::Cell;

use super::by_symbol::Choices;
use super::weights::Densities;
use crate::simd::{Quad, Quads};
use crate::{Block, Columns};

/// A thread keeps no more than this while it is idle.
const KEPT_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Scratch {
    pub priors: Quads,
    pub rows: Quads,
    pub posteriors: Quads,
    pub picks: Vec<usize>,
    pub choices: Vec<Choices>,
    pub packed: Quads,
    pub lowest: Vec<Quad>,
    pub densities: Densities,
    pub weights: Columns,
    /// The observations, by chunk if training needs them again.
    pub blocks: Vec<Block>,
    /// The `(step, lane)` of every last step, in the order of the steps.
    pub ends: Vec<(usize, usize)>,
    pub paths: Vec<u32>,
}

thread_local! {
    static KEPT: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

impl Scratch {
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> T {
        let mut scratch = KEPT.take().unwrap_or_default();
        let result = work(&mut scratch);
        if scratch.bytes() <= KEPT_BYTES {
            KEPT.set(Some(scratch));
        }
        result
    }

    fn bytes(&self) -> usize {
        let blocks: usize =
            self.blocks.iter().map(|block| block.data.bytes() + block.notes.bytes()).sum();
        let buffers = [&self.priors, &self.rows, &self.posteriors, &self.packed].map(Quads::bytes);
        blocks + buffers.iter().sum::<usize>() + self.densities.bytes() + self.weights.bytes()
    }
}
