//! The few numbers that suit a corpus, and their choice on held-out sentences.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use spalier::Runtime;

use super::factors::FACTORS;
use super::lattice::Lattice;
use super::{Counted, with_lattice};
use crate::corpus::{Lesson, Tag};
use crate::entities::inner_spans;
use crate::error::go_on;
use crate::{Result, each_sentence};

/// About this many tokens are held out in all, a tenth of the corpus at a time.
const HELD_OUT: usize = 30_000;
const FOLDS: usize = 10;
/// Each fold is this many stretches, so that it has names and topics of its own, as new text does.
const STRETCHES: usize = 4;
/// A true tag counts as at least this likely, so that mistakes in the corpus do not decide.
const FORGIVEN: f32 = 0.02;
/// A change must raise the log-probability of the held-out tags by this much.
const LEAST_GAIN: f64 = 1.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Settings {
    /// How many occurrences of a known word its spelling is worth.
    pub spelling_count: f32,
    /// The exponent of `P(tag | word)`, for known and unknown words.
    pub known_weight: f32,
    pub unknown_weight: f32,
    /// The exponent of `P(tag)`, by which Bayes' rule divides.
    pub prior_weight: f32,
    /// The exponents of the factors. They overlap, so each counts for less than 1.
    pub factor_weights: [f32; FACTORS],
    /// Added to the log-weight of each token in an entity. It trades precision for recall.
    pub eagerness: f32,
}

impl Settings {
    const USUAL: Self = Self {
        spelling_count: 2.0,
        known_weight: 1.1,
        unknown_weight: 0.9,
        prior_weight: 0.85,
        factor_weights: [0.8, 0.7, 0.45, 0.5, 0.3],
        eagerness: 0.0,
    };

    /// Each positive setting, with the logarithm of its first step in the search.
    fn dials(&mut self) -> impl Iterator<Item = (&mut f32, f32)> {
        let Self {
            spelling_count, known_weight, unknown_weight, prior_weight, factor_weights, ..
        } = self;
        let weights =
            [known_weight, unknown_weight, prior_weight].into_iter().chain(factor_weights);
        [(spelling_count, 0.8)].into_iter().chain(weights.map(|weight| (weight, 0.15)))
    }

    pub fn is_consistent(mut self) -> bool {
        self.eagerness.abs() < 1e3 && self.dials().all(|(value, _)| (1e-6..1e6).contains(value))
    }

    /// Moves one setting at a time, while that makes the held-out tags likelier.
    pub fn choose(lesson: Lesson<'_>, has_entities: bool) -> Result<Self> {
        const MOST_STEPS: usize = 4;
        let mut best = Self::USUAL;
        if lesson.sentences.len() < FOLDS * STRETCHES {
            return Ok(best);
        }
        let folds = Fold::all(lesson, has_entities);
        let mut best_score = best.score(&folds);
        for (share, dial) in
            [1.0, 0.5].into_iter().flat_map(|share| (0..4 + FACTORS).map(move |dial| (share, dial)))
        {
            go_on()?;
            let before = best_score;
            for step in [share, -share] {
                for _ in 0..MOST_STEPS {
                    let mut next = best;
                    next.dials()
                        .skip(dial)
                        .take(1)
                        .for_each(|(value, size)| *value *= (step * size).exp());
                    let score = next.score(&folds);
                    if score <= best_score + LEAST_GAIN {
                        break;
                    }
                    (best, best_score) = (next, score);
                }
                if best_score > before {
                    break;
                }
            }
        }
        Ok(if has_entities { best.with_best_eagerness(&folds) } else { best })
    }

    fn with_best_eagerness(mut self, folds: &[Fold<'_>]) -> Self {
        let mut best = (self.f1(folds), self.eagerness);
        for eagerness in [0.5, -0.5, 1.0, -1.0, 1.5, 2.0, 2.5] {
            self.eagerness = eagerness;
            let f1 = self.f1(folds);
            if f1 > best.0 {
                best = (f1, eagerness);
            }
        }
        self.eagerness = best.1;
        self
    }

    /// The sum of the log-posteriors of the held-out tags.
    fn score(&self, folds: &[Fold<'_>]) -> f64 {
        let scores = self.try_on(folds, true, |lattice, tags| {
            let posteriors = lattice.posteriors(|token, tag| tags[token] == tag);
            posteriors.iter().map(|p| f64::from((p + FORGIVEN).ln())).sum::<f64>()
        });
        scores.iter().sum()
    }

    fn f1(&self, folds: &[Fold<'_>]) -> f64 {
        let counts = self.try_on(folds, false, |lattice, tags| {
            let (found, expected) = (inner_spans(&lattice.best_path()), inner_spans(tags));
            let is_right = |span: &&crate::Span<usize>| {
                let at =
                    expected.binary_search_by_key(&span.tokens.start, |other| other.tokens.start);
                at.is_ok_and(|at| expected[at] == **span)
            };
            (2 * found.iter().filter(is_right).count(), found.len() + expected.len())
        });
        let (right, all) = counts.iter().fold((0, 1), |sums, one| (sums.0 + one.0, sums.1 + one.1));
        right as f64 / all as f64
    }

    /// Judges the lattice of each held-out sentence by its true tags.
    fn try_on<T: Send>(
        &self,
        folds: &[Fold<'_>],
        keeps_arcs: bool,
        judge: impl Fn(&Lattice, &[Tag]) -> T + Sync,
    ) -> Vec<T> {
        let of_fold = |fold: &Fold<'_>| {
            each_sentence(&fold.held_out, |(words, tags)| {
                with_lattice(&fold.model, self, words, keeps_arcs, |lattice| judge(lattice, tags))
            })
        };
        folds.iter().flat_map(of_fold).collect()
    }
}

/// Sentences, and a model of the others.
struct Fold<'a> {
    model: Counted,
    held_out: Vec<(Vec<&'a str>, &'a [Tag])>,
}

impl<'a> Fold<'a> {
    fn all(lesson: Lesson<'a>, has_entities: bool) -> Vec<Self> {
        let (count, per_fold) = (lesson.sentences.len(), lesson.tokens().count().div_ceil(FOLDS));
        let alone = Runtime::current().threads(1);
        Runtime::current().map(0..HELD_OUT.div_ceil(per_fold).min(FOLDS), |fold| {
            let part = |held: bool| {
                let is_held = move |index: &usize| {
                    (index * FOLDS * STRETCHES / count % FOLDS == fold) == held
                };
                (0..count).filter(is_held).map(|index| lesson.sentences[index].clone())
            };
            let sentences = &part(false).collect::<Vec<_>>();
            let sentence = |tokens: Range<usize>| {
                (lesson.corpus.words_in(tokens.clone()), &lesson.tag_of[tokens])
            };
            Self {
                model: alone.run(|| Counted::learn(Lesson { sentences, ..lesson }, has_entities)),
                held_out: part(true).step_by(per_fold.div_ceil(HELD_OUT)).map(sentence).collect(),
            }
        })
    }
}
