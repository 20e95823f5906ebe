//! Counts of a few tags.

use std::cmp::Reverse;

use crate::corpus::Tag;

#[derive(Clone, Default)]
pub(super) struct Tally(Vec<(Tag, u32)>);

impl Tally {
    pub fn add(&mut self, tag: Tag) {
        *self.count(tag) += 1;
    }

    /// Takes back an earlier [`Tally::add`].
    pub fn remove(&mut self, tag: Tag) {
        *self.count(tag) -= 1;
    }

    fn count(&mut self, tag: Tag) -> &mut u32 {
        let place = self.0.iter().position(|entry| entry.0 == tag).unwrap_or_else(|| {
            self.0.push((tag, 0));
            self.0.len() - 1
        });
        &mut self.0[place].1
    }

    pub fn total(&self) -> u32 {
        self.0.iter().map(|entry| entry.1).sum()
    }

    /// The most frequent tag, with its count. The lowest tag wins a tie.
    pub fn best(&self) -> Option<(Tag, u32)> {
        most_frequent(self.0.iter())
    }

    /// The most frequent of the other tags.
    pub fn best_but(&self, tag: Tag) -> Option<Tag> {
        most_frequent(self.0.iter().filter(|entry| entry.0 != tag)).map(|(tag, _)| tag)
    }
}

fn most_frequent<'a>(counts: impl Iterator<Item = &'a (Tag, u32)>) -> Option<(Tag, u32)> {
    counts.copied().max_by_key(|&(tag, count)| (count, Reverse(tag)))
}
