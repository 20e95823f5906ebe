//! What a word says of its tag, without its neighbours.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::spelling::Spelling;
use super::table::{Table, hash};
use crate::corpus::{Lesson, Tag};

const WORD: u64 = 1;
const FOLDED: u64 = 2;
const ENDING: u64 = 3;
/// The spelling of a word that was seen more often than this adds nothing.
const MOST_SMOOTHED: u32 = 50;

/// How a token looks to the factors of its neighbours.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Look {
    /// The word in lower case, or [`Look::RARE`]; 0 beyond the sentence.
    pub key: u32,
    /// Its use of capitals and digits; 0 beyond the sentence.
    pub shape: u8,
    /// A hash of its last two letters.
    pub ending: u16,
}

impl Look {
    pub const RARE: u32 = 1;
}

fn shape(word: &str) -> u8 {
    let mut letters = word.chars();
    match letters.next() {
        Some(first) if first.is_uppercase() => {
            2 + u8::from(letters.next().is_some_and(char::is_uppercase))
        }
        Some(first) if first.is_numeric() => 4,
        Some(first) if first.is_alphabetic() => 1,
        _ => 5,
    }
}

/// A tag that a word may have.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Guess {
    pub tag: Tag,
    /// How often the corpus gave it to the word.
    pub count: u32,
    /// Its probability by the word's spelling.
    pub spelled: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Word {
    look: Look,
    /// Where its guesses lie. Those that were seen come first, the commonest leading.
    guesses: (u32, u32),
}

/// The words of the corpus.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Vocabulary {
    numbers: Table,
    /// The key of each word in lower case that was seen more than once.
    keys: Table,
    words: Vec<Word>,
    guesses: Vec<Guess>,
}

impl Vocabulary {
    pub fn get(&self, word: &str) -> Option<(Look, &[Guess])> {
        let Word { look, guesses: (start, end) } =
            self.words[self.numbers.get(hash(WORD, word))? as usize];
        Some((look, &self.guesses[start as usize..end as usize]))
    }

    fn look(&self, word: &str, lower: &str) -> Look {
        let ending = &lower[lower.char_indices().nth_back(1).map_or(0, |(start, _)| start)..];
        Look {
            key: self.keys.get(hash(FOLDED, lower)).unwrap_or(Look::RARE),
            shape: shape(word),
            ending: hash(ENDING, ending) as u16,
        }
    }

    fn store(&mut self, lists: &[Vec<Guess>]) {
        self.guesses.clear();
        for (word, list) in self.words.iter_mut().zip(lists) {
            word.guesses = (self.guesses.len() as u32, (self.guesses.len() + list.len()) as u32);
            self.guesses.extend(list);
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Lexicon {
    pub vocabulary: Vocabulary,
    spelling: Spelling,
}

impl Lexicon {
    /// Also returns the look of each of the corpus's words that the lesson holds.
    pub fn learn(lesson: Lesson<'_>) -> (Self, Vec<Look>) {
        let names = lesson.corpus.words();
        let mut lists: Vec<Vec<Guess>> = vec![Vec::new(); names.len()];
        for token in lesson.tokens() {
            let (list, tag) =
                (&mut lists[lesson.corpus.word_of[token] as usize], lesson.tag_of[token]);
            match list.iter_mut().find(|guess| guess.tag == tag) {
                Some(guess) => guess.count += 1,
                None => list.push(Guess { tag, count: 1, spelled: 0.0 }),
            }
        }
        let seen: Vec<usize> = (0..names.len()).filter(|&word| !lists[word].is_empty()).collect();
        lists.retain(|list| !list.is_empty());
        lists.iter_mut().for_each(|list| list.sort_by_key(|guess| std::cmp::Reverse(guess.count)));
        let words: Vec<&str> = seen.iter().map(|&word| names[word].as_str()).collect();
        let mut vocabulary = Self::vocabulary(&words, &lists);
        let mut looks = vec![Look::default(); names.len()];
        seen.iter().zip(&vocabulary.words).for_each(|(&number, word)| looks[number] = word.look);

        let spelling = Spelling::learn(&words, &lists, &vocabulary, lesson.tags);
        let mut spelled = Vec::new();
        for (word, list) in
            words.iter().zip(&mut lists).filter(|(_, list)| total(list) <= MOST_SMOOTHED)
        {
            spelling.guess(word, &word.to_lowercase(), &vocabulary, &mut spelled);
            // The more often a word was seen, the likelier a new tag must be to matter.
            let least = 1e-3 * total(list) as f32;
            for new in &spelled {
                match list.iter_mut().find(|guess| guess.tag == new.tag) {
                    Some(guess) => guess.spelled = new.spelled,
                    None if new.spelled > least => list.push(*new),
                    None => {}
                }
            }
        }
        vocabulary.store(&lists);
        (Self { vocabulary, spelling }, looks)
    }

    fn vocabulary(words: &[&str], lists: &[Vec<Guess>]) -> Vocabulary {
        let lower: Vec<String> = words.iter().map(|word| word.to_lowercase()).collect();
        let mut counts = HashMap::<&str, (u32, u32)>::default();
        for ((lower, list), key) in lower.iter().zip(lists).zip(Look::RARE + 1..) {
            counts.entry(lower).or_insert((key, 0)).1 += total(list);
        }

        let keys = counts.into_iter().filter(|(_, (_, count))| *count > 1);
        let mut vocabulary = Vocabulary {
            numbers: Table::new(words.iter().map(|word| hash(WORD, word)).zip(0..).collect()),
            keys: Table::new(keys.map(|(lower, (key, _))| (hash(FOLDED, lower), key)).collect()),
            words: Vec::new(),
            guesses: Vec::new(),
        };
        let entry = |(word, lower): (&&str, &String)| Word {
            look: vocabulary.look(word, lower),
            guesses: (0, 0),
        };
        vocabulary.words = words.iter().zip(&lower).map(entry).collect();
        vocabulary.store(lists);
        vocabulary
    }

    /// The look of an unknown word, whose tags are written to `guesses`.
    pub fn guess(&self, word: &str, guesses: &mut Vec<Guess>) -> Look {
        let lower = word.to_lowercase();
        self.spelling.guess(word, &lower, &self.vocabulary, guesses);
        self.vocabulary.look(word, &lower)
    }

    pub fn highest_key(&self) -> u32 {
        self.vocabulary.words.iter().fold(Look::RARE, |most, word| most.max(word.look.key))
    }

    pub fn is_consistent(&self, tags: usize) -> bool {
        let Vocabulary { numbers, keys, words, guesses } = &self.vocabulary;
        let highest_key = self.highest_key();
        numbers.holds_only(|number| (number as usize) < words.len())
            && keys.holds_only(|key| key <= highest_key)
            && words.iter().all(|&Word { guesses: (start, end), .. }| {
                start < end && end as usize <= guesses.len()
            })
            && guesses
                .iter()
                .all(|guess| usize::from(guess.tag) < tags && (0.0..=1.0).contains(&guess.spelled))
            && self.spelling.is_consistent(tags)
    }
}

/// How often a word was seen.
pub(super) fn total(guesses: &[Guess]) -> u32 {
    guesses.iter().fold(0, |sum, guess| guess.count.saturating_add(sum))
}
