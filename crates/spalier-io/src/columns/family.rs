//! What the data is for, and which family suits it if nobody says.

use std::fmt;
use std::str::FromStr;

use spalier::{Categorical, Hmm};

use super::values::{parse_number, parse_whole};
use super::{Column, DataError, Text, Values};

/// An emission family, without its settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // Each is the variant of `Family` with the same name.
pub enum FamilyName {
    Categorical,
    Multinomial,
    Poisson,
    Gaussian,
    GaussianMixture,
}

impl FamilyName {
    /// Every family.
    pub const ALL: [Self; 5] = [
        Self::Categorical,
        Self::Multinomial,
        Self::Poisson,
        Self::Gaussian,
        Self::GaussianMixture,
    ];

    /// The name that model files use.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Categorical => "categorical",
            Self::Multinomial => "multinomial",
            Self::Poisson => "poisson",
            Self::Gaussian => "gaussian",
            Self::GaussianMixture => "gaussian_mixture",
        }
    }
}

impl FromStr for FamilyName {
    type Err = spalier::Error;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let normal = name.to_lowercase().replace('-', "_");
        Self::ALL.into_iter().find(|family| family.as_str() == normal).ok_or_else(|| {
            let known = Self::ALL.map(Self::as_str).join(", ");
            spalier::Error::Option(format!("unknown family {name:?}; the families are {known}"))
        })
    }
}

impl fmt::Display for FamilyName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// What data is being prepared for.
#[derive(Clone, Copy, Debug, Default)]
pub enum Target<'a> {
    /// A new model whose family follows from the data.
    #[default]
    Inferred,
    /// A new model of this family.
    Family(FamilyName),
    /// An existing model.
    Model(&'a Hmm),
}

impl<'a> Target<'a> {
    /// The family, unless it is yet to be inferred. A family of the user's own takes any numbers,
    /// as the Gaussian does, and is reported as that.
    pub fn family(self) -> Option<FamilyName> {
        match self {
            Self::Inferred => None,
            Self::Family(family) => Some(family),
            Self::Model(model) => {
                Some(model.emission().family().parse().unwrap_or(FamilyName::Gaussian))
            }
        }
    }

    /// Whether the family is known to take numbers, not symbols.
    pub fn takes_numbers(self) -> bool {
        self.family().is_some_and(|family| family != FamilyName::Categorical)
    }

    /// The symbols of an existing categorical model.
    pub fn symbols(self) -> Option<Vec<String>> {
        self.model()?.emission().downcast_ref::<Categorical>().map(Categorical::symbols)
    }

    /// The number of columns, where it is fixed.
    pub fn width(self) -> Option<usize> {
        match self.family()? {
            FamilyName::Categorical => Some(1),
            _ => self.model().map(|model| model.emission().width()),
        }
    }

    /// The columns that the user named, or else those that the model recorded.
    pub fn column_names(self, named: &'a [String]) -> &'a [String] {
        self.model().and_then(Hmm::columns).filter(|_| named.is_empty()).unwrap_or(named)
    }

    fn model(self) -> Option<&'a Hmm> {
        if let Self::Model(model) = self { Some(model) } else { None }
    }
}

/// Text is categorical, and numbers with fractions are Gaussian.
///
/// # Errors
/// Whole numbers leave the family open. Text that is mostly numbers is taken for a damaged column
/// of numbers, not for symbols. Nor is a named column taken for symbols if it never repeats, or
/// if two of its few words differ only in case.
pub fn infer_family(columns: &[Column<'_>]) -> Result<FamilyName, DataError> {
    let mut has_fractions = false;
    for column in columns {
        has_fractions |= match &column.values {
            Values::Numbers(numbers) => numbers.iter().any(|x| !x.is_nan() && x.fract() != 0.0),
            Values::Text(text) => match text.words().iter().position(|w| parse_number(w).is_none())
            {
                None => text.words().iter().any(|word| parse_whole(word).is_none()),
                Some(code) if is_mostly_numbers(text) => {
                    return Err(DataError::not_a_number(&column.name, text, code));
                }
                Some(_) => {
                    return check_categories(&column.name, text).map(|()| FamilyName::Categorical);
                }
            },
        };
    }
    match columns.iter().find(|column| !column.is_all_missing()) {
        None => Err(DataError::NoData),
        Some(_) if has_fractions => Ok(FamilyName::Gaussian),
        Some(column) => Err(DataError::WhichFamily { column: column.name.clone() }),
    }
}

/// Running text has rare words and capitals, so only a table's columns are checked.
fn check_categories(column: &str, text: &Text) -> Result<(), DataError> {
    const FEW: usize = 20;
    let (words, column) = (text.words(), column.to_owned());
    if column.is_empty() {
        return Ok(());
    }
    if words.len() > FEW {
        return if words.len() == text.len() {
            Err(DataError::NeverRepeats { column })
        } else {
            Ok(())
        };
    }
    for (code, word) in words.iter().enumerate().filter(|(_, word)| word.chars().count() > 1) {
        if let Some(earlier) =
            words[..code].iter().find(|other| other.to_lowercase() == word.to_lowercase())
        {
            let (row, words) = (text.first_row(code as u32), [earlier.clone(), word.clone()]);
            return Err(DataError::MixedCase { row, column, words });
        }
    }
    Ok(())
}

/// Counts `12%` and `$5` as numbers too: nobody means those as symbols.
pub(crate) fn is_mostly_numbers(text: &Text) -> bool {
    let resembles_number = |word: &String| {
        parse_number(word).is_some()
            || word.contains(|c: char| c.is_ascii_digit()) && !word.contains(char::is_alphabetic)
    };
    let numeric: Vec<bool> = text.words().iter().map(resembles_number).collect();
    let votes = text.codes().iter().filter_map(|&code| numeric.get(code as usize));
    votes.map(|&is_numeric| if is_numeric { 1 } else { -1 }).sum::<i64>() > 0
}

impl DataError {
    pub(super) fn not_a_number(column: &str, text: &Text, code: usize) -> Self {
        let row = text.first_row(code as u32);
        Self::NotANumber { row, column: column.to_owned(), text: text.words()[code].clone() }
    }
}
