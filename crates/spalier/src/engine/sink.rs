//! Where results go, a chunk at a time.

use std::mem::take;

use super::moves::best_sum;
use super::plan::Plan;
use super::sweep::Keep;
use super::tally::Tally;
use crate::memory::prefetch;
use crate::simd::*;

/// An integer type that a path can be written in: `u8`, `u16`, `u32` or `i64`.
pub trait StateIndex: Copy + Sync + Into<i64> + sealed::Sealed {
    /// How many states it can tell apart.
    const STATES: u64;
}

mod sealed {
    pub trait Sealed: Sized {
        fn states(path: &mut [Self]) -> super::States<'_>;
    }
}

/// A path to be written.
#[derive(Debug)]
pub enum States<'a> {
    U8(&'a mut [u8]),
    U16(&'a mut [u16]),
    U32(&'a mut [u32]),
    I64(&'a mut [i64]),
}

macro_rules! state_index {
    ($($variant:ident $index:ty),*) => {
        $(impl StateIndex for $index {
            const STATES: u64 = <$index>::MAX as u64 + 1;
        }

        impl sealed::Sealed for $index {
            fn states(path: &mut [Self]) -> States<'_> {
                States::$variant(path)
            }
        })*

        impl States<'_> {
            fn split_off(&mut self, steps: usize) -> Self {
                match self {
                    $(Self::$variant(path) => Self::$variant(split_off(path, steps)),)*
                }
            }

            #[inline(always)]
            fn write(&mut self, first: usize, states: impl Iterator<Item = u32>) {
                match self {
                    $(Self::$variant(path) => for (out, state) in path[first..].iter_mut().zip(states) {
                        *out = state as $index;
                    })*
                }
            }
        }
    };
}
state_index!(U8 u8, U16 u16, U32 u32, I64 i64);

fn split_off<'a, T>(slice: &mut &'a mut [T], len: usize) -> &'a mut [T] {
    let front;
    (front, *slice) = take(slice).split_at_mut(len);
    front
}

/// What is asked for, with the room for the answer.
pub(crate) enum Sink<'a> {
    Filter(&'a mut [f64]),
    Posteriors(&'a mut [f64]),
    /// The state with the highest posterior at each step.
    Likeliest(States<'a>),
    BestPath(States<'a>),
    Counts(Option<Tally>),
}

impl<'a> Sink<'a> {
    pub fn likeliest(path: &'a mut [impl StateIndex]) -> Self {
        Self::Likeliest(sealed::Sealed::states(path))
    }

    pub fn best_path(path: &'a mut [impl StateIndex]) -> Self {
        Self::BestPath(sealed::Sealed::states(path))
    }

    pub(super) fn keep(&self) -> Keep {
        match self {
            Self::Filter(_) => Keep::Filter,
            Self::Posteriors(_) | Self::Likeliest(_) => Keep::Posteriors,
            Self::BestPath(_) => Keep::Path,
            Self::Counts(_) => Keep::Counts,
        }
    }

    /// Takes the room for the next `steps` steps.
    pub(super) fn split_off(&mut self, steps: usize, states: usize) -> Self {
        match self {
            Self::Filter(table) => Self::Filter(split_off(table, steps * states)),
            Self::Posteriors(table) => Self::Posteriors(split_off(table, steps * states)),
            Self::Likeliest(path) => Self::Likeliest(path.split_off(steps)),
            Self::BestPath(path) => Self::BestPath(path.split_off(steps)),
            Self::Counts(_) => Self::Counts(None),
        }
    }
}

/// One task's share of a sink.
pub(crate) struct Part<'a> {
    pub(super) first_step: usize,
    pub sink: Sink<'a>,
}

/// One lane's probabilities: `count` rows, `stride` quads apart.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub quads: &'a [Quad],
    pub stride: usize,
    pub count: usize,
}

impl<'a> Rows<'a> {
    #[inline(always)]
    pub fn row(self, index: usize, quads: usize) -> &'a [Quad] {
        &self.quads[index * self.stride..][..quads]
    }
}

impl Part<'_> {
    /// Clears the counts, if there are any.
    pub(super) fn begin(&mut self, plan: &Plan) {
        if let Sink::Counts(tally) = &mut self.sink {
            *tally = Some(Tally::new(plan));
        }
    }
    pub(super) fn tally(&mut self) -> Option<&mut Tally> {
        if let Sink::Counts(tally) = &mut self.sink { tally.as_mut() } else { None }
    }

    /// Takes the probabilities of the steps from `first` on.
    pub(super) fn write(&mut self, level: Level, states: usize, first: usize, rows: Rows<'_>) {
        let first = first - self.first_step;
        match &mut self.sink {
            Sink::Filter(table) | Sink::Posteriors(table) => {
                let out = &mut table[first * states..][..rows.count * states];
                dispatch!(level, simd => match states.div_ceil(4) {
                    1 => copy_rows(simd, rows, states, 1, out),
                    2 => copy_rows(simd, rows, states, 2, out),
                    quads => copy_rows(simd, rows, states, quads, out),
                });
            }
            Sink::Likeliest(path) => dispatch!(level, simd => {
                let rows = (0..rows.count).map(|index| rows.row(index, states.div_ceil(4)));
                path.write(first, rows.map(#[inline(always)] |row| best_sum(simd, row, row) as u32));
            }),
            Sink::BestPath(_) | Sink::Counts(_) => {}
        }
    }

    pub(super) fn write_states(&mut self, level: Level, first: usize, states: &[u32]) {
        if let Sink::BestPath(path) = &mut self.sink {
            dispatch!(level, _simd => path.write(first - self.first_step, states.iter().copied()));
        }
    }
}

/// Copies rows without their padding. Rounding must not leave a probability above 1.
#[inline(always)]
fn copy_rows<S: Simd>(simd: S, rows: Rows<'_>, states: usize, quads: usize, out: &mut [f64]) {
    let chunk = out.len() as isize;
    for index in 0..rows.count {
        let (row, out) = (rows.row(index, quads), &mut out[index * states..]);
        if quads > 1 || index % 2 == 0 {
            // Posteriors come chunk by chunk from the end.
            prefetch(&out[..states.min(64)], -chunk);
        }
        // The padding spills into the next row, which is written afterwards.
        if let Some(out) = out.get_mut(..4 * quads) {
            for (out, quad) in out.as_chunks_mut().0.iter_mut().zip(row) {
                *out = load(simd, quad).min(1.0).to_array();
            }
        } else {
            out[..states].iter_mut().zip(row.as_flattened()).for_each(|(out, p)| *out = p.min(1.0));
        }
    }
}
