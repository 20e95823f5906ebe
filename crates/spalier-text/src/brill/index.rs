//! Applies a list of rules without trying each on every token.
//!
//! A token waits for the first rule that applies to it as things stand. The earliest of these fires,
//! and the tokens near a change look for their next rule.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::templates::{Change, TEMPLATES};
use super::text::{ABSENT, Feature, REACH, Row};

/// For each tag, the rules that change it.
#[derive(Clone, Debug)]
pub(super) struct Index(Vec<Vec<Probe>>);

/// The rules whose first slot reads one feature at one offset, in order, by the value they need.
#[derive(Clone, Debug)]
struct Probe {
    feature: Feature,
    offset: isize,
    rules: HashMap<u32, Vec<usize>>,
}

impl Index {
    pub fn new(rules: &[Change]) -> Self {
        let tags = rules.iter().map(|rule| rule.context.tag() as usize + 1).max().unwrap_or(0);
        let mut by_tag = vec![Vec::<Probe>::new(); tags];
        for (number, rule) in rules.iter().enumerate() {
            let (probes, slot) =
                (&mut by_tag[rule.context.tag() as usize], TEMPLATES[rule.template][0]);
            for offset in slot.offsets() {
                let known =
                    probes.iter().position(|p| (p.feature, p.offset) == (slot.feature, offset));
                let place = known.unwrap_or_else(|| {
                    probes.push(Probe { feature: slot.feature, offset, rules: HashMap::default() });
                    probes.len() - 1
                });
                probes[place].rules.entry(rule.context.values()[0]).or_default().push(number);
            }
        }
        Self(by_tag)
    }

    /// The first rule from number `from` on that applies to the row `token`.
    fn first(&self, rules: &[Change], from: usize, rows: &[Row], token: usize) -> Option<usize> {
        let mut first = rules.len();
        for probe in self.0.get(rows[token][Feature::Tag] as usize)? {
            let value = rows[token.wrapping_add_signed(probe.offset)][probe.feature];
            if value == ABSENT {
                continue;
            }
            let Some(numbers) = probe.rules.get(&value) else { continue };
            let mut earlier = numbers.iter().copied().take_while(|&number| number < first);
            let found =
                earlier.find(|&number| number >= from && rules[number].applies(rows, token));
            first = found.unwrap_or(first);
        }
        (first < rules.len()).then_some(first)
    }

    /// Applies the `rules` that were indexed, in order. Each changes all its tokens at once.
    pub fn apply(&self, rules: &[Change], rows: &mut [Row]) {
        let wait = |from, rows: &[Row], token| {
            self.first(rules, from, rows, token).map(|number| Reverse((number, token)))
        };
        let mut waiting: BinaryHeap<_> =
            (0..rows.len()).filter_map(|at| wait(0, rows, at)).collect();
        let mut targets = Vec::new();
        while let Some(&Reverse((number, _))) = waiting.peek() {
            targets.clear();
            while let Some(&Reverse((_, token))) = waiting.peek().filter(|next| next.0.0 == number)
            {
                waiting.pop();
                // A change nearby may have ended the wait, and begun another.
                if rules[number].applies(rows, token) {
                    targets.push(token);
                }
            }
            targets.iter().for_each(|&token| rows[token][Feature::Tag] = rules[number].to.into());
            let mut unseen = 0;
            for &token in &targets {
                let near = unseen.max(token - REACH)..token + REACH + 1;
                unseen = near.end;
                waiting.extend(near.filter_map(|at| wait(number + 1, rows, at)));
            }
        }
    }
}
