//! A few dozen steps of data, column by column, as emissions see them.

use crate::Sequences;
use crate::data::{Code, Values, with_codes};

use crate::simd::*;

/// Columns of numbers, all of one length.
#[derive(Debug, Default)]
pub struct Columns {
    quads: Quads,
    steps: usize,
    /// Quads per column. Columns are padded to whole tiles.
    stride: usize,
}

impl Columns {
    /// Sets the shape. The contents are arbitrary until they are written.
    pub fn reset(&mut self, columns: usize, steps: usize) {
        (self.steps, self.stride) = (steps, 4 * steps.div_ceil(16));
        self.quads.reset(columns * self.stride);
    }

    /// One column.
    #[inline(always)]
    pub fn column(&self, index: usize) -> &[f64] {
        &self.quads(index).as_flattened()[..self.steps]
    }

    /// One column, to be written.
    #[inline(always)]
    pub fn column_mut(&mut self, index: usize) -> &mut [f64] {
        let steps = self.steps;
        &mut self.quads_mut(index).as_flattened_mut()[..steps]
    }

    /// One column with its padding.
    #[inline(always)]
    pub(crate) fn quads(&self, index: usize) -> &[Quad] {
        &self.quads[index * self.stride..][..self.stride]
    }

    #[inline(always)]
    pub(crate) fn quads_mut(&mut self, index: usize) -> &mut [Quad] {
        &mut self.quads[index * self.stride..][..self.stride]
    }

    /// All columns, one after another, each of [`Columns::stride`] quads.
    #[inline(always)]
    pub(crate) fn all(&self) -> &[Quad] {
        &self.quads
    }

    #[inline(always)]
    pub(crate) fn all_mut(&mut self) -> &mut [Quad] {
        &mut self.quads
    }

    #[inline(always)]
    pub(crate) fn stride(&self) -> usize {
        self.stride
    }

    pub(crate) fn steps(&self) -> usize {
        self.steps
    }

    pub(crate) fn bytes(&self) -> usize {
        self.quads.bytes()
    }
}

/// A block's steps where they lie in the data.
#[derive(Debug, Clone, Copy)]
pub struct Rows<'a> {
    pub(crate) level: Level,
    numbers: &'a [f64],
    width: usize,
    picks: &'a [usize],
}

impl<'a> Rows<'a> {
    pub(crate) fn new(level: Level, data: &'a Sequences<'_>, picks: &'a [usize]) -> Option<Self> {
        let Values::Numbers(numbers) = data.values() else { return None };
        Some(Self { level, numbers, width: data.width(), picks })
    }

    pub(crate) fn count(&self) -> usize {
        self.picks.len()
    }

    #[inline(always)]
    pub(crate) fn row(&self, entry: usize) -> &'a [f64] {
        &self.numbers[self.picks[entry] * self.width..][..self.width]
    }
}

/// Whether a step is wholly missing.
#[inline(always)]
pub(super) fn is_absent(row: &[f64]) -> bool {
    row.iter().fold(true, |all, x| all & x.is_nan())
}

/// Some steps of the data, in no particular order, with symbols as numbers.
#[derive(Debug)]
pub struct Block {
    pub(crate) data: Columns,
    /// Free for an emission's own use. What [`log_densities`](crate::Emission::log_densities)
    /// leaves here is still there for [`accumulate`](crate::Emission::accumulate).
    pub notes: Columns,
    /// The wholly missing steps. In columns they copy another step. The engine ignores them.
    absent: Vec<usize>,
    complete: bool,
    pub(crate) level: Level,
    /// Whether the emission took the steps as [`Rows`], so that only the notes are here.
    pub(crate) is_by_rows: bool,
}

impl Default for Block {
    fn default() -> Self {
        let (data, notes) = Default::default();
        Self {
            data,
            notes,
            absent: Vec::new(),
            complete: true,
            level: Level::baseline(),
            is_by_rows: false,
        }
    }
}

impl Block {
    /// The number of steps.
    pub fn steps(&self) -> usize {
        self.data.steps
    }

    /// One column of the observations. NaN is a missing value in a step that has others.
    pub fn column(&self, index: usize) -> &[f64] {
        self.data.column(index)
    }

    /// Whether no column holds NaN.
    pub fn is_complete(&self) -> bool {
        self.complete
    }

    pub(crate) fn absent(&self) -> &[usize] {
        &self.absent
    }

    pub(crate) fn is_all_absent(&self) -> bool {
        self.absent.len() == self.steps()
    }

    /// Notes which of the steps that an emission took as [`Rows`] are wholly missing.
    pub(crate) fn find_absent(&mut self, rows: Rows<'_>) {
        self.absent.clear();
        for entry in 0..rows.count() {
            // Both ends at once, so that scattered gaps seldom mislead the processor.
            let row = rows.row(entry);
            if row[0].is_nan() & row[row.len() - 1].is_nan() && is_absent(row) {
                self.absent.push(entry);
            }
        }
    }

    /// Takes the picked steps of the data.
    pub(crate) fn load(&mut self, level: Level, data: &Sequences<'_>, picks: &[usize]) {
        let (width, count) = (data.width(), picks.len());
        self.level = level;
        self.data.reset(width, count);
        self.absent.clear();
        match data.values() {
            Values::Numbers(numbers) => {
                self.complete = dispatch!(level, simd => to_columns(simd, numbers, width, picks, &mut self.data));
            }
            Values::Symbols(symbols) => {
                let column = self.data.column_mut(0);
                with_codes!(symbols, codes => for (x, &step) in column.iter_mut().zip(picks) {
                    *x = codes[step].number();
                });
                self.complete = !column.iter().any(|x| x.is_nan());
            }
        }
        if !self.complete {
            self.set_absent_steps_aside(width);
        }
        if !count.is_multiple_of(16) {
            // Kernels run over the padding too, so it must hold a harmless value.
            for column in 0..width {
                let padded = self.data.quads_mut(column).as_flattened_mut();
                let first = padded[0];
                padded[count..].fill(first);
            }
        }
    }

    fn set_absent_steps_aside(&mut self, width: usize) {
        self.absent.extend(0..self.steps());
        for column in 0..width {
            let (column, mut kept) = (self.data.column(column), 0);
            // Without a branch: gaps come at random.
            for index in 0..self.absent.len() {
                self.absent[kept] = self.absent[index];
                kept += usize::from(column[self.absent[index]].is_nan());
            }
            self.absent.truncate(kept);
        }
        if self.is_all_absent() {
            return;
        }
        let observed =
            self.absent.iter().zip(0..).take_while(|&(&step, index)| step == index).count();
        self.complete = true;
        for column in 0..width {
            let column = self.data.column_mut(column);
            for &step in &self.absent {
                column[step] = column[observed];
            }
            self.complete &= !column.iter().fold(false, |any, x| any | x.is_nan());
        }
    }
}

/// Transposes the picked rows of `numbers`, and says whether they are free of NaN.
#[simd]
fn to_columns<S: Simd>(
    simd: S,
    numbers: &[f64],
    width: usize,
    picks: &[usize],
    columns: &mut Columns,
) -> bool {
    let (stride, out) = (columns.stride, columns.all_mut());
    let (fours, rest) = picks.as_chunks::<4>();
    let mut missing = splat(simd, 0.0).is_nan();
    if width == 1 {
        for (&[a, b, c, d], out) in fours.iter().zip(&mut *out) {
            let vector = load(simd, &[numbers[a], numbers[b], numbers[c], numbers[d]]);
            (*out, missing) = (vector.to_array(), missing | vector.is_nan());
        }
    } else {
        for (quad, &[a, b, c, d]) in fours.iter().enumerate() {
            let row = |step: usize| &numbers[step * width..][..width];
            let rows = [row(a), row(b), row(c), row(d)];
            for column in (0..width).take_while(|_| width < 4) {
                let vector = load(
                    simd,
                    &[rows[0][column], rows[1][column], rows[2][column], rows[3][column]],
                );
                (out[column * stride + quad], missing) =
                    (vector.to_array(), missing | vector.is_nan());
            }
            for four in (0..width.div_ceil(4)).take_while(|_| width >= 4) {
                // The last four columns may overlap the ones before.
                let first = (4 * four).min(width - 4);
                let quad_of = |row: usize| &rows[row][first..first + 4].as_chunks().0[0];
                let out = &mut out[first * stride + quad..][..=3 * stride];
                for (column, vector) in
                    transpose(simd, [quad_of(0), quad_of(1), quad_of(2), quad_of(3)])
                        .into_iter()
                        .enumerate()
                {
                    missing |= vector.is_nan();
                    out[column * stride] = vector.to_array();
                }
            }
        }
    }
    let mut complete = !missing.any_true();
    for (entry, step) in (4 * fours.len()..).zip(rest) {
        for (column, &x) in numbers[step * width..][..width].iter().enumerate() {
            out.as_flattened_mut()[4 * column * stride + entry] = x;
            complete &= !x.is_nan();
        }
    }
    complete
}
