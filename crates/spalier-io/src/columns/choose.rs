//! Picks the columns of observations.

use super::family::is_mostly_numbers;
use super::values::parse_number;
use super::{Column, DataError, FamilyName, Target, Text, Values};

/// Like [`find_named_column`], but failing that by the column's position, counted from 1.
pub fn find_column(names: &[impl AsRef<str>], wanted: &str) -> Result<usize, DataError> {
    find_named_column(names, wanted).or_else(|error| match (&error, wanted.parse::<usize>()) {
        (DataError::UnknownColumn { .. }, Ok(position))
            if (1..=names.len()).contains(&position) =>
        {
            Ok(position - 1)
        }
        _ => Err(error),
    })
}

/// Finds a column by its exact name, or else regardless of case and spacing.
pub fn find_named_column(names: &[impl AsRef<str>], wanted: &str) -> Result<usize, DataError> {
    let names = || names.iter().map(AsRef::as_ref);
    let tests: [fn(&str, &str) -> bool; 2] = [|a, b| a == b, same_name];
    for matches in tests {
        let mut found = names().enumerate().filter(|(_, name)| matches(name, wanted));
        match (found.next(), found.next()) {
            (Some((index, _)), None) => return Ok(index),
            (Some(_), Some(_)) => return Err(DataError::DuplicateColumn(wanted.to_owned())),
            (None, _) => {}
        }
    }
    Err(DataError::UnknownColumn {
        name: wanted.to_owned(),
        available: names().map(str::to_owned).collect(),
    })
}

pub(crate) fn same_name(a: &str, b: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|&c| !c.is_whitespace() && c != '_').flat_map(char::to_lowercase)
    }
    letters(a).eq(letters(b))
}

/// Returns the indices of the columns to observe: those `named`, else those that the model
/// recorded, else the only candidates.
///
/// Only the names matter in the first two cases; in the third, the first rows are enough. A
/// candidate is a column that is not `reserved` (for ids, say), has a name and some values, suits
/// the family, and is not text that never repeats, as dates are.
pub fn choose_columns(
    columns: &[Column<'_>],
    named: &[String],
    reserved: &[usize],
    target: Target<'_>,
) -> Result<Vec<usize>, DataError> {
    let names: Vec<&str> = columns.iter().map(|column| column.name.as_str()).collect();
    let mut chosen = Vec::new();
    for name in target.column_names(named) {
        // A name that a model recorded is never a position.
        let index = if named.is_empty() {
            find_named_column(&names, name)
        } else {
            find_column(&names, name)
        }?;
        if chosen.contains(&index) {
            return Err(DataError::RepeatedColumn(name.clone()));
        }
        chosen.push(index);
    }
    if !chosen.is_empty() {
        return Ok(chosen);
    }

    let mut candidates: Vec<usize> = (0..columns.len()).filter(|i| !reserved.contains(i)).collect();
    let symbols = target.symbols().unwrap_or_default();
    let tests: [&dyn Fn(&Column<'_>) -> bool; 5] = [
        &|column| !column.name.is_empty(),
        &|column| !column.is_all_missing(),
        &|column| holds_a_symbol(column, &symbols),
        &|column| !never_repeats(column),
        &|column| suits(column, target),
    ];
    // A test that no column passes is dropped, so that the error names the real fault later on.
    for passes in tests {
        if candidates.iter().any(|&index| passes(&columns[index])) {
            candidates.retain(|&index| passes(&columns[index]));
        }
    }
    match (candidates.len(), target.width().unwrap_or(1)) {
        (0, _) => Err(DataError::NoData),
        (found, expected) if found == expected => Ok(candidates),
        _ if columns.iter().all(Column::is_all_missing) => Err(DataError::NoData),
        (found, expected) if found < expected => Err(DataError::ColumnCount { expected, found }),
        _ => Err(DataError::WhichColumns {
            candidates: candidates.iter().map(|&index| names[index].to_owned()).collect(),
        }),
    }
}

fn holds_a_symbol(column: &Column<'_>, symbols: &[String]) -> bool {
    matches!(&column.values, Values::Text(text) if text.words().iter().any(|word| symbols.contains(word)))
}

/// Numbers with a stray word among them are not dates: they stay candidates, and fail when read.
fn never_repeats(column: &Column<'_>) -> bool {
    let Values::Text(text) = &column.values else {
        return false;
    };
    let present = text.codes().iter().filter(|&&code| code != Text::MISSING).count();
    text.words().len() == present && present > 2 && !has_a_number(text)
}

fn has_a_number(text: &Text) -> bool {
    text.words().iter().any(|word| parse_number(word).is_some())
}

fn suits(column: &Column<'_>, target: Target<'_>) -> bool {
    match (&column.values, target.family()) {
        (Values::Numbers(numbers), Some(FamilyName::Categorical)) => {
            numbers.iter().all(|number| number.is_nan() || number.fract() == 0.0)
        }
        (Values::Text(text), _) if target.takes_numbers() => {
            has_a_number(text) && is_mostly_numbers(text)
        }
        _ => true,
    }
}
