//! Plain text: one sequence per line, with symbols separated by spaces or run together.

use std::ops::Range;

use crate::columns::{Column, Grouping, Target, Text};
use crate::{Dataset, Input, LineMap, Origin, Output, ReadOptions, Result};

/// Reads each line that is not blank as one sequence.
pub fn read_text(
    inputs: impl IntoIterator<Item = Result<Input>>,
    options: &ReadOptions<'_>,
) -> Result<Dataset> {
    let mut files = Vec::new();
    for input in inputs {
        let mut input = input?;
        files.push((input.read_string()?, input.name().to_owned()));
    }
    let all_lines = files.iter().flat_map(|(content, _)| content.lines());
    let by_character = runs_together(all_lines, options.target);

    let (mut text, mut lengths, mut origin) = (Text::default(), Vec::new(), Origin::default());
    for (content, name) in files {
        let mut lines = LineMap::default();
        for (line, number) in content.lines().zip(1..) {
            let before = text.len();
            for token in line.split_whitespace() {
                if by_character {
                    token.chars().for_each(|symbol| text.push_char(symbol));
                } else {
                    text.push(Some(token));
                }
            }
            if text.len() > before {
                lengths.push(text.len() - before);
                lines.push(number, text.len() - before);
            }
        }
        origin.push(&name, lines);
    }
    let columns = vec![Column::text("", text)];
    Dataset::from_columns(columns, None, Grouping::from_lengths(lengths), origin, options)
}

/// A model's symbols settle whether each character is one; otherwise the absence of spaces does.
fn runs_together<'a>(mut lines: impl Iterator<Item = &'a str> + Clone, target: Target<'_>) -> bool {
    let is_character = |word: &str| word.chars().nth(1).is_none();
    let is_unbroken = |line: &str| !line.trim().contains(char::is_whitespace);
    match target.symbols() {
        // Among spaced single characters, a longer word is a gap such as NA, or a mistake.
        Some(symbols) => {
            let tokens = lines.clone().flat_map(str::split_whitespace).take(1000);
            let (single, longer): (Vec<_>, Vec<_>) = tokens.partition(|token| is_character(token));
            symbols.iter().all(|symbol| is_character(symbol))
                && (longer.len() > single.len() || lines.all(is_unbroken))
        }
        None => !target.takes_numbers() && lines.all(is_unbroken),
    }
}

/// Writes one line for each range of steps: the names of `index(step)`, separated by spaces.
/// White space inside a name becomes `_`, so that each name stays one word.
pub fn write_lines(
    output: &mut Output,
    ranges: impl Iterator<Item = Range<usize>>,
    names: &[String],
    index: impl Fn(usize) -> usize,
) -> Result<()> {
    let words: Vec<_> = names.iter().map(|name| name.replace(char::is_whitespace, "_")).collect();
    for range in ranges {
        for step in range.clone() {
            output.write(&words[index(step)])?;
            output.write([if step + 1 == range.end { b'\n' } else { b' ' }])?;
        }
    }
    Ok(())
}
