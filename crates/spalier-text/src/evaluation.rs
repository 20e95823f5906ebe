//! How a tagger's tags compare with the true ones.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Add;

use spalier::Runtime;

use crate::{Corpus, Error, Result, Span, Tag, Tagger};

/// How many of some tokens got their true tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TokenCounts {
    /// All of them.
    pub tokens: usize,
    /// Those with the true tag.
    pub correct: usize,
}

impl TokenCounts {
    /// The fraction that is correct, if there are any tokens.
    pub fn accuracy(self) -> Option<f64> {
        fraction(self.correct, self.tokens)
    }
}

impl Add for TokenCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { tokens: self.tokens + other.tokens, correct: self.correct + other.correct }
    }
}

/// How many entities were found. As in CoNLL's scorer, a fraction of nothing is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SpanCounts {
    /// The entities of the corpus.
    pub actual: usize,
    /// The entities of the tagger.
    pub predicted: usize,
    /// Those of both, with the same bounds and type.
    pub correct: usize,
}

impl SpanCounts {
    /// The fraction of the tagger's entities that are right.
    pub fn precision(self) -> f64 {
        fraction(self.correct, self.predicted).unwrap_or(0.0)
    }

    /// The fraction of the corpus's entities that were found.
    pub fn recall(self) -> f64 {
        fraction(self.correct, self.actual).unwrap_or(0.0)
    }

    /// The harmonic mean of precision and recall.
    pub fn f1(self) -> f64 {
        fraction(2 * self.correct, self.actual + self.predicted).unwrap_or(0.0)
    }
}

impl Add for SpanCounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            actual: self.actual + other.actual,
            predicted: self.predicted + other.predicted,
            correct: self.correct + other.correct,
        }
    }
}

fn fraction(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// The scores of a tagger on the sentences added so far.
///
/// Entity tags are compared in the tagger's scheme, whichever the corpus uses.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evaluation {
    /// The tokens whose word was in the training corpus.
    pub known: TokenCounts,
    /// The other tokens.
    pub unknown: TokenCounts,
    /// The entities of each type, if the tagger marks entities.
    pub types: Option<BTreeMap<String, SpanCounts>>,
    /// The count of each true tag with each wrong one.
    mistakes: BTreeMap<(String, String), usize>,
}

impl Evaluation {
    /// Adds a sentence: its words, their true tags, and those that `tagger` gave them.
    pub fn add(&mut self, tagger: &Tagger, words: &[&str], truth: &[&str], predicted: &[Tag]) {
        let mut truth: Vec<_> = truth.iter().copied().map(Cow::from).collect();
        let mut predicted: Vec<_> = predicted.iter().map(|&tag| tagger.name(tag).into()).collect();
        if let Some(scheme) = tagger.scheme() {
            let [actual, found] = [&truth, &predicted].map(|tags| spans_in(tagger, tags));
            self.add_spans(&actual, &found);
            scheme.respell(&mut truth, &actual);
            scheme.respell(&mut predicted, &found);
        }
        for ((word, truth), predicted) in words.iter().zip(truth).zip(predicted) {
            let group = if tagger.knows(word) { &mut self.known } else { &mut self.unknown };
            group.tokens += 1;
            if truth == predicted {
                group.correct += 1;
            } else {
                *self.mistakes.entry((truth.into(), predicted.into())).or_default() += 1;
            }
        }
    }

    fn add_spans(&mut self, actual: &[Span<String>], found: &[Span<String>]) {
        let types = self.types.get_or_insert_default();
        for span in actual {
            types.entry(span.kind.clone()).or_default().actual += 1;
        }
        for span in found {
            let counts = types.entry(span.kind.clone()).or_default();
            let at = actual.binary_search_by_key(&span.tokens.start, |other| other.tokens.start);
            counts.predicted += 1;
            counts.correct += usize::from(at.is_ok_and(|at| actual[at] == *span));
        }
    }

    /// Adds the sentences of another evaluation of the same tagger.
    pub fn merge(&mut self, other: Self) {
        self.known = self.known + other.known;
        self.unknown = self.unknown + other.unknown;
        for (tags, count) in other.mistakes {
            *self.mistakes.entry(tags).or_default() += count;
        }
        let Some(others) = other.types else { return };
        let types = self.types.get_or_insert_default();
        for (kind, counts) in others {
            let sum = types.entry(kind).or_default();
            *sum = *sum + counts;
        }
    }

    /// Every token.
    pub fn all(&self) -> TokenCounts {
        self.known + self.unknown
    }

    /// The entities of all types, if the tagger marks entities.
    pub fn entities(&self) -> Option<SpanCounts> {
        Some(self.types.as_ref()?.values().copied().fold(SpanCounts::default(), Add::add))
    }

    /// Each true tag, a wrong tag given in its place and how often, the commonest first.
    pub fn confusions(&self) -> Vec<(&str, &str, usize)> {
        let mistakes = self.mistakes.iter();
        let mut all: Vec<_> = mistakes.map(|(tags, &count)| (&*tags.0, &*tags.1, count)).collect();
        all.sort_by_key(|&(.., count)| Reverse(count));
        all
    }
}

/// The entities that `tags` mark, their types in the letter case of the tagger's.
fn spans_in(tagger: &Tagger, tags: &[Cow<'_, str>]) -> Vec<Span<String>> {
    let kinds = || tagger.names().iter().filter_map(|name| name.get(2..));
    let spelled = |Span { tokens, kind }: Span<&str>| {
        let exact = kinds().find(|known| *known == kind);
        let known = exact.or_else(|| kinds().find(|known| known.eq_ignore_ascii_case(kind)));
        Span { tokens, kind: known.unwrap_or(kind).to_owned() }
    };
    Span::all_in(tags.iter().map(AsRef::as_ref)).into_iter().map(spelled).collect()
}

impl Tagger {
    /// Tags the words of `corpus`, on all threads, and compares with its tags.
    ///
    /// # Errors
    /// If the corpus is empty.
    pub fn evaluate(&self, corpus: &Corpus) -> Result<Evaluation> {
        if corpus.tokens() == 0 {
            return Err(nothing_to_compare());
        }
        const PER_TASK: usize = 64;
        let parts = Runtime::current().map(corpus.ranges().chunks(PER_TASK), |task| {
            let mut part = Evaluation::default();
            for tokens in task {
                let (words, tags) =
                    (corpus.words_in(tokens.clone()), &corpus.tag_of[tokens.clone()]);
                let truth: Vec<&str> =
                    tags.iter().map(|&tag| &*corpus.tags()[usize::from(tag)]).collect();
                part.add(self, &words, &truth, &self.tag(&words));
            }
            part
        });
        let mut whole = Evaluation::default();
        parts.into_iter().for_each(|part| whole.merge(part));
        Ok(whole)
    }
}

fn nothing_to_compare() -> Error {
    Error::Corpus("there are no tagged words to compare with".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Options;

    fn corpus(sentences: &[&str]) -> Corpus {
        let mut corpus = Corpus::default();
        for sentence in sentences {
            corpus.push(sentence.split(' ').map(|token| token.split_once('/').unwrap())).unwrap();
        }
        corpus
    }

    fn score(training: &str, words: &str, truth: &str, predicted: &str) -> Evaluation {
        let tagger = Tagger::train(&corpus(&[training]), &Options::default()).unwrap();
        let number = |tag| tagger.names().iter().position(|name| name == tag).unwrap() as Tag;
        let [words, truth] = [words, truth].map(|text| Vec::from_iter(text.split(' ')));
        let mut evaluation = Evaluation::default();
        evaluation.add(&tagger, &words, &truth, &Vec::from_iter(predicted.split(' ').map(number)));
        evaluation
    }

    const IOB2: &str = "a/B-PER b/I-PER c/O d/B-LOC";

    #[test]
    fn known_and_unknown_words_are_counted_apart() {
        let found = score("a/X b/Y", "a b b new", "X X Y Y", "Y Y Y X");
        assert_eq!(found.known, TokenCounts { tokens: 3, correct: 1 });
        assert_eq!((found.all().accuracy(), found.unknown.accuracy()), (Some(0.25), Some(0.0)));
        assert_eq!(found.confusions(), [("X", "Y", 2), ("Y", "X", 1)]);
        assert_eq!(found.entities(), None);
    }

    #[test]
    fn an_entity_needs_both_its_bounds_and_its_type() {
        let truth = "B-PER I-PER O B-LOC B-PER I-PER";
        let found = score(IOB2, "a a a a a a", truth, "B-PER B-PER O B-PER B-PER I-PER");
        let all = found.entities().unwrap();
        assert_eq!((all.precision(), all.recall(), all.f1()), (0.25, 1.0 / 3.0, 2.0 / 7.0));
        let places = found.types.unwrap()["LOC"];
        assert_eq!((places.actual, places.precision(), places.f1()), (1, 0.0, 0.0));
        assert_eq!(found.unknown.accuracy(), None);
    }

    #[test]
    fn the_scheme_of_the_truth_changes_nothing() {
        let against = |truth| score(IOB2, "a a a a a", truth, "B-PER I-PER B-PER O O");
        let expected = against("B-PER I-PER B-PER O B-LOC");
        assert_eq!(expected.confusions(), [("B-LOC", "O", 1)]);
        assert_eq!(against("I-PER I-PER B-PER O I-LOC"), expected);
        assert_eq!(against("B-PER E-PER S-PER O S-LOC"), expected);
        assert_eq!(against("b_per l_per u_per o u_loc"), expected);
    }

    #[test]
    fn parts_of_speech_do_not_pass_for_outside() {
        assert_eq!(score(IOB2, "c c", "NOUN VERB", "O O").all().correct, 0);
    }

    #[test]
    fn parts_merge_into_the_whole() {
        let tagger = Tagger::train(&corpus(&[IOB2; 20]), &Options::default()).unwrap();
        let whole = tagger.evaluate(&corpus(&["a/B-PER b/I-PER c/O d/B-PER"; 600])).unwrap();
        assert_eq!(whole.confusions(), [("B-PER", "B-LOC", 600)]);
        assert_eq!(whole.known, TokenCounts { tokens: 2400, correct: 1800 });
        let people = SpanCounts { actual: 1200, predicted: 600, correct: 600 };
        assert_eq!(whole.types.unwrap()["PER"], people);
        assert!(tagger.evaluate(&Corpus::default()).is_err());
    }
}
