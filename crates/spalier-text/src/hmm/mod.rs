//! A second-order hidden Markov model over tags.

mod candidates;
mod clues;
mod factors;
mod lattice;
mod lexicon;
mod settings;
mod spelling;
mod table;

use std::cell::RefCell;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::corpus::{Lesson, Tag};
use crate::entities::{OUTSIDE, may_follow};
use factors::{Factors, Window};
use lattice::Lattice;
use lexicon::{Lexicon, Look};
use settings::Settings;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct HmmTagger {
    model: Counted,
    settings: Settings,
}

/// All that is learned straight from a corpus, whatever the settings.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Counted {
    lexicon: Lexicon,
    factors: Factors,
    /// `ln P(tag)`.
    log_priors: Vec<f32>,
    has_entities: bool,
    #[serde(skip)]
    bigrams: OnceLock<Vec<f32>>,
}

impl Counted {
    fn learn(lesson: Lesson<'_>, has_entities: bool) -> Self {
        let (lexicon, looks) = Lexicon::learn(lesson);
        let mut counts = vec![0_u32; lesson.tags];
        lesson.tokens().for_each(|token| counts[usize::from(lesson.tag_of[token])] += 1);
        let all = counts.iter().sum::<u32>() as f32;
        let log_priors = counts.iter().map(|&count| ((count as f32 + 0.5) / all).ln()).collect();
        Self {
            lexicon,
            factors: Factors::learn(lesson, &looks),
            log_priors,
            has_entities,
            bigrams: OnceLock::new(),
        }
    }

    /// For each tag and the edge, a row of [`Factors::bigram`]; −∞ where entities forbid a move.
    fn bigrams(&self) -> &[f32] {
        let (edge, looks) = (self.edge(), [Look::default(); 3]);
        let inner = |tag| if tag == edge { OUTSIDE } else { tag };
        let bigram = |before, tag| match self.has_entities && !may_follow(inner(before), inner(tag))
        {
            true => f32::NEG_INFINITY,
            false => self
                .factors
                .near(looks[1], looks[2])
                .bigram(&Window::new([edge, before, tag], &looks)),
        };
        let pairs = (0..=edge).flat_map(|before| (0..=edge).map(move |tag| (before, tag)));
        self.bigrams.get_or_init(|| pairs.map(|(before, tag)| bigram(before, tag)).collect())
    }

    /// The tag beyond either end of a sentence.
    fn edge(&self) -> Tag {
        self.log_priors.len() as Tag
    }
}

fn with_lattice<T>(
    model: &Counted,
    settings: &Settings,
    words: &[&str],
    keeps_arcs: bool,
    read: impl FnOnce(&Lattice) -> T,
) -> T {
    thread_local! {
        static LATTICE: RefCell<Lattice> = RefCell::default();
    }
    LATTICE.with_borrow_mut(|lattice| {
        lattice.fill(model, settings, words, keeps_arcs);
        read(lattice)
    })
}

impl HmmTagger {
    pub fn train(lesson: Lesson<'_>, has_entities: bool) -> crate::Result<Self> {
        let settings = Settings::choose(lesson, has_entities)?;
        Ok(Self { model: Counted::learn(lesson, has_entities), settings })
    }

    pub fn knows(&self, word: &str) -> bool {
        self.model.lexicon.vocabulary.get(word).is_some()
    }

    pub fn tag(&self, words: &[&str]) -> Vec<Tag> {
        with_lattice(&self.model, &self.settings, words, false, Lattice::best_path)
    }

    /// The best path, and for each token the posterior of the tags that are `alike` to its own.
    pub fn tag_with_probabilities(
        &self,
        words: &[&str],
        alike: impl Fn(Tag, Tag) -> bool,
    ) -> (Vec<Tag>, Vec<f32>) {
        with_lattice(&self.model, &self.settings, words, true, |lattice| {
            let tags = lattice.best_path();
            let probabilities = lattice.posteriors(|token, tag| alike(tag, tags[token]));
            (tags, probabilities)
        })
    }

    pub fn is_consistent(&self, tags: usize, has_entities: bool) -> bool {
        let Counted { lexicon, factors, log_priors, .. } = &self.model;
        (log_priors.len(), self.model.has_entities) == (tags, has_entities)
            && log_priors.iter().all(|log| log.abs() < 1e3)
            && lexicon.is_consistent(tags)
            && factors.is_consistent(lexicon.highest_key())
            && self.settings.is_consistent()
    }
}
