//! Rules in words.

use std::fmt;

use super::templates::{Change, Slot};
use super::text::{EDGE, Feature, ONLY_TAG, Shape, UNKNOWN};

/// One rule of a Brill tagger.
///
/// It prints like `NOUN → VERB if the word ends in "ing" and the previous tag is AUX`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The tag that it changes. Entity tags are in BIOES, whatever the corpus's scheme.
    pub from: String,
    /// The tag that it gives.
    pub to: String,
    /// What must hold, in English.
    pub condition: String,
    /// The wrong tags that it put right in training.
    pub mended: u32,
    /// The right tags that it spoiled in training.
    pub made: u32,
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} → {} if {}", self.from, self.to, self.condition)
    }
}

impl Rule {
    /// `None` if the rule names a tag or a string that the lists lack.
    pub(super) fn new(change: &Change, tags: &[String], strings: &[String]) -> Option<Self> {
        let phrases = change.conditions().map(|(slot, value)| phrase(slot, value, tags, strings));
        Some(Self {
            from: tags.get(change.context.tag() as usize)?.clone(),
            to: tags.get(usize::from(change.to))?.clone(),
            condition: phrases.collect::<Option<Vec<_>>>()?.join(" and "),
            mended: change.mended,
            made: change.made,
        })
    }
}

fn phrase(slot: Slot, value: u32, tags: &[String], strings: &[String]) -> Option<String> {
    if (slot.feature, value) == (Feature::Tag, EDGE) {
        let (end, reach) =
            if slot.first < 0 { ("first", -slot.first) } else { ("last", slot.last) };
        return Some(match reach {
            1 => format!("the word comes {end}"),
            _ => format!("the word is among the {end} {reach}"),
        });
    }
    let (tag, string) = (tags.get(value as usize), strings.get(value as usize));
    let claim = match slot.feature {
        Feature::Tag => format!("is {}", tag?),
        Feature::Rival if value == UNKNOWN => "is unknown".to_owned(),
        Feature::Rival if value == ONLY_TAG => "is known with one tag".to_owned(),
        Feature::Rival => format!("has {} as its second tag", tag?),
        Feature::LowerTag => format!("is mostly {} in lower case", tag?),
        Feature::Shape => (*Shape::PHRASES.get(value as usize)?).to_owned(),
        Feature::Word => format!("is \"{}\"", string?),
        Feature::Prefix3 => format!("starts with \"{}\"", string?),
        Feature::Suffix1 | Feature::Suffix2 | Feature::Suffix3 | Feature::Suffix4 => {
            format!("ends in \"{}\"", string?)
        }
    };
    let noun = if slot.feature == Feature::Tag { "tag" } else { "word" };
    Some(match (slot.first, slot.last) {
        (0, 0) => format!("the {noun} {claim}"),
        (-1, -1) => format!("the previous {noun} {claim}"),
        (1, 1) => format!("the next {noun} {claim}"),
        (first, -1) => format!("one of the previous {} {noun}s {claim}", -first),
        (1, last) => format!("one of the next {last} {noun}s {claim}"),
        (first @ ..0, _) => format!("the {noun} {} back {claim}", -first),
        (_, last) => format!("the {noun} {last} ahead {claim}"),
    })
}
