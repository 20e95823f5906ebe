//! The learner and the index against their definitions.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::templates::Context;
use super::*;
use crate::{Corpus, Method};

/// Sentences whose tags depend on the word, on the previous tag and on chance.
fn corpus(seed: u64, sentences: usize) -> Corpus {
    const WORDS: [&str; 10] = ["a", "A", "of", "runs", "Runs", "sing", "ring", "x-ray", "4", "!"];
    let mut draws =
        (0..).map(|n: u64| xxhash_rust::xxh3::xxh3_64_with_seed(&n.to_le_bytes(), seed));
    let mut below = |bound: usize| (draws.next().unwrap() % bound as u64) as usize;
    let mut corpus = Corpus::default();
    for _ in 0..sentences {
        let (mut sentence, mut tag) = (Vec::new(), 0);
        for _ in 0..=below(12) {
            let word = below(WORDS.len());
            tag = [word, word + tag, word + tag, below(4)][below(4)] % 4;
            let prefix = if below(6) == 0 { below(99).to_string() } else { String::new() };
            sentence.push((prefix + WORDS[word], ["P", "Q", "R", "T"][tag]));
        }
        corpus.push(sentence.iter().map(|(word, tag)| (word.as_str(), *tag))).unwrap();
    }
    corpus
}

fn with_lesson<T>(corpus: &Corpus, work: impl FnOnce(Lesson<'_>) -> T) -> T {
    work(Lesson { corpus, tag_of: &corpus.tag_of, tags: 4, sentences: &corpus.ranges() })
}

fn targets(rule: &Change, rows: &[Row]) -> Vec<usize> {
    (0..rows.len()).filter(|&token| rule.applies(rows, token)).collect()
}

fn apply(rule: &Change, rows: &mut [Row]) {
    targets(rule, rows).into_iter().for_each(|token| rows[token][Feature::Tag] = rule.to.into());
}

fn errors(rows: &[Row], truth: &[Tag]) -> Vec<usize> {
    let is_wrong = |&at: &usize| rows[at].is_token() && rows[at][Feature::Tag] as Tag != truth[at];
    (0..rows.len()).filter(is_wrong).collect()
}

/// Tries on the whole text every rule that mends an error.
fn best_by_trial(rows: &[Row], truth: &[Tag]) -> Option<Change> {
    let mut candidates = BTreeSet::new();
    for token in errors(rows, truth) {
        for (template, slots) in TEMPLATES.iter().enumerate() {
            Context::each(slots, rows, token, |context| {
                candidates.insert((template, context, truth[token]));
            });
        }
    }
    let scored = candidates.into_iter().map(|(template, context, to)| {
        let rule = Change { template, context, to, mended: 0, made: 0 };
        let targets = targets(&rule, rows);
        let count = |tag| targets.iter().filter(|&&at| truth[at] == tag).count() as u32;
        Change { mended: count(to), made: count(context.tag() as Tag), ..rule }
    });
    scored.min_by_key(|rule| Reverse(i64::from(rule.mended) - i64::from(rule.made)))
}

#[test]
fn the_learner_picks_the_rules_that_trying_all_would() {
    for (seed, min_gain) in [(0, 1), (1, 1), (2, 2), (3, 2), (4, 3)] {
        let (mut rows, truth) =
            with_lesson(&corpus(seed, 25), |lesson| cross_validate(lesson, &mut Names::default()));
        let learned: Vec<_> = Learner::new(rows.clone(), &truth, min_gain).collect();
        let mut expected = Vec::new();
        while let Some(rule) =
            best_by_trial(&rows, &truth).filter(|r| r.mended >= r.made + min_gain)
        {
            apply(&rule, &mut rows);
            expected.push(rule);
        }
        assert!(expected.len() > 3);
        assert_eq!(learned, expected, "seed {seed}");
    }
}

#[test]
fn each_rule_gains_what_it_reports() {
    let (mut rows, truth) =
        with_lesson(&corpus(5, 400), |lesson| cross_validate(lesson, &mut Names::default()));
    let rules: Vec<_> = Learner::new(rows.clone(), &truth, 1).collect();
    assert!(rules.len() > 200);
    for rule in rules {
        let before = errors(&rows, &truth).len();
        apply(&rule, &mut rows);
        assert_eq!(before - errors(&rows, &truth).len(), (rule.mended - rule.made) as usize);
    }
}

#[test]
fn the_index_tags_as_the_rules_do_one_by_one() {
    let options = Options { method: Method::Brill, rules: None, min_gain: Some(1) };
    let tagger =
        with_lesson(&corpus(6, 600), |lesson| BrillTagger::train(lesson, &options)).unwrap();
    assert!(tagger.rules.len() > 200 && tagger.is_consistent(4));
    let text = corpus(7, 300);
    for sentence in text.ranges().into_iter().chain([0..0, 0..text.tokens()]) {
        let words = text.words_in(sentence);
        let mut rows = tagger.rows(&words);
        tagger.rules.iter().for_each(|rule| apply(rule, &mut rows));
        let tags = rows.iter().filter(|row| row.is_token()).map(|row| row[Feature::Tag] as Tag);
        assert_eq!(tagger.tag(&words), tags.collect::<Vec<_>>());
    }
}

#[test]
fn a_rule_that_points_nowhere_is_inconsistent() {
    let tagger =
        with_lesson(&corpus(8, 100), |lesson| BrillTagger::train(lesson, &Options::default()));
    let harms: [fn(&mut Change); 4] = [
        |rule| rule.template = TEMPLATES.len(),
        |rule| rule.to = 4,
        |rule| rule.context.0[0] = text::EDGE,
        |rule| rule.context.0[1] = 1 << 20,
    ];
    let tagger = tagger.unwrap();
    assert!(tagger.is_consistent(4) && !tagger.is_consistent(3));
    for harm in harms {
        let mut harmed = tagger.clone();
        harm(&mut harmed.rules[0]);
        assert!(!harmed.is_consistent(4));
    }
}

#[test]
fn templates_keep_within_their_limits() {
    for template in TEMPLATES {
        assert!(template.len() <= 3 && template[1..].iter().all(|slot| slot.first == slot.last));
        assert!(
            template.iter().flat_map(|slot| slot.offsets()).all(|by| by.unsigned_abs() <= REACH)
        );
    }
}
