//! Sentences as rules see them: one row of numbers for each token.

use std::ops::{Index, IndexMut};

/// Something about a token that a rule can ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Feature {
    /// Its tag at the moment. Only this feature changes.
    Tag,
    /// The word's second most frequent tag, or [`ONLY_TAG`] or [`UNKNOWN`].
    Rival,
    /// The most frequent tag of the word in lower case, if that is another known word.
    LowerTag,
    Shape,
    /// The word in lower case. This and the affixes are positions in a list of strings.
    Word,
    Suffix1,
    Suffix2,
    Suffix3,
    Suffix4,
    Prefix3,
}

pub(super) const FEATURES: usize = Feature::Prefix3 as usize + 1;

impl Feature {
    pub fn is_string(self) -> bool {
        self as usize >= Self::Word as usize
    }
}

/// A feature that the token lacks, and that no rule asks for.
pub(super) const ABSENT: u32 = u32::MAX;
/// The tag beyond either end of a sentence.
pub(super) const EDGE: u32 = u32::MAX - 1;
/// The rival of a word that always had the same tag.
pub(super) const ONLY_TAG: u32 = u32::MAX - 2;
/// The rival of a word that the corpus lacks.
pub(super) const UNKNOWN: u32 = u32::MAX - 3;

/// How far a rule can look. So many [`Row::GAP`]s lie on both sides of each sentence.
pub(super) const REACH: usize = 3;

/// The value of each feature of one token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Row(pub [u32; FEATURES]);

impl Row {
    pub const GAP: Self = {
        let mut values = [ABSENT; FEATURES];
        values[Feature::Tag as usize] = EDGE;
        Self(values)
    };

    pub fn is_token(&self) -> bool {
        self[Feature::Tag] != EDGE
    }

    /// The features that follow from a word's spelling, with strings numbered by `number`.
    pub fn spelled(word: &str, mut number: impl FnMut(&str) -> u32) -> Self {
        use Feature::{Prefix3, Suffix1, Suffix2, Suffix3, Suffix4, Word};
        let (mut row, lower) = (Self::GAP, word.to_lowercase());
        row[Feature::Shape] = Shape::of(word) as u32;
        row[Word] = number(&lower);
        for (feature, suffix) in
            [Suffix1, Suffix2, Suffix3, Suffix4].into_iter().zip(suffixes(&lower))
        {
            row[feature] = number(suffix);
        }
        if let Some((end, _)) = lower.char_indices().nth(3) {
            row[Prefix3] = number(&lower[..end]);
        }
        row
    }
}

impl Index<Feature> for Row {
    type Output = u32;

    fn index(&self, feature: Feature) -> &u32 {
        &self.0[feature as usize]
    }
}

impl IndexMut<Feature> for Row {
    fn index_mut(&mut self, feature: Feature) -> &mut u32 {
        &mut self.0[feature as usize]
    }
}

/// The endings of a word that leave a stem, the shortest first.
pub(super) fn suffixes(word: &str) -> impl Iterator<Item = &str> {
    word.char_indices().rev().filter(|&(start, _)| start > 0).map(|(start, _)| &word[start..])
}

/// The kinds of characters in a word.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Plain,
    Capitalised,
    Capitals,
    Hyphenated,
    Number,
    Mixed,
    Signs,
}

impl Shape {
    /// What can be said of a word of each shape.
    pub const PHRASES: [&str; 7] = [
        "is not capitalised",
        "is capitalised",
        "is all capitals",
        "has a hyphen",
        "is a number",
        "mixes letters and digits",
        "has no letter or digit",
    ];

    pub fn of(word: &str) -> Self {
        match (word.contains(char::is_alphabetic), word.contains(char::is_numeric)) {
            (false, false) => Self::Signs,
            (false, true) => Self::Number,
            (true, true) => Self::Mixed,
            _ if word.starts_with(char::is_uppercase) => {
                if word.contains(char::is_lowercase) {
                    Self::Capitalised
                } else {
                    Self::Capitals
                }
            }
            _ if word.contains('-') => Self::Hyphenated,
            _ => Self::Plain,
        }
    }
}
