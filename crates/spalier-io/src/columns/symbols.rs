//! Matches the words of a column with a model's symbols.

use foldhash::HashMap;

use super::values::parse_whole;
use super::{DataError, Text};

/// The symbols of a new model: the distinct words in order, by value if all are whole numbers.
pub(super) fn symbols_of(text: &Text) -> Vec<String> {
    let mut symbols = text.words().to_vec();
    if symbols.iter().all(|word| parse_whole(word).is_some()) {
        // "1.0" is the symbol "1", but "01" keeps its spelling.
        for word in symbols.iter_mut().filter(|word| word.contains('.')) {
            *word = parse_whole(word).unwrap_or_default().to_string();
        }
        symbols.sort_by_cached_key(|word| (parse_whole(word), word.clone()));
        symbols.dedup();
    } else {
        symbols.sort_unstable();
    }
    symbols
}

/// The index in `symbols` of each of the text's words.
///
/// Whole numbers match symbols that are whole numbers by value. If the model has no such symbol
/// and the column holds nothing else, they are indices.
pub(super) fn match_words(text: &Text, symbols: &[String]) -> Result<Vec<usize>, DataError> {
    let indexed = || symbols.iter().map(String::as_str).zip(0..);
    let by_name: HashMap<&str, usize> = indexed().collect();
    let by_value: HashMap<i64, usize> =
        indexed().filter_map(|(symbol, index)| Some((parse_whole(symbol)?, index))).collect();
    let are_indices =
        by_value.is_empty() && text.words().iter().all(|word| parse_whole(word).is_some());

    let find = |word: &str| {
        by_name.get(word).copied().or_else(|| match parse_whole(word)? {
            number if are_indices => {
                usize::try_from(number).ok().filter(|&index| index < symbols.len())
            }
            number => by_value.get(&number).copied(),
        })
    };
    let unknown = |word: &String, code| DataError::UnknownSymbol {
        row: text.first_row(code),
        symbol: word.clone(),
        known: symbols.to_vec(),
    };
    text.words()
        .iter()
        .zip(0..)
        .map(|(word, code)| find(word).ok_or_else(|| unknown(word, code)))
        .collect()
}

/// Whether each whole number stands for the symbol of that index, so that needs no matching.
pub fn numbers_are_indices(symbols: &[String]) -> bool {
    let values = || symbols.iter().map(|symbol| parse_whole(symbol));
    values().all(|value| value.is_none())
        || values().zip(0..).all(|(value, index)| value == Some(index))
}

/// The symbols as numbers, if all of them are different whole numbers.
pub fn whole_symbols(symbols: &[String]) -> Option<Vec<i64>> {
    let plain = |symbol: &String| parse_whole(symbol).filter(|value| value.to_string() == *symbol);
    symbols.iter().map(plain).collect()
}
