//! A symbol and the symbols before it, as one number.
//!
//! Contexts are numbered by length, then in dictionary order, from 0 for the empty one. That reads
//! a context as a number in base M with the digits 1 to M. A step's *code* is `context · M + symbol`.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::data::{Code, Values, with_codes};
use crate::{Error, Result, Runtime, Sequences};

/// The limit on states × symbols^(order + 1). Every task of training keeps that many counts.
const MOST_PROBS: usize = 1 << 22;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Coding {
    pub symbols: usize,
    pub order: usize,
}

impl Coding {
    /// Refuses a model over the limit.
    pub fn check(self, states: usize) -> Result<()> {
        let Self { symbols, order } = self;
        let power = u32::try_from(order).unwrap_or(u32::MAX).saturating_add(1);
        if order == 0 || symbols.max(2).saturating_pow(power).saturating_mul(states) <= MOST_PROBS {
            return Ok(());
        }
        Err(Error::Option(format!(
            "order {order} is too high for {symbols} symbols: states × symbols^(order + 1) can be \
             at most {MOST_PROBS}; use a lower order, or fewer states or symbols"
        )))
    }

    /// The codes whose context has `length` symbols.
    pub fn codes_of_length(self, length: usize) -> Range<usize> {
        (0..length).fold(0..self.symbols, |shorter, _| {
            shorter.end..shorter.end + shorter.len() * self.symbols
        })
    }

    pub fn code_count(self) -> usize {
        self.codes_of_length(self.order).end
    }

    /// Stretches of codes, shortest contexts first, each with the same codes less their oldest symbol.
    pub fn shortenings(self) -> impl DoubleEndedIterator<Item = (Range<usize>, Range<usize>)> {
        (0..self.order).flat_map(move |length| {
            let shorter = self.codes_of_length(length);
            (0..self.symbols).map(move |oldest| {
                let first = shorter.end + oldest * shorter.len();
                (first..first + shorter.len(), shorter.clone())
            })
        })
    }

    /// Returns the function from a context and the next symbol to the next context. A context of
    /// full length must also say which symbol is its oldest.
    pub fn shift(self) -> impl Fn(usize, usize, Option<usize>) -> usize {
        let top = self.symbols.pow(self.order as u32);
        move |context, symbol, oldest| {
            context * self.symbols + symbol + 1 - oldest.map_or(0, |oldest| (oldest + 1) * top)
        }
    }

    /// Writes the codes of one sequence, from its step `first` on. A symbol that is missing or
    /// unknown stays so, and empties the context.
    pub fn write(self, sequence: &[impl Code], first: usize, out: &mut [u32]) {
        let (shift, unknown) = (self.shift(), self.code_count() as u32);
        let (mut context, mut known) = (0, 0);
        for step in first.saturating_sub(self.order)..first + out.len() {
            let (is_missing, symbol) = (sequence[step].is_missing(), sequence[step].value());
            let code = if is_missing || symbol as u64 >= self.symbols as u64 {
                (context, known) = (0, 0);
                if is_missing { u32::MAX } else { unknown }
            } else {
                let code = context * self.symbols + symbol as usize;
                let oldest = (known >= self.order).then(|| sequence[step - self.order].value());
                context = shift(context, symbol as usize, oldest.map(|oldest| oldest as usize));
                known += 1;
                code as u32
            };
            if step >= first {
                out[step - first] = code;
            }
        }
    }

    /// The code of each step, without regard to sequences; `None` for numbers. `data` keeps them,
    /// so that a fit finds them once.
    pub fn coded(self, data: &Sequences<'_>) -> Option<Arc<Sequences<'static>>> {
        const TASK: usize = 1 << 17;
        let Values::Symbols(symbols) = data.values() else { return None };
        if let Some((_, coded)) = data.kept_codes().slot().clone().filter(|kept| kept.0 == self) {
            return Some(coded);
        }
        let mut codes: Vec<u32> = crate::memory::zeros(data.steps());
        Runtime::current().map(codes.chunks_mut(TASK).enumerate(), |(task, out)| {
            let (first, end) = (task * TASK, task * TASK + out.len());
            for sequence in data.locate(first).0..=data.locate(end - 1).0 {
                let steps = data.range(sequence);
                let out = &mut out[steps.start.max(first) - first..steps.end.min(end) - first];
                let skipped = first.saturating_sub(steps.start);
                with_codes!(symbols, all => self.write(&all[steps], skipped, out));
            }
        });
        let coded = Arc::new(Sequences::symbols(codes).expect("data is never empty"));
        *data.kept_codes().slot() = Some((self, coded.clone()));
        Some(coded)
    }
}

type Slot = Option<(Coding, Arc<Sequences<'static>>)>;

/// The codes that were last asked of some data. They are no part of its value.
#[derive(Debug, Default)]
pub(crate) struct KeptCodes(Mutex<Slot>);

impl KeptCodes {
    fn slot(&self) -> MutexGuard<'_, Slot> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Clone for KeptCodes {
    fn clone(&self) -> Self {
        Self(Mutex::new(self.slot().clone()))
    }
}

impl PartialEq for KeptCodes {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}
