//! Observations: one or more sequences, end to end.

use std::borrow::Cow;
use std::ops::Range;

use crate::emission::KeptCodes;
use crate::memory::prefetch;
use crate::{Error, Result};

/// Symbols as indices into a model's alphabet, borrowed or owned.
#[derive(Debug, Clone, PartialEq)]
pub enum Symbols<'a> {
    /// One byte each, for genomes. `u8::MAX` is a missing symbol.
    U8(Cow<'a, [u8]>),
    /// `u32::MAX` is a missing symbol.
    U32(Cow<'a, [u32]>),
    /// As NumPy may hold them. No value means missing, so that a stray −1 is an error.
    I32(Cow<'a, [i32]>),
    /// Likewise.
    I64(Cow<'a, [i64]>),
    /// Whole numbers. NaN is a missing symbol.
    F64(Cow<'a, [f64]>),
}

/// A type that holds symbols.
pub(crate) trait Code: Copy {
    fn is_missing(self) -> bool;
    fn value(self) -> i64;

    #[inline(always)]
    fn number(self) -> f64 {
        if self.is_missing() { f64::NAN } else { self.value() as f64 }
    }
}

macro_rules! symbols_from {
    ($($variant:ident $code:ty),*) => {$(
        impl<'a> From<&'a [$code]> for Symbols<'a> {
            fn from(codes: &'a [$code]) -> Self {
                Self::$variant(codes.into())
            }
        }

        impl From<Vec<$code>> for Symbols<'_> {
            fn from(codes: Vec<$code>) -> Self {
                Self::$variant(codes.into())
            }
        }
    )*};
}
symbols_from!(U8 u8, U32 u32, I32 i32, I64 i64, F64 f64);

macro_rules! whole_codes {
    ($($code:ty: $missing:expr),*) => {$(
        impl Code for $code {
            #[inline(always)]
            fn is_missing(self) -> bool {
                Some(self) == $missing
            }

            #[inline(always)]
            fn value(self) -> i64 {
                self.into()
            }
        }
    )*};
}
whole_codes!(u8: Some(u8::MAX), u32: Some(u32::MAX), i32: None, i64: None);

impl Code for f64 {
    #[inline(always)]
    fn is_missing(self) -> bool {
        self.is_nan()
    }

    /// −1, which is no symbol, for a fraction.
    #[inline(always)]
    fn value(self) -> i64 {
        // Adding 2⁵² leaves a whole number in the low bits, faster than a checked conversion.
        const SHIFT: f64 = (1_u64 << 52) as f64;
        let shifted = self + SHIFT;
        let whole = shifted.to_bits().wrapping_sub(SHIFT.to_bits()) as i64;
        whole | -i64::from(shifted - SHIFT != self)
    }

    #[inline(always)]
    fn number(self) -> f64 {
        self
    }
}

/// Evaluates `$body` with `$codes` bound to the symbols, whichever type they have.
macro_rules! with_codes {
    ($symbols:expr, $codes:ident => $body:expr) => {
        match $symbols {
            $crate::Symbols::U8($codes) => $body,
            $crate::Symbols::U32($codes) => $body,
            $crate::Symbols::I32($codes) => $body,
            $crate::Symbols::I64($codes) => $body,
            $crate::Symbols::F64($codes) => $body,
        }
    };
}
pub(crate) use with_codes;

/// The observations of every step, without regard to sequences.
#[derive(Debug, Clone, PartialEq)]
pub enum Values<'a> {
    /// One symbol per step, for categorical models.
    Symbols(Symbols<'a>),
    /// [`Sequences::width`] numbers per step, row after row. NaN is a missing number.
    Numbers(Cow<'a, [f64]>),
}

/// One or more sequences of observations, none of them empty.
///
/// ```
/// use spalier::Sequences;
///
/// let rolls = Sequences::symbols(vec![0_u8, 5, 5, 2, 1])?.with_lengths([3, 2])?;
/// assert_eq!((rolls.count(), rolls.steps()), (2, 5));
/// assert_eq!(rolls.locate(4), (1, 1));
/// # Ok::<(), spalier::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Sequences<'a> {
    values: Values<'a>,
    width: usize,
    /// Where each sequence starts, then where the last one ends.
    bounds: Vec<usize>,
    longest: usize,
    /// Set by training alone. Paths that disagree with the labels do not count.
    labels: Option<Labels<'a>>,
    kept_codes: KeptCodes,
}

/// The label of a step whose state is not known.
pub const UNLABELLED: u32 = u32::MAX;

#[derive(Debug, Clone, PartialEq)]
struct Labels<'a> {
    states: Cow<'a, [u32]>,
    /// For a model that emits on transitions, the state that each step leaves.
    left: Option<Cow<'a, [u32]>>,
    is_complete: bool,
    /// Counted once, because asking the data again costs as much as counting along the path.
    observed_steps: usize,
}

impl<'a> Sequences<'a> {
    /// One sequence of symbols.
    ///
    /// # Errors
    /// If there are none.
    pub fn symbols(symbols: impl Into<Symbols<'a>>) -> Result<Self> {
        let symbols = symbols.into();
        let steps = with_codes!(&symbols, codes => codes.len());
        Self::single(Values::Symbols(symbols), 1, steps)
    }

    /// One sequence with `width` numbers per step, row after row. NaN is a missing number.
    ///
    /// # Errors
    /// If there are none, or they do not fill whole rows.
    pub fn numbers(numbers: impl Into<Cow<'a, [f64]>>, width: usize) -> Result<Self> {
        let numbers = numbers.into();
        let count = numbers.len();
        if !count.is_multiple_of(width) {
            return Err(Error::Shape(format!("{count} numbers do not fill rows of {width}")));
        }
        Self::single(Values::Numbers(numbers), width, count / width.max(1))
    }

    fn single(values: Values<'a>, width: usize, steps: usize) -> Result<Self> {
        if steps == 0 {
            return Err(Error::NoData);
        }
        let (bounds, kept_codes) = (vec![0, steps], KeptCodes::default());
        Ok(Self { values, width, bounds, longest: steps, labels: None, kept_codes })
    }

    /// Cuts the observations into sequences of the given lengths.
    ///
    /// # Errors
    /// If a length is 0, or they do not add up to the number of steps.
    pub fn with_lengths(mut self, lengths: impl IntoIterator<Item = usize>) -> Result<Self> {
        let (steps, lengths) = (self.steps(), lengths.into_iter());
        self.bounds.truncate(1);
        self.bounds.reserve(lengths.size_hint().0.min(steps));
        (self.longest, self.kept_codes) = (0, KeptCodes::default());
        let mut end = 0_usize;
        for (sequence, length) in lengths.enumerate() {
            if length == 0 {
                return Err(Error::Shape(format!("lengths: sequence {sequence} has length 0")));
            }
            end = end.saturating_add(length);
            self.bounds.push(end);
            self.longest = self.longest.max(length);
        }
        if end != steps {
            let problem = format!("lengths add up to {end}, but there are {steps} observations");
            return Err(Error::Shape(problem));
        }
        Ok(self)
    }

    /// The observations themselves.
    pub fn values(&self) -> &Values<'a> {
        &self.values
    }

    /// The number of columns; 1 for symbols.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The number of sequences.
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    /// The number of steps in all sequences together.
    pub fn steps(&self) -> usize {
        self.bounds[self.count()]
    }

    /// The number of steps that are not wholly missing.
    pub fn observed_steps(&self) -> usize {
        if let Some(labels) = &self.labels {
            return labels.observed_steps;
        }
        match &self.values {
            Values::Symbols(symbols) => {
                with_codes!(symbols, codes => codes.iter().filter(|c| !c.is_missing()).count())
            }
            Values::Numbers(numbers) if self.width == 1 => {
                numbers.iter().filter(|x| !x.is_nan()).count()
            }
            Values::Numbers(numbers) => {
                let rows = numbers.chunks_exact(self.width);
                rows.filter(|row| row.iter().any(|x| !x.is_nan())).count()
            }
        }
    }

    /// The steps of one sequence.
    pub fn range(&self, sequence: usize) -> Range<usize> {
        self.bounds[sequence]..self.bounds[sequence + 1]
    }

    /// The steps of each sequence.
    pub fn ranges(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        self.bounds.windows(2).map(|pair| pair[0]..pair[1])
    }

    /// The sequence that holds `step`, and the step's place in it.
    pub fn locate(&self, step: usize) -> (usize, usize) {
        let sequence = self.bounds.partition_point(|&start| start <= step) - 1;
        (sequence, step - self.bounds[sequence])
    }

    /// One sequence alone, borrowed.
    pub fn sequence(&self, sequence: usize) -> Sequences<'_> {
        let steps = self.range(sequence);
        let (bounds, longest) = (vec![0, steps.len()], steps.len());
        Sequences {
            values: self.values_at(steps),
            width: self.width,
            bounds,
            longest,
            labels: None,
            kept_codes: KeptCodes::default(),
        }
    }

    /// A copy of some of the sequences, with their labels.
    pub(crate) fn select(&self, chosen: &[usize]) -> Result<Sequences<'static>> {
        let ranges = || chosen.iter().map(|&sequence| self.range(sequence));
        let selected = match &self.values {
            Values::Symbols(symbols) => {
                with_codes!(symbols, codes => Sequences::symbols(gathered(codes, 1, ranges())))
            }
            Values::Numbers(numbers) => {
                Sequences::numbers(gathered(numbers, self.width, ranges()), self.width)
            }
        };
        let selected = selected?.with_lengths(ranges().map(|steps| steps.len()))?;
        let labels = self.labels.as_ref().map(|labels| Labels {
            states: gathered(&labels.states, 1, ranges()).into(),
            left: labels.left.as_ref().map(|left| gathered(left, 1, ranges()).into()),
            is_complete: labels.is_complete,
            observed_steps: selected.observed_steps(),
        });
        Ok(Sequences { labels, ..selected })
    }

    fn values_at(&self, Range { start, end }: Range<usize>) -> Values<'_> {
        match &self.values {
            Values::Symbols(symbols) => {
                Values::Symbols(with_codes!(symbols, codes => codes[start..end].into()))
            }
            Values::Numbers(numbers) => {
                Values::Numbers(numbers[start * self.width..end * self.width].into())
            }
        }
    }

    /// The same data, without a copy of the observations.
    pub(crate) fn borrowed(&self) -> Sequences<'_> {
        let (values, bounds) = (self.values_at(0..self.steps()), self.bounds.clone());
        let (width, longest, kept_codes) = (self.width, self.longest, self.kept_codes.clone());
        Sequences { values, bounds, width, longest, labels: None, kept_codes }
    }

    /// Takes a state or [`UNLABELLED`] for each step.
    pub(crate) fn with_labels(self, states: Cow<'a, [u32]>) -> Self {
        let is_complete = !states.contains(&UNLABELLED);
        Self {
            labels: Some(Labels {
                states,
                left: None,
                is_complete,
                observed_steps: self.observed_steps(),
            }),
            ..self
        }
    }

    /// Reads the labels as states entered, and takes the states left as far as they are known. The
    /// path is then known only if every initial state is.
    pub(crate) fn with_states_left(mut self, left: Option<Cow<'a, [u32]>>) -> Self {
        let is_known = |left: &[u32]| self.ranges().all(|steps| left[steps.start] != UNLABELLED);
        let has_initial_states = left.as_deref().is_some_and(is_known);
        if let Some(labels) = &mut self.labels {
            (labels.left, labels.is_complete) = (left, labels.is_complete && has_initial_states);
        }
        self
    }

    pub(crate) fn states_left(&self) -> Option<&[u32]> {
        self.labels.as_ref()?.left.as_deref()
    }

    pub(crate) fn labels(&self) -> Option<&[u32]> {
        Some(&self.labels.as_ref()?.states)
    }

    /// The labels, if every step has one.
    pub(crate) fn known_path(&self) -> Option<&[u32]> {
        Some(&self.labels.as_ref().filter(|labels| labels.is_complete)?.states)
    }

    /// Copies one step into `row`, with symbols as numbers and missing values as NaN.
    pub fn read_row(&self, step: usize, row: &mut [f64]) {
        match &self.values {
            Values::Symbols(symbols) => {
                row[0] = with_codes!(symbols, codes => codes[step].number())
            }
            Values::Numbers(numbers) => {
                row.copy_from_slice(&numbers[step * self.width..][..self.width]);
            }
        }
    }

    /// Asks for `count` steps from `first` on to be brought into cache, if they exist.
    #[inline]
    pub(crate) fn prefetch(&self, first: usize, count: usize) {
        match &self.values {
            Values::Symbols(symbols) => {
                with_codes!(symbols, codes => prefetch(codes.get(first..first + count).unwrap_or_default(), 0))
            }
            Values::Numbers(numbers) => prefetch(
                numbers.get(first * self.width..(first + count) * self.width).unwrap_or_default(),
                0,
            ),
        }
    }

    pub(crate) fn kept_codes(&self) -> &KeptCodes {
        &self.kept_codes
    }

    pub(crate) fn bounds(&self) -> &[usize] {
        &self.bounds
    }

    pub(crate) fn longest(&self) -> usize {
        self.longest
    }
}

fn gathered<T: Copy>(
    rows: &[T],
    width: usize,
    ranges: impl Iterator<Item = Range<usize>>,
) -> Vec<T> {
    ranges.flat_map(|steps| &rows[steps.start * width..steps.end * width]).copied().collect()
}
