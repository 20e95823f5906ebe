//! Finds the rule that gains most, applies it, and starts again.
//!
//! Every context keeps count of its tokens by their true tag, which gives the gain of each of its
//! rules. After a rule, only the tokens that can see a changed tag are counted anew, as in Ngai and
//! Florian's fnTBL.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use spalier::Runtime;

use super::tally::Tally;
use super::templates::{Change, Context, TEMPLATES, Template};
use super::text::{FEATURES, Feature, Row};
use crate::corpus::Tag;

/// A rule that changes fewer tokens is counted before another thread would wake.
const WORTH_THREADS: usize = 10;

/// The tokens in each context of one template.
#[derive(Default)]
struct Counts {
    template: usize,
    /// Those whose tag is right, which any rule would spoil.
    right: HashMap<Context, u32>,
    /// The others, by their true tag.
    wrong: HashMap<Context, Tally>,
}

impl Counts {
    fn slots(&self) -> Template {
        TEMPLATES[self.template]
    }

    /// The best rule of a context, if it gains enough.
    fn best(&self, context: Context, min_gain: u32) -> Option<Change> {
        let (to, mended) = self.wrong.get(&context)?.best()?;
        let spare = mended.checked_sub(min_gain)?;
        let made = self.right.get(&context).copied().unwrap_or(0);
        (made <= spare).then_some(Change { template: self.template, context, to, mended, made })
    }

    fn add(&mut self, context: Context, truth: Tag) {
        if is_right(context, truth) {
            *self.right.entry(context).or_default() += 1;
        } else {
            self.wrong.entry(context).or_default().add(truth);
        }
    }

    fn remove(&mut self, context: Context, truth: Tag) {
        if is_right(context, truth) {
            *self.right.entry(context).or_default() -= 1;
        } else {
            self.wrong.entry(context).or_default().remove(truth);
        }
    }
}

fn is_right(context: Context, truth: Tag) -> bool {
    context.tag() == u32::from(truth)
}

/// A gain, with the template and context that offer it. The greatest is the best.
type Offer = (u32, Reverse<(usize, Context)>);

fn offer(rule: Change) -> Offer {
    (rule.mended - rule.made, Reverse((rule.template, rule.context)))
}

/// Yields rules, each the best after those before it. Ties go to the lowest template, then
/// context, then new tag.
pub(super) struct Learner<'a> {
    rows: Vec<Row>,
    /// The true tag of each row.
    truth: &'a [Tag],
    min_gain: u32,
    counts: Vec<Counts>,
    /// Holds every context that gains enough, at its gain or above: a fall is noticed only when the
    /// context comes to the top.
    queue: BinaryHeap<Offer>,
    /// For each feature but the tag, the rows with each value.
    places: Vec<HashMap<u32, Vec<u32>>>,
}

impl<'a> Learner<'a> {
    /// `min_gain` is at least 1.
    pub fn new(rows: Vec<Row>, truth: &'a [Tag], min_gain: u32) -> Self {
        let tokens = || (0..rows.len()).filter(|&token| rows[token].is_token());
        let runtime = Runtime::current();
        let counted = runtime.map(0..TEMPLATES.len(), |template| {
            let mut counts = Counts { template, ..Counts::default() };
            for token in tokens() {
                Context::each(counts.slots(), &rows, token, |context| {
                    counts.add(context, truth[token])
                });
            }
            let rules = counts.wrong.keys().filter_map(|&context| counts.best(context, min_gain));
            (rules.map(offer).collect::<Vec<_>>(), counts)
        });
        let (offers, counts): (Vec<_>, _) = counted.into_iter().unzip();
        let places = runtime.map(0..FEATURES, |feature| {
            let mut places = HashMap::<u32, Vec<u32>>::default();
            if feature != Feature::Tag as usize {
                tokens()
                    .for_each(|at| places.entry(rows[at].0[feature]).or_default().push(at as u32));
            }
            places
        });
        let queue = offers.into_iter().flatten().collect();
        Self { rows, truth, min_gain, counts, queue, places }
    }

    /// The tokens that a rule changes, found through its rarest value.
    fn targets(&self, rule: &Change) -> Vec<usize> {
        let indexed = rule.conditions().filter_map(|(slot, value)| {
            Some((slot, self.places[slot.feature as usize].get(&value)?))
        });
        let applies = |&token: &usize| rule.applies(&self.rows, token);
        match indexed.min_by_key(|(_, places)| places.len()) {
            Some((slot, places)) => {
                let places = places.iter().map(|&place| place as usize);
                distinct(seeing(places, slot.offsets()).filter(applies))
            }
            None => (0..self.rows.len()).filter(applies).collect(),
        }
    }

    fn apply(&mut self, rule: &Change) {
        let targets = self.targets(rule);
        let runtime = Runtime::current();
        let runtime = if targets.len() < WORTH_THREADS { runtime.threads(1) } else { runtime };
        let (rows, truth, min_gain) = (&mut self.rows, self.truth, self.min_gain);
        // A context's gain rises only when a right token leaves it or a wrong one enters.
        let emptied = runtime.map(&mut self.counts, |counts| {
            let (neighbours, mut risen) = (neighbours(counts.slots(), rows, &targets), Vec::new());
            for &token in &neighbours {
                Context::each(counts.slots(), rows, token, |context| {
                    counts.remove(context, truth[token]);
                    risen.extend(is_right(context, truth[token]).then_some(context));
                });
            }
            (counts, neighbours, risen)
        });
        targets.iter().for_each(|&token| rows[token][Feature::Tag] = rule.to.into());
        let offers = runtime.map(emptied, |(counts, neighbours, mut risen)| {
            for token in neighbours {
                Context::each(counts.slots(), rows, token, |context| {
                    counts.add(context, truth[token]);
                    risen.extend((!is_right(context, truth[token])).then_some(context));
                });
            }
            distinct(
                risen.into_iter().filter_map(|context| counts.best(context, min_gain)).map(offer),
            )
        });
        self.queue.extend(offers.into_iter().flatten());
    }
}

impl Iterator for Learner<'_> {
    type Item = Change;

    fn next(&mut self) -> Option<Change> {
        loop {
            let promise @ (_, Reverse((template, context))) = self.queue.pop()?;
            let Some(rule) = self.counts[template].best(context, self.min_gain) else { continue };
            if offer(rule) == promise {
                self.apply(&rule);
                return Some(rule);
            }
            self.queue.push(offer(rule));
        }
    }
}

/// The tokens whose contexts of this template depend on the tags of `targets`.
fn neighbours(template: Template, rows: &[Row], targets: &[usize]) -> Vec<usize> {
    let slots = template.iter().filter(|slot| slot.feature == Feature::Tag);
    let offsets = slots.flat_map(|slot| slot.offsets()).chain([0]);
    distinct(seeing(targets.iter().copied(), offsets).filter(|&token| rows[token].is_token()))
}

/// The rows that have one of `places` at one of these offsets.
fn seeing(
    places: impl Iterator<Item = usize>,
    offsets: impl Iterator<Item = isize> + Clone,
) -> impl Iterator<Item = usize> {
    places.flat_map(move |place| offsets.clone().map(move |by| place.wrapping_add_signed(-by)))
}

fn distinct<T: Ord>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_unstable();
    items.dedup();
    items
}
