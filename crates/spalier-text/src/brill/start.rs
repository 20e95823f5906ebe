//! The tags that rules start from: a word's most frequent tag, or a guess from its ending.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::tally::Tally;
use super::text::{ABSENT, Feature, ONLY_TAG, Row, Shape, UNKNOWN, suffixes};
use crate::corpus::{Lesson, Tag};

/// Words seen at most this often stand in for unknown ones.
const RARE: u32 = 3;
const LONGEST_SUFFIX: usize = 4;
/// An ending is trusted once so many rare words have it.
const WITNESSES: u32 = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Start {
    /// The most frequent tag of each word, and the second.
    #[serde(serialize_with = "sorted")]
    words: HashMap<String, (Tag, Option<Tag>)>,
    /// For each shape, the most frequent tag of the rare words with some ending, which may be empty.
    guesses: [Guesses; Shape::PHRASES.len()],
    commonest: Tag,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Guesses(#[serde(serialize_with = "sorted")] HashMap<String, Tag>);

/// Keeps the file the same from run to run.
fn sorted<S: Serializer>(map: &HashMap<String, impl Serialize>, to: S) -> Result<S::Ok, S::Error> {
    map.iter().collect::<BTreeMap<_, _>>().serialize(to)
}

fn endings(word: &str) -> impl Iterator<Item = &str> {
    [""].into_iter().chain(suffixes(word).take(LONGEST_SUFFIX))
}

impl Start {
    /// Learns from the lesson's tokens, except those `held_out`.
    pub fn learn(lesson: Lesson<'_>, held_out: Range<usize>) -> Self {
        let mut tallies = vec![Tally::default(); lesson.corpus.words().len()];
        for token in lesson.tokens().filter(|token| !held_out.contains(token)) {
            tallies[lesson.corpus.word_of[token] as usize].add(lesson.tag_of[token]);
        }
        let (mut words, mut all) = (HashMap::default(), Tally::default());
        let mut by_ending: [HashMap<&str, Tally>; Shape::PHRASES.len()] = Default::default();
        for (word, tally) in lesson.corpus.words().iter().zip(&tallies) {
            let Some((tag, _)) = tally.best() else { continue };
            words.insert(word.clone(), (tag, tally.best_but(tag)));
            all.add(tag);
            if tally.total() <= RARE {
                let by_ending = &mut by_ending[Shape::of(word) as usize];
                endings(word).for_each(|ending| by_ending.entry(ending).or_default().add(tag));
            }
        }
        let guesses = by_ending.map(|by_ending| {
            let trusted = by_ending.iter().filter(|(_, tally)| tally.total() >= WITNESSES);
            Guesses(
                trusted.filter_map(|(&end, tally)| Some((end.into(), tally.best()?.0))).collect(),
            )
        });
        Self { words, guesses, commonest: all.best().map_or(0, |(tag, _)| tag) }
    }

    pub fn words(&self) -> impl Iterator<Item = &String> {
        self.words.keys()
    }

    pub fn knows(&self, word: &str) -> bool {
        self.words.contains_key(word)
    }

    /// Adds to the `spelled` row of a word its first tag, and what else the corpus says of it.
    pub fn complete(&self, word: &str, spelled: Row) -> Row {
        let mut row = spelled;
        (row[Feature::Tag], row[Feature::Rival]) = match self.words.get(word) {
            Some(&(tag, rival)) => (tag.into(), rival.map_or(ONLY_TAG, u32::from)),
            None => {
                let Guesses(guesses) = &self.guesses[row[Feature::Shape] as usize];
                let longest = endings(word).map_while(|ending| guesses.get(ending)).last();
                (longest.copied().unwrap_or(self.commonest).into(), UNKNOWN)
            }
        };
        let lower = word.contains(char::is_uppercase).then(|| self.words.get(&word.to_lowercase()));
        row[Feature::LowerTag] = lower.flatten().map_or(ABSENT, |&(tag, _)| tag.into());
        row
    }

    /// Whether every tag that it can give is under `tags`.
    pub fn is_consistent(&self, tags: usize) -> bool {
        let known = self.words.values().map(|(tag, _)| tag);
        let guessed = self.guesses.iter().flat_map(|guesses| guesses.0.values());
        known.chain(guessed).chain([&self.commonest]).all(|&tag| usize::from(tag) < tags)
    }
}
