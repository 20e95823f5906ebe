//! The ways in which files spell a missing value.

use crate::columns::{Target, Text, parse_number};

/// Words that programs write for a gap. Among symbols they may also be meant literally.
const WORDS: [&str; 8] = ["NA", "N/A", "#N/A", "#NV", "<NA>", "NaN", "null", "\\N"];

/// Marks that mean a gap among numbers, but are ordinary among symbols.
const MARKS: [&str; 10] = ["None", "missing", "n.a.", "nil", "-", "--", "–", "—", ".", "?"];

/// The spellings of a missing value: the usual ones, and those that the user declared.
#[derive(Clone, Debug, Default)]
pub struct Missing {
    declared: Vec<String>,
    /// Declared spellings that are numbers, so that `-999` also matches `-999.0`.
    sentinels: Vec<f64>,
}

impl Missing {
    /// Declares spellings. Declaring any, even the empty one, also settles that `NA` and its like
    /// are symbols unless listed. Declaring the empty one makes an empty row a missing step.
    pub fn declared(spellings: Vec<String>) -> Self {
        let sentinels = spellings.iter().filter_map(|text| parse_number(text)).collect();
        Self { declared: spellings, sentinels }
    }

    pub(crate) fn is_declared(&self, cell: &[u8]) -> bool {
        self.declared.iter().any(|spelling| spelling.as_bytes() == cell)
    }

    pub(crate) fn is_sentinel(&self, number: f64) -> bool {
        self.sentinels.contains(&number)
    }

    /// Whether `cell` marks a gap in a column of numbers.
    pub(crate) fn among_numbers(&self, cell: &[u8]) -> bool {
        cell.is_empty()
            || is_one_of(&WORDS, cell)
            || is_one_of(&MARKS, cell)
            || self.is_declared(cell)
    }

    /// Turns the words of `text` that mark gaps into missing values. A model's own symbols are
    /// never gaps unless declared.
    ///
    /// Without a model, `NA` among other words could be either: its code is then the error.
    pub(crate) fn apply(&self, text: &mut Text, target: Target<'_>) -> Result<(), u32> {
        let symbols = target.symbols().unwrap_or_default();
        let is_gap_or_number =
            |word: &String| self.among_numbers(word.as_bytes()) || parse_number(word).is_some();
        let holds_numbers = text.words().iter().all(is_gap_or_number)
            && text.words().iter().any(|word| parse_number(word).is_some());
        let has_model = matches!(target, Target::Model(_));
        let is_usual = |word: &str| is_one_of(&WORDS, word.as_bytes());
        if !holds_numbers && !has_model && self.declared.is_empty() {
            let doubtful = text.words().iter().position(|word| is_usual(word));
            doubtful.map_or(Ok(()), |code| Err(code as u32))?;
        }
        text.mark_missing(|word| {
            let looks_missing = match holds_numbers {
                true => self.among_numbers(word.as_bytes()),
                false => has_model && is_usual(word),
            };
            self.is_declared(word.as_bytes())
                || looks_missing && !symbols.iter().any(|symbol| symbol == word)
        });
        Ok(())
    }

    /// Turns the labels that mark gaps into missing values. Unlabelled rows are so common that `NA`
    /// is a gap unless it is among the `states`, or other spellings were declared.
    pub(crate) fn apply_to_labels(&self, text: &mut Text, states: &[String]) {
        text.mark_missing(|word| {
            let is_usual = self.declared.is_empty() && is_one_of(&WORDS, word.as_bytes());
            self.is_declared(word.as_bytes()) || is_usual && !states.iter().any(|s| s == word)
        });
    }
}

fn is_one_of(spellings: &[&str], cell: &[u8]) -> bool {
    spellings.iter().any(|spelling| spelling.as_bytes().eq_ignore_ascii_case(cell))
}
