//! A second-order hidden Markov model over tags.

mod beam;
mod clues;
mod factors;
mod lexicon;
mod spelling;
mod table;

use std::cell::RefCell;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::corpus::{Lesson, Tag};
use beam::Lattice;
use factors::Factors;
use lexicon::Lexicon;

#[inline(never)]
pub fn knob(name: &'static str, default: f32) -> f32 {
    static ALL: std::sync::LazyLock<Vec<(String, f32)>> = std::sync::LazyLock::new(|| {
        std::env::var("K")
            .unwrap_or_default()
            .split_whitespace()
            .map(|kv| {
                let (k, v) = kv.split_once('=').unwrap();
                (k.to_owned(), v.parse().unwrap())
            })
            .collect()
    });
    ALL.iter().find(|k| k.0 == name).map_or(default, |k| k.1)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    p: Vec<f32>,
    eagerness: f32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HmmTagger {
    lexicon: Lexicon,
    factors: Factors,
    /// `ln P(tag)`.
    log_priors: Vec<f32>,
    has_entities: bool,
    settings: Settings,
}

thread_local! {
    static LATTICE: RefCell<Lattice> = RefCell::default();
}

impl HmmTagger {
    pub fn train(lesson: Lesson<'_>, has_entities: bool) -> Result<Self> {
        let mut model = Self::learn(lesson, has_entities);
        if knob("TUNE", 0.0) > 0.0 {
            let n = lesson.sentences.len();
            let folds = (knob("TUNE", 0.0) as usize * 10).div_ceil(lesson.tokens().count()).min(10);
            let sets: Vec<_> = (0..folds)
                .map(|f| {
                    let (mut a, mut b) = (Vec::new(), Vec::new());
                    for (i, s) in lesson.sentences.iter().enumerate() {
                        if i * 40 / n % 10 == f {
                            b.push((lesson.corpus.words_in(s.clone()), &lesson.tag_of[s.clone()]))
                        } else {
                            a.push(s.clone())
                        }
                    }
                    (Self::learn(Lesson { sentences: &a, ..lesson }, has_entities), b)
                })
                .collect();
            let eval = |s: &Settings| {
                sets.iter()
                    .map(|(m, b)| {
                        crate::each_sentence(b, |(w, t)| {
                            LATTICE.with_borrow_mut(|l| {
                                l.fill(m, s, w, true);
                                l.posteriors(|i, tag| t[i] == tag)
                                    .iter()
                                    .map(|p| f64::from((p + knob("FLOOR", 0.02)).ln()))
                                    .sum::<f64>()
                            })
                        })
                        .iter()
                        .sum::<f64>()
                    })
                    .sum::<f64>()
            };
            let mut best = eval(&model.settings);
            for step in [1.0f32, 0.5] {
                let mut big = vec![true, false, false, false];
                for f in factors::FACTORS.iter() {
                    big.push(false);
                    big.extend(f.levels.iter().enumerate().map(|_| true));
                }
                for i in 0..model.settings.p.len() {
                    for dir in [1.0, -1.0] {
                        let mut moved = false;
                        loop {
                            let mut s = model.settings.clone();
                            s.p[i] *= (dir * step * if big[i] { 0.8 } else { 0.15 }).exp();
                            let v = eval(&s);
                            if v > best + 1.0 {
                                (best, model.settings, moved) = (v, s, true)
                            } else {
                                break;
                            }
                        }
                        if moved {
                            break;
                        }
                    }
                }
            }
            if has_entities {
                let f1 = |s: &Settings| {
                    let (mut hit, mut all) = (0, 0);
                    for (m, b) in &sets {
                        for (w, t) in b {
                            let p = crate::entities::inner_spans(&LATTICE.with_borrow_mut(|l| {
                                l.fill(m, s, w, false);
                                l.best_path()
                            }));
                            let g = crate::entities::inner_spans(t);
                            hit += p.iter().filter(|s| g.contains(s)).count();
                            all += p.len() + g.len();
                        }
                    }
                    hit * 100000 / all
                };
                model.settings = [-0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 2.5]
                    .map(|eagerness| Settings { eagerness, ..model.settings.clone() })
                    .into_iter()
                    .max_by_key(f1)
                    .unwrap();
            }
            if knob("SHOW", 0.0) > 0.0 {
                eprintln!("{:.2?}", model.settings);
            }
        }
        Ok(model)
    }

    fn learn(lesson: Lesson<'_>, has_entities: bool) -> Self {
        let (lexicon, looks) = Lexicon::learn(lesson);
        let mut counts = vec![0.5_f32; lesson.tags];
        lesson.tokens().for_each(|token| counts[usize::from(lesson.tag_of[token])] += 1.0);
        let all: f32 = counts.iter().sum();
        let log_priors = counts.iter().map(|count| (count / all).ln()).collect();
        let mut p = vec![knob("MASS", 1.0), knob("PK", 1.0), knob("PU", 1.0), knob("PP", 1.0)];
        for f in factors::FACTORS.iter() {
            p.push(f.weight);
            p.extend(f.levels.iter().map(|l| l.1));
        }
        Self {
            lexicon,
            factors: Factors::learn(lesson, &looks),
            log_priors,
            has_entities,
            settings: Settings { p, eagerness: knob("EAGER", 0.0) },
        }
    }

    /// The tag beyond either end of a sentence.
    fn edge(&self) -> Tag {
        self.log_priors.len() as Tag
    }

    pub fn knows(&self, word: &str) -> bool {
        self.lexicon.vocabulary.get(word).is_some()
    }

    pub fn tag(&self, words: &[&str]) -> Vec<Tag> {
        LATTICE.with_borrow_mut(|lattice| {
            lattice.fill(self, &self.settings, words, false);
            lattice.best_path()
        })
    }

    /// The best path, and for each token the posterior of the tags that are `alike` to its own.
    pub fn tag_with_probabilities(
        &self,
        words: &[&str],
        alike: impl Fn(Tag, Tag) -> bool,
    ) -> (Vec<Tag>, Vec<f32>) {
        LATTICE.with_borrow_mut(|lattice| {
            lattice.fill(self, &self.settings, words, true);
            let tags = lattice.best_path();
            let probabilities = lattice.posteriors(|token, tag| alike(tag, tags[token]));
            (tags, probabilities)
        })
    }

    pub fn is_consistent(&self, tags: usize, has_entities: bool) -> bool {
        (self.log_priors.len(), self.has_entities) == (tags, has_entities)
            && self.lexicon.is_consistent(tags)
    }
}
