//! Lays columns out as the engine takes them.

use std::borrow::Cow;

use spalier::Sequences;

use super::symbols::{match_words, symbols_of};
use super::values::{parse_number, parse_whole};
use super::{Column, DataError, FamilyName, Grouping, Target, Values, infer_family};

/// Sequences, and what was learned about them on the way.
#[derive(Debug)]
pub struct Encoded<'a> {
    /// The observations, in the order of [`Grouping::step`].
    pub sequences: Sequences<'a>,
    /// The target's family, or the inferred one.
    pub family: FamilyName,
    /// For the categorical family, the model's symbols or those found in the data.
    pub symbols: Vec<String>,
}

/// Turns columns into sequences for `target`.
///
/// One column of numbers is not copied unless its rows are interleaved. Symbols take one byte each
/// if there are fewer than 256. Whether a number suits the family is for the engine to check.
pub fn encode<'a>(
    columns: Vec<Column<'a>>,
    grouping: &Grouping,
    target: Target<'_>,
) -> Result<Encoded<'a>, DataError> {
    let rows = grouping.rows();
    if let Some(column) = columns.iter().find(|column| column.rows() != rows) {
        return Err(DataError::RowCount {
            column: column.name.clone(),
            expected: rows,
            found: column.rows(),
        });
    }
    if rows == 0 || columns.is_empty() {
        return Err(DataError::NoData);
    }
    let family = target.family().map_or_else(|| infer_family(&columns), Ok)?;
    let expected = target.width().or(Target::Family(family).width()).unwrap_or(columns.len());
    if expected != columns.len() {
        return Err(DataError::ColumnCount { expected, found: columns.len() });
    }
    let (sequences, symbols) = match family {
        FamilyName::Categorical => encode_symbols(&columns[0], grouping, target)?,
        _ => (encode_numbers(columns, grouping)?, Vec::new()),
    };
    let sequences = sequences.with_lengths(grouping.lengths().iter().copied())?;
    Ok(Encoded { sequences, family, symbols })
}

fn encode_symbols(
    column: &Column<'_>,
    grouping: &Grouping,
    target: Target<'_>,
) -> Result<(Sequences<'static>, Vec<String>), DataError> {
    let text = column.to_text();
    let symbols = match target.symbols() {
        Some(symbols) => symbols,
        None if column.is_all_missing() => return Err(DataError::NoData),
        None => {
            if let Values::Numbers(_) = column.values
                && let Some(code) = text.words().iter().position(|word| parse_whole(word).is_none())
            {
                let (row, number) = (text.first_row(code as u32), text.words()[code].clone());
                return Err(DataError::NotWhole { row, column: column.name.clone(), number });
            }
            symbols_of(&text)
        }
    };
    let indices = match_words(&text, &symbols)?;
    let by_row = text.codes().iter().map(|&code| indices.get(code as usize));
    let sequences = if symbols.len() <= usize::from(u8::MAX) {
        Sequences::symbols(by_step(
            by_row.map(|index| index.map_or(u8::MAX, |&i| i as u8)),
            grouping,
        ))
    } else {
        Sequences::symbols(by_step(
            by_row.map(|index| index.map_or(u32::MAX, |&i| i as u32)),
            grouping,
        ))
    };
    Ok((sequences?, symbols))
}

pub(super) fn by_step<T: Copy + Default>(
    by_row: impl ExactSizeIterator<Item = T>,
    grouping: &Grouping,
) -> Vec<T> {
    let mut values = vec![T::default(); by_row.len()];
    by_row.enumerate().for_each(|(row, value)| values[grouping.step(row)] = value);
    values
}

fn encode_numbers<'a>(
    mut columns: Vec<Column<'a>>,
    grouping: &Grouping,
) -> Result<Sequences<'a>, DataError> {
    let width = columns.len();
    if width == 1 && !grouping.is_interleaved() {
        return Ok(Sequences::numbers(into_numbers(columns.swap_remove(0))?, 1)?);
    }
    let columns = columns.into_iter().map(into_numbers).collect::<Result<Vec<_>, _>>()?;
    let mut values = vec![0.0; grouping.rows() * width];
    for row in 0..grouping.rows() {
        let slots = &mut values[grouping.step(row) * width..][..width];
        slots.iter_mut().zip(&columns).for_each(|(slot, column)| *slot = column[row]);
    }
    Ok(Sequences::numbers(values, width)?)
}

fn into_numbers(column: Column<'_>) -> Result<Cow<'_, [f64]>, DataError> {
    let text = match column.values {
        Values::Numbers(numbers) => return Ok(numbers),
        Values::Text(text) => text,
    };
    let parse = |(code, word): (usize, &String)| {
        parse_number(word).ok_or_else(|| DataError::not_a_number(&column.name, &text, code))
    };
    let numbers: Vec<f64> = text.words().iter().enumerate().map(parse).collect::<Result<_, _>>()?;
    Ok(text
        .codes()
        .iter()
        .map(|&code| numbers.get(code as usize).copied().unwrap_or(f64::NAN))
        .collect())
}
