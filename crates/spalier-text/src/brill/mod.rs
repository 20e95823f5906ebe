//! Brill's transformation-based tagger: a simple start, then a list of rules that mend it.

mod index;
mod learner;
mod rule;
mod start;
mod tally;
mod templates;
#[cfg(test)]
mod tests;
mod text;

use std::sync::OnceLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use spalier::Runtime;

use crate::corpus::{Lesson, Names, Tag};
use crate::{Error, Options, Result};
use index::Index;
use learner::Learner;
pub use rule::Rule;
use start::Start;
use templates::{Change, TEMPLATES};
use text::{ABSENT, Feature, REACH, Row};

const RULES: usize = 2000;
const MIN_GAIN: u32 = 3;
const FOLDS: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BrillTagger {
    start: Start,
    rules: Vec<Change>,
    /// The words and affixes that rules name.
    strings: Vec<String>,
    #[serde(skip)]
    tables: OnceLock<Tables>,
}

/// What speeds up tagging, and follows from the rest.
#[derive(Clone, Debug)]
struct Tables {
    index: Index,
    strings: HashMap<String, u32>,
    known: HashMap<String, Row>,
}

impl BrillTagger {
    pub fn train(lesson: Lesson<'_>, options: &Options) -> Result<Self> {
        let min_gain = options.min_gain.unwrap_or(MIN_GAIN);
        if min_gain == 0 {
            return Err(Error::Option("the least gain of a rule must be 1 or more".to_owned()));
        }
        let (mut all, mut named) = (Names::default(), Names::default());
        let (rows, truth) = cross_validate(lesson, &mut all);
        let mut rules = Vec::new();
        for mut rule in Learner::new(rows, &truth, min_gain).take(options.rules.unwrap_or(RULES)) {
            crate::error::go_on()?;
            for (slot, value) in TEMPLATES[rule.template].iter().zip(&mut rule.context.0[1..]) {
                if slot.feature.is_string() {
                    *value = named.number(&all.list[*value as usize]);
                }
            }
            rules.push(rule);
        }
        let start = Start::learn(lesson, 0..0);
        Ok(Self { start, rules, strings: named.list, tables: OnceLock::new() })
    }

    pub fn knows(&self, word: &str) -> bool {
        self.start.knows(word)
    }

    pub fn tag(&self, words: &[&str]) -> Vec<Tag> {
        let mut rows = self.rows(words);
        self.tables().index.apply(&self.rules, &mut rows);
        rows[REACH..][..words.len()].iter().map(|row| row[Feature::Tag] as Tag).collect()
    }

    /// A sentence as the start tags it, between gaps.
    fn rows(&self, words: &[&str]) -> Vec<Row> {
        let Tables { strings, known, .. } = self.tables();
        let row = |&word| known.get(word).copied().unwrap_or_else(|| self.row(word, strings));
        [Row::GAP; REACH]
            .into_iter()
            .chain(words.iter().map(row))
            .chain([Row::GAP; REACH])
            .collect()
    }

    fn row(&self, word: &str, strings: &HashMap<String, u32>) -> Row {
        let spelled = Row::spelled(word, |string| strings.get(string).copied().unwrap_or(ABSENT));
        self.start.complete(word, spelled)
    }

    fn tables(&self) -> &Tables {
        self.tables.get_or_init(|| {
            let strings = self.strings.iter().cloned().zip(0..).collect();
            let known = self.start.words().map(|word| (word.clone(), self.row(word, &strings)));
            Tables { index: Index::new(&self.rules), known: known.collect(), strings }
        })
    }

    /// The rules in order, with these names for the tags.
    pub fn rules(&self, tags: &[String]) -> Vec<Rule> {
        self.rules.iter().filter_map(|rule| Rule::new(rule, tags, &self.strings)).collect()
    }

    pub fn is_consistent(&self, tags: usize) -> bool {
        self.start.is_consistent(tags)
            && self.rules.iter().all(|rule| rule.template < TEMPLATES.len())
            && self.rules(&vec![String::new(); tags]).len() == self.rules.len()
    }
}

/// The lesson as rows between gaps, and the true tag of each row.
///
/// The start is never wrong about a word that it saw once, and would leave no unknown words to learn
/// from. So each stretch of the corpus is tagged by a start that learned from the rest.
fn cross_validate(lesson: Lesson<'_>, strings: &mut Names) -> (Vec<Row>, Vec<Tag>) {
    let (words, word_of) = (lesson.corpus.words(), &lesson.corpus.word_of);
    let spelled: Vec<Row> =
        words.iter().map(|word| Row::spelled(word, |string| strings.number(string))).collect();
    let bound = |fold| word_of.len() * fold / FOLDS;
    let folds = Runtime::current().map(0..FOLDS, |fold| {
        let held_out = bound(fold)..bound(fold + 1);
        let start = Start::learn(lesson, held_out.clone());
        let row = |&word| start.complete(&words[word as usize], spelled[word as usize]);
        word_of[held_out].iter().map(row).collect::<Vec<_>>()
    });
    let tagged = folds.concat();
    let (mut rows, mut truth) = (vec![Row::GAP; REACH], vec![0; REACH]);
    for sentence in lesson.sentences {
        rows.extend(tagged[sentence.clone()].iter().chain(&[Row::GAP; REACH]));
        truth.extend(lesson.tag_of[sentence.clone()].iter().chain(&[0; REACH]));
    }
    (rows, truth)
}
