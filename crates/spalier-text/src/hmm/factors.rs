//! The probabilities that tie a token to the two before it.
//!
//! Each factor predicts one feature of a window from ever richer contexts, by Witten-Bell
//! interpolation: a context seen `n` times with `k` different outcomes gives
//! `P = (count + θ·k·P′) / (n + θ·k)`, where `P′` comes from the context before it. The factors
//! and their hashes are part of the file format.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::lexicon::Look;
use super::table::{Part, Table, mix};
use crate::corpus::{Lesson, Tag};

/// A set of a window's features. A number in a name says how many tokens back.
type Features = u16;
const TAG_2: Features = 1;
const TAG_1: Features = 1 << 1;
const TAG: Features = 1 << 2;
const SHAPE_2: Features = 1 << 3;
const SHAPE_1: Features = 1 << 4;
const SHAPE: Features = 1 << 5;
const WORD_1: Features = 1 << 6;
const WORD: Features = 1 << 7;
const ENDING_1: Features = 1 << 8;
const ENDING: Features = 1 << 9;

struct Factor {
    outcome: Features,
    /// Contexts, each holding the one before, with their θ.
    contexts: &'static [(Features, f32)],
    /// The factor is divided by what this many of its contexts give, which is counted elsewhere.
    known: usize,
}

pub(super) const FACTORS: usize = 5;

const ALL: [Factor; FACTORS] = [
    // The transition, and what the word before changes in it.
    Factor {
        outcome: TAG,
        contexts: &[(0, 2.0), (TAG_1, 2.0), (TAG_2 | TAG_1 | SHAPE_2 | SHAPE_1, 15.0)],
        known: 0,
    },
    Factor {
        outcome: TAG,
        contexts: &[(0, 2.0), (TAG_1, 2.0), (TAG_1 | WORD_1, 10.0), (TAG_2 | TAG_1 | WORD_1, 9.0)],
        known: 2,
    },
    // What the token before changes in the emission.
    Factor {
        outcome: SHAPE,
        contexts: &[(TAG, 2.0), (TAG | TAG_1, 8.0), (TAG | TAG_1 | SHAPE_1, 2.0)],
        known: 1,
    },
    Factor {
        outcome: WORD,
        contexts: &[(TAG, 2.0), (TAG | TAG_1, 6.0), (TAG | TAG_1 | WORD_1, 8.0)],
        known: 1,
    },
    Factor {
        outcome: ENDING,
        contexts: &[(TAG, 2.0), (TAG | TAG_1, 8.0), (TAG | TAG_1 | ENDING_1, 6.0)],
        known: 1,
    },
];

/// Entries lie in parts of the table by the words or endings that they are about: one for neither,
/// this many for endings, and one for each word.
const ENDING_PARTS: usize = 4096;
const OWNERS: usize = 7;

/// The parts that hold all that is known of a token after another.
#[inline(always)]
fn owners(first: Look, own: Look) -> [usize; OWNERS] {
    let word = |key: u32| 1 + ENDING_PARTS + key as usize;
    let ending = |hash: u16| 1 + usize::from(hash) % ENDING_PARTS;
    let both = first.ending.rotate_left(5) ^ own.ending;
    // The word that came later in the corpus is likely the rarer, with the smaller part.
    let rarer = first.key.max(own.key);
    [
        0,
        word(first.key),
        word(own.key),
        word(rarer),
        ending(first.ending),
        ending(own.ending),
        ending(both),
    ]
}

/// Which of the [`owners`] has the entries about `features`.
const fn owner(features: Features) -> usize {
    match features / ENDING_1 {
        0 => (features / WORD_1) as usize,
        endings => 3 + endings as usize,
    }
}

/// A token and the two before it, feature by feature.
#[derive(Clone, Copy)]
pub(super) struct Window([u32; 10]);

impl Window {
    #[inline(always)]
    pub fn new(tags: [Tag; 3], [second, first, own]: &[Look; 3]) -> Self {
        let [tag_2, tag_1, tag] = tags.map(u32::from);
        let [shape_2, shape_1, shape] = [second, first, own].map(|look| u32::from(look.shape));
        let [ending_1, ending] = [first, own].map(|look| u32::from(look.ending));
        Self([tag_2, tag_1, tag, shape_2, shape_1, shape, first.key, own.key, ending_1, ending])
    }

    fn part(&self, features: Features) -> usize {
        let [.., key_1, key, ending_1, ending] = self.0;
        let look = |key, ending| Look { key, ending: ending as u16, shape: 0 };
        owners(look(key_1, ending_1), look(key, ending))[owner(features)]
    }

    /// The hash of some features, in the role that they have in one factor.
    #[inline(always)]
    fn hash(&self, factor: usize, features: Features) -> u64 {
        macro_rules! term {
            ($($index:literal)*) => {
                // Written out, so that the terms of other features vanish.
                mix(u64::from(features) << 8 | factor as u64)$(.wrapping_add(
                    u64::from(self.0[$index]).wrapping_mul(u64::from(features >> $index & 1) * mix(1 + $index))
                ))*
            };
        }
        mix(term!(0 1 2 3 4 5 6 7 8 9))
    }
}

/// For a context with an outcome, the logarithm of the factor. For a context alone, the logarithm
/// of the share that it leaves to the one before.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Factors(Table);

impl Factors {
    /// `looks` are those of the corpus's words.
    pub fn learn(lesson: Lesson<'_>, looks: &[Look]) -> Self {
        let entries = spalier::Runtime::current().map(0..FACTORS, |factor| {
            let richest =
                ALL[factor].outcome | ALL[factor].contexts.iter().fold(0, |all, one| all | one.0);
            let mut counts = HashMap::<u64, (Window, u32)>::default();
            for_each_window(lesson, looks, |window| {
                counts.entry(window.hash(factor, richest)).or_insert((window, 0)).1 += 1;
            });
            estimate(factor, &counts.into_values().collect::<Vec<_>>())
        });
        let keys = looks.iter().fold(Look::RARE, |most, look| most.max(look.key));
        let mut parts = vec![Vec::new(); 2 + ENDING_PARTS + keys as usize];
        entries.into_iter().flatten().for_each(|(part, entry)| parts[part].push(entry));
        Self(Table::in_parts(parts))
    }

    /// The factors of a token that looks like `own`, after one that looks like `first`.
    #[inline(always)]
    pub fn near(&self, first: Look, own: Look) -> Near<'_> {
        let (table, [a, b, c, d, e, f, g]) = (&self.0, owners(first, own));
        Near([
            table.part(a),
            table.part(b),
            table.part(c),
            table.part(d),
            table.part(e),
            table.part(f),
            table.part(g),
        ])
    }

    /// Whether they can be used with these keys of words.
    pub fn is_consistent(&self, highest_key: u32) -> bool {
        self.0.holds_only(|log| f32::from_bits(log).abs() < 1e3)
            && 1 + ENDING_PARTS + (highest_key as usize) < self.0.parts()
    }
}

/// The parts of the [`Factors`] that one step needs.
pub(super) struct Near<'a>([Part<'a>; OWNERS]);

impl Near<'_> {
    /// Brings the parts that are new at this step into cache.
    #[inline(always)]
    pub fn touch(&self) {
        self.0[owner(WORD)].touch();
        self.0[owner(ENDING_1 | ENDING)].touch();
    }

    /// `ln P(tag | the tag before)`, up to a constant.
    pub fn bigram(&self, window: &Window) -> f32 {
        self.refine::<0, 1>(window, self.refine::<0, 0>(window, 0.0))
    }

    /// The weighted logarithms of what the token before changes in the emission.
    #[inline(always)]
    pub fn emission(&self, window: &Window, weights: &[f32; FACTORS]) -> f32 {
        let shape = self.refine::<2, 2>(window, self.refine::<2, 1>(window, 0.0));
        let word = self.refine::<3, 2>(window, self.refine::<3, 1>(window, 0.0));
        let ending = self.refine::<4, 2>(window, self.refine::<4, 1>(window, 0.0));
        weights[2] * shape + weights[3] * word + weights[4] * ending
    }

    /// Those of the transition.
    #[inline(always)]
    pub fn transition(&self, window: &Window, bigram: f32, weights: &[f32; FACTORS]) -> f32 {
        let after_word = self.refine::<1, 3>(window, self.refine::<1, 2>(window, 0.0));
        weights[0] * self.refine::<0, 2>(window, bigram) + weights[1] * after_word
    }

    /// A factor's logarithm in one of its contexts, from that in the context `before`.
    #[inline(always)]
    fn refine<const FACTOR: usize, const LEVEL: usize>(&self, window: &Window, before: f32) -> f32 {
        let (outcome, context) = const { (ALL[FACTOR].outcome, ALL[FACTOR].contexts[LEVEL].0) };
        let [alone, joint] = [context, context | outcome];
        let left = self.0[owner(alone)].float_or(window.hash(FACTOR, alone), 0.0);
        self.0[owner(joint)].float_or(window.hash(FACTOR, joint), left + before)
    }
}

/// Beyond a sentence, the tag is one past the last and the look is blank.
fn for_each_window(lesson: Lesson<'_>, looks: &[Look], mut visit: impl FnMut(Window)) {
    let edge = (lesson.tags as Tag, Look::default());
    for sentence in lesson.sentences {
        let token =
            |token: usize| (lesson.tag_of[token], looks[lesson.corpus.word_of[token] as usize]);
        let (mut tags, mut looks) = ([edge.0; 3], [edge.1; 3]);
        for (tag, look) in sentence.clone().map(token).chain([edge]) {
            (tags, looks) = ([tags[1], tags[2], tag], [looks[1], looks[2], look]);
            visit(Window::new(tags, &looks));
        }
    }
}

/// A factor's entries, each with its part, from the different windows and their counts.
fn estimate(factor: usize, windows: &[(Window, u32)]) -> Vec<(usize, (u64, u32))> {
    let (Factor { outcome, contexts, known }, mut entries) = (&ALL[factor], Vec::new());
    let count_by = |features| {
        let mut counts = HashMap::<u64, (usize, u32)>::default();
        for (index, (window, count)) in windows.iter().enumerate() {
            counts.entry(window.hash(factor, features)).or_insert((index, 0)).1 += count;
        }
        counts
    };
    let mut probs = vec![(count_by(*outcome).len() as f32).recip(); windows.len()];
    let mut divisors = probs.clone();
    for (level, &(context, theta)) in contexts.iter().enumerate() {
        let seen = count_by(context | outcome);
        let mut totals = HashMap::<u64, (u32, u32)>::default();
        for &(example, count) in seen.values() {
            let (times, kinds) =
                totals.entry(windows[example].0.hash(factor, context)).or_default();
            (*times, *kinds) = (*times + count, *kinds + 1);
        }
        let mixed = |(times, kinds): (u32, u32), count: u32, before: f32| {
            (count as f32 + theta * kinds as f32 * before) / (times as f32 + theta * kinds as f32)
        };
        for (prob, (window, _)) in probs.iter_mut().zip(windows) {
            let count = seen[&window.hash(factor, context | outcome)].1;
            *prob = mixed(totals[&window.hash(factor, context)], count, *prob);
        }
        if level < *known {
            divisors.clone_from(&probs);
            continue;
        }
        let entry = |at: usize, features, value: f32| {
            let window = &windows[at].0;
            (window.part(features), (window.hash(factor, features), value.ln().to_bits()))
        };
        entries.extend(
            seen.values().map(|&(at, _)| entry(at, context | outcome, probs[at] / divisors[at])),
        );
        let left = |(key, (at, _))| entry(at, context, mixed(totals[&key], 0, 1.0));
        entries.extend(count_by(context).into_iter().map(left));
    }
    entries
}
